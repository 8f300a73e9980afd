"""The page's section on what `hbdseg map` found: its regions and its candidates."""

from typing import Any

import numpy as np
import pandas as pd

from hbdseg.analysis.annotation import band_column
from hbdseg.genome.annotation import BUNDLED_GENES, Annotation
from hbdseg.report.mapped import SavedMapping
from hbdseg.report.page.columns import CANDIDATE_COLUMNS, CANDIDATE_DETAILS, REGION_COLUMNS, Column
from hbdseg.report.page.packing import PageTable, known_columns
from hbdseg.report.page.verdicts import verdicts
from hbdseg.report.sample import SampleViews

_MOST_REGIONS, _MOST_CANDIDATES, _MOST_RELATIVES = 200, 5000, 30
_COUNTS_OF_GENOTYPES = ["affected_hom", "affected_missing", "unaffected_het", "unaffected_missing"]
_SOUGHT = {
    "family": "Regions that are HBD in the affected samples and not in the unaffected, best first.",
    "case-control": "Regions where cases are HBD more often than controls that are as inbred, best first.",
    "trait": "Regions where being HBD changes the trait, beyond inbreeding as a whole, best first.",
    "islands": "Islands: regions where more samples are HBD than their inbreeding explains, best first.",
}


class MappingSection:
    def __init__(self, mapping: SavedMapping, views: SampleViews, annotation: Annotation) -> None:
        method, samples = mapping.summary["method"], views.result.samples
        self.is_family, self.sought = method == "family", _SOUGHT[method]
        if len(samples) == 1:
            self.sought = "The sample's HBD regions and any variants that are homozygous in them or in its runs."
        self.uses_phenotypes = method in ("family", "case-control")
        self.omitted = []  # sentences
        self.relatives = _relatives(samples) if self.is_family and len(samples) > 1 else []
        if 0 < len(self.relatives) < len(samples):
            self.omitted.append(f"The pictures have {len(self.relatives)} of the samples, the affected first.")

        regions = _regions(mapping.regions, views, annotation)
        self.regions = PageTable(known_columns(REGION_COLUMNS, regions), regions.head(_MOST_REGIONS))
        if len(regions) > _MOST_REGIONS:
            self.omitted.append(f"These are the best {_MOST_REGIONS} regions; regions.bed has them all.")

        self.candidates = None
        if mapping.candidates is not None:
            members = samples.iloc[self.relatives] if len(samples) > 1 else samples
            self.candidates = _candidate_table(mapping.candidates.head(_MOST_CANDIDATES), views, members)
            if len(mapping.candidates) > _MOST_CANDIDATES:
                self.omitted.append(f"These are the first {_MOST_CANDIDATES:,} candidates; candidates.tsv has all.")
        self.findings = verdicts(mapping.summary, regions, self.candidates.values if self.candidates else None)

    def packed(self) -> dict[str, Any]:
        candidates = self.candidates.packed() if self.candidates else None
        return {"regions": self.regions.packed(), "candidates": candidates, "relatives": self.relatives}


def _relatives(samples: pd.DataFrame) -> list[int]:
    """The rows of the samples that are stacked in each region: the affected, then the unaffected, then the rest."""
    order = samples.reindex(columns=["phenotype"])["phenotype"].map({"affected": 0, "unaffected": 1})
    return np.argsort(order.to_numpy(float), kind="stable")[:_MOST_RELATIVES].tolist()


def _regions(regions: pd.DataFrame, views: SampleViews, annotation: Annotation) -> pd.DataFrame:
    table = views.numbered(regions).assign(
        rank=np.arange(1, len(regions) + 1),
        genes=pd.Series(_genes_of_regions(regions, annotation), regions.index, object),
    )
    table["bands"] = band_column(annotation, regions)
    for group, hbd in (("affected", "affected_hbd"), ("unaffected", "unaffected_hbd"), ("samples", "hbd")):
        if group in table and table[group].any():
            table[f"{group}_share"] = [f"{some:,} of {total:,}" for some, total in table[[hbd, group]].to_numpy()]
    return table


def _genes_of_regions(regions: pd.DataFrame, annotation: Annotation) -> list[list[str] | None]:
    """Those that `map` found, which may come from a file of the user's, unless the report was given one too."""
    if "genes" in regions and annotation.gene_source in (None, BUNDLED_GENES):
        return [[] if names == "." else names.split(",") for names in regions["genes"].astype(str)]
    places = regions[["chrom", "start", "end"]].to_numpy()
    return [annotation.genes.overlapping(*place) if annotation.genes else None for place in places]


def _candidate_table(candidates: pd.DataFrame, views: SampleViews, members: pd.DataFrame) -> PageTable:
    """The candidates, with a column of genotypes for each of the samples in `members`."""
    table = views.numbered(candidates)
    table = table.mask(table.isin(["."])).assign(
        start=table["position"] - 1,
        end=table["position"],
        region=pd.to_numeric(table["region"].astype(str).str.removeprefix("region"), errors="coerce"),
        change=[f"{ref}>{alt}" for ref, alt in table[["ref", "alt"]].to_numpy()],
    )
    if "gene" not in table:  # as in 0.1.0
        table = table.rename(columns={"genes": "gene"})
    for name in table.columns.intersection(["gene", "consequence"]):
        table[name] = table[name].astype("string").str.replace("[,&]", ", ", regex=True)
    if "consequence" in table:
        table["consequence"] = table["consequence"].str.replace("_variant", "").str.replace("_", " ")
    if table["filter"].dropna().eq("PASS").all():
        table = table.drop(columns="filter")
    in_region = "region " + table["region"].astype("Int64").astype("string")
    table["found_in"] = in_region.fillna(table.get("found_in", ""))

    genotypes = []
    for member in members.to_dict("records"):
        name = member["sample"]
        if f"GT:{name}" in table:
            calls = zip(table[f"GT:{name}"].fillna("./."), table[f"DP:{name}"], strict=True)
            table[f"GT:{name}"] = [f"{call}" if pd.isna(depth) else f"{call} ({depth:.0f})" for call, depth in calls]
            status = f", {member['phenotype']}" if pd.notna(member.get("phenotype")) else ""
            genotypes.append(Column(f"GT:{name}", f"{name}{status}"))
    if len(genotypes) == len(views.result.samples):  # they say all that the counts do
        table = table.drop(columns=_COUNTS_OF_GENOTYPES)
    columns = [*known_columns(CANDIDATE_COLUMNS, table), *genotypes, *known_columns(CANDIDATE_DETAILS, table)]
    needed = {"chrom", "contig", "start", "end", "region", "change", *(column.key for column in columns)}
    return PageTable(columns, table[[name for name in table if name in needed]])

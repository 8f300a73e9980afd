"""The page's section on what `hbdseg disomy` found: disomies, deletions, and pedigrees that do not fit."""

from typing import Any, NamedTuple

import pandas as pd

from hbdseg.analysis.annotation import band_column
from hbdseg.analysis.disomy.files import read_disomy
from hbdseg.analysis.intervals import sample_rows
from hbdseg.analysis.patients import imprinted_column
from hbdseg.genome.annotation import Annotation
from hbdseg.genome.contigs import in_words
from hbdseg.report.page.columns import DISOMY_COLUMNS, TRIO_COLUMNS
from hbdseg.report.page.findings import Finding
from hbdseg.report.page.packing import PageTable, known_columns
from hbdseg.report.sample import SampleViews

_KINDS = {"iso": "isodisomy", "hetero": "heterodisomy", "deletion": "deletion"}
_MOST_FINDINGS = 6  # at the top of the page; more are only counted there


class TrioSection(NamedTuple):
    stretches: PageTable
    families: PageTable  # those with `findings` first
    findings: list[Finding]

    def children(self) -> list[int]:
        """The rows of the children that the fit has."""
        return [row for row in self.families.values["row"] if row >= 0]

    def packed(self) -> dict[str, Any]:
        return {"stretches": self.stretches.packed(), "families": self.families.packed()}


def read_trio_section(views: SampleViews, annotation: Annotation) -> TrioSection | None:
    """None unless the result's folder holds a search for disomy."""
    result = views.result
    if result.folder is None or (search := read_disomy(result.folder)) is None:
        return None
    if result.origin:
        result.origin.check()  # or this is the search of a later fit
    tables = [table for table in (search.disomy, search.deletions.assign(kind="deletion")) if len(table)]
    stretches = pd.concat(tables, ignore_index=True) if tables else search.disomy
    stretches = views.numbered(stretches).assign(
        row=sample_rows(result, stretches),
        finding=[f"{origin.capitalize()} {_KINDS[kind]}" for origin, kind in stretches[["origin", "kind"]].to_numpy()],
    )
    stretches["bands"] = band_column(annotation, stretches)
    stretches["imprinted"] = imprinted_column(annotation, stretches)
    trios = search.trios
    found = [_on_child(trio, stretches[stretches["sample"] == trio["sample"]]) for trio in trios.to_dict("records")]
    families = trios.assign(
        row=sample_rows(result, trios),
        findings=pd.Series([[f"{one.answer} {one.detail}" for one in own] for own in found], dtype=object),
    )
    families = families.sort_values("findings", key=lambda lists: lists.map(len) == 0, kind="stable")
    findings = [finding for own in found for finding in own]
    if len(findings) > _MOST_FINDINGS:
        answer = f"{sum(map(bool, found)):,} of {len(trios):,} trios have a disomy, a deletion or a warning."
        findings = [Finding(answer, "They come first under “Uniparental disomy”.", warns=True)]
    drawn = stretches[(stretches["row"] >= 0) & (stretches["contig"] >= 0)]  # the fit may lack a child or a contig
    return TrioSection(
        PageTable(known_columns(DISOMY_COLUMNS, drawn), drawn),
        PageTable(known_columns(TRIO_COLUMNS, families), families),
        [*findings, *_on_the_rest(trios)],
    )


def _on_child(trio: dict[Any, Any], stretches: pd.DataFrame) -> list[Finding]:
    """Any warning on the pedigree, then a finding for each chromosome with a disomy or a deletion."""
    child, findings = trio["sample"], []
    if trio["status"] != "fits" or trio["note"] != ".":
        answer = f"The trio of {child}" + (f": {trio['status']}." if trio["status"] != "fits" else " has a warning.")
        findings.append(Finding(answer, trio["note"] if trio["note"] != "." else "", warns=True))
    is_deletion = stretches["kind"] == "deletion"
    for (chrom, origin, lost), own in stretches.groupby(["chrom", "origin", is_deletion], sort=False):
        what = f"deletion of the {origin} copy" if lost else f"{origin} uniparental disomy"
        lengths = own.groupby("kind", sort=False)["mb"].sum()
        detail = " and ".join(f"{mb:.1f} Mb of {_KINDS[str(kind)]}" for kind, mb in lengths.items()) + "."
        detail += " This chromosome is imprinted." * bool(own["imprinted"].iloc[0])
        findings.append(Finding(f"{child} has a {what} on {in_words(str(chrom))}:", detail, warns=True))
    return findings


def _on_the_rest(trios: pd.DataFrame) -> list[Finding]:
    """The children who were searched, with enough markers, and have no disomy."""
    clear = trios[(trios["disomy_mb"] == 0) & (trios["status"] != "too few markers")]
    if clear.empty:
        return []
    whom = clear["sample"].iloc[0] if len(clear) == 1 else f"{len(clear):,} children"
    detail = f"One under about {clear['resolution_mb'].max():.2g} Mb could be missed."
    return [Finding(f"No uniparental disomy was found in {whom}.", detail)]

"""How often `hbdseg disomy` and the flags `upd?` and `deletion?` are right: the tables of docs/disomy.md."""

import gzip
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from harness import VCF, print_header, print_row

import hbdseg
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, Simulation

TRIOS = replace(SCENARIOS["trios-exome"], samples=600, disomies=0.0, deletions=0.0)
PED = "trios.ped"
TARGET_BP = 20_000
SPLIT = {"Exomes, a file each": 0.0, "The same, each lacking 5% of the targets": 0.05}


@dataclass(frozen=True)
class Bench:
    work: Path
    seed: int
    tiny: bool

    def cohort(self, settings: Simulation, **changes: object) -> Path:
        settings = replace(settings, seed=self.seed, **changes)
        return harness.cohort(self.work, harness.shrink(settings) if self.tiny else settings)


def planted(folder: Path) -> pd.DataFrame:
    """A row for each anomaly, with the parts of a disomy of both kinds joined."""
    parts = read_table(folder / "truth.anomalies.bed").groupby("sample", as_index=False)
    return parts.agg({"chrom": "first", "start": "min", "end": "max", "parent": "first"})


def overlaps(one: pd.DataFrame, other: pd.DataFrame, *same: str) -> pd.Series:
    """For each row of `one`, the base pairs that it shares with the rows of `other` for that sample."""
    pairs = one.reset_index(names="row").merge(other, on=["sample", "chrom", *same], suffixes=("", "_other"))
    shared = pairs[["end", "end_other"]].min(axis=1) - pairs[["start", "start_other"]].max(axis=1)
    return shared.clip(lower=0).groupby(pairs["row"]).sum().reindex(one.index, fill_value=0)


def share(hits: pd.Series) -> str:
    return f"{hits.sum()} of {len(hits)}"


def split_by_sample(folder: Path, lacking: float = 0.0) -> list[Path]:
    """A file of each sample's own variants. Each lacks a share of the targets, as files from different kits do."""
    with gzip.open(folder / VCF, "rt") as file:
        header = list(takewhile(lambda line: line.startswith("##"), file))
    records = pd.read_csv(folder / VCF, sep="\t", skiprows=len(header), dtype=str)
    target = records.groupby([records["#CHROM"], records["POS"].astype(int) // TARGET_BP]).ngroup().to_numpy()
    rng, paths = np.random.default_rng(0), []
    for name in records.columns[9:]:
        kept = records[name].str[:3].str.contains("1") & (rng.random(target.max() + 1) >= lacking)[target]
        paths.append(folder / f"{name}.vcf")
        own = records.loc[kept, [*records.columns[:9], name]]
        paths[-1].write_text("".join(header) + own.to_csv(sep="\t", index=False))
    return paths


def calls(bench: Bench) -> None:
    print_header("Trios", "With a false disomy", "Found, with the right parent", "Right kind, of its bases")
    some = {"samples": 150, "disomies": 0.5}
    rows: dict[str, dict] = {
        "Exomes, no disomy": {},
        "Exomes, no disomy, parents closely related": {"samples": 300, "pedigrees": ("2x1C,AV,FS,PC",)},
        "Exomes, a disomy each": {"disomies": 1.0},
        "Exomes, 10-40 Mb, unrelated parents": {"samples": 300, "disomies": 1.0, "whole_share": 0.0}
        | {"pedigrees": ("outbred",)},
        "Exomes, 10-40 Mb, first cousins": {"samples": 300, "disomies": 1.0, "whole_share": 0.0, "pedigrees": ("1C",)},
        **dict.fromkeys(SPLIT, some),
        "Exomes, merged": some | {"merged": True},
        "Exomes, 2% wrong calls": some | {"error": 0.02, "clusters": 2.0},
        "Exomes at depth 8": some | {"depth": 8.0},
        "Arrays": some | {"assay": "array", "real_genes": False, "snps": 300_000, "depth": 0.0, "uneven_depth": 0.0},
    }
    for name, changes in rows.items():
        folder = bench.cohort(TRIOS, **changes)
        files = split_by_sample(folder, SPLIT[name]) if name in SPLIT else [folder / VCF]
        found, truth = hbdseg.find_disomy(None, files, folder / PED), planted(folder)
        false = found.disomy["sample"][overlaps(found.disomy, truth, "parent") == 0]
        right_kind = overlaps(read_table(folder / "truth.anomalies.bed"), found.disomy, "parent", "kind").sum()
        shared = overlaps(truth, found.disomy, "parent")
        detection = (
            (share(shared > 0), f"{right_kind / (truth['end'] - truth['start']).sum():.1%}") if len(truth) else ()
        )
        print_row(name, share(found.trios["sample"].isin(false)), *detection)


def pedigrees(bench: Bench) -> None:
    """Each family has two children, a disomy in half of them, and a pedigree with one fault."""
    folder = bench.cohort(TRIOS, samples=200, siblings=2, disomies=0.5, chromosomes=(*TRIOS.chromosomes, "X"))
    ped = pd.read_csv(folder / PED, sep=r"\s+", header=None, usecols=[1, 2, 3], names=["sample", "father", "mother"])
    children = ped[ped["father"] != "0"]
    true, siblings = children.groupby("father").head(1), children.groupby("father").tail(1)
    strangers = true.iloc[[*range(1, len(true)), 0]]
    faults = {
        "None": ({}, "fits"),
        "Father unrelated": ({"father": strangers["father"]}, "wrong father"),
        "Mother unrelated": ({"mother": strangers["mother"]}, "wrong mother"),
        "Child of another couple": ({"sample": strangers["sample"]}, "wrong parents"),
        "Sibling as father": ({"father": siblings["sample"]}, "wrong father"),
        "Sibling as mother": ({"mother": siblings["sample"]}, "wrong mother"),
        "Child and mother exchanged": ({"sample": true["mother"], "mother": true["sample"]}, "wrong father"),
        "Parents swapped": ({"father": true["mother"], "mother": true["father"]}, "swapped parents"),
    }
    print_header("Fault in the pedigree", "Status", "Trios given it", "With a false disomy")
    for name, (changes, status) in faults.items():
        sheet = true.assign(**{role: names.to_numpy() for role, names in changes.items()})
        found = hbdseg.find_disomy(None, folder / VCF, sheet)
        false = found.disomy["sample"][overlaps(found.disomy, planted(folder), "parent") == 0]
        print_row(name, f"`{status}`", share(found.trios["status"] == status), str(false.nunique()))


def flagged(segments: pd.DataFrame, flag: str) -> pd.DataFrame:
    return segments[segments["flags"].str.contains(flag, regex=False)]


def deletions(bench: Bench) -> None:
    print_header("Deletions of 5-20 Mb", "Found", "Of those in a segment", "Samples with a false one", "As disomy")
    folder = bench.cohort(TRIOS, samples=300, deletions=1.0)
    found, truth = hbdseg.find_disomy(None, folder / VCF, folder / PED), planted(folder)
    false = found.deletions["sample"][overlaps(found.deletions, truth) == 0]
    hits = overlaps(truth, found.deletions) > 0
    print_row(
        "`disomy`, exome trios", share(hits), "", share(found.trios["sample"].isin(false)), str(len(found.disomy))
    )

    people = replace(TRIOS, trios=False, samples=99, deletions=1.0)
    joint, merged = bench.cohort(people), bench.cohort(people, merged=True)
    files = split_by_sample(joint)
    for name, folder, fits in (
        ("exomes in one file", joint, [joint / VCF]),
        ("exomes, merged", merged, [merged / VCF]),
        ("three files at a time", joint, [files[first : first + 3] for first in range(0, len(files), 3)]),
        ("each exome alone", joint, files),
    ):
        truth, segments = planted(folder), pd.concat([hbdseg.fit(one).segments for one in fits], ignore_index=True)
        marked = flagged(segments, "deletion?")
        hits, false = overlaps(truth, marked) > 0, marked["sample"][overlaps(marked, truth) == 0]
        in_segment = share(hits[overlaps(truth, segments) > 0])
        print_row(f"`deletion?`, {name}", share(hits), in_segment, share(truth["sample"].isin(false)), "")


def hints(bench: Bench) -> None:
    print_header("`upd?`", "Samples flagged")
    array = replace(SCENARIOS["array-50k"], samples=300)
    for name, settings in {
        "No disomy; parents unrelated to avuncular": array,
        "Third cousins": replace(array, pedigrees=("3C",)),
        "Siblings": replace(array, pedigrees=("FS",)),
        "An isolated population of 1,000": replace(array, pedigrees=("outbred",), closed_size=1000),
        "An isolated population of 200": replace(array, pedigrees=("outbred",), closed_size=200),
        "A breed of 50": replace(SCENARIOS["breed-50k"], samples=200),
        "Selfed twice": replace(array, samples=100, pedigrees=("selfed2",)),
        "Selfed four times": replace(array, samples=100, pedigrees=("selfed4",)),
        "A breed on 200 scaffolds": replace(SCENARIOS["breed-50k"], samples=200, scaffolds=200),
    }.items():
        result = hbdseg.fit(bench.cohort(settings) / VCF)
        print_row(name, share(result.samples["sample"].isin(flagged(result.segments, "upd?")["sample"])))
    isodisomies = replace(TRIOS, samples=132, disomies=1.0, disomy_kinds=("iso",), whole_share=1.0)
    for name, changes in {
        "A whole isodisomic chromosome; parents unrelated": {"pedigrees": ("outbred",)},
        "The same; first cousins": {"pedigrees": ("1C",)},
        "The same; siblings": {"pedigrees": ("FS",)},
        "Isodisomy of 10-40 Mb; parents unrelated": {"pedigrees": ("outbred",), "whole_share": 0.0},
    }.items():
        folder = bench.cohort(isodisomies, **changes)
        print_row(name, share(overlaps(planted(folder), flagged(hbdseg.fit(folder / VCF).segments, "upd?")) > 0))


TABLES: dict[str, Callable[[Bench], None]] = {table.__name__: table for table in (calls, pedigrees, deletions, hints)}


def main() -> None:
    parser = harness.argument_parser(__doc__, TABLES)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in arguments.rows or TABLES:
        TABLES[name](Bench(arguments.work, arguments.seed, arguments.tiny))
        print()


if __name__ == "__main__":
    main()

"""Power, false loci and time of `hbdseg map`, on simulated cohorts, as Markdown tables.

Each experiment simulates, fits and maps a cohort for every seed. `herd` has heritable phenotypes and no locus, and
takes twice the seeds. The annotated exomes give the rank of the planted variant among the candidates.
`time` maps 2,000 samples with the whole command, plot included; run it on an idle machine.
"""

import math
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import harness
import pandas as pd
from harness import HBDSEG, VCF, print_header, print_row, run

import hbdseg
from hbdseg.analysis.mapping.regions import map_regions
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, Simulation, simulate

CASES = replace(SCENARIOS["case-control"], snps=30_000)
EXPERIMENTS = {
    "families": Simulation(samples=4, pedigrees=("1C",), cases=4, snps=100_000),
    "siblings": Simulation(samples=4, siblings=4, pedigrees=("1C",), cases=4, snps=100_000),
    "cases": CASES,
    "null": replace(CASES, locus_share=0.0),
    "stratified": replace(SCENARIOS["stratified"], snps=CASES.snps),
    "breed": replace(SCENARIOS["breed"], snps=CASES.snps),
}
ANALYSES = {
    "families": {"default": {}},
    "siblings": {"default": {}},
    "breed": {"default": {}},
    "cases": {"default": {}},
    "null": {"default": {}, "--method islands": {"method": "islands"}},
    "stratified": {
        "default": {},
        "--ignore-population": {"ignore_population": True},
        "--strata population": {"strata": "population"},
    },
}
HERD = replace(SCENARIOS["herd"], snps=20_000)
BREEDS = {
    "herd": replace(HERD, samples=300, siblings=3, cases=60, locus_share=0.0),
    "herd-locus": replace(HERD, trait_locus=0.05),
}
BREED_PERMUTATIONS = 199
ANNOTATED = ("annotated-family", "x-linked-family", "annotated-exome")
TIMED = replace(CASES, trait=True, samples=2_000, cases=400, snps=100_000, pedigrees=CASES.pedigrees * 4)


def outcomes(settings: Simulation, analyses: dict[str, dict]) -> list[dict]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = simulate(Path(scratch, "cohort"), settings)
        result = hbdseg.fit(folder / VCF)
        return [{"analysis": name} | outcome(result, folder, **options) for name, options in analyses.items()]


def outcome(result: hbdseg.Result, folder: Path, **options: Any) -> dict:
    found, locus = map_regions(result, folder / "samples.tsv", **options), read_table(folder / "truth.locus.bed")
    hits = found.regions.merge(locus, on="chrom", suffixes=("", "_locus")).query("start <= start_locus < end")
    row = {"passes": bool(found.summary["significant"]), "method": found.summary["method"]}
    return (
        row
        | {"first": "region1" in set(hits["name"]), "listed": len(hits) > 0}
        | (found.summary.get("depression") or {})
    )


def print_experiments(names: list[str], seeds: range, tiny: bool) -> None:
    print(f"Cohorts out of {len(seeds)}, from seeds {seeds[0]} to {seeds[-1]}:\n")
    print_header("Cohort", "Options", "Locus in the first region", "In any region", "A region passes 5%")
    for name in names:
        settings = shrink(EXPERIMENTS[name]) if tiny else EXPERIMENTS[name]
        table = pd.DataFrame([row for seed in seeds for row in outcomes(replace(settings, seed=seed), ANALYSES[name])])
        for analysis, rows in table.groupby("analysis", sort=False):
            found = [str(rows[column].sum()) if settings.cases_from_locus else "" for column in ("first", "listed")]
            print_row(name, str(analysis), *found, "" if "family" in set(rows["method"]) else str(rows["passes"].sum()))


def print_breeds(names: list[str], seeds: range, tiny: bool) -> None:
    print(f"\nBreeds, from seed {seeds[0]} on:\n")
    found = (
        "Locus in the first region",
        "A region passes 5%",
        "The interval covers the slope",
        "It would if unrelated",
    )
    print_header("Breed", "Phenotype", "Cohorts", *found)
    for name in names:
        settings = shrink(BREEDS[name]) if tiny else BREEDS[name]
        analyses: dict[str, dict] = {"trait": {"trait": "trait", "permutations": BREED_PERMUTATIONS}}
        if settings.cases:
            analyses["disease"] = {"permutations": BREED_PERMUTATIONS}
        own_seeds = seeds if settings.trait_locus else range(seeds.start, seeds.start + 2 * len(seeds))
        table = pd.DataFrame([row for seed in own_seeds for row in outcomes(replace(settings, seed=seed), analyses)])
        for analysis, rows in table.groupby("analysis", sort=False):
            covered, truth = ["", ""], -settings.depression
            if analysis == "trait" and not settings.trait_locus:  # which would add to the slope
                naive = (rows["slope"] - truth).abs() < 1.96 * rows["standard_error_if_unrelated"]
                covered = [str(((rows["low"] < truth) & (truth < rows["high"])).sum()), str(naive.sum())]
            first = str(rows["first"].sum()) if settings.trait_locus else ""
            print_row(name, str(analysis), str(len(rows)), first, str(rows["passes"].sum()), *covered)


def planted_rank(settings: Simulation) -> float:
    """Infinite if the planted variant is no candidate."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = simulate(Path(scratch, "family"), settings)
        found = map_regions(hbdseg.fit(folder / VCF), folder / "samples.tsv", vcf=folder / VCF)
        locus = read_table(folder / "truth.locus.bed").rename(columns={"end": "position"})
        return min(found.candidates.merge(locus, on=["chrom", "position"])["rank"], default=math.inf)


def print_candidates(names: list[str], seeds: range, tiny: bool) -> None:
    print(f"\nExomes of {len(seeds)} families, from seed {seeds[0]} on; odd seeds have CSQ, and even ones ANN:\n")
    print_header("Scenario", "Planted variant first", "In the first three", "In the first ten", "Listed")
    for name in names:
        settings = replace(SCENARIOS[name], chromosomes=("19", "20", "X")) if tiny else SCENARIOS[name]
        ranks = [
            planted_rank(replace(settings, seed=seed, annotation="vep" if seed % 2 else "snpeff")) for seed in seeds
        ]
        counts = [sum(rank <= limit for rank in ranks) for limit in (1, 3, 10)]
        print_row(name, *map(str, counts), str(sum(map(math.isfinite, ranks))))


def print_times(work: Path, settings: Simulation) -> None:
    harness.require("time")
    folder = harness.cohort(work, settings)
    print(f"\n{settings.samples:,} samples:\n")
    print_header("Options", "Wall, s", "CPU, s")
    with tempfile.TemporaryDirectory() as out:
        run([*HBDSEG, "fit", VCF, "-o", out], folder)
        for options in ("", "--strata population", "--method islands", "--method family", "--trait trait"):
            command = [*HBDSEG, "map", out, "--sample-sheet", "samples.tsv", *options.split()]
            wall, cpu, _ = harness.usage(command, folder)
            print_row(options or "default", f"{wall:.1f}", f"{cpu:.1f}")


def shrink(settings: Simulation) -> Simulation:
    """Not so far that cases and controls would be mapped as a family."""
    samples, cases = min(settings.samples, 60), min(settings.cases, 15)
    return replace(settings, samples=samples, cases=cases, snps=2_000, chromosomes=("21", "22"))


def main() -> None:
    parser = harness.argument_parser(__doc__, [*EXPERIMENTS, *BREEDS, *ANNOTATED, "time"])
    parser.add_argument("--first-seed", type=int, default=201, help="default: %(default)s")
    parser.add_argument("--seeds", type=int, default=20, help="cohorts in each experiment (default: %(default)s)")
    arguments = parser.parse_args()
    rows = arguments.rows or [*EXPERIMENTS, *BREEDS, *ANNOTATED, "time"]
    seeds = range(arguments.first_seed, arguments.first_seed + (1 if arguments.tiny else arguments.seeds))
    if names := [row for row in rows if row in EXPERIMENTS]:
        print_experiments(names, seeds, arguments.tiny)
    if names := [row for row in rows if row in BREEDS]:
        print_breeds(names, seeds, arguments.tiny)
    if names := [row for row in rows if row in ANNOTATED]:
        print_candidates(names, seeds, arguments.tiny)
    if "time" in rows:
        print_times(arguments.work, shrink(TIMED) if arguments.tiny else TIMED)


if __name__ == "__main__":
    main()

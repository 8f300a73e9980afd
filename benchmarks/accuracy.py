"""Segment error of `hbdseg fit`, bcftools roh and PLINK 1.9 on cohorts from `hbdseg simulate`, as a Markdown table.

Error is (false + missed) / true length in cM, pooled over seeds. hbdseg runs with no options. Each peer runs with three
settings, and on each cohort counts with the setting and the minimum length that suit it best, knowing the truth.
`Pieces` and `Ends` describe the true segments of 5 cM or more, for hbdseg and then for the better peer.
`f` is the root mean square error of hbdseg's f_realised.
"""

import json
import shlex
from dataclasses import asdict, replace
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from harness import HBDSEG, VCF, bcftools_roh, plink, run

from hbdseg.genome.genetic_map import bundled_map
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, Simulation
from hbdseg.simulate.genome import BUILD, SCAFFOLD_CM_PER_BP
from hbdseg.simulate.scoring import Score, score

ROWS = [
    name
    for name, settings in SCENARIOS.items()
    if name not in ("case-control", "stratified") and not (settings.trios or settings.real_genes or settings.panel_size)
]
MINIMUM_MB = (0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5)
FEW_SAMPLES = 10  # a smaller cohort gets three times the seeds
BCFTOOLS_SETTINGS = ("", "-m map/{CHROM}.txt -M 100", "-G15")
PLINK_SETTINGS = (
    "",
    "--homozyg-window-het 3 --homozyg-window-missing 10",
    "--homozyg-snp 20 --homozyg-window-snp 20 --homozyg-density 500 --homozyg-gap 5000",
)


def write_maps(folder: Path, settings: Simulation) -> None:
    """The true map of each contig, in the IMPUTE2 format that bcftools reads."""
    if settings.scaffolds:
        ends = np.array([1, settings.genome_mb * 1e6])
        maps = {f"scaffold_{i + 1}": (ends, ends * SCAFFOLD_CM_PER_BP) for i in range(settings.scaffolds)}
    else:
        maps = {name: (contig.bp, contig.cm) for name, contig in bundled_map(BUILD).items()}
    (folder / "map").mkdir(exist_ok=True)
    for name, (bp, cm) in maps.items():
        rows = np.column_stack([bp, np.append(1e6 * np.diff(cm) / np.diff(bp), 0), cm])
        titles = "position COMBINED_rate(cM/Mb) Genetic_Map(cM)"
        np.savetxt(folder / "map" / f"{name}.txt", rows, fmt="%d %.6f %.6f", header=titles, comments="")


def read_runs(path: Path, skip: str, columns: tuple[int, int, int, int]) -> pd.DataFrame:
    """A peer's runs as BED, given the columns of contig, first position, last position and sample."""
    lines = (line.split() for line in path.read_text().splitlines() if not line.lstrip().startswith(skip))
    rows = [[fields[column] for column in columns] for fields in lines]
    runs = pd.DataFrame(rows, columns=["chrom", "start", "end", "sample"]).astype({"start": int, "end": int})
    return runs.assign(start=runs["start"] - 1)


def peer_scores(folder: Path, settings: Simulation) -> dict[str, Score]:
    """Each peer at its best on this cohort."""
    saved = folder / "peers.json"
    if not saved.exists():
        write_maps(folder, settings)
        calls: dict[str, list[pd.DataFrame]] = {"bcftools": [], "plink": []}
        for options in BCFTOOLS_SETTINGS:
            run(bcftools_roh(settings, *options.split()), folder)
            calls["bcftools"].append(read_runs(folder / "roh.txt", "#", (2, 3, 4, 1)))
        for options in PLINK_SETTINGS:
            run(plink("--homozyg", *options.split()), folder)
            calls["plink"].append(read_runs(folder / "plink.hom", "FID", (3, 6, 7, 1)))
        saved.write_text(json.dumps({peer: asdict(best(folder, runs)) for peer, runs in calls.items()}))
    return {peer: Score(**figures) for peer, figures in json.loads(saved.read_text()).items()}


def best(folder: Path, calls: list[pd.DataFrame]) -> Score:
    long_enough = (runs[runs["end"] - runs["start"] >= mb * 1e6] for runs in calls for mb in MINIMUM_MB)
    return min((score(folder, runs) for runs in long_enough), key=wrong_cm)


def wrong_cm(result: Score) -> float:
    return result.false_cm + result.missed_cm


def measure(folder: Path, settings: Simulation, options: list[str]) -> tuple[dict[str, Score], pd.Series]:
    """Each tool's score, and the error of each sample's f_realised."""
    run([*HBDSEG, "fit", VCF, "-o", "fit", *options], folder)
    peers = peer_scores(folder, settings)
    ours = score(folder, read_table(folder / "fit" / "segments.bed"))
    fitted, true = (read_table(folder / name)["f_realised"] for name in ("fit/samples.tsv", "truth.tsv"))
    return peers | {"hbdseg": ours, "peer": min(peers.values(), key=wrong_cm)}, fitted - true


def summarise(scores: tuple[dict[str, Score], ...], f_errors: tuple[pd.Series, ...]) -> list[str]:
    tools = {tool: pd.DataFrame([asdict(seed[tool]) for seed in scores]).mean() for tool in scores[0]}
    error = {tool: (mean.false_cm + mean.missed_cm) / mean.true_cm for tool, mean in tools.items()}
    ours, peer = tools["hbdseg"], tools["peer"]
    return [
        *(f"{error[tool]:.4f}" for tool in ("hbdseg", "bcftools", "plink")),
        f"{error['hbdseg'] / error['peer']:.2f}",
        f"{ours.pieces:.2f} / {peer.pieces:.2f}",
        f"{ours.boundary_kb:.0f} / {peer.boundary_kb:.0f}",
        f"{np.sqrt(np.mean(np.concatenate(f_errors) ** 2)):.4f}",
    ]


def main() -> None:
    parser = harness.argument_parser(__doc__, ROWS)
    parser.add_argument("--seeds", type=int, default=3, help=f"default: 3, and tripled under {FEW_SAMPLES} samples")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--samples", type=int, default=50, help="the most samples in a cohort (default: 50)")
    parser.add_argument("--fit", type=shlex.split, default=[], help="options for hbdseg: --fit='--genetic-map uniform'")
    arguments = parser.parse_args()
    harness.require("bcftools", "plink1.9")
    harness.print_header(
        "Scenario", "Cohorts", "hbdseg", "bcftools", "PLINK", "hbdseg / best", "Pieces", "Ends, kb", "f"
    )
    for name in arguments.rows or ROWS:
        settings = replace(SCENARIOS[name], samples=min(SCENARIOS[name].samples, arguments.samples))
        settings = harness.shrink(settings) if arguments.tiny else settings
        count = arguments.seeds * (3 if settings.samples < FEW_SAMPLES else 1)
        seeded = (replace(settings, seed=arguments.first_seed + i) for i in range(count))
        results = [measure(harness.cohort(arguments.work, each), each, arguments.fit) for each in seeded]
        harness.print_row(name, f"{count} of {settings.samples}", *summarise(*zip(*results, strict=True)))


if __name__ == "__main__":
    main()

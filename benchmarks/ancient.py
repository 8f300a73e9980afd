"""Error and CPU time of `hbdseg fit --haplotypes` beside hapROH on ancient cohorts, as a Markdown table.

Error is (false + missed) / true length in cM, pooled over seeds. hbdseg runs on one thread with no other option, and
its time is that of the whole command. hapROH runs at its defaults, and counts with the minimum length that suits it
best, knowing the truth; its time leaves out the conversion of the files. `No panel` is hbdseg's error on reads without
--haplotypes, and `Outbred f` the highest f_realised of a sample that has no HBD.

hapROH needs an environment of its own, and its results are kept with the cohorts:

    python -m venv haproh && haproh/bin/pip install hapROH cyvcf2 matplotlib pysam
    python benchmarks/ancient.py --haproh haproh/bin/python --quick
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from accuracy import best, write_maps, wrong_cm
from harness import HBDSEG, VCF, run

from hbdseg.genome.builds import LENGTHS
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, Simulation
from hbdseg.simulate.genome import BUILD
from hbdseg.simulate.scoring import score
from hbdseg.simulate.settings import AUTOSOMES

HAPLOID, READS = SCENARIOS["ancient"], SCENARIOS["ancient-reads"]
HARDSHIPS = {"damage": {"damage": 0.03}, "contamination": {"contamination": 0.05}, "fst": {"panel_fst": 0.05}}
WITH_HAPROH = {
    **{f"haploid-{depth}": replace(HAPLOID, depth=depth) for depth in (0.3, 0.5, 1)},
    **{f"reads-{depth}": replace(READS, depth=depth) for depth in (0.1, 0.2, 0.5)},
    **{f"haploid-{name}": replace(HAPLOID, **changes) for name, changes in HARDSHIPS.items()},
    **{f"reads-{name}": replace(READS, **changes) for name, changes in HARDSHIPS.items()},
}
ROWS = {
    **WITH_HAPROH,
    **{f"reads-{depth}": replace(READS, depth=depth) for depth in (0.05, 1, 4, 30)},
    "large-panel": replace(HAPLOID, samples=1, panel_size=2504),
}
QUICK_SAMPLES, QUICK_CHROMOSOMES = 8, ("21", "22")
ONE_THREAD = ["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]


def part_of(settings: Simulation, samples: int, chromosomes: tuple[str, ...]) -> Simulation:
    """At most this many samples, on these chromosomes, with the sites as dense as before."""
    share = sum(LENGTHS[BUILD][name] for name in chromosomes) / sum(LENGTHS[BUILD][name] for name in AUTOSOMES)
    snps = round(settings.snps * share)
    return replace(settings, samples=min(settings.samples, samples), chromosomes=chromosomes, snps=snps)


def measure_hbdseg(folder: Path, settings: Simulation) -> dict[str, float]:
    command = [*ONE_THREAD, *HBDSEG, "fit", VCF, "--haplotypes", "panel.vcf.gz", "-o", "fit", "--threads", "1"]
    used = harness.usage(command, folder)
    ours = score(folder, read_table(folder / "fit" / "segments.bed"))
    fitted, true = (read_table(folder / name)["f_realised"] for name in ("fit/samples.tsv", "truth.tsv"))
    figures = {
        "true_cm": ours.true_cm,
        "hbdseg_cm": wrong_cm(ours),
        "outbred_f": fitted[true == 0].max(),
        "na": fitted.isna().sum(),
        "hbdseg_seconds": used.cpu,
        "mb": used.peak_mb,
    }
    if not settings.pseudo_haploid:
        run([*HBDSEG, "fit", VCF, "-o", "no-panel"], folder)
        figures["no_panel_cm"] = wrong_cm(score(folder, read_table(folder / "no-panel" / "segments.bed")))
    return figures


def measure_haproh(folder: Path, settings: Simulation, python: Path) -> dict[str, float]:
    saved = folder / "haproh.json"
    if not saved.exists():
        write_maps(folder, settings)
        run([*ONE_THREAD, str(python.absolute()), str(Path(__file__).resolve().with_name("haproh_runner.py"))], folder)
    found = json.loads(saved.read_text())
    theirs = best(folder, [pd.DataFrame(found["runs"], columns=["chrom", "start", "end", "sample"])])
    return {"true_cm": theirs.true_cm, "haproh_cm": wrong_cm(theirs), "haproh_seconds": found["cpu_seconds"]}


def summarise(seeds: list[dict[str, float]]) -> dict[str, str]:
    """The cells of a row by their titles. Those of a tool that did not run are empty."""
    measured = ["true_cm", "hbdseg_cm", "no_panel_cm", "haproh_cm", "outbred_f", "na", "mb"]
    table = pd.DataFrame(seeds, columns=[*measured, "hbdseg_seconds", "haproh_seconds"], dtype=float)
    mean, worst = table.mean(), table.max()
    figures = {
        "hbdseg": (mean.hbdseg_cm / mean.true_cm, 3),
        "No panel": (mean.no_panel_cm / mean.true_cm, 3),
        "hapROH": (mean.haproh_cm / mean.true_cm, 3),
        "hbdseg / hapROH": (mean.hbdseg_cm / mean.haproh_cm, 2),
        "Outbred f": (worst.outbred_f, 4),
        "Samples NA": (table.na.sum(min_count=1), 0),
        "hbdseg, CPU s": (mean.hbdseg_seconds, 1),
        "hapROH, CPU s": (mean.haproh_seconds, 1),
        "Times as fast": (mean.haproh_seconds / mean.hbdseg_seconds, 1),
        "hbdseg, MB": (worst.mb, 0),
    }
    return {title: "" if np.isnan(value) else f"{value:.{digits}f}" for title, (value, digits) in figures.items()}


def parse_arguments() -> argparse.Namespace:
    parser = harness.argument_parser(__doc__, ROWS)
    add = parser.add_argument
    add("--haproh", type=Path, metavar="PYTHON", help="the Python that has hapROH; without it, hbdseg runs alone")
    add("--haproh-only", action="store_true", help="leave hbdseg out, to have hapROH's results ready")
    add("--seeds", type=int, nargs="+", default=[1], metavar="N", help="default: 1")
    add("--samples", type=int, default=HAPLOID.samples, metavar="N", help="at most (default: %(default)s)")
    add("--chromosomes", nargs="+", choices=AUTOSOMES, default=AUTOSOMES, metavar="N", help="default: all autosomes")
    add(
        "--quick", action="store_true", help=f"{QUICK_SAMPLES} samples on chromosomes {' and '.join(QUICK_CHROMOSOMES)}"
    )
    arguments = parser.parse_args()
    if arguments.quick or arguments.tiny:
        arguments.samples, arguments.chromosomes = QUICK_SAMPLES, QUICK_CHROMOSOMES
    return arguments


def main() -> None:
    arguments = parse_arguments()
    harness.require("time")
    harness.print_header("Cohort", *summarise([]))
    for name in arguments.rows or ROWS:
        seeds = []
        for seed in arguments.seeds:
            settings = part_of(replace(ROWS[name], seed=seed), arguments.samples, tuple(arguments.chromosomes))
            folder = harness.cohort(arguments.work, settings)
            figures = {} if arguments.haproh_only else measure_hbdseg(folder, settings)
            if arguments.haproh and name in WITH_HAPROH:
                figures |= measure_haproh(folder, settings, arguments.haproh)
            seeds.append(figures)
        harness.print_row(f"`{name}`", *summarise(seeds).values())


if __name__ == "__main__":
    main()

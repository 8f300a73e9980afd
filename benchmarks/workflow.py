"""What Snakemake adds, as a Markdown table of wall times (the median of --runs).

`run` times `hbdseg workflow`, report included, beside `hbdseg fit` on 2,000 samples of the `array` cohort; the limit is
twice fit's time plus 20 s. `plan` times a dry run for 500,000 samples with a sample sheet, in 22 files of 4 GB; the
limit is 60 s. Planning reads only a file's header and size, so those files are headers padded with a hole.
"""

import os
import shutil
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import harness
from harness import HBDSEG, VCF, run

from hbdseg.simulate import SCENARIOS


def seconds(command: list[str], folder: Path, runs: int) -> float:
    """Each run starts with no output."""
    times = []
    for _ in range(runs):
        for name in ("out", "out.work"):
            shutil.rmtree(folder / name, ignore_errors=True)
        started = time.perf_counter()
        run([*HBDSEG, *command], folder)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def time_run(work: Path, folder: Path, tiny: bool, runs: int) -> list[str]:
    settings = replace(SCENARIOS["array"], samples=2000)
    settings = harness.shrink(settings) if tiny else settings
    words = [str(harness.cohort(work, settings) / VCF), "-o", "out"]
    seconds(["fit", *words], folder, 1)  # fills the numba and file caches
    fit, workflow = (seconds([command, *words], folder, runs) for command in ("fit", "workflow"))
    return [f"{settings.samples:,}", f"{workflow:.1f}", f"{fit:.1f}", f"{2 * fit + 20:.1f}"]


def time_plan(work: Path, folder: Path, tiny: bool, runs: int) -> list[str]:
    names = [f"sample{number}" for number in range(500 if tiny else 500_000)]
    rows = (
        f"{name}\t{'FM'[number % 2]}\tP{number % 7}\t{'control' if number % 101 else 'case'}\n"
        for number, name in enumerate(names)
    )
    (folder / "samples.tsv").write_text("sample\tsex\tpopulation\tphenotype\n" + "".join(rows))
    columns = "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names])
    for chromosome in range(1, 23):
        path = folder / f"chr{chromosome}.vcf"
        path.write_text(f"##fileformat=VCFv4.2\n{columns}\n")
        os.truncate(path, 10**6 if tiny else 4 * 10**9)
    command = ["workflow", "chr*.vcf", "--sample-sheet", "samples.tsv", "-o", "out", "--", "--dry-run"]
    return [f"{len(names):,}", f"{seconds(command, folder, runs):.1f}", "", "60"]


ROWS = {"run": time_run, "plan": time_plan}


def main() -> None:
    parser = harness.argument_parser(__doc__, ROWS)
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each command (default: 3)")
    arguments = parser.parse_args()
    harness.print_header("Task", "Samples", "Workflow, s", "hbdseg fit, s", "Limit, s")
    for name in arguments.rows or ROWS:
        with tempfile.TemporaryDirectory() as folder:
            harness.print_row(name, *ROWS[name](arguments.work, Path(folder), arguments.tiny, arguments.runs))


if __name__ == "__main__":
    main()

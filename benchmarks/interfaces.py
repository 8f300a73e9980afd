"""CPU seconds of `map --trait`, `report`, `disomy` and `fit --haplotypes` through each interface, as a table.

Each runs on a small cohort and on one of ten times the usual size. The workflow's time is that of Snakemake with the
jobs of that task; it has no rule for `disomy`.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import harness
from harness import HBDSEG, VCF

from hbdseg.simulate import SCENARIOS

_HERD, _TRIOS = replace(SCENARIOS["herd"], seed=11), replace(SCENARIOS["trios-array"], snps=100_000, seed=11)
_ANCIENT = replace(SCENARIOS["ancient"], chromosomes=("1",), snps=100_000, seed=11)
ROWS = {
    "herd-100": replace(_HERD, samples=100),
    "herd-10000": replace(_HERD, samples=10_000),
    "trios-2": replace(_TRIOS, samples=6),
    "trios-200": replace(_TRIOS, samples=600),
    "ancient-3": replace(_ANCIENT, samples=3),
    "ancient-320": replace(_ANCIENT, samples=320),
}
_SNAKEFILE = Path(__file__).parents[1] / "workflow/Snakefile"


def python(statement: str) -> list[str]:
    return [sys.executable, "-c", f"import hbdseg, hbdseg.report; {statement}"]


def workflow(folder: Path, **config: object) -> list[str]:
    (folder / "config.json").write_text(json.dumps({"out": "out", **config}))
    return [sys.executable, "-m", "snakemake", f"--snakefile={_SNAKEFILE}", "--configfile=config.json", "-c2"]


def herd_tasks(cohort: Path, folder: Path) -> dict[str, list[list[str]]]:
    sheet = str(cohort / "samples.tsv")
    snakemake = workflow(folder, genotypes=str(cohort / VCF), sample_sheet=sheet, map={"trait": "trait"})
    harness.run([*snakemake, "--until", "merge"], folder)
    return {
        "map --trait": [
            [*HBDSEG, "map", "out", "--sample-sheet", sheet, "--trait", "trait"],
            python(f"hbdseg.map_regions('out', {sheet!r}, trait='trait').write('out')"),
            [*snakemake, "--until", "map"],
        ],
        "report": [[*HBDSEG, "report", "out"], python("hbdseg.report.write_report('out')"), snakemake],
    }


def trio_tasks(cohort: Path, folder: Path) -> dict[str, list[list[str]]]:
    vcf, pedigree = str(cohort / VCF), str(cohort / "trios.ped")
    harness.run([*HBDSEG, "fit", vcf, "-o", "out"], folder)
    return {
        "disomy": [
            [*HBDSEG, "disomy", "out", "--vcf", vcf, "--sample-sheet", pedigree],
            python(f"hbdseg.find_disomy('out', {vcf!r}, {pedigree!r}).write('out')"),
        ]
    }


def ancient_tasks(cohort: Path, folder: Path) -> dict[str, list[list[str]]]:
    vcf, panel = str(cohort / VCF), str(cohort / "panel.vcf.gz")
    return {
        "fit --haplotypes": [
            [*HBDSEG, "fit", vcf, "--haplotypes", panel, "-o", "out"],
            python(f"hbdseg.fit({vcf!r}, 'out', haplotypes={panel!r})"),
            [*workflow(folder, genotypes=vcf, fit={"haplotypes": panel}), "--until", "merge"],
        ]
    }


TASKS = {"herd": herd_tasks, "trios": trio_tasks, "ancient": ancient_tasks}


def main() -> None:
    arguments = harness.argument_parser(__doc__, ROWS).parse_args()
    harness.require("time")
    harness.print_header("Task", "Samples", "Command", "Python", "Workflow")
    for row in arguments.rows or ROWS:
        settings = harness.shrink(ROWS[row]) if arguments.tiny else ROWS[row]
        cohort = harness.cohort(arguments.work, settings)
        with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
            tasks = TASKS[row.partition("-")[0]](cohort, Path(scratch))
            for task, commands in tasks.items():
                times = [f"{harness.usage(command, Path(scratch)).cpu:.1f}" for command in commands]
                harness.print_row(task, f"{settings.samples:,}", *times, *[""] * (3 - len(times)))


if __name__ == "__main__":
    main()

"""CPU time and peak memory of `fit`, `map`, `report` and `plot` on a biobank and a herd, as a Markdown table.

Each has 10,000 samples at 50,000 SNPs. The row `human-100k` or `herd-100k` repeats each sample of that fit ten times
under new names, unless --fit-all has 100,000 simulated and fitted. The herd then needs 40 GB of disk.
"""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from harness import HBDSEG, VCF

from hbdseg.results.result import Wanted, load_lightly
from hbdseg.results.tables import read_table, write_table
from hbdseg.results.writing import write_posteriors
from hbdseg.simulate import SCENARIOS

COHORTS = {
    "human": replace(SCENARIOS["case-control"], samples=10_000, snps=50_000, cases=2_000, trait=True, seed=11),
    "herd": replace(SCENARIOS["herd"], samples=10_000, seed=11),
}
ROWS = [*COHORTS, *(f"{name}-100k" for name in COHORTS)]
COPIES = 10
MAPPINGS = {
    "islands": "--method islands",
    "case-control": "--sample-sheet cases.tsv",
    "covariates": "--sample-sheet cases.tsv --covariates age,site",
    "strata": "--sample-sheet cases.tsv --strata site",
    "trait": "--sample-sheet cases.tsv --trait trait",
    "family": "--sample-sheet family.tsv",
}


def copies_of(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table.assign(sample=table["sample"] + f"_{copy}") for copy in range(COPIES))


def tile(fit: Path, out: Path) -> None:
    """A folder in which each sample of `fit` comes COPIES times."""
    out.mkdir()
    shutil.copy(fit / "run.json", out)
    samples = pd.concat(copies_of(read_table(fit / "samples.tsv")))
    write_table(out / "samples.tsv", samples)
    for name in ("segments.bed", "runs.bed"):
        with (fit / name).open() as lines, (out / name).open("w") as tiled:
            tiled.write(next(lines))
            for line in lines:
                chrom, start, end, sample, rest = line.split("\t", 4)
                tiled.writelines(f"{chrom}\t{start}\t{end}\t{sample}_{copy}\t{rest}" for copy in range(COPIES))
    with np.load(fit / "posteriors.npz") as stored:
        arrays = {name: stored[name] for name in stored if name not in ("indices", "data")}
    arrays |= {name: np.tile(arrays[name], COPIES) for name in ("sex_contigs_decoded", "cohort")}
    arrays["samples"] = np.array(samples["sample"].tolist())
    arrays["indptr"] = np.append(0, np.tile(np.diff(arrays["indptr"]), COPIES).cumsum())
    with tempfile.TemporaryDirectory(dir=out) as raw:
        with Path(raw, "indices").open("wb") as indices, Path(raw, "data").open("wb") as data:
            for _, block in load_lightly(fit, Wanted()).posteriors.blocks():
                indices.write(block.indices.data)
                data.write(block.data.data)
        write_posteriors(out / "posteriors.npz", arrays, [Path(raw)] * COPIES)


def write_sheets(sheet: pd.DataFrame, folder: Path) -> None:
    """cases.tsv, in which a herd's lowest fifth is affected, and family.tsv, in which four samples are."""
    rng = np.random.default_rng(1)
    sheet = sheet.assign(age=rng.integers(20, 80, len(sheet)), site=rng.choice(list("ABCDE"), len(sheet)))
    if "phenotype" not in sheet:
        sheet["phenotype"] = np.where(sheet["trait"] < sheet["trait"].quantile(0.2), "affected", "unaffected")
    write_table(folder / "cases.tsv", sheet)
    sheet["phenotype"] = np.where(np.arange(len(sheet)) < 4, "affected", "unaffected")
    write_table(folder / "family.tsv", sheet)


def commands(permutations: int) -> dict[str, str]:
    """The report and the plots come last, so that they show a mapping."""
    maps = {
        f"map, {name}": f"map fit {options}" + f" --permutations {permutations}" * (name != "family")
        for name, options in MAPPINGS.items()
    }
    return maps | {"report": "report fit", "plot": "plot fit"}


def main() -> None:
    parser = harness.argument_parser(__doc__, ROWS)
    parser.add_argument("--permutations", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--fit-all", action="store_true", help="simulate and fit the 100,000 samples")
    arguments = parser.parse_args()
    harness.require("time")
    harness.print_header("Cohort", "Command", "Wall, s", "CPU, s", "Peak MB")
    for row in arguments.rows or ROWS:
        settings, is_large = COHORTS[row.removesuffix("-100k")], row not in COHORTS
        if arguments.tiny:
            settings = replace(harness.shrink(settings), samples=60, cases=min(settings.cases, 15))
        if is_large and arguments.fit_all:
            settings = replace(settings, samples=COPIES * settings.samples, cases=COPIES * settings.cases)
        cohort = harness.cohort(arguments.work, settings)
        sheet, fit = read_table(cohort / "samples.tsv"), [*HBDSEG, "fit", str(cohort / VCF), "-o"]
        steps = {name: [*HBDSEG, *words.split()] for name, words in commands(arguments.permutations).items()}
        with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
            folder = Path(scratch)
            if is_large and not arguments.fit_all:
                harness.run([*fit, "small"], folder)
                tile(folder / "small", folder / "fit")
                sheet = pd.concat(copies_of(sheet), ignore_index=True)
            else:
                steps = {"fit": [*fit, "fit"]} | steps
            write_sheets(sheet, folder)
            for name, command in steps.items():
                wall, cpu, peak_mb = harness.usage(command, folder)
                harness.print_row(row, name, f"{wall:.0f}", f"{cpu:.0f}", f"{peak_mb:,.0f}")


if __name__ == "__main__":
    main()

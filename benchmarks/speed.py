"""Wall time and peak memory of `hbdseg fit` beside bcftools roh and PLINK, as a Markdown table.

PLINK 2 only imports the VCF, which is the least that its --homozyg could cost. For a .pgen, PLINK 1.9 gets the .bed.

Times are of the whole process: the median of --runs, with the tools taking turns, after one run of hbdseg that fills
the numba and file caches. With no ROW it runs all but `scale`, whose 20,000 samples take minutes to simulate and
4 GB of disk. Rows from `bcf` to `first-run` use the `array` cohort. Run it on an idle machine; `taskset -c 0,1` gives
every tool the same two cores.
"""

import statistics
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import harness
from harness import HBDSEG, VCF, bcftools_roh, plink, run

from hbdseg.simulate import SCENARIOS, Simulation

ARRAY, ONE_GENOME = SCENARIOS["array"], SCENARIOS["one-genome"]
LARGE = replace(ARRAY, samples=2000)
PLINK_TO_BED = " ".join(plink("--keep-allele-order", "--make-bed", "--out", "calls"))
PLINK2_IMPORT = ["plink2", "--vcf", VCF, "--make-pgen", "--allow-extra-chr", "--silent", "--out", "imported"]
FREQUENCIES = r"bcftools +fill-tags -Ou calls.vcf.gz -- -t AF | bcftools query -f '%CHROM\t%POS\t%REF,%ALT\t%AF\n'"
CONVERSIONS = {
    "calls.bcf": f"bcftools view -Ob -o calls.bcf {VCF}",
    "calls.bed": PLINK_TO_BED,
    "imported.pgen": " ".join(PLINK2_IMPORT),
    "calls.vcf": f"gzip -dc {VCF} > calls.vcf",
    "gzipped.vcf.gz": f"gzip -dc {VCF} | gzip > gzipped.vcf.gz",
    "frequencies.tsv": f"{FREQUENCIES} > frequencies.tsv",
}


@dataclass(frozen=True)
class Row:
    settings: Simulation = ARRAY
    file: str = VCF
    options: str = ""
    peers: tuple[str, ...] = ("bcftools", "plink")
    python: bool = False
    cold: bool = False  # with an empty numba cache

    @property
    def plink_file(self) -> str:
        return "calls.bed" if self.file.endswith(".pgen") else self.file


ROWS = {
    "array-2000": Row(LARGE, peers=("bcftools", "plink", "plink2")),
    "bed-2000": Row(LARGE, "calls.bed", peers=("plink",)),
    "pgen-2000": Row(LARGE, "imported.pgen", peers=("plink",)),
    "ages-2000": Row(LARGE, options="--model ages", peers=()),
    "array": Row(),
    "wgs": Row(SCENARIOS["wgs"]),
    "low-depth": Row(SCENARIOS["low-depth"], peers=("bcftools",)),
    "one-genome": Row(ONE_GENOME),
    "one-genome-long": Row(replace(ONE_GENOME, depth=30, caller_fields=True)),
    "one-exome": Row(SCENARIOS["one-exome"]),
    "bcf": Row(file="calls.bcf", peers=("bcftools",)),
    "plink": Row(file="calls.bed", peers=("plink",)),
    "plain": Row(file="calls.vcf"),
    "gzip": Row(file="gzipped.vcf.gz"),
    "posteriors": Row(options="--posteriors", peers=()),
    "frequencies": Row(options="--frequencies frequencies.tsv", peers=()),
    **{model: Row(options=f"--model {model}", peers=()) for model in ("classic", "ages")},
    **{name: Row(options=f"--optimizer {name}", peers=()) for name in ("em", "squarem", "lbfgsb")},
    "python": Row(python=True, peers=()),
    "first-run": Row(cold=True, peers=()),
    "scaffolds": Row(replace(ARRAY, scaffolds=5000)),
    "scale": Row(replace(ARRAY, samples=20_000), peers=()),
}


def convert(folder: Path, row: Row) -> None:
    for name in CONVERSIONS.keys() & {row.file, row.plink_file, *row.options.split()}:
        done = folder / f"{name}.done"
        if not done.exists():
            run(["bash", "-o", "pipefail", "-c", CONVERSIONS[name]], folder)
            done.touch()


def measure(command: list[str], folder: Path, cold: bool) -> harness.Usage:
    with tempfile.TemporaryDirectory() as empty:
        return harness.usage(["env", f"NUMBA_CACHE_DIR={empty}"] * cold + command, folder)


def benchmark(row: Row, folder: Path, runs: int) -> list[str]:
    convert(folder, row)
    ours = [*HBDSEG, "fit", row.file, "-o", "fit", *row.options.split()]
    if row.python:
        ours = [sys.executable, "-c", f"import hbdseg; hbdseg.fit({row.file!r}).segments"]
    peers = {
        "bcftools": bcftools_roh(row.settings, file=row.file),
        "plink": plink("--homozyg", file=row.plink_file),
        "plink2": [*PLINK2_IMPORT[:-1], "timed"],
    }
    commands = {"hbdseg": ours} | {peer: peers[peer] for peer in row.peers}
    run(ours, folder)
    rounds = [{tool: measure(command, folder, row.cold) for tool, command in commands.items()} for _ in range(runs)]
    seconds = {tool: statistics.median(each[tool].wall for each in rounds) for tool in commands}
    cells = [
        f"{row.settings.samples:,}",
        f"{seconds['hbdseg']:.2f}",
        f"{max(each['hbdseg'].peak_mb for each in rounds):.0f}",
    ]
    for peer in peers:
        cells += [f"{seconds[peer]:.2f}", f"{seconds[peer] / seconds['hbdseg']:.1f}x"] if peer in seconds else ["", ""]
    return cells


def main() -> None:
    parser = harness.argument_parser(__doc__, ROWS)
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each tool (default: 3)")
    arguments = parser.parse_args()
    harness.require("bcftools", "plink1.9", "plink2", "time")
    harness.print_header(
        "Input",
        "Samples",
        "hbdseg, s",
        "Peak MB",
        *(title for peer in ("bcftools", "PLINK 1.9", "PLINK 2") for title in (f"{peer}, s", "Speed-up")),
    )
    for name in arguments.rows or [name for name in ROWS if name != "scale"]:
        row = replace(ROWS[name], settings=harness.shrink(ROWS[name].settings)) if arguments.tiny else ROWS[name]
        harness.print_row(name, *benchmark(row, harness.cohort(arguments.work, row.settings), arguments.runs))


if __name__ == "__main__":
    main()

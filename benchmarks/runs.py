"""Error of the share of a genome in runs of homozygosity, for `hbdseg fit` and PLINK 1.9, as a Markdown table.

The truth comes from a simulated genome without errors: its stretches without a heterozygote, where a gap of 1 Mb
between sites ends one unless it lies in true HBD. The tools get that genome with errors, and an array of its SNPs.
PLINK counts at the better of two settings for each cell. The error is the root mean square over the samples.
"""

from dataclasses import replace
from pathlib import Path

import cyvcf2
import harness
import numpy as np
import pandas as pd
from accuracy import PLINK_SETTINGS, read_runs
from harness import HBDSEG, VCF, plink, run

from hbdseg import load
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS

LEAST_MB = (1, 2, 4)
GAP_BP = 1e6
ARRAY_SNPS_PER_MB, ARRAY_MINOR_FREQUENCY = 200, 0.05
GENOME = replace(SCENARIOS["wgs"], samples=30, chromosomes=tuple(map(str, range(15, 23))))


def true_runs(folder: Path) -> pd.DataFrame:
    vcf, hbd, rows = cyvcf2.VCF(folder / VCF, gts012=True), read_table(folder / "truth.bed"), []
    chrom, position, het = map(
        np.array, zip(*((site.CHROM, site.POS, site.gt_types == 1) for site in vcf), strict=True)
    )
    for name in dict.fromkeys(chrom):
        bp = position[chrom == name]
        gaps = np.flatnonzero(np.diff(bp) > GAP_BP)
        for sample, is_het in zip(vcf.samples, het[chrom == name].T, strict=True):
            own = hbd[(hbd["chrom"] == name) & (hbd["sample"] == sample)]
            unknown = [gap for gap in gaps if not ((own["start"] < bp[gap]) & (own["end"] > bp[gap + 1])).any()]
            ends = np.unique([bp[0], *bp[is_het], *bp[unknown], *bp[1:][unknown], bp[-1]])
            lengths = np.diff(ends)[~np.isin(ends[:-1], bp[unknown])]
            rows += [(sample, 0, length) for length in lengths[lengths >= LEAST_MB[0] * 1e6]]
    return pd.DataFrame(rows, columns=["sample", "start", "end"])


def write_array(folder: Path) -> str:
    """The first common SNP in each stretch of the array's spacing."""
    vcf, taken = cyvcf2.VCF(folder / VCF), None
    writer = cyvcf2.Writer(folder / "array.vcf", vcf)
    for site in vcf:
        stretch = site.CHROM, site.POS * ARRAY_SNPS_PER_MB // 1_000_000
        if stretch != taken and site.is_snp and abs(site.aaf - 0.5) < 0.5 - ARRAY_MINOR_FREQUENCY:
            writer.write_record(site)
            taken = stretch
    writer.close()
    return "array.vcf"


def mb_in_runs(runs: pd.DataFrame, least_mb: float, samples: pd.Series) -> pd.Series:
    mb = (runs["end"] - runs["start"]) / 1e6
    return mb[mb >= least_mb].groupby(runs["sample"]).sum().reindex(samples, fill_value=0)


def main() -> None:
    parser = harness.argument_parser(__doc__, [])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    harness.require("plink1.9")
    settings = replace(harness.shrink(GENOME) if arguments.tiny else GENOME, seed=arguments.seed)
    truth = true_runs(harness.cohort(arguments.work, replace(settings, error=0.0, missing=0.0, clusters=0.0)))
    folder = harness.cohort(arguments.work, settings)
    harness.print_header("Markers", "Runs over", "True share", "hbdseg", "PLINK")
    for name, file in {"Genome": VCF, "Array": write_array(folder)}.items():
        run([*HBDSEG, "fit", file, "-o", "fit"], folder)
        result, peers = load(folder / "fit"), []
        for options in PLINK_SETTINGS[:2]:
            run(plink("--homozyg", *options.split(), file=file), folder)
            peers.append(read_runs(folder / "plink.hom", "FID", (3, 6, 7, 1)))
        for least in LEAST_MB:
            true, *found = (
                mb_in_runs(runs, least, result.samples["sample"]) / result.run["analysed"]["mb"]
                for runs in (truth, result.runs, *peers)
            )
            ours, *theirs = (np.sqrt(np.mean((share - true) ** 2)) for share in found)
            harness.print_row(name, f"{least} Mb", *(f"{value:.4f}" for value in (true.mean(), ours, min(theirs))))


if __name__ == "__main__":
    main()

"""CPU time and peak memory of `hbdseg fit` on each format of genotypes, at two sizes, as a Markdown table.

The cohorts have 20 and 200 samples: on an array of 600,000 SNPs or, for Beagle, at 300,000 sites and depth 1. A file of
23andMe holds one person, so that row has one file and ten. The files take 3 GB of disk.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
from harness import HBDSEG, VCF, plink, run

from hbdseg.genotypes.block import Block, Reading
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.simulate import SCENARIOS, Simulation

ARRAY, LOW_DEPTH = SCENARIOS["array"], replace(SCENARIOS["low-depth"], snps=300_000)
SIZES = (20, 200)


def samples_of(folder: Path) -> list[str]:
    return open_genotypes(folder / VCF).samples


def by_record(folder: Path, values: Callable[[Block], np.ndarray]) -> Iterator[tuple[str, int, str, np.ndarray]]:
    """Each record's contig, position, two alleles with a tab between them, and row of the block's `values`."""

    def rows(block: Block) -> list[tuple[str, int, str, np.ndarray]]:
        return [
            (block.contigs[block.contig[row]], int(block.position[row]), "\t".join(block.alleles(row)), of_row)
            for row, of_row in enumerate(values(block))
        ]

    for records in open_genotypes(folder / VCF).map_blocks(rows, Reading()):
        yield from records


def ref_copies(block: Block) -> np.ndarray:
    """3 where the call is missing."""
    return np.where(block.genotypes[..., 0] < 0, 3, (block.genotypes == 0).sum(axis=2)).astype(np.uint8)


def by_plink(*options: str) -> Callable[[Path, str], None]:
    return lambda folder, stem: run(plink("--keep-allele-order", *options, "--out", stem), folder)


def write_bcf(folder: Path, stem: str) -> None:
    run(["bcftools", "view", "-Ob", "-o", f"{stem}.bcf", VCF], folder)


def write_eigenstrat(folder: Path, stem: str) -> None:
    """As text or, if that is the stem, packed."""
    samples, records = samples_of(folder), list(by_record(folder, ref_copies))
    (folder / f"{stem}.ind").write_text("".join(f"{sample} U Control\n" for sample in samples))
    sites = (f"snp\t{contig}\t0\t{position}\t{alleles}\n" for contig, position, alleles, _ in records)
    (folder / f"{stem}.snp").write_text("".join(sites))
    copies = np.array([record[-1] for record in records])
    if stem == "packed":
        bits = np.stack([copies >> 1, copies & 1], axis=2).reshape(len(copies), -1)
        rows = np.packbits(bits, axis=1)
        rows = np.pad(rows, ((0, 0), (0, max(48 - rows.shape[1], 0))))
        header = f"GENO {len(samples)} {len(records)} 0 0".encode().ljust(rows.shape[1], b"\0")
    else:
        header, rows = b"", np.pad(np.frombuffer(b"0129", np.uint8)[copies], ((0, 0), (0, 1)), constant_values=10)
    (folder / f"{stem}.geno").write_bytes(header + rows.tobytes())


def likelihood_texts(block: Block) -> np.ndarray:
    """For each record, its samples' three likelihoods as ANGSD writes them, each after a tab."""
    assert block.phred is not None
    calls = block.phred.reshape(-1, 3).astype(np.int64)
    _, first, kind = np.unique(calls @ [1 << 32, 1 << 16, 1], return_index=True, return_inverse=True)
    weights = 10 ** (-calls[first] / 10)
    texts = [b"\t%.6f\t%.6f\t%.6f" % tuple(row) for row in weights / weights.sum(axis=1, keepdims=True)]
    return np.array(texts)[kind].reshape(len(block.position), -1)


def write_beagle(folder: Path, stem: str) -> None:
    with (folder / f"{stem}.beagle").open("wb") as file:
        file.write("\t".join(["marker", "allele1", "allele2", *np.repeat(samples_of(folder), 3)]).encode() + b"\n")
        for contig, position, alleles, texts in by_record(folder, likelihood_texts):
            file.write(f"{contig}_{position}\t{alleles}".encode() + texts.tobytes() + b"\n")


def write_23andme(folder: Path, stem: str) -> None:
    records = list(by_record(folder, ref_copies))
    for sample in range(max(len(samples_of(folder)) // SIZES[0], 1)):
        with (folder / f"{stem}-{sample}.txt").open("w") as file:
            file.write("# rsid\tchromosome\tposition\tgenotype\n")
            for contig, position, alleles, copies in records:
                ref, alt = alleles.split()
                file.write(
                    f"rs{position}\t{contig}\t{position}\t{(2 * alt, ref + alt, 2 * ref, '--')[copies[sample]]}\n"
                )


# For each row: its cohort, what writes its files, and how the names of those that are fitted end.
ROWS: dict[str, tuple[Simulation, Callable[[Path, str], None], str]] = {
    "vcf": (ARRAY, lambda folder, stem: (folder / f"{stem}.vcf.gz").symlink_to(VCF), ".vcf.gz"),
    "bcf": (ARRAY, write_bcf, ".bcf"),
    "bed": (ARRAY, by_plink("--make-bed"), ".bed"),
    "ped": (ARRAY, by_plink("--recode"), ".ped"),
    "eigenstrat": (ARRAY, write_eigenstrat, ".geno"),
    "packed": (ARRAY, write_eigenstrat, ".geno"),
    "beagle": (LOW_DEPTH, write_beagle, ".beagle"),
    "23andme": (ARRAY, write_23andme, "-*.txt"),
}


def benchmark(name: str, folder: Path) -> list[str]:
    _, write, ending = ROWS[name]
    if not (done := folder / f"{name}.written").exists():
        write(folder, name)
        done.touch()
    command = [*HBDSEG, "fit", *sorted(path.name for path in folder.glob(name + ending)), "-o", "fit"]
    run(command, folder)  # fills the numba and file caches
    used = harness.usage(command, folder)
    return [f"{used.cpu:.2f}", f"{used.peak_mb:.0f}"]


def main() -> None:
    arguments = harness.argument_parser(__doc__, ROWS).parse_args()
    harness.require("bcftools", "plink1.9", "time")
    harness.print_header("Format", "Small, CPU s", "Peak MB", "Ten times that, CPU s", "Peak MB")
    for name in arguments.rows or ROWS:
        cells = []
        for samples in SIZES:
            settings = replace(ROWS[name][0], samples=samples)
            cells += benchmark(
                name, harness.cohort(arguments.work, harness.shrink(settings) if arguments.tiny else settings)
            )
        harness.print_row(name, *cells)


if __name__ == "__main__":
    main()

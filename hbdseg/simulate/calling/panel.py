"""Writing a reference panel as a phased VCF."""

from collections.abc import Iterator

import numpy as np

from hbdseg.results.bgzf import bgzf
from hbdseg.simulate.calling import vcf
from hbdseg.simulate.calling.blocks import block_slices
from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.people.samples import numbered
from hbdseg.threads import ordered_map

_PHASED = np.array([b"\t0|0", b"\t0|1", b"\t1|0", b"\t1|1"])
_KEYS = ("GT",)


def panel_header(genome: list[Chromosome], people: int) -> bytes:
    return vcf.header(genome, numbered("R", people), _KEYS)


def panel_blocks(
    chromosome: Chromosome, bp: np.ndarray, alleles: np.ndarray, haplotypes: np.ndarray, threads: int
) -> Iterator[bytes]:
    """Compressed blocks of the records of `haplotypes` (haplotypes, sites), of which each two make a person."""

    def block(sites: slice) -> bytes:
        codes = 2 * haplotypes[::2, sites] + haplotypes[1::2, sites]
        return bgzf(vcf.records(chromosome, bp[sites], alleles[sites], _KEYS, _PHASED.take(codes.T)))

    return ordered_map(block, block_slices(len(bp), len(haplotypes) // 2), threads)

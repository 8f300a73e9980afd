"""A reference panel: the haplotypes of other people, whose common ancestors with the samples are all remote.

It carries on the process that made the ancestral haplotypes, so each of its haplotypes copies short stretches of those
and of its own earlier ones. It gains no mutations, since it is typed at the cohort's sites alone.
"""

import numpy as np

from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.settings import Simulation
from hbdseg.simulate.variants.ancestral import AncestralHaplotypes, copy_mosaic, draw_stretches, shared_rows


def draw_reference(
    chromosome: Chromosome, ancestral: AncestralHaplotypes, settings: Simulation, rng: np.random.Generator
) -> np.ndarray:
    """The alleles (haplotypes, sites). The fewer ancestral haplotypes it starts from, the further it drifts."""
    shared = shared_rows(settings.panel_fst)
    alleles = np.zeros((shared + 2 * settings.panel_size, len(ancestral.bp)), np.uint8)
    alleles[:shared] = ancestral.alleles[:shared]
    for row in range(shared, len(alleles)):
        starts, _ = draw_stretches(chromosome, row, rng)
        copy_mosaic(alleles, row, ancestral.bp, starts, rng.integers(row, size=len(starts)))
    return alleles[shared:]

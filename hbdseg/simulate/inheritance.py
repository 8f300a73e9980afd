"""One chromosome of a cohort: its variants, and which of them each sample inherits."""

from dataclasses import dataclass

import numpy as np

from hbdseg.errors import UsageError
from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.people import anomalies, descent
from hbdseg.simulate.people.samples import SimulatedPeople
from hbdseg.simulate.variants.ancestral import AncestralHaplotypes, build_haplotypes
from hbdseg.simulate.variants.annotation import gene_names


@dataclass(frozen=True)
class InheritedChromosome:
    """One chromosome of a cohort, before the assay."""

    chromosome: Chromosome
    ancestral: AncestralHaplotypes
    pieces: np.ndarray
    keys: np.ndarray  # by haplotype: the seed of a founder's mosaic
    locus: int | None  # the causal site, if it is on this chromosome


def inherit_chromosome(
    people: SimulatedPeople, chromosome: Chromosome, snps: int, causal: bool, rng: np.random.Generator
) -> InheritedChromosome:
    meiosis_rng, sites_rng = rng.spawn(2)
    meioses = descent.draw_meioses(people.pedigree, chromosome, meiosis_rng)
    ancestral = build_haplotypes(chromosome, people.settings, max(snps, causal), sites_rng)
    locus = None
    if causal:
        locus = int(sites_rng.integers(len(ancestral.bp)))
        if people.settings.annotation != "none":
            locus = _nearest_in_a_gene(chromosome, ancestral.bp, locus)
        meioses.force(ancestral.bp[locus], people.disease.sides)
    keys = sites_rng.integers(2**63, size=len(people.pedigree.parent))
    pieces = descent.inherit(people.pedigree, chromosome, meioses)
    for anomaly in people.anomalies_on(chromosome):
        pieces = anomalies.plant(pieces, anomaly, people.pedigree, meioses)
    return InheritedChromosome(chromosome, ancestral, pieces, keys, locus)


def _nearest_in_a_gene(chromosome: Chromosome, bp: np.ndarray, site: int) -> int:
    in_genes = np.flatnonzero(gene_names(chromosome, bp))
    if not len(in_genes):
        raise UsageError("no site on the chromosome of the planted variant lies in a gene; raise --snps")
    return int(in_genes[np.abs(bp[in_genes] - bp[site]).argmin()])

"""Heritable phenotypes: a quantitative trait, and the liability to a disease."""

from typing import NamedTuple

import numpy as np

from hbdseg.errors import UsageError
from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.people.descent import MATERNAL, MEIOSES, PATERNAL, piece_finder
from hbdseg.simulate.people.locus import Disease
from hbdseg.simulate.settings import Simulation

_CM_PER_GENE = 3.0
_PLACES_TRIED = 100


class TraitLocus(NamedTuple):
    bp: int
    exposed: np.ndarray  # bool by sample: HBD for a founder haplotype that has a defect


def draw_breeding_values(pieces: np.ndarray, chromosome: Chromosome, rng: np.random.Generator) -> np.ndarray:
    """Each sample's sum over one chromosome's genes, at each of which every founder haplotype has its own effect."""
    pieces_at = piece_finder(pieces)
    genes = chromosome.to_bp(rng.uniform(0, chromosome.cm, int(np.ceil(chromosome.cm / _CM_PER_GENE))))
    values = np.zeros(len(pieces_at(chromosome.start)))
    for bp in genes:
        founders, copies = np.unique(pieces[pieces_at(bp)][:, [MATERNAL, PATERNAL]], return_inverse=True)
        values += rng.normal(size=len(founders))[copies].reshape(-1, 2).sum(axis=1)
    return values


def draw_trait_locus(
    pieces: np.ndarray, chromosome: Chromosome, markers: np.ndarray, defective_share: float, rng: np.random.Generator
) -> TraitLocus:
    """Choose a marker at which some samples, but not all, are HBD for a defective founder haplotype."""
    pieces_at = piece_finder(pieces)
    for bp in rng.permutation(markers)[:_PLACES_TRIED]:
        here = pieces[pieces_at(bp)]
        founders, founder = np.unique(here[:, MATERNAL], return_inverse=True)
        exposed = (here[:, MEIOSES] > 0) & (rng.random(len(founders)) < defective_share)[founder]
        if exposed.any() and not exposed.all():
            return TraitLocus(int(bp), exposed)
    raise UsageError("no place for --trait-locus is HBD in only some samples; change --pedigrees, --samples or --seed")


def draw_trait(
    breeding_values: np.ndarray,
    f_realised: np.ndarray,
    locus: TraitLocus | None,
    settings: Simulation,
    rng: np.random.Generator,
) -> np.ndarray:
    """A value of variance 1 from genes and chance, lowered by inbreeding and by the locus."""
    trait = _with_chance(breeding_values, settings.heritability, rng) - settings.depression * f_realised
    if locus is None:
        return trait
    locus_variance = trait.var() * settings.trait_locus / (1 - settings.trait_locus)
    return trait - locus.exposed * np.sqrt(locus_variance / locus.exposed.var())


def heritable_cases(
    disease: Disease, breeding_values: np.ndarray, population: np.ndarray, heritability: float, rng: np.random.Generator
) -> np.ndarray:
    """Who is affected, once each population's cases that no locus explains are moved to its most liable samples."""
    liability = _with_chance(breeding_values, heritability, rng)
    affected = disease.from_locus.copy()
    for number in np.unique(population):
        members = np.flatnonzero((population == number) & ~disease.from_locus)
        most_liable_first = members[np.argsort(-liability[members])]
        affected[most_liable_first[: disease.affected[members].sum()]] = True
    return affected


def _with_chance(breeding_values: np.ndarray, heritability: float, rng: np.random.Generator) -> np.ndarray:
    genetic = (breeding_values - breeding_values.mean()) / (breeding_values.std() or 1)
    return np.sqrt(heritability) * genetic + np.sqrt(1 - heritability) * rng.normal(size=len(genetic))

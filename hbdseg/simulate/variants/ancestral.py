"""Ancestral haplotypes with human-like linkage disequilibrium, of which every founder is a mosaic.

Haplotype 0 is the reference genome. Haplotype k copies stretches of the k before it, after Li and Stephens (2003).
Each stretch has an age, that of a lineage joining k others: an old one is short and gains many mutations, a young one
is long and gains few. That gives the neutral frequency spectrum, hotspots, and chance runs of homozygosity.
"""

from dataclasses import dataclass

import numpy as np

from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.kernels import copy_stretches
from hbdseg.simulate.settings import Simulation
from hbdseg.simulate.variants.exons import draw_exons

HAPLOTYPES = 160  # for each population
# Generations ago, and the effective size from then back: a bottleneck, as outside Africa.
_HISTORY = np.array([(60, 30_000), (150, 6_000), (600, 2_000), (2_000, 14_000), (1_000_000, 0)])
_MUTATIONS_PER_BP = 2.4e-8  # set to give a genome about 2 million heterozygous sites
_AGE_QUANTILES = (np.arange(50) + 0.5) / 50
_CANDIDATES_PER_SNP = 3  # an array's designer chooses among this many variants


@dataclass(frozen=True)
class AncestralHaplotypes:
    bp: np.ndarray  # (sites,), increasing
    cm: np.ndarray
    alleles: np.ndarray  # (rows, sites), uint8: 1 for ALT
    pools: np.ndarray  # (populations, HAPLOTYPES): the rows that each population's founders copy


@dataclass(frozen=True)
class _Mosaic:
    starts: np.ndarray  # bp
    sources: np.ndarray  # rows
    mutations: np.ndarray  # bp


def build_haplotypes(
    chromosome: Chromosome, settings: Simulation, snps: int, rng: np.random.Generator
) -> AncestralHaplotypes:
    """Simulate one chromosome's haplotypes. `snps` is the number of sites wanted if the assay is an array."""
    pools = _pools(len(settings.pedigrees), settings.fst)
    targets = draw_exons(chromosome, settings, rng) if settings.assay == "exome" else chromosome.callable
    rate = _MUTATIONS_PER_BP
    if settings.assay == "array":
        generations = sum(2 * _ages(k).mean() for k in range(1, HAPLOTYPES))
        rate = (_CANDIDATES_PER_SNP * snps + 50) / generations / np.diff(targets).sum()
    earlier = {int(pool[k]): pool[:k] for pool in pools for k in range(1, HAPLOTYPES)}
    mosaics = {row: _mosaic(chromosome, targets, earlier[row], rate, rng) for row in sorted(earlier)}
    bp = np.sort(np.concatenate([mosaic.mutations for mosaic in mosaics.values()]))
    bp = bp[np.diff(bp, prepend=-1) > 0]
    alleles = np.zeros((pools.max() + 1, len(bp)), np.uint8)
    for row, mosaic in mosaics.items():
        copy_mosaic(alleles, row, bp, mosaic.starts, mosaic.sources)
        alleles[row, np.searchsorted(bp, mosaic.mutations)] = 1
    if settings.assay == "array":
        chosen = _common_sites(alleles.mean(axis=0), snps, rng)
        bp, alleles = bp[chosen], alleles.take(chosen, axis=1)
    return AncestralHaplotypes(bp, chromosome.to_cm(bp), alleles, pools)


def copy_mosaic(alleles: np.ndarray, row: int, bp: np.ndarray, starts: np.ndarray, sources: np.ndarray) -> None:
    """Fill a row of `alleles`, copying each of the rows `sources` from its position in `starts` to the next."""
    copy_stretches(alleles, row, np.append(np.searchsorted(bp, starts), len(bp)), sources)


def shared_rows(fst: float) -> int:
    """Populations share their first rows and then drift apart, like Polya urns filled from the same few balls."""
    return round((HAPLOTYPES - fst * HAPLOTYPES) / (1 + fst * HAPLOTYPES))


def _pools(populations: int, fst: float) -> np.ndarray:
    """The rows of each population, as (populations, HAPLOTYPES)."""
    shared, rows = shared_rows(fst), np.arange(HAPLOTYPES)
    return rows + (rows >= shared) * (HAPLOTYPES - shared) * np.arange(populations)[:, None]


def _ages(others: int) -> np.ndarray:
    """Equally likely ages, in generations, at which a lineage joins one of `others`."""
    generations, sizes = _HISTORY.T
    drift = np.append(0, np.cumsum(np.diff(generations) / (2 * sizes[:-1])))
    return np.interp(-np.log(_AGE_QUANTILES) / others, drift, generations)


def draw_stretches(chromosome: Chromosome, others: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The start in bp and the age of each stretch that a new haplotype copies from one of `others`."""
    quantiles = _ages(others)
    count = int(1.1 * chromosome.cm * 2 * quantiles.mean() / 100) + 20  # the last stretch runs to the end
    ages = rng.choice(quantiles, count, p=quantiles / quantiles.sum())  # old stretches are shorter, so there are more
    cm = np.append(0, np.cumsum(rng.exponential(100 / (2 * ages[:-1]))))
    starts = chromosome.to_bp(cm)
    starts[0] = chromosome.start
    return starts, ages


def _mosaic(
    chromosome: Chromosome, targets: np.ndarray, earlier: np.ndarray, rate: float, rng: np.random.Generator
) -> _Mosaic:
    """Draw a new haplotype: the stretches that it copies from the `earlier` rows, and its own mutations.

    Mutations fall only inside `targets`, at `rate` per base pair and generation.
    """
    starts, ages = draw_stretches(chromosome, len(earlier), rng)
    # Mutations fall on the targets laid end to end, in proportion to age.
    covered = np.append(0, np.cumsum(np.diff(targets)))
    edges = np.append(np.interp(starts, targets.ravel(), covered.repeat(2)[1:-1]), covered[-1])
    expected = np.append(0, np.cumsum(2 * rate * ages * np.diff(edges)))
    hits = np.interp(np.sort(rng.uniform(0, expected[-1], rng.poisson(expected[-1]))), expected, edges).astype(np.int64)
    target = np.searchsorted(covered[:-1], hits, "right") - 1
    return _Mosaic(starts, rng.choice(earlier, len(starts)), targets[target, 0] + hits - covered[target])


def _common_sites(frequency: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw sites without replacement, in proportion to their heterozygosity."""
    waiting = rng.exponential(size=len(frequency)) / (frequency * (1 - frequency))
    return np.sort(np.argsort(waiting)[:count])

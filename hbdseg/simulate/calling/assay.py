"""From true genotypes to what an assay reports."""

import numpy as np

from hbdseg.simulate.settings import Simulation

MISSING = 3  # a call is otherwise the number of ALT alleles
MAX_READS = 99  # for each allele
ALT_READ = np.array([0.005, 0.5, 0.995])  # the chance that a read shows ALT, by genotype
_INDEL_SHARE, _INDEL_ERROR_FACTOR = 0.1, 20
_SNPS = np.array([b"A\tG", b"G\tA", b"C\tT", b"T\tC"] * 2 + [b"A\tC", b"C\tA", b"G\tT", b"T\tG"])
_INDELS = np.array([b"A\tAT", b"CA\tC", b"G\tGAC", b"TTG\tT"])
_CLUSTER_BP = 4_000
_CLUSTER_SAMPLES, _CLUSTER_SITES = 0.25, 0.5  # the shares of each that a cluster makes heterozygous


def draw_indels(sites: int, settings: Simulation, rng: np.random.Generator) -> np.ndarray:
    """Which sites are indels. An array has none."""
    return rng.random(sites) < _INDEL_SHARE * (settings.assay != "array")


def draw_alleles(indel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each site's REF and ALT, with a tab between them."""
    return np.where(indel, rng.choice(_INDELS, len(indel)), rng.choice(_SNPS, len(indel)))


def add_errors(
    calls: np.ndarray, bp: np.ndarray, indel: np.ndarray, settings: Simulation, rng: np.random.Generator
) -> None:
    """Add wrong calls, clusters of false heterozygotes and missing calls to `calls` (sites, samples), in place."""
    flat = calls.ravel()
    wrong = _random_indices(flat.size, settings.error, rng)
    flat[wrong] = np.where(flat[wrong] == 1, 2 * rng.integers(2, size=len(wrong)), 1)
    # Reads that end in an indel align as reference, so a homozygous one often looks heterozygous.
    homozygous = np.flatnonzero((calls == 2) & indel[:, None]) if indel.any() else wrong[:0]
    flat[homozygous[_random_indices(len(homozygous), min(_INDEL_ERROR_FACTOR * settings.error, 0.5), rng)]] = 1
    # Reads from a second copy of a short stretch map onto it, in the samples that have that copy.
    for start in rng.uniform(bp[0], bp[-1], rng.poisson(settings.clusters * (bp[-1] - bp[0]) / 1e6)):
        cluster = calls[slice(*np.searchsorted(bp, [start, start + _CLUSTER_BP]))]
        cluster[np.outer(rng.random(len(cluster)) < _CLUSTER_SITES, rng.random(calls.shape[1]) < _CLUSTER_SAMPLES)] = 1
    flat[_random_indices(flat.size, settings.missing, rng)] = MISSING


def _random_indices(count: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """Indices below `count`, each of which is chosen with probability `share`."""
    return rng.choice(count, rng.binomial(count, share), replace=False, shuffle=False)


def draw_reads(
    calls: np.ndarray, depth: np.ndarray, alt_chance: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The reads of REF and of ALT. `depth` is each call's mean, but a missing call has none."""
    reads = np.minimum(rng.poisson(depth), MAX_READS) * (calls != MISSING)
    alt = rng.binomial(reads, alt_chance)
    return reads - alt, alt


def read_codes(ref: np.ndarray, alt: np.ndarray) -> np.ndarray:
    """One number for each pair of read counts."""
    return ref * (MAX_READS + 1) + alt

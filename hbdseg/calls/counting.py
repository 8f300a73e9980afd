"""Counting calls: by site for allele frequencies, and by sample for heterozygosity."""

import numpy as np

from hbdseg.calls.lanes import count_bits, spread, store, where_bit
from hbdseg.calls.packed import ALL_LANES, HET, HOM_ALT, HOM_REF, LANES, Calls
from hbdseg.compiled import kernel


def count_alleles(calls: Calls, members: np.ndarray) -> np.ndarray:
    """float32 (sites, 2): the ALT alleles and all alleles of the samples that the mask `members` marks.

    `calls` holds several batches. An uncertain call counts as its likeliest genotype, so that a sample's own two
    alleles can be taken out of the counts again exactly.
    """
    lanes = np.zeros(len(calls.genotypes) * LANES, bool)
    lanes[: len(members)] = members
    masks = np.packbits(lanes, bitorder="little").view("<u2").astype(np.int64)
    counts = np.zeros((2, calls.genotypes.shape[1]), np.int32)
    _count_alleles(calls.genotypes, masks, *counts)
    return counts.T.astype(np.float32)


@kernel
def _count_alleles(genotypes: np.ndarray, masks: np.ndarray, alts: np.ndarray, alleles: np.ndarray) -> None:
    for batch in range(len(genotypes)):
        mask = masks[batch]
        for site in range(np.uint64(len(alts) if mask else 0)):
            low, high = genotypes[batch, site] & mask, (genotypes[batch, site] >> LANES) & mask
            alts[site] += count_bits(low & ~high) + 2 * count_bits(high & ~low)
            alleles[site] += 2 * count_bits(mask & ~(low & high))


def count_genotypes(genotypes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """(stretches, 3, LANES): each lane's hom-ref, het and hom-alt calls between consecutive site `bounds`."""
    counts = np.empty((len(bounds) - 1, 3, LANES))
    _count_genotypes(genotypes, bounds.astype(np.int64), counts)
    return counts


@kernel
def _count_genotypes(genotypes: np.ndarray, bounds: np.ndarray, counts: np.ndarray) -> None:
    for stretch in range(len(bounds) - 1):
        hom_ref = het = hom_alt = spread(np.float32(0))  # exact up to 16 million
        for site in range(np.uint64(bounds[stretch]), np.uint64(bounds[stretch + 1])):
            low, high = genotypes[site] & ALL_LANES, genotypes[site] >> LANES
            hom_ref = where_bit(low | high, hom_ref, hom_ref + 1.0)
            het = where_bit(low & ~high, het + 1.0, het)
            hom_alt = where_bit(high & ~low, hom_alt + 1.0, hom_alt)
        store(counts, 3 * stretch + HOM_REF, hom_ref)
        store(counts, 3 * stretch + HET, het)
        store(counts, 3 * stretch + HOM_ALT, hom_alt)


@kernel
def sum_over_calls(genotypes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(4, LANES): each lane's hets, those at sites whose weight is not NaN, its calls, and the weights of its calls."""
    hets = weighed_hets = calls = total = spread(0.0)
    for site in range(len(genotypes)):
        low, high = genotypes[site] & ALL_LANES, genotypes[site] >> LANES
        hets = where_bit(low & ~high, hets + 1.0, hets)
        calls = where_bit(low & high, calls, calls + 1.0)
        if not np.isnan(weights[site]):
            weighed_hets = where_bit(low & ~high, weighed_hets + 1.0, weighed_hets)
            total = where_bit(low & high, total, total + weights[site])
    sums = np.empty((4, LANES))
    store(sums, 0, hets)
    store(sums, 1, weighed_hets)
    store(sums, 2, calls)
    store(sums, 3, total)
    return sums


@kernel
def fill_hom_ref(genotypes: np.ndarray, longest: np.ndarray) -> None:
    """Turn each lane's runs of missing calls into hom-ref, unless they exceed `longest` sites and so look uncovered."""
    for lane in range(LANES):
        both, start = (1 << lane) | (1 << (LANES + lane)), 0
        for site in range(len(genotypes) + 1):
            if site == len(genotypes) or genotypes[site] & both != both:
                for earlier in range(start, site if site - start <= longest[lane] else start):
                    genotypes[earlier] &= ~both
                start = site + 1

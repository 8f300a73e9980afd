"""Counting calls: by site for allele frequencies, and by sample for heterozygosity."""

import numpy as np

from hbdseg.calls.lanes import count_bits, spread, store, where_bit
from hbdseg.calls.packed import ALL_LANES, HET, HOM_ALT, HOM_REF, LANES, LIKELIHOODS, Calls
from hbdseg.compiled import kernel

_EM_ROUNDS, _EM_TOLERANCE = 30, 5e-3


def count_alleles(calls: Calls, members: np.ndarray) -> np.ndarray:
    """float32 (sites, 2): the ALT alleles and all alleles of the samples that the mask `members` marks.

    `calls` holds several batches. An uncertain call counts as its expected number of ALT alleles, found by EM.
    """
    lanes = np.zeros(len(calls.genotypes) * LANES, bool)
    lanes[: len(members)] = members
    masks = np.packbits(lanes, bitorder="little").view("<u2").astype(np.int64)
    counts = np.zeros((calls.genotypes.shape[1], 2), np.float32)
    _count_alleles(calls.genotypes, calls.likelihoods, masks, counts)
    return counts


@kernel
def _count_alleles(genotypes: np.ndarray, likelihoods: np.ndarray, masks: np.ndarray, counts: np.ndarray) -> None:
    sites = genotypes.shape[1]
    uncertain = likelihoods.shape[1] > 0
    alts, calls = np.zeros(sites, np.int32), np.zeros(sites, np.int32)
    for batch in range(len(genotypes)):
        mask = masks[batch]
        for site in range(np.uint64(sites if mask else 0)):
            low, high = genotypes[batch, site] & mask, (genotypes[batch, site] >> LANES) & mask
            alts[site] += count_bits(low & ~high) + 2 * count_bits(high & ~low)
            calls[site] += count_bits(mask & ~(low & high))

    times, present = np.zeros(256, np.int64), np.zeros(257, np.uint8)
    for site in range(sites):
        certain, alleles, kinds = alts[site], 2 * calls[site], 0
        for batch in range(len(genotypes) if uncertain else 0):
            word = genotypes[batch, site]
            unsure = 0
            for lane in range(np.uint64(likelihoods.shape[2])):
                code = np.uint8(likelihoods[batch, site, lane] * ((masks[batch] >> np.int64(lane)) & 1))
                present[np.uint64(kinds)] = code
                kinds += (code > 0) & (times[code] == 0)
                times[code] += 1
                unsure |= int(code > 0) << int(np.int64(lane))
            certain -= count_bits(word & unsure) + 2 * count_bits((word >> LANES) & unsure)
        expected = float(alts[site])
        for _ in range(_EM_ROUNDS if kinds else 0):
            before, p = expected, (expected + 0.5) / (alleles + 1)
            expected = certain
            for kind in range(kinds):
                code = present[kind]
                ref = (1 - p) * (1 - p) * LIKELIHOODS[code, HOM_REF]
                het, alt = 2 * p * (1 - p) * LIKELIHOODS[code, HET], p * p * LIKELIHOODS[code, HOM_ALT]
                expected += times[code] * (het + 2 * alt) / (ref + het + alt)
            if abs(expected - before) < _EM_TOLERANCE * (1 + min(expected, alleles - expected)):
                break
        for kind in range(kinds):
            times[present[kind]] = 0
        counts[site, 0], counts[site, 1] = expected, alleles


def count_genotypes(genotypes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """(stretches, 3, LANES): each lane's hom-ref, het and hom-alt calls between consecutive site `bounds`."""
    counts = np.empty((len(bounds) - 1, 3, LANES))
    _count_genotypes(genotypes, bounds.astype(np.int64), counts)
    return counts


@kernel
def _count_genotypes(genotypes: np.ndarray, bounds: np.ndarray, counts: np.ndarray) -> None:
    for stretch in range(len(bounds) - 1):
        hom_ref = het = hom_alt = spread(0.0)
        for site in range(bounds[stretch], bounds[stretch + 1]):
            low, high = genotypes[site] & ALL_LANES, genotypes[site] >> LANES
            hom_ref = where_bit(low | high, hom_ref, hom_ref + 1.0)
            het = where_bit(low & ~high, het + 1.0, het)
            hom_alt = where_bit(high & ~low, hom_alt + 1.0, hom_alt)
        store(counts, 3 * stretch + HOM_REF, hom_ref)
        store(counts, 3 * stretch + HET, het)
        store(counts, 3 * stretch + HOM_ALT, hom_alt)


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

"""How calls are held: two bits for a genotype, and a byte each for any likelihoods, depth and reads."""

from typing import NamedTuple

import numpy as np

from hbdseg.compiled import helper

LANES = 16  # samples in a batch
ALL_LANES = 2**LANES - 1
HOM_REF, HET, HOM_ALT, NO_CALL = range(4)

CONFIDENT_PHRED = 25  # a call whose runner-up is this much less likely is held as its genotype alone
# The phred values that a likelihood code can stand for. One and two reads give a heterozygote 3 and 6.
HET_LEVELS = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 18, 21, 24])
OPPOSITE_LEVELS = np.array([0, 4, 10, 17, 23, 40])
HOM_LEVELS = np.array([1, 3, 6, 10, 15, 20, 35])


def _likelihood_table() -> np.ndarray:
    """Code 0 means that the genotype serves. The codes where hom-ref is best follow, then hom-alt's, then het's."""
    hom_ref = [(0, het, opposite) for het in HET_LEVELS for opposite in OPPOSITE_LEVELS]
    het = [(ref, 0, alt) for ref in HOM_LEVELS for alt in HOM_LEVELS]
    return 10 ** (-np.array([(0, 0, 0), *hom_ref, *(row[::-1] for row in hom_ref), *het]) / 10)


LIKELIHOODS = _likelihood_table()


class Calls(NamedTuple):
    """The calls of one batch or, with a further first axis, of several. A plane that a file lacks has no sites."""

    genotypes: np.ndarray  # uint32 (sites,): bit i and bit LANES + i are the low and high bit of sample i's genotype
    likelihoods: np.ndarray  # uint8 (sites, samples up to LANES), index into LIKELIHOODS
    depths: np.ndarray  # uint8 (sites, samples up to LANES), 4 sqrt(depth), or 0 if unknown
    reads: np.ndarray = np.zeros((1, 0, 0), np.uint8)  # likewise, REF and ALT reads as `read_codes` has them


@helper
def genotype_at(word: int, lane: int) -> int:
    """One sample's genotype, from a site's word of `Calls.genotypes`."""
    return ((word >> lane) & 1) | ((word >> (LANES + lane - 1)) & 2)


def genotypes_of(words: np.ndarray, lane: int) -> np.ndarray:
    """One sample's genotypes, from words of `Calls.genotypes`."""
    return ((words >> lane) & 1) | ((words >> (LANES + lane - 1)) & 2)


def unpack(words: np.ndarray) -> np.ndarray:
    """int8 (sites, LANES): the genotypes in words of `Calls.genotypes`."""
    bits = np.unpackbits(words.astype("<u4")[:, None].view(np.uint8), axis=1, bitorder="little").view(np.int8)
    return bits[:, :LANES] + 2 * bits[:, LANES:]


def lanes_with(words: np.ndarray, genotype: int) -> np.ndarray:
    """For each word, a bit for each lane that has this genotype."""
    low, high = words & ALL_LANES, words >> LANES
    return (low if genotype & 1 else low ^ ALL_LANES) & (high if genotype & 2 else high ^ ALL_LANES)


def merge_repeats(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Genotypes of a site that is written on two lines: heterozygous if either is, else hom-alt, else hom-ref."""
    het, hom_alt, hom_ref = (lanes_with(first, kind) | lanes_with(second, kind) for kind in (HET, HOM_ALT, HOM_REF))
    no_call = (het | hom_alt | hom_ref) ^ ALL_LANES
    return het | no_call | ((hom_alt & ~het | no_call) << LANES)


def blank(calls: Calls, sites: slice | np.ndarray, lanes: np.ndarray) -> None:
    """Make the calls of the masked lanes missing at these sites, so that they give no evidence and no segment."""
    if lanes.any():
        bits = sum(1 << int(lane) for lane in np.flatnonzero(lanes))
        calls.genotypes[sites] |= bits | (bits << LANES)
        if len(calls.likelihoods):
            calls.likelihoods[sites, : len(lanes)] *= ~lanes

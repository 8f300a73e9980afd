"""Evidence without allele frequencies, from a sample's own genotype shares outside HBD."""

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, LIKELIHOODS, NO_CALL, Calls, lanes_with

BLOCK_SITES = 50
_STRETCH_HETS = 40  # expected in a stretch, so that one with a third as many is no accident
_LARGEST_RATIO = 10.0
_ENOUGH_SITES = 200_000
_EM_ROUNDS = 200


def ordinary_blocks(counts: np.ndarray) -> np.ndarray:
    """Which of a sample's blocks, given as (blocks, 3) genotype counts, lie in stretches that do not lack hets."""
    size = int(np.ceil(_STRETCH_HETS * len(counts) / max(counts[:, HET].sum(), 1)))
    stretch = np.arange(len(counts)) // max(size, 1)
    hets, hom_alts = (np.bincount(stretch, counts[:, genotype], minlength=1) for genotype in (HET, HOM_ALT))
    share = hets / np.maximum(hets + hom_alts, 1)
    return (share >= np.sort(share)[int(0.9 * len(share))] / 3)[stretch]


def genotype_shares(calls: Calls, lane: int, counts: np.ndarray) -> np.ndarray:
    """A sample's shares of hom-ref, het and hom-alt outside HBD. Uncertain calls are shared out by EM."""
    ordinary = ordinary_blocks(counts)
    certain = counts[ordinary].sum(axis=0)
    if not len(calls.likelihoods) or not certain.any():
        return certain / max(certain.sum(), 1)
    blocks = np.flatnonzero(ordinary)[:: 1 + ordinary.sum() * BLOCK_SITES // _ENOUGH_SITES]
    sites = (blocks[:, None] * BLOCK_SITES + np.arange(BLOCK_SITES)).ravel()
    sites = sites[sites < len(calls.genotypes)]
    codes = calls.likelihoods[sites, lane]
    words = calls.genotypes[sites[codes == 0]]
    certain = np.array([np.count_nonzero(lanes_with(words, genotype) >> lane & 1) for genotype in range(NO_CALL)])
    times, shares = np.bincount(codes, minlength=len(LIKELIHOODS))[1:], np.full(3, 1 / 3)
    for _ in range(_EM_ROUNDS):
        weights = LIKELIHOODS[1:] * shares
        before, expected = shares, certain + (weights * (times / weights.sum(axis=1))[:, None]).sum(axis=0)
        shares = expected / max(expected.sum(), 1) + 1e-12
        if np.abs(shares - before).max() < 1e-5:
            break
    return shares


def flat_model(shares: np.ndarray, own_variants: bool) -> np.ndarray:
    """The ratios of hom-ref and hom-alt, then the shares. HBD turns heterozygotes into either homozygote alike.

    A file that lists a sample's variants alone loses the half that become hom-ref, which doubles the gain of hom-alt.
    """
    hom_ref, het, hom_alt = np.maximum(shares, 1e-9)
    ratios = [1, 1 + het / hom_alt] if own_variants else 1 + het / (2 * np.array([hom_ref, hom_alt]))
    return np.array([*np.minimum(ratios, _LARGEST_RATIO), hom_ref, het, hom_alt])


def why_unusable(shares: np.ndarray, own_variants: bool) -> str | None:
    """Why these shares cannot tell HBD from the rest, if so."""
    _, het, hom_alt = shares
    if het < 0.01 * hom_alt or not het:
        return "almost no heterozygous calls, so fully inbred or haploid; allele frequencies are needed to tell"
    if own_variants and hom_alt < 0.02 * het:
        return "almost no 1/1 calls, as in the reference individual, so HBD cannot be told from missing data"
    return None

"""Finding sex contigs that go by other names, from who lacks heterozygotes on them."""

import math

import numpy as np

from hbdseg.calls.packed import HET

_LEAST_SAMPLES, _LEAST_GROUP = 8, 3
_LEAST_EXPECTED_HETS = 8
_HET_FREE = 0.2  # of the hets expected
_AGREEMENT = 0.9
_CANDIDATES = 200
_LEAST_GENOME_SHARE = 0.015
_INDEPENDENT_BP = 5e6


def find_sex_contigs(counts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the contigs that behave like X, and like Y, from genotype counts (contigs, samples, 3).

    On X-like contigs one and the same group of samples lacks hets, beyond what their inbreeding explains. On Y-like
    contigs that group lacks hets and the others lack calls.
    """
    none = np.zeros(len(counts), bool)
    hets, calls = counts[..., HET], counts.sum(axis=2)
    usable = hets.sum(axis=0) > 0
    hets, calls = hets[:, usable], calls[:, usable]
    samples = hets.shape[1]
    if samples < _LEAST_SAMPLES or len(counts) < 2:
        return none, none
    sample_level = hets.sum(axis=0) / hets.sum()
    expected = np.sort(hets / sample_level, axis=1)[:, -2, None] * sample_level
    telling = np.median(expected, axis=1) >= _LEAST_EXPECTED_HETS
    het_free = hets < _HET_FREE * expected
    size = het_free.sum(axis=1)
    candidates = np.flatnonzero(telling & (size >= _LEAST_GROUP) & (size <= samples - 2))
    if not len(candidates):
        return none, none

    def agreeing(group: np.ndarray) -> np.ndarray:
        """Nearly all of the group lack hets, and most of the others, who can be HBD there, do not."""
        return telling & (het_free[:, group].mean(axis=1) >= _AGREEMENT) & (het_free[:, ~group].mean(axis=1) < 0.5)

    longest = candidates[np.argsort(-lengths[candidates], kind="stable")[:_CANDIDATES]]
    seed = max(longest, key=lambda contig: het_free[contig].sum() * lengths[agreeing(het_free[contig])].sum())
    x_like = agreeing(het_free[seed])
    group = het_free[x_like].mean(axis=0) > 0.8
    if not _LEAST_GROUP <= group.sum() < samples:
        return none, none
    x_like = agreeing(group)
    if lengths[x_like].sum() < _LEAST_GENOME_SHARE * lengths.sum():
        return none, none
    if _could_be_hbd(het_free[telling][:, group], x_like[telling], lengths[telling], math.comb(samples, group.sum())):
        return none, none

    call_rate = calls / np.maximum(calls.sum(axis=0), 1)
    others_absent = call_rate[:, ~group].mean(axis=1) < 0.2 * call_rate[:, group].mean(axis=1)
    return x_like, others_absent & ~x_like


def _could_be_hbd(het_free: np.ndarray, x_like: np.ndarray, lengths: np.ndarray, groups: int) -> bool:
    """Whether one of `groups` such groups could lack hets on so many contigs by chance."""
    # One long HBD segment covers many scaffolds, so they count as a fraction of a trial each.
    trials = np.minimum(lengths / _INDEPENDENT_BP, 1)
    elsewhere = (trials[~x_like] @ het_free[~x_like] + 0.2) / (trials[~x_like].sum() + 1)
    members_free = np.ones(1)
    for chance in elsewhere:
        members_free = np.convolve(members_free, [1 - chance, chance])
    expected = trials.sum() * members_free[math.ceil(_AGREEMENT * len(elsewhere)) :].sum()
    found = trials[x_like].sum()
    return bool(found < 10 * expected or found * np.log(np.e * expected / found) + math.log(groups) > -3)

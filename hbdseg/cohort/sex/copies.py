"""Telling from heterozygosity who has two copies of X."""

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT

X_STRETCHES = 20
_TYPICAL_HET_SHARE = 0.6  # of the calls that carry ALT, for when there are no autosomes to compare with
_LEAST_CARRIED = 20
_TELLING_HETS = 5
# Of the autosomes' share. False hets give a single X under 0.2, but a fifth of foreign reads gives it 0.45.
_HAPLOID_LEVEL, _DIPLOID_LEVEL = 0.35, 0.55


def het_share(counts: np.ndarray) -> np.ndarray:
    """The share of hets among the calls that carry ALT, which means the same in a file of variants alone."""
    return counts[..., HET] / np.maximum(counts[..., HET] + counts[..., HOM_ALT], 1e-9)


def x_stretches(position: np.ndarray) -> np.ndarray:
    """Site bounds of equal physical lengths, since the pseudoautosomal regions are dense in markers and in cM."""
    gaps = np.diff(position.astype(np.int64), prepend=0).clip(0, 1_000_000)
    cuts = np.searchsorted(np.cumsum(gaps), np.linspace(0, gaps.sum(), X_STRETCHES + 1)[:-1])
    return np.append(cuts, len(gaps))


def settle_sex(listed: str | None, two_copies: bool | None, sex_with_two: str) -> tuple[str | None, str | None]:
    """The sex to use, which is the sample sheet's if it gives one, and a note if the calls contradict that."""
    sex_with_one = "male" if sex_with_two == "female" else "female"
    seen = None if two_copies is None else sex_with_two if two_copies else sex_with_one
    if listed and seen and listed != seen:
        return listed, f"the calls look {seen}, but the sample is listed as {listed}"
    return listed or seen, None


def has_two_copies(
    stretches: np.ndarray, haploid_calls: int, autosomal_share: float | None, error_level: float = 0.0
) -> bool | None:
    """Judge from genotype counts (stretches, 3) along X, or None if they are too few or between the two.

    A quarter of X near the autosomes' share of hets shows two copies, even if the rest is HBD. One copy has only the
    hets that HBD has, at `error_level` times that share, and those of the pseudoautosomal regions and a few repeats.
    """
    carried = stretches[:, HET] + stretches[:, HOM_ALT]
    if haploid_calls > max(_LEAST_CARRIED, stretches.sum() / 2):
        return False
    if carried.sum() < _LEAST_CARRIED:
        return None
    diploid = autosomal_share or _TYPICAL_HET_SHARE
    telling = stretches[carried * diploid >= _TELLING_HETS]
    if len(telling) < X_STRETCHES / 2:
        share = het_share(stretches.sum(axis=0))
    else:
        share = np.quantile(het_share(telling), 0.75, method="higher")
    level = (share / diploid - error_level) / (1 - error_level)
    return True if level > _DIPLOID_LEVEL else False if level < _HAPLOID_LEVEL else None

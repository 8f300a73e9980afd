"""Hints that a segment may be something other than HBD, or less certain than it looks."""

import numpy as np

from hbdseg.genome.windows import LONG_GAP_BP

_UPD_BP, _UPD_CM = 10e6, 10  # of HBD on one chromosome
_OTHER_SHARE = 0.2  # of that, on all the others
_DELETION_DEPTH = 0.7
_SITES_FOR_MEAN_DEPTH = 100_000


def flag_segments(found: dict[str, np.ndarray], cm: np.ndarray, autosomes: int, contigs: int) -> np.ndarray:
    """The `flags` column for rows of `segment_table`, which must hold all the segments of their samples."""
    hints = {
        "gap": found["widest_gap"] >= LONG_GAP_BP,
        "upd?": _like_disomy(found, cm, autosomes, contigs),
        "deletion?": found["depth_ratio"] < _DELETION_DEPTH,
    }
    # Each hint is one bit of a code, so that the text is made once for each combination.
    codes = sum(hint * 2**bit for bit, hint in enumerate(hints.values()))
    texts = [",".join(name for bit, name in enumerate(hints) if code >> bit & 1) for code in range(2 ** len(hints))]
    return np.array([text or "." for text in texts], object)[codes]


def _like_disomy(found: dict[str, np.ndarray], cm: np.ndarray, autosomes: int, contigs: int) -> np.ndarray:
    """Long segments on the one chromosome that holds nearly all of a sample's HBD."""
    sample, bp = found["sample"], found["end"] - found["start"]
    _, chromosome = np.unique(sample * contigs + found["contig"], return_inverse=True)
    here, here_cm = (np.bincount(chromosome, length)[chromosome] for length in (bp, cm))
    long = (here >= _UPD_BP) & (here_cm >= _UPD_CM) & (bp >= _UPD_BP / 2)
    others_seen = autosomes - (found["contig"] < autosomes) >= 3
    return long & others_seen & (np.bincount(sample, bp)[sample] - here <= _OTHER_SHARE * here)


def depth_ratios(depths: np.ndarray, typical: np.ndarray | None, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """A sample's depth from each site `first` to `last`, over what its genome and the `typical` depths suggest.

    It is raised by two standard errors, so that a few shallow sites do not pass for a deletion.
    """
    every = slice(None, None, 1 + len(depths) // _SITES_FOR_MEAN_DEPTH)
    typical = depths > 0 if typical is None else typical
    scale = depths[every].sum(dtype=float) / max(typical[every].sum(dtype=float), 1)
    ratios = np.full(len(first), np.nan)
    for segment, sites in enumerate(map(slice, first, last + 1)):
        seen, expected = depths[sites].astype(float), typical[sites] * scale
        if total := expected.sum():
            ratio = seen.sum() / total
            # The codes are square roots of depths.
            ratios[segment] = (ratio + 2 * np.sqrt(np.square(seen - ratio * expected).sum()) / total) ** 2
    return ratios

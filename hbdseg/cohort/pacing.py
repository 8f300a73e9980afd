"""A stand-in for a genetic map, from linkage disequilibrium: it paces the windows where only a uniform rate is known.

Without it, a stretch that hardly recombines looks long, and its chance homozygosity passes for HBD.
"""

import numpy as np

BIN_CM, LEAST_BIN_SITES = 0.035, 4
LEAST_SITES_PER_CM = 50
_LEAST_CORRELATION = 0.3  # with less, the markers are too sparse or the calls too noisy to show recombination
_UNIFORM_SHARE = 0.1
_GAP = 8  # times the median distance between bins: a correlation cannot tell how long such a gap is


def paced_distances(hets: np.ndarray, cm: np.ndarray) -> np.ndarray | None:
    """Share the distances `cm` between neighbouring bins out anew, or give None if the data cannot.

    `hets` is (bins, samples). Samples that are heterozygous in one bin are so in the next, unless recombination has
    given the two different genealogies. A distance that is NaN, as between contigs, stays so.
    """
    level = np.sqrt(hets, dtype=np.float32)
    level -= level.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("bs,bs->b", level, level))
    scale = spread[1:] * spread[:-1]
    telling = (scale > 0) & (cm < _GAP * np.median(cm[np.isfinite(cm)]))
    correlation = np.einsum("bs,bs->b", level[1:], level[:-1])[telling] / scale[telling]
    if telling.mean() < 0.5 or correlation.mean() < _LEAST_CORRELATION:
        return None
    broken = np.square(1 - correlation.clip(0, 1), dtype=float)
    paced = cm.copy()
    paced[telling] = _UNIFORM_SHARE * cm[telling] + (1 - _UNIFORM_SHARE) * broken * cm[telling].sum() / broken.sum()
    return paced

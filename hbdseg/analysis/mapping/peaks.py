"""From a statistic in each window to regions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

LISTED = 10  # regions, even if fewer are significant
_SUPPORT = 2 * np.log(10) * 2  # a region reaches as far as the likelihood is within 2 LOD of its peak


class Findings(NamedTuple):
    """What a method of mapping finds, before its regions are given positions, genes and variants."""

    table: pd.DataFrame  # mapping.tsv
    regions: pd.DataFrame  # best first: the windows `first`, `last` and `peak`, then the statistics
    facts: dict[str, Any]  # for mapping.json
    pieces: pd.DataFrame | None = None  # if the regions count these parts of windows instead: see `Stretches.cut`


def stretches(windows: pd.DataFrame) -> np.ndarray:
    """For each window, the number of its unbroken stretch of the genome."""
    apart = (windows["chrom"] != windows["chrom"].shift()) | (windows["start"] != windows["end"].shift())
    return apart.to_numpy().cumsum()


def runs(values: np.ndarray, stretch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last window of each run of equal values."""
    opens = np.ones(len(values), bool)
    opens[1:] = (values[1:] != values[:-1]) | (stretch[1:] != stretch[:-1])
    return np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))


def summit(values: np.ndarray, tolerance: float = 0.0) -> int:
    """The index of the highest value. Of several that are within `tolerance` of it, the middle one."""
    highest = np.flatnonzero(values >= values.max() - tolerance)
    return int(highest[len(highest) // 2])


def hills(z: np.ndarray, stretch: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each peak above 0, highest first, and the windows around it that reach half its height.

    A peak that joins a higher one above half its own height is that one's shoulder, and is left out.
    """
    claimed = np.zeros(len(z), bool)
    for top in np.argsort(-z, kind="stable")[: np.count_nonzero(z > 0)]:
        if not claimed[top]:
            low, high = np.searchsorted(stretch, [stretch[top], stretch[top] + 1])
            valleys = np.concatenate([[low - 1], low + np.flatnonzero(~(z[low:high] > z[top] / 2)), [high]])
            after = np.searchsorted(valleys, top)
            hill = np.arange(valleys[after - 1] + 1, valleys[after])
            if not claimed[hill].any():
                yield int(hill[summit(z[hill])]), hill
            claimed[hill] = True


def with_positions(windows: pd.DataFrame, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """A table of each window's position, followed by these columns."""
    return windows[["chrom", "start", "end"]].assign(**columns)


def best_regions(table: pd.DataFrame, z: np.ndarray, limit: float) -> pd.DataFrame:
    """The peaks of z, highest first: all above `limit`, and then others until LISTED are there."""
    found: list[tuple[int, int, int]] = []
    for peak, hill in hills(z, stretches(table)):
        if len(found) >= LISTED and z[peak] <= limit:
            break
        supported = hill[z[hill] ** 2 >= z[peak] ** 2 - _SUPPORT]
        found.append((supported[0], supported[-1], peak))
    regions = pd.DataFrame(found, columns=["first", "last", "peak"], dtype=int)
    at_peaks = table.iloc[regions["peak"], 3:].reset_index(drop=True)
    return pd.concat([regions, at_peaks], axis=1).assign(significant=z[regions["peak"]] > limit)

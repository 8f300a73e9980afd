"""Hints that a segment may be something other than HBD, or less certain than it looks."""

import numpy as np

from hbdseg.genome.windows import LONG_GAP_BP, Grid
from hbdseg.model.stretches.lone_chromosome import like_disomy


def flag_segments(found: dict[str, np.ndarray], cm: np.ndarray, grid: Grid, autosomes: int) -> np.ndarray:
    """The `flags` column for rows of `segment_table`, which must hold all the segments of their samples."""
    hints = {
        "gap": found["widest_gap"] >= LONG_GAP_BP,
        "upd?": like_disomy(found, cm * ~found["deleted"], grid, autosomes),
        "deletion?": found["deleted"],
    }
    # Each hint is one bit of a code, so that the text is made once for each combination.
    codes = sum(hint * 2**bit for bit, hint in enumerate(hints.values()))
    texts = [",".join(name for bit, name in enumerate(hints) if code >> bit & 1) for code in range(2 ** len(hints))]
    return np.array([text or "." for text in texts], object)[codes]

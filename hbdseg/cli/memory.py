"""How the command's process keeps its memory. A program that imports hbdseg is left to decide that for itself."""

import ctypes

# The parameters of glibc's mallopt, from malloc.h.
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


def reuse_freed_memory() -> None:
    """glibc would give each batch's arrays back to the system, and fetching them anew is a tenth of a large fit."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TOP_PAD, 16 << 20)
        mallopt(_TRIM_THRESHOLD, 1 << 30)

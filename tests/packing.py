"""Packed calls from plain arrays, and back, written apart from the code under test."""

import numpy as np

from hbdseg.calls.packed import LANES


def pack(genotypes):
    """(sites, samples) of 0, 1, 2, or 3 for missing, as words of shape (batches, sites)."""
    padded = np.pad(genotypes, [(0, 0), (0, -genotypes.shape[1] % LANES)], constant_values=3)
    lanes = padded.reshape(len(padded), -1, LANES).swapaxes(0, 1).astype(np.int64)
    bits = 2 ** np.arange(LANES)
    return np.ascontiguousarray((lanes % 2) @ bits + (lanes // 2) @ (bits << LANES), np.uint32)


def unpack(words, samples):
    lanes = words[..., None].astype(np.int64) >> np.arange(LANES)
    return np.concatenate(lanes % 2 + 2 * (lanes >> LANES & 1), axis=1)[:, :samples]


def by_batch(plane):
    """(sites, samples) of bytes, as a plane of shape (batches, sites, lanes)."""
    width = min(plane.shape[1], LANES)
    padded = np.pad(plane, [(0, 0), (0, -plane.shape[1] % width)])
    return np.ascontiguousarray(padded.reshape(len(padded), -1, width).swapaxes(0, 1), np.uint8)

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from hbdseg.results.result import Posteriors, Result


@pytest.fixture
def result_of():
    """A result with these posteriors (samples, windows), on windows of 100 kb and 0.1 cM. Samples are s0, s1, ...

    Its segments are the stretches over 0.5.
    """

    def build(posterior, affected=None, contigs=None, decoded=None, **columns):
        posterior = np.asarray(posterior, np.float32)
        contigs = contigs or {"1": posterior.shape[1]}
        chrom = np.repeat(list(contigs), list(contigs.values()))
        start = np.concatenate([np.arange(count) for count in contigs.values()]) * 100_000
        windows = pd.DataFrame({"chrom": chrom, "start": start, "end": start + 100_000, "cm": 0.1})
        windows["autosomal"] = chrom != "X"
        f = posterior[:, chrom != "X"].mean(axis=1, dtype=float)
        samples = pd.DataFrame({"sample": [f"s{i}" for i in range(len(f))], "f": f, "f_realised": f} | columns)
        if affected is not None:
            samples["phenotype"] = np.where(affected, "affected", "unaffected")
        decoded = np.ones(len(f), bool) if decoded is None else np.array(decoded, bool)
        stretch = np.diff(posterior > 0.5, prepend=False, axis=1) | (start == 0)
        segments = [
            (chrom[first], start[first], start[end - 1] + 100_000, name)
            for name, row, edges in zip(samples["sample"], posterior, stretch, strict=True)
            for first, end in pairwise([*np.flatnonzero(edges), len(row)])
            if row[first] > 0.5
        ]
        segments = pd.DataFrame(segments, columns=["chrom", "start", "end", "sample"])
        return Result(segments, samples, Posteriors(windows, csr_array(posterior), decoded), {})

    return build


@pytest.fixture
def random_hbd():
    """For each f, a row of 0 and 1 that is redrawn every 20 windows on average."""

    def draw(rng, f, windows):
        piece = np.cumsum(rng.random((len(f), windows)) < 0.05, axis=1)
        states = rng.random((len(f), windows + 1)) < np.asarray(f)[:, None]
        return np.take_along_axis(states, piece, axis=1).astype(float)

    return draw

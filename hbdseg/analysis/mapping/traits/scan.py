"""A quantitative trait: linear regression on the HBD posterior in every window, and a genome-wide threshold."""

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.sparse import csr_array

from hbdseg.analysis.mapping.parts import FAINT, GenomePart, count_hbd
from hbdseg.analysis.mapping.peaks import Findings, best_regions, with_positions
from hbdseg.analysis.mapping.permutation import (
    check_size,
    genome_wide_p,
    minus_log10_p,
    scores_of,
    shuffle,
    signed_root,
    subtract_product,
    threshold,
)
from hbdseg.analysis.mapping.relatives import ScoreSpread, homozygosity_profiles, residuals
from hbdseg.analysis.mapping.study import Study, codes, design_matrix
from hbdseg.analysis.mapping.traits.depression import estimate_depression
from hbdseg.analysis.mapping.traits.pairs import ClosePairs
from hbdseg.errors import DataError
from hbdseg.results.tables import significant

_FEWEST_SAMPLES = 10
_SAMPLES_FOR_A_CURVE = 60
_SAMPLES_IN_A_CLASS, _MOST_CLASSES = 50, 5  # of f
_LEAST_CONTRAST = 0.25  # the sum of squares of a window's adjusted posteriors, to which one sure carrier adds about 1


def map_trait(study: Study, parts: list[GenomePart], windows: pd.DataFrame, permutations: int, seed: int) -> Findings:
    """Estimate the trait's slope on f, and test each window for an effect in either direction beyond that."""
    count, group = len(study.row), codes(study.population)
    if count < _FEWEST_SAMPLES:
        raise DataError(f"--trait needs at least {_FEWEST_SAMPLES} samples with a value, and there are {count}")
    check_size(count, permutations)
    curve = [np.sqrt(study.f_realised)] if count >= _SAMPLES_FOR_A_CURVE else []
    design, covariates = design_matrix(study, group, [study.f_realised, *curve]), design_matrix(study, group, [])
    errors = residuals(study.trait - study.trait.mean(), orth(design))
    if not np.ptp(study.trait) or errors.std() < 1e-6 * study.trait.std():
        raise DataError("the trait is constant, or f, population and the covariates explain all of it; check --trait")
    unit = errors.std()
    block = codes(group, np.isin(np.arange(count), parts[-1].samples), _classes_of_f(study.f_realised))
    values = shuffle(errors / unit, block, permutations, seed)

    effect, z = np.full((2, len(windows)), np.nan)
    maxima, spread = np.zeros(permutations), ScoreSpread(len(windows), permutations)
    for part in parts:
        test = LinearTest(design[part.samples], values[part.samples])
        for some, posterior in part.by_window(FAINT, permutations) if test.possible else ():
            testable, slopes, correlations = test(posterior)
            tested = some[testable]
            effect[tested], z[tested] = slopes * unit, test.z(correlations[:, 0])
            maxima = np.maximum(maxima, test.z(np.abs(correlations[:, 1:]).max(axis=0, initial=0)))
            spread.add(tested, correlations)
        del test  # or two parts' residuals would be held at once
    del values

    profiles = homozygosity_profiles(parts[0], covariates)
    inflation = spread.inflation(np.abs(z), parts, lambda: profiles, design)
    z = signed_root((z / inflation) ** 2, z)
    (decoded,), (hbd,) = count_hbd(parts, np.ones((1, count), bool), len(windows))
    columns = {
        "samples": decoded,
        "hbd": hbd,
        "effect": significant(effect, 5),
        "z": z,
        "minus_log10_p": minus_log10_p(z, two_sided=True),
        "p_genome": np.where(np.isnan(z), np.nan, significant(genome_wide_p(np.abs(z), maxima), 4)),
        "inflation": inflation,
    }
    table, limit = with_positions(windows, columns), threshold(maxima)
    facts = {
        "depression": estimate_depression(study.trait, study.f_realised, covariates, ClosePairs(profiles)),
        "statistic": "z",
        "threshold": limit,
        "inflation": round(float(inflation.mean()), 3),
        "test": "linear regression",
        "covariates": study.adjusted_for(),
        "permutations": permutations,
        "seed": seed,
    }
    return Findings(table, best_regions(table, np.abs(z), limit), facts)


def _classes_of_f(f: np.ndarray) -> np.ndarray:
    """Inbred samples vary more, and are the carriers. So a sample swaps values only with those of a similar f."""
    classes = np.clip(len(f) // _SAMPLES_IN_A_CLASS, 1, _MOST_CLASSES)
    return np.searchsorted(np.quantile(f, np.arange(1, classes) / classes), f)


class LinearTest:
    """Least squares of `values` (samples, 1 + permutations) on `design` and on one window's posterior at a time.

    `values` is overwritten with its residuals.
    """

    def __init__(self, design: np.ndarray, values: np.ndarray) -> None:
        self._basis = orth(design)
        self._freedom = len(design) - self._basis.shape[1] - 1
        basis, self._residuals = self._basis.astype(np.float32), values
        subtract_product(values, basis, basis.T @ values)
        self._lengths = np.maximum(np.sqrt(np.einsum("ij,ij->j", values, values)), 1e-3)
        self.possible = self._freedom > 0

    def __call__(self, posterior: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which windows can be tested, their observed slopes, and their partial correlations with each column."""
        exact = posterior.astype(float)
        contrast = exact.power(2).sum(axis=1) - ((exact @ self._basis) ** 2).sum(axis=1)
        testable = np.flatnonzero(contrast >= _LEAST_CONTRAST)
        scores, contrast = scores_of(posterior[testable], self._residuals), contrast[testable]
        return testable, scores[:, 0] / contrast, scores / np.sqrt(contrast, dtype=np.float32)[:, None] / self._lengths

    def z(self, correlation: np.ndarray) -> np.ndarray:
        """The normal score with the p-value of Student's t, by Wallace's approximation."""
        explained = np.minimum(correlation.astype(float) ** 2, 1 - 1e-9)
        return signed_root(-(self._freedom - 0.5) * np.log1p(-explained), correlation)

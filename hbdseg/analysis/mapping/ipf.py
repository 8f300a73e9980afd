"""Log-linear models by iterative proportional fitting (Deming and Stephan), for many tables at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import kl_div


class FittedTables(NamedTuple):
    tables: np.ndarray
    converged: np.ndarray  # bool, one for each table


def fit_cliques(
    observed: np.ndarray,
    cliques: Sequence[Sequence[int]],
    start: np.ndarray | None = None,
    tolerance: float = 1e-8,
    most_cycles: int = 10_000,
) -> FittedTables:
    """The maximum-likelihood tables whose only interactions are those within each clique.

    `observed` has an axis for each variable, then a last one that runs over the tables. A clique is a set of axes.
    A cell that is 0 in `start` stays 0. A table is done when no clique's marginal is off by more than `tolerance`.
    """
    variables = tuple(range(observed.ndim - 1))
    summed = [tuple(axis for axis in variables if axis not in clique) for clique in cliques]
    targets = [observed.sum(axes, keepdims=True) for axes in summed]
    tables = np.ones(observed.shape) if start is None else start.astype(float)
    running, current = np.arange(observed.shape[-1]), tables.copy()
    for _ in range(most_cycles):
        if not len(running):
            break
        gap = np.zeros(len(running))
        for axes, target in zip(summed, targets, strict=True):
            marginal = current.sum(axes, keepdims=True)
            gap = np.maximum(gap, np.abs(marginal - target).max(variables))
            current *= target / np.where(marginal > 0, marginal, 1)
        if (done := gap <= tolerance).any():
            tables[..., running[done]] = current[..., done]
            running, current = running[~done], current.compress(~done, axis=-1)
            targets = [target.compress(~done, axis=-1) for target in targets]
    tables[..., running] = current
    return FittedTables(tables, ~np.isin(np.arange(observed.shape[-1]), running))


def deviance(observed: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Twice the log likelihood ratio of each table against its fit."""
    return 2 * kl_div(observed, fitted).sum(tuple(range(observed.ndim - 1)))

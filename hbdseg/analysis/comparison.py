"""The QNEM paper's experiment: every optimiser on the same problems, from the same starting points."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hbdseg.optimize import METHODS, Problem, Stopping, minimize

__all__ = ["Comparison"]

RESOLUTION = 0.02  # the least difference in log-likelihood that tells two optima apart
SCATTER = 100  # tolerances, by which EM can stop short of its optimum


@dataclass
class Comparison:
    """Collects fits with `add`, and gives three tables, whose `sample` is the name of a problem."""

    _fits: list[pd.DataFrame] = field(default_factory=list)
    _optima: list[pd.DataFrame] = field(default_factory=list)

    def add(self, sample: str, problem: Problem, names: Sequence[str], starts: np.ndarray, stopping: Stopping) -> None:
        """Run each optimiser from each row of `starts`, whose columns are the parameters `names`."""
        # A first call compiles and imports, which is no optimiser's time.
        minimize(problem, starts[:1], "lbfgsb", Stopping(max_iterations=1))
        minimize(problem, starts[:1], "em", Stopping(max_iterations=1))
        runs = [_timed_fits(problem, starts, method, stopping) for method in METHODS]
        fits = pd.concat([table for table, _ in runs], ignore_index=True)
        theta = np.concatenate([theta for _, theta in runs])

        objective = -fits["loglik"].to_numpy()
        reached = fits["converged"].to_numpy() & np.isfinite(objective)
        optimum, leaders = _number_optima(objective, reached, stopping)
        fits.insert(0, "sample", sample)
        fits["optimum"] = optimum
        with np.errstate(invalid="ignore"):  # no fit could start
            fits["shortfall"] = objective - objective.min()
        self._fits.append(fits)

        optima = pd.DataFrame({"sample": sample, "optimum": np.arange(len(leaders)) + 1, "loglik": -objective[leaders]})
        for method in METHODS:
            counts = np.bincount(optimum[fits["optimizer"] == method], minlength=len(leaders) + 1)
            optima[method] = counts[1:] / len(starts)
        self._optima.append(pd.concat([optima, pd.DataFrame(theta[leaders], columns=list(names))], axis=1))

    @property
    def fits(self) -> pd.DataFrame:
        """One row a fit. `optimum` is 0 if it did not converge; `shortfall` is its distance below the best loglik."""
        return pd.concat(self._fits, ignore_index=True)

    @property
    def optima(self) -> pd.DataFrame:
        """One row an optimum, best first, with the share of starts from which each optimiser reached it."""
        return pd.concat(self._optima, ignore_index=True)

    @property
    def summary(self) -> pd.DataFrame:
        """One row an optimiser, over all samples."""
        fits = self.fits
        groups = fits.assign(best=fits["optimum"] == 1).groupby("optimizer", sort=False)
        quartiles = groups["iterations"].quantile(np.array([0.25, 0.5, 0.75])).unstack()
        quartiles.columns = pd.Index(["iterations_q1", "iterations_median", "iterations_q3"])
        means = groups[["iterations", "forward", "backward", "seconds", "converged", "best"]].mean()
        summary = quartiles.join(means.rename(columns={"iterations": "iterations_mean"}))
        return summary.assign(shortfall=groups["shortfall"].median()).loc[list(METHODS)].reset_index()

    def text(self, optima_shown: int = 4) -> str:
        """The summary, and for each sample its best optimum and those most often reached."""
        summary = self.summary.rename(columns=lambda name: name.removeprefix("iterations_"))
        counts = dict.fromkeys(["q1", "median", "q3", "mean", "forward", "backward"], "{:.1f}".format)
        shares = dict.fromkeys(["converged", "best", *METHODS], "{:.1%}".format)
        logliks = dict.fromkeys(["loglik", "shortfall"], "{:.3f}".format)
        formats: dict = {**counts, **shares, **logliks, "seconds": "{:.2g}".format}
        parts = ["Iterations (quartiles and mean), mean passes and seconds a fit, and median shortfall in loglik:"]
        parts.append(summary.to_string(index=False, formatters=formats))

        optima = self.optima
        popularity = optima[list(METHODS)].sum(axis=1).where(optima["optimum"] > 1, np.inf)
        shown = optima[popularity.groupby(optima["sample"]).rank(method="first", ascending=False) <= optima_shown]
        parts.append(f"\nOptima ({len(shown)} of {len(optima)}), and the share of starts that reached each:")
        if len(shown):
            parts.append(shown.to_string(index=False, formatters=formats, float_format="{:.3g}".format))
        return "\n".join(parts)


def _timed_fits(
    problem: Problem, starts: np.ndarray, method: str, stopping: Stopping
) -> tuple[pd.DataFrame, np.ndarray]:
    began = time.perf_counter()
    solution = minimize(problem, starts, method, stopping)
    seconds = time.perf_counter() - began
    table = {
        "optimizer": method,
        "start": np.arange(len(starts)) + 1,
        "iterations": solution.iterations,
        "forward": solution.forward_passes,
        "backward": solution.backward_passes,
        "seconds": seconds / len(starts),
        "outcome": solution.outcome.astype(str),
        "converged": solution.converged,
        "loglik": -solution.objective,
    }
    return pd.DataFrame(table), solution.theta


def _number_optima(objective: np.ndarray, reached: np.ndarray, stopping: Stopping) -> tuple[np.ndarray, list[int]]:
    """Number the optima from 1, best first: each fit's number, and each optimum's best fit."""
    optimum = np.zeros(len(objective), int)
    leaders: list[int] = []
    ceiling = -np.inf
    for fit in np.flatnonzero(reached)[np.argsort(objective[reached], kind="stable")]:
        if objective[fit] > ceiling:
            leaders.append(fit)
            ceiling = objective[fit] + max(RESOLUTION, SCATTER * stopping.tolerance(objective[fit]))
        optimum[fit] = len(leaders)
    return optimum, leaders

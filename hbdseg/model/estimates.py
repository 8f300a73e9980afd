"""What a fit says of each sample as a whole: the columns of samples.tsv."""

import numpy as np

from hbdseg.cohort.batch import SampleBatch
from hbdseg.genome.windows import WINDOW_CM, Grid
from hbdseg.model.fitting import Fit
from hbdseg.model.models import LEAST_SHARE, TYPICAL_A
from hbdseg.model.uncertainty import HALF_CHI_SQUARE_95, f_interval, mating_parameters, p_inbred

_DOUBTFUL_EPSILON = 0.08


def window_posteriors(fit: Fit, batch: SampleBatch) -> np.ndarray:
    """The probability of HBD as (samples, the layout's windows), and 0 where a sample is not analysed."""
    layout = fit.data.layout
    posteriors = layout.at_windows(fit.posterior)
    posteriors[~batch.fittable, : layout.autosomal_windows] = 0
    posteriors[~batch.decode_x, layout.autosomal_windows :] = 0
    return posteriors


def sample_estimates(
    fit: Fit, batch: SampleBatch, posteriors: np.ndarray, grid: Grid, mating_types: bool
) -> dict[str, np.ndarray]:
    """A row for each sample. The estimates are NaN for one that cannot be fitted."""
    model, layout = fit.problem.model, fit.data.layout
    window_cm = grid.cm[layout.windows[: layout.autosomal_windows]]
    weights = (window_cm / max(window_cm.sum(), 1e-9)).astype(np.float32)
    estimates = {
        **_inbreeding(fit),
        "epsilon": fit.reported_epsilon,
        "f_realised": np.array([(row[: len(weights)] * weights).sum(dtype=float) for row in posteriors]),
        **model.sample_columns(fit.decoded, fit.layers, weights),
    }
    if mating_types:
        estimates["matings"] = np.stack([fit.loglik_with(*pair) for pair in mating_parameters()], axis=1)
    for lane in np.flatnonzero((fit.reported_epsilon > _DOUBTFUL_EPSILON) & (estimates["f"] > 0.25)):
        batch.notes[lane].append("HBD holds many heterozygous calls; if depth is low, f is wrong without PL, AD or DP")
    for column in estimates.values():
        column[~batch.fittable] = np.nan
    return estimates | {
        "sample": batch.samples,
        "markers": batch.called,
        "iterations": fit.solution.iterations * batch.fittable,
        "converged": fit.solution.converged & batch.fittable,
        "fitted": batch.fittable,
        "decoded_x": batch.decode_x,
        "sex": np.array(batch.sex, object),
        "note": np.array(["; ".join(notes) or "." for notes in batch.notes], object),
    }


def _inbreeding(fit: Fit) -> dict[str, np.ndarray]:
    """f and a, and how sure f is."""
    model, steps = fit.problem.model, fit.problem.steps
    f, a = model.f_and_a(fit.solution.theta)
    cm, chains = steps.cm + WINDOW_CM, len(steps.chains) - 1
    low, high = np.array([f_interval(*pair, cm, chains, model.a_bounds) for pair in zip(f, a, strict=True)]).T
    loglik = -fit.solution.objective
    gain = loglik - fit.loglik_with(0.0, TYPICAL_A)
    return {
        "f": np.where(f < 2 * LEAST_SHARE * model.hbd_layers, 0, f),
        "f_low": np.where(gain < HALF_CHI_SQUARE_95, 0, low),
        "f_high": high,
        "a": a.copy(),
        "p_inbred": p_inbred(gain),
        "loglik": loglik,
    }

"""What a fit says of each sample as a whole: the columns of samples.tsv."""

import numpy as np

from hbdseg.genome.windows import WINDOW_CM, Grid
from hbdseg.model.fitting import Fit
from hbdseg.model.models import LEAST_SHARE
from hbdseg.model.uncertainty import HALF_CHI_SQUARE_95, f_interval, p_inbred


def sample_estimates(
    fit: Fit, posteriors: np.ndarray, runs: dict[str, np.ndarray], grid: Grid
) -> dict[str, np.ndarray]:
    """What is estimated of each sample, reported or not, from its posterior by window and the autosomal runs."""
    model, layout = fit.model, fit.data.layout
    window_cm = grid.cm[layout.windows[: layout.autosomal_windows]]
    weights = (window_cm / max(window_cm.sum(), 1e-9)).astype(np.float32)
    run_bp = np.bincount(runs["sample"] - fit.data.batch.samples[0], runs["end"] - runs["start"], fit.data.samples)
    return {
        **_inbreeding(fit),
        "epsilon": np.where(fit.data.batch.copied, fit.data.batch.copy_error, fit.reported_epsilon),
        "f_realised": (posteriors[:, : len(weights)] * weights).sum(axis=1).astype(float),
        "f_roh": run_bp / max(layout.autosomal_bp, 1),
        **model.sample_columns(fit.decoded, fit.layers, weights),
    }


def sample_table(fit: Fit, estimates: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A row for each sample. The estimates become NaN for one that was declined."""
    batch = fit.data.batch
    for column in estimates.values():
        column[~batch.fittable] = np.nan
    return estimates | {
        "sample": batch.samples,
        "markers": batch.called,
        "heterozygosity": np.where(batch.pseudo_haploid, np.nan, batch.read.heterozygosity[: len(batch.samples)]),
        "contamination": batch.read.contamination[: len(batch.samples)],
        "f_is": batch.f_is,
        "iterations": fit.solution.iterations * batch.fittable,
        "converged": fit.solution.converged & batch.fittable,
        "fitted": batch.fittable,
        "inbred_line": batch.inbred_line & batch.fittable,
        "copied": batch.copied,
        "pseudo_haploid": batch.pseudo_haploid,
        "stray_hets": batch.stray_hets,
        "decoded_x": batch.decode_x,
        "sex": np.array(batch.sex, object),
        "note": np.array(["; ".join(notes) or "." for notes in batch.notes], object),
    }


def _inbreeding(fit: Fit) -> dict[str, np.ndarray]:
    """f and a, and how sure f is."""
    model, steps = fit.model, fit.data.layout.fitted
    f, a = model.f_and_a(fit.solution.theta)
    cm, chains = steps.cm + WINDOW_CM, len(steps.chains) - 1
    low, high = f_interval(f, a, fit.data.batch.information, cm, chains, model.a_bounds)
    loglik = -fit.solution.objective - model.log_prior(fit.solution.theta)
    gain = loglik - fit.outbred_loglik
    return {
        "f": np.where(f < 2 * LEAST_SHARE * model.hbd_layers, 0, f),
        "f_low": np.where(gain < HALF_CHI_SQUARE_95, 0, low),
        "f_high": high,
        "a": a.copy(),
        "p_inbred": p_inbred(gain),
        "loglik": loglik,
    }

"""Every optimiser on every HBD model, at the edges of the parameter space."""

import numpy as np
import pytest

from hbdseg.model.layout import Steps
from hbdseg.model.models import AgesModel, ClassicModel, DefaultModel
from hbdseg.model.problem import HbdProblem
from hbdseg.optimize import METHODS, minimize

STEPS = 4000
MODELS = {"default": DefaultModel(), "classic": ClassicModel(None), "ages": AgesModel([4, 32, 256])}

pytestmark = [pytest.mark.parametrize("method", METHODS), pytest.mark.parametrize("model", MODELS)]


def problem_with(model, hbd):
    """A marker of frequency 1/2 at each step, which is heterozygous half of the time outside `hbd`."""
    homozygous = hbd | (np.random.default_rng(4).random(STEPS) < 0.5)
    return problem_of(model, np.where(homozygous, 1.99, 0.01))


def problem_of(model, evidence):
    distance = np.where(np.arange(STEPS) % 1000, 0.1, np.inf)
    return HbdProblem(
        MODELS[model], Steps(distance, np.arange(0, STEPS + 1, 1000), np.arange(STEPS)), evidence.astype(np.float32)
    )


def fit(problem, method, first=None):
    start = problem.model.values("start")[None]
    if first is not None:
        start[0, 0] = first
    solution = minimize(problem, start, method, problem.stopping)
    assert np.isfinite(solution.objective).all() and np.isfinite(solution.theta).all()
    return solution


def hbd_share(problem, solution):
    return problem.decode(solution.theta, problem.model.hbd_layers)[0][:, :, 0].sum(axis=1).mean()


@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_no_some_and_only_hbd(model, method, share):
    problem = problem_with(model, np.arange(STEPS) < share * STEPS)
    solution = fit(problem, method)
    assert solution.converged[0]
    assert hbd_share(problem, solution) == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("first", [0, 1])
def test_a_start_on_a_bound(model, method, first):
    problem = problem_with(model, np.arange(STEPS) < 0.1 * STEPS)
    solution = fit(problem, method, first)
    assert solution.converged[0]
    if method == "qnem":
        assert hbd_share(problem, solution) == pytest.approx(0.1, abs=0.02)


def test_a_sample_without_calls_converges_at_its_start(model, method):
    problem = problem_of(model, np.ones(STEPS))
    solution = fit(problem, method)
    assert solution.converged[0] and solution.forward_passes[0] <= 10
    assert solution.theta[0] == pytest.approx(problem.model.values("start"))

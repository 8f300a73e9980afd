"""The optima and pass counts that Foulon, Truong, Leutenegger & Perdry publish (hal-04685772)."""

from functools import cache

import numpy as np
import pytest

from examples.hmm import Gaussian, Hmm, Table
from examples.models import ERUPTIONS, EXAMPLES, GEYSER
from hbdseg.optimize import METHODS, Outcome, minimize

BEST = {"umbrella": 33.33, "dichotomised": 144.55, "continuous": 265.70}
PASSES = {"umbrella": 15.4, "dichotomised": 19.2, "continuous": 33.5}
PARAMETERS = {
    "umbrella": [0.06, 0.18],
    "dichotomised": [0.79, 0.57, 0, 1, 0.95],
    "continuous": [0.61, 0.65, 2.0, 4.58, 4.09, 0.22, 0.24, 0.64],
}


@cache
def fitted(name, method, starts):
    example = EXAMPLES[name]()
    return minimize(example.problem, example.random_starts(starts, np.random.default_rng(11)), method)


@pytest.mark.long
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_optimiser_finds_the_published_optimum(name, method):
    solution = fitted(name, method, 100)
    assert solution.objective.min() == pytest.approx(BEST[name], abs=0.01)
    best = solution.theta[solution.objective.argmin()].copy()
    if name == "umbrella":
        best[1] = min(best[1], 1 - best[1])  # the states can swap their names
    assert best == pytest.approx(PARAMETERS[name], abs=0.011)


@pytest.mark.long
@pytest.mark.parametrize("name", EXAMPLES)
def test_qnem_is_as_cheap_as_published_and_as_reliable_as_baum_welch(name):
    qnem, em = fitted(name, "qnem", 500), fitted(name, "em", 500)
    assert qnem.converged.all()
    assert (qnem.forward_passes + qnem.backward_passes).mean() <= PASSES[name]
    assert np.mean(qnem.objective < BEST[name] + 0.01) >= np.mean(em.objective < BEST[name] + 0.01) - 0.03


@pytest.mark.parametrize("method", METHODS)
def test_a_fit_does_not_depend_on_its_batch(method):
    example = EXAMPLES["continuous"]()
    starts = example.random_starts(100, np.random.default_rng(11))
    together = fitted("continuous", method, 100)
    for row in (0, 57):
        alone = minimize(example.problem, starts[[row]], method)
        assert alone.theta[0].tolist() == together.theta[row].tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["umbrella", "dichotomised"])
def test_starts_in_the_corners_end_with_numbers(name, method):
    problem = EXAMPLES[name]().problem
    corners = np.unique(np.random.default_rng(0).integers(2, size=(12, len(problem.names))), axis=0)
    solution = minimize(problem, corners, method)
    assert np.isfinite(solution.objective).all() and np.isfinite(solution.theta).all()
    assert solution.converged.all() or method == "lbfgsb"


def collapsing(smallest_deviation):
    """The second state starts narrow, on an outlier."""
    chain = Table([{1: "a", 0: None}, {0: "b", 1: None}])
    problem = Hmm(chain, Gaussian(2, smallest_deviation), [np.insert(ERUPTIONS, 100, 9)])
    return problem, np.array([[0.1, 0.9, 3.5, 9, 1, 0.5]])


@pytest.mark.parametrize("method", METHODS)
def test_a_collapsing_gaussian_converges_on_its_floor(method):
    solution = minimize(*collapsing(0.01), method)
    assert solution.converged[0]
    assert solution.theta[0, [3, 5]] == pytest.approx([9, 0.01])


@pytest.mark.parametrize("method", METHODS)
def test_a_collapsing_gaussian_without_a_floor_does_not_converge(method):
    solution = minimize(*collapsing(0), method)
    assert solution.outcome[0] in (Outcome.DEGENERATE, Outcome.STALLED)
    assert np.isfinite(solution.objective[0]) and np.isfinite(solution.theta).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_start_with_likelihood_zero_is_degenerate(method):
    start = np.array([[0.5, 0.5, 50, 50, 50, 0.01, 0.01, 0.01]])
    solution = minimize(Hmm(GEYSER, Gaussian(3), [ERUPTIONS]), start, method)
    assert solution.outcome.tolist() == [Outcome.DEGENERATE]
    assert solution.objective[0] == np.inf and np.array_equal(solution.theta, start)

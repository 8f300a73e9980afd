"""All four methods on quadratics, whose minimum inside a box comes from bounded least squares."""

import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from hbdseg.optimize import METHODS, Evaluation, Outcome, Stopping, minimize

every_method = pytest.mark.parametrize("method", METHODS)


class Quadratic:
    """1 + |A (theta - centre)|² / 2, badly scaled. Its EM step minimises a diagonal quadratic that lies above it."""

    def __init__(self, seed=0, parameters=5):
        self.rng = np.random.default_rng(seed)
        self.unit = 10.0 ** self.rng.uniform(-3, 1, parameters)
        self.matrix = self.rng.normal(size=(2 * parameters + 2, parameters)) / self.unit
        self.centre = self.rng.uniform(-0.5, 1.5, parameters) * self.unit
        self.lower, self.upper = np.zeros(parameters), self.unit.copy()
        self.hessian = self.matrix.T @ self.matrix
        self.above = 2 * np.abs(self.hessian) @ self.unit / self.unit
        self.masks = []

    def starts(self, count):
        return self.rng.uniform(0, self.unit, (count, len(self.unit)))

    def values(self, theta, running):
        assert np.all((theta >= self.lower) & (theta <= self.upper))
        offset = np.where(running[:, None], theta - self.centre, np.nan)
        gradient = (self.hessian * offset[:, None]).sum(axis=2)
        return 1 + (offset * gradient).sum(axis=1) / 2, gradient

    def evaluate(self, theta, running):
        self.masks.append(running.copy())
        objective, gradient = self.values(theta, running)
        return Evaluation(objective, gradient, np.clip(theta - gradient / self.above, self.lower, self.upper))

    def minimum(self):
        return 1 + lsq_linear(self.matrix * self.unit, self.matrix @ self.centre, (0, 1), method="bvls").cost


class WithForwardGradient(Quadratic):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.forward_masks = []

    def evaluate_forward(self, theta, running):
        self.forward_masks.append(running.copy())
        return self.values(theta, running)


@pytest.mark.parametrize("kind", [Quadratic, WithForwardGradient])
@given(seed=st.integers(0, 10_000), parameters=st.integers(1, 12))
def test_qnem_finds_the_minimum_from_inside_and_from_corners(kind, seed, parameters):
    problem = kind(seed, parameters)
    solution = minimize(problem, np.vstack([problem.starts(4), problem.lower, problem.upper]))
    assert solution.converged.all()
    assert solution.objective == pytest.approx(problem.minimum(), rel=1e-5)


@every_method
def test_the_minimum_is_found_and_reported_with_its_point(method):
    problem = Quadratic()
    solution = minimize(problem, problem.starts(5), method, Stopping(relative=1e-12))
    assert solution.converged.all()
    assert solution.objective == pytest.approx(problem.minimum(), rel=1e-6)
    assert np.array_equal(solution.objective, problem.values(solution.theta, np.ones(5, bool))[0])


@every_method
@pytest.mark.parametrize("kind", [Quadratic, WithForwardGradient])
def test_passes_are_those_that_the_problem_made(method, kind):
    problem = kind()
    solution = minimize(problem, problem.starts(6), method)
    both, forward_only = np.sum(problem.masks, axis=0), np.sum(getattr(problem, "forward_masks", []), axis=0)
    assert np.all(solution.backward_passes == both)
    assert np.all(solution.forward_passes == both + forward_only)
    assert np.all((solution.iterations > 0) & (solution.iterations < solution.forward_passes))


@pytest.mark.parametrize("method", ["qnem", "em", "squarem"])
def test_a_batch_takes_only_as_many_calls_as_its_slowest_fit(method):
    problem = Quadratic()
    assert minimize(problem, problem.starts(20), method).forward_passes.max() == len(problem.masks)


@every_method
@pytest.mark.parametrize("parameters", [1, 5, 17])
def test_a_fit_is_the_same_to_the_bit_in_any_batch(method, parameters):
    problem, stopping = Quadratic(3, parameters), Stopping(max_iterations=40)
    starts = problem.starts(33)
    together = minimize(problem, np.asfortranarray(starts), method, stopping)
    for rows in ([0], [32], [20, 7, 1]):
        apart = minimize(problem, starts[rows], method, stopping)
        for field in fields(apart):
            assert np.array_equal(getattr(apart, field.name), getattr(together, field.name)[rows])


@every_method
def test_running_out_of_iterations_is_not_converging(method):
    problem = Quadratic()
    solution = minimize(problem, problem.starts(3), method, Stopping(max_iterations=2))
    assert solution.outcome.tolist() == [Outcome.ITERATION_LIMIT] * 3
    assert not solution.converged.any() and np.all(solution.iterations == 2)


@every_method
def test_equal_bounds_fix_a_parameter_in_each_fit(method):
    problem = Quadratic(parameters=2)
    fixed = np.array([[False, True], [True, True]])
    starts = problem.starts(2)
    problem.lower, problem.upper = np.where(fixed, starts, -np.inf), np.where(fixed, starts, np.inf)
    solution = minimize(problem, starts, method, Stopping(relative=1e-14))
    assert solution.converged.all()
    assert np.array_equal(solution.theta[fixed], starts[fixed])
    pull = problem.hessian[0, 1] / problem.hessian[0, 0] * (starts[0, 1] - problem.centre[1])
    assert solution.theta[0, 0] == pytest.approx(problem.centre[0] - pull, rel=1e-3)


@every_method
def test_a_flat_likelihood_converges_where_it_starts(method):
    problem = Quadratic()
    problem.hessian[:] = 0
    starts = problem.starts(2)
    solution = minimize(problem, starts, method)
    assert solution.converged.all() and np.array_equal(solution.theta, starts)
    assert solution.forward_passes.max() <= 2


@every_method
def test_a_fit_that_cannot_start_leaves_the_others_alone(method):
    problem = Quadratic()
    starts = problem.starts(3)
    whole = minimize(problem, starts, method)
    problem.centre = problem.centre + np.array([[0], [np.nan], [0]])
    solution = minimize(problem, starts, method)
    assert solution.outcome.tolist() == [Outcome.CONVERGED, Outcome.DEGENERATE, Outcome.CONVERGED]
    assert solution.objective[1] == np.inf and np.array_equal(solution.theta[1], starts[1])
    assert np.array_equal(solution.theta[[0, 2]], whole.theta[[0, 2]])


@every_method
def test_a_wrong_gradient_stalls(method):
    class Misleading(Quadratic):
        def values(self, theta, running):
            objective, gradient = super().values(theta, running)
            return objective, -gradient

    problem = Misleading()
    assert minimize(problem, problem.starts(1), method).outcome.tolist() == [Outcome.STALLED]


@every_method
def test_an_empty_batch(method):
    assert minimize(Quadratic(), np.empty((0, 5)), method).theta.shape == (0, 5)


def test_misuse_is_named():
    problem = Quadratic()
    with pytest.raises(ValueError, match="unknown method"):
        minimize(problem, problem.starts(1), "newton")
    for start in (problem.starts(1)[0], problem.starts(1) * np.nan):
        with pytest.raises(ValueError, match="start must be"):
            minimize(problem, start)
    problem.lower = problem.upper + 1
    with pytest.raises(ValueError, match="lower bound"):
        minimize(problem, problem.starts(1))


def test_importing_loads_no_heavy_library():
    code = "import sys, hbdseg.optimize; print(*{'scipy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""

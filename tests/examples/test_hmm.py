"""The general HMM against a plain forward pass in logarithms, and that against every path."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from examples.hmm import Discrete, Gaussian, SensitivityHmm, Table

cases = given(
    seed=st.integers(0, 10_000),
    states=st.integers(1, 4),
    gaussian=st.booleans(),
    lengths=st.lists(st.integers(1, 30), min_size=1, max_size=6),
)
ALL = np.ones(1, bool)


def free_rows(prefix, rows, columns):
    return [{**{j: f"{prefix}{i}{j}" for j in range(columns - 1)}, columns - 1: None} for i in range(rows)]


def shares(matrix):
    """The parameters of `free_rows` that give this matrix."""
    return (matrix / matrix[:, ::-1].cumsum(axis=1)[:, ::-1])[:, :-1].ravel()


def random_case(seed, states, gaussian, lengths):
    """A model and its parameters; then the same as a transition matrix and each sequence's log densities."""
    rng = np.random.default_rng(seed)
    transition = rng.dirichlet(np.full(states, 2), states)
    if gaussian:
        mean, deviation = rng.normal(size=states), rng.uniform(0.5, 2, states)
        sequences = [rng.normal(size=length) for length in lengths]
        emissions, emitting = Gaussian(states), np.r_[mean, deviation]
        logs = [norm.logpdf(sequence[:, None], mean, deviation) for sequence in sequences]
    else:
        matrix = rng.dirichlet(np.full(3, 2), states)
        sequences = [rng.integers(3, size=length) for length in lengths]
        emissions, emitting = Discrete(free_rows("e", states, 3)), shares(matrix)
        logs = [np.log(matrix.T[sequence]) for sequence in sequences]
    model = SensitivityHmm(Table(free_rows("t", states, states)), emissions, sequences)
    return model, np.r_[shares(transition), emitting][None], transition, logs


def stationary(transition):
    return np.linalg.matrix_power(transition, 4096)[0]


def log_space_forward(transition, logs):
    """The paper's form: the joint probability of the observations so far and the present state."""
    joint = np.log(stationary(transition)) + logs[0]
    for densities in logs[1:]:
        joint = logsumexp(joint[:, None] + np.log(transition), axis=0) + densities
    return logsumexp(joint)


def test_the_reference_sums_over_every_path():
    _, _, transition, (logs,) = random_case(1, 3, True, [5])
    total = 0
    for path in map(np.array, itertools.product(range(3), repeat=5)):
        prior = stationary(transition)[path[0]] * transition[path[:-1], path[1:]].prod()
        total += prior * np.exp(logs[np.arange(5), path].sum())
    assert log_space_forward(transition, logs) == pytest.approx(np.log(total))


@cases
def test_both_passes_give_the_reference_likelihood(seed, states, gaussian, lengths):
    model, theta, transition, logs = random_case(seed, states, gaussian, lengths)
    expected = -sum(log_space_forward(transition, sequence) for sequence in logs)
    assert model.evaluate(theta, ALL).objective[0] == pytest.approx(expected, rel=1e-9)
    assert model.evaluate_forward(theta, ALL)[0][0] == pytest.approx(expected, rel=1e-9)


def test_a_long_sequence_does_not_underflow():
    model, theta, transition, (logs,) = random_case(2, 3, True, [3000])
    assert model.evaluate(theta, ALL).objective[0] == pytest.approx(-log_space_forward(transition, logs), rel=1e-9)


@cases
def test_both_gradients_match_finite_differences(seed, states, gaussian, lengths):
    model, theta, _, _ = random_case(seed, states, gaussian, lengths)
    nudge, every = 1e-6 * np.eye(theta.size), np.ones(theta.size, bool)
    slope = (model.evaluate(theta + nudge, every).objective - model.evaluate(theta - nudge, every).objective) / 2e-6
    assert model.evaluate(theta, ALL).gradient[0] == pytest.approx(slope, rel=1e-4, abs=1e-5)
    assert model.evaluate_forward(theta, ALL)[1][0] == pytest.approx(slope, rel=1e-4, abs=1e-5)


@cases
def test_an_em_step_never_lowers_the_likelihood(seed, states, gaussian, lengths):
    model, theta, _, _ = random_case(seed, states, gaussian, lengths)
    objectives = []
    for _ in range(8):
        objective, _, theta = model.evaluate(theta, ALL)
        objectives.append(objective[0])
    assert np.all(np.diff(objectives) <= 1e-9)
    assert objectives[-1] < objectives[0]


def test_a_row_must_end_with_the_rest():
    with pytest.raises(ValueError, match="row 0"):
        Table([{0: None, 1: "a"}])

"""The kernel against enumeration of every path, with transitions from the exponential of the rate matrix."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.stats import gamma

from hbdseg.calls.packed import LANES
from hbdseg.model.layout import Steps
from hbdseg.model.models import BACKGROUND_RATE, AgesModel, ClassicModel, DefaultModel
from hbdseg.model.problem import HbdProblem
from hbdseg.optimize import METHODS, minimize

MODELS = {"classic": ClassicModel(None), "default": DefaultModel(), "ages": AgesModel((4, 32, 256))}
seeds = st.integers(0, 2**32)
every_model = pytest.mark.parametrize("name", MODELS)


def random_case(name, seed, length):
    rng, model = np.random.default_rng(seed), MODELS[name]
    distance = rng.choice([1e-3, 0.1, 0.1, 0.1, 2.0, 30.0, np.inf], length)
    distance[0] = np.inf
    steps = Steps.from_distances(distance)
    evidence = np.exp(rng.normal(0, 3, length)).astype(np.float32)
    evidence[rng.random(length) < 0.15] = 1
    evidence[rng.random(length) < 0.15] = 0 if name == "classic" else 1e-20
    problem = HbdProblem(model, steps, evidence)
    return problem, evidence.astype(float), np.clip(problem.random_starts(1, rng), 2e-3, None)


def describe(name, theta):
    """The rate matrix, first-state probabilities, artefact share and chance share, written out from docs/method.md."""
    if name == "classic":
        f, a, epsilon = theta
        return np.array([[-a * (1 - f), a * (1 - f)], [a * f, -a * f]]), np.array([f, 1 - f]), epsilon, 0
    if name == "default":
        f, a, background = theta[:3]
        rates, shares = [a, BACKGROUND_RATE + a * f], [f, background]
    else:
        rates, shares = [0.04, 0.32, 2.56], theta[:3]

    def redraw(layer):
        reached = np.cumprod([1, *(1 - share for share in shares[layer:])])
        return np.concatenate([np.zeros(layer), reached * [*shares[layer:], 1]])

    matrix = np.zeros((len(rates) + 1, len(rates) + 1))
    for layer, rate in enumerate(np.diff(rates, prepend=0)):
        matrix[layer:] += rate * (redraw(layer) - np.eye(len(matrix))[layer:])
    return matrix, redraw(0), theta[-2], theta[-1]


def as_matrices(name, theta, evidence, distance):
    matrix, first, artefact, chance = describe(name, theta)
    moves = [np.tile(first, (len(first), 1)) if np.isinf(cm) else expm(matrix * cm) for cm in distance]
    emissions = np.tile(((1 - artefact) * evidence + artefact)[:, None], len(first))
    emissions[:, -1] = 1 - chance + chance * evidence
    return moves, emissions


def evaluate(problem, theta):
    return problem.evaluate(theta, np.ones(len(theta), bool))


@every_model
@given(seed=seeds, length=st.integers(1, 5))
def test_likelihood_and_posteriors_match_enumeration(name, seed, length):
    problem, evidence, theta = random_case(name, seed, length)
    moves, emissions = as_matrices(name, theta[0], evidence, problem.steps.distance)
    marginals = np.zeros(emissions.shape)
    for path in product(range(emissions.shape[1]), repeat=length):
        steps = zip(moves, emissions, (0, *path), path, strict=False)
        marginals[range(length), path] += np.prod([move[i, j] * emission[j] for move, emission, i, j in steps])
    total = marginals[0].sum()

    assert problem.loglik(theta)[0] == pytest.approx(np.log(total), abs=1e-8)
    # The default model's prior on a is a gamma density with shape 2 and its mode at 0.07.
    prior = np.diff(gamma.logpdf([0.07, theta[0, 1]], 2, scale=0.07))[0] if name == "default" else 0
    assert -evaluate(problem, theta).objective[0] == pytest.approx(np.log(total) + prior, abs=1e-8)
    posterior = problem.decode(theta, emissions.shape[1] - 1)[0][..., 0]
    np.testing.assert_allclose(posterior, marginals[:, :-1] / total, rtol=1e-5, atol=1e-12)


@every_model
def test_long_chains_match_a_log_space_pass(name):
    problem, evidence, theta = random_case(name, 7, 3000)
    state = np.log(describe(name, theta[0])[1])
    for move, emission in zip(*as_matrices(name, theta[0], evidence, problem.steps.distance), strict=True):
        state = np.logaddexp.reduce(state[:, None] + np.log(move), axis=0) + np.log(emission)
    assert problem.loglik(theta)[0] == pytest.approx(np.logaddexp.reduce(state), abs=1e-6)


@every_model
@given(seed=seeds)
def test_gradient_matches_finite_differences(name, seed):
    problem, _, theta = random_case(name, seed, 60)
    step = 1e-5 * np.diag(theta[0])
    differences = evaluate(problem, theta + step).objective - evaluate(problem, theta - step).objective
    np.testing.assert_allclose(evaluate(problem, theta).gradient[0], differences / (2 * step.diagonal()), 1e-4, 1e-4)


@every_model
@given(seed=seeds, length=st.integers(1, 200))
def test_em_never_lowers_the_likelihood(name, seed, length):
    problem, _, theta = random_case(name, seed, length)
    objectives = []
    for _ in range(8):
        assert np.all((problem.lower <= theta) & (theta <= problem.upper))
        objective, _, theta = evaluate(problem, theta)
        objectives.append(objective[0])
    assert np.all(np.diff(objectives) <= 1e-9)


@every_model
def test_a_lane_does_not_feel_its_neighbours(name):
    problem, _, theta = random_case(name, 3, 500)
    rng = np.random.default_rng(0)
    evidence, thetas = np.exp(rng.normal(0, 3, (500, LANES))).astype(np.float32), problem.random_starts(LANES, rng)
    evidence[:, 11], thetas[11] = problem.evidence[0][:, 0], theta[0]
    together = evaluate(HbdProblem(problem.model, problem.steps, [evidence]), thetas)
    for alone, among_others in zip(evaluate(problem, theta), together, strict=True):
        np.testing.assert_array_equal(alone[0], among_others[11])


@pytest.mark.parametrize("method", METHODS)
def test_optimisers_recover_the_parameters_of_a_simulated_chain(method):
    rng, length, f, a = np.random.default_rng(1), 60_000, 0.2, 0.3
    distance = np.append(np.inf, rng.exponential(0.1, length - 1))
    redrawn = rng.random(length) < -np.expm1(-a * distance)
    hbd = (rng.random(length) < f)[np.cumsum(redrawn)]
    het = (rng.random(length) < 0.5) & (~hbd | (rng.random(length) < 0.02))
    problem = HbdProblem(MODELS["classic"], Steps.from_distances(distance), np.where(het, 0, 2).astype("f4"))

    solution = minimize(problem, problem.model.values("start")[None], method, problem.stopping)
    assert solution.converged[0]
    np.testing.assert_allclose(solution.theta[0], [hbd.mean(), a, 0.02], rtol=0.2)

"""The forward-backward pass of every model, for LANES fits at once.

States 0 .. K-1 are homozygous layers, from recent to old, and state K is the rest. Over d cM, the first layer to break
is k with probability exp(-rate[k-1] d) - exp(-rate[k] d). A state from k on is then redrawn: as k with probability
share[k], else as k+1 with probability share[k+1], and so on (Druet & Gautier 2022). A pass is thus linear in K.

A step with evidence R has the emission (1 - artefact) R + artefact in a homozygous state, and (1 - chance) + chance R
in state K. The distance to a chain's first step is infinite.
"""

from typing import Any

import numpy as np

from hbdseg.compiled import helper, kernel
from hbdseg.model.lanes import clip, exponent, load, mantissa, registers, spread, store, where_equal

# Rows of the parameter array; the layers' rates and then their shares follow.
ARTEFACT, CHANCE, LAYERS = range(3)
# Rows of the sums. Each "slope" is the derivative of the log-likelihood by one factor of the model.
(
    LIKELIHOOD_MANTISSA,
    LIKELIHOOD_EXPONENT,
    ARTEFACT_SLOPE,
    NO_ARTEFACT_SLOPE,
    CHANCE_SLOPE,
    NO_CHANCE_SLOPE,
    FIRST_LAYER_CM,  # the expected length, between the steps too, that the chain spends in layer 0
    LAYER_SUMS,  # then K rows each: slopes by rate, by share and by 1 - share
) = range(8)

_HALVINGS = 10
_FLOOR = 1e-200  # keeps a state that the parameters forbid away from overflow and from slow subnormal numbers


@helper
def _broken(x: Any) -> Any:
    """1 - exp(-x), accurate for small x too: a short series at x / 2**10, doubled back."""
    y = clip(x, 0.0, 40.0) * 2.0**-_HALVINGS
    result = y * (1.0 - y * (1 / 2 - y * (1 / 6 - y * (1 / 24 - y * (1 / 120 - y * (1 / 720))))))
    for _ in range(_HALVINGS):
        result = result * (2.0 - result)
    return result


@helper
def _set_distance(parameters: np.ndarray, layers: int, cm: float, stay: Any, first_break: Any) -> None:
    before = spread(0.0)
    for k in range(layers):
        broken = spread(1.0) if cm == np.inf else _broken(load(parameters, LAYERS + k) * cm)
        stay[k] = 1.0 - broken
        first_break[k] = broken - before
        before = broken
    stay[layers] = stay[layers - 1]


@helper
def _predict(layers: int, state: Any, stay: Any, first_break: Any, share: Any, tail: Any, reach: Any, out: Any) -> None:
    """One transition. `reach[k]` is the probability that a redraw gets as far as layer k."""
    tail[layers] = state[layers]
    for k in range(layers - 1, -1, -1):
        tail[k] = tail[k + 1] + state[k]
    passed = spread(0.0)
    for k in range(layers):
        reach[k] = passed + first_break[k] * tail[k]
        out[k] = stay[k] * state[k] + reach[k] * share[k]
        passed = reach[k] * (1.0 - share[k])
    out[layers] = stay[layers] * state[layers] + passed


@kernel
def forward_backward(
    states: tuple[int, ...],
    evidence: np.ndarray,
    distance: np.ndarray,
    chains: np.ndarray,
    parameters: np.ndarray,
    history: np.ndarray,
    sums: np.ndarray,
    posterior: np.ndarray,
) -> None:
    """Fill `sums` (LAYER_SUMS + 3K, LANES), and `posterior` (steps, n, LANES) for the first n states.

    `states` is any tuple of K + 1 numbers; its length is part of its type, so the loops over layers are unrolled.
    `evidence` is float32 (steps, LANES) and `distance` (steps,) the cM from the step before. `chains` holds each
    chain's first step and the end of the last, and `history` (longest chain, K + 2, LANES) is scratch.
    """
    layers, wanted = len(states) - 1, posterior.shape[1]
    state, predicted, later, emitted = registers(states), registers(states), registers(states), registers(states)
    stay, first_break, share, tail = registers(states), registers(states), registers(states), registers(states)
    reach, redrawn = registers(states), registers(states)
    by_rate, by_share, by_rest = registers(states), registers(states), registers(states)
    artefact, chance = load(parameters, ARTEFACT), load(parameters, CHANCE)
    for k in range(layers):
        share[k] = load(parameters, LAYERS + layers + k)
    likelihood, doublings, first_layer_cm = spread(1.0), spread(0.0), spread(0.0)
    by_artefact = by_no_artefact = by_chance = by_no_chance = mean_stay = spread(0.0)
    width = layers + 2

    for chain in range(len(chains) - 1):
        begin, end = chains[chain], chains[chain + 1]
        for k in range(layers + 1):
            state[k] = spread(1.0 if k == layers else 0.0)
            later[k] = spread(1.0)

        cm = -1.0
        for step in range(begin, end):
            if distance[step] != cm:
                cm = distance[step]
                _set_distance(parameters, layers, cm, stay, first_break)
            _predict(layers, state, stay, first_break, share, tail, reach, predicted)
            ratio = load(evidence, step)
            homozygous = (1.0 - artefact) * ratio + artefact
            total = predicted[layers] = predicted[layers] * ((1.0 - chance) + chance * ratio)
            for k in range(layers):
                predicted[k] = predicted[k] * homozygous
                total += predicted[k]
            scale = 1.0 / total
            for k in range(layers + 1):
                store(history, (step - begin) * width + k, state[k])
                state[k] = predicted[k] * scale
            store(history, (step - begin) * width + layers + 1, scale)
            likelihood *= total
            doublings += exponent(likelihood)
            likelihood = mantissa(likelihood)

        cm = -1.0
        for step in range(end - 1, begin - 1, -1):
            if distance[step] != cm:
                cm = distance[step]
                _set_distance(parameters, layers, cm, stay, first_break)
                mean_stay = first_break[0] / (load(parameters, LAYERS) * cm)
            for k in range(layers + 1):
                state[k] = load(history, (step - begin) * width + k)
            scale = load(history, (step - begin) * width + layers + 1)
            _predict(layers, state, stay, first_break, share, tail, reach, predicted)
            ratio = load(evidence, step)

            homozygous = ((1.0 - artefact) * ratio + artefact) * scale
            emitted[layers] = later[layers] * (((1.0 - chance) + chance * ratio) * scale)
            weight = spread(0.0)
            for k in range(layers):
                emitted[k] = later[k] * homozygous
                weight += predicted[k] * later[k]
            for k in range(layers + 1):
                if k < wanted:
                    store(posterior, step * wanted + k, predicted[k] * emitted[k])
            # A step without evidence says nothing of the mixtures, and counting it would only slow EM down.
            informative = where_equal(ratio, 1.0, 0.0, scale)
            weight *= informative
            by_artefact += weight
            by_no_artefact += weight * ratio
            weight = predicted[layers] * later[layers] * informative
            by_no_chance += weight
            by_chance += weight * ratio

            redrawn[layers] = emitted[layers]
            for k in range(layers - 1, -1, -1):
                redrawn[k] = share[k] * emitted[k] + (1.0 - share[k]) * redrawn[k + 1]
                by_share[k] += reach[k] * emitted[k]
                by_rest[k] += reach[k] * redrawn[k + 1]
            if 0.0 < cm < np.inf:
                for k in range(layers):
                    by_break = tail[k] * redrawn[k] - tail[k + 1] * redrawn[k + 1] - state[k] * emitted[k]
                    by_rate[k] += by_break * (stay[k] * cm)
                # Unbroken; before the first break or after the last; and between breaks.
                first_layer_cm += cm * (
                    stay[0] * state[0] * emitted[0]
                    + (mean_stay - stay[0]) * (state[0] * redrawn[0] + share[0] * emitted[0])
                    + (1.0 + stay[0] - 2.0 * mean_stay) * share[0] * redrawn[0]
                )
            after_break = spread(0.0)
            for k in range(layers + 1):
                if k < layers:
                    after_break += first_break[k] * redrawn[k]
                later[k] = clip(stay[k] * emitted[k] + after_break, _FLOOR, 1 / _FLOOR)

    store(sums, LIKELIHOOD_MANTISSA, likelihood)
    store(sums, LIKELIHOOD_EXPONENT, doublings)
    store(sums, ARTEFACT_SLOPE, by_artefact)
    store(sums, NO_ARTEFACT_SLOPE, by_no_artefact)
    store(sums, CHANCE_SLOPE, by_chance)
    store(sums, NO_CHANCE_SLOPE, by_no_chance)
    store(sums, FIRST_LAYER_CM, first_layer_cm)
    for k in range(layers):
        store(sums, LAYER_SUMS + k, by_rate[k])
        store(sums, LAYER_SUMS + layers + k, by_share[k])
        store(sums, LAYER_SUMS + 2 * layers + k, by_rest[k])

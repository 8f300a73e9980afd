"""The forward-backward pass of every model, for LANES fits at once.

States 0 .. K-1 are homozygous layers, from recent to old, and state K is the rest. Over d cM, the first layer to break
is k with probability exp(-rate[k-1] d) - exp(-rate[k] d). A state from k on is then redrawn: as k with probability
share[k], else as k+1 with probability share[k+1], and so on (Druet & Gautier 2022). A pass is thus linear in K.

A step with evidence R has the emission (1 - artefact) R + artefact in a homozygous state, and (1 - chance) + chance R
in state K. The distance to a chain's first step is infinite.

It works in the precision of its parameters. Single precision suffices for windows, given three cares: a probability
and its complement add up to exactly 1, and the likelihood and each chain's sums are added up in double precision.
"""

from typing import Any

import numpy as np

from hbdseg.calls.lanes import as_precise, clip, exponent, load, mantissa, registers, spread, store, where_equal
from hbdseg.compiled import helper, kernel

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

_HALVINGS, _SURELY_BROKEN = 5, 36.0
SLOTS = 32  # distances whose transitions are remembered, since windows are a few multiples of one distance apart
# Evidence is held between these. Past the upper one it multiplies every state's emission alike.
_LEAST_EVIDENCE, _MOST_EVIDENCE = 2.0**-70, 2.0**32
_FINITE_CM = 1e30  # stands for a chain's first distance where that is multiplied by 0


@helper
def _with_exact_complement(probability: Any) -> Any:
    """Rounded so that 1 minus it is exact. The same small error at every step would add up."""
    return 1.0 - (1.0 - probability)


@helper
def _broken(x: Any) -> Any:
    """1 - exp(-x), accurate for small x too: a short series at x / 2**5, doubled back."""
    y = clip(x, 0.0, _SURELY_BROKEN) * 2.0**-_HALVINGS
    result = y * (1.0 - y * (1 / 2 - y * (1 / 6 - y * (1 / 24 - y * (1 / 120 - y * (1 / 720 - y * (1 / 5040)))))))
    for _ in range(_HALVINGS):
        result = result * (2.0 - result)
    return result


@helper
def _transitions(parameters: np.ndarray, layers: int, cm: float, known: np.ndarray, table: np.ndarray) -> int:
    """The first of the rows of `table` for this distance, which are filled unless `known` says that they are.

    K rows give the chance that no layer up to k breaks, K that layer k is the first to break, and 3 give lengths.
    """
    slot = int(min(10 * cm + 0.5, SLOTS - 1))  # the distance in windows; all the longer ones share the last slot
    row = slot * (2 * layers + 3)
    if known[slot] != cm:
        known[slot] = cm
        before = as_precise(0.0, load(parameters, 0))
        for k in range(layers):
            rate = load(parameters, LAYERS + k)
            broken = as_precise(1.0, rate) if cm == np.inf else _with_exact_complement(_broken(rate * cm))
            store(table, row + k, 1.0 - broken)
            store(table, row + layers + k, broken - before)
            before = broken
        # Expected cM in layer 0's terms: unbroken; before the first break or after the last; and between breaks.
        length, stay = 0.0 if cm == np.inf else cm, load(table, row)
        to_break = load(table, row + layers) / load(parameters, LAYERS) * (1.0 if length else 0.0)
        store(table, row + 2 * layers, stay * length)
        store(table, row + 2 * layers + 1, to_break - stay * length)
        store(table, row + 2 * layers + 2, (1.0 + stay) * length - 2.0 * to_break)
    return row


@helper
def _predict(layers: int, state: Any, table: np.ndarray, row: int, share: Any, tail: Any, reach: Any, out: Any) -> None:
    """One transition. `reach[k]` is the probability that a redraw gets as far as layer k."""
    tail[layers] = state[layers]
    for k in range(layers - 1, -1, -1):
        tail[k] = tail[k + 1] + state[k]
    passed = load(table, row + layers) * tail[0]
    for k in range(layers):
        reach[k] = passed + load(table, row + layers + k) * tail[k] if k else passed
        out[k] = load(table, row + k) * state[k] + reach[k] * share[k]
        passed = reach[k] * (1.0 - share[k])
    out[layers] = load(table, row + layers - 1) * state[layers] + passed


@helper
def _add(sums: np.ndarray, row: int, value: Any) -> None:
    before = load(sums, row)
    store(sums, row, before + as_precise(value, before))


@kernel
def forward_backward(
    states: tuple[int, ...],
    evidence: np.ndarray,
    rows: np.ndarray,
    distance: np.ndarray,
    chains: np.ndarray,
    parameters: np.ndarray,
    table: np.ndarray,
    history: np.ndarray,
    sums: np.ndarray,
    posterior: np.ndarray,
) -> None:
    """Fill `sums` (LAYER_SUMS + 3K, LANES), and `posterior` (steps, n, LANES) for the first n states.

    `states` is any tuple of K + 1 numbers; its length is part of its type, so the loops over layers are unrolled.
    `evidence` is float32 (any, LANES). Each step has one of its `rows`, and a `distance` in cM from the step before.
    `chains` holds each chain's first step and the end of the last.
    `table` is room for SLOTS times 2K + 3 Lanes, and `history` for K + 2 Lanes a step of the longest chain.
    If `history` is empty, the forward pass alone is run, which gives the likelihood.
    """
    layers, wanted = len(states) - 1, posterior.shape[1]
    artefact = _with_exact_complement(load(parameters, ARTEFACT))
    chance = _with_exact_complement(load(parameters, CHANCE))
    zero = as_precise(0.0, chance)
    # Each register holds one Lanes for each state k. docs/method.md derives the sums in the same words.
    share = registers(states, zero)  # the chance that a redraw which gets as far as layer k stops there
    state = registers(states, zero)  # forward: P(calls up to the step before, and state k there)
    tail = registers(states, zero)  # the same for state k or a later one, which a first break in layer k redraws
    reach = registers(states, zero)  # the same for a redraw, on the way to this step, that gets as far as layer k
    predicted = registers(states, zero)  # the same for state k at this step
    later = registers(states, zero)  # backward: P(calls after this step | state k here)
    emitted = registers(states, zero)  # the same with this step's calls
    redrawn = registers(states, zero)  # `emitted`, averaged over the outcomes of a redraw that gets as far as layer k
    by_rate = registers(states, zero)  # the slope of the log-likelihood by layer k's rate
    by_share = registers(states, zero)  # by its share
    by_rest = registers(states, zero)  # by 1 - share, taken as a factor of its own
    known = np.full(SLOTS, -1.0)
    for k in range(layers):
        share[k] = _with_exact_complement(load(parameters, LAYERS + layers + k))
    likelihood, doublings = spread(1.0), spread(0.0)
    for number in range(len(sums)):
        store(sums, number, zero)
    width = layers + 2  # rows of `history` a step: the states and their scale

    for chain in range(len(chains) - 1):
        begin, end = chains[chain], chains[chain + 1]
        # Forward. The likelihood is kept as a mantissa and a count of doublings, which spares a logarithm a step.
        for k in range(layers + 1):
            state[k] = as_precise(1.0 if k == layers else 0.0, zero)
        for step in range(begin, end):
            cm = distance[step]
            row = _transitions(parameters, layers, cm, known, table)
            _predict(layers, state, table, row, share, tail, reach, predicted)
            # Rescaling by the total of the step before lets the slow division run beside the transition.
            whole_ratio, scale = as_precise(load(evidence, rows[step]), zero), 1.0 / tail[0]
            ratio = clip(whole_ratio, _LEAST_EVIDENCE, _MOST_EVIDENCE)
            if len(history):
                for k in range(layers + 1):
                    store(history, (step - begin) * width + k, state[k])
                store(history, (step - begin) * width + layers + 1, scale)
            homozygous = ((1.0 - artefact) * ratio + artefact) * scale
            for k in range(layers):
                state[k] = predicted[k] * homozygous
            state[layers] = predicted[layers] * (((1.0 - chance) + chance * ratio) * scale)
            clipped_off = clip(whole_ratio * (1 / _MOST_EVIDENCE), 1.0, np.inf)
            likelihood *= as_precise(tail[0] * clipped_off, likelihood)
            if step % 4 == 0:  # four steps' evidence cannot overflow a double
                doublings, likelihood = doublings + exponent(likelihood), mantissa(likelihood)
        total = state[layers]
        for k in range(layers):
            total += state[k]
        likelihood *= as_precise(total, likelihood)
        doublings, likelihood = doublings + exponent(likelihood), mantissa(likelihood)
        if not len(history):
            continue

        # Backward. Starting from 1 / total makes each product of a forward and a backward value a posterior.
        for k in range(layers + 1):
            later[k], by_rate[k], by_share[k], by_rest[k] = 1.0 / total, zero, zero, zero
        by_artefact = by_no_artefact = by_chance = by_no_chance = first_layer_cm = zero
        for step in range(end - 1, begin - 1, -1):
            cm = distance[step]
            row = _transitions(parameters, layers, cm, known, table)
            for k in range(layers + 1):
                state[k] = load(history, (step - begin) * width + k)
            ratio = clip(as_precise(load(evidence, rows[step]), zero), _LEAST_EVIDENCE, _MOST_EVIDENCE)
            scale = load(history, (step - begin) * width + layers + 1)
            _predict(layers, state, table, row, share, tail, reach, predicted)

            homozygous = ((1.0 - artefact) * ratio + artefact) * scale
            emitted[layers] = later[layers] * (((1.0 - chance) + chance * ratio) * scale)
            weight = predicted[0] * later[0]
            for k in range(layers):
                emitted[k] = later[k] * homozygous
                weight = weight + predicted[k] * later[k] if k else weight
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

            # The transition into this step: its slopes, and `later` for the step before.
            redrawn[layers] = emitted[layers]
            for k in range(layers - 1, -1, -1):
                redrawn[k] = share[k] * emitted[k] + (1.0 - share[k]) * redrawn[k + 1]
                by_share[k] += reach[k] * emitted[k]
                by_rest[k] += reach[k] * redrawn[k + 1]
            after_break = load(table, row + layers) * redrawn[0]
            for k in range(layers):
                by_break = tail[k] * redrawn[k] - tail[k + 1] * redrawn[k + 1] - state[k] * emitted[k]
                by_rate[k] += by_break * (load(table, row + k) * min(cm, _FINITE_CM))
                after_break = after_break + load(table, row + layers + k) * redrawn[k] if k else after_break
                later[k] = load(table, row + k) * emitted[k] + after_break
            later[layers] = load(table, row + layers - 1) * emitted[layers] + after_break
            first_layer_cm += (
                load(table, row + 2 * layers) * (state[0] * emitted[0])
                + load(table, row + 2 * layers + 1) * (state[0] * redrawn[0] + tail[0] * share[0] * emitted[0])
                + load(table, row + 2 * layers + 2) * (tail[0] * share[0] * redrawn[0])
            )
        _add(sums, ARTEFACT_SLOPE, by_artefact)
        _add(sums, NO_ARTEFACT_SLOPE, by_no_artefact)
        _add(sums, CHANCE_SLOPE, by_chance)
        _add(sums, NO_CHANCE_SLOPE, by_no_chance)
        _add(sums, FIRST_LAYER_CM, first_layer_cm)
        for k in range(layers):
            _add(sums, LAYER_SUMS + k, by_rate[k])
            _add(sums, LAYER_SUMS + layers + k, by_share[k])
            _add(sums, LAYER_SUMS + 2 * layers + k, by_rest[k])

    store(sums, LIKELIHOOD_MANTISSA, likelihood)
    store(sums, LIKELIHOOD_EXPONENT, doublings)

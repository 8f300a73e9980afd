"""The recursions of a general HMM, on probabilities that are rescaled at every step.

Shapes: `initial` (fits, states), `transition` (fits, states, states), `emission` (fits, steps, states), and `first`
(steps,), which marks the steps that begin a sequence. A `d_` array has the parameters as one more, last, axis.
"""

import numpy as np

from hbdseg.compiled import kernel


@kernel
def forward_backward(
    initial: np.ndarray, transition: np.ndarray, emission: np.ndarray, first: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log-likelihood, each step's posterior, and the expected number of each transition."""
    fits, steps, states = emission.shape
    loglik, posterior, moves = np.zeros(fits), np.zeros(emission.shape), np.zeros(transition.shape)
    predicted, filtered = np.zeros((steps, states)), np.zeros((steps, states))
    for fit in range(fits):
        for step in range(steps):
            total = 0.0
            for state in range(states):
                chance = 0.0
                if first[step]:
                    chance = initial[fit, state]
                else:
                    for source in range(states):
                        chance += filtered[step - 1, source] * transition[fit, source, state]
                predicted[step, state] = chance
                total += chance * emission[fit, step, state]
            for state in range(states):
                filtered[step, state] = predicted[step, state] * emission[fit, step, state] / total
            loglik[fit] += np.log(total)

        for step in range(steps - 1, -1, -1):
            for source in range(states):
                if step == steps - 1 or first[step + 1]:
                    posterior[fit, step, source] = filtered[step, source]
                    continue
                for state in range(states):
                    if predicted[step + 1, state] > 0:
                        came_from = filtered[step, source] * transition[fit, source, state] / predicted[step + 1, state]
                        moves[fit, source, state] += came_from * posterior[fit, step + 1, state]
                        posterior[fit, step, source] += came_from * posterior[fit, step + 1, state]
    return loglik, posterior, moves


@kernel
def forward_with_gradient(
    initial: np.ndarray,
    transition: np.ndarray,
    emission: np.ndarray,
    first: np.ndarray,
    d_initial: np.ndarray,
    d_transition: np.ndarray,
    d_emission: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood and its gradient, from a forward pass that carries the derivative of each probability."""
    fits, steps, states, parameters = d_emission.shape
    loglik, gradient = np.zeros(fits), np.zeros((fits, parameters))
    predicted, filtered = np.zeros(states), np.zeros(states)
    d_joint, d_filtered = np.zeros(states), np.zeros((states, parameters))
    for fit in range(fits):
        for step in range(steps):
            total = 0.0
            for state in range(states):
                predicted[state] = initial[fit, state] if first[step] else 0.0
                for source in range(0 if first[step] else states):
                    predicted[state] += filtered[source] * transition[fit, source, state]
                total += predicted[state] * emission[fit, step, state]
            for k in range(parameters):
                d_total = 0.0
                for state in range(states):
                    change = d_initial[fit, state, k] if first[step] else 0.0
                    for source in range(0 if first[step] else states):
                        change += d_filtered[source, k] * transition[fit, source, state]
                        change += filtered[source] * d_transition[fit, source, state, k]
                    change = change * emission[fit, step, state] + predicted[state] * d_emission[fit, step, state, k]
                    d_joint[state] = change
                    d_total += change
                for state in range(states):
                    joint = predicted[state] * emission[fit, step, state]
                    d_filtered[state, k] = (d_joint[state] - joint * d_total / total) / total
                gradient[fit, k] += d_total / total
            for state in range(states):
                filtered[state] = predicted[state] * emission[fit, step, state] / total
            loglik[fit] += np.log(total)
    return loglik, gradient

"""Splitting a genome's bins between a high and a low level of heterozygosity, by the likeliest path of a chain."""

from typing import NamedTuple

import numpy as np

from hbdseg.compiled import helper, kernel

TELLING_GAIN = 6.0  # in log-likelihood, beyond the cost of its switches
_SWITCH_COST = 4.5  # in log-likelihood: about one switch in 90 bins
_BIN_VARIANCE = 0.4  # of the log odds of a bin's true level, since genealogies differ from bin to bin
_LEAST_RATIO = 0.01  # of the two levels, so that one error does not end a low stretch
_MOSTLY_LOW = 0.6
_ROUNDS = 8


class Split(NamedTuple):
    is_low: np.ndarray  # bool, for each bin
    high: float  # heterozygotes for each call
    low: float
    gain: float  # in log-likelihood over one level

    @classmethod
    def of_one_level(cls, hets: np.ndarray, calls: np.ndarray) -> "Split":
        mean = hets.sum() / max(calls.sum(), 1)
        return cls(np.zeros(len(hets), bool), mean, mean, 0.0)

    @property
    def ratio(self) -> float:
        """Rounded, so that a ratio that was held at its limit equals that limit."""
        return round(self.low / self.high, 9) if self.high else 1.0

    @property
    def well_inside(self) -> np.ndarray:
        """The low bins between two others, which cannot hold the end of a stretch."""
        padded = np.pad(self.is_low, 1, mode="edge")
        return padded[:-2] & self.is_low & padded[2:]


def split_levels(hets: np.ndarray, calls: np.ndarray, usual: float, highest_ratio: float) -> Split:
    """The best split whose low level is at most this share of the high one. `usual` is the level to expect.

    It is sought from the mean as the high level and, if that is well under the usual one, from that too.
    """
    is_low = np.zeros(len(hets), np.bool_)
    return Split(is_low, *_best_split(hets, calls, float(usual), highest_ratio, is_low))


@helper
def _loglik(hets: float, calls: float, level: float) -> float:
    return hets * np.log(level) - calls * level


@helper
def _likeliest_path(hets: np.ndarray, calls: np.ndarray, high: float, low: float, lead: np.ndarray) -> None:
    """Viterbi's forward pass for two states: `lead` gets how far the best low path is ahead at each bin."""
    per_het, per_call, ahead = np.log(low / high), high - low, 0.0
    for number in range(len(hets)):
        ahead = min(max(ahead, -_SWITCH_COST), _SWITCH_COST) + hets[number] * per_het + calls[number] * per_call
        lead[number] = ahead


@helper
def _refine(
    hets: np.ndarray, calls: np.ndarray, high: float, low: float, highest_ratio: float, lead: np.ndarray
) -> tuple[float, float, float]:
    """Take turns at finding the path and the levels. Returns the levels and the gain; `lead` is 1 on the low path."""
    gain = 0.0
    for _ in range(_ROUNDS):
        _likeliest_path(hets, calls, high, low, lead)
        all_hets = all_calls = low_hets = low_calls = 0.0
        state, switches = lead[-1] > 0, 0
        for number in range(len(hets) - 1, -1, -1):
            if abs(lead[number]) > _SWITCH_COST and state != (lead[number] > 0):
                state, switches = not state, switches + 1
            lead[number] = state
            all_hets, all_calls = all_hets + hets[number], all_calls + calls[number]
            low_hets, low_calls = low_hets + state * hets[number], low_calls + state * calls[number]
        if low_calls == 0 or low_hets >= all_hets:
            return high, low, 0.0
        high = (all_hets - low_hets) / (all_calls - low_calls)
        low = min(max(low_hets / low_calls, _LEAST_RATIO * high), highest_ratio * high)
        two = _loglik(all_hets - low_hets, all_calls - low_calls, high) + _loglik(low_hets, low_calls, low)
        before, gain = gain, two - switches * _SWITCH_COST - _loglik(all_hets, all_calls, all_hets / all_calls)
        if abs(gain - before) < 0.1:
            break
    return high, low, gain


@kernel
def _best_split(
    all_hets: np.ndarray, all_calls: np.ndarray, usual: float, highest_ratio: float, is_low: np.ndarray
) -> tuple[float, float, float]:
    """Fill `is_low`, and return the two levels and the gain."""
    hets, calls, path = np.empty(len(is_low)), np.empty(len(is_low)), np.empty(len(is_low))
    total_hets = total_calls = 0.0
    for number in range(len(is_low)):
        total_hets, total_calls = total_hets + all_hets[number], total_calls + all_calls[number]
    mean = total_hets / max(total_calls, 1.0)
    usual, best = max(usual, mean), (mean, mean, 0.0)
    # A bin with many calls tells less than their number says, and a cluster of false hets tells no more than any bin.
    for number in range(len(is_low)):
        weight = 1 / (1 + _BIN_VARIANCE * max(1 - usual, 0.25) ** 2 * usual * all_calls[number])
        hets[number] = weight * min(all_hets[number], 2 * usual * all_calls[number] + 1)
        calls[number] = weight * all_calls[number]
    for start in range((mean > 0) + (0 < mean < _MOSTLY_LOW * usual)):
        high = usual if start else mean
        found = _refine(hets, calls, high, min(mean, highest_ratio * high), highest_ratio, path)
        if found[2] > best[2]:
            best = found
            for number in range(len(is_low)):
                is_low[number] = path[number] > 0
    return best

"""The three general examples of the QNEM paper (Foulon, Truong, Leutenegger & Perdry, hal-04685772)."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from examples.hmm import Discrete, Gaussian, Hmm, SensitivityHmm, Table

UMBRELLA_DAYS = "NNUUUUUUUNUUUNUUNNNNNNNNNUNNNNNNNUNNNUUUNUUNUUNUUUUUNUUU"
ERUPTIONS = np.loadtxt(Path(__file__).with_name("faithful.txt")).ravel()

DRY, RAINY = NO_UMBRELLA, UMBRELLA = range(2)
SHORT, LONG, STABLE_LONG = range(3)
GEYSER = Table([{STABLE_LONG: "a", LONG: None}, {SHORT: None}, {STABLE_LONG: "b", SHORT: None}])


class Example(NamedTuple):
    problem: Hmm
    start_ranges: Sequence[tuple[float, float]]

    def random_starts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        low, high = np.transpose(self.start_ranges)
        return rng.uniform(low, high, (count, len(low)))


def umbrella(kind: type[Hmm] = SensitivityHmm) -> Example:
    """The weather changes with probability a, and the umbrella belies it with probability b."""
    weather = Table([{RAINY: "a", DRY: None}, {DRY: "a", RAINY: None}])
    seen = Discrete([{UMBRELLA: "b", NO_UMBRELLA: None}, {NO_UMBRELLA: "b", UMBRELLA: None}])
    return Example(kind(weather, seen, [np.array(["NU".index(day) for day in UMBRELLA_DAYS])]), [(0, 1)] * 2)


def dichotomised_geyser(kind: type[Hmm] = SensitivityHmm) -> Example:
    """An eruption lasts 3 minutes or more with probability c, d or e, according to the state."""
    lasting = Discrete([{1: name, 0: None} for name in "cde"])
    return Example(kind(GEYSER, lasting, [(ERUPTIONS >= 3).astype(int)]), [(0, 1)] * 5)


def continuous_geyser(kind: type[Hmm] = SensitivityHmm) -> Example:
    return Example(kind(GEYSER, Gaussian(3), [ERUPTIONS]), [(0, 1)] * 2 + [(0, 6)] * 3 + [(1, 3)] * 3)


EXAMPLES = {"umbrella": umbrella, "dichotomised": dichotomised_geyser, "continuous": continuous_geyser}

"""The three models, as settings of the one kernel: which parameters are fitted, from where, and within what bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hbdseg.model.kernel import ARTEFACT, CHANCE, LAYERS
from hbdseg.optimize import Stopping

LEAST_SHARE = 1e-7  # stands for 0, from which EM could not move
LEAST_A = 0.03  # per cM; even selfing gives 0.04
TYPICAL_A = 0.07  # per cM, for the offspring of cousins
BACKGROUND_RATE = 5.5  # per cM
# At f = 0 the posterior would be 0 everywhere, whatever the calls. This leaves a doubtful region some probability.
LEAST_DECODED_F = 2e-4
OLDEST_HBD_CLASS = 64  # per Morgan; older classes of the ages model count as background

# The windowed models leave a large constant out of the likelihood, so a relative tolerance would mean nothing.
_WINDOWED_STOPPING = Stopping(relative=0.0, absolute=0.01, max_iterations=2000)


class Parameter(NamedTuple):
    name: str
    row: int  # in the kernel's parameter array
    start: float
    low: float
    high: float


@dataclass(frozen=True)
class Model:
    name: str
    rates: tuple[float, ...]  # per cM, for each layer
    hbd_layers: int  # the layers after these are background
    fitted: tuple[Parameter, ...]
    stopping: Stopping
    artefact: float = 0.0  # its value where it is not fitted

    @property
    def windowed(self) -> bool:
        return self.name != "classic"

    @property
    def fits_a(self) -> bool:
        """Then the first two parameters are f and a."""
        return self.name != "ages"

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.fitted]

    def values(self, field: str) -> np.ndarray:
        return np.array([getattr(parameter, field) for parameter in self.fitted])


# The upper bounds keep each mixture to its job. Without them a distant start can call most of a genome HBD.
_MIXTURES = (Parameter("artefact", ARTEFACT, 0.01, 1e-4, 0.05), Parameter("chance", CHANCE, 0.07, 1e-4, 0.5))


def default_model() -> Model:
    fitted = (
        Parameter("f", LAYERS + 2, 0.02, LEAST_SHARE, 1 - LEAST_SHARE),
        Parameter("a", LAYERS, TYPICAL_A, LEAST_A, 0.5),
        Parameter("background", LAYERS + 3, 0.08, 1e-4, 0.5),
        *_MIXTURES,
    )
    return Model("default", (TYPICAL_A, BACKGROUND_RATE), 1, fitted, _WINDOWED_STOPPING)


def classic_model(epsilon: float | None) -> Model:
    """With a step for each marker, the kernel's artefact share is the error rate."""
    fitted = (
        Parameter("f", LAYERS + 1, 0.05, LEAST_SHARE, 1 - LEAST_SHARE),
        Parameter("a", LAYERS, 0.5, 1e-3, 1e3),
        *([Parameter("epsilon", ARTEFACT, 0.005, LEAST_SHARE, 0.25)] if epsilon is None else []),
    )
    return Model("classic", (TYPICAL_A,), 1, fitted, Stopping(), epsilon or 0.0)


def ages_model(rates_per_morgan: Sequence[float]) -> Model:
    layers = len(rates_per_morgan)
    shares = tuple(
        Parameter(
            f"g{rate / 2:g}", LAYERS + layers + layer, 0.01, LEAST_SHARE, 0.999 if rate <= OLDEST_HBD_CLASS else 0.5
        )
        for layer, rate in enumerate(rates_per_morgan)
    )
    hbd_layers = max(1, sum(rate <= OLDEST_HBD_CLASS for rate in rates_per_morgan))
    rates = tuple(rate / 100 for rate in rates_per_morgan)
    return Model("ages", rates, hbd_layers, (*shares, *_MIXTURES), _WINDOWED_STOPPING)


def highest_a(hbd_share: np.ndarray) -> np.ndarray:
    """The default model's bound on a, given the share of a genome that is plainly HBD.

    Many short segments are inbreeding in a breed, which has long ones too, but in an outbred genome they are the tail
    of the background.
    """
    return 0.08 + 3 * hbd_share


def generations_reached(model: Model, theta: np.ndarray) -> np.ndarray:
    """How far back HBD reaches: the age whose mean segment is as likely to be taken for background as for HBD."""
    if not model.fits_a:
        return np.full(len(theta), 50 * model.rates[model.hbd_layers - 1])
    f, a, background = theta[:, :3].T
    cm = np.log(np.maximum(background, 0.05) * BACKGROUND_RATE**2 / (f * a * a)) / (BACKGROUND_RATE - a)
    return np.rint(50 / np.maximum(cm, 0.5))

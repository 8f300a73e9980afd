"""The three models, as settings of the one kernel. Whatever differs between them, the model itself answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hbdseg.model.kernel import ARTEFACT, CHANCE, LAYERS
from hbdseg.model.m_step import ChainCounts, RatePrior, maximise_f_and_a
from hbdseg.optimize import Stopping
from hbdseg.settings import Settings

LEAST_SHARE = 1e-7  # stands for 0, from which EM could not move
LEAST_A = 0.03  # per cM; even selfing gives 0.04
TYPICAL_A = 0.07  # per cM, for the offspring of cousins
BACKGROUND_RATE = 5.5  # per cM
# At f = 0 the posterior would be 0 everywhere, whatever the calls. This leaves a doubtful region some probability.
LEAST_DECODED_F = 2e-4
_HIGHEST_START, _LINE_BACKGROUND = 0.95, 0.15
OLDEST_HBD_CLASS = 64  # per Morgan; older classes of the ages model count as background

Bounds = tuple[np.ndarray, np.ndarray]  # the lower and the upper ones


class Parameter(NamedTuple):
    name: str
    row: int  # in the kernel's parameter array
    start: float
    low: float
    high: float


# The upper bounds keep each mixture to its job. Without them a distant start can call most of a genome HBD.
_MIXTURES = (Parameter("artefact", ARTEFACT, 0.01, 1e-4, 0.05), Parameter("chance", CHANCE, 0.07, 1e-4, 0.5))


class Model(ABC):
    """In the methods, `theta` has a row of the fitted parameters for each sample."""

    rates: tuple[float, ...]  # per cM, for each layer
    fitted: tuple[Parameter, ...]
    a_bounds: tuple[float, float]
    hbd_layers = 1  # the layers after these are background
    classes: tuple[str, ...] = ()  # the columns of classes.tsv, if the model has any
    artefact = 0.0  # its value where it is not fitted
    windowed = True  # a step is a window, whose evidence holds the error rate; otherwise it is a marker
    precision: type[np.floating] = np.float32  # of the kernel
    # Windows leave a large constant out of the likelihood, so a relative tolerance would mean nothing.
    stopping = Stopping(relative=0.0, absolute=0.01, max_iterations=2000)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.fitted]

    def values(self, field: str) -> np.ndarray:
        """One field of `Parameter`, for each that is fitted."""
        return np.array([getattr(parameter, field) for parameter in self.fitted])

    def starts(self, hbd_share: np.ndarray) -> np.ndarray:
        """Where to begin, given a guess at each sample's share of HBD. The first parameter is the first layer's."""
        theta = np.tile(self.values("start"), (len(hbd_share), 1))
        theta[:, 0] = np.clip(hbd_share, theta[:, 0], _HIGHEST_START)
        return theta

    def upper_bounds(self, inbred_line: np.ndarray) -> np.ndarray:
        """For each sample. In a line, the other states could else turn so homozygous as to take the place of HBD."""
        first_share = LAYERS + len(self.rates)
        rows, upper = self.values("row"), self.values("high")
        outside_hbd = (rows == CHANCE) | (rows >= first_share + self.hbd_layers)
        return np.where(inbred_line[:, None] & outside_hbd, np.minimum(upper, _LINE_BACKGROUND), upper)

    def kernel_parameters(self, theta: np.ndarray) -> np.ndarray:
        """The kernel's parameter array, of shape (rows, samples)."""
        parameters = np.zeros((LAYERS + 2 * len(self.rates), len(theta)))
        parameters[ARTEFACT] = self.artefact
        parameters[LAYERS : LAYERS + len(self.rates)] = np.array(self.rates)[:, None]
        parameters[[parameter.row for parameter in self.fitted]] = theta.T
        return parameters

    @abstractmethod
    def allow_for_rates(
        self, theta: np.ndarray, gradient: np.ndarray, em_step: np.ndarray, counts: ChainCounts, bounds: Bounds
    ) -> None:
        """Mend a gradient and an EM step that took every parameter for a share. Here arrays are (fitted, samples)."""

    @abstractmethod
    def f_and_a(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The HBD share and the segment rate, as reported."""

    @abstractmethod
    def with_f_and_a(self, theta: np.ndarray, f: float, a: float) -> np.ndarray:
        """A copy of theta with another f and a."""

    def log_prior(self, theta: np.ndarray) -> np.ndarray:
        """What is added to the log-likelihood while fitting."""
        return np.zeros(len(theta))

    def for_decoding(self, theta: np.ndarray) -> np.ndarray:
        """The parameters at which the posterior is computed, given the fitted ones."""
        return theta

    def sample_columns(self, theta: np.ndarray, layers: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """What only this model says of each sample.

        `layers` is the kernel's posterior, and `weights` each autosomal window's share of the map.
        """
        return {}

    def segment_columns(self, layers: np.ndarray, segments: np.ndarray) -> dict[str, np.ndarray]:
        """Likewise for segments, given as rows of first step, end step and lane."""
        return {}


class _FreeRateModel(Model):
    """One HBD layer, whose share f and rate a are the first two parameters."""

    prior = RatePrior(switches=0, cm=0)

    def log_prior(self, theta: np.ndarray) -> np.ndarray:
        return self.prior.log_density(theta[:, 1])

    def kernel_parameters(self, theta: np.ndarray) -> np.ndarray:
        parameters = super().kernel_parameters(theta)
        # Entering HBD also ends a background stretch. Adding its rate keeps the layers apart in the M-step.
        parameters[LAYERS + 1 : LAYERS + len(self.rates)] += theta[:, 0] * theta[:, 1]
        return parameters

    def allow_for_rates(
        self, theta: np.ndarray, gradient: np.ndarray, em_step: np.ndarray, counts: ChainCounts, bounds: Bounds
    ) -> None:
        (f, a), by_entry = theta[:2], counts.by_rate[1:].sum(axis=0)
        gradient[0] += a * by_entry
        gradient[1] = counts.by_rate[0] + f * by_entry
        em_step[:2] = maximise_f_and_a(theta, gradient, counts, self.prior, *bounds)
        gradient[1] += self.prior.switches / a - self.prior.cm

    def f_and_a(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return theta[:, 0], theta[:, 1]

    def with_f_and_a(self, theta: np.ndarray, f: float, a: float) -> np.ndarray:
        changed = theta.copy()
        changed[:, :2] = f, a
        return changed


class DefaultModel(_FreeRateModel):
    """HBD and a background of short homozygous stretches, on windows."""

    rates = (TYPICAL_A, BACKGROUND_RATE)
    a_bounds = (LEAST_A, 1.5)
    # Worth half a segment. Without it, a few short stretches of background pull an outbred sample's a far up.
    prior = RatePrior(switches=1, cm=1 / TYPICAL_A)
    fitted = (
        Parameter("f", LAYERS + 2, 0.02, LEAST_SHARE, 1 - LEAST_SHARE),
        Parameter("a", LAYERS, TYPICAL_A, *a_bounds),
        Parameter("background", LAYERS + 3, 0.08, 1e-4, 0.5),
        *_MIXTURES,
    )

    def for_decoding(self, theta: np.ndarray) -> np.ndarray:
        decoded = theta.copy()
        decoded[decoded[:, 0] < LEAST_DECODED_F, :2] = LEAST_DECODED_F, TYPICAL_A
        return decoded

    def sample_columns(self, theta: np.ndarray, layers: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        f, a, background = theta[:, :3].T
        # A homozygous stretch of this length is as likely to be background as HBD.
        cm = np.log(np.maximum(background, 0.05) * BACKGROUND_RATE**2 / (f * a * a)) / (BACKGROUND_RATE - a)
        shares = _layer_shares(layers, weights, len(theta))
        return {"background": shares[:, 1:].sum(axis=1), "generations": np.rint(50 / np.maximum(cm, 0.5))}


class ClassicModel(_FreeRateModel):
    """Leutenegger's model. With a step for each marker, the kernel's artefact share is the error rate."""

    rates = (TYPICAL_A,)
    a_bounds = (1e-3, 1e3)
    windowed = False
    precision = np.float64  # a switch between two markers can be less likely than single precision tells
    stopping = Stopping()

    def __init__(self, epsilon: float | None) -> None:
        self.artefact = epsilon or 0.0
        self.fitted = (
            Parameter("f", LAYERS + 1, 0.05, LEAST_SHARE, 1 - LEAST_SHARE),
            Parameter("a", LAYERS, 0.5, *self.a_bounds),
            *([Parameter("epsilon", ARTEFACT, 0.005, LEAST_SHARE, 0.25)] if epsilon is None else []),
        )


class AgesModel(Model):
    """A layer of fixed rate for each age of ancestors. Its first parameters are the layers' shares."""

    def __init__(self, rates_per_morgan: Sequence[float]) -> None:
        self.generations = np.array(rates_per_morgan) / 2
        self.rates = tuple(rate / 100 for rate in rates_per_morgan)
        self.a_bounds = (LEAST_A, self.rates[-1])
        self.hbd_layers = max(1, sum(rate <= OLDEST_HBD_CLASS for rate in rates_per_morgan))
        shares = (
            Parameter(f"g{rate / 2:g}", row, 0.01, LEAST_SHARE, 0.999 if rate <= OLDEST_HBD_CLASS else 0.5)
            for row, rate in enumerate(rates_per_morgan, LAYERS + len(self.rates))
        )
        self.fitted = (*shares, *_MIXTURES)
        self.classes = tuple(self.names[: len(self.rates)])

    def allow_for_rates(
        self, theta: np.ndarray, gradient: np.ndarray, em_step: np.ndarray, counts: ChainCounts, bounds: Bounds
    ) -> None:
        """Its rates are fixed, so there is nothing to mend."""

    def f_and_a(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the two-state chain with the same share and number of HBD segments."""
        shares = theta[:, : self.hbd_layers]
        passed = np.cumprod(1 - shares, axis=1)
        classes = shares * passed / (1 - shares)
        f = 1 - passed[:, -1]
        return f, (classes * self.rates[: self.hbd_layers]).sum(axis=1) / f

    def with_f_and_a(self, theta: np.ndarray, f: float, a: float) -> np.ndarray:
        """Only f = 0 has a meaning here, since no one mix of ages stands for another f."""
        changed = theta.copy()
        changed[:, : self.hbd_layers] = f
        return changed

    def sample_columns(self, theta: np.ndarray, layers: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        shares = _layer_shares(layers, weights, len(theta))
        return {
            "background": shares[:, self.hbd_layers :].sum(axis=1),
            "generations": np.full(len(theta), 50 * self.rates[self.hbd_layers - 1]),
            "classes": shares,
        }

    def segment_columns(self, layers: np.ndarray, segments: np.ndarray) -> dict[str, np.ndarray]:
        classes = [layers[first:end, : self.hbd_layers, lane].sum(axis=0).argmax() for first, end, lane in segments]
        return {"generations": self.generations[np.array(classes, int)]}


def _layer_shares(layers: np.ndarray, weights: np.ndarray, samples: int) -> np.ndarray:
    """(samples, layers): the share of the autosomal map in each layer."""
    # Summing along the windows keeps each lane's order of additions, whatever else is in the batch.
    return np.einsum("w,wkl->kl", weights, layers[: len(weights)])[:, :samples].T.astype(float)


def choose_model(settings: Settings) -> Model:
    if settings.model == "classic":
        return ClassicModel(settings.epsilon)
    return AgesModel(settings.rates) if settings.model == "ages" else DefaultModel()

"""The samples of a cohort, and all that is settled about them before any chromosome is inherited."""

from dataclasses import dataclass

import numpy as np

from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.people.anomalies import Anomaly
from hbdseg.simulate.people.locus import Disease
from hbdseg.simulate.people.pedigree import Pedigree
from hbdseg.simulate.settings import TRIO, Simulation


@dataclass(frozen=True)
class SimulatedPeople:
    settings: Simulation
    pedigree: Pedigree
    disease: Disease
    anomalies: list[Anomaly]
    depths: np.ndarray  # by sample: the mean

    @property
    def names(self) -> np.ndarray:
        if self.settings.trios:
            return np.array([f"{trio}_{role}" for trio in self.trio_names for role in TRIO])
        return np.array(numbered("S", self.settings.samples))

    @property
    def trio_names(self) -> list[str]:
        return numbered("T", self.settings.samples // len(TRIO))

    def anomalies_on(self, chromosome: Chromosome) -> list[Anomaly]:
        return [anomaly for anomaly in self.anomalies if anomaly.chromosome is chromosome]


def numbered(prefix: str, count: int) -> list[str]:
    """Names of one length, so that they sort in order."""
    return [f"{prefix}{number + 1:0{len(str(count))}d}" for number in range(count)]

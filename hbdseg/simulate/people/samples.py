"""The samples of a cohort, and all that is settled about them before any chromosome is inherited."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.people.anomalies import Anomaly
from hbdseg.simulate.people.locus import Disease
from hbdseg.simulate.people.pedigree import Pedigree
from hbdseg.simulate.settings import PARENTS, Simulation


@dataclass(frozen=True)
class SimulatedPeople:
    settings: Simulation
    pedigree: Pedigree
    disease: Disease
    anomalies: list[Anomaly]
    depths: np.ndarray  # by sample: the mean

    @cached_property
    def names(self) -> np.ndarray:
        if not self.settings.trios:
            return np.array(numbered("S", self.settings.samples))
        roles = [*PARENTS, *(numbered("child", self.settings.siblings) if self.settings.siblings > 1 else ["child"])]
        families = numbered("T", self.settings.samples // len(roles))
        return np.array([f"{family}_{role}" for family in families for role in roles])

    @cached_property
    def families(self) -> np.ndarray:
        """In trios, the part of each name that the family shares."""
        return np.char.partition(self.names, "_")[:, 0]

    def parent_names(self, role: str) -> np.ndarray:
        """Each sample's father or mother, or None if they are no sample."""
        named = np.char.add(self.families, f"_{role}").astype(object)
        named[~(self.pedigree.is_child & self.settings.trios)] = None
        return named

    def anomalies_on(self, chromosome: Chromosome) -> list[Anomaly]:
        return [anomaly for anomaly in self.anomalies if anomaly.chromosome is chromosome]


def numbered(prefix: str, count: int) -> list[str]:
    """Names of one length, so that they sort in order."""
    return [f"{prefix}{number + 1:0{len(str(count))}d}" for number in range(count)]

"""Stretches that a sample does not have once from each parent: uniparental disomies and deletions."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.people import descent
from hbdseg.simulate.people.descent import END, MEIOSES, SAMPLE, START, Meioses
from hbdseg.simulate.people.pedigree import Pedigree
from hbdseg.simulate.settings import Simulation

DELETION = "deletion"
_LONGEST_OVER_SHORTEST = 4
_SWITCHES_PER_CM = 2 / 100  # a crossover in either of two copies turns one kind of disomy into the other


class AnomalyPart(NamedTuple):
    start: int
    end: int
    kind: str  # iso, hetero or DELETION


@dataclass(frozen=True)
class Anomaly:
    """In this stretch, all that the sample has comes from one parent."""

    sample: int
    chromosome: Chromosome
    side: int  # that parent: 0 for the mother, 1 for the father
    start: int
    end: int
    first_kind: str
    switches: np.ndarray  # bp: where isodisomy turns into heterodisomy, or back

    def parts(self) -> list[AnomalyPart]:
        edges = [self.start, *self.switches, self.end]
        kinds = (self.first_kind, "hetero" if self.first_kind == "iso" else "iso")
        return [AnomalyPart(edges[i], edges[i + 1], kinds[i % 2]) for i in range(len(edges) - 1)]


def draw_anomalies(
    pedigree: Pedigree, autosomes: list[Chromosome], settings: Simulation, rng: np.random.Generator
) -> list[Anomaly]:
    """At most one for each child, in order of sample. The kinds of disomy take turns."""
    children = rng.permutation(np.flatnonzero(pedigree.is_child))
    disomies = round(settings.disomies * len(children))
    deletions = round((settings.disomies + settings.deletions) * len(children)) - disomies
    kinds = [*np.resize(settings.disomy_kinds, disomies), *[DELETION] * deletions]
    anomalies = [
        _draw_anomaly(child, str(kind), autosomes[rng.integers(len(autosomes))], settings, rng)
        for child, kind in zip(children, kinds, strict=False)
    ]
    return sorted(anomalies, key=lambda anomaly: anomaly.sample)


def _draw_anomaly(
    sample: int, kind: str, chromosome: Chromosome, settings: Simulation, rng: np.random.Generator
) -> Anomaly:
    if kind == DELETION:
        start, end = _draw_stretch(chromosome, settings.deletion_mb, rng)
    elif rng.random() < settings.whole_share:
        start, end = chromosome.start, chromosome.end
    else:
        start, end = _draw_stretch(chromosome, settings.disomy_mb, rng)
    switches = np.zeros(0, np.int64)
    if kind == "both":
        kind = str(rng.choice(["iso", "hetero"]))
        first_cm, last_cm = chromosome.to_cm(np.array([start, end]))
        count = max(rng.poisson(_SWITCHES_PER_CM * (last_cm - first_cm)), 1)
        switches = np.unique(chromosome.to_bp(rng.uniform(first_cm, last_cm, count)).clip(start + 1, end - 1))
    return Anomaly(sample, chromosome, int(rng.integers(2)), start, end, kind, switches)


def _draw_stretch(chromosome: Chromosome, shortest_mb: float, rng: np.random.Generator) -> tuple[int, int]:
    """A stretch of log-uniform length, to which a centromere adds nothing. It is all of too short a chromosome."""
    covered = np.append(0, np.cumsum(np.diff(chromosome.callable)))
    length = min(1e6 * shortest_mb * _LONGEST_OVER_SHORTEST ** rng.random(), covered[-1])
    offset = rng.uniform(0, covered[-1] - length)
    start, end = np.interp([offset, offset + length], covered.repeat(2)[1:-1], chromosome.callable.ravel())
    return int(start), int(end)


def plant(pieces: np.ndarray, anomaly: Anomaly, pedigree: Pedigree, meioses: Meioses) -> np.ndarray:
    """The pieces of the anomaly's chromosome, with those in its stretch replaced."""
    inside = _clip(_from_one_parent(anomaly, pedigree, meioses), anomaly.start, anomaly.end)
    inside[:, SAMPLE] = anomaly.sample
    if anomaly.first_kind == DELETION:
        inside[:, MEIOSES] = 0  # one copy is homozygous, but not HBD
    earlier, own, later = np.split(pieces, np.searchsorted(pieces[:, SAMPLE], [anomaly.sample, anomaly.sample + 1]))
    before, after = _clip(own, 0, anomaly.start), _clip(own, anomaly.end, anomaly.chromosome.end)
    return np.concatenate([earlier, before, inside, after, later])


def _from_one_parent(anomaly: Anomaly, pedigree: Pedigree, meioses: Meioses) -> np.ndarray:
    """The pieces of an imagined sibling who has the sample's own copy from that parent, and a second one from them."""
    kept = 2 * pedigree.individual[anomaly.sample] + anomaly.side
    crossovers = meioses.crossovers_of(kept)
    second_crossovers = np.sort(np.append(crossovers, anomaly.switches))
    sides = meioses.first_side[kept] ^ np.array([0, anomaly.first_kind == "hetero"])
    with_sibling = replace(
        pedigree,
        parent=np.append(pedigree.parent, [pedigree.parent[kept]] * 2),
        male=np.append(pedigree.male, False),
        individual=np.array([len(pedigree.male)]),
    )
    with_their_meioses = Meioses(
        np.append(meioses.first_side, sides),
        np.append(meioses.offsets, meioses.offsets[-1] + np.cumsum([len(crossovers), len(second_crossovers)])),
        np.concatenate([meioses.crossovers, crossovers, second_crossovers]),
    )
    return descent.inherit(with_sibling, anomaly.chromosome, with_their_meioses)


def _clip(pieces: np.ndarray, start: int, end: int) -> np.ndarray:
    clipped = pieces.copy()
    clipped[:, [START, END]] = pieces[:, [START, END]].clip(start, end)
    return clipped[clipped[:, START] < clipped[:, END]]

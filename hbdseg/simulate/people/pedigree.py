"""One pedigree that holds every sample and all their ancestors.

Individual i carries haplotype 2i from its mother and 2i + 1 from its father. Parents come before their children.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np

from hbdseg.errors import UsageError
from hbdseg.simulate.settings import PARENTS, SELFED, Simulation

Couple = tuple[int, int]  # mother, father
UNKNOWN = -1


@dataclass(frozen=True)
class Pedigree:
    parent: np.ndarray  # by haplotype: the individual that passed it on, or UNKNOWN for a founder's
    male: np.ndarray  # by individual
    individual: np.ndarray  # this and the rest: by sample
    mating: np.ndarray
    population: np.ndarray
    family: np.ndarray  # the same for samples that may share ancestors
    expected_f: np.ndarray
    is_child: np.ndarray  # false for the parents in a trio


class _PedigreeBuilder:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.parents: list[Couple] = []
        self.male: list[bool] = []
        # The last generation of the closed population, if there is one: families take their founders from it.
        self.stock = range(0)
        self.stock_kinship = np.zeros((0, 0))
        self.unused: dict[bool, list[int]] = {}

    def child(self, couple: Couple, male: bool | None = None) -> int:
        """Add a child of this couple, of random sex unless one is given, and return its number."""
        self.parents.append(couple)
        self.male.append(self.rng.random() < 0.5 if male is None else male)
        return len(self.male) - 1

    def close_population(self, size: int, generations: int) -> None:
        """Mate at random, half of each generation male, up to the parents of generation `generations`."""
        females = size // 2
        members = [self.child((UNKNOWN, UNKNOWN), i >= females) for i in range(size)]
        kinship = np.eye(size) / 2
        for _ in range(generations - 1):
            mothers, fathers = self.rng.integers(females, size=size), self.rng.integers(females, size, size=size)
            members = [self.child((members[mothers[i]], members[fathers[i]]), i >= females) for i in range(size)]
            inbreeding = kinship[mothers, fathers]
            with_parents = (kinship[mothers] + kinship[fathers]) / 2
            kinship = (with_parents[:, mothers] + with_parents[:, fathers]) / 2
            np.fill_diagonal(kinship, (1 + inbreeding) / 2)
        self.stock, self.stock_kinship = range(members[0], members[-1] + 1), kinship

    def founder(self, male: bool) -> int:
        """A new unrelated individual or, in a closed population, a member that this family has not used yet."""
        if not self.stock:
            return self.child((UNKNOWN, UNKNOWN), male)
        if not self.unused[male]:
            raise UsageError("--closed-size is too small to found this pedigree; 14 is enough for any")
        return self.unused[male].pop(self.rng.integers(len(self.unused[male])))

    def pair(self, one: int, other: int | None = None) -> Couple:
        """A couple of `one` and `other`, or of `one` and a new founder."""
        other = self.founder(not self.male[one]) if other is None else other
        return (other, one) if self.male[one] else (one, other)

    def sister_and_brother(self, couple: Couple | None = None) -> Couple:
        couple = couple or self.pair(self.founder(False))
        return self.child(couple, False), self.child(couple, True)

    def couple(self, mating: str) -> Couple:
        """The parents of a sample, with ancestors of their own."""
        self.unused = {male: [i for i in self.stock if self.male[i] == male] for male in (False, True)}
        if mating.startswith(SELFED):
            plant = self.founder(False)
            for _ in range(int(mating.removeprefix(SELFED)) - 1):
                plant = self.child((plant, plant))
            return plant, plant
        if mating == "outbred":
            return self.pair(self.founder(False))
        if mating == "PC":
            father = self.founder(True)
            return self.child(self.pair(father), False), father
        sister, brother = self.sister_and_brother()
        if mating == "FS":
            return sister, brother
        if mating == "AV":
            return self.child(self.pair(sister), False), brother
        if mating == "2x1C":
            wife, husband = self.sister_and_brother()
            return self.child((sister, husband), False), self.child((wife, brother), True)
        lines = [sister, brother]
        for _ in range(int(mating[0]) - 1):
            lines = [self.child(self.pair(ancestor)) for ancestor in lines]
        return self.child(self.pair(lines[0]), False), self.child(self.pair(lines[1]), True)

    def kinship(self, couple: Couple) -> float:
        """The couple's coefficient of kinship, which is the expected f of their children."""

        @cache
        def between(younger: int, older: int) -> float:
            if younger < older:
                return between(older, younger)
            if younger in self.stock:
                return self.stock_kinship[younger - self.stock.start, older - self.stock.start]
            mother, father = self.parents[younger]
            if mother == UNKNOWN:
                return 0.5 * (younger == older)
            if younger == older:
                return (1 + between(mother, father)) / 2
            return (between(mother, older) + between(father, older)) / 2

        return between(*couple)


def _in_proportion(mix: dict[str, float]) -> Iterator[str]:
    """Yield the mix's names for ever, in an order that keeps their counts close to its weights at every point."""
    given = dict.fromkeys(mix, 0)
    while True:
        name = min(mix, key=lambda name: (given[name] + 0.5) / mix[name])
        given[name] += 1
        yield name


def _children_by_population(settings: Simulation) -> list[np.ndarray]:
    """Numbers for the samples other than the parents in trios, split equally."""
    if not settings.trios:
        return np.array_split(np.arange(settings.samples), len(settings.pedigrees))
    couples = settings.samples // (len(PARENTS) + settings.siblings)
    sibships = np.arange(couples * settings.siblings).reshape(couples, -1)
    return [part.ravel() for part in np.array_split(sibships, len(settings.pedigrees))]


def build_pedigree(settings: Simulation, rng: np.random.Generator) -> Pedigree:
    builder, rows = _PedigreeBuilder(rng), []
    populations = _children_by_population(settings)
    sons = settings.cases_from_locus + 1 if settings.x_linked else 0  # enough for the cases and a healthy one
    for population, (mix, members) in enumerate(zip(settings.mixes, populations, strict=True)):
        if settings.closed_size:
            builder.close_population(settings.closed_size, settings.closed_generations)
        waiting, matings = iter(members), _in_proportion(mix)
        while sibship := list(islice(waiting, settings.siblings)):
            mating = next(matings)
            couple = builder.couple(mating)
            family, f = members[0] if settings.closed_size else sibship[0], builder.kinship(couple)
            if settings.trios:
                for parent in reversed(couple):
                    rows.append((parent, "outbred", population, family, 0.0, False))
            for number in sibship:
                child = builder.child(couple, rng.random() < settings.male_share or number < sons)
                rows.append((child, mating, population, family, f, True))
    by_sample = map(np.array, zip(*rows, strict=True))
    return Pedigree(np.array(builder.parents).ravel(), np.array(builder.male), *by_sample)

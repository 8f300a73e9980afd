"""The chromosomes that are inherited, and the contigs that the VCF shows of them."""

from dataclasses import dataclass, replace

import numpy as np

from hbdseg.genome.builds import LENGTHS
from hbdseg.genome.genetic_map import bundled_map
from hbdseg.simulate.settings import AUTOSOMES, Simulation

BUILD = "GRCh37"
SCAFFOLD_CM_PER_BP = 1e-6
_CHROMOSOME_BP = 100_000_000  # scaffolds are consecutive pieces of chromosomes of about this length
_SCAFFOLD_PREFIX = "scaffold_"
_X_ONLY_BP = (2_699_520, 154_931_043)  # between the pseudoautosomal regions
_CENTROMERE_BP = 2_500_000  # a map has no point in a stretch this long only where nothing can be called


@dataclass(frozen=True)
class Chromosome:
    """Positions are 0-based bp along the chromosome. Contig i covers edges[i] to edges[i + 1]."""

    contigs: list[str]
    edges: np.ndarray
    map_bp: np.ndarray
    map_cm: np.ndarray
    callable: np.ndarray  # (intervals, 2): where variants may lie
    is_x: bool = False

    @property
    def start(self) -> int:
        return int(self.map_bp[0])

    @property
    def end(self) -> int:
        return int(self.map_bp[-1])

    @property
    def cm(self) -> float:
        return float(self.map_cm[-1])

    def to_cm(self, bp: np.ndarray) -> np.ndarray:
        return np.interp(bp, self.map_bp, self.map_cm)

    def to_bp(self, cm: np.ndarray) -> np.ndarray:
        return np.interp(cm, self.map_cm, self.map_bp).astype(np.int64)

    def locate(self, bp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The name of the contig that holds each position, and the position on it."""
        contig = np.searchsorted(self.edges, bp, "right") - 1
        return np.array(self.contigs)[contig], bp - self.edges[contig]


def build_genome(settings: Simulation, rng: np.random.Generator) -> list[Chromosome]:
    if settings.scaffolds:
        autosomes = _scaffolds(settings.scaffolds, settings.genome_mb * 1e6, rng)
        return _numbered_with_x(autosomes) if settings.numbered_x else autosomes
    return [_human(name) for name in (*AUTOSOMES, "X") if name in settings.chromosomes]


def _human(name: str) -> Chromosome:
    genetic_map = bundled_map(BUILD)[name]
    bp = np.unique(genetic_map.bp.clip(*_X_ONLY_BP) if name == "X" else genetic_map.bp)
    cm = genetic_map.to_cm(bp) - genetic_map.to_cm(bp[0])
    gaps = np.flatnonzero(np.diff(bp) > _CENTROMERE_BP)
    arms = np.column_stack([bp[np.append(0, gaps + 1)], bp[np.append(gaps, -1)]])
    return Chromosome([name], np.array([0, LENGTHS[BUILD][name]]), bp, cm, arms, name == "X")


def _scaffolds(count: int, total_bp: float, rng: np.random.Generator) -> list[Chromosome]:
    """Chromosomes that are cut into `count` scaffolds of log-normal length, as in a draft assembly."""
    weights = rng.lognormal(size=count)
    lengths = np.ceil(total_bp * weights / weights.sum()).astype(np.int64)
    groups = (np.cumsum(lengths) - lengths / 2) // (lengths.sum() / np.ceil(total_bp / _CHROMOSOME_BP))
    chromosomes = []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        chromosomes.append(_uniform([f"{_SCAFFOLD_PREFIX}{member + 1}" for member in members], lengths[members]))
    return chromosomes


def _uniform(contigs: list[str], lengths: np.ndarray) -> Chromosome:
    """A chromosome of these contigs, which recombines evenly and can be called throughout."""
    edges = np.append(0, np.cumsum(lengths))
    ends = edges[[0, -1]]
    return Chromosome(contigs, edges, ends, ends * SCAFFOLD_CM_PER_BP, ends[None])


def _numbered_with_x(autosomes: list[Chromosome]) -> list[Chromosome]:
    """Name the contigs 1, 2, 3..., and add an X of the autosomes' mean length under the next number, as PLINK does."""
    numbered = [
        replace(one, contigs=[name.removeprefix(_SCAFFOLD_PREFIX) for name in one.contigs]) for one in autosomes
    ]
    length = sum(one.end for one in autosomes) // len(autosomes)
    x = _uniform([str(int(numbered[-1].contigs[-1]) + 1)], np.array([length]))
    return [*numbered, replace(x, is_x=True)]

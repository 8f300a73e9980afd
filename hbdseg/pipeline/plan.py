"""What `decide` hands on: everything that fitting a batch needs besides the calls themselves."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import LANES, Calls, merge_repeats
from hbdseg.calls.store import Scan
from hbdseg.genome.genetic_map import ContigMap
from hbdseg.genome.windows import Grid
from hbdseg.model.fitting import Track
from hbdseg.model.models import Model
from hbdseg.model.segments import Layout
from hbdseg.settings import Settings
from hbdseg.tables.sample_sheet import SampleSheet

log = logging.getLogger(__name__)


@dataclass
class Account:
    """The choices made for the user, and the records left out."""

    choices: list[dict[str, str]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def choose(self, what: str, choice: str, why: str) -> None:
        entry = {"what": what, "choice": choice, "why": why}
        if entry not in self.choices:
            self.choices.append(entry)
            log.info("%s: %s (%s)", what[0].upper() + what[1:], choice, why)


@dataclass
class Sites:
    """The markers of files that share their samples, in genome order, and where their calls are stored."""

    scans: list[Scan]
    rows: np.ndarray | None  # of the scans laid end to end; None if all are used as they stand
    repeat_rows: np.ndarray  # further lines of a position, which are merged into the markers `repeat_of`
    repeat_of: np.ndarray
    position: np.ndarray  # uint32
    first_site: np.ndarray  # (contigs + 1,)

    @property
    def samples(self) -> list[str]:
        return self.scans[0].samples

    @property
    def name(self) -> str:
        names = list(dict.fromkeys(scan.name for scan in self.scans))
        return names[0] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")

    def stored(self, name: str) -> np.ndarray:
        """A column for every stored row."""
        columns = [scan.column(name) for scan in self.scans]
        return columns[0] if len(columns) == 1 else np.concatenate(columns)

    def pick(self, stored: np.ndarray) -> np.ndarray:
        return stored if self.rows is None or not len(stored) else stored.take(self.rows, axis=0)

    def has_plane(self, plane: int) -> bool:
        return any(scan.has_plane(plane) for scan in self.scans)

    def read(self, batch: int, likelihoods: bool = False, depths: bool = False) -> Calls:
        planes = (True, likelihoods and self.has_plane(1), depths and self.has_plane(2))
        first_rows = np.cumsum([0, *(scan.sites for scan in self.scans)])
        stored = self.scans[0].empty_calls((first_rows[-1],), planes)
        for scan, first_row in zip(self.scans, first_rows[:-1], strict=True):
            scan.read_batch(batch, stored, first_row)
        calls = Calls(*map(self.pick, stored))
        rows, sites = self.repeat_rows, self.repeat_of
        if len(calls.likelihoods):
            calls.likelihoods[sites] = 0
        while len(rows):
            first = np.append(True, sites[1:] != sites[:-1])
            merged = sites[first]
            calls.genotypes[merged] = merge_repeats(calls.genotypes[merged], stored.genotypes[rows[first]])
            rows, sites = rows[~first], sites[~first]
        return calls


class Frequencies(NamedTuple):
    ratios: np.ndarray  # as in `Markers`
    population: np.ndarray  # int64, for each sample
    known: np.ndarray  # for each population, the share of markers with a frequency
    expected_shares: np.ndarray  # of hom-ref, het and hom-alt, if the samples' alleles were paired at random
    fill_hom_ref: bool  # missing calls stand for hom-ref


@dataclass
class Cohort:
    """Samples that were genotyped together. Its autosomal markers, steps and chains come before the others."""

    sites: Sites
    first_sample: int  # in the plan
    frequencies: Frequencies
    layout: Layout
    track: Track
    windows: np.ndarray  # those of the grid that its markers reach
    contig_of_span: np.ndarray  # for each chain of the layout
    autosomal_sites: int
    haploid_on_x: np.ndarray  # each sample's count of such calls
    typical_depth: np.ndarray | None  # at each site, the sum of the first batch's depth codes
    autosomes_suffice: bool
    sex_contigs_suffice: bool


@dataclass
class Plan:
    settings: Settings
    model: Model
    samples: list[str]  # all that were read
    wanted: np.ndarray  # bool, those to fit
    sheet: SampleSheet
    contigs: list[str]  # autosomes first
    autosomes: int
    maps: list[ContigMap]
    grid: Grid
    cohorts: list[Cohort]
    sex_with_two: str  # "female" for X, "male" for Z
    account: Account
    seconds: float = 0.0

    def batches(self) -> list[tuple[Cohort, int]]:
        """Those that hold a wanted sample, in input order."""
        return [
            (cohort, batch)
            for cohort in self.cohorts
            for batch in np.unique(np.flatnonzero(self.wanted_in(cohort)) // LANES).tolist()
        ]

    def wanted_in(self, cohort: Cohort) -> np.ndarray:
        return self.wanted[cohort.first_sample : cohort.first_sample + len(cohort.sites.samples)]

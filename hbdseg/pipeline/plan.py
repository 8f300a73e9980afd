"""What `decide` hands on: everything that fitting a batch needs besides the calls themselves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import LANES
from hbdseg.cohort.account import Account
from hbdseg.cohort.batch import SampleBatch, load_batch
from hbdseg.cohort.facts import Cohort
from hbdseg.genome.genetic_map import ContigMap
from hbdseg.genome.windows import Grid
from hbdseg.model.layout import Layout
from hbdseg.model.models import Model
from hbdseg.settings import Settings
from hbdseg.tables.sample_sheet import SampleSheet


class BatchJob(NamedTuple):
    """One batch that is to be fitted."""

    cohort: Cohort
    layout: Layout
    number: int  # in its cohort


@dataclass
class Plan:
    settings: Settings
    model: Model
    samples: list[str]  # all that were read
    wanted: np.ndarray  # bool, those to fit
    kept: np.ndarray  # bool, those whose calls are kept for drawing
    sheet: SampleSheet
    contigs: list[str]  # autosomes first
    autosomes: int
    maps: list[ContigMap]
    grid: Grid
    cohorts: list[Cohort]
    layouts: list[Layout]  # for each cohort
    sex_with_two: str  # "female" for X, "male" for Z
    account: Account
    seconds: float = 0.0

    def batches(self) -> list[BatchJob]:
        """Those that hold a wanted sample, in input order."""
        jobs = []
        for cohort, layout in zip(self.cohorts, self.layouts, strict=True):
            wanted = self.wanted[cohort.first_sample :][: len(cohort.sites.samples)]
            jobs += [BatchJob(cohort, layout, number) for number in np.unique(np.flatnonzero(wanted) // LANES).tolist()]
        return jobs

    def load(self, job: BatchJob) -> SampleBatch:
        batch = load_batch(job.cohort, job.number, self.sheet.sex, self.sex_with_two, self.settings.epsilon)
        batch.copied &= self.wanted[batch.samples]  # unlike fitting, copying takes its time for each sample
        return batch

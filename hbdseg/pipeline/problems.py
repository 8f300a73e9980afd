"""Each sample's fit as a problem on its own, for trying many starting points."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hbdseg.arguments import StrPath
from hbdseg.model.fitting import BatchData, pose
from hbdseg.model.problem import HbdProblem
from hbdseg.pipeline.plan import Plan
from hbdseg.pipeline.run import scan_and_decide
from hbdseg.results.scratch import scratch_folder
from hbdseg.settings import Settings


@contextmanager
def sample_problems(paths: Sequence[StrPath], settings: Settings) -> Iterator[Iterator[tuple[str, HbdProblem]]]:
    """Yield the name and problem of each wanted sample that has enough data."""
    with scratch_folder() as scratch:
        yield _problems(scan_and_decide(paths, settings, scratch))


def _problems(plan: Plan) -> Iterator[tuple[str, HbdProblem]]:
    for job in plan.batches():
        batch = plan.load(job)
        data = BatchData.of(batch, job.cohort, job.layout)
        posed = pose(plan.model, data, plan.settings.epsilon)
        for lane in np.flatnonzero(plan.wanted[batch.samples] & batch.fittable):
            alone = HbdProblem(plan.model, job.layout.fitted, posed.evidence[:, lane], data.constant[lane])
            alone.upper = posed.upper[lane]
            yield plan.samples[batch.samples[lane]], alone

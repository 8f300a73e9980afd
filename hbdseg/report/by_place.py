"""Which close-ups `hbdseg plot` draws of which samples, and under what names."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hbdseg.errors import UsageError
from hbdseg.genome.annotation import Annotation
from hbdseg.report.closeup.one_sample import sample_at
from hbdseg.report.karyogram import karyogram
from hbdseg.report.places import Place, find_places, whole_contigs, with_margins, zoomed
from hbdseg.report.sample import SampleViews
from hbdseg.results.result import Result
from hbdseg.settings import SMALL_COHORT

EACH_SEGMENT = "segments"


def default_rows(views: SampleViews) -> list[int]:
    """The analysed samples that are drawn without being named: all of a few, or else those whose calls were kept."""
    names, chosen = views.result.samples["sample"], views.analysed.any(axis=1)
    if len(names) > SMALL_COHORT:
        calls = views.result.calls
        chosen &= names.isin([] if calls is None else calls["sample"].unique()).to_numpy()
    return np.flatnonzero(chosen).tolist()


@dataclass(frozen=True)
class Requests:
    """The places that a user asked for."""

    exact: list[Place]
    zoom_at: list[Place]
    each_segment: bool

    @classmethod
    def read(cls, result: Result, contigs: object, zoom: object, rows: list[int]) -> "Requests":
        if zoom is not None and not rows:
            raise UsageError("--zoom draws one sample at a time; name some with --samples")
        each_segment = isinstance(zoom, str) and zoom.lower() == EACH_SEGMENT
        exact = [] if contigs is None else find_places(result, contigs)
        return cls(exact, [] if zoom is None or each_segment else find_places(result, zoom, "zoom"), each_segment)

    def places_of(self, views: SampleViews, row: int) -> list[Place]:
        """Those to draw for one sample. If none was asked for, the contig of its longest segment."""
        result, segments = views.result, views.segments.of(row)
        if not (self.exact or self.zoom_at or self.each_segment):
            return [whole_contigs(result)[views.contigs[views.first_contig[row]]]]
        columns = ["chrom", "start", "end"]
        homozygous = pd.concat([segments[columns], views.runs.of(row)[columns]], ignore_index=True)
        places = self.exact + [zoomed(result, homozygous, place) for place in self.zoom_at]
        if self.each_segment:
            places += [with_margins(result, *segment) for segment in segments[columns].to_numpy()]
        return list(dict.fromkeys(places))


def sample_figures(
    views: SampleViews, row: int, requests: Requests, annotation: Annotation
) -> Iterator[tuple[str, Figure]]:
    yield "segments", karyogram(views, row)
    for place in requests.places_of(views, row):
        yield f"posterior_{place.file_name}", sample_at(views, row, place, annotation)

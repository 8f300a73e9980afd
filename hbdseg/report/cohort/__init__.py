"""The figures of a whole cohort. The page embeds them, and `hbdseg plot` saves them."""

from collections.abc import Callable, Iterator
from functools import partial

from hbdseg.analysis.length_classes import DEFAULT_CLASSES, LengthClasses
from hbdseg.report.cohort import classes, genome, inbreeding, parts, scatter
from hbdseg.report.cohort.parts import Chart
from hbdseg.report.style import house_style
from hbdseg.results.result import Result

__all__ = ["Chart", "charts"]


def charts(result: Result, length_classes: LengthClasses = DEFAULT_CLASSES) -> Iterator[Chart]:
    """Every figure that this result has the data for, and that says something for so many samples.

    `length_classes` are those of runs, in Mb.
    """
    samples = result.samples
    fitted, is_cohort = samples["f"].count(), parts.is_cohort(result)
    has_segments = bool((samples["segments"] > 0).any())
    has_runs = result.runs is not None and bool((samples["f_roh"] > 0).any())
    kinds: tuple[tuple[bool, Callable[[Result], Chart]], ...] = (
        (is_cohort, inbreeding.by_population),
        (fitted > 1 and not is_cohort and (has_segments or has_runs), genome.segments_by_sample),
        (is_cohort or (fitted > 1 and has_segments), inbreeding.by_sample),
        (has_runs, partial(classes.runs_by_length, length_classes=length_classes)),
        (has_runs and is_cohort, scatter.runs_against_length),
        (is_cohort and samples["a"].count() > 1, scatter.f_against_a),
        (has_segments and fitted > 1, classes.hbd_by_length),
        (result.classes is not None and fitted > 0, classes.hbd_by_age),
        (result.classes is not None and is_cohort, classes.ages_by_sample),
        (is_cohort and len(result.segments) > 0, genome.along_genome),
        (is_cohort and has_segments, genome.by_chromosome),
        (result.mating_types is not None and is_cohort, classes.mating_types),
    )
    for possible, draw in kinds:
        if possible:
            with house_style():
                chart = draw(result)
            yield chart

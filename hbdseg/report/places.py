"""The stretches of contigs that `--contigs` and `--zoom` ask to have drawn."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hbdseg.arguments import as_regions
from hbdseg.errors import DataError
from hbdseg.genome.contigs import counterparts
from hbdseg.results.folder import file_name
from hbdseg.results.result import Result
from hbdseg.tables.regions import parse_regions
from hbdseg.wording import some

_LEAST_MARGIN_BP = 500_000


class Place(NamedTuple):
    """A stretch of one contig, in BED coordinates."""

    contig: str
    start: int
    end: int
    whole: bool  # whether it is all of the contig that was analysed

    def __str__(self) -> str:
        return f"{self.contig}:{self.start + 1:,}-{self.end:,}"

    def part(self, start: int, end: int) -> "Place":
        """What this place has of another stretch."""
        start, end = max(start, self.start), min(end, self.end)
        return Place(self.contig, start, end, self.whole and (start, end) == (self.start, self.end))

    @property
    def file_name(self) -> str:
        """As in chr2, or chr2_1000-5000 with positions that count from 1."""
        return file_name(self.contig) + ("" if self.whole else f"_{self.start + 1}-{self.end}")


def whole_contigs(result: Result) -> dict[str, Place]:
    """Each contig, from its first analysed base to its last."""
    extents = result.posteriors.windows.groupby("chrom", sort=False).agg(start=("start", "min"), end=("end", "max"))
    return {name: Place(name, int(start), int(end), True) for name, start, end in extents.itertuples(name=None)}


def find_places(result: Result, contigs: object, keyword: str = "contigs") -> list[Place]:
    """The places that a user named as `--regions` takes them, each cut down to what was analysed."""
    regions, known = parse_regions(as_regions(keyword, contigs)), whole_contigs(result)
    windows = result.posteriors.windows
    # X may be typed as 23, and 23 as X.
    aliases = counterparts(known, regions.unmatched(known))
    aliases = {name: aliases[name] for name in windows["chrom"][~windows["autosomal"]].unique() if name in aliases}
    if unmatched := regions.unmatched([*known, *aliases.values()]):
        raise DataError(f"no contig {unmatched[0]!r} was analysed; the result has {some(known)}")
    places = []
    for name, contig in known.items():
        for first, last in regions.intervals(aliases.get(name, name)).tolist():
            place = contig.part(first, last)
            if place.start >= place.end:
                raise DataError(
                    f"nothing was analysed in the region that starts at {name}:{first + 1:,}; "
                    f"choose one within {contig}"
                )
            places.append(place)
    return places


def with_margins(result: Result, contig: str, start: int, end: int) -> Place:
    """A stretch with enough on either side to see what is usual there."""
    margin, whole = max((end - start) // 4, _LEAST_MARGIN_BP), whole_contigs(result)[contig]
    return whole.part(start - margin, end + margin)


def zoomed(result: Result, intervals: pd.DataFrame, place: Place) -> Place:
    """A place widened to the whole of the intervals that reach into it, and given margins."""
    touched = intervals.loc[within(place, intervals).index]
    return with_margins(result, place.contig, min([place.start, *touched["start"]]), max([place.end, *touched["end"]]))


def contig_with_most_hbd(result: Result) -> list[Place]:
    """The contig with the most base pairs in segments or, failing those, in runs. Empty if there are neither."""
    for intervals in (result.segments, result.runs):
        if intervals is not None and len(intervals):
            totals = (
                (intervals["end"] - intervals["start"])
                .astype(np.int64)
                .groupby(intervals["chrom"], sort=False, observed=True)
                .sum()
            )
            return [whole_contigs(result)[str(totals.idxmax())]]
    return []


def within(place: Place, intervals: pd.DataFrame) -> pd.DataFrame:
    """The rows (chrom, start, end) that reach into a place, cut off at its ends."""
    inside = (intervals["chrom"] == place.contig) & (intervals["end"] > place.start) & (intervals["start"] < place.end)
    found = intervals[inside]
    return found.assign(start=found["start"].clip(lower=place.start), end=found["end"].clip(upper=place.end))

"""The stretches of contigs that `--contigs` asks to have drawn."""

from typing import NamedTuple

import pandas as pd

from hbdseg.arguments import as_regions
from hbdseg.errors import DataError
from hbdseg.genome.contigs import some
from hbdseg.results.folder import file_name
from hbdseg.results.result import Result
from hbdseg.tables.regions import parse_regions


class Place(NamedTuple):
    """A stretch of one contig, in BED coordinates."""

    contig: str
    start: int
    end: int
    whole: bool  # whether it is all of the contig that was analysed

    @property
    def file_name(self) -> str:
        """As in chr2, or chr2_1000-5000 with positions that count from 1."""
        return file_name(self.contig) + ("" if self.whole else f"_{self.start + 1}-{self.end}")


def whole_contigs(result: Result) -> dict[str, Place]:
    """Each contig, from its first analysed base to its last."""
    extents = result.posteriors.windows.groupby("chrom", sort=False).agg(start=("start", "min"), end=("end", "max"))
    return {name: Place(name, int(start), int(end), True) for name, start, end in extents.itertuples(name=None)}


def find_places(result: Result, contigs: object) -> list[Place]:
    """The places that a user named as `--regions` takes them, each cut down to what was analysed."""
    regions, known = parse_regions(as_regions("contigs", contigs)), whole_contigs(result)
    if unmatched := regions.unmatched(known):
        raise DataError(f"no contig {unmatched[0]!r} was analysed; the result has {some(known)}")
    places = []
    for name, contig in known.items():
        for first, last in regions.intervals(name).tolist():
            start, end = max(first, contig.start), min(last, contig.end)
            if start >= end:
                raise DataError(
                    f"nothing was analysed in the region that starts at {name}:{first + 1:,}; "
                    f"choose one within {name}:{contig.start + 1:,}-{contig.end:,}"
                )
            places.append(Place(name, start, end, (start, end) == (contig.start, contig.end)))
    return places


def contig_with_most_hbd(result: Result) -> list[Place]:
    """The contig with the most base pairs in segments or, failing those, in runs. Empty if there are neither."""
    for intervals in (result.segments, result.runs):
        if intervals is not None and len(intervals):
            totals = (intervals["end"] - intervals["start"]).groupby(intervals["chrom"], sort=False).sum()
            return [whole_contigs(result)[str(totals.idxmax())]]
    return []


def within(place: Place, intervals: pd.DataFrame) -> pd.DataFrame:
    """The rows (chrom, start, end) that reach into a place, cut off at its ends."""
    inside = (intervals["chrom"] == place.contig) & (intervals["end"] > place.start) & (intervals["start"] < place.end)
    found = intervals[inside]
    return found.assign(start=found["start"].clip(lower=place.start), end=found["end"].clip(upper=place.end))

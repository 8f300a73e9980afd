"""Regions of the genome, from a BED file or typed as chr2:1,000-5,000."""

import logging
import re
from pathlib import Path

from hbdseg.arguments import Table
from hbdseg.errors import DataError, UsageError
from hbdseg.genome.regions import CONTIG_END, Regions
from hbdseg.tables.bed import bed_rows, holds_data
from hbdseg.tables.text import read_lines

log = logging.getLogger(__name__)

_POSITION = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?![^-,\s])|\d+)"
_ITEM = re.compile(rf"(?P<contig>[^,\s]+?)(?::(?P<first>{_POSITION})(?P<dash>-(?P<last>{_POSITION})?)?)?(?![^,\s])")


def read_bed(path: Table) -> Regions:
    """The intervals of a BED file. Titles, track lines and comments are passed over."""
    lines = list(read_lines(path))
    intervals = [(row.contig, row.start, row.end) for row in bed_rows(path, lines)]
    if not intervals:
        if any(map(holds_data, lines)):
            raise DataError(f"{path}: not a BED file; each line needs a contig, a start and an end")
        log.warning("%s holds no regions", path)
    return Regions(intervals)


def parse_regions(text: str | Table) -> Regions:
    """A BED file's path, or a list such as "1,chr2:1,000-5000,3:100-", whose positions are 1-based and inclusive."""
    if not isinstance(text, str):
        return read_bed(text)
    if re.search(r"\.(bed|txt|tsv|csv|xlsx?|ods)(\.gz)?$", text, re.I) or (len(text) < 255 and _is_file(Path(text))):
        return read_bed(Path(text))
    intervals, whole = [], []
    for item in _ITEM.finditer(re.sub(r"\s*[-\u2013]\s*", "-", text)):
        if item["first"] is None:
            if re.search(r":\S*\d\w*-", item["contig"]):
                raise UsageError(f"the region {item[0]} needs whole numbers of base pairs, as in chr2:1000-5000")
            intervals.append((item["contig"], 0, CONTIG_END))
            continue
        first = int(item["first"].replace(",", ""))
        last = int(item["last"].replace(",", "")) if item["last"] else CONTIG_END if item["dash"] else first
        if not first <= last <= CONTIG_END:
            raise UsageError(f"the region {item[0]} ends before it starts, or past any contig; write contig:first-last")
        intervals.append((item["contig"], max(first - 1, 0), last))
        whole.append((item[0], item["contig"]))  # as in HLA-A*01:01
    if not intervals:
        raise UsageError("no region given; write a list such as 1,chr2:1000-5000, or the path of a BED file")
    return Regions(intervals, whole)


def _is_file(path: Path) -> bool:
    """Whether typed text names a file. One that happens to be called chr1 is not what a user means by chr1."""
    return path.exists() and not path.is_dir() and ("/" in str(path) or bool(path.suffix))

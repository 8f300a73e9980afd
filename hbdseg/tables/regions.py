"""Regions of the genome, from a BED file or typed as chr2:1,000-5,000."""

import logging
import re
from pathlib import Path

from hbdseg.errors import DataError, UsageError
from hbdseg.genome.regions import CONTIG_END, Regions
from hbdseg.tables.delimited import find_start, parse_position, read_lines, read_rows

log = logging.getLogger(__name__)

_POSITION = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?![^-,\s])|\d+)"
_ITEM = re.compile(rf"(?P<contig>[^,\s]+?)(?::(?P<first>{_POSITION})(?P<dash>-(?P<last>{_POSITION})?)?)?(?![^,\s])")


def read_bed(path: Path) -> Regions:
    """The first three columns of a BED file. Track lines, comments and a header are passed over."""
    lines = ["" if re.match(r'"?#|(track|browser)\s', line) else line for line in read_lines(path)]
    start = find_start(lines, _holds_interval)
    if start is None:
        if any(line.strip() for line in lines):
            raise DataError(f"{path}: not a BED file; each line needs a contig, a start and an end")
        log.warning("%s holds no regions", path)
        return Regions([])
    # What stands above the first interval is a title or a header, unless it has a position where one belongs.
    above = read_rows(path, lines[: start.line - 1], start.separator)
    first = next((line for line, cells in above if any(map(str.isdecimal, cells[1:3]))), start.line)
    return Regions(_interval(path, *row) for row in read_rows(path, lines, start.separator, first))


def _holds_interval(cells: list[str]) -> bool:
    return len(cells) >= 3 and None not in map(parse_position, cells[1:3]) and len(cells[0].split()) == 1


def _interval(path: Path, line: int, cells: list[str]) -> tuple[str, int, int]:
    if len(cells) == 1:  # a line typed with spaces among lines with tabs
        cells = cells[0].split()
    start, end = map(parse_position, [*cells, "", ""][1:3])
    if start is None or end is None or not cells[0]:
        raise DataError(f"{path}, line {line}: expected a contig, a start and an end, not {' '.join(cells)[:60]!r}")
    if end < start:
        raise DataError(f"{path}, line {line}: the end {end} is before the start {start}; swap them")
    return cells[0], start, end


def parse_regions(text: str) -> Regions:
    """A BED file's path, or a list such as "1,chr2:1,000-5000,3:100-", whose positions are 1-based and inclusive."""
    if re.search(r"\.(bed|txt|tsv|csv)(\.gz)?$", text, re.I) or (len(text) < 255 and _is_file(Path(text))):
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
    """A file that happens to be called chr1 is not what a user means by chr1."""
    return path.exists() and not path.is_dir() and ("/" in str(path) or bool(path.suffix))

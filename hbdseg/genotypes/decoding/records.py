"""Running the tokenizer on a chunk: its buffers, its output as a block, and its complaints in words."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.block import Block, Output, Reading
from hbdseg.genotypes.decoding import problems, tokenizer
from hbdseg.genotypes.decoding.counts import (
    COUNT_COLUMNS,
    LIST_ENTRIES_PER_BYTE,
    NOT_LISTED,
    VALUES_PER_CALL,
    block_columns,
)
from hbdseg.genotypes.decoding.folding import BadCall, fold_lists
from hbdseg.genotypes.decoding.repeats import nothing_seen
from hbdseg.genotypes.decoding.simd import WIDTH
from hbdseg.genotypes.decoding.tokens import FIRST_NAME, NAME_ENTRY
from hbdseg.genotypes.lines import Lines, TextChunk

_PROBLEMS = {
    problems.FEW_COLUMNS: "the line has {found} tab-separated columns instead of {expected}",
    problems.MANY_COLUMNS: "the line has {found} tab-separated columns instead of {expected}",
    problems.CONTROL_BYTE: "the line holds bytes that are not text",
    problems.BAD_CHROM: "the line has no chromosome, or is a header line among the records",
    problems.BAD_POS: "the position is not a whole number{lowest_position}",
    problems.EMPTY_ALLELE: "REF or ALT is empty",
    problems.SEVERAL_REFS: "REF lists more than one allele",
    problems.BAD_CM: "the genetic position is not a number",
    problems.BAD_GENOTYPE: "sample {sample} has a malformed GT in {value}",
    problems.UNLISTED_ALLELE: "sample {sample} has an allele that ALT does not list in {value}",
    problems.BAD_NUMBER: "sample {sample} has a likelihood, probability, depth or LAA that is not a number in {value}",
    problems.MANY_FIELDS: "sample {sample} has more fields than FORMAT in {value}",
}


class BadLine(Exception):
    """A malformed line in a chunk. It becomes a DataError in the thread that knows how many lines came before."""

    def __init__(self, lines_above: int, site: str, cause: str) -> None:
        super().__init__(cause)
        self.lines_above, self.site, self.cause = lines_above, site, cause

    def error(self, name: str, lines_before_chunk: int | None) -> DataError:
        """Where the chunk's place in the file is not known, the site alone says which line it is."""
        if lines_before_chunk is None:
            return DataError(f"{name}, at {self.site}: {self.cause}")
        return DataError(f"{name}, line {lines_before_chunk + self.lines_above + 1} ({self.site}): {self.cause}")


class ColumnBuffers(threading.local):
    """The arrays that a decoding kernel fills. Each thread reuses its own, since fresh memory costs page faults."""

    def __init__(self, samples: Sequence[str], info_tag: str | None, shortest_record: int) -> None:
        self._samples, self._info_tag, self._shortest_record = samples, info_tag, shortest_record
        self._reserved_bytes = 0
        self._calls_written, self._chosen = np.zeros((2, COUNT_COLUMNS), np.int64)

    def _reserve(self, length: int) -> None:
        """Make room for the most records that `length` bytes could hold. Pages never touched cost nothing."""
        self._reserved_bytes = length
        rows = length // self._shortest_record + 1
        calls = rows * len(self._samples)
        self._contig, self._filter = np.empty((2, rows), np.int32)
        self._contig_names, self._filter_names = np.empty((2, FIRST_NAME + NAME_ENTRY * rows), np.int64)
        self._position, self._allele_end, self._listed_at = np.empty((3, rows), np.int64)
        self._allele_text, self._ploidy = np.empty(length, np.uint8), np.zeros(rows, np.uint8)
        self._info, self._cm = np.empty(rows, np.float32), np.empty(rows, np.float64)
        self._genotypes = np.empty(2 * calls + WIDTH, np.int8)
        self._counts = np.empty(VALUES_PER_CALL * calls, np.int16)
        self._field_at = np.empty(length, np.int8)  # a FORMAT could be all colons
        self._lists = np.empty(LIST_ENTRIES_PER_BYTE * length if calls else 0, np.int16)

    def _empty_columns(self, chunk: TextChunk) -> tuple[np.ndarray, ...]:
        """The arrays, large enough for `chunk`, in the order of both kernels' last parameters."""
        if chunk.stop - chunk.start > self._reserved_bytes:
            self._reserve((chunk.stop - chunk.start) * 5 // 4)
        self._contig_names[:FIRST_NAME] = self._filter_names[:FIRST_NAME] = self._calls_written[:] = 0
        return (
            *(self._chosen, self._contig, self._contig_names, self._position, self._allele_text, self._allele_end),
            *(self._filter, self._filter_names, self._info, self._ploidy, self._genotypes),
            *(self._counts, self._calls_written, self._lists, self._listed_at),
        )

    def _contig_name(self, raw: bytearray) -> str:
        return _text(raw)

    def _filter_name(self, raw: bytearray) -> str:
        return "PASS" if raw in (b"", b".") else _text(raw)

    def _block(self, chunk: TextChunk, rows: int, has_cm: bool = False) -> Block:
        """The first `rows` records of the arrays, without copying them, or else BadCall."""
        samples = len(self._samples)
        contigs, contig = _names(chunk.text, self._contig_names, self._contig[:rows], self._contig_name)
        filters, filter_ = _names(chunk.text, self._filter_names, self._filter[:rows], self._filter_name)
        block = Block(
            contigs=contigs,
            contig=contig,
            position=self._position[:rows],
            allele_text=self._allele_text[: self._allele_end[rows - 1]],
            allele_end=self._allele_end[:rows],
            filters=filters,
            filter=filter_,
            ploidy=self._ploidy[:rows],
            genotypes=self._genotypes[: rows * samples * 2].reshape(rows, samples, 2),
            info=self._info[:rows] if self._info_tag else None,
            cm=self._cm[:rows] if has_cm else None,
            **block_columns(self._counts, self._calls_written, rows, samples),
        )
        if self._calls_written.any() and len(listed := np.flatnonzero(self._listed_at[:rows] != NOT_LISTED)):
            return fold_lists(block, listed, self._lists)
        return block


class TextDecoder(ColumnBuffers):
    """Decodes the chunks of one VCF, .pvar or .bim, whose `columns` come before any samples'.

    Unless it is `strict`, as for a VCF, it reads lines as PLINK does: a position may be negative or have an exponent,
    and further columns are ignored.
    """

    def __init__(
        self,
        columns: Sequence[str],
        samples: Sequence[str],
        info_tag: str | None,
        no_alt: str = ".",
        strict: bool = False,
    ) -> None:
        self._column_count = len(columns) + len(samples)
        super().__init__(samples, info_tag, shortest_record=self._column_count)
        wanted = ("#CHROM", "POS", "REF", "ALT", "FILTER", "INFO" if info_tag else None, "CM")
        places = [columns.index(column) if column in columns else -1 for column in wanted]
        self._layout = np.array([*places, len(columns), ord(no_alt), strict])
        self._tag = np.frombuffer(bytearray(f"{info_tag}=".encode() + bytes(8)), np.uint8)
        self._column_starts = np.empty(len(columns) + 1, np.int64)

    def decode(self, chunk: TextChunk) -> tuple[int, Block | None]:
        """The count of lines and their records, if any, or else BadLine. The thread's next call overwrites them."""
        text, columns = np.frombuffer(chunk.text, np.uint8), self._empty_columns(chunk)
        what_to_read = (self._layout, len(self._samples), self._tag)
        scratch = (self._column_starts, self._field_at, nothing_seen())
        problem, line_start, sample, lines, rows = tokenizer.tokenize(
            text, chunk.start, chunk.stop, *what_to_read, *scratch, self._cm, *columns
        )
        if problem:
            raise self._bad_line(problem, _fields(chunk, line_start), sample, lines)
        if not rows:
            return lines, None
        if self._info_tag and self._layout[tokenizer.INFO] < 0:
            self._info[:rows] = np.nan
        try:
            return lines, self._block(chunk, rows, has_cm=self._layout[tokenizer.CM] >= 0)
        except BadCall as bad:
            line_start = self._listed_at[bad.row]
            lines_above = chunk.text.count(b"\n", chunk.start, line_start)
            cause = f"sample {self._samples[bad.sample]!r} {bad.cause}"
            raise self._complaint(_fields(chunk, line_start), lines_above, cause) from None

    def map_lines(
        self, lines: Lines, header_lines: int, function: Callable[[TextChunk, Block], Output], reading: Reading
    ) -> Iterator[Output]:
        """Yield `function(chunk, block)` in file order, for the lines that follow the header."""

        def work(chunk: TextChunk) -> tuple[int, list[Output]]:
            line_count, block = self.decode(chunk)
            return line_count, [function(chunk, block)] if block else []

        lines_before = header_lines
        try:
            with closing(lines.map_chunks(work, reading)) as results:
                for line_count, outputs in results:
                    lines_before += line_count
                    yield from outputs
        except BadLine as bad_line:
            raise bad_line.error(lines.stream.name, None if reading.part[0] else lines_before) from None

    def _bad_line(self, problem: int, fields: list[str], sample: int, lines_above: int) -> BadLine:
        strict = self._layout[tokenizer.STRICT]
        miscounted = len(fields) != self._column_count if strict else len(fields) < self._column_count
        if miscounted and problem not in (problems.BAD_CHROM, problems.CONTROL_BYTE):
            problem = problems.FEW_COLUMNS
        column = self._layout[tokenizer.COLUMNS] + sample
        cause = _PROBLEMS[problem].format(
            found=len(fields),
            lowest_position=" from 0 up" if strict else " without thousands separators",
            expected=self._column_count,
            sample=repr(self._samples[sample]) if self._samples else "",
            value=repr(fields[column][:40]) if column < len(fields) else "",
        )
        return self._complaint(fields, lines_above, cause)

    def _complaint(self, fields: list[str], lines_above: int, cause: str) -> BadLine:
        site = ":".join(fields[column][:30] for column in self._layout[:2] if column < len(fields))
        return BadLine(lines_above, repr(site)[1:-1], f"{cause}; mend the line or write the file again")


def _fields(chunk: TextChunk, line_start: int) -> list[str]:
    return _text(chunk.text[line_start : chunk.text.index(b"\n", line_start)]).rstrip("\r").split("\t")


def _text(raw: bytearray) -> str:
    return raw.decode("utf-8", "backslashreplace")


def _names(
    text: bytearray, table: np.ndarray, numbers: np.ndarray, spell: Callable[[bytearray], str]
) -> tuple[list[str], np.ndarray]:
    """The distinct names of a tokenizer's table, and each record's index among them."""
    entries = table[FIRST_NAME:][: NAME_ENTRY * table[0]].reshape(-1, NAME_ENTRY).tolist()
    names = (spell(text[start : start + length]) for start, length, _ in entries)
    distinct: dict[str, int] = {}
    index = [distinct.setdefault(name, len(distinct)) for name in names]
    return list(distinct), numbers if len(distinct) == len(index) else np.array(index, np.int32)[numbers]

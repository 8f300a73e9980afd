"""Running the tokenizer on a chunk: its buffers, its output as a block, and its complaints in words."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.block import MISSING, Block
from hbdseg.genotypes.decoding import tokenizer
from hbdseg.genotypes.decoding.simd import WIDTH
from hbdseg.genotypes.decoding.tokens import FIRST_NAME
from hbdseg.genotypes.lines import Chunk

_PROBLEMS = {
    tokenizer.FEW_COLUMNS: "the line has {found} tab-separated columns instead of {expected}",
    tokenizer.MANY_COLUMNS: "the line has {found} tab-separated columns instead of {expected}",
    tokenizer.CONTROL_BYTE: "the line holds bytes that are not text",
    tokenizer.BAD_CHROM: "the line has no chromosome, or is a header line among the records",
    tokenizer.BAD_POS: "the position is not a whole number from 0 up",
    tokenizer.EMPTY_ALLELE: "REF or ALT is empty",
    tokenizer.BAD_CM: "the genetic position is not a number",
    tokenizer.BAD_GENOTYPE: "sample {sample} has a malformed GT in {value}",
    tokenizer.UNLISTED_ALLELE: "sample {sample} has an allele that ALT does not list in {value}",
    tokenizer.BAD_NUMBER: "sample {sample} has a PL, GL, AD or DP that is not a number in {value}",
    tokenizer.MANY_FIELDS: "sample {sample} has more fields than FORMAT in {value}",
}


@dataclass(frozen=True)
class Fault:
    """What is wrong with the line after the first `lines` of a chunk."""

    lines: int
    site: str
    cause: str

    def error(self, name: str, lines_before: int | None) -> DataError:
        place = f"at {self.site}" if lines_before is None else f"line {lines_before + self.lines + 1} ({self.site})"
        return DataError(f"{name}, {place}: {self.cause}")


class Columns(threading.local):
    """What a kernel writes into. Each thread reuses its own, since fresh memory costs page faults."""

    def __init__(self, samples: Sequence[str], info_tag: str | None, shortest_record: int) -> None:
        self._samples, self._info_tag, self._expected = samples, info_tag, shortest_record
        self._length = 0

    def _reserve(self, length: int) -> None:
        """Make room for the most records that `length` bytes could hold. Pages never touched cost nothing."""
        self._length = length
        rows = length // self._expected + 1
        calls = rows * len(self._samples)
        self._contig, self._filter = np.empty((2, rows), np.int32)
        self._contig_names, self._filter_names = np.empty((2, FIRST_NAME + 3 * rows), np.int64)
        self._position, self._allele_end = np.empty((2, rows), np.int64)
        self._allele_text, self._ploidy = np.empty(length, np.uint8), np.zeros(rows, np.uint8)
        self._info, self._cm = np.empty(rows, np.float32), np.empty(rows, np.float64)
        self._genotypes, self._counts = np.empty(2 * calls + WIDTH, np.int8), np.empty(6 * calls, np.int16)

    def _prepare(self, chunk: Chunk) -> np.ndarray:
        """Empty the columns, and return the kernel's `filled`."""
        if chunk.stop - chunk.start > self._length:
            self._reserve((chunk.stop - chunk.start) * 5 // 4)
        self._contig_names[:FIRST_NAME] = self._filter_names[:FIRST_NAME] = 0
        return np.zeros(3, np.int64)

    def _contig_name(self, raw: bytearray) -> str:
        return _text(raw)

    def _filter_name(self, raw: bytearray) -> str:
        return "PASS" if raw in (b"", b".") else _text(raw)

    def _block(self, chunk: Chunk, rows: int, filled: np.ndarray, cm: np.ndarray | None) -> Block:
        samples = len(self._samples)

        def counts(column: int, offset: int, *shape: int) -> np.ndarray | None:
            if not filled[column]:
                return None
            values = self._counts[offset * (len(self._counts) // 6) :][: rows * samples * (3 - column)]
            values[filled[column] :] = MISSING
            return values.reshape(rows, samples, *shape)

        contigs, contig = _names(chunk.text, self._contig_names, self._contig[:rows], self._contig_name)
        filters, filter_ = _names(chunk.text, self._filter_names, self._filter[:rows], self._filter_name)
        return Block(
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
            cm=cm,
            phred=counts(0, 0, 3),
            allele_depths=counts(1, 3, 2),
            depth=counts(2, 5),
        )


class Decoder(Columns):
    """Decodes chunks of one text table."""

    def __init__(self, columns: Sequence[str], samples: Sequence[str], info_tag: str | None, no_alt: str = ".") -> None:
        super().__init__(samples, info_tag, len(columns) + len(samples))
        wanted = ("#CHROM", "POS", "REF", "ALT", "FILTER", "INFO" if info_tag else None, "CM")
        places = [columns.index(column) if column in columns else -1 for column in wanted]
        self._layout = np.array([*places, len(columns), ord(no_alt)])
        self._tag = np.frombuffer(bytearray(f"{info_tag}=".encode() + bytes(8)), np.uint8)
        self._starts = np.empty(len(columns) + 1, np.int64)

    def decode(self, chunk: Chunk) -> tuple[int, Block | None] | Fault:
        """The count of lines and their records, if any. The thread's next call overwrites the block."""
        samples, filled = len(self._samples), self._prepare(chunk)
        problem, line, sample, lines, rows = tokenizer.tokenize(
            *(np.frombuffer(chunk.text, np.uint8), chunk.start, chunk.stop, self._layout, samples, self._tag),
            *(self._starts, self._contig, self._contig_names, self._position, self._allele_text, self._allele_end),
            *(self._filter, self._filter_names, self._info, self._cm, self._ploidy, self._genotypes, self._counts),
            filled,
        )
        if problem:
            return self._fault(problem, chunk.text[line : chunk.text.index(b"\n", line)], sample, lines)
        if not rows:
            return lines, None

        if self._info_tag and self._layout[tokenizer.INFO] < 0:
            self._info[:rows] = np.nan
        return lines, self._block(chunk, rows, filled, self._cm[:rows] if self._layout[tokenizer.CM] >= 0 else None)

    def _fault(self, problem: int, line: bytearray, sample: int, lines: int) -> Fault:
        fields = _text(line).rstrip("\r").split("\t")
        if len(fields) != self._expected and problem not in (tokenizer.BAD_CHROM, tokenizer.CONTROL_BYTE):
            problem = tokenizer.FEW_COLUMNS
        column = self._layout[tokenizer.COLUMNS] + sample
        cause = _PROBLEMS[problem].format(
            found=len(fields),
            expected=self._expected,
            sample=repr(self._samples[sample]) if self._samples else "",
            value=repr(fields[column][:40]) if column < len(fields) else "",
        )
        site = ":".join(fields[column][:30] for column in self._layout[:2] if column < len(fields))
        return Fault(lines, repr(site)[1:-1], f"{cause}; mend the line or write the file again")


def _text(raw: bytearray) -> str:
    return raw.decode("utf-8", "backslashreplace")


def _names(
    text: bytearray, table: np.ndarray, numbers: np.ndarray, spell: Callable[[bytearray], str]
) -> tuple[list[str], np.ndarray]:
    """The distinct names of a tokenizer's table, and each record's index among them."""
    entries = table[FIRST_NAME:][: 3 * table[0]].reshape(-1, 3).tolist()
    names = (spell(text[start : start + length]) for start, length, _ in entries)
    distinct: dict[str, int] = {}
    index = [distinct.setdefault(name, len(distinct)) for name in names]
    return list(distinct), numbers if len(distinct) == len(index) else np.array(index, np.int32)[numbers]

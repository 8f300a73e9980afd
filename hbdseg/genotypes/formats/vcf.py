"""The decoder of text VCF."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing

from hbdseg.genotypes.block import Block, Output, Reading
from hbdseg.genotypes.decoding.records import Decoder, Fault
from hbdseg.genotypes.formats.vcf_header import FIXED_COLUMNS, parse_header
from hbdseg.genotypes.lines import Chunk, Lines
from hbdseg.genotypes.streams import Stream, read_again


class VcfSource:
    """A file is opened anew for each reading. A pipe, which has no `reopen`, can be read once."""

    def __init__(self, stream: Stream, reopen: Callable[[], Stream] | None) -> None:
        lines = Lines(stream)
        header = parse_header(stream.name, lines)
        self.name = stream.name
        self.samples = header.samples
        self.contig_lengths = header.contig_lengths
        self.sample_facts: dict[str, list[str]] = {}
        self._header_lines = header.lines
        self._reopen = reopen
        self._unread = None if reopen else lines

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        lines = self._records()
        decoder = Decoder(FIXED_COLUMNS, self.samples, reading.info_tag)

        def decode(chunk: Chunk) -> tuple[int, list[Output]] | Fault:
            decoded = decoder.decode(chunk)
            if isinstance(decoded, Fault):
                return decoded
            count, block = decoded
            if block and chunk.unterminated and _may_be_cut(chunk, lines.stream.checksummed):
                cause = "the last line has no newline, so the file may be cut short; if it is whole, add the newline"
                return Fault(0, f"{block.contigs[0]}:{block.position[0]}", cause)
            return count, [function(block)] if block else []

        lines_before = self._header_lines
        with lines.stream.file, closing(lines.map_chunks(decode, reading)) as results:
            for result in results:
                if isinstance(result, Fault):
                    raise result.error(self.name, None if reading.part[0] else lines_before)
                lines_before += result[0]
                yield from result[1]
        if reading.progress:
            reading.progress(1.0)

    def _records(self) -> Lines:
        if self._reopen:
            lines = Lines(self._reopen())
            for _ in range(self._header_lines):
                next(lines, None)
            return lines
        if self._unread is None:
            raise read_again(self.name)
        lines, self._unread = self._unread, None
        return lines


def _may_be_cut(chunk: Chunk, checksummed: bool) -> bool:
    """Whether a well-formed line that lacks its newline could be the start of a longer one."""
    line = chunk.text[chunk.start : chunk.stop - 1]
    if line.endswith(b"\r"):
        return False
    columns = line.split(b"\t")
    keys, values = columns[8].split(b":"), columns[-1].split(b":")
    if len(values) < len(keys) or not values[-1]:
        return True
    if keys[-1] == b"GT":
        return not re.search(rb".[/|].", values[-1]) or (columns[4].count(b",") >= 9 and not checksummed)
    return not checksummed  # a number may have lost digits, unless the compression vouches for the end

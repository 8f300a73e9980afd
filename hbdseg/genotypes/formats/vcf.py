"""The decoder of text VCF."""

import re
from collections.abc import Callable, Iterator

from hbdseg.genotypes.block import Block, Output, Reading
from hbdseg.genotypes.decoding.records import BadLine, TextDecoder
from hbdseg.genotypes.formats.vcf_header import FIXED_COLUMNS, parse_header
from hbdseg.genotypes.input_file import Format, InputFile
from hbdseg.genotypes.lines import Lines, TextChunk


class VcfSource:
    """An open VCF. A file is opened anew for each reading; a pipe can be read once."""

    def __init__(self, file: InputFile) -> None:
        with file.open_for_header() as stream:
            lines = Lines(stream)
            header = parse_header(file.name, lines)
        self.name = file.name
        self.files = [file.name]
        self.splittable = stream.splittable
        self.true_reference = header.true_reference
        self.samples = header.samples
        self.contig_lengths = header.contig_lengths
        self.sample_facts: dict[str, list[str]] = {}
        self._file = file
        self._header_lines = header.lines
        self._rest_of_pipe = lines if file.is_pipe else None

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        lines = self._rest_of_pipe or self._reopen()
        self._rest_of_pipe = None

        def apply_if_whole(chunk: TextChunk, block: Block) -> Output:
            if chunk.unterminated and _may_be_cut(chunk, lines.stream.checksummed):
                cause = "the last line has no newline, so the file may be cut short; if it is whole, add the newline"
                raise BadLine(0, f"{block.contigs[0]}:{block.position[0]}", cause)
            return function(block)

        decoder = TextDecoder(FIXED_COLUMNS, self.samples, reading.info_tag, strict=True)
        with lines.stream.file:
            yield from decoder.map_lines(lines, self._header_lines, apply_if_whole, reading)
        if reading.progress:
            reading.progress(1.0)

    def _reopen(self) -> Lines:
        """The lines after the header."""
        lines = Lines(self._file.open())
        for _ in range(self._header_lines):
            next(lines, None)
        return lines


# VCFs are met without their first line, so this takes any file, and `parse_header` refuses what is no VCF.
FORMAT = Format(recognises=lambda file: True, open=VcfSource)


def _may_be_cut(chunk: TextChunk, checksummed: bool) -> bool:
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

"""The decoder of BCF."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.block import Block, Output, Reading, unlisted_allele
from hbdseg.genotypes.decoding import bcf_kernel
from hbdseg.genotypes.decoding.counts import COUNT_COLUMNS, COUNT_FIELDS
from hbdseg.genotypes.decoding.folding import BadCall
from hbdseg.genotypes.decoding.records import ColumnBuffers
from hbdseg.genotypes.formats.vcf_header import VcfHeader, parse_header
from hbdseg.genotypes.input_file import Format, InputFile
from hbdseg.genotypes.lines import MAX_LINE, ChunkRelay, Leftover, TextChunk
from hbdseg.genotypes.streams import Stream, reading_errors

VERSION_2_2 = b"BCF\2\2"  # the first bytes of the only version that is read


class BcfSource:
    """An open BCF. Nothing marks where a record starts, so it cannot be split: the first part holds every record."""

    def __init__(self, file: InputFile) -> None:
        with file.open_for_header() as stream:
            text, rest = _split_header(stream)
            self._header = parse_header(file.name, io.BytesIO(text))
        self.name = file.name
        self.files = [file.name]
        self.splittable = False
        self.true_reference = self._header.true_reference
        self.samples = self._header.samples
        self.contig_lengths = self._header.contig_lengths
        self.sample_facts: dict[str, list[str]] = {}
        self._file = file
        self._rest_of_pipe = (stream, rest) if file.is_pipe else None

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        if reading.part[0]:
            return
        stream, rest = self._rest_of_pipe or self._reopen()
        self._rest_of_pipe = None
        decoder = _BcfDecoder(self.name, self._header, reading.info_tag)
        relay = _RecordRelay(stream, rest, lambda chunk: [function(block) for block in decoder.decode(chunk)])
        with stream.file, closing(relay.run(reading.threads)) as results:
            for outputs in results:
                yield from outputs
                if reading.progress and stream.size:
                    reading.progress(stream.offset / stream.size)
        if any(relay.leftover.result()):
            raise DataError(f"{self.name}: the last record is cut short or damaged; copy or write the file again")

    def _reopen(self) -> tuple[Stream, bytes]:
        """The stream, and the bytes of records that were read with the header."""
        stream = self._file.open()
        return stream, _split_header(stream)[1]


FORMAT = Format(recognises=lambda file: file.start.is_bcf, open=BcfSource)


def _split_header(stream: Stream) -> tuple[bytes, bytes]:
    """The header's text, and the bytes that were read beyond it."""
    start, end = bytearray(), 9
    with reading_errors(stream.name):
        while len(start) < end <= MAX_LINE and (piece := stream.read()):
            start += piece
            end = 9 + int.from_bytes(start[5:9], "little")
    if not start.startswith(VERSION_2_2) or len(start) < end:
        raise DataError(f"{stream.name}: the header is damaged or not that of BCF 2.2; write the file again")
    return bytes(start[9:end]), bytes(start[end:])


class _RecordRelay(ChunkRelay[Output]):
    """Cuts chunks between BCF records, rather than between lines."""

    def _complete_chunk(self, length: int, before: Future[Leftover], after: Future[Leftover]) -> TextChunk | None:
        buffer = self._buffer
        start, stop = buffer.prepend(before.result()), buffer.room + length
        end = bcf_kernel.whole_records(np.frombuffer(buffer.text, np.uint8), start, stop)
        rest = bytes(memoryview(buffer.text)[end:stop])
        if sum(int.from_bytes(rest[at : at + 4], "little") for at in (0, 4)) > MAX_LINE:
            raise DataError(f"{self._stream.name}: a record is damaged or longer than {MAX_LINE >> 20} MB")
        after.set_result([rest])
        return TextChunk(buffer.text, start, end) if end > start else None


class _BcfDecoder(ColumnBuffers):
    """Decodes the chunks of one BCF, and spells out the numbers that stand for contigs and filters."""

    def __init__(self, name: str, header: VcfHeader, info_tag: str | None) -> None:
        super().__init__(header.samples, info_tag, bcf_kernel.FIXED_BYTES + len(header.samples))
        self._name, self._header = name, header
        numbers = {key: number for number, key in header.keys.items()}
        keys = (info_tag or "", "GT", *(field.key for field in COUNT_FIELDS))
        self._keys = np.array([numbers.get(key, -1) for key in keys])
        self._scratch = np.zeros(256, np.uint8), np.zeros(bcf_kernel.VECTOR_ENTRY * COUNT_COLUMNS, np.int64)

    def decode(self, chunk: TextChunk) -> Iterator[Block]:
        data, at = np.frombuffer(chunk.text, np.uint8), chunk.start
        while at < chunk.stop:
            problem, at, rows = bcf_kernel.unpack(
                data, at, chunk.stop, self._keys, len(self._samples), *self._scratch, *self._empty_columns(chunk)
            )
            if problem:
                contig, position = self._site(chunk, at)
                if problem == bcf_kernel.UNLISTED_ALLELE:
                    raise unlisted_allele(self._name, contig, position)
                raise DataError(f"{self._name}, at {contig}:{position}: the record is damaged; write the file again")
            try:
                block = self._block(chunk, rows)
            except BadCall as bad:
                contig, position = self._site(chunk, self._listed_at[bad.row])
                cause = f"sample {self._samples[bad.sample]!r} {bad.cause}"
                raise DataError(f"{self._name}, at {contig}:{position}: {cause}; mend or remove the record") from None
            yield block

    def _site(self, chunk: TextChunk, at: int) -> tuple[str, int]:
        """The contig and position of the record that starts here."""
        position = int.from_bytes(chunk.text[at + 12 : at + 16], "little", signed=True) + 1
        return self._contig_name(chunk.text[at + 8 : at + 12]), position

    def _contig_name(self, raw: bytearray) -> str:
        return self._look_up(self._header.contigs, raw)

    def _filter_name(self, raw: bytearray) -> str:
        """`raw` is a typed vector: a byte with its type and length, the length if that is 15 or more, and numbers."""
        size = 1 << max(0, (raw[0] & 15) - 1)
        first = 1 if raw[0] >> 4 < 15 else 2 + (1 << (raw[1] & 15) - 1)
        names = (self._look_up(self._header.keys, raw[at : at + size]) for at in range(first, len(raw), size))
        return ";".join(names) or "PASS"

    def _look_up(self, names: dict[int, str], raw: bytearray) -> str:
        number = int.from_bytes(raw, "little")
        if number not in names:
            raise DataError(f"{self._name}: a record names a contig or filter that the header lacks, so it is damaged")
        return names[number]

"""The decoder of one person's raw data from 23andMe, AncestryDNA, MyHeritage or FamilyTreeDNA, zipped or not."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genome.builds import LENGTHS, named_builds
from hbdseg.genotypes.block import MISSING, NO_ALLELE, Block, Output, Reading
from hbdseg.genotypes.formats.assembly import make_block, map_distinct
from hbdseg.genotypes.formats.text_tables import LineBatch, TextTable, as_text, holds_data
from hbdseg.genotypes.input_file import Format, InputFile
from hbdseg.genotypes.lines import CHUNK
from hbdseg.genotypes.sniffing import CONTENT_BYTES
from hbdseg.genotypes.streams import reading_errors

_HEADINGS = re.compile(
    r'^[#" ]*(rsid|name)\W+chromosome\W+position\W+(genotype|result|(?P<two_columns>allele1\W+allele2))\W*$',
    re.I | re.M,
)
_CONTIG_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}  # AncestryDNA's
_SEPARATORS = str.maketrans('",;', "   ")
_SUFFIXES = re.compile(r"(?<=.)(\.(txt|csv|tsv))?(\.(gz|zip))?$", re.I)


def _tabulate_calls() -> dict[str, tuple[str, int, int]]:
    """For each way to write a call: the record's "REF,ALT", and the call's two alleles.

    The file names no REF, and a homozygote shows one allele, so the other is N. Were the one shown always REF, no call
    would be 1/1, and a man's X would pass for a woman's by the share of heterozygotes among the calls with ALT. So A
    and C stand for REF, and G and T for ALT, which gives both homozygotes their usual part.
    """
    calls = {}
    for letter in "ACGTDI":
        allele = int(letter in "GTI")
        alleles = "N,NN" if letter in "DI" else f"N,{letter}" if allele else f"{letter},N"  # D and I mark an indel
        calls[letter], calls[2 * letter] = (alleles, allele, NO_ALLELE), (alleles, allele, allele)
    for first, second in ("AC", "AG", "AT", "CG", "CT", "GT", "DI"):
        calls[first + second] = calls[second + first] = ("N,NN" if first == "D" else f"{first},{second}", 0, 1)
    for missing, other in product("-0N", ("", *"-0NACGTDI")):
        calls[missing + other] = calls[other + missing] = ("N,N", MISSING, MISSING)
    return calls


_CALLS = _tabulate_calls()
_CALL_NUMBERS = {call: number for number, call in enumerate(_CALLS)}
_ALLELES = np.array([call[0] for call in _CALLS.values()], object)
_GENOTYPES = np.array([call[1:] for call in _CALLS.values()], np.int8)


class ConsumerSource:
    """An open file of raw data. Its one sample is named for the file."""

    def __init__(self, file: InputFile) -> None:
        self.name = file.name
        self.files = [file.name]
        self.splittable = False
        self.true_reference = False
        stem = _SUFFIXES.sub("", as_text(os.fsencode(file.path.name)), count=1)
        self.samples = ["stdin" if stem == "-" else re.sub(r"[\t\r\n]", " ", stem)]
        self.sample_facts: dict[str, list[str]] = {}
        self._file = file
        self._table = None if _is_zip(file) else TextTable(file)
        starts = _starts(file)
        if len(starts) > 1:
            raise DataError(f"{file.name}: holds {len(starts)} files of raw data; unzip it, and give those")
        ((self._member, headings),) = starts.items()
        self._two_columns = bool(headings["two_columns"])
        builds = named_builds(headings.string[: headings.start()])  # a lifted file may name two
        self.contig_lengths = dict(LENGTHS[builds[0]]) if len(builds) == 1 else {}

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        if reading.part[0]:
            return
        for batch in self._table.batches(Reading(progress=reading.progress)) if self._table else self._unzip():
            # Headings come again where FamilyTreeDNA's file of X is appended.
            text = "\n".join(batch.lines).translate(_SEPARATORS)
            lines = text.split("\n")
            if "chromosome" in text.lower():
                lines = ["" if _HEADINGS.match(line) else line for line in lines]
            if any(map(holds_data, lines)):
                yield function(self._decode(batch._replace(lines=lines)))

    def _unzip(self) -> Iterator[LineBatch]:
        lines_above = 0
        with _open_zip(self._file) as archive, archive.open(self._member) as member:
            while text := member.read(CHUNK) + member.readline():
                lines = as_text(text).removesuffix("\n").split("\n")
                yield LineBatch(self.name, lines, lines_above)
                lines_above += len(lines)

    def _decode(self, batch: LineBatch) -> Block:
        columns = [("id", "U1"), ("contig", object), ("position", object), ("call", object)]
        if self._two_columns:
            table = batch.parse([*columns, ("second", object)], "an ID, a chromosome, a position and two alleles")
            calls = table["call"] + table["second"]
        else:
            table = batch.parse(columns, "an ID, a chromosome, a position and a genotype")
            calls = table["call"]
        numbers = np.array(map_distinct(lambda call: _CALL_NUMBERS.get(call.upper(), -1), calls.tolist()))
        batch.refuse(numbers < 0, "the genotype is not one or two of A, C, G and T, or of D and I, nor -- or 0")
        contigs = map_distinct(lambda name: _CONTIG_CODES.get(name, name), table["contig"].tolist())
        if batch.unterminated and len(calls[-1]) == 1 and contigs[-1].isdigit():
            raise batch.error(-1, "the file ends inside a genotype; copy or download it again")
        genotypes = _GENOTYPES[numbers]
        ploidy = np.where(genotypes[:, 1] == NO_ALLELE, 1, 2).astype(np.uint8)
        position = batch.positions(table["position"])
        return make_block(contigs, position, _ALLELES[numbers].tolist(), genotypes[:, None], ploidy=ploidy)


def _is_zip(file: InputFile) -> bool:
    return file.start.unsupported_packing == "zip" and file.start.packing == "plain" and not file.is_pipe


@contextmanager
def _open_zip(file: InputFile) -> Iterator[zipfile.ZipFile]:
    try:
        with reading_errors(file.name), zipfile.ZipFile(file.path) as archive:
            yield archive
    except (zipfile.BadZipFile, RuntimeError) as error:  # the latter for a password, or an unknown compression
        raise DataError(f"{file.name}: cannot be unzipped ({error}); download it again, or unzip it first") from error


def _starts(file: InputFile) -> dict[str, re.Match[str]]:
    """The line of headings, as a match in the start of the file, or of each member of a zip that has one."""
    starts = {file.name: file.start.content}
    if _is_zip(file):
        starts = {}
        with _open_zip(file) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    starts[name] = member.read(CONTENT_BYTES)
    return {name: headings for name, start in starts.items() if (headings := _HEADINGS.search(as_text(start)))}


FORMAT = Format(recognises=lambda file: bool(_starts(file)), open=ConsumerSource)

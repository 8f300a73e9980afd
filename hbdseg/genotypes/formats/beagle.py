"""The decoder of genotype likelihoods in Beagle's format, as ANGSD writes them with -doGlf 2."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.block import MAX_COUNT, MISSING, NO_ALLELE, Block, Output, Reading
from hbdseg.genotypes.decoding.number_rows import NumberRows, take_numbers
from hbdseg.genotypes.formats.assembly import make_block, map_distinct
from hbdseg.genotypes.formats.text_tables import LineBatch, TextTable, as_text
from hbdseg.genotypes.formats.vcf_header import check_samples
from hbdseg.genotypes.input_file import Format, InputFile
from hbdseg.threads import ordered_map

_HEADER = re.compile(r"marker\s+allele1\s+allele2\b", re.I)
_MARKER = re.compile(r"(.+)[_:](\d{1,18})", re.ASCII)  # the contig may hold underscores too
_ALLELES = re.compile(r"([0-4]|[A-Za-z]+),([0-4]|[A-Za-z]+)")
_LABELS = [("marker", object), ("ref", object), ("alt", object)]
_BASES = str.maketrans("01234", "ACGTN")


class BeagleSource:
    """An open file of likelihoods. It has no GT, and its first allele stands for REF."""

    def __init__(self, file: InputFile) -> None:
        self._table = TextTable(file, has_header=True)
        self.name = file.name
        self.files = [file.name]
        self.splittable = self._table.splittable
        self.true_reference = False
        self.contig_lengths: dict[str, int] = {}
        self.sample_facts: dict[str, list[str]] = {}
        names = self._table.header.split()[3:]
        self.samples = names[::3]
        if not self.samples == names[1::3] == names[2::3]:
            raise DataError(f"{file.name}, line 1: expected each sample's name three times in a row; mend the header")
        check_samples(f"{file.name}, line 1", self.samples)

    def map_blocks(self, function: Callable[[Block], Output], reading: Reading) -> Iterator[Output]:
        take = partial(take_numbers, labels=len(_LABELS), columns=3 * len(self.samples))
        batches = self._table.shortened_batches(take, reading)
        return ordered_map(lambda batch: function(self._decode(*batch)), batches, reading.threads)

    def _decode(self, batch: LineBatch, rows: NumberRows) -> Block:
        samples = len(self.samples)
        expected = f"a marker, two alleles and three numbers for each of {samples:,} samples"
        batch.refuse(~rows.whole, f"expected {expected}")
        table = batch.parse(_LABELS, expected)
        if batch.unterminated and not self._table.checksummed:
            raise batch.error(-1, "the last line has no newline, so the file may be cut short; if it is whole, add one")
        places = list(map(_MARKER.fullmatch, table["marker"]))
        batch.refuse([place is None for place in places], "the marker is not named CONTIG_POSITION")
        alleles = map_distinct(_in_letters, (table["ref"] + "," + table["alt"]).tolist())
        batch.refuse([not pair for pair in alleles], "an allele is neither letters nor 0 to 4")
        batch.refuse(((rows.numbers < 0) | np.isinf(rows.numbers)).any(axis=1), "a likelihood is not from 0 to 1")
        genotypes = np.tile(np.array([MISSING, NO_ALLELE] * samples, np.int8), len(table))
        return make_block(
            [place[1] for place in places if place],
            np.array([int(place[2]) for place in places if place], np.int64),
            alleles,
            genotypes.reshape(-1, samples, 2),
            ploidy=np.zeros(len(table), np.uint8),
            phred=_phred(rows.numbers.reshape(-1, 3)).reshape(-1, samples, 3),
        )


FORMAT = Format(recognises=lambda file: bool(_HEADER.match(as_text(file.start.content))), open=BeagleSource)


def _in_letters(pair: str) -> str:
    """Two alleles with a comma between them; empty if they are malformed."""
    return pair.translate(_BASES) if _ALLELES.fullmatch(pair) else ""


def _phred(likelihoods: np.ndarray) -> np.ndarray:
    """As PL has them, with 0 for the likeliest. Three equal values, or a NaN among them, give three zeros: no data."""
    best = np.maximum(np.maximum(likelihoods[:, 0], likelihoods[:, 1]), likelihoods[:, 2])
    phred = np.empty_like(likelihoods)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for genotype in range(3):  # broadcasting over rows of three would take several times as long
            np.divide(best, likelihoods[:, genotype], out=phred[:, genotype])
        np.log10(phred, out=phred)
    phred *= 10
    return np.fmax(np.rint(phred, out=phred), 0, out=phred).clip(max=MAX_COUNT, out=phred).astype(np.int16)

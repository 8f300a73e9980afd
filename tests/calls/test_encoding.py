"""What each call is taken to mean, against examples worked by hand."""

import numpy as np
import pytest
from packing import unpack
from vcf_writer import header

from hbdseg.calls.encoding import Encoded
from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LIKELIHOODS, NO_CALL
from hbdseg.calls.records import read_records
from hbdseg.genotypes.alleles import describe_alleles
from hbdseg.genotypes.block import Reading
from hbdseg.genotypes.formats.assembly import make_block
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.settings import Settings


@pytest.fixture
def encode(tmp_path):
    def encode(keys, *cells, alt="G", min_depth=0):
        path = tmp_path / "calls.vcf"
        record = "\t".join(["1", "100", ".", "A", alt, ".", ".", ".", keys, *cells])
        path.write_text(header([f"s{number}" for number in range(len(cells))]) + record + "\n")
        source = open_genotypes(path)
        (records,) = source.map_blocks(
            lambda block: read_records(source, Settings(min_depth=min_depth), block), Reading()
        )
        return records

    return encode


def genotypes(records, samples=1):
    return unpack(records.encoded.calls.genotypes, samples)[0].tolist()


def phred(records):
    """The first call's likelihoods, or None if it is held as its genotype alone."""
    codes = records.encoded.calls.likelihoods
    return np.rint(-10 * np.log10(LIKELIHOODS[codes[0, 0, 0]])).tolist() if codes.size and codes[0, 0, 0] else None


def test_genotypes_reach_their_lanes_in_every_batch(encode):
    cells = {"0/0": HOM_REF, "0|1": HET, "1/0": HET, "1/1": HOM_ALT, "./.": NO_CALL, "./1": NO_CALL, "1": NO_CALL}
    drawn = np.random.default_rng(0).choice(list(cells), 37).tolist()
    assert genotypes(encode("GT", *drawn), 37) == [cells[cell] for cell in drawn]


@pytest.mark.parametrize(
    ("keys", "cell", "genotype", "expected"),
    [
        # A read is wrong once in 200 times: 23 phred against the other homozygote, and 3 against a heterozygote.
        ("GT:AD", "0/0:1,0", HOM_REF, [0, 3, 23]),
        ("GT:AD", "1/1:0,2", HOM_ALT, [40, 6, 0]),
        ("GT:AD", "0/1:1,1", HET, [15, 0, 15]),  # 17, of which 15 is the nearest level
        ("GT:AD", "0/0:8,1", HOM_REF, [0, 4, 40]),  # 9 x 3.01 - 23.2
        ("GT:AD", "0/0:9,0", HOM_REF, None),  # 27 is past doubt
        ("GT:DP", "1/1:3", HOM_ALT, [40, 9, 0]),
        ("GT:DP", "0/1:2", HET, None),
        ("GT:PL", "0/0:0,24,200", HOM_REF, [0, 24, 40]),
        ("GT:PL", "0/0:0,25,200", HOM_REF, None),
        ("GT:PL", "0/1:13,10,30", HET, [3, 0, 20]),
        ("GT:GL", "1/1:-1.7,-0.5,0", HOM_ALT, [17, 5, 0]),
        ("GT:AD:PL", "0/0:1,0:0,12,99", HOM_REF, [0, 12, 40]),
        ("GT:PL", "0/0:0,0,0", NO_CALL, None),
    ],
)
def test_likelihoods(encode, keys, cell, genotype, expected):
    records = encode(keys, cell)
    assert (genotypes(records), phred(records)) == ([genotype], expected)


def test_a_missing_call_is_restored_only_if_it_was_left_out_for_doubt(encode):
    assert genotypes(encode("GT:PL", "./.:0,3,23", "./.:0,60,900", "0/1:90,0,90"), 3) == [HOM_REF, NO_CALL, HET]


def test_depths_and_their_minimum(encode):
    records = encode("GT:DP", "0/1:4", "0/1:25", "0/1:100", "0/1:.", min_depth=5)
    assert records.encoded.calls.depths[0, 0].tolist() == [8, 20, 40, 0]
    assert (genotypes(records, 4), records.encoded.shallow) == ([NO_CALL, HET, HET, HET], 1)


@pytest.mark.parametrize(
    ("alt", "keys", "cell"),
    [
        ("G", "GT:DP", "0/0:0"),
        ("G", "GT:DP", "0/1:0"),
        ("G", "GT:DP", "0:0"),
        ("G", "GT:AD", "1/1:0,0"),
        ("G", "GT:AD:DP:PL", "0/0:0,0:.:0,30,300"),
        ("G", "GT:DP:PL", "0/0:0:0,3,30"),
        ("G,T", "GT:DP", "1/2:0"),
        ("G,T", "GT:AD", "0/0:0,0,0"),
        ("G,T", "GT:LAA:LAD", "0/0:.:0"),
    ],
)
def test_a_call_without_reads_is_missing_and_counted(encode, alt, keys, cell):
    records = encode(keys, cell, "./.:0" if keys == "GT:DP" else "./.", alt=alt, min_depth=3)
    assert (genotypes(records), phred(records)) == ([NO_CALL], None)
    assert (records.encoded.without_reads, records.encoded.shallow, records.encoded.haploid.sum()) == (1, 0, 0)
    assert (records.columns["alt_alleles"][0], records.columns["alleles"][0]) == (0, 0)


def test_an_ad_of_alt_alone_is_not_taken_for_no_reads(encode):
    assert genotypes(encode("GT:DP:AD", "0/0:30:0")) == [HOM_REF]  # as VarScan writes it


@pytest.mark.parametrize(
    ("alt", "keys", "cell", "genotype", "expected"),
    [
        ("G,T", "GT:AD", "2/2:0,0,2", HOM_ALT, [40, 6, 0]),
        ("G,T", "GT:AD", "1/2:0,1,1", HET, [35, 0, 15]),
        ("G,T", "GT:DP", "0/0:1", HOM_REF, [0, 3, 23]),
        ("<NON_REF>,G", "GT:PL", "2/2:23,23,23,3,3,0", HOM_ALT, [23, 3, 0]),
        ("G,*", "GT:AD", "0/0:1,0,0", HOM_REF, [0, 3, 23]),
        ("G,*", "GT:AD", "1/2:0,1,1", NO_CALL, None),
        ("G,T", "GT:LAA:LAD:LPL", "0/0:.:2:0", HOM_REF, [0, 6, 40]),
    ],
)
def test_likelihoods_at_several_alts(encode, alt, keys, cell, genotype, expected):
    records = encode(keys, cell, alt=alt)
    assert (genotypes(records), phred(records)) == ([genotype], expected)


@pytest.mark.parametrize(
    ("alt", "cells"),
    [("G", "1,0,0 0,0.999,0.001 50,40,0 ."), ("*,G", "1,0,0,0,0,0 0,0,0,1,0,0 0,0,0,0,0,1 0,1,0,0,0,0")],
)
def test_a_confident_posterior_is_its_genotype(encode, alt, cells):
    records = encode("GP", *cells.split(), alt=alt)
    assert genotypes(records, 4) == [HOM_REF, HET, HOM_ALT, NO_CALL]
    assert not records.encoded.calls.likelihoods.any()


@pytest.mark.parametrize("samples", [1, 30])
@pytest.mark.parametrize("cell", ["0.25,0.5,0.25", "0.81,0.18,0.01", "0.98,0.02,0", "0.003,0.095,0.902"])
def test_a_posterior_that_repeats_the_prior_is_no_call(encode, cell, samples):
    assert genotypes(encode("GP", *[cell] * samples)) == [NO_CALL]


def test_a_posterior_in_doubt_is_divided_by_the_prior(encode):
    # The mean is a frequency of one half, so the likelihoods are 0.8 / 0.25, 0.2 / 0.5 and next to nothing.
    assert phred(encode("GP", *["0.8,0.2,0", "0,0.2,0.8"] * 2)) == [0, 9, 40]
    assert genotypes(encode("GP", "0.8,0.2,0", "0,0,1"), 2) == [NO_CALL, HOM_ALT]  # too few to tell the prior


def test_several_alts(encode):
    records = encode("GT", "1/2", "2/2", "0/2", "0/0", "1/3", alt="G,T,*")
    assert genotypes(records, 5) == [HET, HOM_ALT, HET, HOM_REF, NO_CALL]
    assert (records.columns["alt_alleles"][0], records.columns["alleles"][0]) == (5, 8)


@pytest.mark.parametrize(("alt", "expected"), [("G", [0, 1, 2, 3]), ("*", [0, 3, 3, 3])])
def test_copies_of_alt_in_place_of_alleles(alt, expected):
    sites = make_block(["1"], np.array([100]), [f"A,{alt}"], np.zeros((1, 0, 2), np.int8))
    block = sites.with_copies(np.array([[0, 1, 2, -9] * 5], np.int8))
    encoded = Encoded(block, np.array([0]), describe_alleles(block.allele_text, block.allele_end), 0)
    assert unpack(encoded.calls.genotypes, 20)[0].tolist() == expected * 5

"""The tokenizer against htslib, and against itself under every way of dividing the work."""

import threading
from random import Random
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vcf_writer import PACKINGS, as_bcf, bgzf, header, random_vcf, records, reference

from hbdseg.genotypes import lines, streams
from hbdseg.genotypes.block import Reading
from hbdseg.genotypes.opening import open_genotypes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("decoders")


@settings(max_examples=200)
@given(
    seed=st.integers(0, 2**32),
    packing=st.sampled_from(list(PACKINGS)),
    block=st.sampled_from([23, 300, 65280]),
    chunk=st.sampled_from([50, 700, 1 << 22]),
    threads=st.integers(1, 4),
    parts=st.sampled_from([1, 1, 2, 3, 11]),
)
def test_text_reads_as_htslib_reads_it(folder, seed, packing, block, chunk, threads, parts):
    text = random_vcf(Random(seed))
    (folder / "plain").write_bytes(text)
    (folder / "packed").write_bytes(bgzf(text, block) if packing == "bgzf" else PACKINGS[packing](text))
    with patch.object(lines, "CHUNK", chunk), patch.object(streams, "SMALL_READ_BYTES", 40):
        found = records(open_genotypes(folder / "packed"), parts, info_tag="AF", threads=threads)
    assert found == records(reference(folder / "plain"), info_tag="AF")


@pytest.mark.parametrize("mode", ["wb", "wbu"])
@pytest.mark.parametrize("seed", range(40))
def test_bcf_reads_as_its_text_does(tmp_path, monkeypatch, seed, mode):
    monkeypatch.setattr(lines, "CHUNK", [50, 700, 1 << 22][seed % 3])
    monkeypatch.setattr(streams, "SMALL_READ_BYTES", 40)
    (tmp_path / "text").write_bytes(random_vcf(Random(seed)))
    as_bcf(tmp_path / "text", tmp_path / "binary", mode)
    text, binary = open_genotypes(tmp_path / "text"), open_genotypes(tmp_path / "binary")
    assert (binary.samples, binary.contig_lengths) == (text.samples, text.contig_lengths)
    assert records(binary, parts=2, info_tag="AF", threads=2) == records(text, info_tag="AF")


def positions_file(path, count, pack):
    body = "".join(f"1\t{position}\t.\tA\tC\t.\t.\t.\tGT\t0/1\n" for position in range(count))
    path.write_bytes(pack((header(["a"]) + body).encode()))
    return open_genotypes(path)


@pytest.mark.parametrize("pack", [bytes, lambda text: bgzf(text, 13)], ids=["plain", "bgzf"])
def test_a_part_may_end_at_any_byte(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(streams, "SMALL_READ_BYTES", 1)
    source = positions_file(tmp_path / "calls", 4, pack)
    for parts in (2, 4, 7, 100):
        assert [record["position"] for record in records(source, parts)] == [0, 1, 2, 3]


@pytest.mark.parametrize(("packing", "shares"), [("plain", [1, 1, 1]), ("bgzf", [1, 1, 1]), ("gzip", [3, 0, 0])])
def test_parts_share_the_work(tmp_path, packing, shares):
    source = positions_file(tmp_path / "calls", 90_000, PACKINGS[packing])
    sizes = [sum(source.map_blocks(lambda block: len(block.position), Reading(part=(part, 3)))) for part in range(3)]
    assert sum(sizes) == 90_000
    assert [round(size / 30_000) for size in sizes] == shares


@pytest.mark.parametrize("packing", PACKINGS)
def test_progress_rises_to_one(tmp_path, monkeypatch, packing):
    monkeypatch.setattr(lines, "CHUNK", 1 << 16)
    shares = []
    list(positions_file(tmp_path / "calls", 50_000, PACKINGS[packing]).map_blocks(id, Reading(progress=shares.append)))
    assert len(shares) > 10 and shares == sorted(shares) and shares[0] >= 0 and shares[-1] == 1


@pytest.mark.parametrize("packing", PACKINGS)
def test_stopping_early_leaves_no_thread(tmp_path, monkeypatch, packing):
    monkeypatch.setattr(lines, "CHUNK", 100)
    source, before = positions_file(tmp_path / "calls", 50_000, PACKINGS[packing]), threading.active_count()
    blocks = source.map_blocks(id, Reading(threads=4))
    next(blocks)
    blocks.close()
    assert threading.active_count() == before
    with pytest.raises(ZeroDivisionError):
        list(source.map_blocks(lambda block: 1 / 0, Reading(threads=4)))
    assert threading.active_count() == before


def test_an_error_of_the_caller_is_not_blamed_on_the_file(tmp_path):
    def fill_the_disk(block):
        raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        list(positions_file(tmp_path / "calls", 50_000, bgzf).map_blocks(fill_the_disk, Reading()))


def test_lines_of_half_a_million_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK", 1 << 19)
    samples = 500_000
    body = "".join(f"1\t{n}\t.\tA\tC\t.\t.\t.\tGT" + "\t0/1" * n + "\t0/0" * (samples - n) + "\n" for n in (5, 499_999))
    (tmp_path / "wide").write_bytes(bgzf((header(map(str, range(samples))) + body).encode()))
    counts = open_genotypes(tmp_path / "wide").map_blocks(lambda b: b.genotypes.sum((1, 2)), Reading(threads=2))
    assert [count for block in counts for count in block] == [5, 499_999]


def test_thousands_of_contigs_in_one_block(tmp_path):
    names = [f"scaffold{number % 3000}" for number in range(6000)]
    (tmp_path / "calls").write_text(header(["a"]) + "".join(f"{name}\t1\t.\tA\tC\t.\t.\t.\tGT\t0\n" for name in names))
    assert [record["contig"] for record in records(open_genotypes(tmp_path / "calls"))] == names


def test_calls_that_are_spelled_alike_mean_what_their_own_record_says(tmp_path):
    """The tokenizer copies such calls, while FORMAT, the count of ALTs and the ploidy change around them."""
    rng, samples = Random(1), list("abcdefgh")
    spellings = ["0/1:3:4", "0/1:3:40", "0/1:3", "1:3:4", "./.:.:.", "1|1:12:7", "0/0:" + "0" * 70 + "1:2"]
    body = ""
    for position in range(1, 600):
        alts, keys = rng.choice(["C", "C", "C,G"]), ("GT:DP:GQ", "GT:GQ:DP")[position // 7 % 2]
        calls = rng.choices(rng.sample(spellings, 2), k=len(samples))
        body += "\t".join(["1", str(position), ".", "A", alts, ".", ".", ".", keys, *calls]) + "\n"
    (tmp_path / "calls").write_text(header(samples) + body)
    assert records(open_genotypes(tmp_path / "calls")) == records(reference(tmp_path / "calls"))

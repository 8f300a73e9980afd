"""Every side file means the same however Excel saves it."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pytest

from hbdseg.analysis.mapping.study import covariate_numbers
from hbdseg.errors import DataError
from hbdseg.genotypes.alleles import allele_hash
from hbdseg.jobs.splitting import list_genotypes
from hbdseg.tables.frequencies import SiteKeys, read_frequencies
from hbdseg.tables.genes import read_genes
from hbdseg.tables.genetic_maps import read_map
from hbdseg.tables.regions import parse_regions
from hbdseg.tables.sample_names import read_sample_names
from hbdseg.tables.sample_sheet import read_sample_sheet
from hbdseg.tables.text import open_text, read_lines

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # python-calamine's, meant for pandas


@pytest.fixture(params=["utf-8", "utf-8-sig", "cp1252", "utf-16", "cp1252.gz", "xlsx"])
def save(request, tmp_path):
    def save(*rows):
        path = tmp_path / f"table.{request.param}"
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append([None, *row])  # with a margin
            book.create_sheet("notes").append(["sample", "sex"])
            book.save(path)
        else:
            data = "".join("\t".join(map(str, row)) + "\r\n" for row in rows).encode(request.param.removesuffix(".gz"))
            path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        return path

    return save


def test_sample_sheet(save):
    path = save(["Études"], [], ["sample", "pop", "age"], ["Zoë", "Côte", 41.5], [12, "NA", 3], ["NA", "B"])
    sheet = read_sample_sheet(path, ["12", "Zoë", "NA"])
    assert sheet.population == [None, "Côte", "B"]
    assert covariate_numbers(sheet, "age")[:2].tolist() == [3, 41.5]


def test_lists(save):
    path = save(["José"], [], [12])
    assert read_sample_names(path) == ["José", "12"]
    assert list_genotypes([], path) == ["José", "12"]


def test_regions_and_genes(save):
    path = save(["Gènes"], [1, 100, 2_000_000, "Aé"])
    assert parse_regions(str(path)).intervals("1").tolist() == [[100, 2_000_000]]
    assert read_genes(path, ["1"]).overlapping("1", 0, 200) == ["Aé"]


def test_frequencies(save):
    path = save(["Fréquences"], ["CHROM", "POS", "REF", "ALT", "AF"], [1, 100, "A", "G", 0.25])
    ref, alt = (np.array([allele_hash(allele)], np.uint32) for allele in "AG")
    assert read_frequencies(path, SiteKeys(["1"], np.zeros(1, np.int32), np.array([100]), ref, alt))[0] == [0.25]


def test_genetic_map(save):
    found = read_map(save(["Carte génétique"], ["chr", "pos", "cM"], [1, 1000, 0], [1, 2_000_000, 2.5]), ["1"])["1"]
    assert (found.bp.tolist(), found.cm.tolist()) == ([1000, 2_000_000], [0, 2.5])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["é", "José", "Šárka", "ÅÄÖ", "O\u2019Neil", "€", "a\xa0b", "Œ"])
@pytest.mark.parametrize("form", ["{}", "sample;pop\nS1;{}\n", "S\tA\n" * 20_000 + "{}\tB\n"], ids=len)
def test_one_accent_is_enough(tmp_path, encoding, name, form):
    (tmp_path / "s").write_text(form.format(name), encoding)
    assert "".join(read_lines(tmp_path / "s")) == form.format(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_that_straddles_the_judged_bytes(tmp_path, encoding, shift):
    text = "x" * shift + "Иван 日本 €\n" * 50
    (tmp_path / "s").write_text(text, encoding)
    for judged in range(100, 140, 2):
        with open_text(tmp_path / "s", judged) as file:
            assert file.read() == text


def test_what_is_no_table_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("sheet.csv", "sample\nann\n")
    (tmp_path / "cut").write_bytes((tmp_path / "zip").read_bytes()[:40])
    (tmp_path / "unmarked").write_text("sample\nann\n", "utf-16-le")
    (tmp_path / "binary").write_bytes(bytes(range(256)))
    for name, cause in {"zip": "archive", "cut": "damaged", "unmarked": "not text", "binary": "not text"}.items():
        with pytest.raises(DataError, match=cause):
            list(read_lines(tmp_path / name))

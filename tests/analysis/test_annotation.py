from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hbdseg import DataError, UsageError, load, map_regions
from hbdseg.analysis.annotation import annotation_of
from hbdseg.genome.annotation import BUNDLED_FOLDER, bundled_aliases
from hbdseg.tables.gene_list import read_gene_list

# Well-known variants: their chromosome, their positions in GRCh37 and GRCh38, and their gene's band.
VARIANTS = {
    "CFTR": ("7", 117_199_645, 117_559_591, "7q31.2"),  # F508del
    "HBB": ("11", 5_248_232, 5_227_002, "11p15.4"),  # sickle cell
    "GJB2": ("13", 20_763_686, 20_189_547, "13q12.11"),  # 35delG
    "GBA1": ("1", 155_205_634, 155_235_843, "1q22"),  # N409S
    "G6PD": ("X", 153_762_634, 154_534_419, "Xq28"),  # Mediterranean
}


@pytest.fixture
def on_build(result_of):
    def build(name, contigs):
        return replace(result_of(np.ones((1, len(contigs))), contigs=dict.fromkeys(contigs, 1)), run=stated(name))

    return build


def stated(build):
    return {"settings": {"build": build}}


@pytest.mark.parametrize("spell", [str, "chr{}".format, lambda name: name.replace("X", "23")])
@pytest.mark.parametrize("build", ["GRCh37", "GRCh38"])
def test_known_variants_lie_in_their_genes_and_bands(on_build, build, spell):
    annotation = annotation_of(on_build(build, [spell(chrom) for chrom, *_ in VARIANTS.values()]))
    for gene, (chrom, grch37, grch38, band) in VARIANTS.items():
        position = grch37 if build == "GRCh37" else grch38
        assert gene in annotation.genes.overlapping(spell(chrom), position - 1, position)
        assert annotation.band_range(spell(chrom), position - 1, position) == band
    assert annotation.band_range(spell("7"), 0, 10**9) == "7p22.3-q36.3"
    start, end = annotation.centromere(spell("1"))
    assert 121e6 < start < 123e6 < 125e6 < end < 129e6


def test_the_bundle_is_small():
    assert sum(path.stat().st_size for path in BUNDLED_FOLDER.iterdir()) < 2_000_000


def test_a_folder_of_format_1_is_annotated():
    result = load(Path(__file__).parents[1] / "results/format_1")
    annotation = annotation_of(result)
    assert annotation.build == "GRCh37"
    assert list(annotation.bands) == result.posteriors.windows["chrom"].unique().tolist()


def test_another_species_gets_nothing_human(on_build):
    result = on_build("none", ["1"])
    annotation = annotation_of(result)
    assert not annotation.genes
    assert annotation.band_range("1", 0, 10**6) is annotation.centromere("1") is annotation.build is None
    with pytest.raises(UsageError, match="needs --genes"):
        annotation_of(result, gene_list=pd.Series(["CFTR"]))


def test_own_genes_replace_the_bundled_ones_and_may_have_older_symbols(on_build):
    genes = pd.DataFrame({"chrom": ["chr1"], "start": [5], "end": [9], "name": ["GBA"]})
    annotation = annotation_of(on_build("GRCh38", ["1"]), genes, pd.Series(["GBA1", "MTHFR"]))
    assert annotation.genes.overlapping("1", 0, 10**9) == ["GBA"]
    assert (annotation.panel, annotation.unknown_symbols) == ({"GBA"}, ["MTHFR"])
    assert annotation.band_range("1", 0, 9) == "1p36.33"


def test_map_names_every_gene_and_marks_the_panel(result_of):
    posterior = np.zeros((1, 1590))
    posterior[0, 1000:1400] = 1
    result = replace(result_of(posterior, contigs={"chr7": 1590}), run=stated("GRCh37"))
    found = map_regions(result, gene_list=pd.Series(["slc26a4", "CFTR", "SRY"]))
    [region] = found.regions.to_dict("records")
    assert (region["bands"], region["panel_genes"]) == ("7q22.1-q34", "SLC26A4,CFTR")
    assert len(region["genes"].split(",")) > 200


NAMES = {"GJB2", "GBA1", "C9orf72", "NKX2-5", "AR", "WAS", "SET"}
LISTS = {
    "plain": "GJB2\nGBA1\nC9orf72\nNKX2-5\nXYZZY\n",
    "untidy": "\ufeff# our panel\r\n gjb2 \r\n\r\nGBA*\r\nC9ORF72 (was set aside)\r\nnkx2-5\r\nXYZZY\r\nGJB2\r\n",
    "pasted": "GJB2, GBA1;C9orf72,\nNKX2-5, XYZZY.",
    "spaces": "GJB2 GBA1 C9orf72 NKX2-5 XYZZY",
    "heading": "Genes\nGJB2, GBA1, C9orf72\nNKX2-5\nXYZZY\n",
    "table": "Gene panel v2\n\nMode;Gene Symbol;Note\nAR;GJB2;SET\nAR;GBA1\nAD;C9orf72\nAD;NKX2-5\n;XYZZY\n",
    "inheritance": "GJB2\tAR\nGBA1\tAR\nC9orf72\tAD\nNKX2-5\tAD\nXYZZY\n",
    "numbered": "1. GJB2 - was the first\n2. GBA1 - a\n3. C9orf72 - b\n4. NKX2-5 - c\nXYZZY\n",
    "bed": "".join(f"chr1\t1\t2\t{name}\n" for name in ("GJB2", "GBA1", "C9orf72", "NKX2-5", "XYZZY")),
}


@pytest.fixture(scope="module")
def aliases():
    return bundled_aliases()


@pytest.mark.parametrize("form", LISTS)
def test_a_panel_as_people_type_it(tmp_path, caplog, aliases, form):
    (tmp_path / "panel").write_bytes(LISTS[form].encode())
    assert read_gene_list(tmp_path / "panel", NAMES, aliases) == ({"GJB2", "GBA1", "C9orf72", "NKX2-5"}, ["XYZZY"])
    assert "1 of its 5 symbols match no annotated gene, and mark nothing: XYZZY" in caplog.text


def test_the_androgen_receptor_is_a_gene(tmp_path):
    (tmp_path / "panel").write_text("GJB2, AR, WAS\n")
    assert read_gene_list(tmp_path / "panel", NAMES, {}).genes == {"GJB2", "AR", "WAS"}


@pytest.mark.parametrize("text", ["", "gene\n", "ENSG00000165474\n"])
def test_a_list_without_a_known_gene_is_refused(tmp_path, text):
    (tmp_path / "panel").write_text(text)
    with pytest.raises(DataError, match=r"names no .*gene"):
        read_gene_list(tmp_path / "panel", NAMES, {})

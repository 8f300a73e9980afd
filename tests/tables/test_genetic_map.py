import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbdseg.errors import DataError
from hbdseg.genome.builds import LENGTHS
from hbdseg.genome.genetic_map import ContigMap, bundled_map, uniform_map
from hbdseg.tables.genetic_maps import check_map, map_from_markers, read_map

POINTS = [(1000, 0.0), (2000, 0.5), (3000, 0.5), (1_001_000, 2.0)]
FORMATS = {
    "impute2": ("position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n", "{bp} 9.9 {cm}\n"),
    "hapmap": ("Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\n", "chr{chrom}\t{bp}\t9.9\t{cm}\n"),
    "eagle": ("chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n", "{chrom} {bp} 9.9 {cm}\n"),
    "shapeit4": ("pos\tchr\tcM\n", "{bp}\t{chrom}\t{cm}\n"),
    "plink": ("", "{chrom}\t.\t{cm}\t{bp}\n"),
    "spreadsheet": ("\ufeffOur map;;\r\n;;\r\nCHROM;POS;CM\r\n", '"{chrom}";{bp:,};{comma}\r\n;;\r\n'),
}


def write_map(path, form="shapeit4", chromosomes=(2,), points=POINTS):
    header, row = FORMATS[form]
    rows = (
        row.format(chrom=chrom, bp=bp, cm=cm, comma=str(cm).replace(".", ","))
        for chrom in chromosomes
        for bp, cm in points
    )
    data = (header + "".join(rows)).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def points(one):
    return list(zip(one.bp, one.cm, strict=True))


def test_interpolation_and_ends():
    one = ContigMap(np.array([10e6, 20e6, 30e6, 110e6]), np.array([0, 20, 20, 200.0]))
    bp = [9e6, 15e6, 25e6, 116e6, 126e6]
    np.testing.assert_allclose(one.to_cm(bp), [-0.1, 10, 20, 200.6, 220.6])
    np.testing.assert_allclose(one.to_bp([-0.1, 10, 20, 200.6, 220.6]), [9e6, 15e6, 30e6, 116e6, 126e6])
    np.testing.assert_allclose(uniform_map(2.5).to_cm([0, 4e9]), [0, 10_000])


@given(st.lists(st.tuples(st.integers(1, 10**7), st.sampled_from([0, 0.01, 3])), min_size=2), st.floats(-50, 500))
def test_to_bp_inverts_to_cm(steps, cm):
    one = ContigMap(*np.cumsum(steps, axis=0).T)
    assert one.to_cm(one.to_bp(cm)) == pytest.approx(cm, abs=1e-5)


@pytest.mark.parametrize("build", ["GRCh37", "GRCh38"])
def test_bundled_lengths_are_hapmaps(build):
    maps = bundled_map(build)
    assert maps["1"].cm[-1] == pytest.approx(286.279, abs=0.005)
    assert maps["22"].cm[-1] == pytest.approx(74.110, abs=0.005)
    assert maps["23"].cm[-1] == pytest.approx(20.838 + 180.838 + 0.347, abs=0.005)  # PAR1, X and PAR2
    for name in list(LENGTHS[build])[:23]:
        assert 0 < LENGTHS[build][name] - maps[name].bp[-1] < 500_000
        assert (np.diff(maps[name].cm) >= 0).all()


def test_default_path_does_not_import_pandas():
    script = (
        "import sys; from hbdseg.tables import frequencies, genetic_maps, regions, sample_sheet;"
        "from hbdseg.genome import genetic_map;"
        "genetic_map.bundled_map('GRCh38'); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("suffix", ["txt", "gz"])
def test_each_format_as_file_and_folder(tmp_path, form, suffix):
    path = write_map(tmp_path / f"genetic_map_chr2_b37.{suffix}", form)
    (tmp_path / "README.txt").write_text("Maps of 2 chromosomes\n")
    write_map(tmp_path / f"genetic_map_chr21_b37.{suffix}", form, [21], POINTS[:2])
    for source in (path, tmp_path):
        maps = read_map(source, ["1", "Chr02"])
        assert list(maps) == ["Chr02"]
        assert points(maps["Chr02"]) == POINTS


def test_chromosome_from_file_name_or_sole_contig(tmp_path):
    path = write_map(tmp_path / "map.txt", "impute2")
    assert list(read_map(path, ["sim"])) == ["sim"]
    with pytest.raises(DataError, match="names no chromosome"):
        read_map(path, ["1", "2"])
    write_map(tmp_path / "scaffold_12.v1.txt", "impute2")
    assert list(read_map(tmp_path, ["scaffold_1", "scaffold_12", "12"])) == ["scaffold_12"]


def test_eagles_23_and_unsorted_rows(tmp_path):
    maps = read_map(write_map(tmp_path / "all.txt", "eagle", [1, 23], POINTS[::-1]), ["chr1", "chrX"])
    assert points(maps["chrX"]) == points(maps["chr1"]) == POINTS


def test_pseudoautosomal_files_are_joined(tmp_path):
    write_map(tmp_path / "chrX_par1.gmap", chromosomes="X", points=[(10, 0), (500, 0.25)])
    write_map(tmp_path / "chrX.gmap", chromosomes="X")
    assert read_map(tmp_path, ["X"])["X"].cm.tolist() == [0, 0.25, 0.25, 0.75, 0.75, 2.25]
    write_map(tmp_path / "chrX.copy.gmap", chromosomes="X")
    with pytest.raises(DataError, match="both maps of X"):
        read_map(tmp_path, ["X"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 a 0 100\n2 b 0 200\n", "all zero"),
        ("pos chr cM\n100 2 0\n\n200 2 0.2\n300 2 0.1\n", "line 5: the map falls from 0.2 to 0.1"),
        ("2 a 0 100\n2 b 1.1 100000000\n", "Morgans"),
        ("2 a 100 1\n2 b 100000000 110\n", "cannot be base pairs and centimorgans"),
        ("3 a 0 100\n3 b 1 200\n", "covers 3, but the genotypes are on 2"),
        ("pos chr cM\n100 2 0\n200 2 x\n", "line 3: column 3 should be a position in cM, not 'x'"),
        ("pos chr cM\n100 2 0\n200 2\n", "line 3"),
        ("2 a 0 1x0\n2 b 1 200000\n2 c 2 900000\n", "line 1"),
        ("pos chr cM\n", "covers nothing"),
        ("", "not a genetic map"),
    ],
)
def test_refusals_name_the_cause(tmp_path, text, message):
    (tmp_path / "map").write_text(text)
    with pytest.raises(DataError, match=message):
        read_map(tmp_path / "map", ["2"])


def test_unreadable_files(tmp_path):
    path = write_map(tmp_path / "map.gz")
    path.write_bytes(path.read_bytes()[:-9])
    for source, message in ((path, "cut short"), (tmp_path / "absent", "No such file")):
        with pytest.raises(DataError, match=message):
            read_map(source, ["2"])


def test_map_for_another_genome(caplog):
    maps = {"2": bundled_map("GRCh38")["2"]}  # fits inside GRCh37's longer chromosome
    check_map(maps, {"2": LENGTHS["GRCh38"]["2"]}, {"2": (1, 242_000_000)}, "m")
    check_map(maps, {"2": 5001}, {"2": (1, 5000)}, "m")  # PLINK's placeholder
    assert not caplog.records
    with pytest.raises(DataError, match="for GRCh38, but the genotypes are on GRCh37"):
        check_map(maps, {"2": LENGTHS["GRCh37"]["2"]}, {}, "m")
    with pytest.raises(DataError, match="past the contig's end at 136,000,000"):
        check_map(maps, {"2": 136_000_000}, {}, "m")
    check_map(maps, {}, {"2": (1, 300_000_000)}, "m")
    assert "only part of 2" in caplog.text


def test_map_from_markers():
    bp = np.arange(1, 101) * 10**6
    cm = bp / 5e5
    assert map_from_markers(bp, cm).to_cm(1.5e6) == pytest.approx(3)
    for unusable in (cm * 0, cm[::-1], cm / 100, bp, np.where(bp > 9e7, cm, 0)):
        assert map_from_markers(bp, unusable) is None
    cm[[10, 50]] = 0, 190  # unknown, and misplaced
    np.testing.assert_allclose(map_from_markers(bp, cm).to_cm(bp), bp / 5e5)

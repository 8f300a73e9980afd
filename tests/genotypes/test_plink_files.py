import pytest

from hbdseg.genotypes.formats.plink_files import find_variant_table
from hbdseg.genotypes.opening import open_genotypes


@pytest.fixture
def folder(tmp_path):
    """A set of one sample and one variant."""
    (tmp_path / "set.bed").write_bytes(b"\x6c\x1b\x01\x00")
    (tmp_path / "set.bim").write_text("1 rs1 0 100 A G\n")
    (tmp_path / "set.fam").write_text("f s 0 0 0 -9\n")
    return tmp_path


@pytest.mark.parametrize("name", ["set", "set.bed", "set.bim", "set.fam"])
def test_any_name_of_a_set_finds_the_same_files(folder, name):
    (folder / "set.pvar").write_text("left from another set\n")
    source = open_genotypes(folder / name)
    assert source.files == [str(folder / f"set.{suffix}") for suffix in ("bed", "bim", "fam")]
    assert source.splittable
    assert find_variant_table(folder / name) == folder / "set.bim"


def test_a_pgen_prefers_its_pvar_and_makes_do_with_a_bim(folder):
    (folder / "set.bed").rename(folder / "set.pgen")
    assert find_variant_table(folder / "set") == folder / "set.bim"
    (folder / "set.pvar").touch()
    assert find_variant_table(folder / "set") == folder / "set.pvar"

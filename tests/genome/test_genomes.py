import numpy as np
import pytest

from hbdseg.genome.builds import LENGTHS, identify_build, is_human
from hbdseg.genome.contigs import canonical, counterparts, role

SHORT_ARMS = {"13": 19_500_000, "14": 20_000_000, "15": 20_200_000, "21": 10_900_000, "22": 16_300_000}
PIG_MB = [274.3, 151.9, 132.8, 130.9, 104.5, 170.8, 121.8, 139.0, 139.5, 69.4, 79.2, 61.6, 208.3, 141.8, 140.4, 79.9]


def array_on(build, contigs=None):
    lengths = LENGTHS[build]
    return {name: (SHORT_ARMS.get(name, 100_000), lengths[name] - 200_000) for name in contigs or list(lengths)[:22]}


@pytest.mark.parametrize(
    "names",
    [["1", "chr1", "Chr1", "CHR01", "1.0", "NC_000001.10", "CM000663.2"], ["MT", "M", "chrM"], ["X", "NC_000023.11"]],
)
def test_spellings_of_one_contig(names):
    assert {canonical(name) for name in names} == {names[0]}


def test_different_contigs_stay_apart():
    names = ["1", "10", "1A", "chr1_random", "scaffold_1", "scaffold_01", "JH000001.1", "JH000001.2", "chr"]
    assert len(set(map(canonical, names))) == len(names)


@pytest.mark.parametrize(
    ("name", "in_humans", "in_others"),
    [
        ("chr22", "autosome", "autosome"),
        ("chrX", "X", "X"),
        ("23", "X", "autosome"),
        ("24", "Y", "autosome"),
        ("25", "Y", "autosome"),
        ("26", "mitochondrial", "autosome"),
        ("PAR1", "Y", "Y"),
        ("chrM", "mitochondrial", "mitochondrial"),
        ("Pt", "mitochondrial", "mitochondrial"),
        ("SUPER_Z", "unplaced", "X"),
        ("W", "unplaced", "Y"),
        ("chrX_GL456233_random", "unplaced", "X"),
        ("chr6_GL000250v2_alt", "unplaced", "autosome"),
        ("HLA-A*01:01", "unplaced", "autosome"),
        ("0", "unplaced", "unplaced"),
    ],
)
def test_role(name, in_humans, in_others):
    assert (role(name, True), role(name, False)) == (in_humans, in_others)


@pytest.mark.parametrize(
    "name",
    [
        "PseudochrM",
        "PseudochrC",
        "ChrC",
        "ChrM",
        "Pt",
        "Mt",
        "Pltd",
        "mitochondrion_genome",
        "chloroplast",
        "Chloroplast_genome",
        "B73V4_chrPt",
        "SUPER_MT",
        "scaffold_MT",
        "cpDNA",
        "Zm_plastid",
        "mito_genome",
    ],
)
def test_organelles(name):
    assert role(name, False, ["Pseudochr1", "Chr1", name]) == "mitochondrial"


@pytest.mark.parametrize(
    "name",
    [
        "Pseudochr1",
        "chrC01",
        "C1",
        "chr1C",
        "Mt01",
        "MtrunA17Chr1",
        "Pt01",
        "CP002684.1",
        "MT123456.1",
        "scaffold_1M",
        "chrC",
        "PseudochrC",
    ],
)
def test_nuclear_contigs_that_look_like_organelles(name):
    assert role(name, False, ["chrB", "PseudochrB", name]) == "autosome"


def test_roman_ten_is_an_autosome():
    assert role("chrX", False, ["chrIX", "chrX", "chrXI"]) == "autosome"
    assert role("X", False, ["I", "II", "III", "IV", "V", "X"]) == "X"  # a nematode


def test_23_is_x_only_where_it_could_be_human():
    assert counterparts(["chr1", "chrX"], ["1", "23"]) == {"chr1": "1", "chrX": "23"}
    assert counterparts(["23", "26"], ["22", "X"]) == {"23": "X"}
    assert counterparts(["23", "X"], ["23"]) == {"23": "23"}
    assert counterparts(["X"], ["23", "29"]) == {}


def test_header_lengths_decide():
    assert identify_build({"chr20": 63025520}, {"chr20": (5, 6)})[0] == "GRCh37"
    assert identify_build({"1": 248956422, "2": 242193529}, array_on("GRCh37"))[0] == "GRCh38"
    assert not is_human({name: last + 5000 for name, (_, last) in array_on("GRCh37").items()}, array_on("GRCh37"))


@pytest.mark.parametrize("build", list(LENGTHS))
@pytest.mark.parametrize("placeholder", [lambda _: 0, lambda _: 2**31 - 1, lambda _: 10**9, lambda last: last + 1])
def test_build_from_markers(build, placeholder):
    extents = array_on(build)
    lengths = {name: placeholder(last) for name, (_, last) in extents.items()}
    assert identify_build(lengths, extents)[0] == (build if build.startswith("GRCh") else None)
    assert is_human(lengths, extents)


def test_one_misplaced_marker_is_forgiven():
    assert identify_build({}, array_on("GRCh37") | {"22": (1000, 90_000_000)})[0] == "GRCh37"


def test_unclear_build_is_said_to_be():
    build, why = identify_build({}, {"16": (60_000, 90_250_000), "6": (200_000, 170_700_000)})
    assert build == "GRCh38"
    assert "only a little better than GRCh37" in why


def test_other_genomes_are_not_human():
    pig = {str(number): (20_000, int(mb * 1e6)) for number, mb in enumerate(PIG_MB, 1)}
    assert not is_human({}, pig)
    assert not is_human({}, {"2": (150_000, 248_800_000), "24": (90_000, 42_000_000)})  # sheep
    assert not is_human({}, {"22": (20_000, 50_750_000)})  # as long as ours, but without the empty short arm
    assert not is_human({}, {"1": (9000, 600_000)})
    assert not is_human({}, {})


def test_random_karyotypes_are_not_human():
    random = np.random.default_rng(1)
    for _ in range(1000):
        ends = np.array(list(LENGTHS["GRCh37"].values())[:22]) * random.uniform(0.7, 1.1, 22)
        assert not is_human({}, {str(number): (50_000, int(end)) for number, end in enumerate(ends, 1)})

"""`hbdseg disomy` on a family whose haplotypes are dealt out by hand."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted import CALLS, Genome

import hbdseg
from hbdseg.analysis.disomy.files import FILES, read_disomy
from hbdseg.cli import main

CONTIGS = (*"abcdefgh", "X")
PLANTED = [
    ("b", 0, 25, "hetero", "mother", "maternal"),
    ("b", 25, 40, "iso", "mother", "maternal"),
    ("c", 10, 22, "iso", "father", "paternal"),
]


class Family:
    """A son with the disomies above, a deletion on e beside HBD, and parents who share a haplotype on d to f."""

    def __init__(self):
        self.genome = genome = Genome.draw(1, CONTIGS, spacing=50_000)
        self.rng, within = genome.rng, genome.within
        f1, f2, m1, m2, s1, s2, s3, s4 = self.rng.random((8, len(genome.position))) < genome.frequency
        for shared, mothers in ((within("d") | within("e", 20, 35), m1), (within("f"), m2)):
            mothers[shared] = f1[shared]
        paternal, maternal = f1.copy(), m1.copy()
        for place, source in ((("b", 0, 25), m2), (("b", 25), m1), (("e", 12, 20), m1), (("X",), m1)):
            paternal[within(*place)] = source[within(*place)]
        maternal[within("c", 10, 22)] = f1[within("c", 10, 22)]
        early, middle = genome.position < 20e6, np.abs(genome.position - 20e6) < 10e6
        uncles = np.where(genome.position < 15e6, s3, f1)
        pairs = {
            "child": (paternal, maternal),
            "father": (f1, np.where(within("X"), f1, f2)),
            "mother": (m1, m2),
            "sister": (np.where(early | within("X"), f1, f2), np.where(middle, m1, m2)),
            "uncle": (uncles, np.where(within("X"), uncles, s4)),
            "stranger": (s1, s2),
            "other": (s3, s4),
        }
        people = {name: one.astype(int) + other for name, (one, other) in pairs.items()}
        people["twin"] = people["mother"]
        genotypes = np.column_stack(list(people.values()))
        wrong = self.rng.random(genotypes.shape) < 0.004
        genotypes[wrong] = self.rng.integers(3, size=wrong.sum())
        genotypes[within("b", 25) & (self.rng.random(len(wrong)) < 0.09), 0] = 1
        genotypes[within("a", 5, 5.4), :3] = [2, 0, 2]  # a repeat
        mean = np.outer(self.rng.uniform(20, 80, len(wrong)), np.linspace(1, 2, len(people)))
        mean[within("e", 12, 20), 0] /= 2
        self.genome = replace(genome, samples=list(people), genotypes=genotypes)
        self.calls = CALLS[genotypes] + ":" + self.rng.poisson(mean).astype(str).astype(object)

    def write(self, path, names=None, keep=True, variants_only=False, **columns):
        chosen = [self.genome.samples.index(name) for name in names or self.genome.samples]
        genome = replace(self.genome, samples=list(names or self.genome.samples))
        carried = genome.genotypes[:, chosen] > 0
        calls = np.where(carried | (not variants_only), self.calls[:, chosen], "./.:.")
        return genome.write(path, calls=calls, keep=keep & carried.any(axis=1), FORMAT="GT:DP", **columns)


@pytest.fixture(scope="module")
def family():
    return Family()


@pytest.fixture(scope="module")
def joint(family, tmp_path_factory):
    return family.write(tmp_path_factory.mktemp("family") / "joint.vcf")


def sheet(*trios):
    return pd.DataFrame(trios or [("child", "father", "mother")], columns=["sample", "father", "mother"])


def assert_planted(found, expected=PLANTED, slack_mb=1.5):
    rows = found.disomy
    assert rows[["chrom", "kind", "parent", "origin"]].to_numpy().tolist() == [[row[0], *row[3:]] for row in expected]
    ends = np.array([row[1:3] for row in expected])
    assert rows[["start", "end"]].to_numpy() / 1e6 == pytest.approx(ends, abs=slack_mb)


def test_disomies_are_found_but_not_hbd_a_deletion_or_a_sons_x(joint):
    found = hbdseg.find_disomy(None, joint, sheet(("child", "father", "mother"), ("sister", "father", "mother")))
    assert_planted(found)
    assert set(found.disomy["sample"]) == {"child"}
    (deletion,) = found.deletions.itertuples()
    assert (deletion.chrom, deletion.parent, deletion.origin) == ("e", "father", "paternal")
    assert [deletion.start / 1e6, deletion.end / 1e6, 10 * deletion.depth] == pytest.approx([12, 20, 5], abs=0.6)
    assert found.trios[["status", "note"]].to_numpy().tolist() == [["fits", "."]] * 2
    assert found.trios["disomy_mb"].tolist() == pytest.approx([52, 0], abs=2)
    assert (found.trios["mendel_errors"] < 0.02).all()


@pytest.mark.parametrize("form", ["separate", "merged", "parents together", "a record filtered in one file"])
def test_files_of_variants_alone_give_the_same(family, tmp_path, form):
    trio = ["mother", "child", "father"]
    groups = {"merged": [trio], "parents together": [["child"], ["father", "mother"]]}.get(form, [[n] for n in trio])
    files = [family.write(tmp_path / f"{names[0]}.vcf", names, variants_only=form == "merged") for names in groups]
    if form == "a record filtered in one file":  # read as 0/0, the father's would contradict the child on all of g
        family.write(files[2], ["father"], FILTER=np.where(family.genome.within("g", 5, 30), "LowQual", "PASS"))
    found = hbdseg.find_disomy(None, files, sheet())
    assert_planted(found)
    assert found.deletions["chrom"].tolist() == ["e"]
    assert found.trios["mendel_errors"][0] < 0.02


@pytest.mark.parametrize("sparse", ["child", "father", "mother"])
def test_an_exome_among_genomes_is_not_read_as_hom_ref(family, tmp_path, sparse):
    captured = np.arange(len(family.calls)) % 2 == 0
    files = [family.write(tmp_path / f"{name}.vcf", [name], captured | (name != sparse)) for name in sheet().iloc[0]]
    found = hbdseg.find_disomy(None, files, sheet())
    assert found.trios["status"][0] == "fits"
    assert {("b", "mother")} <= set(zip(found.disomy["chrom"], found.disomy["parent"], strict=True))
    assert set(found.disomy["chrom"]) <= {"b", "c"}


def test_files_from_different_kits_show_no_wrong_parent(family, tmp_path):
    names, rng = ["child", "father", "mother", "other"], np.random.default_rng(1)
    files = [family.write(tmp_path / f"{name}.vcf", [name], rng.random(len(family.calls)) > 0.15) for name in names]
    found = hbdseg.find_disomy(None, files, sheet())
    assert found.trios["status"][0] == "fits" and "the files may cover different targets" in found.trios["note"][0]
    assert {"b"} <= set(found.disomy["chrom"]) <= {"b", "c"}
    assert hbdseg.find_disomy(None, files, sheet(("child", "other", "mother"))).trios["status"][0] == "wrong father"


def test_arrays_that_name_other_alleles_ref(family, tmp_path):
    files = []
    for column, name in enumerate(["child", "father", "mother"]):
        genotypes = family.genome.genotypes[:, [column]]
        turned = (genotypes[:, 0] == 2) | (family.rng.random(len(genotypes)) < 0.5) & (genotypes[:, 0] == 1)
        genome = replace(family.genome, samples=[name], genotypes=np.where(turned[:, None], 2 - genotypes, genotypes))
        alt = np.where(genotypes[:, 0] != 1, ".", np.where(turned, "A", "G"))
        files.append(genome.write(tmp_path / f"{name}.vcf", REF=np.where(turned, "G", "A"), ALT=alt))
    found = hbdseg.find_disomy(None, files, sheet())
    assert_planted(replace(found, disomy=found.disomy[found.disomy["chrom"] != "e"]))
    assert "there are no depths to tell isodisomy from a deletion" in found.trios["note"][0]


@pytest.mark.parametrize(
    ("father", "mother", "status", "words"),
    [
        ("father", "stranger", "wrong mother", "stranger is not the mother of child: .* throughout the genome"),
        ("stranger", "mother", "wrong father", "The calls of the father stranger look female"),
        ("uncle", "mother", "wrong father", "uncle is not the father of child: .* in about [3-6].% of the genome"),
        ("father", "sister", "wrong mother", "sister is not the mother of child"),
        ("other", "stranger", "wrong parents", "other is not the father .* stranger is not the mother"),
        ("twin", "mother", "duplicate", "the father twin and the mother mother are those of one person"),
    ],
)
def test_a_wrong_parent_is_named_and_gives_no_disomy(joint, father, mother, status, words):
    found = hbdseg.find_disomy(None, joint, sheet(("child", father, mother)))
    assert found.trios["status"][0] == status and re.search(words, found.trios["note"][0])
    assert found.disomy.empty and found.deletions.empty and found.trios["disomy_mb"].isna()[0]


def test_a_parents_duplicate_is_no_child_with_heterodisomy(joint):
    found = hbdseg.find_disomy(None, joint, sheet(("twin", "father", "mother")))
    assert found.trios["status"][0] == "duplicate" and found.disomy.empty


def test_swapped_parents_are_said_and_the_origin_follows_the_calls(joint):
    found = hbdseg.find_disomy(None, joint, sheet(("child", "mother", "father")))
    assert found.trios["status"][0] == "swapped parents"
    assert_planted(found)


def test_one_chromosome_alone_is_disomy_and_no_wrong_parent(family, tmp_path):
    found = hbdseg.find_disomy(None, family.write(tmp_path / "b.vcf", keep=family.genome.within("b")), sheet())
    assert_planted(found, PLANTED[:2])


@pytest.mark.parametrize(("every", "searched"), [(60, True), (400, False)])
def test_sparse_calls_are_said_to_be_too_few(family, tmp_path, every, searched):
    vcf = family.write(tmp_path / "sparse.vcf", keep=np.arange(len(family.calls)) % every == 0)
    trio = hbdseg.find_disomy(None, vcf, sheet()).trios.iloc[0]
    assert (trio["status"], pd.notna(trio["disomy_mb"])) == ("too few markers", searched)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ped", "F child father mother 1 2\nF father 0 0 1 1\nF mother 0 0 2 1\nF aunt 0 0 2 1\n"),
        ("a.ped", "#Family ID\tIndividual ID\tPaternal ID\tMaternal ID\tSex\nF\tchild\tfather\tmother\t1\n"),
        ("a.txt", "F child father mother 1 affected\n"),
        ("a.csv", "Trios\nMother;Father;Sample\nmother;father;child\n;;father\nNA;NA;mother\n"),
        ("a.csv", "Father,Mother,Proband\nfather,mother,child\n"),
    ],
)
def test_forms_of_pedigree(tmp_path, name, text):
    from hbdseg.analysis.disomy.pedigree import read_pedigree

    (tmp_path / name).write_text(text)
    assert read_pedigree(tmp_path / name, ["father", "child", "mother"]).trios == [("child", "father", "mother", None)]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (sheet(("child", "fater", "mother")), "no whole trio.*did you mean 'father'"),
        (sheet(("chlid", "father", "mother"), ("father", "0", "0")), "did you mean 'child'"),
        (sheet(("child", "mother", "mother")), "named in two roles"),
        (sheet().drop(columns="mother"), "names no mothers"),
    ],
)
def test_a_pedigree_without_a_trio_is_refused(joint, table, message):
    with pytest.raises(hbdseg.DataError, match=message):
        hbdseg.find_disomy(None, joint, table)


def test_the_files_join_a_fit_and_leave_with_it(joint, tmp_path, capsys):
    out, ped = tmp_path / "out", tmp_path / "trio.ped"
    ped.write_text("F sister father mother 2 1\nF child father 0 1 2\n")
    command = ["disomy", str(out), "--vcf", str(joint), "--sample-sheet", str(ped)]
    hbdseg.fit(joint, out, regions="a,c,d,g")
    assert main(command) == 0
    assert (out / "disomy.bed").read_text().split()[:8] == [
        "#chrom",
        "start",
        "end",
        "sample",
        "score",
        "strand",
        "kind",
        "parent",
    ]
    assert read_disomy(out).disomy.empty and read_disomy(out).trios["status"].tolist() == ["incomplete", "fits"]

    ped.write_text("F child father mother 1 2\n")
    assert main(command) == 0
    assert_planted(read_disomy(out), PLANTED[2:])  # the fit's --regions leave b out
    assert "child: paternal disomy of c:" in capsys.readouterr().err

    found = hbdseg.find_disomy(out, joint, ped)
    hbdseg.fit(joint, out, samples=["uncle"])
    assert not any((out / name).exists() for name in FILES)
    with pytest.raises(hbdseg.DataError, match="was replaced"):
        found.write(out)
    assert main(command) == 1 and "has none of the children" in capsys.readouterr().err

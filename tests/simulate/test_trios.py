"""Trios against Mendel's laws, and their planted disomies and deletions against what those must look like."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cyvcf2 import VCF

from hbdseg.cli import main
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, simulate

CLEAN = replace(SCENARIOS["trios-array"], samples=90, chromosomes=("21", "22", "X"), snps=12_000, error=0, missing=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("trios"), CLEAN)


def table(folder, value=lambda record: record.gt_types):
    """A value for each site and sample: the number of ALT alleles unless another is asked for."""
    reader = VCF(str(folder / "calls.vcf.gz"), gts012=True)
    rows = {(record.CHROM, record.start): value(record).copy() for record in reader}
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows), reader.samples)


def inside(calls, stretches):
    chrom, bp = (calls.index.get_level_values(level) for level in (0, 1))
    masks = [(chrom == row.chrom) & (row.start <= bp) & (bp < row.end) for row in stretches.itertuples()]
    return np.any([np.zeros(len(calls), bool), *masks], axis=0)


def children(folder):
    ped = pd.read_csv(folder / "trios.ped", sep="\t", names=["family", "name", "father", "mother", "sex", "status"])
    assert set(ped.set_index("name").sex[ped.father[ped.father != "0"]]) == {1}
    return ped[ped.father != "0"]


def test_children_follow_mendel_except_where_something_is_planted(folder):
    calls, planted = table(folder), read_table(folder / "truth.anomalies.bed")
    passed_on = []
    for child in children(folder).itertuples():
        own, father, mother = (calls[name].to_numpy() for name in (child.name, child.father, child.mother))
        on_x = calls.index.get_level_values(0) == "X"
        if child.sex == 1:
            father = np.where(on_x, own, father)  # a son's one X is read as two alike
        possible = ((father == 2) * 1 + (mother == 2) <= own) & (own <= (father > 0) * 1 + (mother > 0))
        ordinary = ~inside(calls, planted[planted["sample"] == child.name])
        assert possible[ordinary].all()
        passed_on.append(own[ordinary & ~on_x & (father == 1) & (mother == 0)])
    assert np.concatenate(passed_on).mean() == pytest.approx(0.5, abs=0.03)


def test_each_anomaly_has_the_genotypes_of_its_kind_and_parent(folder):
    calls, planted = table(folder), read_table(folder / "truth.anomalies.bed")
    for row in planted.itertuples():
        here = calls[inside(calls, planted.loc[[row.Index]])]
        own, parent = here[row.sample], here[row.parent]
        if row.kind == "hetero":
            assert own.equals(parent)
        else:
            assert (own != 1).all()
            assert ((own == parent) | (parent == 1)).all()
    kinds = planted.groupby("sample").kind.agg(lambda kinds: "+".join(sorted(set(kinds))))
    assert kinds.value_counts().to_dict() == {"iso": 4, "hetero": 4, "hetero+iso": 4, "deletion": 6}
    assert set(planted.parent.str[-6:]) == {"father", "mother"}
    lengths = (planted.end - planted.start).groupby(planted["sample"]).sum()
    assert (lengths >= np.where(kinds == "deletion", 5e6, 10e6)).all()


def test_isodisomy_is_hbd_and_a_deletion_is_not(folder):
    calls, planted, truth = table(folder), read_table(folder / "truth.anomalies.bed"), read_table(folder / "truth.bed")
    for row in planted.itertuples():
        hbd = inside(calls, truth[truth["sample"] == row.sample])[inside(calls, planted.loc[[row.Index]])]
        assert (hbd == (row.kind == "iso")).all()


def test_depth_varies_alike_in_all_samples_and_is_halved_by_a_deletion(tmp_path):
    simulate(tmp_path, replace(SCENARIOS["trios-exome"], samples=30, chromosomes=("19",), disomies=0, deletions=0.5))
    depth = table(tmp_path, lambda record: record.format("DP")[:, 0])
    assert depth.equals(table(tmp_path, lambda record: record.format("AD").sum(axis=1, dtype=np.int32)))
    assert depth.to_numpy().mean() == pytest.approx(40, rel=0.25)
    assert depth["T01_father"].corr(depth["T02_mother"]) > 0.7
    planted, ratios = read_table(tmp_path / "truth.anomalies.bed"), []
    for row in planted.itertuples():
        deleted, own, parent = inside(depth, planted.loc[[row.Index]]), depth[row.sample], depth[row.parent]
        ratios.append(own[deleted].sum() / parent[deleted].sum() / (own[~deleted].sum() / parent[~deleted].sum()))
    assert ratios == pytest.approx([0.5] * 5, abs=0.08)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--trios --samples 10", "multiple of 3"),
        ("--disomies 0.5", "needs --trios"),
        ("--scenario trios-array --deletions 0.7", "add up to 1"),
        ("--scenario trios-array --pedigrees selfed2", "one parent"),
        ("--scenario trios-array --cases 2", "--disomies 0"),
        ("--uneven-depth 0.5", "needs --depth"),
    ],
)
def test_impossible_designs_are_refused(tmp_path, capsys, options, remedy):
    assert main(["simulate", "-o", str(tmp_path), *options.split()]) == 2
    assert remedy in capsys.readouterr().err

import numpy as np
import pytest

import hbdseg
from hbdseg.analysis import summaries
from hbdseg.report import write_report
from hbdseg.results import stored_matrix
from hbdseg.results.result import load_lightly


def test_length_classes_average_autosomal_segments_over_fitted_samples(make_folder):
    table = summaries.by_length(hbdseg.load(make_folder())).set_index(["population", "length"])
    found = table[table["segments"] > 0]
    assert list(found.loc["hill"].index) == ["2-4 cM", "8-16 cM", "32+ cM"]
    assert found.loc["hill", "hbd_mb"].tolist() == [1.5, 2.5, 20]
    assert found.loc["hill", "share"].tolist() == pytest.approx([1.5 / 200, 5 / 200, 20 / 200])
    assert found.loc["(all)", "hbd_cm"].tolist() == pytest.approx([3 / 3, 10 / 3, 40 / 3])
    assert table.loc["vale", "samples"].eq(1).all()


def test_a_length_on_an_edge_belongs_to_the_longer_class(make_folder):
    table = summaries.by_sample(hbdseg.load(make_folder(segments=[("cy", "1", 0, 8)]))).set_index("sample")
    assert table.loc["cy", "share_8-16cm"] == pytest.approx(0.04)
    assert table.loc["cy", "share_4-8cm"] == 0
    assert table.loc["dee"].drop("population").isna().all()


def test_segments_over_the_lengths_that_ancient_dna_papers_use(make_folder):
    segments = [("ann", "1", 0, 4), ("ann", "1", 10, 15), ("ann", "2", 0, 5), ("ann", "1", 30, 51), ("ann", "X", 0, 30)]
    result = hbdseg.load(make_folder(segments=[*segments, ("bob", "1", 0, 13)]))  # ann has 4, 5, 10 and 21 cM
    table = summaries.by_sample(result).set_index("sample")
    assert table.columns[-9] == "share_32+cm"
    assert table.loc["ann", [f"hbd_cm_over_{cm}cm" for cm in (4, 8, 12, 20)]].tolist() == [36, 31, 21, 21]
    assert table.loc["ann", [f"segments_over_{cm}cm" for cm in (4, 8, 12, 20)]].tolist() == [3, 2, 1, 1]
    assert table["segments_over_12cm"].tolist() == pytest.approx([1, 1, 0, np.nan], nan_ok=True)
    assert summaries.by_population(result)["hbd_cm_over_12cm"].tolist() == pytest.approx([34 / 3, 17, 0])


def test_x_is_averaged_over_those_in_whom_it_was_analysed(make_folder):
    table = summaries.by_chromosome(hbdseg.load(make_folder())).set_index(["population", "chrom"])
    assert table.loc["(all)", "samples"].tolist() == [3, 3, 1]
    assert table.loc["(all)", "share"].tolist() == pytest.approx([0.43 / 3, 0.1 / 3, 0.25])
    assert np.isnan(table.loc[("vale", "X"), "share"])


def test_share_along_the_genome(make_folder):
    table = summaries.along_genome(hbdseg.load(make_folder())).set_index(["chrom", "start"])
    assert table.loc[("1", 51_000_000), ["share", "share_hill", "share_vale"]].tolist() == pytest.approx([2 / 3, 1, 0])
    assert table.loc[("1", 53_000_000), "share_hill"] == 0.5


def test_posteriors_that_stay_on_disk_give_the_same_even_if_the_folder_is_fitted_again(make_folder, monkeypatch):
    monkeypatch.setattr(stored_matrix, "BLOCK_ROWS", 3)
    folder = make_folder({name: {} for name in ("cy", "bob", "dee", "ann")})
    whole, light = hbdseg.load(folder), load_lightly(folder)
    make_folder(segments=[])
    for table in (summaries.along_genome, summaries.by_chromosome):
        assert table(light).equals(table(whole))
    assert (light.posteriors.matrix != whole.posteriors.matrix).nnz == 0
    assert light.posteriors.of_sample(3).sum() == 40 + 5 + 10


def test_damage_to_posteriors_that_stay_on_disk_is_noticed(make_folder):
    path = make_folder() / "posteriors.npz"
    path.write_bytes(path.read_bytes().replace(np.float32([1] * 8).tobytes(), np.float32([0.5] * 8).tobytes(), 1))
    with pytest.raises(hbdseg.DataError, match="is damaged"):
        summaries.along_genome(load_lightly(path.parent))


def test_samples_without_a_population_form_their_own(make_folder):
    samples = {"ann": {"population": "(all)"}, "bob": {"population": None}, "cy": {"population": None}}
    table = summaries.by_population(hbdseg.load(make_folder(samples))).set_index("population")
    assert table["samples"].to_dict() == {"(all)": 3, "((all))": 1, "(none)": 2}
    assert table["f"].tolist() == pytest.approx([0.265 / 3, 0.25, 0.0075])


def test_second_look_names_each_odd_sample_and_no_other(make_folder):
    samples = {f"plain{number}": {"population": "outbred"} for number in range(20)}
    samples |= {f"island{number}": {"population": "island", "f_realised": 0.2 + number / 100} for number in range(10)}
    odd = {
        "inbred": ({"f_realised": 0.2}, "20.0% of the map, where 0.0% is typical"),
        "disomic": ({}, "on chromosome 2 than"),
        "deleted": ({}, "chromosome 1: a deletion?"),
        "stuck": ({"converged": False}, "did not converge"),
        "empty": ({"fitted": False, "markers": 3}, "too little data"),
        "sparse": ({"markers": 400}, "few calls: 400, where 1,000 is typical"),
        "dirty": ({"epsilon": 0.08}, "error rate 0.080"),
    }
    samples |= {name: given | {"population": "outbred"} for name, (given, _) in odd.items()}
    segments = [
        ("deleted", "1", 0, 2, "gap,deletion?"),
        ("plain0", "1", 5, 9, "gap"),
        ("disomic", "chr2", 0, 2, "upd?"),
    ]
    table = summaries.second_look(hbdseg.load(make_folder(samples, segments, {"1": 100, "chr2": 50})))
    assert table["sample"].tolist() == list(odd)
    for reason, (_, expected) in zip(table["reason"], odd.values(), strict=True):
        assert expected in reason


def test_a_note_that_all_fitted_samples_have_sets_none_apart(make_folder):
    samples = {name: {"note": "pseudo-haploid"} for name in ("ann", "bob", "cy")} | {"empty": {"fitted": False}}
    result = hbdseg.load(make_folder(samples))
    assert summaries.second_look(result)["sample"].tolist() == ["empty"]
    assert "every fitted sample:</strong> pseudo-haploid." in write_report(result).read_text()

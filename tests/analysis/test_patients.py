from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hbdseg import UsageError, load
from hbdseg.analysis.annotation import annotation_of
from hbdseg.analysis.patients import summarise_patients, write_patient_tables
from hbdseg.results.tables import read_table

# In Mb. The markers of 7, 15 and X go as far as an exome's; those of 2 are an excerpt.
MARKERS = {"chr2": (50, 90), "chr7": (0.2, 158.9), "chr15": (20.7, 102.4), "chrX": (2.7, 154.8)}
AUTOSOMES_MB = 40 + 158.7 + 81.7


@pytest.fixture
def with_runs(result_of):
    """Three samples, of which s0 has these runs, each (chrom, start, end) in Mb, and s2 was not analysed."""

    def build(*runs, **settings):
        result = result_of(np.zeros((3, 4)), contigs=dict.fromkeys(MARKERS, 1), note=[".", ".", "too few markers"])
        windows = result.posteriors.windows
        windows[["start", "end"]] = np.rint(np.array(list(MARKERS.values())) * 1e6).astype(int)
        windows["autosomal"] = windows["chrom"] != "chrX"
        table = pd.DataFrame(runs, columns=["chrom", "start", "end"]).assign(sample="s0", hbd=1.0)
        table["mb"] = table["end"] - table["start"]
        table[["start", "end"]] = (table[["start", "end"]] * 1e6).round().astype(int)
        result.samples["f_roh"] = [table["mb"][table["chrom"] != "chrX"].sum() / AUTOSOMES_MB, 0, np.nan]
        return replace(
            result, runs=table, run={"settings": {"build": "GRCh37"} | settings, "analysed": {"mb": AUTOSOMES_MB}}
        )

    return build


def summary(result, gene_list=None, **options):
    return summarise_patients(result, annotation_of(result, gene_list=gene_list), **options)


def test_the_percentage_counts_long_autosomal_runs(with_runs, tmp_path):
    result = with_runs(("chr2", 60, 63), ("chr7", 5, 7), ("chr7", 110, 120), ("chrX", 30, 50))
    found = summary(result, pd.Series(["CFTR", "DMD", "HBB"]))
    write_patient_tables(found, tmp_path)
    first, second, declined = read_table(tmp_path / "patients.tsv").to_dict("records")
    assert (first["runs"], first["runs_mb"], first["autosomes_mb"], first["longest_mb"]) == (2, 13, 280.4, 10)
    assert (first["percent"], second["percent"]) == (4.636, 0)
    assert np.isnan([declined["percent"], declined["runs"]]).all()
    assert declined["note"] == "too few markers"
    assert "parents" not in first

    runs = read_table(tmp_path / "patient_runs.tsv")
    assert runs["bands"].tolist() == ["2p16.1-p15", "7q31.1-q31.31", "Xp21.2-p11.22"]
    assert runs["imprinted"].tolist() == [False, True, False]
    assert runs["panel_genes"].tolist() == [".", "CFTR", "DMD"]
    assert runs["gene_count"].tolist() == [len(names.split(",")) for names in runs["genes"]]
    assert [summary(result, min_mb=mb).patients["runs_mb"][0] for mb in (2, 5, 50)] == [15, 10, 0]


@pytest.mark.parametrize(
    ("run", "reached"),
    [
        (("chr7", 0.2, 9), "p"),
        (("chr7", 4, 9), "no"),
        (("chr7", 150, 158.6), "q"),
        (("chr7", 0.2, 158.9), "both"),
        (("chr15", 22.8, 30), "centromere"),
        (("chr15", 26, 102.4), "q"),
        (("chr15", 20.7, 102.4), "both"),
        (("chrX", 2.7, 9), "p"),
        (("chr2", 60, 70), "no"),
        (("chr2", 50, 90), None),
    ],
)
def test_an_end_is_reached_as_far_as_markers_can_show(with_runs, run, reached):
    assert summary(with_runs(run)).runs["chromosome_end"].tolist() == [reached]


def test_nothing_is_imprinted_in_another_species(with_runs, tmp_path):
    write_patient_tables(summary(with_runs(("chr7", 0.2, 9), build="none")), tmp_path)
    run = read_table(tmp_path / "patient_runs.tsv").astype(object).fillna("NA").iloc[0]
    assert run[["imprinted", "bands", "genes", "chromosome_end"]].tolist() == ["NA", "NA", "NA", "p"]


def test_a_sample_whose_file_reaches_less_has_its_own_denominator(with_runs):
    result = with_runs(("chr7", 10, 20))
    result.samples.loc[0, "f_roh"] = 0.1
    assert summary(result).patients.loc[0, ["autosomes_mb", "percent"]].tolist() == [100, 10]


def test_the_length_is_never_under_the_fits_shortest_run(with_runs):
    result = with_runs(("chr7", 10, 20), min_run_mb=5)
    found = summary(result)
    assert found.min_mb == found.patients["min_mb"][0] == 5
    assert "--min-run-mb" in found.patients["note"][0]
    with pytest.raises(UsageError, match="must be a length"):
        summary(result, min_mb=float("nan"))


def test_a_folder_without_runs_says_so_and_keeps_its_mating_types(tmp_path):
    found = summary(load(Path(__file__).parents[1] / "results/format_1"))
    assert found.runs.empty
    assert found.patients["percent"].isna().all()
    assert found.patients["note"].str.contains("fit again").all()
    assert found.patients.loc[2, ["parents", "parents_probability"]].tolist() == ["first_degree", 0.3894]
    write_patient_tables(found, tmp_path)
    assert "chromosome_end" in read_table(tmp_path / "patient_runs.tsv")

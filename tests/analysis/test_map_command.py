import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import hbdseg
from hbdseg import DataError, UsageError
from hbdseg.analysis.mapping.regions import map_regions
from hbdseg.cli import main
from hbdseg.report.manhattan import manhattan
from hbdseg.results.tables import read_table


@pytest.fixture(scope="module")
def fits(test_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    for name in ("family", "cohort"):
        hbdseg.fit(test_data / name / "calls.vcf.gz", folder / name, sample_sheet=test_data / name / "samples.tsv")
    return folder


def hbdseg_map(*words):
    return main(["map", *map(str, words)])


@pytest.mark.parametrize(("name", "method"), [("family", "family"), ("cohort", "case-control")])
def test_the_planted_variant_its_gene_and_its_region_are_found(fits, test_data, tmp_path, name, method):
    data, genes, gene = test_data / name, tmp_path / "genes.bed", "PLANTED"
    locus = read_table(data / "truth.locus.bed").iloc[0]
    genes.write_text(f"{locus.chrom}\t{locus.start}\t{locus.end}\t{gene}\n")
    assert hbdseg_map(fits / name, "-o", tmp_path, "--genes", genes, "--vcf", data / "calls.vcf.gz") == 0
    best = read_table(tmp_path / "regions.bed").iloc[0]
    assert json.loads((tmp_path / "mapping.json").read_text())["method"] == method
    assert best["chrom"] == locus["chrom"]
    assert best["start"] <= locus["start"] < best["end"]
    assert gene in best["genes"].split(",")
    assert read_table(tmp_path / "candidates.tsv").query("position == @locus.end")["genes"].tolist() == [gene]
    flods = read_table(tmp_path / "flod.tsv").query("region == 'region1'")
    assert (flods["flod"].to_numpy()[read_table(data / "truth.tsv")["from_locus"]] > 0.5).all()
    assert (tmp_path / "manhattan.png").read_bytes().startswith(b"\x89PNG")


def test_a_rerun_replaces_the_mapping_and_a_failed_one_keeps_it(fits, test_data, tmp_path):
    folder = shutil.copytree(fits / "family", tmp_path / "out")
    fitted = {path.name for path in folder.iterdir()}
    assert hbdseg_map(folder, "--vcf", test_data / "family/calls.vcf.gz") == 0
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert hbdseg_map(folder, "--min-affected", 1, "--vcf", test_data / "cohort/calls.vcf.gz") == 1
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    assert hbdseg_map(folder, "--method", "islands") == 0
    assert {path.name for path in folder.iterdir()} == before.keys() - {"candidates.tsv", "candidates.vcf"} > fitted


def test_one_patients_regions_are_the_segments(test_data):
    result = hbdseg.fit(test_data / "exome/calls.vcf.gz")
    regions, segments = (
        table[["chrom", "start", "end"]].to_numpy().tolist() for table in (map_regions(result).regions, result.segments)
    )
    assert sorted(regions) == sorted(segments)
    assert result.segments["flags"].str.contains("gap").any()  # one ends at a centromere


def test_the_folder_keeps_the_phenotypes_that_were_used(result_of, tmp_path):
    result = result_of(np.eye(3, 50), [0, 0, 0], sex=["male", "female", "female"])
    (tmp_path / "sheet").write_text("sample,phenotype,sex\ns0,affected,\ns1,affected,male\n")
    map_regions(result, tmp_path / "sheet").write(tmp_path / "out")
    assert read_table(tmp_path / "out/mapped_samples.tsv").fillna("NA").to_numpy().tolist() == [
        ["s0", "affected", "male", True],
        ["s1", "affected", "male", True],
        ["s2", "NA", "female", False],
    ]
    assert json.loads((tmp_path / "out/mapping.json").read_text())["fits_all_affected"] is False


def test_the_seed_fixes_the_result(fits):
    first, again, other = (map_regions(fits / "cohort", permutations=99, seed=seed) for seed in (1, 1, 2))
    assert first.mapping.equals(again.mapping)
    assert first.summary["threshold"] == again.summary["threshold"] != other.summary["threshold"]


@pytest.mark.parametrize("method", ["family", "case-control", "islands"])
def test_a_cohort_without_hbd_has_no_regions(result_of, tmp_path, method):
    result = result_of(np.zeros((24, 50)), np.arange(24) < 12, population=["$\\x$", "=B"] * 12)
    (tmp_path / "calls.vcf").write_text(
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
        + "\t".join(result.samples["sample"])
        + "\n"
    )
    vcf = None if method == "islands" else tmp_path / "calls.vcf"
    found = map_regions(replace(result, run={"settings": {"build": "GRCh37"}}), method=method, permutations=19, vcf=vcf)
    assert found.summary["any_significant"] is (None if method == "family" else False)
    found.write(tmp_path)
    assert read_table(tmp_path / "regions.bed").empty
    figure = manhattan(tmp_path)
    figure.draw_without_rendering()
    assert len(figure.axes) == (1 if method == "case-control" else 2)


@pytest.mark.parametrize(
    ("affected", "unaffected", "method"),
    [(0, 5, "islands"), (4, 0, "family"), (3, 40, "family"), (40, 3, "family"), (10, 10, "case-control")],
)
def test_the_method_follows_the_counts(result_of, random_hbd, affected, unaffected, method):
    posterior = random_hbd(np.random.default_rng(1), [0.1] * (affected + unaffected), 100)
    assert map_regions(result_of(posterior, np.arange(len(posterior)) < affected)).summary["method"] == method


@pytest.fixture
def with_sheet(result_of, random_hbd, tmp_path):
    """24 samples, of which the first 12 are affected. `extra(i)` ends each row."""

    def run(heading="", extra=lambda i: "", edit=lambda text: text, **options):
        rows = "".join(f"s{i},{'case' if i < 12 else 'control'}{extra(i)}\n" for i in range(24))
        (tmp_path / "sheet.csv").write_text(edit(f"sample,phenotype{heading}\n{rows}"))
        result = result_of(random_hbd(np.random.default_rng(2), [0.1] * 24, 100))
        return map_regions(result, tmp_path / "sheet.csv", **{"permutations": 19} | options).summary

    return run


def test_a_misspelt_sample_is_an_error_but_a_fitted_subset_is_not(with_sheet, caplog):
    with pytest.raises(DataError, match=r"line 5: no sample 'S3' .* did you mean 's3'"):
        with_sheet(edit=lambda text: text.replace("s3,", "S3,"))
    assert with_sheet(edit=lambda text: text + "unfitted,case\n")["samples"]["used"] == 24
    assert "'unfitted'" in caplog.text


def test_samples_that_lack_something_are_counted(with_sheet):
    summary = with_sheet(
        ",PC1,age",
        lambda i: f",{i % 5 if i else 'NA'},{i}",
        lambda text: text.replace("s1,case", "s1,NA").replace("s23,control,3,23\n", ""),
    )
    assert summary["samples"]["left_out"] == {"no row in the sample sheet": 1, "no phenotype": 1, "no pc1": 1}
    assert summary["covariates"] == ["f_realised", "pc1"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"covariates": "weight"}, UsageError, "no column 'weight'"),
        ({"covariates": "age"}, DataError, "'unknown' among numbers"),
        ({"strata": "age"}, DataError, "both cases and controls"),
        ({"strata": "age", "method": "family"}, UsageError, "--strata is for --method case-control"),
        ({"vcf": "calls.vcf", "method": "islands"}, UsageError, "--vcf is for"),
        ({"method": "linkage"}, UsageError, "must be one of"),
        ({"permutations": 5}, UsageError, "from 19"),
    ],
)
def test_bad_options_are_named(with_sheet, options, error, message):
    with pytest.raises(error, match=message):
        with_sheet(",age", lambda i: f",{i or 'unknown'}", **options)

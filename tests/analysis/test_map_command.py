import json
import shutil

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
    data, genes = test_data / name, read_table(test_data / "genes.bed")
    assert (
        hbdseg_map(fits / name, "-o", tmp_path, "--genes", test_data / "genes.bed", "--vcf", data / "calls.vcf.gz") == 0
    )
    locus, best = read_table(data / "truth.locus.bed").iloc[0], read_table(tmp_path / "regions.bed").iloc[0]
    gene = genes.query("chrom == @locus.chrom and start <= @locus.start < end")["name"].item()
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
    assert {path.name for path in folder.iterdir()} == before.keys() - {"candidates.tsv"} > fitted


def test_the_seed_fixes_the_result(fits):
    first, again, other = (map_regions(fits / "cohort", permutations=99, seed=seed) for seed in (1, 1, 2))
    assert first.mapping.equals(again.mapping)
    assert first.summary["threshold"] == again.summary["threshold"] != other.summary["threshold"]


@pytest.mark.parametrize("method", ["family", "case-control", "islands"])
def test_a_cohort_without_hbd_has_no_regions(result_of, test_data, tmp_path, method):
    result = result_of(np.zeros((24, 50)), np.arange(24) < 12, population=["$\\x$", "=B"] * 12)
    (tmp_path / "calls.vcf").write_text(
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
        + "\t".join(result.samples["sample"])
        + "\n"
    )
    vcf = None if method == "islands" else tmp_path / "calls.vcf"
    found = map_regions(result, method=method, permutations=19, genes=test_data / "genes.bed", vcf=vcf)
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

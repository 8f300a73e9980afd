"""The public functions take what a pandas user would pass, and refuse the rest before any work."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import Genome

import hbdseg
from hbdseg import UsageError
from hbdseg.report import write_plots, write_report
from hbdseg.settings import Settings
from hbdseg.simulate import Simulation, simulate
from hbdseg.tables.regions import parse_regions
from hbdseg.tables.sample_sheet import read_sample_sheet

SHEET = pd.DataFrame({"sample": [2, 1], "population": ["B", "A"], "phenotype": [False, True]})


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.mark.parametrize("kind", [list, tuple, set, iter, np.array, pd.Series, pd.Index, pd.Categorical, pd.array])
@pytest.mark.parametrize("items", [["15", "16"], [15, 16], [15.0, 16.0], [np.int32(15), np.int32(16)]], ids=str)
def test_collections_of_any_kind(kind, items):
    settings = Settings(samples=kind(items), regions=kind(items), rates=kind(items), model="ages")
    assert (settings.samples, settings.rates) == (["15", "16"], (15, 16))
    assert parse_regions(settings.regions).unmatched([]) == ["15", "16"]


def test_listed_regions_stay_apart():
    regions = parse_regions(Settings(regions=["1:100", 200]).regions)
    assert regions.intervals("1").tolist() == [[99, 100]] and regions.contains("200", np.array([5]))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"chrom": [1], "start": [10.0], "end": [20]}),
        pd.DataFrame({"sample": [5], "Chromosome": [1.0], "Start": [10], "End": [20]}, index=[7]),
        pd.DataFrame({"chrom": ["chr1"], "start": [10], "end": [20]}).set_index("chrom"),
        pd.DataFrame([["1", 10, 20]]),
    ],
)
def test_regions_as_a_dataframe(frame):
    assert parse_regions(Settings(regions=frame).regions).intervals("1").tolist() == [[10, 20]]


@pytest.mark.parametrize(
    "frame",
    [
        SHEET,
        SHEET.set_index("sample"),
        SHEET.set_index("sample", drop=False),
        SHEET.set_index("sample")["population"],
        pd.DataFrame({"pop": ["A", "B"]}, index=["1", "2"]),
        pd.DataFrame([[1, "A"], [2, "B"]]),
    ],
)
def test_sheet_as_a_dataframe(frame):
    assert read_sample_sheet(Settings(sample_sheet=frame).sample_sheet, ["1", "2"]).population == ["A", "B"]


def test_every_function_with_what_pandas_gives(home):
    numbers = list(map(str, range(1, 25)))
    Genome.draw(numbers, numbers[13:22], mb=10).plant(0, "15", 2, 8).write(home / "x.vcf")
    result = hbdseg.fit(
        pd.Series(["~/x.vcf"]),
        out="~/x",
        regions=list(range(15, 23)),
        samples=SHEET["sample"],
        sample_sheet=SHEET,
        min_cm=np.float32(2),
        threads=np.int64(1),
        per_sample=np.True_,
    )
    assert result.folder == hbdseg.load("~/x").folder == home / "x"
    assert result.posteriors.windows["chrom"].unique().tolist() == list(map(str, range(15, 23)))
    assert result.samples["population"].tolist() == ["A", "B"]
    assert [result.run["settings"][name] for name in ("min_cm", "threads", "per_sample")] == [2, 1, True]

    genes = pd.DataFrame({"gene": ["ABC"], "chrom": [15], "start": [4_000_000], "end": [4_100_000]})
    found = hbdseg.map_regions("~/x", SHEET, genes=genes, min_affected=np.int64(1))
    assert found.regions["genes"].tolist() == ["ABC"]
    found.write("~/mapped")
    assert write_report("~/x", "~/page.html", sample_sheet=SHEET) == home / "page.html"
    plots = write_plots("~/x", "~/plots", formats={"svg"}, samples=np.array([1]), contigs=15)
    assert (plots / "samples/1/posterior_15.svg").exists()
    simulate("~/sim", Simulation(samples=np.int64(2), snps=1e3, chromosomes=range(21, 23)), threads=np.int8(1))
    assert json.loads((home / "sim/simulation.json").read_text())["settings"]["samples"] == 2
    assert list(Path().iterdir()) == [Path("home")]


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (hbdseg.fit, {"sample": "a"}, "fit has no keyword sample; did you mean samples"),
        (hbdseg.fit, {"samples": pd.Series([True, False])}, "samples takes text or whole numbers, not True"),
        (hbdseg.fit, {"samples": ["a", np.nan]}, "samples takes .* not nan"),
        (hbdseg.fit, {"samples": SHEET}, "samples takes .* not a DataFrame"),
        (hbdseg.fit, {"regions": [("1", 5, 9)]}, "regions takes .* not a tuple"),
        (hbdseg.fit, {"sample_sheet": {"a": "Kent"}}, "sample_sheet takes a path or a DataFrame, not a dict"),
        (hbdseg.fit, {"min_cm": "2"}, "min_cm takes a number"),
        (hbdseg.fit, {"threads": 1.5}, "threads takes a whole number"),
        (hbdseg.fit, {"posteriors": "False"}, "posteriors takes True or False"),
        (hbdseg.fit, {"out": 3}, "out takes a path"),
        (hbdseg.map_regions, {"permutation": 99}, "did you mean permutations"),
        (hbdseg.map_regions, {"vcf": [1]}, "vcf takes a path"),
        (write_report, {"sheet": "x"}, "write_report has no keyword sheet"),
        (write_plots, {"format": "png"}, "did you mean formats"),
        (simulate, {"seed": 1}, "simulate has no keyword seed"),
        (simulate, {"settings": "exome"}, "settings takes a Simulation"),
    ],
)
def test_the_rest_is_refused_before_any_work(home, function, keywords, message):
    with pytest.raises(UsageError, match=message):
        function("absent", **keywords)
    assert list(Path().iterdir()) == [Path("home")]

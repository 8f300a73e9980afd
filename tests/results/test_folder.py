"""Output folders: those of released formats still open, and damage is named."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hbdseg
from hbdseg.cli import main
from hbdseg.results.folder import file_name, publishing
from hbdseg.results.tables import read_table, write_table


def test_format_1_opens_whole(format_1):
    result = hbdseg.load(format_1)
    assert result.samples["sample"].tolist() == ["S1", "S2", "S3"]
    assert result.samples.f.tolist() == [0.152745, 0, 0.433349]
    assert result.segments[["chrom", "start", "end", "sample"]].to_numpy().tolist() == [
        ["22", 32933644, 42705655, "S1"],
        ["22", 39672349, 51225138, "S3"],
    ]
    cm = result.posteriors.windows.cm.to_numpy()
    np.testing.assert_allclose(result.posteriors.matrix @ cm / cm.sum(), [0.192168, 0, 0.337748], atol=1e-5)
    assert result.mating_types.shape == (3, 8)
    assert main(["report", str(format_1)]) == 0


def test_a_later_format_asks_for_an_upgrade(format_1):
    (format_1 / "run.json").write_text(json.dumps({"format_version": 99, "version": "9.0"}))
    with pytest.raises(hbdseg.DataError, match=r"written by hbdseg 9\.0; upgrade"):
        hbdseg.load(format_1)


@pytest.mark.parametrize("name", ["run.json", "samples.tsv", "posteriors.npz"])
def test_a_cut_file_is_named_as_damage(format_1, name):
    (format_1 / name).write_bytes((format_1 / name).read_bytes()[:300])
    with pytest.raises(hbdseg.DataError, match="is damaged"):
        hbdseg.load(format_1)


def test_a_failure_while_writing_leaves_the_folder_as_it_was(format_1):
    before = {path.name: path.read_bytes() for path in format_1.iterdir()}
    with pytest.raises(OSError, match="disk is full"), publishing(format_1, supersede=True) as staging:
        (staging / "samples.tsv").write_text("half")
        raise OSError("the disk is full")
    assert {path.name: path.read_bytes() for path in format_1.iterdir()} == before


names = st.text(st.sampled_from("ab1 .'\"=+-@/\\%~#éNA"), min_size=1, max_size=5)


@given(st.lists(names, min_size=1, unique=True))
def test_names_survive_tables_and_are_never_formulas_or_paths(tmp_path_factory, samples):
    path = tmp_path_factory.mktemp("table") / "samples.tsv"
    write_table(path, {"sample": np.array(samples, object), "f": np.zeros(len(samples))})
    assert read_table(path)["sample"].tolist() == samples
    assert not any(line[0] in '=+-@"' for line in path.read_text().splitlines())
    files = set(map(file_name, samples))
    assert len(files) == len(samples)
    assert not any("/" in name or name[0] in ".-~" for name in files)


@pytest.mark.filterwarnings("ignore:Constructing a Categorical")
def test_a_table_in_compact_types_keeps_its_names(tmp_path):
    names = ["007", "NA", "=1+1", "'-x", "007"]
    write_table(tmp_path / "some.bed", {"start": np.arange(5), "sample": np.array(names), "score": np.zeros(5)})
    for kind in ("category", pd.CategoricalDtype(["other", *names[:4]])):
        table = read_table(tmp_path / "some.bed", {"sample": kind, "start": np.int32, "absent": float})
        assert table.to_dict("list") == {"start": [0, 1, 2, 3, 4], "sample": names}
    with pytest.raises(ValueError, match="has an unknown sample"):
        read_table(tmp_path / "some.bed", {"sample": pd.CategoricalDtype(names[:3])})

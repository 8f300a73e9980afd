"""Tables and figures of runs of homozygosity. The expected values are worked from RUNS in conftest.py."""

from pathlib import Path

import numpy as np
import pytest
from drawn import boxes, panel

import hbdseg
from hbdseg.analysis import summaries
from hbdseg.analysis.annotation import annotation_of
from hbdseg.cli import main
from hbdseg.report import write_plots, write_report
from hbdseg.report.closeup.one_sample import sample_at
from hbdseg.report.cohort import charts
from hbdseg.report.places import find_places
from hbdseg.report.positions import rows_at, samples_by_position
from hbdseg.report.sample import POSTERIOR, SampleViews
from hbdseg.report.style import BLUE, RUN
from hbdseg.results.tables import read_table


def test_each_samples_autosomal_runs_are_counted_by_class(runs_folder):
    table = summaries.runs_by_sample(hbdseg.load(runs_folder)).set_index("sample")
    classes = ["1-2", "2-4", "4-8", "8-16", "16+"]
    ann = table.loc["ann"]
    assert ann[["runs", "mb", "f_roh"]].tolist() == pytest.approx([4, 51, 0.34])
    assert [ann[f"runs_{name}mb"] for name in classes] == [1, 1, 1, 0, 1]  # 2 Mb is in 2-4, and X's 12 Mb nowhere
    assert [ann[f"mb_{name}mb"] for name in classes] == [1, 2, 6, 0, 42]
    assert ann[["share_4-8mb", "f_roh_1mb", "f_roh_4mb"]].tolist() == pytest.approx([0.04, 0.34, 0.32])
    assert table.loc["dee"].drop("population").isna().all()


def test_populations_get_means_and_deviations_over_their_fitted_samples(runs_folder):
    result = hbdseg.load(runs_folder)
    overall = summaries.runs_by_population(result).set_index("population")
    assert overall["samples"].to_dict() == {"(all)": 3, "hill": 2, "vale": 1}
    assert overall.loc["hill", ["runs", "runs_sd", "mb", "f_roh"]].tolist() == pytest.approx([3, 2**0.5, 27.75, 0.185])
    table = summaries.runs_by_length(result, "1,2.5").set_index(["population", "length"])
    assert table.index.tolist()[:3] == [("(all)", "1-2.5 Mb"), ("(all)", "2.5+ Mb"), ("hill", "1-2.5 Mb")]
    assert table["mb"].tolist() == pytest.approx([6.5 / 3, 51 / 3, 2.25, 25.5, 2, 0])
    assert table.loc["hill", "f_roh"].tolist() == pytest.approx([0.185, 0.17])


@pytest.mark.parametrize(
    ("shortest", "asked", "classes", "warned"),
    [
        (3, "1,2,4,8", ["3-4 Mb", "4-8 Mb", "8+ Mb"], True),
        (3, "0,1", ["3+ Mb"], True),
        (0.5, "5", ["0.5-5 Mb", "5+ Mb"], False),
    ],
)
def test_classes_start_at_the_fits_shortest_run(make_folder, capsys, shortest, asked, classes, warned):
    folder = make_folder({"ann": {}}, [], runs=[("ann", "1", 0, 3)], min_run_mb=shortest)
    assert main(["plot", str(folder), "--length-classes", asked, "--samples", "", "--format", "svg"]) == 0
    table = read_table(folder / "plots/runs_by_length.tsv")
    assert table["length"].tolist() == classes
    assert table["mb"].tolist() == [3] + [0] * (len(classes) - 1)
    assert ("lower --min-run-mb" in capsys.readouterr().err) == warned


def test_figures_show_each_samples_values_and_count_those_without(runs_folder, as_cohort):
    figures = {chart.name: chart.figure for chart in charts(hbdseg.load(runs_folder), [1, 5])}
    assert next(iter(figures)) == "inbreeding_by_population"
    realised, in_runs = figures["inbreeding_by_population"].axes
    assert [label.get_text() for label in realised.get_yticklabels()] == ["vale (1)", "hill (2)"]
    assert realised.lines[0].get_xdata() == pytest.approx([0, 0.25, 0.015])
    assert in_runs.lines[0].get_xdata() == pytest.approx([2 / 150, 0.34, 0.03])
    assert in_runs.lines[0].get_ydata().round().tolist() == [0, 1, 1]
    vale, hill = figures["runs_against_length"].axes[0].lines
    assert (vale.get_xydata().tolist(), hill.get_xydata().tolist()) == ([[2, 1]], [[4.5, 2], [51, 4]])
    bars = [
        patch.get_path().vertices.reshape(-1, 5, 2)[:, :2, 0] for patch in figures["runs_by_length"].axes[0].patches
    ]
    # The left and right of vale's and hill's bar, in the short class and then in the long one.
    assert np.ravel(bars) == pytest.approx([0, 2 / 150, 0, 0.025, 2 / 150, 2 / 150, 0.025, 0.185])
    assert all("1 of 4 samples" in figure.get_supxlabel() for figure in figures.values())


def test_samples_by_position_has_each_run_and_segment_in_its_samples_row(runs_folder):
    result = hbdseg.load(runs_folder)
    (place,) = find_places(result, "CHR01:40,000,001-81,000,000")
    rows = rows_at(result, place)
    assert rows.to_numpy().tolist() == [["ann", "hill", 20, 23], ["bob", "hill", 3, 3], ["cy", "vale", 0, 1]]
    (axes,) = samples_by_position(SampleViews(result), place, rows).axes
    name_at = {round(label.get_position()[1], 6): label.get_text() for label in axes.get_yticklabels()}

    def drawn(colour):
        return {(name_at[round(y, 6)], left, right) for left, right, y in boxes(axes, colour)}

    assert axes.get_xlim() == (40, 81)
    assert drawn(BLUE) == {("ann", 40, 60), ("bob", 50, 53)}
    assert drawn(RUN) == {("ann", 40, 61), ("ann", 70, 72), ("bob", 50, 53), ("cy", 80, 81)}
    assert rows_at(result, *find_places(result, "X"))["sample"].tolist() == ["ann"]


def test_a_posterior_is_cut_off_at_the_ends_of_its_region(runs_folder):
    result = hbdseg.load(runs_folder)
    figure = sample_at(SampleViews(result), 0, *find_places(result, "1:40,000,001-80,000,000"), annotation_of(result))
    for name, colour, expected in (("P(HBD)", POSTERIOR, [40, 60]), ("Segments", RUN, [40, 72])):
        lefts, rights, _ = zip(*boxes(panel(figure, name), colour), strict=True)
        assert [min(lefts), max(rights)] == expected and panel(figure, name).get_xlim() == (40, 80)


def test_plot_names_its_files_by_region(runs_folder):
    plots = write_plots(runs_folder, formats="svg", samples="bob", contigs=["chr1:1,001-5,000", 2])
    assert {path.name for path in plots.rglob("pos*.svg")} == {
        "positions_1_1001-5000.svg",
        "positions_2.svg",
        "posterior_1_1001-5000.svg",
        "posterior_2.svg",
    }


def test_a_folder_from_before_runs_gets_everything_else(tmp_path, caplog):
    result = hbdseg.load(Path(__file__).parents[1] / "results/format_1")
    assert "F(ROH)" not in write_report(result, tmp_path / "page.html").read_text()
    plots = write_plots(result, tmp_path / "plots", formats="svg", samples=[], length_classes=[5])
    assert (plots / "hbd_by_length.svg").exists() and list(plots.glob("positions_*.svg"))
    assert not list(plots.glob("runs_*"))
    assert "--length-classes has no effect" in caplog.text
    with pytest.raises(hbdseg.DataError, match="fit again"):
        summaries.runs_by_sample(result)

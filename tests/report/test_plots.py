import itertools
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from drawn import boxes, colours_at, font_sizes, texts

import hbdseg
from hbdseg.cli import main
from hbdseg.report import write_plots, write_report
from hbdseg.report.cohort import charts
from hbdseg.report.genome_axis import GenomeAxis
from hbdseg.report.karyogram import karyogram
from hbdseg.report.places import find_places
from hbdseg.report.sample import ANALYSED, KEY, SampleViews
from hbdseg.report.style import BLUE, new_figure, position_title, short_names
from hbdseg.results.tables import read_table


def overlapping(labels):
    boxes = [label.get_window_extent() for label in labels]
    return sum(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_plot_writes_every_format_and_the_numbers(make_folder, as_cohort):
    folder, settings = make_folder(), dict(matplotlib.rcParams.copy())
    assert main(["plot", str(folder), "--format", "PNG,svg,pdf", "--samples", "ann", "--contigs", "chrX"]) == 0
    figures = ["inbreeding", "f_against_a", "hbd_by_length", "hbd_along_genome", "hbd_by_chromosome"]
    for name in [*figures, "positions_X", "samples/ann/segments", "samples/ann/posterior_X"]:
        for kind, magic in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
            assert (folder / "plots" / f"{name}.{kind}").read_bytes().startswith(magic)
    table = read_table(folder / "plots/hbd_by_population.tsv")
    assert table[["population", "fitted", "hbd_mb"]].to_numpy().tolist()[1:] == [["hill", 2, 24], ["vale", 1, 0]]
    assert dict(matplotlib.rcParams.copy()) == settings
    assert min(size for path in folder.rglob("*.svg") for size in font_sizes(path)) >= 7


def test_a_sample_is_painted_where_its_axis_says(make_folder):
    (axes,) = karyogram(SampleViews(hbdseg.load(make_folder())), 0).axes
    at = {text.get_text(): text.get_position() for text in axes.texts}

    def colours(contig, places):
        per_mb = (at["40"][0] - at["20"][0]) / 20
        return colours_at(axes, [(at["20"][0] + (mb - 20) * per_mb, at[contig][1] - 3) for mb in places])

    long, medium = dict(KEY)["32+ cM"], dict(KEY)["8-16 cM"]
    assert colours("1", [19, 21, 59, 61]) == [ANALYSED, long, long, ANALYSED]
    assert colours("2", [9, 11, 49, 51]) == [ANALYSED, medium, ANALYSED, "#ffffff"]


def test_a_few_samples_get_no_means_or_scatters(make_folder, runs_folder):
    figures = {chart.name: chart.figure for chart in charts(hbdseg.load(runs_folder))}
    assert list(figures) == ["segments_by_sample", "inbreeding", "runs_by_length", "hbd_by_length"]
    assert [label.get_text() for label in figures["hbd_by_length"].axes[0].get_yticklabels()] == ["cy", "bob", "ann"]
    # Contig 2 starts 100 Mb along the axis, and X 150. ann is in the top row.
    segments = boxes(figures["segments_by_sample"].axes[0], BLUE)
    assert sorted(segments) == pytest.approx(np.array([(20, 60, 2), (50, 53, 1), (110, 115, 2), (150, 160, 2)]))
    alone = make_folder({"ann": {}}, [("ann", "1", 0, 9)], runs=[("ann", "1", 0, 9)])
    assert [chart.name for chart in charts(hbdseg.load(alone))] == ["runs_by_length"]


@pytest.mark.parametrize("count", [3, 12])
def test_the_ages_of_all_samples_are_on_one_scale(make_folder, count):
    result = hbdseg.load(make_folder({f"s{n}": {"f_realised": n / 50} for n in range(count)}, []))
    young = np.arange(count) / 50
    result = replace(result, classes=result.samples[["sample"]].assign(g2=young, g64=0.1))
    figures = {chart.name: chart.figure for chart in charts(result)}
    (axes,) = figures["ages_by_sample" if count > 10 else "hbd_by_age"].axes
    along = int(count > 10)  # a cohort has columns, and a few samples have bars
    ends = [patch.get_path().vertices.reshape(-1, 5, 2)[..., along].max(axis=1) for patch in axes.patches]
    assert np.array(ends) == pytest.approx(np.array([young, young + 0.1]))


def test_long_names_stay_distinct(make_folder):
    names = [f"Cohort_2024_batch_7_{middle}_sorted_markdup.bam{end}" for middle in ("a1", "a2") for end in ("", ".2")]
    names += ["x" * 30 + first + "y" * 30 + second + "z" * 30 for first in "ab" for second in "ab"]
    short = short_names([*names, "ann", "ann"], 18)
    assert len(set(short)) == 9 and short[-2:] == ["ann", "ann"] and max(map(len, short)) <= 21
    assert "a1" in short[0] and "a2" in short[2]
    result = hbdseg.load(make_folder({name: {} for name in names}, [(name, "1", 0, 9) for name in names]))
    for chart in charts(result):
        axes = chart.figure.axes[0]
        ticks = axes.get_xticklabels() if chart.name == "inbreeding" else axes.get_yticklabels()
        assert len({label.get_text() for label in ticks}) == len(names), chart.name


@pytest.mark.parametrize(
    ("contigs", "typed", "found"), [({"1": 9, "X": 9}, "23", "X"), ({"chr1": 9}, "NC_000001.10", "chr1")]
)
def test_contigs_are_found_however_they_are_spelled(make_folder, contigs, typed, found):
    result = hbdseg.load(make_folder({"ann": {}}, [], contigs))
    assert find_places(result, f"{typed}:1-2000") == [(found, 0, 2000, False)]


def test_an_autosome_called_23_is_not_x(make_folder):
    with pytest.raises(hbdseg.DataError, match="no contig 'X'"):
        find_places(hbdseg.load(make_folder({"ann": {}}, [], {"1": 9, "23": 9})), "X")


def test_a_contig_is_called_a_chromosome_once():
    titles = [position_title(name).removeprefix("Position on ") for name in ("16", "chr16", "ChrX", "scaffold_7")]
    assert titles == ["chromosome 16", "chromosome 16", "chromosome X", "scaffold_7"]


def test_names_stay_text_in_figures_paths_and_tables(awkward_folder, as_cohort):
    plots = write_plots(awkward_folder, formats="svg", samples=[r"$\bad{$", "../up"])
    assert {"<b>x</b>", r"$\bad{$", "<i>$p^$</i>", "_start"} <= texts(plots / "inbreeding.svg")
    assert "$c_$<u>" in texts(plots / "hbd_along_genome.svg") & texts(plots / "hbd_by_chromosome.svg")
    assert {"../up", "$c_$<u>"} <= texts(plots / "samples/%2E.%2Fup/segments.svg")
    assert "<i>$p^$</i> (4)" in texts(plots / "inbreeding_by_population.svg") & texts(plots / "runs_by_length.svg")
    assert {"<i>$p^$</i>", "_start"} <= texts(plots / "runs_against_length.svg")
    (positions,) = plots.glob("positions_*.svg")
    assert {r"$\bad{$", "<i>$p^$</i> (4)", "Position on $c_$<u> (Mb)"} <= texts(positions)
    for table in ("hbd_by_sample", "runs_by_sample", positions.stem):
        assert "\n'=1+1\t" in (plots / f"{table}.tsv").read_text()


def test_thousands_of_scaffolds_stay_legible(scaffold_folder, as_cohort):
    result = hbdseg.load(scaffold_folder)
    views = SampleViews(result)
    assert sorted(track.contig for track in views.genome.tracks) == list(range(5000))
    assert all(track.left + track.width <= 1 for track in views.genome.tracks)
    figure = karyogram(views, 0)
    figure.draw_without_rendering()
    assert figure.get_figheight() < 8 and not overlapping(figure.axes[0].texts)
    figures = {chart.name: chart.figure for chart in charts(result)}
    for name in ("hbd_along_genome", "hbd_by_chromosome"):
        figures[name].draw_without_rendering()
        assert not overlapping(figures[name].axes[0].get_xticklabels())
    (steps,) = figures["hbd_along_genome"].axes[0].patches
    assert steps.get_data().values[-1] == 0.5  # the last scaffold, which is narrower than a bin


def test_with_many_populations_no_sample_is_lost_unannounced(make_folder):
    samples = {f"s{n}": {"population": f"family{n}"} for n in range(60)}
    result = hbdseg.load(make_folder(samples, [(f"s{n}", "1", 0, 1 + n) for n in range(60)]))
    figures = {chart.name: chart.figure for chart in charts(result)}
    assert figures["inbreeding"].axes[0].lines[1].get_ydata() == pytest.approx(np.arange(1, 61) / 200)
    assert figures["hbd_by_length"].get_supxlabel() == "The 40 largest of 60 populations."


def test_genome_axis_lays_contigs_end_to_end(make_folder):
    windows = hbdseg.load(make_folder()).posteriors.windows
    genome = GenomeAxis(windows[windows["start"] >= 10e6])
    assert genome.x("2", [10e6, 30e6]).tolist() == [90, 110]
    assert genome.x(["X", "1", "Y"], [20e6] * 3) == pytest.approx([140, 10, np.nan], nan_ok=True)
    axes = new_figure(7, 2).subplots()
    genome.decorate(axes)
    assert {label.get_text(): label.get_position()[0] for label in axes.get_xticklabels()} == {
        "1": 45,
        "2": 110,
        "X": 145,
    }
    numbered = {label.get_position()[0]: label.get_text() for label in axes.get_xticklabels(minor=True)}
    assert [numbered[x] for x in (10, 50, 100, 140)] == ["20", "60", "20", "20"]  # each contig counts its own Mb


def test_a_result_with_nothing_fitted_says_so(make_folder):
    folder = make_folder({"ann": {"fitted": False}, "bob": {"fitted": False}}, [])
    plots = write_plots(folder, formats="svg")
    assert not list(plots.rglob("*.svg"))
    write_plots(folder, formats="svg", samples="ann")
    assert {"ann (not analysed)", "Its note: too little data."} <= texts(plots / "samples/ann/posterior_1.svg")
    assert read_table(plots / "hbd_by_chromosome.tsv")["share"].isna().all()


def test_a_sheet_supplies_populations_and_what_it_misses_is_counted(make_folder, tmp_path, caplog):
    folder, sheet = make_folder({"ann": {}, "bob": {}, "cy": {}}, []), tmp_path / "sheet.csv"
    sheet.write_text("Sample,Breed\r\nbob,Soay\r\nann,Soay\r\nzed,Texel\r\n")
    table = read_table(write_plots(folder, formats="svg", samples=[], sample_sheet=sheet) / "hbd_by_sample.tsv")
    assert table["population"].tolist() == ["Soay", "Soay", "(none)"]
    assert "omits 1 of the samples" in caplog.text and "skipped 1 of its rows" in caplog.text


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["plot", "out", "--format", "gif"], 2, "choose from png, svg, pdf"),
        (["plot", "out", "--samples", "anne"], 1, "did you mean 'ann'?"),
        (["plot", "out", "--contigs", "7"], 1, "no contig '7'"),
        (["plot", "out", "--contigs", "1:9-5"], 2, "ends before it starts"),
        (["plot", "out", "--contigs", "1:10M-20M"], 2, "whole numbers of base pairs"),
        (["plot", "out", "--contigs", "2:60,000,000-"], 1, "choose one within 2:1-50,000,000"),
        (["plot", "out", "--zoom", "7:100"], 1, "no contig '7'"),
        (["plot", "out", "--zoom", "segments", "--samples", ""], 2, "name some with --samples"),
        (["plot", "out", "--gene-list", "notes.txt"], 2, "needs --genes"),
        (["plot", "out", "--length-classes", "4,2"], 2, "rising lengths in Mb"),
        (["plot", "out", "--length-classes", "1,nan"], 2, "rising lengths in Mb"),
        (["plot", "out", "--length-classes", ""], 2, "rising lengths in Mb"),
        (["report", "out", "--length-classes=-1,2"], 2, "rising lengths in Mb"),
        (["report", "out", "--length-classes", "1000000,2000000"], 2, "rising lengths in Mb"),
        (["report", "out", "--length-classes", "1-2,2-4"], 2, "plain numbers"),
        (["plot", "out", "-o", "notes.txt"], 1, "is a file"),
        (["report", "out", "--sample-sheet", "notes.txt"], 1, "no column headed population"),
        (["report", "out", "-o", "notes.txt"], 1, "is not a report"),
        (["report", "out", "-o", "out/samples.tsv"], 1, "is not a report"),
        (["report", "out", "-o", "out"], 2, "is a folder"),
        (["report", "."], 1, "has no run.json"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(
    make_folder, tmp_path, monkeypatch, capsys, words, status, message
):
    make_folder()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("sample\tsex\nann\tfemale\n")

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = files()
    assert main(words) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert files() == before


def test_the_next_fit_clears_away_what_described_the_last(make_folder):
    folder = make_folder(segments=[])
    written = [write_report(folder), write_report(folder, folder / "pages/other.html")]
    written.append(write_plots(folder, folder / "plots", formats="svg", samples=[]) / "hbd_by_sample.tsv")
    assert all(path.exists() for path in written)
    make_folder()
    assert not any(path.exists() for path in written)


def test_a_result_in_memory_is_written_where_asked_and_the_same_each_time(make_folder, tmp_path):
    result, path = replace(hbdseg.load(make_folder(segments=[])), folder=None), tmp_path / "elsewhere/page.html"
    with pytest.raises(hbdseg.UsageError, match="no folder"):
        write_report(result)
    assert write_report(result, path).read_bytes() == write_report(result, path).read_bytes()
    assert list(path.parent.iterdir()) == [path]


def test_an_edited_page_outside_the_result_is_not_replaced(make_folder, tmp_path):
    folder, path = make_folder(segments=[]), tmp_path / "page.html"
    edited = write_report(folder, path).read_bytes().replace(b"</title>", b", with my notes</title>")
    path.write_bytes(edited)
    with pytest.raises(hbdseg.DataError, match="changed since hbdseg wrote it"):
        write_report(folder, path)
    assert path.read_bytes() == edited


def test_the_commands_start_without_heavy_libraries():
    code = "import sys, hbdseg.cli.plot; assert not {'numpy', 'pandas', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

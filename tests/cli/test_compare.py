import numpy as np
import pytest

from hbdseg.analysis.comparison import Comparison
from hbdseg.cli import main
from hbdseg.optimize import METHODS, Evaluation, Stopping
from hbdseg.results.tables import read_table


@pytest.fixture
def compare(test_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls = test_data / "cohort" / "calls.vcf.gz"
    return lambda *words, command="compare": main([command, str(calls), "--regions", "21,22", *words])


def test_the_default_run_writes_tables_and_a_figure(compare, tmp_path, capsys):
    assert compare("--starts", "4") == 0
    folder, printed = tmp_path / "calls.compare.hbdseg", capsys.readouterr()
    summary, fits = read_table(folder / "comparison.tsv"), read_table(folder / "comparison.fits.tsv")
    assert summary["optimizer"].tolist() == list(METHODS)
    assert len(fits) == 3 * 4 * 4 and "Left out the samples after the first 3" in printed.err
    assert summary["iterations_median"][1] == fits.query("optimizer == 'em'")["iterations"].median()
    assert all(method in printed.out for method in METHODS)
    assert (folder / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_the_best_optimum_is_the_one_that_fit_finds(compare, test_data, tmp_path):
    truth = read_table(test_data / "cohort" / "truth.bed").query("chrom == '22'")
    options = ["--model", "classic", "--epsilon", "0.01", "--samples", truth["sample"].iloc[0]]
    assert compare("--starts", "5", "-o", "compared", *options) == compare("-o", "fitted", *options, command="fit") == 0
    best = read_table(tmp_path / "compared" / "comparison.optima.tsv").iloc[0]
    fitted = read_table(tmp_path / "fitted" / "samples.tsv").iloc[0]
    assert best["loglik"] == pytest.approx(fitted["loglik"], abs=0.01)
    assert best["f"] == pytest.approx(fitted["f"], rel=0.01)


def test_the_seed_decides_the_fits(compare, tmp_path):
    def fits(seed):
        assert compare("--starts", "2", "--max-samples", "1", "--seed", seed, "-o", "out") == 0
        return read_table(tmp_path / "out" / "comparison.fits.tsv")["loglik"].tolist()

    assert fits("1") == fits("1") != fits("2")


@pytest.mark.parametrize(
    "words", [("--starts", "0"), ("--starts", "1000000"), ("--seed", "-1"), ("--max-samples", "0")]
)
def test_a_number_out_of_range_is_refused(compare, words, tmp_path, capsys):
    assert compare(*words) == 2
    assert words[0] in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_users_file_is_not_replaced(compare, tmp_path):
    (tmp_path / "comparison.tsv").write_text("mine")
    assert compare("-o", ".") == 1
    assert (tmp_path / "comparison.tsv").read_text() == "mine"


class TwoWells:
    """Minima of 1 at -2 and of 4 at 2, and no likelihood beyond 10."""

    lower, upper = np.array([-20.0]), np.array([20.0])

    def evaluate(self, theta, running):
        offset = theta - 2 * np.sign(theta)
        objective = np.where(theta > 10, np.inf, np.where(theta < 0, 1, 4) + offset**2 / 2)
        return Evaluation(objective[:, 0], offset, theta - offset / 2)


def test_optima_are_ranked_and_shared_out_among_all_starts():
    comparison = Comparison()
    comparison.add("wells", TwoWells(), ["x"], np.array([[-3], [2.5], [3], [15]]), Stopping())
    assert comparison.optima[["loglik", "x"]].to_numpy() == pytest.approx(np.array([[-1, -2], [-4, 2]]))
    assert comparison.optima[list(METHODS)].to_numpy().T.tolist() == [[0.25, 0.5]] * 4
    assert comparison.summary[["converged", "best"]].to_numpy().tolist() == [[0.75, 0.25]] * 4


def test_a_problem_without_any_optimum_is_reported():
    comparison = Comparison()
    comparison.add("wells", TwoWells(), ["x"], np.array([[15.0]]), Stopping())
    assert comparison.fits["outcome"].tolist() == ["degenerate"] * 4
    assert "Optima (0 of 0)" in comparison.text()

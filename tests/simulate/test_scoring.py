import json

import numpy as np
import pandas as pd
import pytest

from hbdseg import DataError
from hbdseg.results.tables import read_table
from hbdseg.simulate import Simulation, simulate
from hbdseg.simulate.scoring import score


def segments(*rows):
    """Rows of contig, start and end in Mb, and sample."""
    rows = [(chrom, int(start * 1e6), int(end * 1e6), sample) for chrom, start, end, sample in rows]
    return pd.DataFrame(rows, columns=["chrom", "start", "end", "sample"])


@pytest.fixture
def cohort(tmp_path):
    """Two samples and 100 cM at 1 cM/Mb. A has segments of 10 and 2 cM."""
    (tmp_path / "simulation.json").write_text(json.dumps({"settings": {"scaffolds": 2}, "autosomes_cm": 100}))
    (tmp_path / "truth.tsv").write_text("sample\tf_realised\nA\t0.12\nB\t0\n")
    segments(("s1", 10, 20, "A"), ("s2", 0, 2, "A")).to_csv(tmp_path / "truth.bed", sep="\t", index=False)
    return tmp_path


def test_worked_example(cohort):
    result = score(cohort, segments(("s1", 9, 14, "A"), ("s1", 15, 18, "A"), ("s2", 0, 2, "B")))
    assert (result.true_cm, result.false_cm, result.missed_cm) == pytest.approx((12, 1 + 2, 1 + 2 + 2))
    assert result.error == pytest.approx(8 / 12)
    assert (result.pieces, result.boundary_kb) == (2, 1500)
    assert result.f_rmse == pytest.approx(np.sqrt((0.04**2 + 0.02**2) / 2))


def test_no_call_misses_everything(cohort):
    result = score(cohort, segments())
    assert result.error == 1
    assert np.isnan(result.pieces)


def test_truth_is_perfect_on_the_human_map(tmp_path):
    simulate(tmp_path, Simulation(samples=20, chromosomes=("22", "X"), pedigrees=("FS",), snps=10))
    truth = read_table(tmp_path / "truth.bed")
    result = score(tmp_path, truth)
    assert result.true_cm == pytest.approx(truth.cm[truth.chrom == "22"].sum(), rel=1e-5)
    assert (result.error, result.pieces, result.boundary_kb, result.f_rmse) == pytest.approx((0, 1, 0, 0), abs=1e-5)


@pytest.mark.parametrize(
    ("calls", "cause"), [([("s1", 0, 1, "C")], "no sample C"), ([("s1", 0, 2, "A"), ("s1", 1, 3, "A")], "overlap")]
)
def test_calls_that_cannot_be_scored_are_refused(cohort, calls, cause):
    with pytest.raises(DataError, match=cause):
        score(cohort, segments(*calls))

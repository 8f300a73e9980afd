"""The true segments, against the theory of inbreeding."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from hbdseg.simulate import Simulation
from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.people import descent
from hbdseg.simulate.people.pedigree import build_pedigree

MORGANS = 30
SAMPLES = {"2C": 2000, "3C": 6000}  # at least 7,000 segments each, for a standard error under 2%


@cache
def drop(name="1", **settings):
    """The pedigree and its segments on one long chromosome, whose ends hardly matter."""
    rng, ends = np.random.default_rng(1), np.array([0, MORGANS * 10**8])
    chromosome = Chromosome([name], ends, ends, ends / 1e6, ends[None], name == "X")
    pedigree = build_pedigree(Simulation(**settings), rng)
    pieces = descent.inherit(pedigree, chromosome, descent.draw_meioses(pedigree, chromosome, rng))
    return pedigree, pd.DataFrame(descent.hbd_segments(pieces, chromosome))


def share(segments, samples):
    return segments.cm.sum() / (100 * MORGANS * samples)


@pytest.mark.parametrize(
    ("mating", "f", "meioses"),
    [
        ("1C", 1 / 16, 6),
        ("2C", 1 / 64, 8),
        ("3C", 1 / 256, 10),
        ("2x1C", 1 / 8, 6),
        ("AV", 1 / 8, 5),
        ("FS", 1 / 4, 4),
        ("PC", 1 / 4, 3),
        ("selfed1", 1 / 2, 2),
    ],
)
def test_named_pedigrees_have_wrights_f_and_age(mating, f, meioses):
    pedigree, segments = drop(samples=SAMPLES.get(mating, 1000), pedigrees=(mating,))
    assert pedigree.expected_f == pytest.approx(f)
    assert share(segments, SAMPLES.get(mating, 1000)) == pytest.approx(f, rel=0.06)
    assert set(segments.generations) == {meioses / 2}


# A crossover in any meiosis of the loop ends a segment. Where two loops share meioses, one can lead into the other.
@pytest.mark.parametrize(("mating", "meioses"), [("1C", 6), ("2C", 8), ("3C", 10), ("AV", 5), ("selfed1", 2)])
def test_segments_are_100_cm_over_the_number_of_meioses(mating, meioses):
    _, segments = drop(samples=SAMPLES.get(mating, 1000), pedigrees=(mating,))
    assert segments.cm.mean() == pytest.approx(100 / meioses, rel=0.06)


def test_outbred_samples_have_no_segment():
    pedigree, segments = drop(samples=50, pedigrees=("outbred",))
    assert segments.empty
    assert not pedigree.expected_f.any()


def test_selfing_halves_heterozygosity():
    pedigree, segments = drop(samples=200, pedigrees=("selfed4",))
    assert pedigree.expected_f == pytest.approx(15 / 16)
    assert share(segments, 200) == pytest.approx(15 / 16, abs=0.01)


@pytest.mark.long
def test_closed_population_drifts_as_wright_fisher():
    pedigree, segments = drop(samples=200, pedigrees=("outbred",), closed_size=100, closed_generations=60)
    assert share(segments, 200) == pytest.approx(1 - (1 - 1 / 200) ** 60, rel=0.08)
    assert share(segments, 200) == pytest.approx(pedigree.expected_f.mean(), rel=0.04)
    assert 50 < segments.generations.max() <= 60


@pytest.mark.long
def test_cousins_from_a_closed_population_have_recent_and_old_segments():
    pedigree, segments = drop(samples=300, pedigrees=("1C",), closed_size=200, closed_generations=40)
    old = 1 - (1 - 1 / 400) ** 40
    assert pedigree.expected_f.mean() == pytest.approx(1 - (1 - old) * (1 - 1 / 16), rel=0.05)
    assert share(segments[segments.generations == 3], 300) == pytest.approx(1 / 16, rel=0.12)
    assert segments.cm[segments.generations.between(20, 30)].mean() == pytest.approx(100 / 50, rel=0.2)


def test_x_is_hbd_in_daughters_of_full_sibs_and_never_in_sons():
    pedigree, segments = drop("X", samples=600, pedigrees=("FS",))
    male = pedigree.male[pedigree.individual]
    assert not male[segments["sample"]].any()
    assert share(segments, (~male).sum()) == pytest.approx(1 / 4, rel=0.05)


def test_mixes_siblings_and_populations_come_in_the_given_numbers():
    pedigree, _ = drop(samples=48, siblings=2, pedigrees=("outbred:3,1c", "AV"))
    counts = pd.Series(zip(pedigree.population, pedigree.mating, strict=True)).value_counts()
    assert counts.to_dict() == {(0, "outbred"): 18, (0, "1C"): 6, (1, "AV"): 24}
    assert set(np.unique(pedigree.parent[2 * pedigree.individual], return_counts=True)[1]) == {2}

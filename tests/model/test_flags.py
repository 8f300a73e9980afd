"""The hints `upd?` and `deletion?`, on segments and depths that are laid out by hand."""

import numpy as np
import pytest
from planted import CALLS, Genome

import hbdseg
from hbdseg.cohort.depth import DepthPanel
from hbdseg.genome.genetic_map import uniform_map
from hbdseg.genome.windows import Grid, Span
from hbdseg.model.stretches.deletions import has_one_copy
from hbdseg.model.stretches.flags import flag_segments

HUMAN = np.linspace(270, 60, 22).round()  # Mb, and cM
COUSINS = [(contig, 30, 45) for contig in range(14)]
SIBLINGS = [(contig, start, start + 28) for contig in range(15) for start in (20, 70)]


def flags(segments, lengths=HUMAN, deleted=False, gap=0):
    maps = [uniform_map(1.0)] * len(lengths)
    grid = Grid.over([Span(contig, 0, int(mb * 1e6)) for contig, mb in enumerate(lengths)], maps, maps)
    contig, start, end = np.array(segments).T
    found = {"sample": np.zeros(len(end), int), "contig": contig.astype(int), "start": start * 1e6, "end": end * 1e6}
    found |= {"deleted": np.full(len(end), deleted), "widest_gap": np.full(len(end), gap)}
    return flag_segments(found, 1.0 * (end - start), grid, len(lengths)).tolist()


@pytest.mark.parametrize("others", [[], COUSINS, SIBLINGS])
@pytest.mark.parametrize("pieces", [[(21, 0, 60)], [(21, 1, 25), (21, 27, 60)], [(16, 0, 110)]])
def test_a_whole_chromosome_is_flagged_whatever_the_kinship(pieces, others):
    assert flags(pieces + others) == ["upd?"] * len(pieces) + ["."] * len(others)


@pytest.mark.parametrize(
    ("segment", "others", "expected"),
    [
        ((15, 20, 70), [], "upd?"),
        ((15, 20, 70), COUSINS, "."),
        ((15, 20, 35), [], "."),  # as third cousins often give
        ((15, 0, 18), [], "upd?"),  # but seldom at an end
        ((15, 0, 8), [], "."),
    ],
)
def test_part_of_a_chromosome_is_flagged_if_the_others_make_it_unlikely(segment, others, expected):
    assert flags([segment, *others])[0] == expected


def test_lines_and_inbred_animals_on_scaffolds_are_not_flagged():
    selfed = [(contig, 0, mb * (0.7 if contig % 2 else 1)) for contig, mb in enumerate(HUMAN)]
    assert set(flags(selfed)) == {"."}
    scaffolds = np.linspace(40, 5, 100).round()
    assert set(flags([(contig, 0, mb) for contig, mb in enumerate(scaffolds) if contig % 4 == 0], scaffolds)) == {"."}


def test_a_deletion_is_no_disomy():
    assert flags([(15, 20, 70)], deleted=True, gap=3e6) == ["gap,deletion?"]


def codes(depths):
    return np.rint(4 * np.sqrt(depths)).astype(np.uint8)


@pytest.mark.parametrize("merged", [False, True])
def test_depth_is_compared_with_the_other_samples(merged):
    rng = np.random.default_rng(0)
    capture = rng.uniform(0.4, 1.6, 50).repeat(200)
    capture[:200] = 0.45
    mean = np.outer(capture, [40, 80, 120])
    mean[5000:5200, 0] /= 2
    depths = codes(rng.poisson(mean)) * (rng.random(mean.shape) > 0.4 * merged)
    track = DepthPanel(np.arange(len(mean)), depths, merged).track(0)
    assert [track.ratio(0, 199), track.ratio(5000, 5199)] == pytest.approx([1, 0.5], abs=0.06)
    assert [has_one_copy([track], 0, 199), has_one_copy([track], 5000, 5199)] == [False, True]
    assert track.shallowest(4000, 6000) == pytest.approx((5000, 5199), abs=10)


@pytest.mark.parametrize(("unevenness", "expected"), [(0.05, True), (0.35, False)])
def test_alone_half_the_depth_counts_only_if_capture_never_gives_it(unevenness, expected):
    rng = np.random.default_rng(0)
    mean = 80 * rng.lognormal(0, unevenness, 50).repeat(200)
    mean[:200] = 40
    track = DepthPanel(np.arange(len(mean)), codes(rng.poisson(mean))[:, None], True).track(0)
    assert has_one_copy([track], 0, 199) == expected


def test_relatives_in_files_of_their_own_show_what_is_capture(tmp_path):
    genome = Genome.draw(3, "abcdef").plant(0, "a", 10, 20).plant(0, "c", 10, 20)
    mean = np.repeat(60 * genome.rng.lognormal(0, 0.35, 24).repeat(400)[:, None], 3, axis=1)
    mean[genome.within("a", 10, 20)] = 28
    mean[genome.within("c", 10, 20), 0] /= 2
    calls = CALLS[genome.genotypes] + ":" + genome.rng.poisson(mean).astype(str).astype(object)
    files = []
    for one in range(3):
        genome.samples = [f"s{one}"]
        own = {"calls": calls[:, one], "keep": genome.genotypes[:, one] > 0}
        files.append(genome.write(tmp_path / f"{one}.vcf", FORMAT="GT:DP", **own))
    segments = hbdseg.fit(files).segments
    assert dict(zip(segments["chrom"], segments["flags"], strict=True)) == {"a": ".", "c": "deletion?"}


def test_a_deletion_does_not_lower_its_own_measure():
    mean = np.full((4000, 2), 60.0)
    mean[:1200, 0] /= 2
    track = DepthPanel(np.arange(len(mean)), codes(np.random.default_rng(0).poisson(mean)), False).track(0)
    assert track.ratio(0, 1199) == pytest.approx(0.5, abs=0.02) and has_one_copy([track], 0, 1199)

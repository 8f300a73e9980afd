"""The figures of one place, drawn from fits of calls that were planted by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from drawn import boxes, colours_at, font_sizes, key_of, panel, texts
from planted import CALLS, Genome

import hbdseg
from hbdseg.analysis.annotation import annotation_of
from hbdseg.calls import thinning
from hbdseg.cli import main
from hbdseg.report.by_place import Requests, default_rows
from hbdseg.report.closeup.calls import COLOURS
from hbdseg.report.closeup.family import relatives_at, shared_regions
from hbdseg.report.closeup.genes import LISTED
from hbdseg.report.closeup.one_sample import sample_at
from hbdseg.report.karyogram import karyogram
from hbdseg.report.mapped import read_mapping
from hbdseg.report.places import find_places
from hbdseg.report.positions import rows_at, samples_by_position
from hbdseg.report.sample import ANALYSED, UNREPORTED, SampleViews
from hbdseg.report.style import BLUE

WHITE = "#ffffff"
ERROR_MB = 15  # where s0 has one heterozygous call inside HBD


@pytest.fixture(scope="module")
def vcf(tmp_path_factory):
    """s0 is HBD over a:10-30, at half its depth, and b:20-26. s1 is over a:20-35. Nobody has markers in b:5-12."""
    genome = Genome.draw(4).plant(0, "a", 10, 30).plant(0, "b", 20, 26).plant(1, "a", 20, 35)
    genome.genotypes[genome.within("a", ERROR_MB - 0.01, ERROR_MB), 0] = 1
    calls = (CALLS + np.array([":32,0", ":16,16", ":0,32", ""], object))[genome.genotypes]
    shallow = genome.within("a", 10, 30)
    calls[shallow, 0] = (CALLS + np.array([":16,0", ":8,8", ":0,16", ""], object))[genome.genotypes[shallow, 0]]
    path = tmp_path_factory.mktemp("closeups") / "calls.vcf"
    return genome.write(path, calls=calls, FORMAT="GT:AD", keep=~genome.within("b", 5, 12))


def close_up(result, region, row=0, **annotation):
    return sample_at(SampleViews(result), row, *find_places(result, region), annotation_of(result, **annotation))


@pytest.mark.parametrize("most_groups", [thinning.MOST_GROUPS, 300])
def test_the_calls_under_a_segment(vcf, monkeypatch, most_groups):
    monkeypatch.setattr(thinning, "MOST_GROUPS", most_groups)
    figure = close_up(hbdseg.fit(vcf), "a")
    hets = np.array(boxes(panel(figure, "Heterozygous"), COLOURS["heterozygous"]))[:, 0]
    assert hets[(hets > 10.1) & (hets < 29.9)] == pytest.approx([ERROR_MB], abs=0.1)
    assert (hets < 10).sum() > 20

    def steps(name, places):
        values, edges, _ = panel(figure, name).patches[0].get_data()
        return values[np.searchsorted(edges, places) - 1]

    assert steps("Share\nheterozygous", [5, 20, 35]) == pytest.approx([0.42, 0, 0.42], abs=0.25)
    assert steps("Depth", [5, 20, 35]) == pytest.approx([32, 16, 32], rel=0.05)
    mb, fraction = panel(figure, "Minor allele\nfraction").collections[0].get_offsets().T
    assert set(fraction.round(1)) == {0, 0.5} and not fraction[(mb > 16) & (mb < 29)].any()


def test_calls_without_any_heterozygote_are_no_evidence(tmp_path):
    genome = Genome.draw(4, mb=10).plant(0, "a").plant(0, "b")
    figure = close_up(hbdseg.fit(genome.write(tmp_path / "calls.vcf"), epsilon=0.001), "a")
    assert len(figure.axes) == 2 and "none is heterozygous" in figure.get_supxlabel()


def test_grey_is_not_drawn_without_markers_or_over_a_hidden_segment(vcf):
    result = hbdseg.fit(vcf, min_cm=10, keep_calls="none")
    views, (place,) = SampleViews(result), find_places(result, "b")
    figure = close_up(result, "b")
    assert colours_at(panel(figure, "Segments"), [(3, 0.3), (8, 0.3), (23, 0.5)]) == [ANALYSED, WHITE, UNREPORTED]
    assert "--keep-calls" in figure.get_supxlabel()

    positions = samples_by_position(views, place, rows_at(result, place))
    y = positions.axes[0].get_yticks()[0] - 0.03
    assert colours_at(positions.axes[0], [(3, y), (8, y), (23, y)]) == [ANALYSED, WHITE, UNREPORTED]
    for drawn in (figure, positions, karyogram(views, 0)):
        assert {"No markers", "Likely HBD, not reported", "No segment"} <= set(key_of(drawn))


def test_a_posterior_across_a_centromere_is_marked_in_old_folders_too(test_data):
    result = hbdseg.fit(test_data / "exome/calls.vcf.gz", regions="1,2")
    old = replace(result, posteriors=replace(result.posteriors, gaps=None, cohort=None))
    for one, edge in ((result, WHITE), (old, UNREPORTED)):
        strip = panel(close_up(one, "1"), "Segments")
        assert colours_at(strip, [(133, 0.3), (133, 0.5), (160, 0.3)]) == [edge, UNREPORTED, ANALYSED]


@pytest.mark.parametrize(("settings", "gaps"), [({}, [["1", 20e6, 60e6]]), ({"min_cm": 50}, [])])
def test_an_old_folder_has_no_calls_where_a_high_posterior_gave_no_segment(make_folder, settings, gaps):
    result = hbdseg.load(make_folder(**settings))
    views = SampleViews(replace(result, segments=result.segments[1:]))  # without ann's on contig 1
    assert views.gaps_of(0)[["chrom", "start", "end"]].to_numpy().tolist() == gaps and views.gaps_of(1).empty


def test_zoom_takes_in_the_whole_segment_with_a_quarter_on_either_side(vcf):
    result = hbdseg.fit(vcf)
    views = SampleViews(result)

    def places(zoom, row):
        found = Requests.read(result, None, zoom, [row]).places_of(views, row)
        return [(place.contig, round(place.start / 1e6), round(place.end / 1e6)) for place in found]

    assert places("a:12,000,000", 0) == [("a", 5, 35)]
    assert places("a:12,000,000-14,000,000", 1) == [("a", 11, 14)]  # s1 has no segment there
    assert [place[0] for place in places("segments", 0)] == ["a", "b"] and places("segments", 2) == []


def test_a_large_cohort_has_the_samples_drawn_whose_calls_were_kept(tmp_path):
    result = hbdseg.fit(Genome.draw(12, mb=10).write(tmp_path / "calls.vcf"), keep_calls="s7")
    assert default_rows(SampleViews(result)) == [7]


def test_bands_and_genes_of_a_human_build(test_data, tmp_path):
    result = hbdseg.fit(test_data / "exome/calls.vcf.gz", regions="7")
    (tmp_path / "panel.txt").write_text("CFTR\n")
    figure = close_up(result, "7:116,000,000-118,000,000", gene_list=tmp_path / "panel.txt")
    assert "q31.2" in [text.get_text() for text in panel(figure, "Bands").texts]
    genes = panel(figure, "Genes")
    assert {"CFTR", "MET", "WNT2"} <= {text.get_text() for text in genes.texts}
    assert boxes(genes, LISTED)[0][:2] == pytest.approx((117.12, 117.31), abs=0.06)  # CFTR on GRCh37
    figure.draw_without_rendering()
    names = [text.get_window_extent() for text in genes.texts]
    assert all(name.count_overlaps(names) == 1 for name in names)
    whole = close_up(result, "7", gene_list=tmp_path / "panel.txt")
    assert [text.get_text() for text in panel(whole, "Genes").texts] == ["CFTR"]


def test_a_family_is_stacked_at_its_region(vcf, tmp_path):
    out, sheet, genes = tmp_path / "out", tmp_path / "sheet.tsv", tmp_path / "genes.bed"
    states = ["affected", "affected", "unaffected", "unaffected"]
    pd.DataFrame({"sample": ["s1", "s0", "s2", "s3"], "phenotype": states}).to_csv(sheet, sep="\t", index=False)
    genes.write_text("a\t24000000\t24100000\t$MY_GENE$\n")
    hbdseg.fit(vcf, out)
    hbdseg.map_regions(out, sheet).write(out)
    result = hbdseg.load(out)
    (region,) = shared_regions(result, read_mapping(result))
    axes = panel(relatives_at(SampleViews(result), region, annotation_of(result)), "s0 (affected)")
    assert "shared by 2 of 2 affected" in axes.figure.get_supxlabel()
    names = {round(label.get_position()[1], 6): label.get_text() for label in axes.get_yticklabels()}
    assert list(names.values()) == ["s0 (affected)", "s1 (affected)", "s2 (unaffected)", "s3 (unaffected)"]
    ((start, _, y),) = boxes(axes, BLUE)
    assert (round(start), names[round(y, 6)]) == (20, "s1 (affected)")  # s0's has another colour, for its low depth

    assert main(["plot", str(out), "--format=svg", "--samples=s0", "--zoom=a:24,000,000", f"--genes={genes}"]) == 0
    for path in (out / "plots/region1.svg", *out.glob("plots/samples/s0/posterior_a_*.svg")):
        assert "$MY_GENE$" in texts(path) and min(font_sizes(path)) >= 7

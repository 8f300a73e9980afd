"""The evidence under the posterior, against what was written into the VCF."""

import numpy as np
import pytest
from planted import CALLS, Genome

import hbdseg
from hbdseg.report import write_report

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

NAME = "</title><b>x</b>"


@pytest.fixture(scope="module")
def vcf(tmp_path_factory):
    """One sample at depth 40. It is HBD at a:10-25 Mb, with half the depth, and b:15-22 Mb has no markers."""
    genome = Genome.draw([NAME], mb=60).plant(0, "a", 10, 25)
    fields = np.array([":40,0:40", ":16,24:40", ":0,40:40"], object)[genome.genotypes]
    fields[genome.within("a", 10, 25)] = np.array([":20,0:20", "", ":0,20:20"])[
        genome.genotypes[genome.within("a", 10, 25)]
    ]
    path = tmp_path_factory.mktemp("evidence") / "calls.vcf"
    return genome.write(
        path, calls=CALLS[genome.genotypes] + fields, keep=~genome.within("b", 15, 22), FORMAT="GT:AD:DP"
    )


@pytest.fixture(scope="module")
def report(vcf):
    return write_report(hbdseg.fit(vcf, vcf.parent / "out"))


def inside(boxes, start, end):
    return [box for box in boxes if start < box[0] and box[1] < end]


def test_calls_fractions_and_depth_are_drawn_under_the_posterior(reader, report):
    page = reader.open(report)
    assert page.title() == f"{NAME}: hbdseg report"
    along = reader.part("along")
    tracks = along.locator(".track").evaluate_all("all => all.map(track => track.dataset.track)")
    assert tracks == ["strip", "posterior", "calls", "fractions", "depth", "axis"]
    hets = reader.boxes(along, "[data-track=calls] path.heterozygous")
    assert inside(hets, 10, 25) == [] and len(inside(hets, 30, 60)) > 100
    assert len(inside(reader.boxes(along, "[data-track=calls] path.homozygous"), 10, 25)) > 60

    def on_axis(track, y, low, high):
        """A height in a track, as a value between those of its lowest and highest lines."""
        lines = along.locator(f"[data-track={track}] .level").evaluate_all(
            "all => all.map(line => line.y1.baseVal.value)"
        )
        return low + (high - low) * (max(lines) - y) / (max(lines) - min(lines))

    (middle,) = {(box[2] + box[3]) / 2 for box in reader.boxes(along, "[data-track=fractions] .heterozygous")}
    assert on_axis("fractions", middle, 0, 0.5) == pytest.approx(16 / 40, abs=0.02)
    highest = float(along.locator("[data-track=depth] text").first.text_content())
    for start, end, depth in ((10.1, 25, 20), (30, 60, 40)):
        (top,) = {box[2] for box in inside(reader.boxes(along, "path.depth"), start, end)}
        assert on_axis("depth", top, 0, highest) == pytest.approx(depth, rel=0.06)
    expect(page.locator("#reveals")).to_contain_text("enough to recognise a person")


def test_a_stretch_without_markers_is_not_called_free_of_hbd(reader, report):
    page = reader.open(report, "#contig=b")
    assert reader.extent(reader.part("along"), "[data-track=strip] .gap") == pytest.approx([15, 22], abs=0.1)
    expect(page.locator("#sample .key")).to_contain_text("No markers")
    expect(page.locator("#sample")).not_to_contain_text("not HBD")


def test_a_segment_that_min_cm_hid_is_still_drawn_and_calls_can_be_left_out(reader, vcf, tmp_path):
    hbdseg.fit(vcf, tmp_path / "out", min_cm=30, keep_calls="none")
    page = reader.open(tmp_path / "out")
    expect(reader.part("segments")).to_have_text("None.")
    assert reader.extent(reader.part("along"), ".unreported") == pytest.approx([10, 25], abs=0.5)
    expect(page.locator("[data-track=calls]")).to_have_count(0)
    expect(page.locator("#reveals")).not_to_contain_text("recognise")


def test_the_reader_can_zoom_by_typing_dragging_and_buttons(reader, report):
    page = reader.open(report)
    place = page.get_by_label("Position or gene")
    place.fill("a:20,000,001-29,000,000")
    place.press("Enter")
    expect(reader.part("along").locator("[data-track=axis] text").first).to_have_text("20")
    assert reader.extent(reader.part("along"), ".segment") == pytest.approx([20, 25], abs=0.2)
    for button, shown in (("Zoom in", "a:23,000,001-26,000,000"), ("Move right", "a:24,500,001-27,500,000")):
        page.get_by_role("button", name=button).click()
        expect(place).to_have_value(shown)
    page.reload()
    expect(place).to_have_value("a:24,500,001-27,500,000")
    page.get_by_role("button", name="Whole").click()
    expect(place).to_have_value("a:1-60,000,000")
    segment = reader.part("along").locator(".segment")
    segment.scroll_into_view_if_needed()
    box = segment.bounding_box()
    page.mouse.move(box["x"], box["y"] + 3)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 3)
    page.mouse.up()
    expect(place).not_to_have_value("a:1-60,000,000")
    assert reader.extent(reader.part("along"), ".analysed") == pytest.approx([10, 25], abs=0.4)
    place.fill("c:1-5")
    place.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()


def test_pseudo_haploid_calls_are_not_drawn_as_homozygous(reader, test_data, tmp_path):
    data = test_data / "ancient"
    hbdseg.fit(data / "calls.vcf.gz", tmp_path / "out", haplotypes=data / "panel.vcf.gz", regions="21", samples="S2")
    reader.open(tmp_path / "out")
    expect(reader.part("along").locator("[data-track=posterior]")).to_have_count(1)
    expect(reader.part("along").locator("[data-track=calls]")).to_have_count(0)
    expect(reader.part("aboutCalls")).to_contain_text("unless they are pseudo-haploid")

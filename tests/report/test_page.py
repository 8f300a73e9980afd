"""The report, as a reader meets it in Chromium."""

import shutil

import pytest

import hbdseg
from hbdseg.cli import main
from hbdseg.report import page as page_module
from hbdseg.report import write_report
from hbdseg.report.sample import KEY, POSTERIOR
from hbdseg.report.style import RUN

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = playwright.expect

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a folder's report. The test fails if the page logs an error or asks for anything but itself."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def open_report(folder, **options):
        page.goto(write_report(folder, **options).as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        return page

    yield open_report
    page.close()
    assert not trouble


def listed(page):
    return page.locator("#sample-table tbody button")


def fact(page, name):
    return page.locator(f"#sample dt:text-is('{name}') + dd")


def extent_mb(page, picture, colour):
    """What a colour spans, read off the picture's own axis."""
    left, width = page.locator(f"#{picture} path[fill='{colour}']").evaluate("e => [e.getBBox().x, e.getBBox().width]")
    x20, x40 = (float(page.locator(f"#{picture} text:text-is('{mb}')").get_attribute("x")) for mb in (20, 40))
    return pytest.approx([20 + 20 * (x - x20) / (x40 - x20) for x in (left, left + width)], abs=0.1)


def test_a_cohort_can_be_sorted_searched_and_explored_by_keyboard(visit, make_folder):
    page = visit(make_folder())
    expect(page.locator("#reach")).to_contain_text("about 25 generations")
    expect(page.locator("#run")).to_contain_text("Skipped: indel234")
    expect(page.locator("#second-look tbody tr")).to_have_text(["deetoo little data"])
    assert page.locator("figure img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True] * 3
    expect(listed(page)).to_have_text(["ann", "bob", "cy", "dee"])
    page.get_by_role("button", name="Realised f").press("Enter")
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_text(["cy", "bob", "ann", "dee"])  # NA stays last
    page.get_by_label("Search").press_sequentially("HIL")
    expect(listed(page)).to_have_text(["bob", "ann"])
    page.keyboard.press("Enter")
    expect(page.locator("#sample-name")).to_be_focused()
    expect(page.locator("#sample-name")).to_have_text("bob")
    expect(fact(page, "f")).to_have_text("0.0150")
    expect(fact(page, "Background")).to_have_text("0.040")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#sample-name")).to_have_text("ann")
    expect(page.locator("#segments tbody button").first).to_have_text("1:20,000,001-60,000,000")


def test_segments_and_posteriors_lie_where_the_axis_says_in_any_window(visit, make_folder):
    page = visit(make_folder())
    assert extent_mb(page, "genome", dict(KEY)["32+ cM"]) == [20, 60]
    assert extent_mb(page, "along", POSTERIOR) == [20, 60]
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator("#genome [data-contig='1']").click()
    expect(page.locator("#along")).to_contain_text("Position on chromosome 2")
    assert extent_mb(page, "along", POSTERIOR) == [10, 15]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    listed(page).get_by_text("bob").click()
    expect(fact(page, "On X")).to_have_text("NA")
    page.locator("#contig").select_option(label="X")
    expect(page.locator("#contig-absent")).to_be_visible()


def test_runs_are_drawn_listed_and_counted_by_class(visit, runs_folder):
    page = visit(runs_folder, length_classes=[1, 5])
    expect(page.locator("figure").first).to_have_id("segments_by_sample")
    expect(fact(page, "F(ROH)")).to_have_text("0.3400")
    assert extent_mb(page, "along", RUN) == [19, 72]
    expect(page.locator("#runs tbody button").first).to_have_text("1:19,000,001-61,000,000")
    expect(page.locator("#run-classes td")).to_have_text(["2", "2", "3.0", "48.0", "0.0200", "0.3200"])
    hill = ["hill", "2", "0.1850 ± 0.2192", "3.0 ± 1.4", "27.8 ± 32.9", "0.0250", "0.1600"]
    expect(page.locator("#run-means tbody tr").nth(1).locator("td")).to_have_text(hill)


def test_a_sample_without_an_estimate_shows_what_is_known_and_no_empty_picture(visit, make_folder):
    calls = {"fitted": False, "heterozygosity": 0.37, "f_is": -0.15, "contamination": 0.12, "note": "contaminated"}
    page = visit(make_folder({"ann": calls, "bob": calls}, [], runs=[]))
    expect(page.locator("#unfitted")).to_have_text("2 of 2 samples have no estimate of f: contaminated.")
    cells = page.locator("#sample-table tbody tr").first.locator("td")
    expect(cells).to_have_text(["ann", "NA", "0.370", "-0.150", "0.120", "1,000"])
    expect(page.locator("#sample-reasons")).to_have_text("contaminated")
    expect(page.locator("#sample-views")).to_be_hidden()
    expect(page.locator("#sample-absent")).to_be_hidden()


def test_names_stay_text(visit, awkward_folder):
    page = visit(awkward_folder)
    expect(listed(page)).to_have_text(hbdseg.load(awkward_folder).samples["sample"].tolist())
    expect(page.locator("#sample-name")).to_have_text("<b>x</b>")
    expect(fact(page, "Population")).to_have_text("<i>$p^$</i>")
    expect(page.locator("#genome")).to_contain_text("$c_$<u>")
    assert page.locator("main b, main u, #populations i").count() == 0
    assert page.title() == "calls.vcf: hbdseg report"


def test_a_lone_sample_comes_first(visit, make_folder):
    page = visit(make_folder({"</title><b>x</b>": {}}, [("</title><b>x</b>", "2", 5, 25, "upd?")]))
    assert page.title() == "</title><b>x</b>: hbdseg report"
    assert page.locator("section").first.get_attribute("id") == "sample"
    expect(page.locator("#genome")).to_be_in_viewport()
    expect(page.locator("#sample-reasons")).to_contain_text("uniparental disomy?")
    assert extent_mb(page, "along", dict(KEY)["UPD or deletion?"]) == [5, 25]


def test_any_of_thousands_of_scaffolds_can_be_shown(visit, scaffold_folder):
    page = visit(scaffold_folder)
    expect(page.locator("#along")).to_contain_text("scaffold_4000")
    assert page.locator("#genome").bounding_box()["height"] < 700
    page.locator("#contig").select_option(label="scaffold_4999")
    expect(page.locator("#along")).to_contain_text("scaffold_4999")


def test_a_page_that_would_be_too_large_keeps_the_most_inbred_and_says_so(visit, make_folder, monkeypatch, caplog):
    monkeypatch.setattr(page_module, "PAGE_BYTES", 0)
    monkeypatch.setattr(page_module, "_LEAST_SAMPLE_BYTES", 600)
    page = visit(make_folder({f"s{n}": {} for n in range(25)}, [(f"s{n}", "1", 20, 21 + n) for n in range(25)]))
    assert "does not draw the" in caplog.text
    assert extent_mb(page, "along", POSTERIOR) == [20, 45]
    for _ in range(2):
        page.locator("#sample-table").get_by_role("button", name="Next").click()
    expect(listed(page)).to_have_text(["s4", "s3", "s2", "s1", "s0"])
    listed(page).last.click()
    expect(page.locator("#sample-absent")).to_be_visible()
    expect(fact(page, "f")).to_have_text("0.0050")


def test_the_classic_model_claims_no_horizon(visit, test_data, tmp_path):
    hbdseg.fit(test_data / "cohort/calls.vcf.gz", tmp_path / "out", model="classic", regions="21,22", samples="S27,S28")
    page = visit(tmp_path / "out")
    expect(page.locator("#reach")).to_contain_text("no background")
    expect(fact(page, "Background")).to_have_count(0)


def test_the_ages_model_shows_its_classes(visit, test_data, tmp_path):
    result = hbdseg.fit(test_data / "cohort/calls.vcf.gz", tmp_path / "out", model="ages", regions="22", samples="S27")
    page = visit(tmp_path / "out")
    expect(page.locator("#hbd_by_age img")).to_have_count(1)
    assert float(fact(page, "4").inner_text()) == pytest.approx(result.classes["g4"][0], abs=6e-4)


def test_mating_types_and_mapping_are_shown(visit, test_data, tmp_path, capsys):
    cohort, out = test_data / "cohort", tmp_path / "out"
    result = hbdseg.fit(cohort / "calls.vcf.gz", out, mating_types=True, sample_sheet=cohort / "samples.tsv")
    assert main(["map", str(out), "--permutations", "100"]) == 0
    page, first = visit(out), result.samples["f"].idxmax()
    expect(page.locator("#mating_types img, #manhattan img")).to_have_count(2)
    shown = float(fact(page, "avuncular").inner_text())
    assert shown == pytest.approx(result.mating_types["avuncular"][first], abs=6e-4)
    chrom, start, end = (out / "regions.bed").read_text().splitlines()[1].split("\t")[:3]
    expect(page.locator("#mapping tbody tr").first).to_contain_text(f"{chrom}:{int(start) + 1:,}-{int(end):,}")
    assert main(["plot", str(out), "--format", "svg"]) == 0
    assert (out / "plots/manhattan.svg").exists()
    (out / "mapping.json").write_text("{")
    assert main(["report", str(out)]) == 1
    assert "run `hbdseg map` again" in capsys.readouterr().err

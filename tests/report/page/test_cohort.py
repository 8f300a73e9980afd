"""The page of a cohort, from folders that were written by hand."""

import shutil
from pathlib import Path

import pytest

import hbdseg
from hbdseg.cli import main
from hbdseg.report import page as page_module
from hbdseg.report import write_report

pytestmark = pytest.mark.long

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect

LONG = "Sample_from_the_second_sequencing_run_of_the_spring_lane_4_barcode_"


@pytest.fixture(scope="module")
def cohort(write_folder, tmp_path_factory):
    """Twelve samples. The autosomes have 150 Mb and 200 cM, and contig 2 has 2 cM to the Mb."""
    samples = {
        "ann": {"population": "hill", "phenotype": "affected", "x": True, "p_inbred": 1e-9},
        "bob": {"population": "hill", "phenotype": "unaffected"},
        "cy": {"population": "vale", "phenotype": "unaffected"},
        "dee": {"population": "vale", "phenotype": "affected", "fitted": False},
    }
    samples |= {f"{LONG}{number}": {"population": "vale", "phenotype": "unaffected"} for number in range(8)}
    segments = [("ann", "1", 20, 60), ("bob", "1", 50, 53, "upd?"), ("ann", "2", 10, 15), ("ann", "X", 0, 10)]
    runs = [("ann", "1", 19, 61), ("bob", "1", 50, 53), ("ann", "1", 70, 72), ("bob", "1", 90, 91.5)]
    runs += [("ann", "2", 10, 16), ("ann", "2", 30, 31), ("ann", "X", 0, 12)]
    folder = write_folder(tmp_path_factory.mktemp("cohort") / "out", samples, segments, runs=runs)
    return write_report(folder, length_classes=[1, 5])


def listed(page):
    return page.locator("#sample-table tbody a")


def test_a_cohort_begins_with_its_samples_and_populations(reader, cohort):
    page = reader.open(cohort)
    assert reader.sections() == ["samples", "populations", "sample", "figures", "glossary", "run"]
    findings = page.locator("#findings")
    expect(findings).to_be_in_viewport()
    expect(findings).to_contain_text("1 of 11 samples has significant HBD")
    expect(findings).to_contain_text("ann has the most, 25.0%")
    expect(findings).to_contain_text("1 of 12 samples has no estimate of f: too little data.")
    expect(findings).to_contain_text("from 0.0% of the map in vale to 13.2% in hill")
    expect(reader.fact("Build", "header")).to_have_text("not known")
    expect(page.locator("#reach")).to_contain_text("about 25 generations")
    expect(page.locator("#run")).to_contain_text("Skipped: indel234")
    hill = ["hill", "2", "0.1325 ± 0.1662", "0.1850 ± 0.2192", "3.0 ± 1.4", "27.8 ± 32.9", "0.0250", "0.1600"]
    expect(page.locator("#population-table tbody tr").nth(1).locator("td")).to_have_text(hill)
    assert all(page.locator("figure img").evaluate_all("all => all.map(image => image.naturalWidth > 0)"))
    terms = set(page.locator("#glossary dt").all_text_contents())
    assert {"HBD", "f", "Realised f", "a", "LOD", "gap", "upd?", "deletion?"} <= terms


def test_each_kind_of_second_look_is_in_sight_with_the_most_inbred_first(reader, cohort):
    page = reader.open(cohort)
    expect(page.locator("#second-look h4")).to_have_text(
        ["Much HBD (1)", "Uniparental disomy? (1)", "Notes on the fit (1)"]
    )
    expect(page.locator("#second-look a")).to_have_text(["ann", "bob", "dee"])


def test_samples_can_be_sorted_searched_and_opened_by_keyboard(reader, cohort):
    page = reader.open(cohort)
    search = page.get_by_label("Search")
    search.fill("affected")
    expect(listed(page)).to_have_text(["ann", "dee"])
    page.locator("#sample-table").get_by_role("button", name="Realised f").press("Enter")
    expect(listed(page)).to_have_text(["ann", "dee"])  # NA stays last
    for sought, found in (("unaff HILL", ["bob"]), ("code_7", [f"{LONG}7"]), ("HIL", ["bob", "ann"])):
        search.fill(sought)
        expect(listed(page)).to_have_text(found)
    search.press("Enter")
    expect(page.locator("#sample-name")).to_have_text("bob")
    expect(page.locator("#sample")).to_be_focused()
    expect(reader.fact("f")).to_have_text("0.0150")
    expect(reader.fact("On X")).to_have_text("NA")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#sample-name")).to_have_text("ann")


def test_the_address_and_the_history_follow_the_sample_and_the_place(reader, cohort):
    page = reader.open(cohort)
    name, title = page.locator("#sample-name"), reader.part("viewTitle")
    listed(page).get_by_text("bob").click()
    expect(name).to_have_text("bob")
    page.get_by_label("Chromosome", exact=True).select_option(label="2")
    expect(title).to_have_text("bob along chromosome 2")
    page.get_by_role("button", name="Previous sample").click()
    expect(title).to_have_text("ann along chromosome 2")  # her longest segment is on 1
    page.locator("nav").get_by_text("Glossary").click()
    expect(page.locator("#glossary")).to_be_in_viewport()
    page.reload()
    expect(title).to_have_text("ann along chromosome 2")
    for shown in (
        "ann along chromosome 2",
        "bob along chromosome 2",
        "bob along chromosome 1",
        "ann along chromosome 1",
    ):
        page.evaluate("history.back()")
        expect(title).to_have_text(shown)
    assert page.evaluate("location.href") == cohort.as_uri()
    reader.open(cohort, "#sample=nobody&contig=99&view=9-x")
    expect(title).to_have_text("ann along chromosome 1")


def test_a_clicked_segment_is_marked_and_lies_where_the_axis_says(reader, cohort):
    page = reader.open(cohort)
    along = reader.part("along")
    assert reader.extent(along, ".segment") == reader.extent(along, ".posterior") == pytest.approx([20, 60], abs=0.1)
    assert reader.extent(along, ".run") == pytest.approx([19, 72], abs=0.1)
    reader.part("segments").get_by_role("link", name="View 2:10,000,001-15,000,000").click()
    expect(reader.part("segments").locator(".chosen")).to_contain_text("2:10,000,001-15,000,000")
    expect(along).to_be_in_viewport()
    assert reader.extent(along, ".mark") == reader.extent(along, ".posterior") == pytest.approx([10, 15], abs=0.01)
    assert reader.extent(along, ".analysed") == pytest.approx([10 - 5 / 3, 15 + 5 / 3], abs=0.01)
    first = reader.part("genome").locator("[data-contig='1']")
    first.click(position={"x": first.bounding_box()["width"] * 0.4, "y": 5})
    expect(reader.part("marked")).to_have_text("Shaded: 1:20,000,001-60,000,000.")
    expect(reader.part("genome").locator(".outline")).to_have_count(1)
    listed(page).get_by_text("bob").click()
    page.get_by_label("Chromosome", exact=True).select_option(label="X")
    expect(along).to_contain_text("Not analysed here")


def test_a_sample_is_summed_up_and_its_runs_are_counted_by_class(reader, cohort):
    reader.open(cohort)
    summary = "32.00% of the autosomes is in runs of homozygosity of 3 Mb or more: 48.0 of the 150.0 Mb"
    expect(reader.part("summary")).to_contain_text(summary)
    expect(reader.column(reader.part("longRuns"), "Mb")).to_have_text(["42.00", "12.00", "6.00"])
    expect(reader.column(reader.part("shortRuns"), "Mb")).to_have_text(["2.00", "1.00"])
    expect(reader.part("runClasses").locator("td")).to_have_text(["2", "2", "3.0", "48.0", "0.0200", "0.3200"])


def test_on_a_phone_nothing_is_shrunk_or_cut_short(reader, cohort):
    page = reader.open(cohort, on_phone=True)
    assert not reader.scrolls_sideways() and reader.smallest_text() > 10.5
    assert (
        min(page.locator("figure img").evaluate_all("all => all.map(image => image.width / image.naturalWidth)")) > 0.99
    )
    assert reader.extent(reader.part("along"), ".posterior") == pytest.approx([20, 60], abs=0.1)
    name = listed(page).get_by_text(f"{LONG}3")
    assert name.bounding_box()["width"] < 200 and name.bounding_box()["height"] > 30  # it wraps


def test_a_sample_without_an_estimate_shows_what_is_known_and_no_empty_picture(reader, make_folder):
    calls = {"fitted": False, "heterozygosity": 0.37, "f_is": -0.15, "contamination": 0.12, "note": "contaminated"}
    page = reader.open(make_folder({"ann": calls, "bob": calls}, [], runs=[]))
    expect(page.locator("#findings")).to_contain_text("2 of 2 samples have no estimate of f: contaminated.")
    cells = page.locator("#sample-table tbody tr").first.locator("td")
    expect(cells).to_have_text(["ann", "NA", "0.370", "-0.150", "0.120", "1,000"])
    expect(reader.part("reasons")).to_have_text("contaminated")
    expect(reader.part("tracks")).to_be_hidden()
    expect(reader.part("noRoom")).to_be_hidden()


def test_names_stay_text(reader, awkward_folder, tmp_path):
    (genes := tmp_path / "<s>.bed").write_text("$c_$<u>\t9000000\t9500000\t<img/src=x>\n")
    page = reader.open(awkward_folder, genes=genes)
    names = hbdseg.load(awkward_folder).samples["sample"].tolist()
    expect(listed(page)).to_have_text(names)
    expect(reader.fact("Population")).to_have_text("<i>$p^$</i>")
    expect(reader.part("genome")).to_contain_text("$c_$<u>")
    expect(reader.part("longRuns")).to_contain_text("<img/src=x>")
    expect(reader.part("along")).to_contain_text("<img/src=x>")
    listed(page).nth(1).click()
    page.reload()
    expect(page.locator("#sample-name")).to_have_text(names[1])
    assert page.locator("main :is(b, u, s, img[src=x], i:not(.swatch))").count() == 0
    assert page.title() == "calls.vcf: hbdseg report"


def test_any_of_thousands_of_scaffolds_can_be_shown(reader, scaffold_folder):
    page = reader.open(scaffold_folder)
    expect(reader.part("along")).to_contain_text("scaffold_4000")
    assert reader.part("genome").bounding_box()["height"] < 700
    reader.part("contig").select_option(label="scaffold_4999")
    expect(reader.part("along")).to_contain_text("scaffold_4999")
    assert "scaffold_4999" in page.url


def test_a_page_that_would_be_too_large_keeps_the_most_inbred_and_says_so(reader, make_folder, monkeypatch, caplog):
    monkeypatch.setattr(page_module, "PAGE_BYTES", 0)
    monkeypatch.setattr(page_module, "_LEAST_SAMPLE_BYTES", 600)
    page = reader.open(make_folder({f"s{n}": {} for n in range(25)}, [(f"s{n}", "1", 20, 21 + n) for n in range(25)]))
    assert "does not draw the" in caplog.text
    assert reader.extent(reader.part("along"), ".posterior") == pytest.approx([20, 45], abs=0.1)
    for _ in range(2):
        page.locator("#sample-table").get_by_role("button", name="Next").click()
    expect(listed(page)).to_have_text(["s4", "s3", "s2", "s1", "s0"])
    listed(page).last.click()
    expect(reader.part("noRoom")).to_be_visible()
    expect(reader.fact("f")).to_have_text("0.0050")


def test_a_folder_of_the_first_release_gives_a_whole_page(reader, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "results/format_1", tmp_path / "old")
    page, result = reader.open(folder), hbdseg.load(folder)
    expect(reader.fact("Build", "header")).to_have_text("GRCh37")
    own = result.segments[result.segments["sample"] == page.locator("#sample-name").inner_text()]
    extent = [own["start"].min() / 1e6, own["end"].max() / 1e6]
    assert reader.extent(reader.part("along"), ".segment") == pytest.approx(extent, abs=0.1)
    expect(reader.part("along")).to_contain_text("q12.3")
    expect(reader.part("segments").locator(".genes")).to_have_count(len(own))
    expect(reader.part("aboutCalls")).to_contain_text("no calls of this sample")
    row = result.mating_types.set_index("sample").loc[own["sample"].iloc[0]]
    assert float(reader.fact("avuncular").inner_text()) == pytest.approx(row["avuncular"], abs=6e-4)


def test_the_classic_model_claims_no_horizon(reader, test_data, tmp_path):
    hbdseg.fit(test_data / "cohort/calls.vcf.gz", tmp_path / "out", model="classic", regions="21,22", samples="S27,S28")
    page = reader.open(tmp_path / "out")
    expect(page.locator("#reach")).to_contain_text("no background")
    expect(reader.fact("Background")).to_have_count(0)


def test_the_ages_of_all_samples_are_in_one_table(reader, test_data, tmp_path):
    options = {"model": "ages", "regions": "21,22", "samples": "S27,S28,S29"}
    shares = hbdseg.fit(test_data / "cohort/calls.vcf.gz", tmp_path / "out", **options).classes.sort_values("g8")
    table = reader.open(tmp_path / "out").locator("#age-table")
    table.get_by_role("button", name="8", exact=True).click()
    expect(reader.column(table, "Sample")).to_have_text(shares["sample"].tolist()[::-1])
    shown = reader.column(table, "8").all_text_contents()
    assert list(map(float, shown)) == pytest.approx(shares["g8"].tolist()[::-1], abs=6e-4)


def test_a_scan_says_whether_anything_is_significant(reader, test_data, tmp_path, capsys):
    cohort, out = test_data / "cohort", tmp_path / "out"
    hbdseg.fit(cohort / "calls.vcf.gz", out, regions="15,16,17")
    found = hbdseg.map_regions(out, cohort / "samples.tsv", permutations=100)
    found.write(out)
    page, best = reader.open(out), found.regions.iloc[0]
    verdict = "1 region is significant" if found.regions["significant"].sum() else "No region is significant"
    expect(page.locator("#findings")).to_contain_text(verdict)
    expect(page.locator("#mapping .position").first).to_have_text(f"{best.chrom}:{best.start + 1:,}-{best.end:,}")
    expect(page.locator("#mapping .genes p").first).to_have_text(best["genes"].replace(",", ", "))
    expect(page.locator("#manhattan img")).to_have_count(1)
    (out / "mapping.json").write_text("{")
    assert main(["report", str(out)]) == 1
    assert "run `hbdseg map` again" in capsys.readouterr().err

"""The pages of a patient, a family and a trio, from test_data, on screen and on paper."""

import re

import pandas as pd
import pytest

import hbdseg
from hbdseg.analysis.disomy.files import DisomyResult
from hbdseg.cli import main
from hbdseg.results.tables import read_table

pytestmark = pytest.mark.long

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect


def run(*words):
    assert main(list(map(str, words))) == 0


def position(row):
    return f"{row['chrom']}:{row['start'] + 1:,}-{row['end']:,}"


def assert_printed(pages, *cells):
    """One printed line has all these cells, in order."""
    pattern = r"(?<![\w,.])" + r"\s(?:.*\s)?".join(map(re.escape, map(str, cells))) + r"(?![\w.])"
    assert re.search(pattern, "\n".join(pages)), cells


def assert_stretches_printed(pages, result):
    for row in result.segments.to_dict("records"):
        assert_printed(pages, position(row), f"{row['markers']:,}", row["hets"], *{row["flags"]} - {"."})
    for row in result.runs.to_dict("records"):
        assert_printed(pages, position(row), f"{row['markers']:,}", row["hets"], f"{round(row['hbd'] * 100) / 100:.2f}")


def printed_words(pages):
    return set(re.split(r"[,\s]+", re.sub(r"-\n\s*", "-", "\n".join(pages))))


@pytest.fixture(scope="module")
def patient(test_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("patient") / "out"
    run("fit", test_data / "exome/calls.vcf.gz", "-o", out)
    (panel := out.parent / "panel.txt").write_text("ABCA4\nCFTR\nNOSUCHGENE\n")  # 1p22.1, in a segment, and 7q31.2
    run("report", out, "--summary-mb", 5, "--gene-list", panel)
    return out


@pytest.fixture(scope="module")
def family(test_data, tmp_path_factory):
    """The phenotypes that the fit was given are all wrong, and those that `map` was given are right."""
    data, out = test_data / "family", tmp_path_factory.mktemp("family") / "out"
    wrong = pd.DataFrame({"sample": [f"S{number}" for number in range(1, 6)], "phenotype": "unaffected"})
    hbdseg.fit(data / "calls.vcf.gz", out, sample_sheet=wrong)
    run("map", out, "--sample-sheet", data / "samples.tsv", "--vcf", data / "calls.vcf.gz")
    run("report", out)
    return out


def test_a_patient_begins_with_the_summary_and_the_runs(reader, patient):
    page, result = reader.open(patient / "report.html"), hbdseg.load(patient)
    assert reader.sections() == ["sample", "glossary", "run"]
    expect(reader.fact("Build", "header")).to_have_text("GRCh37")
    runs = result.runs.query("mb >= 5").sort_values("mb", ascending=False)
    total, whole = runs["mb"].sum(), result.run["analysed"]["mb"]
    expect(reader.part("summary")).to_contain_text(f"{total / whole:.2%} of the autosomes is in runs")
    expect(reader.part("summary")).to_contain_text(f"of 5 Mb or more: {total:.1f} of the {whole:,.1f} Mb")
    expect(reader.part("summary")).to_contain_text("which is significantly above 0")
    table = reader.part("longRuns")
    expect(table.locator("tbody tr").first).to_be_in_viewport()
    expect(table.locator(".position")).to_have_text([position(row) for row in runs.to_dict("records")])
    imprinted = ["yes" if chrom in ["6", "7", "11", "14", "15", "20"] else "no" for chrom in runs["chrom"]]
    expect(reader.column(table, "Imprinted chromosome")).to_have_text(imprinted)
    expect(reader.column(table, "Bands").first).to_have_text("1p31.1-p11.2")
    expect(reader.column(table, "Reaches an end").nth(1)).to_have_text("p")  # 10:0-13 Mb
    expect(table.locator("mark")).to_have_text(["ABCA4"])
    expect(page.locator("#findings")).to_contain_text("NOSUCHGENE")
    assert not re.search("cousin|sibling|degree|avuncular", page.locator("main").inner_text())
    assert read_table(patient / "patients.tsv")["percent"][0] == pytest.approx(100 * total / whole, abs=0.001)


def test_the_centromere_of_an_exome_is_shown_to_have_no_markers(reader, patient):
    reader.open(patient / "report.html", "#contig=1&view=122000001-143000000")
    assert reader.extent(reader.part("along"), "[data-track=strip] .gap") == pytest.approx([122, 143], abs=0.05)


def test_a_gene_can_be_looked_up_and_a_position_copied(reader, patient):
    page = reader.open(patient / "report.html")
    page.get_by_label("Position or gene").fill("cftr")
    page.keyboard.press("Enter")
    along = reader.part("along")
    expect(along.locator("text.in-panel")).to_have_text("CFTR")
    expect(along).to_contain_text("q31.2")
    assert reader.extent(along, "path.in-panel") == pytest.approx([117.12, 117.31], abs=0.2)  # as NCBI gives it
    first = reader.part("longRuns").locator(".place").first
    first.locator(".position").click()
    assert page.evaluate("getSelection().toString()") == first.locator(".position").inner_text()
    first.get_by_role("button").click()
    page.get_by_label("Position or gene").fill("")
    page.keyboard.press("ControlOrMeta+v")
    expect(page.get_by_label("Position or gene")).to_have_value(first.locator(".position").inner_text())


def test_a_patient_is_printed_whole(reader, patient):
    page, result = reader.open(patient / "report.html"), hbdseg.load(patient)
    pages = reader.printed_pages()
    assert len(result.runs) > 30 and "GRCh37" in pages[0]
    assert_stretches_printed(pages, result)
    for row in read_table(patient / "patient_runs.tsv").to_dict("records"):
        assert_printed(pages, position(row), row["bands"], row["chromosome_end"], "yes" if row["imprinted"] else "no")
        assert set(row["genes"].split(",")) <= printed_words(pages)
    assert_printed(pages, "Realised f", "f_realised:")
    expect(page.locator(".for-paper")).to_have_count(0)


def test_a_family_begins_with_its_region_relatives_genes_and_candidates(reader, family, test_data):
    page, region = reader.open(family / "report.html"), read_table(family / "regions.bed").iloc[0]
    locus = read_table(test_data / "family/truth.locus.bed").iloc[0]
    assert reader.sections() == ["mapping", "samples", "figures", "sample", "glossary", "run"]
    expect(page.locator("#findings")).to_contain_text("1 region is HBD in all 3 affected samples and in no unaffected")
    expect(page.locator("#findings")).to_contain_text(f"The first candidate is {locus['chrom']}:{locus['end']:,} ")
    expect(page.locator("#findings")).to_contain_text("and 1 is rare and damaging.")
    card = page.locator(".region")
    statuses = read_table(test_data / "family/samples.tsv").set_index("sample")["phenotype"]
    expect(card.locator(".relative")).to_have_text(
        [" ".join(pair) for pair in statuses.sort_values(kind="stable").items()]
    )
    expect(card.locator(".relative").last).to_be_in_viewport()
    for name, status in statuses.items():
        boxes = reader.boxes(card, f".track:has(a[href*='sample={name}&']) .segment")
        assert any(box[0] < locus["end"] / 1e6 < box[1] for box in boxes) == (status == "affected")
    expect(reader.column(page.locator("#sample-table"), "Phenotype")).to_have_text(statuses.tolist())
    expect(card.locator(".genes p")).to_have_text(region["genes"].replace(",", ", "))
    expect(reader.column(card, "S1, affected").first).to_have_text("1/1")
    expect(page.locator("#glossary")).to_contain_text("HFLOD")
    card.get_by_role("link", name="S4").click()
    expect(reader.part("viewTitle")).to_have_text(f"S4 along chromosome {locus['chrom']}")
    expect(reader.part("marked")).to_contain_text(position(region))
    reader.open(family / "report.html", on_phone=True)
    assert not reader.scrolls_sideways() and reader.smallest_text() > 10.5


def test_a_family_is_printed_whole_with_each_picture_by_its_name(reader, family):
    page, result = reader.open(family / "report.html"), hbdseg.load(family)
    headings = page.locator(":is(#sample-table, .region) thead th").all_text_contents()
    pages = reader.printed_pages()
    assert_stretches_printed(pages, result)
    assert set(re.split(r"[,\s]+", " ".join(headings))) <= printed_words(pages)
    candidates = read_table(family / "candidates.tsv")
    assert len(candidates) > 30
    for row in candidates.to_dict("records"):
        assert_printed(pages, row["rank"], f"{row['chrom']}:{row['position']:,}")
        lines = re.findall(rf"^ *{row['rank']} .*", "\n".join(pages), re.M)  # one in each part of a wide table
        assert re.findall(r"[01.]/[01.]", " ".join(lines)) == [row[f"GT:S{number}"] for number in range(1, 6)]
        assert row["impact"] in " ".join(lines)
    assert set(read_table(family / "regions.bed")["genes"][0].split(",")) <= printed_words(pages)
    for row in result.samples.to_dict("records"):
        assert_printed(pages, row["sample"], f"{row['f']:.4f}", f"{row['f_realised']:.4f}")
        assert_printed(pages, row["sample"], f"{row['epsilon']:.4f}")  # the last column
        for title, foot in (("on all chromosomes", "Position (Mb)"), ("along chromosome", "Position on chromosome")):
            (printed,) = [text for text in pages if f"{row['sample']} {title}" in text]
            assert foot in printed.partition(f"{row['sample']} {title}")[2]


def test_a_long_list_of_candidates_ends_in_an_appendix_that_can_be_left_out(reader, family):
    page = reader.open(family / "report.html")
    inside = read_table(family / "candidates.tsv").query("region == 'region1'")
    positions = [f"{row['chrom']}:{row['position']:,}" for row in inside.to_dict("records")]
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".region .for-paper .position")).to_have_text(positions[:25])
    expect(page.locator("#glossary ~ #appendix .position")).to_have_text(positions[25:])
    page.emulate_media(media="null")
    page.get_by_label("Print every candidate").uncheck()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("#appendix")).to_be_empty()
    expect(page.locator(".region")).to_contain_text(f"The other {len(inside) - 25} are not printed")


def test_the_page_says_when_no_region_fits_all_the_affected(reader, make_folder):
    folder = make_folder(
        {"ann": {}, "bob": {}, "cy": {}}, [("ann", "1", 20, 60), ("bob", "1", 50, 70), ("cy", "2", 5, 9)]
    )
    sheet = pd.DataFrame({"sample": ["ann", "bob", "cy"], "phenotype": "affected"})
    hbdseg.map_regions(folder, sheet).write(folder)
    page = reader.open(folder)
    expect(page.locator("#findings .notice")).to_contain_text("No region is HBD in all 3 affected samples.")
    expect(reader.fact("Affected HBD", ".region")).to_have_text("2 of 3")


def test_a_trio_begins_with_its_disomy_or_its_wrong_pedigree(reader, test_data, tmp_path):
    data, out = test_data / "trio", tmp_path / "out"
    run("fit", data / "calls.vcf.gz", "-o", out)
    run("disomy", out, "--vcf", data / "calls.vcf.gz", "--sample-sheet", data / "trios.ped")
    page, truth = reader.open(out), read_table(data / "truth.anomalies.bed")
    child = truth["sample"][0]
    assert reader.sections()[0] == "disomy"
    expect(page.locator("#findings")).to_contain_text(f"{child} has a maternal uniparental disomy on chromosome 15")
    expect(page.locator("#findings")).to_contain_text("This chromosome is imprinted.")
    expect(reader.part("viewTitle")).to_have_text(f"{child} along chromosome 15")
    (hinted,) = read_table(out / "segments.bed")["mb"]
    expect(reader.part("summary")).to_contain_text(f"include {hinted:.1f} Mb that may be a disomy")
    extent = [truth["start"].min() / 1e6, truth["end"].max() / 1e6]
    assert reader.extent(reader.part("along"), "path.disomy") == pytest.approx(extent, abs=4)

    trio = read_table(out / "trios.tsv").iloc[0]
    swapped = pd.DataFrame({"sample": [child], "father": [trio["mother"]], "mother": [trio["father"]]})
    hbdseg.find_disomy(out, data / "calls.vcf.gz", swapped).write(out)
    page = reader.open(out)
    expect(page.locator("#findings")).to_contain_text(f"The trio of {child}: swapped parents.")
    expect(page.locator("#trio-table .note")).to_have_text(read_table(out / "trios.tsv")["note"][0])


def test_of_many_trios_those_with_a_finding_are_counted_and_listed_first(reader, make_folder):
    names = [f"child{number}" for number in range(9)]
    folder = make_folder({name: {} for name in names}, [])
    trios = pd.DataFrame({"sample": names, "father": "f", "mother": "m", "status": "fits", "note": "."})
    stretch = {"chrom": "1", "start": 10**7, "end": 3 * 10**7, "mb": 20.0, "parent": "f", "origin": "paternal"}
    deletions = pd.DataFrame([stretch | {"sample": name} for name in names[2:]])
    no_disomy = deletions.assign(kind="iso").iloc[:0]
    DisomyResult(no_disomy, deletions, trios.assign(disomy_mb=0.0, resolution_mb=4.0), {}).write(folder)
    page = reader.open(folder)
    expect(page.locator("#findings")).to_contain_text("7 of 9 trios have a disomy, a deletion or a warning.")
    expect(page.locator("#findings")).to_contain_text("No uniparental disomy was found in 9 children.")
    expect(reader.column(page.locator("#trio-table"), "Child")).to_have_text(names[2:] + names[:2])
    expect(reader.part("reasons")).to_contain_text("child2 has a deletion of the paternal copy on chromosome 1")


def test_a_build_that_was_given_stands_at_the_top(reader, make_folder):
    reader.open(make_folder({"ann": {}}, [("ann", "1", 20, 60)], build="hg38"))
    expect(reader.fact("Build", "header")).to_have_text("GRCh38")


def test_a_page_that_is_written_elsewhere_leaves_the_folder_as_it_was(runs_folder, tmp_path):
    before = set(runs_folder.iterdir())
    run("report", runs_folder, "-o", tmp_path / "page.html")
    assert set(runs_folder.iterdir()) == before and not (tmp_path / "patients.tsv").exists()

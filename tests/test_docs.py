"""The docs repeat the code in places, and the tutorials are meant to be typed. Both are checked here."""

import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

import hbdseg
from hbdseg.settings import Settings, option

ROOT = Path(__file__).parents[1]
TUTORIALS = dict(re.findall(r"^## (.+)\n((?:(?!^## ).*\n)+)", (ROOT / "docs/tutorials.md").read_text(), re.M))


@pytest.mark.long
@pytest.mark.parametrize("title", TUTORIALS)
def test_tutorial(title, tmp_path, test_data):
    (tmp_path / "test_data").symlink_to(test_data)
    script = "".join(re.findall(r"```sh\n(.*?)```", TUTORIALS[title], re.S))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )
    for code in re.findall(r"```python\n(.*?)```", TUTORIALS[title], re.S):
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)

    (report,) = tmp_path.glob("*/report.html")
    locus = test_data / report.parent.name / "truth.locus.bed"
    if (report.parent / "regions.bed").exists() and len(planted := pd.read_csv(locus, sep="\t")):
        best = pd.read_csv(report.parent / "regions.bed", sep="\t").iloc[0]
        assert best["#chrom"] == planted["#chrom"][0] and best["start"] <= planted["start"][0] < best["end"]
        if (candidates := report.parent / "candidates.tsv").exists():
            first = pd.read_csv(candidates, sep="\t").iloc[0]
            assert first["position"] == planted["end"][0] and f"**{first['gene']}**" in TUTORIALS[title]


def test_the_guide_has_every_option():
    guide = (ROOT / "docs/guide.md").read_text()
    assert [field.name for field in fields(Settings) if f"`{option(field.name)}" not in guide] == []


def test_the_outputs_page_has_every_column(test_data):
    page = set(re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", (ROOT / "docs/outputs.md").read_text()))))
    folder = test_data / "family"
    result = hbdseg.fit(folder / "calls.vcf.gz", sample_sheet=folder / "samples.tsv", mating_types=True)
    assert {*result.samples, *result.segments, *result.runs, *result.mating_types, *result.run} <= page


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("[cdet]*/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"

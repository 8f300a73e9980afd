"""The answers with which the page begins, in plain words. One sample's own are in assets/script/sheet.js."""

from typing import NamedTuple

import pandas as pd

from hbdseg.analysis.populations import EVERYONE
from hbdseg.analysis.second_look import note_of_all
from hbdseg.genome.annotation import Annotation
from hbdseg.results.result import Result
from hbdseg.settings import SMALL_COHORT
from hbdseg.wording import counted, some

_SIGNIFICANT = 0.05


class Finding(NamedTuple):
    answer: str
    detail: str = ""
    warns: bool = False
    section: str | None = None  # the id of the section with the details


def build_name(result: Result, annotation: Annotation) -> str | None:
    """The assembly on which all positions are, if the fit was told it or could tell."""
    if annotation.build:
        return annotation.build
    chosen = next((choice["choice"] for choice in result.run["choices"] if choice["what"] == "build"), "")
    return f"probably {chosen}" if chosen.startswith("GRCh") else None


def headline(result: Result, annotation: Annotation) -> list[tuple[str, str]]:
    """The few facts under the title."""
    samples = result.samples
    facts = [("Build", build_name(result, annotation) or "not known")]
    if annotation.gene_source:
        facts.append(("Genes", annotation.gene_source))
    if len(samples) > 1:
        facts.append(("Samples", f"{len(samples):,}"))
    if "population" in samples and samples["population"].nunique() > 1:
        facts.append(("Populations", f"{samples['population'].nunique():,}"))
    return [*facts, ("Autosomes analysed", "{mb:,.1f} Mb, {cm:,.0f} cM".format(**result.run["analysed"]))]


def on_samples(samples: pd.DataFrame) -> list[Finding]:
    """How inbred several samples are, and how many have no estimate."""
    fitted, notes = samples.dropna(subset="f"), samples["note"][samples["f"].isna()]
    findings = []
    if len(fitted):
        count, highest = int((fitted["p_inbred"] < _SIGNIFICANT).sum()), fitted.nlargest(1, "f_realised").iloc[0]
        answer = f"{count:,} of {counted(len(fitted), 'sample')} {'has' if count == 1 else 'have'} significant HBD"
        chance = ", which luck gives to at most one in 20" * (len(fitted) > SMALL_COHORT)
        detail = f"(homozygosity by descent; p < {_SIGNIFICANT}{chance})."
        if count:
            detail += (
                f" It covers {fitted['f_realised'].median():.1%} of the median sample's map, and "
                f"{highest['sample']} has the most, {highest['f_realised']:.1%}."
            )
        findings.append(Finding(answer, detail))
    if note := note_of_all(samples):
        findings.append(Finding("A note on every fitted sample:", f"{note}."))
    if len(notes):
        answer = f"{len(notes):,} of {len(samples):,} samples {'has' if len(notes) == 1 else 'have'} no estimate of f"
        if notes.nunique() == 1:
            findings.append(Finding(f"{answer}:", f"{notes.iloc[0]}.", warns=True))
        else:
            findings.append(Finding(f"{answer}.", "“Worth a second look” gives each one's reason.", warns=True))
    return findings


def on_populations(table: pd.DataFrame) -> list[Finding]:
    """The extremes of the table of populations."""
    means = table.set_index("population")["f_realised"].drop(EVERYONE, errors="ignore").dropna()
    if len(means) < 2:
        return []
    extremes = f"from {means.min():.1%} of the map in {means.idxmin()} to {means.max():.1%} in {means.idxmax()}."
    return [Finding(f"The mean HBD of the {len(means):,} populations", f"ranges {extremes}")]


def on_gene_list(unknown: list[str]) -> list[Finding]:
    if not unknown:
        return []
    answer = f"The gene list has {counted(len(unknown), 'symbol')} that could not be placed, and so cannot be marked:"
    return [Finding(answer, f"{some(unknown, 100)}.", warns=True)]


def reach(samples: pd.DataFrame) -> str:
    """A sentence on how old an ancestor still counts as HBD, without which f cannot be compared between studies."""
    if not samples["f"].count():
        return ""
    if "background" not in samples:
        return (
            "The classic model has no background: it sets no limit on how far back HBD reaches, and on dense markers "
            "it counts linkage disequilibrium as inbreeding."
        )
    generations = ""
    if "generations" in samples:
        ends = dict.fromkeys(f"{samples['generations'].agg(extreme):.0f}" for extreme in ("min", "max"))
        generations = f"HBD reaches back about {' to '.join(ends)} generations. "
    median = " in the median sample" * (len(samples) > 1)
    return (
        f"{generations}Shorter, older homozygous stretches are background, which f leaves out: "
        f"{samples['background'].median():.1%} of the map{median}."
    )

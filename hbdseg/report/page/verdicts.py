"""What a mapping found, in plain words."""

from typing import Any

import pandas as pd

from hbdseg.report.mapped import describe_depression
from hbdseg.report.page.findings import Finding
from hbdseg.wording import counted


def verdicts(summary: dict[str, Any], regions: pd.DataFrame, candidates: pd.DataFrame | None) -> list[Finding]:
    """`summary` is mapping.json, and the tables are those of regions.py."""
    findings = [_on_depression(summary)] if "depression" in summary else []
    if summary["method"] != "family":
        findings.append(_on_scan(summary, regions))
    elif summary["samples"]["used"] > 1:  # the regions of one patient are just that patient's segments
        findings.append(_on_family(summary, regions))
    if candidates is not None:
        findings.append(_on_candidates(summary, candidates))
    return findings


def _best_region(regions: pd.DataFrame) -> str:
    best = regions.iloc[0]
    text = f"{best['chrom']}:{best['start'] + 1:,}-{best['end']:,}"
    if pd.notna(best["bands"]):
        text += f" ({best['bands']})"
    if best["genes"] is not None:
        text += f", with {counted(len(best['genes']), 'gene')}"
    return f"{'The best' if len(regions) > 1 else 'It'} is {text}."


def _on_family(summary: dict[str, Any], regions: pd.DataFrame) -> Finding:
    affected, allowed = summary["samples"]["affected"], summary["max_unaffected"]
    pattern = {1: "the affected sample", 2: "both affected samples"}.get(affected, f"all {affected} affected samples")
    if summary["samples"]["unaffected"]:
        pattern += f" and in at most {allowed} of the unaffected" if allowed else " and in no unaffected one"
    if regions.empty:
        return Finding(f"No region is HBD in {pattern}.", warns=True)
    best = f"{_best_region(regions)} A recessive variant could lie there; a family has no test of significance."
    fit_all = int((regions["affected_hbd"] == affected).sum())
    if not fit_all:
        return Finding(f"No region is HBD in {pattern}.", f"What is listed fits only some of them. {best}", warns=True)
    others = f"{len(regions) - fit_all:,} more fit only some of them. " if fit_all < len(regions) else ""
    return Finding(f"{counted(fit_all, 'region')} {'is' if fit_all == 1 else 'are'} HBD in {pattern}.", others + best)


def _on_scan(summary: dict[str, Any], regions: pd.DataFrame) -> Finding:
    count, noun = summary["significant"], "HBD island" if summary["method"] == "islands" else "region"
    subject = f"{counted(count, noun)} {'is' if count == 1 else 'are'}" if count else f"No {noun} is"
    answer = f"{subject} significant at the genome-wide 5% threshold."
    if regions.empty:
        return Finding(answer)
    doubt = "" if count else ", so it may well be chance"
    return Finding(answer, f"{_best_region(regions)} Its genome-wide p is {regions['p_genome'].iloc[0]:.2g}{doubt}.")


def _on_candidates(summary: dict[str, Any], candidates: pd.DataFrame) -> Finding:
    count = summary["candidates"]
    if not count:
        return Finding("No variant fits a recessive cause.")
    answer = f"{counted(count, 'variant')} {'fits' if count == 1 else 'fit'} a recessive cause"
    if candidates.reindex(columns=["consequence", "frequency"]).isna().all(axis=None):
        return Finding(f"{answer}.", "No consequence or frequency is known for any, so their order says little.")
    if "consequence" in candidates:
        notable = summary["rare_and_damaging"]
        answer += f", and {notable or 'none'} {'are' if notable > 1 else 'is'} rare and damaging"
    first = candidates.iloc[0].dropna()
    variant = f"{first['chrom']}:{first['end']:,} {first['change']}"
    if "gene" in first:
        variant += f" in {first['gene']}"
    if "consequence" in first:
        variant += f" ({first['consequence']})"
    if first["found_in"] == "X":
        variant += ", on the affected males' one X"
    elif "region" not in first:
        variant += ", which lies in no shared region"
    doubt = "" if "consequence" in candidates else " No consequence is known, so they are ranked by frequency alone."
    return Finding(f"{answer}.", f"The first candidate is {variant}.{doubt}")


def _on_depression(summary: dict[str, Any]) -> Finding:
    found, trait = summary["depression"], summary["trait"]
    if found is None:
        answer = f"Nothing can be said of inbreeding and {trait}."
    elif found["low"] <= 0 <= found["high"]:
        answer = f"Inbreeding has no significant effect on {trait}."
    else:
        answer = f"Inbreeding significantly {'lowers' if found['slope'] < 0 else 'raises'} {trait}."
    return Finding(answer, f"{describe_depression(summary)}.")

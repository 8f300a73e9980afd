"""The record of a run: run.json, and the summary that is printed at the end."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from hbdseg import __version__
from hbdseg.pipeline.fit import FittedBatches
from hbdseg.pipeline.plan import Plan
from hbdseg.results.result import FORMAT_VERSION
from hbdseg.results.tables import Columns
from hbdseg.wording import counted, some

log = logging.getLogger(__name__)

_CALLS_LEFT_OUT = {
    "haploid": "haploid",
    "without_reads": "without reads",
    "under_min_depth": "under --min-depth",
    "stray_hets": "heterozygous, in pseudo-haploid samples",
}


def run_record(
    plan: Plan, fits: Columns, parts: Sequence[FittedBatches], command: Sequence[str] | None
) -> dict[str, Any]:
    scans = [scan for cohort in plan.cohorts for scan in cohort.sites.scans]
    used = sum(len(cohort.sites.position) - len(cohort.paralogs) for cohort in plan.cohorts)
    haploid = sum(calls.sum() for scan in scans for calls in scan.haploid.values())
    skipped = +plan.account.skipped
    grid, autosomal = plan.grid, plan.grid.contig < plan.autosomes
    seconds = {
        "scan": sum(scan.seconds for scan in scans),
        "decide": plan.seconds,
        "fit": sum(p.seconds for p in parts),
    }
    return {
        "version": __version__,
        "format_version": FORMAT_VERSION,
        "command": command,
        "inputs": list(dict.fromkeys(scan.name for scan in scans)),
        "settings": plan.settings.changed(),
        "choices": plan.account.choices,
        "records": {"read": used + skipped.total(), "used": used, "skipped": dict(skipped.most_common())},
        "calls": {
            "haploid": 0 if plan.settings.haplotypes else int(haploid),
            "without_reads": sum(scan.calls_without_reads for scan in scans),
            "under_min_depth": sum(scan.shallow_calls for scan in scans),
            "stray_hets": int(fits["stray_hets"].sum()),
        },
        "samples": {
            "fitted": int(fits["fitted"].sum()),
            "inbred_lines": int(fits["inbred_line"].sum()),
            "copied_from_panel": int((fits["copied"] & fits["fitted"]).sum()),
            "pseudo_haploid": int(fits["pseudo_haploid"].sum()),
            "declined": int((~fits["fitted"]).sum()),
        },
        "analysed": {
            "cm": round(float(grid.cm[autosomal].sum()), 3),
            "mb": grid.autosomal_bp(plan.autosomes) / 1e6,
            "contigs": plan.autosomes,
        },
        "seconds": {stage: round(value, 3) for stage, value in seconds.items()},
    }


def log_summary(samples: Columns, owners: np.ndarray, run: dict[str, Any]) -> None:
    """`owners` has the sample of each segment."""
    records, names = run["records"], samples["sample"]
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in records["skipped"].items())
    log.info(
        "Used %s of %s records%s", f"{records['used']:,}", f"{records['read']:,}", skipped and f" (skipped: {skipped})"
    )
    for reason, count in run["calls"].items():
        if count:
            log.info("Calls treated as missing: %s %s", f"{count:,}", _CALLS_LEFT_OUT[reason])
    if copied := run["samples"]["copied_from_panel"]:
        log.info(
            "The panel gave the evidence for %s of the samples, which show few heterozygotes or none", f"{copied:,}"
        )
    fitted = np.isfinite(samples["f"])
    notes = np.where(fitted & ~samples["converged"], "the fit did not converge", samples["note"])
    for note in dict.fromkeys(notes[notes != "."]):
        log.warning("%s: %s", some(names[notes == note]), note)
    log.info("%s", _findings(samples, owners))
    if fitted.any() and "generations" in samples and not copied:
        low, high = (f"{extreme(samples['generations'][fitted]):.0f}" for extreme in (np.min, np.max))
        log.info(
            "HBD reaches back about %s generations; older homozygosity is background (%.3f of the map)",
            low if low == high else f"{low} to {high}",
            np.median(samples["background"][fitted]),
        )


def _findings(samples: Columns, owners: np.ndarray) -> str:
    names, fitted = samples["sample"], np.isfinite(samples["f"])
    found, realised = f"Found {counted(len(owners), 'segment')}", samples["f_realised"][fitted]
    if len(names) == 1:
        return f"{found} in {names[0]}" + (
            f"; f_realised {realised[0]:.4f}" if fitted[0] else ", which could not be fitted"
        )
    parts = [f"{found} in {len(np.unique(owners)):,} of {len(names):,} samples"]
    if not fitted.all():
        parts.append(f"{np.count_nonzero(~fitted):,} could not be fitted")
    if fitted.any():
        highest = names[fitted][realised.argmax()]
        parts.append(f"f_realised {np.median(realised):.4f} (median), up to {realised.max():.4f} in {highest}")
    return "; ".join(parts)

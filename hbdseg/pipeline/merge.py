"""Stage 4: join the batches' results into an output folder."""

import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hbdseg import __version__
from hbdseg.errors import DataError
from hbdseg.genome.contigs import some
from hbdseg.genome.windows import LONG_GAP_BP
from hbdseg.model.uncertainty import MATINGS, mating_probabilities
from hbdseg.pipeline.fit import Part
from hbdseg.pipeline.plan import Plan
from hbdseg.results.folder import LEDGER, check_destination, publishing
from hbdseg.results.result import FORMAT_VERSION
from hbdseg.results.tables import Columns, significant, stack, write_table
from hbdseg.results.writing import write_multiqc, write_per_sample, write_posterior_bed, write_posteriors
from hbdseg.tables.sample_sheet import phenotype_words

log = logging.getLogger(__name__)

_UPD_BP, _UPD_CM = 10e6, 10  # of HBD on one chromosome
_OTHER_SHARE = 0.2  # of that, on all the others
_DELETION_DEPTH = 0.7


def check_output_folder(folder: Path) -> None:
    """A result supersedes what hbdseg wrote in its folder, so that must not be another command's."""
    if (folder / LEDGER).exists() and not (folder / "run.json").exists():
        raise DataError(f"{folder}: holds the output of another hbdseg command; choose a folder for this result alone")
    check_destination(folder, {"segments.bed", "samples.tsv", "run.json", "posteriors.npz"})


def merge(plan: Plan, parts: Sequence[Part], folder: Path, command: Sequence[str] | None) -> None:
    started, settings = time.perf_counter(), plan.settings
    check_output_folder(folder)
    tables = [table for part in parts for table in part.samples]
    if not tables or not np.array_equal(np.concatenate([t["sample"] for t in tables]), np.flatnonzero(plan.wanted)):
        raise DataError("the fitted parts do not hold each sample once and in order; give all the parts of one plan")
    fits, found = stack(tables), stack([table for part in parts for table in part.segments])
    segments = _segments(plan, found)
    samples = _samples(plan, fits, segments)
    run = _run_record(plan, parts, command)
    bed = {name: column for name, column in segments.items() if name not in ("contig", "row")}

    with publishing(folder, supersede=True) as staging:
        write_table(staging / "segments.bed", bed)
        write_table(staging / "samples.tsv", samples)
        write_multiqc(staging / "hbdseg_mqc.tsv", samples)
        write_posteriors(staging / "posteriors.npz", _posterior_arrays(plan, fits), [part.folder for part in parts])
        if "classes" in fits:
            classes = {
                name: significant(shares) for name, shares in zip(plan.model.names, fits["classes"].T, strict=False)
            }
            write_table(staging / "classes.tsv", {"sample": samples["sample"]} | classes)
        if settings.mating_types:
            table, run["mating_types"] = _mating_types(fits)
            write_table(staging / "mating_types.tsv", {"sample": samples["sample"]} | table)
        if settings.posteriors:
            write_posterior_bed(staging / "posteriors.bed.gz", staging / "posteriors.npz")
        if settings.per_sample:
            write_per_sample(staging / "by_sample", bed, segments["row"], staging / "posteriors.npz")
        run["seconds"]["merge"] = round(time.perf_counter() - started, 3)
        (staging / "run.json").write_text(json.dumps(run, indent=2, default=str, ensure_ascii=False) + "\n", "utf-8")
    _summarise(plan, samples, len(bed["start"]), run)


def _segments(plan: Plan, found: Columns) -> Columns:
    order = np.lexsort((found["sample"], found["end"], found["start"], found["contig"]))
    found = {name: column[order] for name, column in found.items()}
    cm = np.zeros(len(order))
    contigs, firsts = np.unique(found["contig"], return_index=True)
    for contig, rows in zip(contigs, map(slice, firsts, [*firsts[1:], None]), strict=False):
        cm[rows] = plan.maps[contig].to_cm(found["end"][rows]) - plan.maps[contig].to_cm(found["start"][rows])
    row = np.cumsum(plan.wanted)[found["sample"]] - 1
    hints = {
        "gap": found["widest_gap"] >= LONG_GAP_BP,
        "upd?": _upd_like(plan, found, row, cm),
        "deletion?": found["depth_ratio"] < _DELETION_DEPTH,
    }
    spellings = [",".join(name for bit, name in enumerate(hints) if code >> bit & 1) or "." for code in range(8)]
    table = {
        "chrom": np.array(plan.contigs, object)[found["contig"]],
        "start": found["start"],
        "end": found["end"],
        "sample": np.array(plan.samples, object)[found["sample"]],
        "score": np.rint(1000 * found["posterior"]).astype(int),
        "strand": np.full(len(cm), ".", object),
        "cm": cm.round(4),
        "markers": found["markers"],
        "hets": found["hets"],
        "posterior": found["posterior"].round(4),
        "lod": found["lod"].round(2),
        "flags": np.array(spellings, object)[sum(hint * 2**bit for bit, hint in enumerate(hints.values()))],
        # With exactly twelve columns, bedtools would take the file for BED12 and refuse it.
        "mb": (found["end"] - found["start"]) / 1e6,
        **({"generations": found["generations"]} if "generations" in found else {}),
        "contig": found["contig"],
        "row": row,
    }
    return {name: column[cm >= plan.settings.min_cm] for name, column in table.items()}


def _upd_like(plan: Plan, found: Columns, row: np.ndarray, cm: np.ndarray) -> np.ndarray:
    """Long segments on the one chromosome that holds nearly all of a sample's HBD."""
    bp = found["end"] - found["start"]
    _, chromosome = np.unique(row * len(plan.contigs) + found["contig"], return_inverse=True)
    here, here_cm = (np.bincount(chromosome, length)[chromosome] for length in (bp, cm))
    long = (here >= _UPD_BP) & (here_cm >= _UPD_CM) & (bp >= _UPD_BP / 2)
    others_seen = plan.autosomes - (found["contig"] < plan.autosomes) >= 3
    return long & others_seen & (np.bincount(row, bp)[row] - here <= _OTHER_SHARE * here)


def _samples(plan: Plan, fits: Columns, segments: Columns) -> Columns:
    count, autosomal = len(fits["sample"]), segments["contig"] < plan.autosomes
    row, cm = segments["row"][autosomal], segments["cm"][autosomal]
    longest = np.zeros(count)
    np.maximum.at(longest, row, cm)
    totals = {
        "segments": np.bincount(row, minlength=count),
        "hbd_mb": np.bincount(row, (segments["end"] - segments["start"])[autosomal], count).round() / 1e6,
        "hbd_cm": np.bincount(row, cm, count).round(4),
        "longest_cm": longest,
    }
    table: Columns = {
        "sample": np.array(plan.samples, object)[fits["sample"]],
        **{name: significant(fits[name]) for name in ("f", "f_low", "f_high")},
        "a": significant(np.where(totals["segments"] > 0, fits["a"], np.nan)),
        **{name: significant(fits[name]) for name in ("epsilon", "f_realised")},
        **{name: np.where(fits["fitted"], total, np.nan) for name, total in totals.items()},
        "p_inbred": significant(fits["p_inbred"], 3),
        "markers": fits["markers"],
        "loglik": fits["loglik"].round(4),
        **{name: fits[name] for name in ("iterations", "converged")},
        **{name: significant(fits[name], 4) for name in ("background", "generations") if name in fits},
        "sex": fits["sex"],
    }
    if plan.sheet.population is not None:
        table["population"] = np.array(plan.sheet.population, object)[fits["sample"]]
    if plan.sheet.affected is not None:
        table["phenotype"] = phenotype_words(plan.sheet.affected[fits["sample"]])
    return table | {"note": fits["note"]}


def _mating_types(fits: Columns) -> tuple[Columns, dict[str, float]]:
    probabilities = np.full(fits["matings"].shape, np.nan)
    probabilities[fits["fitted"]], proportions = mating_probabilities(fits["matings"][fits["fitted"]])
    best = np.where(fits["fitted"], np.array(list(MATINGS), object)[probabilities.argmax(axis=1)], np.array(None))
    table = {"best": best} | dict(zip(MATINGS, probabilities.T.round(4), strict=True))
    return table, dict(zip(MATINGS, proportions.round(4).tolist(), strict=True))


def _posterior_arrays(plan: Plan, fits: Columns) -> Columns:
    return {
        "samples": np.array(plan.samples)[fits["sample"]],
        "contigs": np.array(plan.contigs),
        "autosomal": np.arange(len(plan.contigs)) < plan.autosomes,
        **{f"window_{name}": getattr(plan.grid, name) for name in ("contig", "start", "end", "cm")},
        "sex_contigs_decoded": fits["decoded_x"],
        "indptr": np.append(0, np.cumsum(fits["kept"])),
    }


def _run_record(plan: Plan, parts: Sequence[Part], command: Sequence[str] | None) -> dict[str, Any]:
    scans = [scan for cohort in plan.cohorts for scan in cohort.sites.scans]
    used, skipped = sum(len(cohort.sites.position) for cohort in plan.cohorts), +plan.account.skipped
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
            "haploid": int(sum(calls.sum() for scan in scans for calls in scan.haploid.values())),
            "under_min_depth": sum(scan.shallow_calls for scan in scans),
        },
        "analysed": {
            "cm": round(float(grid.cm[autosomal].sum()), 3),
            "mb": grid.autosomal_bp(plan.autosomes) / 1e6,
            "contigs": plan.autosomes,
        },
        "seconds": {stage: round(value, 3) for stage, value in seconds.items()},
    }


def _summarise(plan: Plan, samples: Columns, segments: int, run: dict[str, Any]) -> None:
    records, names = run["records"], samples["sample"]
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in records["skipped"].items())
    log.info(
        "Used %s of %s records%s", f"{records['used']:,}", f"{records['read']:,}", skipped and f" (skipped: {skipped})"
    )
    for reason, count in run["calls"].items():
        if count:
            log.info(
                "Calls treated as missing: %s %s", f"{count:,}", reason.replace("under_min_depth", "under --min-depth")
            )
    fitted = np.isfinite(samples["f"])
    notes = np.where(fitted & ~samples["converged"], "the fit did not converge", samples["note"])
    for note in dict.fromkeys(notes[notes != "."]):
        log.warning("%s: %s", some(names[notes == note]), note)
    line = f"Found {segments:,} segment{'s' * (segments != 1)} in {len(names):,} sample{'s' * (len(names) != 1)}"
    if fitted.any():
        realised = samples["f_realised"][fitted]
        line += f"; f_realised {np.median(realised):.4f}"
        if len(names) > 1:
            line += f" (median), up to {realised.max():.4f} in {names[fitted][realised.argmax()]}"
    log.info("%s", line)
    if fitted.any() and "generations" in samples:
        low, high = (f"{extreme(samples['generations'][fitted]):.0f}" for extreme in (np.min, np.max))
        log.info(
            "HBD reaches back about %s generations; older homozygosity is background (%.3f of the map)",
            low if low == high else f"{low} to {high}",
            np.median(samples["background"][fitted]),
        )

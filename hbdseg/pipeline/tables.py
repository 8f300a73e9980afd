"""The tables of an output folder, from what the batches found. docs/outputs.md defines their columns."""

import numpy as np

from hbdseg.model.matings import MATINGS, mating_probabilities
from hbdseg.model.stretches.flags import flag_segments
from hbdseg.pipeline.plan import Plan
from hbdseg.results.tables import Columns, select_rows, significant
from hbdseg.tables.sample_sheet import phenotype_words


def _in_genome_order(plan: Plan, found: Columns) -> tuple[Columns, np.ndarray]:
    """Segments or runs, sorted, and their lengths in cM."""
    found = select_rows(found, np.lexsort((found["sample"], found["end"], found["start"], found["contig"])))
    cm = np.zeros(len(found["end"]))
    contigs, firsts = np.unique(found["contig"], return_index=True)
    for contig, rows in zip(contigs, map(slice, firsts, [*firsts[1:], None]), strict=False):
        cm[rows] = plan.maps[contig].to_cm(found["end"][rows]) - plan.maps[contig].to_cm(found["start"][rows])
    return found, cm


def _bed6(plan: Plan, found: Columns) -> Columns:
    return {
        "chrom": np.array(plan.contigs, object)[found["contig"]],
        "start": found["start"],
        "end": found["end"],
        "sample": np.array(plan.samples, object)[found["sample"]],
        "score": np.rint(1000 * found["posterior"]).astype(int),
        "strand": np.full(len(found["end"]), ".", object),
    }


def run_rows(plan: Plan, found: Columns) -> Columns:
    """runs.bed."""
    found, cm = _in_genome_order(plan, found)
    bp = found["end"] - found["start"]
    lengths = {"mb": bp / 1e6, "cm": cm.round(4)}
    return (
        _bed6(plan, found)
        | lengths
        | {"markers": found["markers"], "hets": found["hets"], "hbd": (found["hbd_bp"] / bp).round(4)}
    )


def segment_rows(plan: Plan, found: Columns) -> Columns:
    """segments.bed, and two more columns: each segment's `contig` number and its sample's `row`."""
    found, cm = _in_genome_order(plan, found)
    row = np.cumsum(plan.wanted)[found["sample"]] - 1
    flags = flag_segments(found, cm, plan.grid, plan.autosomes)
    table = {
        **_bed6(plan, found),
        "cm": cm.round(4),
        "markers": found["markers"],
        "hets": found["hets"],
        "posterior": found["posterior"].round(4),
        "lod": found["lod"].round(2),
        "flags": flags,
        # With exactly twelve columns, bedtools would take the file for BED12 and refuse it.
        "mb": (found["end"] - found["start"]) / 1e6,
        **({"generations": found["generations"]} if "generations" in found else {}),
        "contig": found["contig"],
        "row": row,
    }
    return table


def sample_rows(plan: Plan, fits: Columns, segments: Columns) -> Columns:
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
    table["note"] = fits["note"]
    return table | {name: significant(fits[name]) for name in ("heterozygosity", "f_is", "f_roh", "contamination")}


def mating_rows(plan: Plan, fits: Columns, segments: Columns) -> tuple[Columns, dict[str, float]]:
    """mating_types.tsv, and the cohort's proportions."""
    fitted, autosomal = fits["fitted"], segments["contig"] < plan.autosomes
    labels = np.array([label or "" for label in plan.sheet.population or [""] * len(plan.samples)])
    probabilities = np.full((len(fitted), len(MATINGS)), np.nan)
    probabilities[fitted], proportions = mating_probabilities(
        sample=(np.cumsum(fitted) - 1)[segments["row"][autosomal]],
        cm=segments["cm"][autosomal],
        population=np.unique(labels[fits["sample"][fitted]], return_inverse=True)[1],
        genome_cm=max(float(plan.grid.cm[plan.grid.contig < plan.autosomes].sum()), 1),
        contigs=plan.autosomes,
    )
    best = np.where(fits["fitted"], np.array(list(MATINGS), object)[probabilities.argmax(axis=1)], np.array(None))
    table = {"best": best} | dict(zip(MATINGS, probabilities.T.round(4), strict=True))
    return table, dict(zip(MATINGS, proportions.round(4).tolist(), strict=True))


def posterior_arrays(plan: Plan, fits: Columns) -> Columns:
    return {
        "samples": np.array(plan.samples)[fits["sample"]],
        "contigs": np.array(plan.contigs),
        "autosomal": np.arange(len(plan.contigs)) < plan.autosomes,
        **{f"window_{name}": getattr(plan.grid, name) for name in ("contig", "start", "end", "cm")},
        "sex_contigs_decoded": fits["decoded_x"],
        "indptr": np.append(0, np.cumsum(fits["stored_windows"])),
    }

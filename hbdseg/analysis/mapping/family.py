"""Homozygosity mapping in families: regions that the affected share, and their FLOD and HFLOD scores."""

import logging

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.concave import climb
from hbdseg.analysis.mapping.peaks import Findings, runs, stretches, summit, with_positions
from hbdseg.analysis.mapping.study import GenomePart, Study, count_by_status
from hbdseg.errors import UsageError

log = logging.getLogger(__name__)

ALLELE_FREQUENCY = 1e-4
MANY_UNAFFECTED = 10  # no longer just the siblings and parents, so that some are HBD at the locus by chance
_PLATEAU = 0.01  # of HFLOD


def flod(posterior: np.ndarray, f: np.ndarray) -> np.ndarray:
    """The LOD score of an affected sample for a rare, fully penetrant recessive allele."""
    return np.log10((posterior + ALLELE_FREQUENCY * (1 - posterior)) / (f + ALLELE_FREQUENCY * (1 - f)))


def hflod(flods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For FLODs (windows, samples): the score when only a share alpha is due to the locus, and the best alpha."""
    gain = 10.0**flods - 1

    def derivatives(which: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gains = inner[which]
        ratio = gains / (1 + alpha[:, None] * gains)
        return ratio.sum(axis=1), (ratio**2).sum(axis=1)

    # The score is concave in alpha. Its maximum is at 0 unless it rises there, and at 1 unless it turns before that.
    rises = gain.sum(axis=1) > 0
    turns = rises & ((gain / (1 + gain)).sum(axis=1) < 0)
    alpha, inner = rises.astype(float), gain[turns]
    alpha[turns] = climb(derivatives, (inner > 0).mean(axis=1) / 2, 0, 1)
    return np.log10(1 + alpha[:, None] * gain).sum(axis=1), alpha


def map_families(
    study: Study, parts: list[GenomePart], windows: pd.DataFrame, min_affected: int | None, max_unaffected: int | None
) -> Findings:
    """Find the regions that are HBD in enough affected samples and in few enough unaffected ones.

    A limit that is None is chosen from the data, as docs/mapping.md describes.
    """
    total = int((study.affected == 1).sum())
    if min_affected is not None and min_affected > total:
        raise UsageError(f"--min-affected is {min_affected}, but only {total} affected samples were fitted")
    counts, scores = count_by_status(study, parts, len(windows)), _scores(study, parts, len(windows))
    table = with_positions(windows, counts | {name: column.round(4) for name, column in scores.items()})
    autosomal, sharing = windows["autosomal"].to_numpy(), counts["affected_hbd"]

    if max_unaffected is None:
        max_unaffected = 0
        if (study.affected == 0).sum() >= MANY_UNAFFECTED:
            max_unaffected = int(np.quantile(counts["unaffected_hbd"][autosomal], 0.99, method="higher"))
        if max_unaffected:
            log.info("Allowing %d unaffected samples to be HBD in a region, as happens by chance", max_unaffected)
    allowed = counts["unaffected_hbd"] <= max_unaffected
    needed: int | np.ndarray = min_affected or 0
    if min_affected is None:
        min_affected, possible = total, np.flatnonzero(allowed & autosomal & (sharing > 0))
        if len(possible) and sharing[possible].max() < total:
            min_affected = int(sharing[possible[scores["hflod"][possible].argmax()]])
            log.warning(
                "No autosomal region fits all %d affected samples; listing those that fit %d", total, min_affected
            )
        needed = np.clip(counts["affected"], 1, min_affected)  # on X, all those that were decoded
    shared, stretch = sharing >= needed, stretches(windows)
    regions = _regions(shared & allowed, stretch, scores["hflod"], windows["cm"].to_numpy())
    facts = {
        "statistic": "hflod",
        "threshold": None,
        "min_affected": min_affected,
        "max_unaffected": max_unaffected,
        "cm_excluded_by_unaffected": round(float(windows["cm"][shared & ~allowed].sum()), 2),
    }
    at_peaks = table.iloc[regions["peak"], 3:].reset_index(drop=True)
    return Findings(table, pd.concat([regions, at_peaks], axis=1), facts)


def _scores(study: Study, parts: list[GenomePart], windows: int) -> dict[str, np.ndarray]:
    """The columns `flod`, `hflod` and `alpha` of each window, over the affected samples decoded there."""
    scores = np.full((3, windows), np.nan)
    for part in parts:
        if (affected := study.affected[part.samples] == 1).any():
            part = GenomePart(part.windows, part.samples[affected], part.posterior[:, affected])
            for rows in part.chunks():
                flods = flod(part.posterior[rows].toarray().astype(float), study.f[part.samples])
                scores[:, part.windows[rows]] = flods.sum(axis=1), *hflod(flods)
    return dict(zip(("flod", "hflod", "alpha"), scores, strict=True))


def _regions(chosen: np.ndarray, stretch: np.ndarray, score: np.ndarray, cm: np.ndarray) -> pd.DataFrame:
    """Each run of `chosen` windows as a region, best first.

    They are ranked by the likelihood ratio summed over their length, since HFLOD is flat wherever everybody is HBD.
    """
    first, last = runs(chosen, stretch)
    mass = np.zeros(len(score))
    mass[chosen] = np.maximum(cm[chosen], 1e-9) * 10 ** (score[chosen] - score[chosen].max(initial=0))
    kept = chosen[first]
    first, last, weight = first[kept], last[kept], np.add.reduceat(mass, first)[kept] / (mass.sum() or 1)
    peak = np.array([low + summit(score[low : high + 1], _PLATEAU) for low, high in zip(first, last, strict=True)], int)
    regions = pd.DataFrame({"first": first, "last": last, "peak": peak, "weight": weight.round(4)})
    return regions.iloc[np.lexsort((-score[peak], -weight))].reset_index(drop=True)

"""Homozygosity mapping in families: regions that the affected share, and their FLOD and HFLOD scores."""

import logging
from collections.abc import Iterator

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.concave import climb
from hbdseg.analysis.mapping.parts import GenomePart
from hbdseg.analysis.mapping.peaks import Findings, runs, stretches, summit, with_positions
from hbdseg.analysis.mapping.sharing import Stretches
from hbdseg.analysis.mapping.study import Study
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
    study: Study,
    parts: list[GenomePart],
    segments: Stretches,
    windows: pd.DataFrame,
    min_affected: int | None,
    max_unaffected: int | None,
) -> Findings:
    """Find the regions that lie in segments of enough affected samples and of few enough unaffected ones.

    A limit that is None is chosen from the data, as docs/mapping.md describes.
    """
    affected = study.affected == 1
    total = int(affected.sum())
    if min_affected is not None and min_affected > total:
        raise UsageError(f"--min-affected is {min_affected}, but only {total} affected samples were fitted")
    scores = _scores(study, parts, len(windows))
    middles = windows.assign(start=(windows["start"] + windows["end"]) // 2)
    rounded = {name: column.round(4) for name, column in scores.items()}
    counts = _counts(study, segments, middles)
    table = with_positions(windows, counts | rounded)

    if max_unaffected is None:
        max_unaffected = 0
        if (study.affected == 0).sum() >= MANY_UNAFFECTED:
            max_unaffected = int(np.quantile(table["unaffected_hbd"][windows["autosomal"]], 0.99, method="higher"))
        if max_unaffected:
            log.info("Allowing %d unaffected samples to be HBD in a region, as happens by chance", max_unaffected)
    if min_affected is None:
        min_affected = _most_that_fit(_pieces(study, segments, windows), scores["hflod"], max_unaffected) or total
        if min_affected < total:
            log.warning(
                "No autosomal region fits all %d affected samples; listing those that fit %d", total, min_affected
            )
        on_x = np.clip((affected & study.decoded_x).sum(), 1, min_affected)
        in_segments, in_all = np.where(windows["autosomal"], min_affected, on_x), 0
    else:
        in_segments, in_all = np.ones(len(windows), int), min_affected
    pieces = pd.concat(
        some[(some["sharing"] >= in_segments[some["window"]]) & (some["affected_hbd"] >= in_all)]
        for some in _pieces(study, segments, windows)
    ).reset_index(drop=True)
    window, allowed = pieces["window"].to_numpy(), pieces["unaffected_hbd"].to_numpy() <= max_unaffected
    regions = _regions(allowed, stretches(pieces), scores["hflod"][window], pieces["cm"].to_numpy())
    facts = {
        "statistic": "hflod",
        "threshold": None,
        "min_affected": min_affected,
        "max_unaffected": max_unaffected,
        "cm_excluded_by_unaffected": round(float(pieces["cm"][~allowed].sum()), 2),
        "fits_all_affected": bool((pieces["affected_hbd"][allowed] == total).any()),
    }
    peak = regions["peak"].to_numpy()
    regions = regions.assign(**{name: pieces[name].to_numpy()[peak] for name in counts})
    regions = regions.assign(**{name: column[window[peak]] for name, column in rounded.items()})
    return Findings(table, regions, facts, pieces)


def _pieces(study: Study, segments: Stretches, windows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The windows cut at every segment's ends, with their `_counts` and the affected that are `sharing` a segment."""
    for near, some in segments.in_batches(windows):
        pieces = near.cut(some)
        yield pieces.assign(**_counts(study, near, pieces), sharing=near.count_at(pieces, study.affected == 1))


def _most_that_fit(batches: Iterator[pd.DataFrame], score: np.ndarray, max_unaffected: int) -> int:
    """All the affected if an autosomal piece fits them; or else those that share the best peak, which may be none."""
    best, sharing = -np.inf, 0
    for pieces in batches:
        possible = pieces[pieces["autosomal"] & (pieces["sharing"] > 0) & (pieces["unaffected_hbd"] <= max_unaffected)]
        if (possible["sharing"] == possible["affected"]).any():
            return int(possible["affected"].iloc[0])
        scores = score[possible["window"]]
        if len(scores) and scores.max() > best:
            best, sharing = scores.max(), int(possible["sharing"].iloc[scores.argmax()])
    return sharing


def _counts(study: Study, segments: Stretches, points: pd.DataFrame) -> dict[str, np.ndarray]:
    """At the `start` of each row: the affected and unaffected samples that can be judged, and those that are HBD.

    One copy of X shows a recessive allele just as HBD does, so a male counts as HBD all along it.
    """
    autosomal, counts = points["autosomal"].to_numpy(), {}
    for name, chosen in (("affected", study.affected == 1), ("unaffected", study.affected == 0)):
        counts[name] = np.where(autosomal, chosen.sum(), (chosen & (study.decoded_x | study.one_x)).sum())
        counts[f"{name}_hbd"] = segments.count_at(points, chosen) + ~autosomal * (chosen & study.one_x).sum()
    return counts


def _scores(study: Study, parts: list[GenomePart], windows: int) -> dict[str, np.ndarray]:
    """The columns `flod`, `hflod` and `alpha` of each window, over the affected samples decoded there."""
    scores = np.full((3, windows), np.nan)
    for part in parts:
        if (affected := study.affected[part.samples] == 1).any():
            f = study.f[part.samples[affected]]
            for some, posterior in part.of_samples(affected).by_window():
                flods = flod(posterior.toarray().astype(float), f)
                scores[:, some] = flods.sum(axis=1), *hflod(flods)
    return dict(zip(("flod", "hflod", "alpha"), scores, strict=True))


def _regions(chosen: np.ndarray, stretch: np.ndarray, score: np.ndarray, cm: np.ndarray) -> pd.DataFrame:
    """Each run of `chosen` pieces as a region, best first.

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

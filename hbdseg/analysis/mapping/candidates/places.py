"""Where to look for candidates: in the regions, and wherever else the affected samples are homozygous or hemizygous."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.peaks import runs, stretches
from hbdseg.analysis.mapping.sharing import CONTIG_STRIDE, Stretches, places
from hbdseg.analysis.mapping.study import Study
from hbdseg.results.result import Result

NO_REGION = "."


class Searches(NamedTuple):
    """Stretches that do not overlap: the regions in their order, and then the others."""

    table: pd.DataFrame  # name, found_in, chrom, start, end, autosomal
    carriers: np.ndarray  # (searches, samples): the affected that are homozygous or hemizygous there
    needed: np.ndarray  # affected samples that a candidate must fit
    strays: np.ndarray  # carriers that may be HBD by chance, and so have another haplotype


def plan_searches(
    result: Result, study: Study, regions: pd.DataFrame, fit_in_regions: int | None, fit_on_x: int | None
) -> Searches:
    """`fit_in_regions` affected samples must fit a region's candidates; it is None for cases and controls.

    Other candidates must fit all of them or, on X, `fit_on_x` if that is given.
    """
    windows, affected = result.posteriors.windows, study.affected == 1
    autosomal = regions["chrom"].isin(windows["chrom"][windows["autosomal"]].unique())
    inside = regions[["name", "chrom", "start", "end"]].assign(found_in="region", autosomal=autosomal)
    carriers = Stretches.of(result, study).samples_at(regions.assign(start=regions["peak"]), len(affected)) & affected
    if fit_in_regions is not None:
        carriers |= _unknown_on_x(inside, study)
        needed, strays = np.minimum(carriers.sum(axis=1), fit_in_regions), np.zeros(len(regions), int)
    else:
        # Among many cases, some are HBD here by chance. So a candidate must fit only half of the carriers (but
        # two cases, if there are two), and under a quarter of the carriers may have another haplotype.
        count = carriers.sum(axis=1)
        needed, strays = np.maximum((count + 1) // 2, min(affected.sum(), 2)), np.maximum(count - 1, 0) // 4

    outside, carriers_outside = _elsewhere(result, study, regions, fit_on_x)
    return Searches(
        pd.concat([inside, outside[inside.columns]], ignore_index=True).astype({"start": int, "end": int}),
        np.vstack([carriers, carriers_outside]),
        np.append(needed, outside["needed"].to_numpy(int)),
        np.append(strays, np.zeros(len(outside), int)),
    )


def _unknown_on_x(table: pd.DataFrame, study: Study) -> np.ndarray:
    """(rows, samples): on X, the affected that have no segments there, such as males. Their genotypes alone decide."""
    return ~table["autosomal"].to_numpy(bool)[:, None] & (study.affected == 1) & ~study.decoded_x


def _elsewhere(
    result: Result, study: Study, regions: pd.DataFrame, fit_on_x: int | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """What lies in no region but in a run or segment of enough affected samples, and who those are."""
    affected = study.affected == 1
    homozygous = Stretches.with_runs(result, study, affected)
    starts, ends = (np.sort(places(homozygous.contigs, regions["chrom"], regions[side])) for side in ("start", "end"))
    pieces = homozygous.cut(_with_all_of_x(result), also_at=np.append(starts, ends))
    place = places(homozygous.contigs, pieces["chrom"], pieces["start"])
    in_region = np.searchsorted(starts, place, "right") > np.searchsorted(ends, place, "right")
    in_runs = homozygous.count_at(pieces, affected)
    on_x = ~pieces["autosomal"].to_numpy()
    pieces["needed"] = np.where(on_x, fit_on_x or affected.sum(), affected.sum())
    enough = in_runs + on_x * (affected & ~study.decoded_x).sum() >= pieces["needed"].to_numpy()
    searched = enough & ~in_region
    first, last = runs(np.where(searched, in_runs, -1), stretches(pieces))
    first, last = first[searched[first]], last[searched[first]]
    found_in = np.where(in_runs[first] > 0, "run", "X")
    table = pieces.iloc[first].assign(end=pieces["end"].to_numpy()[last], name=NO_REGION, found_in=found_in)
    return table, homozygous.samples_at(table, len(affected)) | _unknown_on_x(table, study)


def _with_all_of_x(result: Result) -> pd.DataFrame:
    """The windows, with X's going on past its outermost markers, unless the fit was told where to look."""
    windows = result.posteriors.windows.copy()
    if not {"regions", "exclude"} & result.run.get("settings", {}).keys():
        on_x = ~windows["autosomal"]
        windows.loc[on_x & ~windows["chrom"].duplicated(keep="first"), "start"] = 0
        windows.loc[on_x & ~windows["chrom"].duplicated(keep="last"), "end"] = CONTIG_STRIDE - 1
    return windows

"""The stretches without markers, over which a posterior is only carried from one side to the other."""

import numpy as np

from hbdseg.cohort.facts import Cohort
from hbdseg.pipeline.plan import Plan
from hbdseg.results.result import LEAST_GAP_BP
from hbdseg.results.tables import Columns, select_rows, stack


def gap_arrays(plan: Plan) -> Columns:
    """The arrays of posteriors.npz that give each cohort's gaps, and each fitted sample's cohort."""
    grid, contigs = plan.grid, np.arange(len(plan.contigs))
    contig_start = grid.start[np.searchsorted(grid.contig, contigs)]
    contig_end = grid.end[np.searchsorted(grid.contig, contigs, "right") - 1]
    gaps = [_gaps(cohort, contig_start, contig_end) for cohort in plan.cohorts]
    numbers = np.arange(len(gaps), dtype=np.int32)
    return {
        "cohort": np.repeat(numbers, [len(cohort.sites.samples) for cohort in plan.cohorts])[plan.wanted],
        "gap_cohort": np.repeat(numbers, [len(one["start"]) for one in gaps]),
        **{f"gap_{name}": column.astype(np.uint32) for name, column in stack(gaps).items()},
    }


def _gaps(cohort: Cohort, contig_start: np.ndarray, contig_end: np.ndarray) -> Columns:
    """In BED coordinates. A contig's ends count too, since another cohort's markers may reach further."""
    position, first_site = cohort.sites.position, cohort.sites.first_site
    if len(cohort.paralogs):
        position = np.delete(position, cohort.paralogs)
        first_site = first_site - np.searchsorted(np.sort(cohort.paralogs), first_site)

    before = np.flatnonzero(np.diff(position) > LEAST_GAP_BP)
    before = before[~np.isin(before + 1, first_site)]  # not from one contig to the next
    contig = np.searchsorted(first_site, before, "right") - 1
    between = {"contig": contig, "start": position[before], "end": position[before + 1] - 1}

    contigs, has_markers = np.arange(len(contig_start)), np.diff(first_site) > 0
    first, last = (position.take(sites, mode="clip") for sites in (first_site[:-1], first_site[1:] - 1))
    heads = {"contig": contigs, "start": contig_start, "end": np.where(has_markers, first - 1, contig_end)}
    tails = {"contig": contigs, "start": np.where(has_markers, last, contig_end), "end": contig_end}

    gaps = stack([heads, between, tails])
    gaps = select_rows(gaps, gaps["end"] - gaps["start"] >= LEAST_GAP_BP)
    return select_rows(gaps, np.lexsort((gaps["start"], gaps["contig"])))

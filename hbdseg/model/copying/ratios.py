"""Each call's r from a panel: its likelihood with one copied haplotype, over that with two."""

from functools import partial
from itertools import compress, pairwise

import numpy as np

from hbdseg.calls.lanes import aligned
from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LIKELIHOODS, NO_CALL, genotypes_of
from hbdseg.cohort.batch import SampleBatch
from hbdseg.cohort.facts import LEAST_MARKERS, Cohort
from hbdseg.cohort.panel.haplotypes import ABSENT, Haplotypes, Panel
from hbdseg.genome.windows import WINDOW_CM
from hbdseg.model.copying.passes import INSIDE, OUTSIDE, Copying, PanelCalls, copy_along
from hbdseg.model.copying.tuning import kinships, prior_weights, same_person, tune
from hbdseg.threads import ordered_map
from hbdseg.wording import some

TOO_FEW_SITES = "too few sites with calls to show a segment, even with the panel; it needs more reads"
_CONTIGS_APART_CM, _LONG_GAP_CM, _EVEN_SHARE = 1000.0, 3.0, 0.3
_RULED_OUT = 1e-3  # the likelihood of the genotypes that a confident call is not
_CALLS_A_TASK = 20_000  # about, so that a thread is worth its start
_LEAST_SEEN = 0.2  # of the map, where a segment would show


def copied_ratios(batch: SampleBatch, cohort: Cohort, panel: Panel, place: np.ndarray, threads: int) -> np.ndarray:
    """`Markers.by_call`. It also tells the batch what it learns of each sample, and declines those with too little."""
    first_site = cohort.sites.first_site
    contig = np.repeat(np.arange(len(first_site) - 1), np.diff(first_site))
    cm = place * np.float64(WINDOW_CM) + contig * _CONTIGS_APART_CM
    ratios = np.full((len(batch.samples), len(place)), np.nan, np.float32)
    for lane in np.flatnonzero(batch.copied & (batch.fittable | batch.decode_x)).tolist():
        sites, calls = _calls_in_panel(batch, lane, panel, cm)
        if len(sites) < LEAST_MARKERS:
            batch.decline(lane, TOO_FEW_SITES)
            continue
        model = _tuned_model(batch, lane, cohort.sites.samples[batch.read.members[lane]], panel, calls)
        batch.copy_error[lane] = np.bincount(calls.damage, minlength=3) @ model.errors.mean(axis=1) / len(sites)
        pieces = _whole_contigs(calls, np.searchsorted(sites, first_site))
        found = np.concatenate(list(ordered_map(partial(_both_ways, panel.haplotypes, model), pieces, threads)))
        ratios[lane, sites] = found
        _judge_information(batch, lane, cohort, sites, found)
    return ratios


def _whole_contigs(calls: PanelCalls, contig_starts: np.ndarray) -> list[PanelCalls]:
    """Tasks for the threads: the calls, cut at the first start of a contig after every _CALLS_A_TASK of them."""
    _, firsts = np.unique(contig_starts // _CALLS_A_TASK, return_index=True)
    cuts = np.union1d(contig_starts[firsts], len(calls.row))
    return [calls.at(slice(start, end)) for start, end in pairwise(cuts)]


def _calls_in_panel(batch: SampleBatch, lane: int, panel: Panel, cm: np.ndarray) -> tuple[np.ndarray, PanelCalls]:
    """The markers at which the sample has a call and the panel has a row, and those calls."""
    genotypes, codes = genotypes_of(batch.read.calls.genotypes, lane), batch.read.calls.likelihoods
    sites = np.flatnonzero((genotypes != NO_CALL) & (panel.sites.row != ABSENT))
    confident = np.maximum(np.eye(3), _RULED_OUT)
    confident[[HOM_REF, HOM_ALT], HET] = max(batch.hidden_hets[lane] / 2, _RULED_OUT)
    table, outcome = np.vstack([confident, LIKELIHOODS]).astype(np.float32), genotypes[sites].astype(np.intp)
    if len(codes) and not batch.pseudo_haploid[lane]:  # whose call shows one read, however many there were
        code = codes[sites, lane].astype(np.intp)
        outcome = np.where(code > 0, len(confident) + code, outcome)
    # Where the panel has the alleles the other way round, so have the likelihoods and the frequency.
    swapped = panel.sites.swapped[sites]
    likelihoods = np.vstack([table, table[:, ::-1]]).take(outcome + len(table) * swapped, axis=0)
    frequency = np.abs(swapped - panel.sites.frequency[sites])
    return sites, PanelCalls(
        panel.sites.row[sites], _evened(cm[sites]), likelihoods, frequency, panel.sites.damage[sites]
    )


def _evened(cm: np.ndarray) -> np.ndarray:
    """Share some of the map out evenly among the calls, since mutations and errors end a match too."""
    gaps = np.diff(cm, prepend=cm[:1])
    near = gaps < _LONG_GAP_CM
    return np.cumsum(gaps + near * _EVEN_SHARE * (gaps.sum(where=near) / max(near.sum(), 1) - gaps))


def _tuned_model(batch: SampleBatch, lane: int, name: str, panel: Panel, calls: PanelCalls) -> Copying:
    """A sample may not copy itself: with both of its haplotypes at hand, two copies would always fit as well as one."""
    haplotypes = panel.haplotypes
    rows = haplotypes.rows()
    kinship = kinships(rows, calls, haplotypes.count)
    left_out = same_person(kinship) | (np.array(haplotypes.people) == name)
    if left_out.any():
        batch.notes[lane].append(
            f"is in the panel as {some(compress(haplotypes.people, left_out))}, which it does not copy"
        )
    prior = aligned(haplotypes.words).ravel()
    prior[:] = 0
    prior[: haplotypes.count] = prior_weights(kinship, np.repeat(~left_out, 2))
    return tune(rows, calls, prior)


def _both_ways(haplotypes: Haplotypes, model: Copying, calls: PanelCalls) -> np.ndarray:
    """The geometric mean of r from either side, since a pass notices the end of a segment only some calls late."""
    rows = haplotypes.rows()
    forward, backward = (copy_along(rows, calls, model, direction) for direction in (1, -1))
    return np.sqrt(forward[:, INSIDE] / forward[:, OUTSIDE] * backward[:, INSIDE] / backward[:, OUTSIDE])


def _judge_information(batch: SampleBatch, lane: int, cohort: Cohort, sites: np.ndarray, ratios: np.ndarray) -> None:
    """The spread of r about 1 is nearly the same inside HBD and outside, and says how far apart the two are."""
    bins, roots = cohort.bins, np.sqrt(ratios)
    running = np.append(0, np.cumsum(4 * (roots - 1) ** 2 / (ratios + 1), dtype=float))
    by_bin = np.diff(running[np.searchsorted(sites, bins.bounds)])
    batch.information[lane] = bins.information(by_bin)
    if bins.share_seen(by_bin) < _LEAST_SEEN:
        batch.decline(lane, TOO_FEW_SITES)

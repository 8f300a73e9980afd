"""Settling a cohort's facts, from its allele counts and from the calls of a fixed subset of its samples."""

from pathlib import Path

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, NO_CALL
from hbdseg.calls.sites import Sites
from hbdseg.cohort import subset
from hbdseg.cohort.account import Account
from hbdseg.cohort.facts import LEAST_CM, LEAST_MARKERS, Cohort
from hbdseg.cohort.frequencies.choice import choose_frequencies, count_cohort
from hbdseg.cohort.frequencies.given import GivenFrequencies, given_frequencies
from hbdseg.cohort.levels.bins import Bins
from hbdseg.cohort.levels.examination import Examination
from hbdseg.cohort.levels.linkage import candidate_twins, find_twins
from hbdseg.cohort.levels.paralogs import find_paralogs, tally_sites
from hbdseg.cohort.levels.verdict import LEAST_PEERS, Peers, Verdict, read_signs, summarise_peers
from hbdseg.cohort.measures import Listing, Measures, covers_the_sites, how_listed, measure, probe_sites
from hbdseg.cohort.panel.haplotypes import Panel
from hbdseg.cohort.panel.need import lends_frequencies
from hbdseg.cohort.relatedness import Relatedness, measure_relatedness
from hbdseg.genome.contigs import canonical
from hbdseg.genome.windows import LONG_GAP_BP, WINDOW_CM
from hbdseg.settings import Settings

PARALOG_REASON = "heterozygous inside HBD, as collapsed paralogs are"
_NOTICEABLE_SHARE = 0.002  # of the markers; fewer paralogs do not change what the samples seem to be


def survey_cohort(
    sites: Sites,
    first_sample: int,
    place: np.ndarray,
    contigs: list[str],
    autosomes: int,
    populations: list[str | None] | None,
    panel: Panel | None,
    state_frequencies: bool,
    settings: Settings,
    folder: Path,
    account: Account,
) -> Cohort:
    """`place` gives each marker's distance along the genome, in windows."""
    autosomal = int(sites.first_site[autosomes])
    autosomes_suffice = _suffice(sites.position[:autosomal], place[:autosomal])
    first_site = sites.first_site[: autosomes + 1] if autosomes_suffice else sites.first_site
    bins, counts, members = Bins.over(place[: first_site[-1]], first_site), count_cohort(sites), subset.members(sites)

    probes = probe_sites(first_site[-1])
    candidates = candidate_twins(counts[:, : first_site[-1] * (len(members) >= LEAST_PEERS)], sites.position)
    at_probes, at_candidates = np.split(subset.genotypes_at(sites, np.append(probes, candidates)), [len(probes)])
    measures = measure(at_probes, counts[0, probes], len(sites.samples))
    listing, why = how_listed(measures)
    account.choose("sites", listing.value, why)
    if listing is Listing.MERGED_VARIANTS:
        account.choose("missing calls", "read as hom-ref", "but not in a sample that covers far fewer of the sites")
        counts[1], at_probes = 2 * len(sites.samples), _filled(at_probes, measures)
    if sites.has_likelihoods:
        account.choose("uncertain calls", "weighed by their likelihoods", "PL, GL, AD or DP leaves them in doubt")

    lender = panel if panel and lends_frequencies(panel, probes, at_probes, len(sites.samples)) else None
    given = given_frequencies(sites, contigs, counts, lender, settings, account)
    stem = folder / f"frequencies-{first_sample}"
    frequencies, fixed = choose_frequencies(
        sites, counts, given, listing, populations, bins, state_frequencies, stem, account
    )
    varying = ~fixed[probes]
    cohort = Cohort(
        sites=sites,
        first_sample=first_sample,
        autosomal_sites=autosomal,
        autosomes_suffice=autosomes_suffice,
        sex_contigs_suffice=_suffice(sites.position[autosomal:], place[autosomal:]),
        bins=bins,
        measures=measures,
        listing=listing,
        frequencies=frequencies,
        frequencies_given=given is not None,
        panel=panel,
        relatedness=measure_relatedness(at_probes[varying]),
        twins=find_twins(candidates, at_candidates.reshape(2, -1, len(members)), members),
        paralogs=np.zeros(0, np.int64),
        peers=Peers(),
        haploid_on_x=_haploid_calls(sites, contigs[autosomes:]),
        haploid_on_autosomes=_haploid_calls(sites, contigs[:autosomes]),
    )
    if given and listing is Listing.ANY_SITE and not cohort.relatedness.diversity:
        expected = frequencies.expected_hets[0, probes[(at_probes != NO_CALL).any(axis=1)]]
        diversity = float(np.nansum(expected) / max(np.isfinite(expected).sum(), 1))
        cohort.relatedness = Relatedness(diversity, diversity, diversity)
    if len(members) >= LEAST_PEERS:
        batches = _examine_subset(cohort)
        cohort.paralogs = _find_paralogs(cohort, batches)
        if len(cohort.paralogs):
            account.skipped[PARALOG_REASON] += len(cohort.paralogs)
        if (aside := np.isin(probes, cohort.paralogs)).mean() > _NOTICEABLE_SHARE:
            cohort.relatedness = measure_relatedness(at_probes[varying & ~aside])
            _examine_subset(cohort)
    _record_choices(cohort, given, account)
    return cohort


def _filled(genotypes: np.ndarray, measures: Measures) -> np.ndarray:
    """The samples of a merged file that cover its sites, with hom-ref for their missing calls."""
    alt_alleles = np.mean(genotypes == HET, axis=0) + 2 * np.mean(genotypes == HOM_ALT, axis=0)
    return np.where(genotypes == NO_CALL, HOM_REF, genotypes)[:, covers_the_sites(alt_alleles, measures)]


def _examine_subset(cohort: Cohort) -> list[Examination]:
    """Also sets the cohort's `peers`."""
    batches = [Examination(cohort, cohort.read(batch)) for batch in subset.batches(cohort.sites)]
    cohort.peers = summarise_peers([signs for batch in batches for signs in batch.signs])
    return batches


def _find_paralogs(cohort: Cohort, batches: list[Examination]) -> np.ndarray:
    tally, merged = np.zeros((cohort.bins.bounds[-1], 4), np.uint8), cohort.listing is Listing.MERGED_VARIANTS
    for batch in batches:
        inside, outside = np.zeros((2, len(cohort.bins)), np.int64)
        for lane, (signs, split) in enumerate(zip(batch.signs, batch.splits, strict=True)):
            verdict = read_signs(signs, cohort.peers)
            # Paralogs can be what leaves a sample in doubt. If it is outbred after all, its hets gather at no sites.
            if verdict in (Verdict.INBRED, Verdict.FEW_HETS):
                inside |= 1 << lane
            elif verdict is Verdict.ORDINARY:
                inside |= split.well_inside.astype(np.int64) << lane
                outside |= (~split.is_low).astype(np.int64) << lane
        tally_sites(batch.genotypes, cohort.bins.bounds, inside, outside, merged, tally)
    return find_paralogs(tally, cohort.relatedness.trust)


def _record_choices(cohort: Cohort, given: GivenFrequencies | None, account: Account) -> None:
    samples, none = len(cohort.sites.samples), "none, but each sample's own genotype shares"
    if given:
        account.choose("frequencies", given.source, given.why)
    elif samples == 1:
        account.choose("frequencies", none, "there is no other sample to count them in; see --frequencies")
    elif not cohort.trust:
        account.choose("frequencies", none, "the samples are as alike as one family or one line")
    else:
        weight = f", which are relatives and so count for {cohort.trust:.0%}" if cohort.trust < 1 else ""
        account.choose("frequencies", "the cohort's", f"{samples:,} samples{weight}")
    if cohort.peers.inbred:
        account.choose("few heterozygotes throughout", "errors in an inbred line", "most samples are plainly inbred")


def _haploid_calls(sites: Sites, contigs: list[str]) -> np.ndarray:
    keys = set(map(canonical, contigs))
    haploid = np.zeros(len(sites.samples), np.int64)
    for scan in sites.scans:
        haploid += sum(calls for name, calls in scan.haploid.items() if canonical(name) in keys)
    return haploid


def _suffice(position: np.ndarray, place: np.ndarray) -> bool:
    """Whether these markers cover LEAST_CM, not counting long gaps."""
    if len(position) < LEAST_MARKERS:
        return False
    every = 1 + len(position) // 1_000_000
    gaps = np.diff(position[::every].astype(np.int64))
    return bool(np.diff(place[::every])[(gaps > 0) & (gaps < LONG_GAP_BP)].sum() * WINDOW_CM >= LEAST_CM)

"""A trio's calls side by side, from one file or from several. People are always in the order child, father, mother."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hbdseg.calls.counting import count_genotypes
from hbdseg.calls.packed import HOM_ALT, HOM_REF, LANES, LIKELIHOODS, NO_CALL, unpack
from hbdseg.cohort.facts import BatchCalls, Cohort
from hbdseg.cohort.measures import LEAST_COVERAGE, Listing
from hbdseg.cohort.selection import sorted_sites
from hbdseg.cohort.sex.copies import has_two_copies, het_share, settle_sex, x_stretches
from hbdseg.genome.contigs import canonical
from hbdseg.pipeline.plan import Plan

CHILD, FATHER, MOTHER = range(3)
# The likelihoods of hom-ref, het and hom-alt for each code. Sure calls come first: their code is their genotype.
# The second half is the first with REF and ALT exchanged.
_AS_STORED = np.vstack([np.eye(3), LIKELIHOODS[1:]])
CODE_LIKELIHOODS = np.vstack([_AS_STORED, _AS_STORED[:, ::-1]])
_BATCHES_KEPT = 4


@dataclass(frozen=True)
class TrioCalls:
    """The autosomal markers at which all three have a call, and are not all homozygous for the same allele."""

    contig: np.ndarray  # (markers,), ascending
    position: np.ndarray
    genotypes: np.ndarray  # (3, markers)
    codes: np.ndarray  # (3, markers), rows of CODE_LIKELIHOODS
    depths: np.ndarray  # (3, markers), as in `Calls.depths`
    own_variants: np.ndarray  # bool (3,): this person has calls only where it carries ALT
    presumed_hom_ref: bool  # some calls are hom-ref only because a file has no other
    all_hom_alt: int  # the markers that were left out because all three are that
    sex: list[str | None]  # as the calls on X show it


class _Person(NamedTuple):
    """One sample's calls at its cohort's autosomal markers."""

    cohort: int
    genotypes: np.ndarray
    codes: np.ndarray
    depths: np.ndarray
    own_variants: bool
    sex: str | None


class _Markers(NamedTuple):
    """A cohort's autosomal markers."""

    places: np.ndarray  # as `Sites.places` gives them
    ref: np.ndarray  # hashes of the alleles
    alt: np.ndarray
    recorded: np.ndarray  # the places of all records, those that were filtered out too


class TrioReader:
    """Reads trios from the files of a plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._homes = {
            name: (number, member)
            for number, cohort in enumerate(plan.cohorts)
            for member, name in enumerate(cohort.sites.samples)
        }
        self._batch = lru_cache(_BATCHES_KEPT)(self._read_batch)
        self._markers = lru_cache(_BATCHES_KEPT)(self._read_markers)

    def read(self, names: Sequence[str]) -> TrioCalls:
        people = [self._person(name) for name in names]
        markers = [self._markers(person.cohort) for person in people]
        places = markers[CHILD].places
        cohorts = [self._plan.cohorts[person.cohort] for person in people]
        presumed_hom_ref = cohorts[CHILD].listing is Listing.MERGED_VARIANTS
        if len({person.cohort for person in people}) > 1:
            places, people = _join(people, markers, cohorts)
            presumed_hom_ref = any(map(_lists_variants_only, cohorts))
        genotypes = np.array([person.genotypes for person in people])
        alt_alleles = genotypes.sum(axis=0)
        used = (genotypes != NO_CALL).all(axis=0) & (alt_alleles > 0) & (alt_alleles < 6)
        return TrioCalls(
            contig=places[used] >> 32,
            position=places[used] & 0xFFFFFFFF,
            genotypes=genotypes[:, used],
            codes=np.array([person.codes[used] for person in people]),
            depths=np.array([person.depths[used] for person in people]),
            own_variants=np.array([person.own_variants for person in people]),
            presumed_hom_ref=presumed_hom_ref,
            all_hom_alt=int((genotypes == HOM_ALT).all(axis=0).sum()),
            sex=[person.sex for person in people],
        )

    def _person(self, name: str) -> _Person:
        number, member = self._homes[name]
        cohort, lane = self._plan.cohorts[number], member % LANES
        batch, autosomal = self._batch(number, member // LANES), slice(cohort.autosomal_sites)
        genotypes = unpack(batch.calls.genotypes[autosomal])[:, lane].copy()
        doubt, depths = (
            plane[autosomal, lane] if len(plane) else np.zeros(len(genotypes), np.uint8)
            for plane in (batch.calls.likelihoods, batch.calls.depths)
        )
        codes = np.where(doubt > 0, doubt.astype(np.int16) + HOM_ALT, genotypes)
        sex, _ = settle_sex(None, _has_two_x(cohort, batch, lane), self._plan.sex_with_two)
        return _Person(number, genotypes, codes, depths, bool(batch.own_variants[lane]), sex)

    def _read_batch(self, cohort: int, batch: int) -> BatchCalls:
        return self._plan.cohorts[cohort].read(batch, depths=True)

    def _read_markers(self, number: int) -> _Markers:
        cohort, contigs = self._plan.cohorts[number], self._plan.contigs
        sites, autosomal = cohort.sites, slice(cohort.autosomal_sites)
        ref, alt = (sites.pick(sites.stored(name))[autosomal] for name in ("ref", "alt"))
        known = {canonical(name): contig for contig, name in enumerate(contigs)}
        numbers = {name: known.get(canonical(name), len(contigs)) for scan in sites.scans for name in scan.contigs}
        records = sorted_sites(sites.scans, numbers, len(contigs) + 1)
        return _Markers(sites.places()[autosomal], ref, alt, records.places())


def _has_two_x(cohort: Cohort, batch: BatchCalls, lane: int) -> bool | None:
    first = cohort.autosomal_sites
    bounds = np.append(0, first + x_stretches(cohort.sites.position[first:]))
    counts = count_genotypes(batch.calls.genotypes, bounds)[..., lane]
    return has_two_copies(counts[1:], cohort.haploid_on_x[batch.members[lane]], float(het_share(counts[0])))


def _join(people: list[_Person], markers: list[_Markers], cohorts: list[Cohort]) -> tuple[np.ndarray, list[_Person]]:
    """People from different files, at the markers of any of them, with the same allele as REF for all."""
    places = np.unique(np.concatenate([own.places for own in markers]))
    rows = [np.searchsorted(places, own.places) for own in markers]
    ref, biallelic = _common_alleles(len(places), rows, markers, any(person.own_variants for person in people))
    alt_alleles = np.array([person.genotypes[person.genotypes != NO_CALL].sum() for person in people])
    # An exome among genomes was not read at most of their sites, so there its silence does not mean hom-ref.
    covers = alt_alleles >= LEAST_COVERAGE * alt_alleles.max()
    joined = []
    for person, own, cohort, at, covering in zip(people, markers, cohorts, rows, covers, strict=True):
        genotypes, codes, depths = np.full(len(places), NO_CALL), np.zeros(len(places), int), np.zeros_like(ref, "u1")
        variants_only = _lists_variants_only(cohort)
        if variants_only and covering:
            genotypes[~np.isin(places, own.recorded)] = HOM_REF
        exchanged = (own.ref != ref[at]) & (person.genotypes != NO_CALL)
        genotypes[at] = np.where(exchanged, HOM_ALT - person.genotypes, person.genotypes)
        codes[at], depths[at] = person.codes + exchanged * len(_AS_STORED), person.depths
        genotypes[~biallelic] = NO_CALL
        if variants_only and not covering:
            genotypes[genotypes == HOM_REF] = NO_CALL
        joined.append(_Person(person.cohort, genotypes, codes, depths, variants_only and not covering, person.sex))
    return places, joined


def _lists_variants_only(cohort: Cohort) -> bool:
    """Whether a site that the file lacks is hom-ref. A large array also has ALT everywhere, but no reads."""
    if cohort.listing is Listing.ANYONES_VARIANTS:
        return cohort.sites.has_depths or len(cohort.sites.samples) < LANES
    return cohort.listing is not Listing.ANY_SITE


def _common_alleles(
    count: int, rows: list[np.ndarray], markers: list[_Markers], true_reference: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The allele to take for REF at each place, and whether the files name no more than two alleles there.

    Array files each call another allele REF, often the sample's own. Then it is chosen regardless of who has it.
    """
    alleles = np.zeros((len(markers), 2, count), np.uint32)  # 0 where a file names none
    for named, at, own in zip(alleles, rows, markers, strict=True):
        named[:, at] = own.ref, own.alt
    highest = alleles.max(axis=(0, 1))
    lowest = np.where(alleles > 0, alleles, highest).min(axis=(0, 1))
    biallelic = ((alleles == 0) | (alleles == lowest) | (alleles == highest)).all(axis=(0, 1))
    return (alleles[:, 0].max(axis=0) if true_reference else lowest), biallelic

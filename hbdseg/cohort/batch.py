"""Loading a batch of samples: their calls, what each call says, and who can be analysed where."""

from dataclasses import dataclass

import numpy as np

from hbdseg.calls.counting import count_genotypes, fill_hom_ref
from hbdseg.calls.packed import HET, HOM_ALT, LANES, Calls, blank
from hbdseg.cohort import shares as flat
from hbdseg.cohort.facts import LEAST_CM, LEAST_MARKERS, Cohort
from hbdseg.cohort.measures import Listing
from hbdseg.cohort.sex.copies import has_two_copies, het_share, settle_sex, x_stretches

_INBRED_LINE = 0.15  # of the expected hets: such a sample has too little outside HBD to go by, so the others serve
_UNCOVERED_RUN = 10  # times a sample's mean distance between calls, in sites


@dataclass
class SampleBatch:
    """Up to LANES samples of a cohort. Each array has an entry for each of them."""

    samples: np.ndarray  # their numbers among the samples of all cohorts
    calls: Calls
    population: np.ndarray  # for each lane
    flat: np.ndarray  # (5, LANES), each sample's `flat_model`
    called: np.ndarray  # autosomal calls
    hets: np.ndarray  # among them
    fittable: np.ndarray  # bool
    decode_x: np.ndarray  # bool
    sex: list[str | None]
    notes: list[list[str]]


def load_batch(cohort: Cohort, index: int, listed_sex: list[str | None], sex_with_two: str) -> SampleBatch:
    members = np.arange(index * LANES, min((index + 1) * LANES, len(cohort.sites.samples)))
    calls, frequencies = cohort.sites.read(index, likelihoods=True, depths=True), cohort.frequencies
    sites, autosomal = len(calls.genotypes), cohort.autosomal_sites
    own_variants = cohort.listing is Listing.OWN_VARIANTS
    if cohort.listing is Listing.MERGED_VARIANTS:
        carried = count_genotypes(calls.genotypes, np.array([0, sites]))[0, [HET, HOM_ALT]].sum(axis=0)
        fill_hom_ref(calls.genotypes, _UNCOVERED_RUN * np.minimum(sites / np.maximum(carried, 1), sites / 100))

    # Without autosomes, X is all that a sample's genotype shares can come from.
    basis = autosomal if cohort.autosomes_suffice else sites
    needs_shares = frequencies.known.min() < 1 or autosomal < sites
    blocks = count_genotypes(
        calls.genotypes, np.append(np.arange(0, basis, flat.BLOCK_SITES if needs_shares else basis), basis)
    )
    totals = blocks if basis == autosomal else count_genotypes(calls.genotypes, np.array([0, autosomal]))
    called, hets = totals.sum(axis=(0, 1)).astype(int)[: len(members)], totals[:, HET].sum(axis=0)
    x_counts = count_genotypes(calls.genotypes, autosomal + x_stretches(cohort.sites.position[autosomal:]))

    population = frequencies.population.take(np.arange(LANES) + members[0], mode="clip")
    fittable, decode_x = np.zeros((2, len(members)), bool)
    batch = SampleBatch(
        cohort.first_sample + members, calls, population, np.ones((5, LANES)), called, hets, fittable, decode_x, [], []
    )
    for lane, member in enumerate(members):
        notes, counts, known = [], blocks[..., lane], frequencies.known[population[lane]]
        unusable = None
        if known < 1:
            shares = flat.genotype_shares(calls, lane, counts)
            if counts.sum() > 0 and shares[HET] < _INBRED_LINE * frequencies.expected_shares[HET]:
                shares = frequencies.expected_shares
            batch.flat[:, lane] = flat.flat_model(shares, own_variants)
            unusable = flat.why_unusable(shares, own_variants) if known < 0.5 else None
        if not autosomal:
            notes.append("f cannot be fitted without autosomes")
        elif not cohort.autosomes_suffice or called[lane] < LEAST_MARKERS:
            notes.append(f"too little data: f needs {LEAST_MARKERS} calls over {LEAST_CM:g} cM of autosomes")
        elif unusable:
            notes.append(unusable)
        batch.fittable[lane] = not notes

        sex = listed_sex[batch.samples[lane]]
        if autosomal < sites:
            level = float(het_share(counts[flat.ordinary_blocks(counts)].sum(axis=0))) * batch.fittable[lane]
            two = has_two_copies(x_counts[..., lane], cohort.haploid_on_x[member], level)
            sex, conflict = settle_sex(sex, two, sex_with_two)
            notes += [conflict] if conflict else []
            enough = cohort.sex_contigs_suffice and x_counts[..., lane].sum() >= LEAST_MARKERS and not unusable
            batch.decode_x[lane] = sex == sex_with_two and enough
        batch.sex.append(sex)
        batch.notes.append(notes)

    blank(calls, slice(0, autosomal), ~batch.fittable)
    blank(calls, slice(autosomal, sites), ~batch.decode_x)
    return batch

"""Loading a batch of samples: their calls, what each call says, and who can be analysed where."""

from dataclasses import dataclass

import numpy as np

from hbdseg.calls.counting import count_genotypes, fill_hom_ref
from hbdseg.calls.packed import ALL_LANES, HET, HOM_ALT, LANES, Calls
from hbdseg.cohort.sex import X_STRETCHES, has_two_copies, het_share
from hbdseg.model import flat
from hbdseg.model.evidence import Markers
from hbdseg.pipeline.decide import LEAST_CM, LEAST_MARKERS
from hbdseg.pipeline.plan import Cohort, Plan

_INBRED_LINE = 0.15  # of the expected hets: such a sample has too little outside HBD to go by, so the others serve
_UNCOVERED_RUN = 10  # times a sample's mean distance between calls, in sites


@dataclass
class Batch:
    samples: np.ndarray  # in the plan, for each lane that holds one
    calls: Calls
    markers: Markers
    called: np.ndarray  # autosomal calls
    hets: np.ndarray  # among them
    fittable: np.ndarray  # bool
    decode_x: np.ndarray  # bool
    sex: list[str | None]
    notes: list[list[str]]


def load_batch(plan: Plan, cohort: Cohort, index: int) -> Batch:
    members = np.arange(index * LANES, min((index + 1) * LANES, len(cohort.sites.samples)))
    calls, frequencies = cohort.sites.read(index, likelihoods=True, depths=True), cohort.frequencies
    sites, autosomal = len(calls.genotypes), cohort.autosomal_sites
    if frequencies.fill_hom_ref:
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
    x_counts = count_genotypes(calls.genotypes, _x_stretches(cohort))

    population = frequencies.population.take(np.arange(LANES) + members[0], mode="clip")
    markers = Markers(calls.genotypes, calls.likelihoods, frequencies.ratios, population, np.ones((5, LANES)))
    fittable, decode_x = np.zeros((2, len(members)), bool)
    batch = Batch(cohort.first_sample + members, calls, markers, called, hets, fittable, decode_x, [], [])
    for lane, member in enumerate(members):
        notes, counts, known = [], blocks[..., lane], frequencies.known[population[lane]]
        unusable = None
        if known < 1:
            shares = flat.genotype_shares(calls, lane, counts)
            if counts.sum() > 0 and shares[HET] < _INBRED_LINE * frequencies.expected_shares[HET]:
                shares = frequencies.expected_shares
            markers.flat[:, lane] = flat.flat_model(shares)
            unusable = flat.why_unusable(shares) if known < 0.5 else None
        if not autosomal:
            notes.append("f cannot be fitted without autosomes")
        elif not cohort.autosomes_suffice or called[lane] < LEAST_MARKERS:
            notes.append(f"too little data: f needs {LEAST_MARKERS} calls over {LEAST_CM:g} cM of autosomes")
        elif unusable:
            notes.append(unusable)
        batch.fittable[lane] = not notes

        sex = plan.sheet.sex[batch.samples[lane]]
        if autosomal < sites:
            level = float(het_share(counts[flat.ordinary_blocks(counts)].sum(axis=0))) * batch.fittable[lane]
            two = has_two_copies(x_counts[..., lane], cohort.haploid_on_x[member], level)
            seen = None if two is None else plan.sex_with_two if two else _other(plan.sex_with_two)
            if sex and seen and sex != seen:
                notes.append(f"the calls look {seen}, but the sample is listed as {sex}")
            sex = sex or seen
            enough = cohort.sex_contigs_suffice and x_counts[..., lane].sum() >= LEAST_MARKERS and not unusable
            batch.decode_x[lane] = sex == plan.sex_with_two and enough
        batch.sex.append(sex)
        batch.notes.append(notes)

    _blank(calls, slice(0, autosomal), ~batch.fittable)
    _blank(calls, slice(autosomal, sites), ~batch.decode_x)
    return batch


def _other(sex: str) -> str:
    return "male" if sex == "female" else "female"


def _x_stretches(cohort: Cohort) -> np.ndarray:
    """Site bounds of equal physical lengths, since the pseudoautosomal regions are dense in markers and in cM."""
    gaps = np.diff(cohort.sites.position[cohort.autosomal_sites :].astype(np.int64), prepend=0).clip(0, 1_000_000)
    reach = np.cumsum(gaps)
    cuts = np.searchsorted(reach, np.linspace(0, gaps.sum(), X_STRETCHES + 1)[:-1])
    return cohort.autosomal_sites + np.append(cuts, len(gaps))


def _blank(calls: Calls, sites: slice, lanes: np.ndarray) -> None:
    """Make these lanes' calls missing, so that they give no evidence and no segment."""
    if lanes.any():
        bits = sum(1 << int(lane) for lane in np.flatnonzero(lanes))
        calls.genotypes[sites] |= bits * (1 + (ALL_LANES + 1))
        calls.likelihoods[sites, np.flatnonzero(lanes)] = 0

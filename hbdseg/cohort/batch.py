"""Loading a batch of samples: their calls, what each call says, and who can be analysed where."""

from dataclasses import dataclass

import numpy as np

from hbdseg.calls.counting import count_genotypes
from hbdseg.calls.packed import HET, HOM_ALT, blank, genotypes_of
from hbdseg.cohort.facts import LEAST_CM, LEAST_MARKERS, BatchCalls, Cohort
from hbdseg.cohort.frequencies.shares import ClassShares
from hbdseg.cohort.levels.examination import CLEAN_RATIO, Examination
from hbdseg.cohort.levels.verdict import Signs, Verdict, read_signs
from hbdseg.cohort.panel.haplotypes import ABSENT, Panel
from hbdseg.cohort.panel.need import ENOUGH_HETS_SHOWN, PSEUDO_HAPLOID_NOTE, VARIANTS_ALONE_NOTE, is_pseudo_haploid
from hbdseg.cohort.sex.copies import has_two_copies, het_share, settle_sex, x_stretches

_LEAST_HOM_ALT = 0.02  # for each het, among a sample's own variants
_MOST_FOREIGN = 0.26  # share of the reads; with more, a donor's variants pass for the sample's own
_LINE_HBD_SHARE = 0.95  # where the fit of an inbred line starts


@dataclass
class SampleBatch:
    """Up to LANES samples of a cohort. Each array and list has an entry for each of them."""

    samples: np.ndarray  # their numbers among the samples of all cohorts
    read: BatchCalls
    shares: ClassShares
    signs: list[Signs]
    inbred_line: np.ndarray  # bool: it has too little outside HBD to learn its shares from
    hbd_share: np.ndarray  # a first guess
    error_level: np.ndarray  # likewise, of the hets inside HBD over those outside, if that is unusually high; else 0
    het_level: np.ndarray  # the share of hets among its calls outside HBD
    information: np.ndarray  # how much of what its true HBD would tell about f its calls tell, from 0 to 1
    copied: np.ndarray  # bool: its evidence comes from the panel
    pseudo_haploid: np.ndarray  # bool: it is copied, and has no hets but strays
    stray_hets: np.ndarray  # how many of those were made missing
    hidden_hets: np.ndarray  # the share of its hets that show as homozygous calls, beyond what likelihoods allow for
    copy_error: np.ndarray  # the share of its alleles that differ from those it copies; NaN until that is fitted
    f_is: np.ndarray
    called: np.ndarray  # autosomal calls
    hets: np.ndarray  # among them
    fittable: np.ndarray  # bool
    decode_x: np.ndarray  # bool
    sex: list[str | None]
    notes: list[list[str]]

    def decline(self, lane: int, note: str) -> None:
        """Give up on a sample, whose row is then NA."""
        self.fittable[lane] = self.decode_x[lane] = False
        self.notes[lane].insert(0, note)


def load_batch(
    cohort: Cohort, number: int, listed_sex: list[str | None], sex_with_two: str, epsilon: float | None
) -> SampleBatch:
    exam = Examination(cohort, cohort.read(number, depths=True))
    verdicts = [read_signs(signs, cohort.peers, epsilon) for signs in exam.signs]
    copied = _needs_panel(exam)
    batch = _first_guesses(exam, verdicts, copied)
    calls, autosomal = batch.read.calls, cohort.autosomal_sites
    if cohort.panel and copied.any():
        _keep_calls_to_copy(batch, verdicts, cohort.panel, autosomal)
    has_x = autosomal < len(calls.genotypes)
    if has_x:
        x_counts = count_genotypes(calls.genotypes, autosomal + x_stretches(cohort.sites.position[autosomal:]))
    for lane, verdict in enumerate(verdicts):
        unusable = None if copied[lane] else _why_unusable(exam, lane, verdict)
        if reason := _why_too_little(cohort, batch.called[lane], batch.read.members[lane]) or unusable:
            batch.decline(lane, reason)
        if batch.pseudo_haploid[lane]:
            batch.notes[lane].append(PSEUDO_HAPLOID_NOTE)
        if (foreign := batch.read.contamination[lane]) > 0:
            batch.notes[lane].append(f"about {foreign:.0%} of its reads are another sample's")
        sex = listed_sex[batch.samples[lane]]
        if has_x:
            two_copies = (
                None if batch.pseudo_haploid[lane] else _has_two_copies(exam, lane, verdict, x_counts[..., lane])
            )
            sex, conflict = settle_sex(sex, two_copies, sex_with_two)
            batch.notes[lane] += [conflict] if conflict else []
            enough = cohort.sex_contigs_suffice and x_counts[..., lane].sum() >= LEAST_MARKERS
            batch.decode_x[lane] = sex == sex_with_two and enough and not unusable
        batch.sex.append(sex)
    blank(calls, slice(0, autosomal), ~batch.fittable)
    blank(calls, slice(autosomal, None), ~batch.decode_x)
    return batch


def _needs_panel(exam: Examination) -> np.ndarray:
    """Variants alone cannot be copied, since they do not tell a site with REF from one without reads."""
    count = len(exam.signs)
    shown = exam.shares.hets_called[:count] * [signs.high for signs in exam.signs]
    few = (shown < ENOUGH_HETS_SHOWN) | (exam.totals[HET, :count] == 0)
    return few & (exam.cohort.panel is not None and not exam.cohort.listing.variants_alone)


def _keep_calls_to_copy(batch: SampleBatch, verdicts: list[Verdict], panel: Panel, autosomal_sites: int) -> None:
    """Drop stray hets and, in the samples whose calls say nothing without the panel, the sites that it lacks."""
    calls, lanes = batch.read.calls, np.arange(len(verdicts))
    for lane in np.flatnonzero(batch.pseudo_haploid).tolist():
        strays = np.flatnonzero(genotypes_of(calls.genotypes, lane) == HET)
        blank(calls, strays, lanes == lane)
        batch.stray_hets[lane] = len(strays)
    unusable_alone = batch.pseudo_haploid | [verdict is not Verdict.ORDINARY for verdict in verdicts]
    blank(calls, panel.sites.row == ABSENT, batch.copied & unusable_alone)
    (counts,) = count_genotypes(calls.genotypes, np.array([0, autosomal_sites]))
    batch.called = counts.sum(axis=0).astype(int)[lanes]


def _first_guesses(exam: Examination, verdicts: list[Verdict], copied: np.ndarray) -> SampleBatch:
    """The batch as its examination suggests, with every sample still to be fitted."""
    cohort, count = exam.cohort, len(verdicts)
    inbred = np.array([verdict is Verdict.INBRED for verdict in verdicts]) & ~copied
    low_share = np.array([signs.low_share for signs in exam.signs])
    low_ratio = np.array([split.ratio * (split.gain > 0 and split.ratio > CLEAN_RATIO) for split in exam.splits])
    het_level = np.where(inbred, exam.expected[:count], [split.high for split in exam.splits])
    totals = exam.totals
    if not cohort.autosomes_suffice:
        (totals,) = count_genotypes(exam.genotypes, np.array([0, cohort.autosomal_sites]))
    has_calls = exam.totals.sum(axis=0)[:count] >= LEAST_MARKERS
    pseudo_haploid = copied & has_calls & [is_pseudo_haploid(signs) for signs in exam.signs]
    return SampleBatch(
        samples=cohort.first_sample + exam.batch.members,
        read=exam.batch,
        shares=exam.learn(inbred) if inbred.any() else exam.shares,
        signs=exam.signs,
        inbred_line=inbred,
        hbd_share=np.where(inbred, _LINE_HBD_SHARE, low_share),
        error_level=np.where(inbred & (low_share <= 0.5), [signs.level for signs in exam.signs], low_ratio * ~copied),
        het_level=het_level,
        information=cohort.bins.information(exam.bin_calls[:count] * het_level[:, None]),
        copied=copied,
        pseudo_haploid=pseudo_haploid,
        stray_hets=np.zeros(count, int),
        hidden_hets=np.where(pseudo_haploid, 1, [max(1 - signs.high, 0) for signs in exam.signs]),
        copy_error=np.full(count, np.nan),
        f_is=np.where(pseudo_haploid, np.nan, (1 - exam.batch.hets_over_expected / exam.shares.hets_called)[:count]),
        called=totals.sum(axis=0).astype(int)[:count],
        hets=totals[HET, :count],
        fittable=np.ones(count, bool),
        decode_x=np.zeros(count, bool),
        sex=[],
        notes=[[] for _ in verdicts],
    )


def _why_too_little(cohort: Cohort, called: int, member: int) -> str | None:
    if not cohort.autosomal_sites:
        return "f cannot be fitted without autosomes"
    if not cohort.panel and cohort.haploid_on_autosomes[member] > max(called, LEAST_MARKERS):
        return "its calls are haploid; if they are pseudo-haploid, give a phased panel as --haplotypes"
    if not cohort.autosomes_suffice or called < LEAST_MARKERS:
        return f"too little data: f needs {LEAST_MARKERS} calls over {LEAST_CM:g} cM of autosomes"
    return None


def _why_unusable(exam: Examination, lane: int, verdict: Verdict) -> str | None:
    """Why a sample's calls cannot tell HBD from the rest, however many they are."""
    if verdict in (Verdict.NO_HETS, Verdict.FEW_HETS) and exam.cohort.panel and exam.cohort.listing.variants_alone:
        return VARIANTS_ALONE_NOTE
    if not verdict.fittable:
        return verdict.value.format(level=exam.signs[lane].high)
    if exam.batch.own_variants[lane] and exam.batch.contamination[lane] > _MOST_FOREIGN:
        return "too contaminated to tell from its own variants; call it jointly with others, or sequence it again"
    if exam.batch.own_variants[lane] and exam.totals[HOM_ALT, lane] < _LEAST_HOM_ALT * exam.totals[HET, lane]:
        return "almost no 1/1 calls, as in the reference individual, so HBD cannot be told from missing data"
    return None


def _has_two_copies(exam: Examination, lane: int, verdict: Verdict, x_counts: np.ndarray) -> bool | None:
    cohort, split = exam.cohort, exam.splits[lane]
    haploid_calls = cohort.haploid_on_x[exam.batch.members[lane]]
    if not cohort.autosomes_suffice:
        return has_two_copies(x_counts, haploid_calls, None)
    if verdict not in (Verdict.ORDINARY, Verdict.TOO_SPARSE):
        x_counts = 0 * x_counts  # its hets on X mean as little as those elsewhere
    outside = float(het_share(exam.bin_counts[~split.is_low, :, lane].sum(axis=0)))
    return has_two_copies(x_counts, haploid_calls, outside, split.ratio if split.is_low.any() else 0.0)

"""What makes real files untidy, beyond the random errors of a good assay.

A fault draws random numbers only if it is asked for, so that it leaves every other cohort's bytes alone.
"""

import numpy as np

from hbdseg.simulate.calling.assay import ALT_READ, MISSING
from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.settings import SAMPLE_FAULTS, Simulation, unused_settings

_PARALOG_HETS = (0.6, 0.95)  # the range of the share of samples that a collapsed site makes heterozygous
_FIXED_FOR_ALT = 0.1  # the chance that a taxon has ALT at a site that varies only in the other
_TARGET_BP = 2_000
# In old DNA, C decays to T, which on the other strand reads as G to A.
_DECAYS_TO_ALT, _DECAYS_TO_REF = (b"C\tT", b"G\tA"), (b"T\tC", b"A\tG")


def faulty(settings: Simulation) -> np.ndarray:
    """A mask of the samples that the faults of single samples hit."""
    return np.arange(settings.samples) < _faulty_count(settings)


def _faulty_count(settings: Simulation) -> int:
    if not settings.faulty_share or unused_settings(settings).issuperset(SAMPLE_FAULTS):
        return 0
    return max(round(settings.faulty_share * settings.samples), 1)


def draw_capture(chromosome: Chromosome, settings: Simulation, rng: np.random.Generator) -> np.ndarray:
    """Whether the faulty samples were sequenced in each consecutive target of a chromosome."""
    targets = chromosome.end // _TARGET_BP + 1
    return rng.random(targets) < settings.captured if settings.captured < 1 else np.ones(targets, bool)


def separate_taxa(calls: np.ndarray, settings: Simulation, rng: np.random.Generator) -> None:
    """Make the faulty samples another taxon, in place. Sites only lose heterozygotes, so HBD stays HBD."""
    theirs, ours = np.hsplit(calls, [_faulty_count(settings)])
    if settings.private_variants:
        # Of the sites that still vary in one taxon, this leaves the share `private_variants` fixed in the other.
        fixed_in_each = settings.private_variants / (1 + settings.private_variants)
        draw = rng.random(len(calls))
        for taxon, fixed in ((ours, draw < fixed_in_each), (theirs, 1 - draw < fixed_in_each)):
            taxon[fixed] = 2 * (rng.random((fixed.sum(), 1)) < _FIXED_FOR_ALT)
    if settings.fixed_differences:
        different = rng.random(len(calls)) < settings.fixed_differences
        ours[different], theirs[different] = 0, 2


def add_false_hets(calls: np.ndarray, settings: Simulation, rng: np.random.Generator) -> None:
    """Add collapsed paralogs to all samples and noise to the faulty ones, in place."""
    if settings.paralogs:
        collapsed = np.flatnonzero(rng.random(len(calls)) < settings.paralogs)
        het_share = rng.uniform(*_PARALOG_HETS, (len(collapsed), 1))
        calls[collapsed] = rng.random((len(collapsed), settings.samples)) < het_share
    if settings.noise:
        noisy = calls[:, : _faulty_count(settings)]
        noisy[rng.random(noisy.shape) < settings.noise] = 1


def lose_calls(
    calls: np.ndarray, bp: np.ndarray, capture: np.ndarray, settings: Simulation, rng: np.random.Generator
) -> None:
    """Take from the faulty samples one allele of each call, or the calls outside their targets, in place."""
    theirs = calls[:, : _faulty_count(settings)]
    if settings.pseudo_haploid and not settings.depth:  # with reads, `keep_one_read` does it
        hets = theirs == 1
        theirs[hets] = 2 * rng.integers(2, size=hets.sum())
    theirs[~capture[bp // _TARGET_BP]] = MISSING


def alt_chances(calls: np.ndarray, alleles: np.ndarray | None, settings: Simulation) -> np.ndarray:
    """The chance that a read of each call shows ALT. Only damage needs the sites' `alleles`.

    Foreign reads come from the sample that is half the cohort further on, and are not damaged.
    """
    clean = np.append(ALT_READ, 0)[calls]
    chances = clean.copy()
    if alleles is not None:
        theirs = chances[:, : _faulty_count(settings)]
        to_alt, to_ref = np.isin(alleles, _DECAYS_TO_ALT), np.isin(alleles, _DECAYS_TO_REF)
        theirs[to_alt] += settings.damage * (1 - theirs[to_alt])
        theirs[to_ref] *= 1 - settings.damage
    if settings.contamination:
        source = np.roll(np.arange(settings.samples), -(settings.samples // 2))
        foreign = settings.contamination * faulty(settings)
        chances += foreign * (clean[:, source] - chances) * (calls[:, source] != MISSING)
    return chances


def keep_one_read(ref: np.ndarray, alt: np.ndarray, settings: Simulation, rng: np.random.Generator) -> None:
    """Leave each call of the pseudo-haploid samples one of its reads, at random and in place."""
    if settings.pseudo_haploid:
        ref, alt = ref[:, : _faulty_count(settings)], alt[:, : _faulty_count(settings)]
        reads = ref + alt
        alt[:] = rng.random(reads.shape) * reads < alt
        ref[:] = (reads > 0) - alt

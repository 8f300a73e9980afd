"""Phenotypes, and the descent of a fully penetrant recessive variant that explains some of them."""

from dataclasses import dataclass

import numpy as np

from hbdseg.errors import UsageError
from hbdseg.simulate.people.pedigree import Pedigree
from hbdseg.simulate.settings import Simulation

_ATTEMPTS = 20_000  # third cousins' children, the least inbred, are HBD once in 256


@dataclass(frozen=True)
class Disease:
    affected: np.ndarray  # bool by sample
    from_locus: np.ndarray  # bool by sample: HBD for the variant. Nobody else is homozygous for it.
    mutant: np.ndarray  # bool by haplotype: the founder haplotypes that carry it
    sides: dict[int, int]  # the parental copy that a haplotype must come from at the locus


def draw_disease(pedigree: Pedigree, settings: Simulation, rng: np.random.Generator) -> Disease:
    """Choose the cases, and the meioses that make those due to the locus HBD for the variant.

    A rare recessive variant strikes in proportion to f. The other cases follow each population's prevalence.
    """
    wanted, inbred = settings.cases_from_locus, np.count_nonzero(pedigree.expected_f)
    if wanted > inbred:
        raise UsageError(
            f"{wanted} cases are due to the locus, but {inbred} samples have related parents; "
            "lower --cases or --locus-share, or change --pedigrees"
        )
    from_locus = _choose(pedigree.expected_f, wanted, rng)
    risk = np.array(settings.prevalence or [1.0] * len(settings.pedigrees))[pedigree.population]
    affected = from_locus | _choose(risk * ~from_locus, settings.cases - wanted, rng)
    mutant = np.zeros(len(pedigree.parent), bool)
    origins: dict[int, int] = {}  # family: its mutant founder haplotype
    sides: dict[int, int] = {}
    relatives = ~from_locus & np.isin(pedigree.family, pedigree.family[from_locus])
    # Toss each sample's meioses until it is homozygous for its family's variant if, and only if, it should be.
    for sample in [*np.flatnonzero(from_locus), *np.flatnonzero(relatives)]:
        family = pedigree.family[sample]
        for _ in range(_ATTEMPTS):
            drawn: dict[int, int] = {}
            copies = 2 * pedigree.individual[sample] + np.arange(2)
            one, other = (_founder_haplotype(pedigree.parent, copy, sides, drawn, rng) for copy in copies)
            homozygous = one == other == origins.get(family, one)
            if homozygous == from_locus[sample]:
                break
        else:
            raise UsageError("no one recessive variant gives these cases in this pedigree; change --cases or --seed")
        sides |= drawn
        mutant[origins.setdefault(family, one)] = True
    return Disease(affected, from_locus, mutant, sides)


def _choose(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of `count` samples, drawn without replacement in proportion to their weights."""
    chosen = np.zeros(len(weights), bool)
    if count:
        chosen[rng.choice(len(weights), count, replace=False, p=weights / weights.sum())] = True
    return chosen


def _founder_haplotype(
    parent: np.ndarray, haplotype: int, fixed: dict[int, int], drawn: dict[int, int], rng: np.random.Generator
) -> int:
    """The founder haplotype reached through the `fixed` meioses, tossing a coin for others and noting it in `drawn`."""
    while parent[haplotype] >= 0:
        side = drawn.setdefault(haplotype, fixed.get(haplotype, int(rng.random() < 0.5)))
        haplotype = 2 * parent[haplotype] + side
    return haplotype

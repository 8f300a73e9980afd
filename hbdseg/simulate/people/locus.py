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
    from_locus: np.ndarray  # bool by sample: HBD or hemizygous for the variant. Nobody else has only the variant.
    mutant: np.ndarray  # bool by haplotype: the founder haplotypes that carry it
    sides: dict[int, int]  # the parental copy that a haplotype must come from at the locus


def draw_disease(pedigree: Pedigree, settings: Simulation, rng: np.random.Generator) -> Disease:
    """Choose the cases, and the meioses that leave those due to the locus with no copy but the variant.

    The other cases follow each population's prevalence.
    """
    from_locus = _choose_cases_from_locus(pedigree, settings, rng)
    risk = np.array(settings.prevalence or [1.0] * len(settings.pedigrees))[pedigree.population]
    affected = from_locus | _choose(risk * ~from_locus, settings.cases - settings.cases_from_locus, rng)
    mutant = np.zeros(len(pedigree.parent), bool)
    origins: dict[int, int] = {}  # family: its mutant founder haplotype
    sides: dict[int, int] = {}
    if settings.x_linked:
        sides = dict.fromkeys(range(1, len(pedigree.parent), 2), 0)  # a father passes on his mother's X
    relatives = ~from_locus & np.isin(pedigree.family, pedigree.family[from_locus])
    # Toss each sample's meioses until all its copies are its family's variant if, and only if, they should be.
    for sample in [*np.flatnonzero(from_locus), *np.flatnonzero(relatives)]:
        family, individual = pedigree.family[sample], pedigree.individual[sample]
        copies = 2 * individual + np.arange(1 if settings.x_linked and pedigree.male[individual] else 2)
        for _ in range(_ATTEMPTS):
            drawn: dict[int, int] = {}
            founders = [_founder_haplotype(pedigree.parent, copy, sides, drawn, rng) for copy in copies]
            only_variant = set(founders) == {origins.get(family, founders[0])}
            if only_variant == from_locus[sample]:
                break
        else:
            raise UsageError("no one recessive variant gives these cases in this pedigree; change --cases or --seed")
        sides |= drawn
        mutant[origins.setdefault(family, founders[0])] = True
    return Disease(affected, from_locus, mutant, sides)


def _choose_cases_from_locus(pedigree: Pedigree, settings: Simulation, rng: np.random.Generator) -> np.ndarray:
    """A rare recessive variant strikes in proportion to f or, on X, any son."""
    risk, who = pedigree.expected_f, "samples have related parents"
    if settings.x_linked:
        risk, who = 1.0 * (pedigree.male[pedigree.individual] & pedigree.is_child), "samples are sons"
    wanted, at_risk = settings.cases_from_locus, np.count_nonzero(risk)
    if wanted > at_risk:
        raise UsageError(
            f"{wanted} cases are due to the locus, but {at_risk} {who}; "
            f"lower --cases or --locus-share, or change {'--samples' if settings.x_linked else '--pedigrees'}"
        )
    return _choose(risk, wanted, rng)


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

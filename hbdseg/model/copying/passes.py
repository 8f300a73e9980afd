"""Li and Stephens's copying model over a panel's packed haplotypes. A vector's lanes are 16 haplotypes here.

Each model keeps a weight for each haplotype: the chance that the sample is copying it, given the calls so far. Inside
HBD the sample has one haplotype. Outside it has two, which share one set of weights: each is updated as if the other
drew its allele from the current prediction. That costs as much as one, and not the square.
"""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.lanes import add_up, aligned, as_precise, load, spread, store, where_bit
from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LANES
from hbdseg.compiled import helper, kernel

# The columns of what a pass gives for each call: its likelihood in either model, given the calls before it; and the
# chance, outside HBD, that a copied allele is ALT.
INSIDE, OUTSIDE, ALT_CHANCE = range(3)


class PanelCalls(NamedTuple):
    """Some of one sample's calls, in genome order. REF and ALT are the panel's."""

    row: np.ndarray  # int32, of the panel
    cm: np.ndarray  # float64, with the contigs laid far apart
    likelihoods: np.ndarray  # float32 (calls, 3), of hom-ref, het and hom-alt
    frequency: np.ndarray  # float32, of ALT in the panel
    damage: np.ndarray  # uint8, as in `PanelSites`

    def at(self, calls: slice | np.ndarray) -> "PanelCalls":
        return PanelCalls(*(np.ascontiguousarray(column[calls]) for column in self))


class Copying(NamedTuple):
    """How one sample copies the panel."""

    prior: np.ndarray  # float32, each haplotype's chance to be copied next; 0 in the last word's spare lanes
    switches_per_cm: float
    errors: np.ndarray  # float64 (kinds of damage, 2): the chance that a copied REF, or ALT, shows as the other
    strangers: float = 0.0  # the chance that, outside HBD, the other allele goes by its frequency alone


@helper
def genotype_chances(likelihoods: np.ndarray, call: int, partner_alt: float) -> tuple[float, float]:
    """A call's likelihood if one allele is REF and if it is ALT, given the chance that the other is ALT."""
    hom_ref, het, hom_alt = likelihoods[call, HOM_REF], likelihoods[call, HET], likelihoods[call, HOM_ALT]
    return hom_ref + partner_alt * (het - hom_ref), het + partner_alt * (hom_alt - het)


@helper
def _with_errors(if_ref: float, if_alt: float, ref_error: float, alt_error: float) -> tuple[float, float]:
    """From likelihoods by the allele that shows to those by the allele that is copied."""
    return if_ref + ref_error * (if_alt - if_ref), if_alt + alt_error * (if_ref - if_alt)


def copy_along(panel: np.ndarray, calls: PanelCalls, model: Copying, direction: int) -> np.ndarray:
    """float32 (calls, 3), going forward if `direction` is 1 and backward if it is -1."""
    out = np.empty((len(calls.row), 3), np.float32)
    _copy_along(panel, calls, model, direction, aligned(2, panel.shape[1]), out)
    return out


@kernel
def _copy_along(
    panel: np.ndarray, calls: PanelCalls, model: Copying, direction: int, room: np.ndarray, out: np.ndarray
) -> None:
    words, count, prior, zero = panel.shape[1], len(calls.row), model.prior, spread(np.float32(0))
    one_copy, two_copies = room[0], room[1]
    call = 0 if direction > 0 else count - 1
    carriers = zero
    for word in range(words if count else 0):
        weights = load(prior, word)
        store(one_copy, word, weights)
        store(two_copies, word, weights)
        carriers += where_bit(panel[calls.row[call], word], weights, zero)
    alt_inside = alt_outside = np.float64(add_up(carriers))

    for _ in range(count):
        following = min(max(call + direction, 0), count - 1)
        ref_error, alt_error = model.errors[calls.damage[call], 0], model.errors[calls.damage[call], 1]
        hom_ref, hom_alt = np.float64(calls.likelihoods[call, HOM_REF]), np.float64(calls.likelihoods[call, HOM_ALT])
        one_ref, one_alt = _with_errors(hom_ref, hom_alt, ref_error, alt_error)
        partner_alt = ref_error + alt_outside * (1 - ref_error - alt_error)
        partner_alt += model.strangers * (calls.frequency[call] - partner_alt)
        if_ref, if_alt = genotype_chances(calls.likelihoods, call, partner_alt)
        two_ref, two_alt = _with_errors(if_ref, if_alt, ref_error, alt_error)
        inside, outside = one_ref + alt_inside * (one_alt - one_ref), two_ref + alt_outside * (two_alt - two_ref)
        out[call, INSIDE], out[call, OUTSIDE], out[call, ALT_CHANCE] = inside, outside, alt_outside

        # One sweep weighs this call, lets the haplotypes switch, and sums the weights of the next site's carriers.
        switches = model.switches_per_cm * (abs(calls.cm[following] - calls.cm[call]) + 1e-5)
        stay = 1 / (1 + switches * (1 + switches / 2))  # near enough to exp(-switches), and quicker
        one_if_ref, one_if_alt = as_precise(stay * one_ref / inside, zero), as_precise(stay * one_alt / inside, zero)
        two_if_ref, two_if_alt = as_precise(stay * two_ref / outside, zero), as_precise(stay * two_alt / outside, zero)
        switched = as_precise(1 - stay, zero)
        one_total = one_carriers = two_total = two_carriers = zero
        row, next_row = np.uint64(calls.row[call]), np.uint64(calls.row[following])
        for word in range(words):
            here, there = panel[row, np.uint64(word)], panel[next_row, np.uint64(word)]
            arriving = load(prior, word) * switched
            one = load(one_copy, word) * where_bit(here, one_if_alt, one_if_ref) + arriving
            two = load(two_copies, word) * where_bit(here, two_if_alt, two_if_ref) + arriving
            store(one_copy, word, one)
            store(two_copies, word, two)
            one_total, one_carriers = one_total + one, where_bit(there, one_carriers + one, one_carriers)
            two_total, two_carriers = two_total + two, where_bit(there, two_carriers + two, two_carriers)
        alt_inside = np.float64(add_up(one_carriers) / add_up(one_total))
        alt_outside = np.float64(add_up(two_carriers) / add_up(two_total))
        call = following


@kernel
def sum_over_alt_alleles(panel: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """float32: for each haplotype, the sum of `values` over those of the `rows` where it has ALT."""
    sums = np.zeros(panel.shape[1] * LANES, np.float32)
    for call in range(len(rows)):
        value = spread(values[call])
        for word in range(panel.shape[1]):
            before = load(sums, word)
            store(sums, word, where_bit(panel[rows[call], word], before + value, before))
    return sums

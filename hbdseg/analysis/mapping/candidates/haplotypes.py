"""Whether the carriers of a region have one haplotype there."""

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.candidates.calls import SearchedCalls
from hbdseg.analysis.mapping.candidates.places import Searches

_COLUMNS = ["haplotype", "conflicts", "shared_start", "shared_end"]
_CONFLICTS_IF_SAME = 0.1  # wrong and missing calls; two different haplotypes conflict at about half of the sites
_FEWEST_SITES = 10
_CONFLICT_COST = 5  # agreeing sites that a conflict cancels, in finding the stretch that is shared
_SHARED_SITES, _SHARED_BP = 20, 500_000  # unrelated haplotypes often agree over less


def count_carriers(calls: SearchedCalls, searches: Searches, true_reference: bool) -> pd.DataFrame:
    """The carriers' genotypes at each record that passes FILTER."""
    calls = calls.rows(calls.passing)
    carriers, homozygous = searches.carriers[calls.search], calls.homozygous()
    commonest_alt = np.zeros(len(carriers), int)
    for allele in range(1, homozygous.max(initial=0) + 1):
        commonest_alt = np.maximum(commonest_alt, ((homozygous == allele) & carriers).sum(axis=1))
    others_alt, others_ref = (
        (has & ~carriers[..., None]).sum(axis=(1, 2)) for has in (calls.alleles > 0, calls.alleles == 0)
    )
    return pd.DataFrame(
        {
            "search": calls.search,
            "position": calls.position,
            "commonest_alt": commonest_alt,  # the most that are homozygous for any one ALT allele
            "any_alt": ((homozygous > 0) & carriers).sum(axis=1),
            "reference": ((homozygous == 0) & carriers).sum(axis=1),
            "missing": (calls.missing() & carriers).sum(axis=1),
            "reference_is_telling": (others_alt >= np.maximum(others_ref, 1)) & (not true_reference),
        }
    )


def compare_haplotypes(sites: pd.DataFrame, searches: Searches, merged: bool, true_reference: bool) -> pd.DataFrame:
    """A row for each search, from `count_carriers`. It is empty if too few sites can tell.

    Carriers conflict at a site where they are homozygous for different alleles. They agree at a site where they are
    homozygous for the same ALT allele or, without a `true_reference`, for a REF that is uncommon in the other samples.
    """
    sites = sites.drop_duplicates().sort_values(["search", "position"])
    reference = sites["reference"] + merged * sites["missing"]
    commonest = np.maximum(sites["commonest_alt"], reference)
    conflict = (sites["any_alt"] + reference - commonest > searches.strays[sites["search"]]).to_numpy()
    share_alt = sites["commonest_alt"] > np.maximum(reference, 1)
    share_reference = sites["reference_is_telling"] & (sites["reference"] > np.maximum(sites["commonest_alt"], 1))
    telling = conflict | (share_alt | share_reference).to_numpy()
    conflict, position = conflict[telling], sites["position"].to_numpy()[telling]
    bounds = np.searchsorted(sites["search"].to_numpy()[telling], np.arange(len(searches.table) + 1))
    rows = []
    for own, carriers in zip(map(slice, bounds[:-1], bounds[1:]), searches.carriers.sum(axis=1), strict=True):
        # In a file of carriers alone and without a reference, whatever they share is REF, so no site shows agreement.
        can_agree = true_reference or not conflict[own].all()
        can_tell = can_agree and carriers >= 2 and len(conflict[own]) >= _FEWEST_SITES
        rows.append(_verdict(conflict[own], position[own]) if can_tell else {})
    return pd.DataFrame(rows, columns=_COLUMNS)


def _verdict(conflict: np.ndarray, position: np.ndarray) -> dict[str, object]:
    # The stretch with the highest score runs from the lowest running total so far to the highest rise above it.
    total = np.append(0, np.cumsum(np.where(conflict, -_CONFLICT_COST, 1)))
    end = int((total - np.minimum.accumulate(total)).argmax())
    start = int(total[: end + 1].argmin())
    facts: dict[str, object] = {"haplotype": "different", "conflicts": round(conflict.mean(), 3)}
    same = conflict.mean() <= _CONFLICTS_IF_SAME
    if same or (total[end] - total[start] >= _SHARED_SITES and position[end - 1] - position[start] >= _SHARED_BP):
        facts |= {"haplotype": "same" if same else "partly"}
        facts |= {"shared_start": position[start] - 1, "shared_end": position[end - 1]}
    return facts

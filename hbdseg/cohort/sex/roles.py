"""Which contigs are autosomes and which are sex contigs, by their names, the user's word or their calls."""

import numpy as np

from hbdseg.calls.sites import Sites
from hbdseg.cohort import subset
from hbdseg.cohort.account import Account
from hbdseg.cohort.maps import contig_lengths, extents
from hbdseg.cohort.sex.contigs import find_sex_contigs
from hbdseg.cohort.sex.copies import het_share
from hbdseg.errors import DataError
from hbdseg.genome.contigs import Role, canonical, role, some
from hbdseg.settings import Settings
from hbdseg.tables.sample_sheet import SampleSheet

_SKIPPED_ROLES = {"Y": "Y, W or pseudoautosomal", "mitochondrial": "organelle", "unplaced": "unplaced contig"}


def analysed_contigs(groups: list[Sites], roles: list[Role], account: Account) -> tuple[list[int], list[int]]:
    """The autosomes and the sex contigs that have markers. The markers of all other contigs are counted as skipped."""
    counts = np.sum([np.diff(sites.first_site) for sites in groups], axis=0)
    for kind, count in zip(roles, counts.tolist(), strict=True):
        if kind in _SKIPPED_ROLES and count:
            account.skipped[_SKIPPED_ROLES[kind]] += count
    autosomes, sex_contigs = (np.flatnonzero((np.array(roles) == kind) & (counts > 0)) for kind in ("autosome", "X"))
    return autosomes.tolist(), sex_contigs.tolist()


def assign_roles(
    groups: list[Sites], contigs: list[str], human: bool, settings: Settings, account: Account
) -> list[Role]:
    names = {*contigs, *contig_lengths(groups)}
    roles = [role(name, human, names) for name in contigs]
    if settings.sex_contigs is not None:
        named = {canonical(name): name for name in settings.sex_contigs}
        if unknown := named.keys() - set(map(canonical, names)):
            raise DataError(
                f"{groups[0].name}: has no contig {some(named[key] for key in sorted(unknown))}; check --sex-contigs"
            )
        return [
            "X" if canonical(name) in named and kind != "Y" else kind for name, kind in zip(contigs, roles, strict=True)
        ]
    if not human:
        sites = subset.largest(groups)
        reach = extents([sites], contigs)
        judged = np.array([kind in ("autosome", "X") for kind in roles], bool)
        lengths = np.array([np.ptp(reach.get(name, (0, 0))) for name in contigs])
        found = find_sex_contigs(subset.genotype_counts(sites, sites.first_site)[judged], lengths[judged])
        traits: dict[Role, str] = {"X": "lacks heterozygotes there", "Y": "has no calls there"}
        for mask, (kind, trait) in zip(found, traits.items(), strict=True):
            if new := [contig for contig in np.flatnonzero(judged)[mask] if roles[contig] == "autosome"]:
                account.choose(f"contigs like {kind}", some(contigs[c] for c in new), f"one group of samples {trait}")
                for contig in new:
                    roles[contig] = kind
    return roles


def sex_with_two_copies(
    sites: Sites, contigs: list[str], autosomes: int, sheet: SampleSheet, human: bool, account: Account
) -> str:
    """Which sex has two copies of the sex contigs, which follow the `autosomes`: "female" for X, "male" for Z."""
    letters = {canonical(name)[-1:] for name in contigs[autosomes:]} & {"X", "Z"}
    if human or letters or autosomes == len(contigs):
        return "male" if letters == {"Z"} else "female"
    counts = subset.genotype_counts(sites, sites.first_site[[autosomes, -1]])
    sex = np.array(sheet.sex, object)[subset.members(sites)]
    males, females = (het_share(counts[0, sex == name].sum(axis=0)) for name in ("male", "female"))
    if {"male", "female"} <= set(sex):
        account.choose("sex chromosomes", "ZW" if males > females else "XY", "from the sheet's sexes and their hets")
        return "male" if males > females else "female"
    account.choose("sex chromosomes", "XY", "assumed; it decides only whether two copies are reported as female")
    return "female"

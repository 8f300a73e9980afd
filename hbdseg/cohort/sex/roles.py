"""Which contigs are autosomes and which are sex contigs, by their names, the user's word or their calls."""

from functools import partial
from itertools import compress, takewhile

import numpy as np

from hbdseg.calls.packed import LANES
from hbdseg.calls.sites import Sites
from hbdseg.cohort import subset
from hbdseg.cohort.account import Account
from hbdseg.cohort.maps import contig_lengths
from hbdseg.cohort.sex.contigs import find_sex_contigs, like_y
from hbdseg.cohort.sex.copies import het_share
from hbdseg.cohort.sex.hets import HetEvidence, Pieces
from hbdseg.errors import DataError
from hbdseg.genome.contigs import Role, canonical, role
from hbdseg.settings import Settings
from hbdseg.tables.sample_sheet import SampleSheet
from hbdseg.wording import some

_SKIPPED_ROLES = {"Y": "Y, W or pseudoautosomal", "mitochondrial": "organelle", "unplaced": "unplaced contig"}
_LEAST_SHARE_ON_X = 0.01  # of the markers
_BETWEEN_THE_SEXES = 0.3  # of the autosomes' heterozygosity: a sex that is listed alone is compared with this


def analysed_contigs(groups: list[Sites], roles: list[Role], account: Account) -> tuple[list[int], list[int]]:
    """The autosomes and the sex contigs that have markers. The markers of all other contigs are counted as skipped."""
    counts = np.sum([np.diff(sites.first_site) for sites in groups], axis=0)
    for kind, count in zip(roles, counts.tolist(), strict=True):
        if kind in _SKIPPED_ROLES and count:
            account.skipped[_SKIPPED_ROLES[kind]] += count
    autosomes, sex_contigs = (np.flatnonzero((np.array(roles) == kind) & (counts > 0)) for kind in ("autosome", "X"))
    return autosomes.tolist(), sex_contigs.tolist()


def assign_roles(
    groups: list[Sites], contigs: list[str], human: bool, sheet: SampleSheet, settings: Settings, account: Account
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
    if not human and roles.count("autosome") + roles.count("X") > 1:
        return _judge_by_calls(groups, contigs, roles, sheet, account)
    return roles


def _judge_by_calls(
    groups: list[Sites], contigs: list[str], roles: list[Role], sheet: SampleSheet, account: Account
) -> list[Role]:
    """The roles, with X or Y for each contig that is named like an autosome but is not inherited like one."""
    sites = subset.largest(groups)
    markers = np.diff(sites.first_site)
    autosomal, named = ((np.array(roles) == kind) & (markers > 0) for kind in ("autosome", "X"))
    pieces = Pieces.cut(sites.position, sites.first_site)
    counts = subset.genotype_counts(sites, pieces.first_site)
    evidence = HetEvidence(pieces, counts, partial(_genotypes_at, sites), autosomal)
    first_sample = sum(len(earlier.samples) for earlier in takewhile(lambda group: group is not sites, groups))
    listed_sex = [sheet.sex[first_sample + member] for member in subset.members(sites)]
    last = None if "X" in roles else _last_numbered(contigs, markers * autosomal)
    found = find_sex_contigs(evidence, listed_sex, autosomal | named, named, last)
    if found is None:
        return roles

    y = like_y(evidence.calls, found.one_copy) & autosomal
    x = found.like_x & autosomal & ~y
    who = f"{np.sum(found.one_copy > 0.5)} of the {len(listed_sex)} samples judged"
    for kind, mask, why in (
        ("X", x, f"{who} lack heterozygotes there, beyond what their inbreeding explains; see --sex-contigs"),
        ("Y", y, f"only the {who} that have one X have calls there"),
    ):
        if mask.any():
            account.choose(f"contigs like {kind}", some(compress(contigs, mask)), why)
    return ["Y" if is_y else "X" if is_x else kind for kind, is_x, is_y in zip(roles, x, y, strict=True)]


def _last_numbered(contigs: list[str], markers: np.ndarray) -> int | None:
    """The contig that PLINK's numbering would make X. Y and the mitochondrion follow it, but have few markers."""
    large = np.flatnonzero(markers > _LEAST_SHARE_ON_X * markers.sum())
    numbered = {int(key): int(contig) for contig in large if (key := canonical(contigs[contig])).isdecimal()}
    return numbered[max(numbered)] if numbered else None


def _genotypes_at(sites: Sites, rows: np.ndarray) -> np.ndarray:
    """The calls of the subset's members, as (rows, members)."""
    members, lanes = subset.members(sites), np.arange(LANES, dtype=np.uint32)
    genotypes = []
    for batch in (members[::LANES] // LANES).tolist():
        words = sites.read(batch).genotypes[rows, None]
        genotypes.append(((words >> lanes & 1) + 2 * (words >> (lanes + LANES) & 1)).astype(np.uint8))
    return np.hstack(genotypes)[:, : len(members)]


def sex_with_two_copies(
    sites: Sites, contigs: list[str], autosomes: int, sheet: SampleSheet, human: bool, account: Account
) -> str:
    """Which sex has two copies of the sex contigs, which follow the `autosomes`: "female" for X, "male" for Z."""
    letters = {canonical(name)[-1:] for name in contigs[autosomes:]} & {"X", "Z"}
    if human or letters or autosomes == len(contigs):
        return "male" if letters == {"Z"} else "female"
    counts = subset.genotype_counts(sites, sites.first_site[[0, autosomes, -1]])
    sex = np.array(sheet.sex, object)[subset.members(sites)]
    if {"male", "female"} <= set(sex) or (autosomes and any(sex)):
        males, females = (_kept_hets(counts[:, sex == name]) for name in ("male", "female"))
        account.choose("sex chromosomes", "ZW" if males > females else "XY", "from the sheet's sexes and their hets")
        return "male" if males > females else "female"
    account.choose("sex chromosomes", "XY", "assumed; it decides only whether two copies are reported as female")
    return "female"


def _kept_hets(counts: np.ndarray) -> float:
    """Heterozygosity on the sex contigs over that on the autosomes. `counts` is (2, samples, 3), autosomes first."""
    if not counts.size:
        return _BETWEEN_THE_SEXES
    on_autosomes, on_sex_contigs = het_share(counts.sum(axis=1))
    return float(on_sex_contigs / (on_autosomes or 1))

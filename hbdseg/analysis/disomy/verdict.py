"""One trio, from its calls to what is said of it."""

from dataclasses import dataclass, field

import numpy as np

from hbdseg.analysis.disomy.checks import ROLES, Status, contradiction, resolution_bp
from hbdseg.analysis.disomy.evidence import weigh_calls
from hbdseg.analysis.disomy.inheritance import OTHER_PARENT, mendelian, pattern_numbers
from hbdseg.analysis.disomy.stretches import Stretch, decode, find_stretches
from hbdseg.analysis.disomy.trio_calls import CHILD, FATHER, MOTHER, TrioCalls
from hbdseg.pipeline.plan import Plan

_FEWEST_MARKERS = 50
_COARSE_BP = 20e6  # with a worse resolution, a disomy of a whole short chromosome is easily missed
_MANY_ERRORS = 0.05
_SEX_OF = {FATHER: "male", MOTHER: "female"}
_ORIGINS = {FATHER: "paternal", MOTHER: "maternal"}


@dataclass
class TrioVerdict:
    status: Status
    notes: list[str]  # whole sentences
    searched: bool = False
    stretches: list[Stretch] = field(default_factory=list)  # the sure ones
    markers: int = 0
    mendel_errors: float = np.nan
    resolution_bp: float = np.nan

    def origin(self, parent: int) -> str:
        """Maternal or paternal, by the parents' calls if those show that they were swapped."""
        return _ORIGINS[OTHER_PARENT[parent] if self.status is Status.SWAPPED else parent]


def judge_trio(names: list[str], calls: TrioCalls, listed_sex: list[str | None], plan: Plan) -> TrioVerdict:
    markers = len(calls.position)
    if markers < _FEWEST_MARKERS:
        note = f"Only {markers} markers have calls in all three and vary among them, which is too few to search."
        return TrioVerdict(Status.TOO_FEW_MARKERS, [note], markers=markers)
    evidence = weigh_calls(calls)
    for_pedigree, inherited = decode(calls, evidence, plan.maps)
    status, notes = _check_sexes(names, calls.sex, listed_sex)
    verdict = TrioVerdict(status, notes, markers=markers, mendel_errors=_mendel_errors(calls, []))
    if wrong := contradiction(names, calls, evidence, for_pedigree):
        verdict.status, verdict.notes = wrong.status, [wrong.note, *notes, "No disomy was looked for."]
        return verdict

    stretches = find_stretches(calls, evidence.first_marker, inherited)
    verdict.searched, verdict.stretches = True, [stretch for stretch in stretches if stretch.sure]
    verdict.mendel_errors = _mendel_errors(calls, verdict.stretches)
    verdict.notes += filter(None, (_doubt(stretch, plan.contigs) for stretch in stretches))
    if verdict.mendel_errors > _MANY_ERRORS:
        cause = "the files may cover different targets" if calls.presumed_hom_ref else "the calls may be poor"
        verdict.notes.append(
            f"{verdict.mendel_errors:.0%} of the markers break Mendel's laws, so {cause}, and a disomy may be missed."
        )
    verdict.resolution_bp = resolution_bp(calls, evidence.first_marker)
    if not verdict.resolution_bp <= _COARSE_BP:
        verdict.status = Status.TOO_FEW_MARKERS if status is Status.FITS else status
        missed = f"under about {verdict.resolution_bp / 1e6:.0f} Mb" if verdict.resolution_bp > 0 else "of any length"
        verdict.notes.append(f"Few markers tell the parents apart, so a disomy {missed} would mostly be missed.")
    return verdict


def _mendel_errors(calls: TrioCalls, stretches: list[Stretch]) -> float:
    """The share of the markers outside these stretches that two parents cannot explain."""
    outside = np.ones(len(calls.position), bool)
    for stretch in stretches:
        outside[stretch.markers] = False
    return np.count_nonzero(outside & ~mendelian()[pattern_numbers(calls.genotypes)]) / max(outside.sum(), 1)


def _check_sexes(names: list[str], seen: list[str | None], listed: list[str | None]) -> tuple[Status, list[str]]:
    unexpected = [parent for parent, sex in _SEX_OF.items() if seen[parent] not in (sex, None)]
    if len(unexpected) == 2:
        status = Status.SWAPPED
        notes = [
            f"The parents are swapped: the calls of the father {names[FATHER]} look female, and those of the mother "
            f"{names[MOTHER]} male. Maternal and paternal here follow the calls."
        ]
    else:
        status = Status.FITS
        notes = [f"The calls of the {ROLES[one]} {names[one]} look {seen[one]}." for one in unexpected]
    for parent, sex in _SEX_OF.items():
        if seen[parent] is None and listed[parent] not in (sex, None):
            notes.append(f"The {ROLES[parent]} {names[parent]} is listed as {listed[parent]}.")
    if seen[CHILD] and listed[CHILD] not in (seen[CHILD], None):
        notes.append(f"The calls of {names[CHILD]} look {seen[CHILD]}, but it is listed as {listed[CHILD]}.")
    return status, notes


def _doubt(stretch: Stretch, contigs: list[str]) -> str | None:
    place = f"{contigs[stretch.contig]}:{stretch.start + 1:,}-{stretch.end:,}"
    if not stretch.sure:
        kind = "a deletion" if stretch.kind == "deletion" else f"{stretch.kind}disomy"
        return f"{place} looks like {kind}, but is too short or has too few markers to be reported."
    if stretch.kind != "hetero" and not stretch.depth_is_clear:
        cause = "there are no depths" if np.isnan(stretch.depth) else "depth varies too much"
        return f"In {place} {cause} to tell isodisomy from a deletion."
    return None

"""Whether a genome is human, and on which build, from its header or from how far its markers reach."""

import math
import re
from collections.abc import Mapping
from typing import Any

from hbdseg.genome.contigs import HUMAN_CHROMOSOMES, canonical, highest_number

Extents = dict[str, tuple[int, int]]  # each contig's first and last marker

BUNDLED_BUILDS = ("GRCh37", "GRCh38")

# fmt: off
LENGTHS = {build: dict(zip(HUMAN_CHROMOSOMES, lengths, strict=True)) for build, lengths in {
    "GRCh37": (
        249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022,
        141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753,
        81195210, 78077248, 59128983, 63025520, 48129895, 51304566, 155270560, 59373566,
    ),
    "GRCh38": (
        248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636,
        138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345,
        83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895, 57227415,
    ),
    "NCBI36": (
        247249719, 242951149, 199501827, 191273063, 180857866, 170899992, 158821424, 146274826,
        140273252, 135374737, 134452384, 132349534, 114142980, 106368585, 100338915, 88827254,
        78774742, 76117153, 63811651, 62435964, 46944323, 49691432, 154913754, 57772954,
    ),
    "T2T-CHM13": (
        248387328, 242696752, 201105948, 193574945, 182045439, 172126628, 160567428, 146259331,
        150617247, 134758134, 135127769, 133324548, 113566686, 101161492, 99753195, 96330374,
        84276897, 80542538, 61707364, 66210255, 45090682, 51324926, 154259566, 62460029,
    ),
}.items()}
# fmt: on

# The short arms of the acrocentric chromosomes have no sequence, so no marker lies before these positions.
_FIRST_BASE = {
    "GRCh37": {"13": 19.0e6, "14": 19.0e6, "15": 20.0e6, "21": 9.4e6, "22": 16.0e6},
    "GRCh38": {"13": 16.0e6, "14": 16.0e6, "15": 17.0e6, "21": 5.0e6, "22": 10.5e6},
    "NCBI36": {"13": 17.9e6, "14": 18.0e6, "15": 18.2e6, "21": 9.7e6, "22": 14.4e6},
}
_OTHER_NAMES = {
    "GRCh37": r"GRCh37|hg19|hs37|\bb37|g1k_v37|(NCBI|build) ?37",
    "GRCh38": r"GRCh38|hg38|hs38|\bb38|(NCBI|build|assembly) ?38",
    "NCBI36": r"GRCh36|hg18|\bb36|(NCBI|build) ?36",
    "T2T-CHM13": r"CHM13|\bhs1\b",
}
_IN_DOUBT = "only a little better than"
_USUAL_GAP_BP = 300_000  # from a whole human chromosome's last marker to its end
_EXCERPT_SHARE = 0.1  # of human chromosomes whose markers stop anywhere
_IMPOSSIBLE_ODDS = 1e-5  # not 0, since an array may have a misplaced marker
_SHORT_ARM_ODDS, _SHORT_ARM_BP = 10, 7e6
_RARE_BUILD_ODDS = 0.02
_HUMAN_ODDS = 80  # one chromosome passes only if it ends within about 150 kb of a human one
_CLEAR_ODDS = 10
_LARGEST_INT32 = 2**31 - 1


def identify_build(contig_lengths: dict[str, int], extents: Extents) -> tuple[str | None, str]:
    """The genome's build if it is one of BUNDLED_BUILDS, else None, and the reason. A length of 0 is unknown."""
    build, why = _human_build(contig_lengths, extents)
    if build is None or build in BUNDLED_BUILDS:
        return build, why
    return None, f"{why}, for which no map is bundled"


def is_human(contig_lengths: dict[str, int], extents: Extents) -> bool:
    """Whether the genome is on any human build, with a bundled map or without."""
    return _human_build(contig_lengths, extents)[0] is not None


def named_builds(text: str) -> list[str]:
    """The human builds that a text mentions by any of their names, such as hg19 or GRCh37.p13."""
    return [build for build, names in _OTHER_NAMES.items() if re.search(names, text, re.I)]


def named_build(text: str) -> str | None:
    return next(iter(named_builds(text)), None)


def build_of_run(run: Mapping[str, Any]) -> str | None:
    """The human build that a run.json shows beyond doubt: that of --build, or else the one that was found."""
    if stated := run.get("settings", {}).get("build"):
        return named_build(stated)
    for choice in run.get("choices", []):
        if choice["what"] == "build" and _IN_DOUBT not in choice["why"]:
            return named_build(choice["why"])  # which also names a build that has no bundled map
    return None


def build_of_lengths(contig_lengths: dict[str, int]) -> str | None:
    """The human build that most of these lengths are those of."""
    stated = {human_key(name): length for name, length in contig_lengths.items() if length > 0}
    for build, lengths in LENGTHS.items():
        shared = lengths.keys() & stated.keys()
        if sum(stated[key] == lengths[key] for key in shared) > len(shared) / 2:
            return build
    return None


def true_lengths(contig_lengths: dict[str, int], extents: Extents) -> dict[str, int]:
    """The header's lengths, without placeholders: all equal, 1, the largest integer, or PLINK's last marker + 1."""
    lengths = {name: length for name, length in contig_lengths.items() if 1 < length < _LARGEST_INT32 - 2}
    all_equal = len(lengths) > 1 and len(set(lengths.values())) == 1
    # Markers may have been removed since PLINK wrote the header, so a few such contigs give it away.
    marked = [name for name in extents if name in lengths]
    from_markers = sum(lengths[name] - extents[name][1] in (0, 1) for name in marked)
    return {} if all_equal or from_markers > len(marked) / 25 else lengths


def human_key(name: str) -> str:
    """The canonical name of a human contig, where PLINK's 23 is X."""
    key = canonical(name)
    return "X" if key == "23" else key


def _human_build(contig_lengths: dict[str, int], extents: Extents) -> tuple[str | None, str]:
    if build := build_of_lengths(contig_lengths):
        return build, f"the header's contig lengths are those of {build}"
    if any(human_key(name) in HUMAN_CHROMOSOMES for name in true_lengths(contig_lengths, extents)):
        return None, "the header's contig lengths are not those of a human build"
    return _build_from_extents({human_key(name): extent for name, extent in extents.items()})


def _build_from_extents(extents: Extents) -> tuple[str | None, str]:
    if highest_number(extents) > 26:
        return None, "there are more chromosomes than in a human genome"
    (odds, build), (next_odds, runner_up), *_ = sorted(((_log_odds(b, extents), b) for b in LENGTHS), reverse=True)
    if odds < math.log(_HUMAN_ODDS):
        return None, "neither contig lengths nor the markers' extent show a human build"
    if odds - next_odds < math.log(_CLEAR_ODDS):
        return build, f"the markers' extent is human, and fits {build} {_IN_DOUBT} {runner_up}"
    return build, f"the markers' extent fits {build}"


def _log_odds(build: str, extents: Extents) -> float:
    """How much better the markers' extent fits this build than a genome whose chromosomes could end anywhere."""
    total = 0.0 if build in BUNDLED_BUILDS else math.log(_RARE_BUILD_ODDS)
    for key in HUMAN_CHROMOSOMES[:-1]:  # markers on Y stop far from its end
        if key not in extents:
            continue
        (first, last), length = extents[key], LENGTHS[build][key]
        if last > length:
            odds = _IMPOSSIBLE_ODDS
        else:
            density = _USUAL_GAP_BP / (length - last + _USUAL_GAP_BP) ** 2
            odds = _EXCERPT_SHARE + (1 - _EXCERPT_SHARE) * density * length
        first_base = _FIRST_BASE.get(build, {}).get(key)
        if first_base and first > 1:  # a gVCF starts at 1, and PLINK puts unplaced markers at 0
            if first < first_base:
                odds *= _IMPOSSIBLE_ODDS
            elif first < first_base + _SHORT_ARM_BP:
                odds *= _SHORT_ARM_ODDS
        total += math.log(odds)
    return total

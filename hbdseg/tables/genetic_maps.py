"""A user's genetic map, from files or from a .bim, and checks that it suits the genotypes."""

import logging
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genome.builds import BUNDLED_BUILDS, LENGTHS, Extents, human_key, identify_build, true_lengths
from hbdseg.genome.genetic_map import ContigMap, bundled_map
from hbdseg.tables.map_files import read_map_points
from hbdseg.wording import some

log = logging.getLogger(__name__)

# Whole genomes run from about 0.1 cM/Mb (wheat, conifers) to 350 (yeast), and mammals in Morgans give 0.005-0.02.
_LEAST_CM_PER_MB, _MOST_CM_PER_MB = 0.03, 2000
_TELLING_BP = 20e6  # a shorter stretch can truly be that cold
_TELLING_POINTS = 10


def read_map(path: Path, contigs: Sequence[str]) -> dict[str, ContigMap]:
    """The maps in a file or folder, under the names in `contigs`. A contig that has none is left out."""
    maps = {name: ContigMap(bp, cm) for name, (bp, cm) in read_map_points(Path(path), contigs).items()}
    maps = {name: one for name, one in maps.items() if one.cm[-1] > one.cm[0] and one.bp[-1] > one.bp[0]}
    if not maps:
        raise DataError(
            f"{path}: the genetic positions are all zero or never rise; give a real map, or --genetic-map uniform"
        )
    bp = sum(int(one.bp[-1] - one.bp[0]) for one in maps.values())
    cm = sum(float(one.cm[-1] - one.cm[0]) for one in maps.values())
    if problem := _unit_problem(bp, cm):
        raise DataError(f"{path}: the map has {cm:.3g} cM in {bp / 1e6:.3g} Mb, so {problem}")
    return maps


def _unit_problem(bp: float, cm: float) -> str | None:
    rate = cm / bp * 1e6
    if rate < _LEAST_CM_PER_MB and bp >= _TELLING_BP:
        return "it seems to be in Morgans; multiply its genetic positions by 100"
    if rate > _MOST_CM_PER_MB:
        return "its columns cannot be base pairs and centimorgans; check their order and units"
    return None


def map_from_markers(bp: np.ndarray, cm: np.ndarray) -> ContigMap | None:
    """The map in one contig's .bim column, or None if that is empty, mostly zero, falling, or not in cM."""
    order = np.lexsort((cm, bp))
    bp, cm = np.asarray(bp)[order], np.asarray(cm, np.float64)[order]
    known = np.isfinite(cm) & (cm != 0) & (bp > 0)  # PLINK writes 0 for unknown
    if known.sum() < max(2, len(bp) / 2):
        return None
    bp, cm = bp[known], cm[known]
    in_order = _longest_rise(cm)  # arrays' own maps have the odd marker out of order
    if len(in_order) < 0.9 * len(cm):
        return None
    bp, cm = bp[in_order], cm[in_order]
    if bp[-1] == bp[0] or cm[-1] == cm[0] or _unit_problem(bp[-1] - bp[0], cm[-1] - cm[0]):
        return None
    return ContigMap(bp, cm)


def _longest_rise(values: np.ndarray) -> np.ndarray:
    """The indices of a longest subsequence that never falls."""
    if (np.diff(values) >= 0).all():
        return np.arange(len(values))
    lowest_ends: list[float] = []  # of the subsequences of each length
    lengths = []
    for value in values.tolist():
        lengths.append(length := bisect_right(lowest_ends, value))
        lowest_ends[length : length + 1] = [value]
    kept: list[int] = []
    for index in reversed(range(len(values))):
        if lengths[index] == len(lowest_ends) - 1 - len(kept):
            kept.append(index)
    return np.array(kept[::-1])


def check_map(maps: Mapping[str, ContigMap], contig_lengths: dict[str, int], extents: Extents, path: Path) -> None:
    """Refuse a map that is evidently for another build or species, and warn of one that covers too little."""
    build, _ = identify_build(contig_lengths, extents)
    lengths = true_lengths(contig_lengths, extents)
    remedy = f"leave out --genetic-map to use the bundled {build} map" if build else "give one for this assembly"
    if build and (other := _bundled_build_of(maps)) not in (build, None):
        raise DataError(f"{path}: this map is for {other}, but the genotypes are on {build}; {remedy}")
    for name, one in maps.items():
        length = lengths.get(name) or (build and LENGTHS[build].get(human_key(name)))
        if length and one.bp[-1] > length + 1:
            raise DataError(
                f"{path}: the map of {name} runs to {int(one.bp[-1]):,}, past the contig's end at {length:,}, "
                f"so it is for another build or species; {remedy}"
            )
    partial = [
        name
        for name, one in maps.items()
        if name in extents and max(one.bp[0] - extents[name][0], extents[name][1] - one.bp[-1]) > one.end_bp
    ]
    if partial:
        log.warning("%s covers only part of %s; the rest is given the map's mean rate", path, some(partial))


def _bundled_build_of(maps: Mapping[str, ContigMap]) -> str | None:
    """Most human maps have their points at HapMap's SNPs, whose positions differ between the builds."""
    shared = dict.fromkeys(BUNDLED_BUILDS, 0)
    for build in BUNDLED_BUILDS:
        for name, one in maps.items():
            if bundled := bundled_map(build).get(human_key(name)):
                nearest = np.searchsorted(one.bp, bundled.bp).clip(max=len(one.bp) - 1)
                shared[build] += int(np.count_nonzero(one.bp[nearest] == bundled.bp))
    fewer, more = sorted(shared, key=shared.__getitem__)
    return more if shared[more] >= _TELLING_POINTS + 5 * shared[fewer] else None

"""Choosing the build and each contig's genetic map, and cutting the genome into the spans that are analysed."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from hbdseg.calls.sites import Sites
from hbdseg.cohort.account import Account
from hbdseg.errors import DataError
from hbdseg.genome.builds import LENGTHS, Extents, build_of_lengths, human_key, identify_build, is_human, true_lengths
from hbdseg.genome.genetic_map import ContigMap, bundled_map, uniform_map
from hbdseg.genome.regions import Regions
from hbdseg.genome.windows import LONG_GAP_BP, Span
from hbdseg.settings import Settings
from hbdseg.tables.genetic_maps import check_map, map_from_markers, read_map
from hbdseg.wording import some

LONGEST_MAP_CM = 100_000
_HARMLESS_OVERRUN = 0.01  # of a contig's length


def contig_lengths(groups: list[Sites]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for sites in groups:
        for scan in sites.scans:
            for name, length in scan.contig_lengths.items():
                lengths[name] = max(length, lengths.get(name, 0))
    return lengths


def extents(groups: list[Sites], contigs: list[str]) -> Extents:
    found: Extents = {}
    for sites in groups:
        present = np.flatnonzero(np.diff(sites.first_site))
        firsts, lasts = sites.position[sites.first_site[present]], sites.position[sites.first_site[present + 1] - 1]
        for contig, first, last in zip(present.tolist(), firsts.tolist(), lasts.tolist(), strict=True):
            low, high = found.get(contigs[contig], (first, last))
            found[contigs[contig]] = min(low, first), max(high, last)
    return found


def choose_build(
    groups: list[Sites], contigs: list[str], settings: Settings, account: Account
) -> tuple[str | None, bool]:
    """The build with a bundled map, if any, and whether the genome is human."""
    if settings.build == "none":
        return None, False
    expected, witness = settings.build, "--build says"
    for scan in (scan for sites in groups for scan in sites.scans):
        stated = build_of_lengths(scan.contig_lengths)
        if stated and expected and stated != expected:
            raise DataError(f"{scan.name}: its header is that of {stated}, but {witness} {expected}; use one build")
        if stated and not expected:
            expected, witness = stated, f"{scan.name} is on"
    if settings.build:
        return settings.build, True
    lengths, reach = contig_lengths(groups), extents(groups, contigs)
    build, why = identify_build(lengths, reach)
    account.choose("build", build or "none", why)
    return build, is_human(lengths, reach)


def choose_maps(
    groups: list[Sites], contigs: list[str], build: str | None, settings: Settings, account: Account
) -> tuple[list[ContigMap], bool]:
    """A map for each contig, and whether they are merely uniform."""
    for sites in groups:
        _refuse_markers_past_ends(sites, contigs, build)
    maps: dict[str, ContigMap] = {}
    if settings.genetic_map not in (None, "uniform"):
        path = Path(str(settings.genetic_map))
        maps = read_map(path, contigs)
        check_map(maps, contig_lengths(groups), extents(groups, contigs), path)
    elif settings.genetic_map is None and settings.cm_per_mb is None:
        if maps := _marker_maps(groups, contigs):
            account.choose("genetic map", "the markers' own cM", "the PLINK file has them")
        elif build:
            bundled = bundled_map(build)
            maps = {name: bundled[human_key(name)] for name in contigs if human_key(name) in bundled}
            account.choose("genetic map", f"bundled {build}", "no --genetic-map was given")
        else:
            account.choose("genetic map", "1 cM/Mb", "no map is bundled for this genome; see --genetic-map")

    rate = settings.cm_per_mb or 1.0
    if maps and (lacking := [name for name in contigs if name not in maps]):
        cm, bp = np.sum([(np.ptp(one.cm), np.ptp(one.bp)) for one in maps.values()], axis=0)
        rate = settings.cm_per_mb or float(cm / bp * 1e6)
        account.choose(f"genetic map of {some(lacking)}", f"{rate:.3g} cM/Mb", "the map lacks it")
    uniform = uniform_map(rate)
    return [maps.get(name, uniform) for name in contigs], not maps


def _refuse_markers_past_ends(sites: Sites, contigs: list[str], build: str | None) -> None:
    """Such a marker would stretch the map. It is not skipped, since the other positions may be just as wrong."""
    reach = extents([sites], contigs)
    declared = true_lengths(contig_lengths([sites]), reach)
    for contig, name in enumerate(contigs):
        length, witness = declared.get(name), "the header"
        if not length and build and human_key(name) in LENGTHS[build]:
            # An array may keep a few positions of an earlier build, which do no harm.
            length, witness = max(lengths[human_key(name)] for lengths in LENGTHS.values()), "any human build"
        if length and name in reach and reach[name][1] > length * (1 + _HARMLESS_OVERRUN) + 1:
            count = np.count_nonzero(sites.position[sites.first_site[contig] : sites.first_site[contig + 1]] > length)
            others = f", as are {count - 1:,} more" if count > 1 else ""
            raise DataError(
                f"{sites.name}: the marker at {name}:{reach[name][1]:,} is past the {length:,} bases that {witness} "
                f"gives {name}{others}; check that the file is all on one assembly, or --exclude such markers"
            )


def _marker_maps(groups: list[Sites], contigs: list[str]) -> dict[str, ContigMap]:
    maps: dict[str, ContigMap] = {}
    for sites in groups:
        if any(scan.has_column("cm") for scan in sites.scans):
            cm = sites.pick(sites.stored("cm"))
            for name, first, end in zip(contigs, sites.first_site[:-1], sites.first_site[1:], strict=True):
                if name not in maps and (one := map_from_markers(sites.position[first:end], cm[first:end])):
                    maps[name] = one
    return maps


def find_spans(
    groups: list[Sites], contigs: list[str], regions: Regions | None, excluded: Regions | None
) -> list[Span]:
    """Each contig from its first marker to its last, cut at every excluded region and long gap between regions.

    Short gaps between regions are bridged, so that a file of capture targets does not cut segments into exons.
    """
    reach = extents(groups, contigs)
    spans = []
    for contig, name in enumerate(contigs):
        cuts = [excluded.intervals(name)[:, 0]] if excluded else []
        if regions:
            starts, ends = regions.intervals(name).T
            cuts.append(ends[:-1][starts[1:] - ends[:-1] >= LONG_GAP_BP])
        if not any(map(len, cuts)):
            spans.append(Span(contig, reach[name][0] - 1, reach[name][1]))
            continue
        parts = [sites.position[sites.first_site[contig] : sites.first_site[contig + 1]] for sites in groups]
        position = np.sort(np.concatenate(parts), kind="stable")
        bounds = np.unique([0, len(position), *np.searchsorted(position, np.concatenate(cuts), "right")])
        spans += [Span(contig, int(position[first]) - 1, int(position[end - 1])) for first, end in pairwise(bounds)]
    return spans


def refuse_overlong(spans: list[Span], maps: list[ContigMap], name: str) -> None:
    ends = (maps[span.contig].to_cm(span[1:]) for span in spans)
    if (cm := sum(last - first for first, last in ends)) > LONGEST_MAP_CM:
        raise DataError(f"{name}: its map has {cm:,.0f} cM, past the limit of {LONGEST_MAP_CM:,}; check --cm-per-mb")

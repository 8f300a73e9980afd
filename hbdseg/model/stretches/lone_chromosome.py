"""Chromosomes with more HBD than a sample's other chromosomes make likely, as after uniparental isodisomy.

The other chromosomes give the number and the mean length of the segments that its parents' kinship makes. From those
follows how many stretches like this one its genome should have. docs/disomy.md has the formulas.
"""

from typing import NamedTuple

import numpy as np

from hbdseg.genome.windows import Grid

# Before the other chromosomes are seen: the segments in a genome, and one imagined segment's length.
_USUAL_SEGMENTS, _USUAL_CM = 0.3, 10.0
_TAIL = 3  # lengths mix loops of all sizes, so their tail is not exponential but falls off as a power
_RARE = 0.015  # stretches expected in a genome
_WHOLE_SHARE, _RARE_WHOLE = 0.9, 0.6  # a lenient limit, since a whole chromosome is the usual isodisomy
_SHORTEST_CM, _SHORTEST_BP, _SHORTEST_CHROMOSOME_CM = 10.0, 10e6, 25.0
_NEAR_AN_END_BP = 1e6
_FEWEST_OTHERS = 3


class _Kinship(NamedTuple):
    """What the other chromosomes show, for each segment's sample and chromosome."""

    segments: np.ndarray  # in the whole genome
    mean_cm: np.ndarray
    share: np.ndarray  # of the genome


def like_disomy(found: dict[str, np.ndarray], cm: np.ndarray, grid: Grid, autosomes: int) -> np.ndarray:
    """The long segments of such chromosomes. A segment whose `cm` is 0 does not count."""
    contig, bp = found["contig"], (found["end"] - found["start"]) * (cm > 0)
    lengths = np.bincount(grid.contig, grid.cm)
    first, last = np.searchsorted(grid.contig, contig), np.searchsorted(grid.contig, contig, "right") - 1
    at_start = found["start"] - grid.start[first] < _NEAR_AN_END_BP
    at_end = grid.end[last] - found["end"] < _NEAR_AN_END_BP
    _, chromosome = np.unique(found["sample"] * len(lengths) + contig, return_inverse=True)

    def on_chromosome(values: np.ndarray) -> np.ndarray:
        return np.bincount(chromosome, values)[chromosome]

    def elsewhere(values: np.ndarray) -> np.ndarray:
        autosomal = values * (contig < autosomes) * (cm > 0)
        return np.bincount(found["sample"], autosomal)[found["sample"]] - on_chromosome(autosomal)

    genome_cm = max(lengths[:autosomes].sum(), 1)
    other_cm = np.maximum(genome_cm - lengths[contig] * (contig < autosomes), 1)
    # A segment that its contig's end cuts short would have gone on, so there it counts as not having ended.
    mean_cm = (elsewhere(cm) + _USUAL_CM) / (elsewhere(1 - at_start / 2 - at_end / 2) + 1)
    segments = elsewhere(np.ones(len(cm))) * genome_cm / other_cm + _USUAL_SEGMENTS
    kinship = _Kinship(segments, mean_cm, elsewhere(cm) / other_cm + _USUAL_SEGMENTS * _USUAL_CM / genome_cm)

    too_long = (cm >= _SHORTEST_CM) & (_expected_so_long(kinship, cm, at_start | at_end, lengths[:autosomes]) < _RARE)
    whole = (on_chromosome(cm) >= _WHOLE_SHARE * lengths[contig]) & (lengths[contig] >= _SHORTEST_CHROMOSOME_CM)
    whole[whole] = _expected_whole(kinship.share[whole], mean_cm[whole], lengths[:autosomes]) < _RARE_WHOLE
    stands_out = (on_chromosome(too_long | whole) > 0) & (on_chromosome(bp) >= _SHORTEST_BP)
    return stands_out & (bp >= _SHORTEST_BP / 2) & (autosomes - (contig < autosomes) >= _FEWEST_OTHERS)


def _expected_so_long(kinship: _Kinship, cm: np.ndarray, terminal: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The segments of at least these lengths that a genome should have: anywhere, or at a chromosome's end."""
    falling = 1 + cm / (_TAIL * kinship.mean_cm)
    anywhere = kinship.segments * falling ** -(_TAIL + 1)
    ends = 2 * np.maximum(len(lengths) - np.searchsorted(np.sort(lengths), cm), 1)
    return np.where(terminal, np.minimum(anywhere, ends * kinship.share * falling**-_TAIL), anywhere)


def _expected_whole(share: np.ndarray, mean_cm: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The chromosomes that should be HBD throughout. Selfed lines have many, as have inbred animals on scaffolds."""
    counted = lengths[lengths >= _SHORTEST_CM]
    return share * np.exp(-counted / mean_cm[:, None]).sum(axis=1)

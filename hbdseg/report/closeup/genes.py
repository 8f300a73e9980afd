"""The genes under a close-up: a tick for each and, in lanes below, as many names as there is room for."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from hbdseg.genome.annotation import Annotation
from hbdseg.report.places import Place
from hbdseg.report.style import MUTED, SMALL_PRINT, fill_boxes, literal

LETTERS_ACROSS = 80  # capitals in small print that fit across a panel
LISTED = "#7a2fa8"  # the colour of the genes of --gene-list

_MOST_LANES = 12
_MOST_NAMED = 150  # among more genes, only the listed ones are named


class _ShownGene(NamedTuple):
    name: str
    start: int
    end: int
    listed: bool


class _GeneLabel(NamedTuple):
    gene: _ShownGene
    lane: int
    middle: float  # in base pairs


class GeneLanes:
    """The genes of a place, with names for those in `focus` and for those of the user's list."""

    def __init__(self, annotation: Annotation, place: Place, focus: Place) -> None:
        self._annotation, self._place = annotation, place
        starts, ends, names = annotation.genes.on(place.contig)
        inside = (starts < place.end) & (ends > place.start)
        self._genes = [
            _ShownGene(name, max(start, place.start), min(end, place.end), name in (annotation.panel or ()))
            for name, start, end in zip(*(column[inside].tolist() for column in (names, starts, ends)), strict=True)
        ]
        others = [gene for gene in self._genes if not gene.listed and gene.start < focus.end and gene.end > focus.start]
        listed = [gene for gene in self._genes if gene.listed]
        self._labels = self._lay_out(listed + (others if len(others) <= _MOST_NAMED else []))
        self._tick_lanes = int(len(self._labels) < len(self._genes))  # ticks add nothing if all are named
        self.lanes = self._tick_lanes + max((label.lane + 1 for label in self._labels), default=0)

    def _lay_out(self, genes: list[_ShownGene]) -> list[_GeneLabel]:
        """Put each gene, with its name over it, in the first lane that has room, if any has."""
        place, labels = self._place, []
        taken: list[list[tuple[float, float]]] = [[] for _ in range(_MOST_LANES)]
        for gene in genes:
            half = (len(literal(gene.name)) + 1) * (place.end - place.start) / LETTERS_ACROSS / 2
            middle = min(max((gene.start + gene.end) / 2, place.start + half), place.end - half)
            left, right = min(gene.start, middle - half), max(gene.end, middle + half)
            for lane, others in enumerate(taken):
                if all(right <= other_left or left >= other_right for other_left, other_right in others):
                    others.append((left, right))
                    labels.append(_GeneLabel(gene, lane, middle))
                    break
        return labels

    def notes(self) -> list[str]:
        """Sentences for the figure's footnote."""
        if not self._genes:
            return []
        note = f"Genes ({literal(self._annotation.gene_source or '', 40)}): {len(self._genes):,}"
        if self._tick_lanes:
            note += f", of which {len(self._labels):,} are named" if self._labels else "; zoom in for their names"
        if self._annotation.panel is None:
            return [f"{note}."]
        return [f"{note}.", f"Of your list, in purple: {sum(gene.listed for gene in self._genes):,}."]

    def draw(self, axes: Axes) -> None:
        """On axes that count lanes from the top down."""
        placed = [(gene, 0.2, 0.8) for gene in self._genes] * self._tick_lanes
        for gene, lane, middle in self._labels:
            top = self._tick_lanes + lane
            placed.append((gene, top + 0.66, top + 0.88))
            look: Any = {"color": LISTED, "weight": "bold"} if gene.listed else {}
            axes.text(
                middle / 1e6, top + 0.52, literal(gene.name), size=SMALL_PRINT, style="italic", ha="center", **look
            )
        least_bp = (self._place.end - self._place.start) / 1500
        for listed, colour in ((False, MUTED), (True, LISTED)):
            boxes = [
                (gene.start / 1e6, top, max(gene.end, gene.start + least_bp) / 1e6, bottom)
                for gene, top, bottom in placed
                if gene.listed == listed
            ]
            fill_boxes(axes, np.reshape(boxes, (-1, 4)), colour)

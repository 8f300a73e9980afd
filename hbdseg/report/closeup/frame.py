"""What every close-up has: a stack of panels, with the bands above and the genes and an axis of Mb below."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hbdseg.genome.annotation import Annotation, Band
from hbdseg.report.closeup.genes import LETTERS_ACROSS, GeneLanes
from hbdseg.report.places import Place
from hbdseg.report.style import INK, MUTED, SMALL_PRINT, WIDTH, mb_axis, new_figure

_STAINS = {
    "gneg": "#ffffff",
    "gpos25": "#d0d0d0",
    "gpos50": "#a0a0a0",
    "gpos75": "#606060",
    "gpos100": "#202020",
    "gvar": "#c9d6e2",
    "stalk": "#c9d6e2",
    "acen": "#b5524b",
}
_DARK_STAINS = ("gpos75", "gpos100", "acen")
# Heights, in inches.
_BANDS, _LANE, _AROUND = 0.17, 0.19, 1.15


class Frame:
    """A figure with a panel for each of `heights`, in inches. `notes` are what its footnote has to say.

    The genes in `focus`, or else in all of the place, are named as far as there is room.
    """

    def __init__(
        self, place: Place, annotation: Annotation, heights: dict[str, float], title: str, focus: Place | None = None
    ) -> None:
        self.place = place
        bands = annotation.bands.get(place.contig, ())
        genes = GeneLanes(annotation, place, focus or place)
        self.notes = genes.notes()
        heights = (
            ({"bands": _BANDS} if bands else {}) | heights | ({"genes": _LANE * genes.lanes} if genes.lanes else {})
        )
        self.figure: Figure = new_figure(WIDTH, _AROUND + sum(heights.values()) + 0.08 * len(heights))
        stack = self.figure.subplots(len(heights), squeeze=False, height_ratios=list(heights.values()))[:, 0]
        self.panels: dict[str, Axes] = dict(zip(heights, stack, strict=True))
        for axes in stack:
            axes.set(xlim=(place.start / 1e6, place.end / 1e6), xticks=[])
            axes.spines["bottom"].set_visible(axes is stack[-1])
        stack[0].set_title(title)
        mb_axis(stack[-1], place.contig, annotation.build)
        if bands:
            self._draw_bands(self.rows("bands", {0.5: "Bands"}, 1), bands)
        if genes.lanes:
            genes.draw(self.rows("genes", {0.5: "Genes"}, genes.lanes))

    def rows(self, panel: str, names: dict[float, str], height: float) -> Axes:
        """A panel that has no scale, but names at some places from the top down."""
        axes = self.panels[panel]
        axes.set_yticks(list(names), list(names.values()))
        axes.set_ylim(height, 0)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        return axes

    def _draw_bands(self, axes: Axes, bands: Sequence[Band]) -> None:
        bp_per_letter = (self.place.end - self.place.start) / LETTERS_ACROSS
        for band in bands:
            part = self.place.part(band.start, band.end)
            if part.start >= part.end:
                continue
            look = {"facecolor": _STAINS[band.stain], "edgecolor": MUTED, "linewidth": 0.4}
            axes.axvspan(part.start / 1e6, part.end / 1e6, 0.04, 0.96, **look)
            if part.end - part.start >= 0.9 * len(band.name) * bp_per_letter:
                colour = "white" if band.stain in _DARK_STAINS else INK
                middle = (part.start + part.end) / 2e6
                axes.text(middle, 0.5, band.name, color=colour, size=SMALL_PRINT, ha="center", va="center")

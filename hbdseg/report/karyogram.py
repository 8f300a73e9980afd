"""One sample's segments and runs on all its chromosomes."""

import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from hbdseg.report.sample import FONT_PX, RIGHT_PX, SampleViews
from hbdseg.report.strips import add_key, draw_strips
from hbdseg.report.style import WIDTH, house_style, literal, new_figure

_PX_PER_INCH = 96
_ABOVE, _BELOW = 26, 44  # pixels, for the title and the key


@house_style()
def karyogram(views: SampleViews, row: int) -> Figure:
    """Fill in `views.genome` for the sample in this row. The axes count pixels."""
    drawing = views.genome
    width = WIDTH * _PX_PER_INCH - drawing.margin - RIGHT_PX
    figure = new_figure(WIDTH, (_ABOVE + drawing.height + _BELOW) / _PX_PER_INCH)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(-drawing.margin, width + RIGHT_PX), ylim=(drawing.height + _BELOW, -_ABOVE))
    axes.set_axis_off()

    ends = [[(line.x0 * width, line.y0), (line.x1 * width, line.y1)] for line in drawing.lines]
    axes.add_collection(LineCollection(ends, colors=[line.colour for line in drawing.lines], linewidths=0.6, zorder=0))
    for x, y, text, align in drawing.labels:
        place = x * width - 6 * (align == "right"), y
        axes.text(*place, literal(text, 80), ha=align, va="center_baseline", size=FONT_PX * 72 / _PX_PER_INCH)

    bars = pd.DataFrame(drawing.tracks).rename(columns={"start": "first", "end": "last", "height": "thickness"})
    bars = bars.assign(row=row, origin=width * bars["left"], middle=bars["top"] + bars["thickness"] / 2)
    key = draw_strips(axes, views, bars.assign(x_per_bp=width * bars["width"] / bars["last"]), "by length")
    title = literal(views.result.samples["sample"].iloc[row], 60) + " (not analysed)" * (not key)
    axes.text(0, -8, title, size=9, weight="bold")
    add_key(figure, key, "lower center")
    return figure

"""Reading back what a figure shows."""

import re
from xml.etree import ElementTree

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex


def texts(path):
    return {element.text for element in ElementTree.parse(path).findall(".//{*}text")}


def font_sizes(path):
    """Of the text in an SVG, in points."""
    return [float(size) for size in re.findall(r"font(?:-size)?: [^;]*?([\d.]+)px", path.read_text())]


def boxes(axes, colour):
    """The left, right and vertical middle of each rectangle of a colour, however pale."""
    paths = [patch.get_path() for patch in axes.patches if to_hex(patch.get_facecolor()) == colour]
    corners = [box for path in paths for box in path.vertices.reshape(-1, 5, 2)[:, :4]]
    return [(box[:, 0].min(), box[:, 0].max(), box[:, 1].mean()) for box in corners]


def colours_at(axes, points):
    """The colour of the pixel at each (x, y) of the axes."""
    canvas = FigureCanvasAgg(axes.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255
    return [to_hex(pixels[int(y), int(x)]) for x, y in axes.transData.transform(points)]


def panel(figure, name):
    """The axes that have this label on the left."""
    (axes,) = [
        axes
        for axes in figure.axes
        if name in (axes.get_ylabel(), *(label.get_text() for label in axes.get_yticklabels()))
    ]
    return axes


def key_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]

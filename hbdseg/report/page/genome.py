"""What the pictures of all samples share: contigs, windows, bands, genes and colours."""

from typing import Any

import numpy as np
import pandas as pd

from hbdseg.genome.annotation import Annotation, Band
from hbdseg.genome.contigs import in_words
from hbdseg.report import sample
from hbdseg.report.closeup.calls import COLOURS as ZYGOSITY_COLOURS
from hbdseg.report.closeup.genes import LISTED
from hbdseg.report.page.packing import columns_of, stretch_steps
from hbdseg.report.sample import SampleViews
from hbdseg.report.style import RUN

# By class in style/pictures.css.
COLOURS = {
    "analysed": sample.ANALYSED,
    "unreported": sample.UNREPORTED,
    "posterior": sample.POSTERIOR,
    "run": RUN,
    "in-panel": LISTED,
    **ZYGOSITY_COLOURS,
    **{f"colour-{number}": colour for number, colour in enumerate(sample.SEGMENT_COLOURS)},
}


def strip_key(views: SampleViews) -> list[tuple[str, str]]:
    """The class and the meaning of each colour in a strip of segments and runs."""
    classes = {colour: name for name, colour in COLOURS.items()}
    found = [(classes[colour], meaning) for meaning, colour in views.key]
    return [*found, ("unreported", "Likely HBD, not reported"), ("gap", "No markers"), ("analysed", "No segment")]


def genome_data(views: SampleViews, annotation: Annotation) -> dict[str, Any]:
    lengths = views.window_end[views.first_window[1:] - 1].tolist()
    bands, genes = [], []
    for contig, name in enumerate(views.contigs):
        bands += [(contig, *band) for band in annotation.bands.get(name, ())]
        genes += [(contig, *gene) for gene in zip(*annotation.genes.on(name), strict=True)]
        if name in annotation.bands:
            lengths[contig] = max(lengths[contig], annotation.bands[name][-1].end)
    window_contig = np.repeat(np.arange(len(views.contigs)), np.diff(views.first_window))
    windows = pd.DataFrame({"contig": window_contig, "start": views.window_start, "end": views.window_end})
    frame = views.genome
    return {
        "contigs": {
            "name": list(views.contigs),
            "title": [in_words(name) for name in views.contigs],
            "autosomal": views.autosomal.tolist(),
            "length": lengths,
        },
        "windows": stretch_steps(windows),
        "spans": columns_of(pd.DataFrame(views.spans)),
        "gaps": columns_of(views.gaps[["cohort", "contig", "start", "end"]]),
        "bands": columns_of(pd.DataFrame(bands, columns=["contig", *Band._fields])),
        "genes": stretch_steps(pd.DataFrame(genes, columns=["contig", "start", "end", "name"])),
        "hasGenes": bool(genes),
        "genome": {
            "margin": frame.margin,
            "rightMargin": sample.RIGHT_PX,
            "height": frame.height,
            "tracks": columns_of(pd.DataFrame(frame.tracks)),
            "lines": columns_of(pd.DataFrame(frame.lines)),
            "labels": columns_of(pd.DataFrame(frame.labels)),
        },
    }

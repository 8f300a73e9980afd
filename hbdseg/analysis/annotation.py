"""A result's bands and genes, and the columns that they add to a table of intervals."""

from pathlib import Path

import numpy as np
import pandas as pd

from hbdseg.analysis.intervals import by_contig
from hbdseg.arguments import StrPath, Table, as_table
from hbdseg.errors import UsageError
from hbdseg.genome.annotation import BUNDLED_GENES, Annotation, Genes, bundled_aliases, bundled_bands, bundled_genes
from hbdseg.genome.builds import BUNDLED_BUILDS, build_of_run, human_key
from hbdseg.results.result import Result
from hbdseg.tables.gene_list import read_gene_list
from hbdseg.tables.genes import read_genes


def annotation_of(
    result: Result,
    genes: StrPath | Table | pd.DataFrame | None = None,
    gene_list: StrPath | Table | pd.DataFrame | None = None,
) -> Annotation:
    """The bundled bands and genes if the result is on GRCh37 or GRCh38, and otherwise none.

    `genes`, a BED, GTF or GFF3 file, replaces the genes. `gene_list` names a laboratory's panel among them.
    """
    build, contigs = build_of_run(result.run), result.posteriors.windows["chrom"].unique().tolist()
    bands, placed, source = {}, Genes(), None
    if build in BUNDLED_BUILDS:
        ours = {human_key(contig): contig for contig in contigs}
        bands = {ours[key]: listed for key, listed in bundled_bands(build).items() if key in ours}
        if genes is None:
            placed = Genes((ours.get(key, key), start, end, name) for key, start, end, name in bundled_genes(build))
            source = BUNDLED_GENES
    if genes is not None:
        table = as_table("genes", genes)
        placed, source = read_genes(table, contigs, build), Path(str(table)).name
    if gene_list is None:
        return Annotation(build, bands, placed, source)
    if not placed:
        raise UsageError(
            "--gene-list needs --genes here: genes are bundled only for a fit that is known to be on GRCh37 or GRCh38"
        )
    listed = read_gene_list(as_table("gene_list", gene_list), placed.names(), bundled_aliases() if build else {})
    return Annotation(build, bands, placed, source, listed.genes, listed.unknown)


def band_column(annotation: Annotation, intervals: pd.DataFrame) -> list[str | None]:
    """The bands of each interval. A cohort has millions of runs, so each range of bands is named once."""
    names = np.full(len(intervals), None)
    for contig, rows, starts, ends in by_contig(intervals):
        if bands := annotation.bands.get(contig):
            first = np.searchsorted([band.end for band in bands], starts, "right")
            stop = np.searchsorted([band.start for band in bands], ends)
            _, examples, kind = np.unique(first * (len(bands) + 1) + stop, return_index=True, return_inverse=True)
            named = [annotation.band_range(contig, int(starts[row]), int(ends[row])) for row in examples]
            names[rows] = np.array(named, object)[kind]
    return names.tolist()


def genes_in(annotation: Annotation, intervals: pd.DataFrame) -> list[list[str]]:
    places = zip(intervals["chrom"], intervals["start"], intervals["end"], strict=True)
    return [annotation.genes.overlapping(*place) for place in places]


def gene_columns(annotation: Annotation, found: list[list[str]]) -> dict[str, list[str]]:
    """From the `genes_in` some intervals: `genes`, with all of each or a dot, and `panel_genes` if there is a panel."""
    lists = {"genes": found}
    if annotation.panel is not None:
        lists["panel_genes"] = [[name for name in names if name in annotation.panel] for names in found]
    return {heading: [",".join(names) or "." for names in column] for heading, column in lists.items()}

"""`hbdseg plot`: write a result's figures and their numbers."""

import argparse
import logging
from pathlib import Path

from hbdseg import report
from hbdseg.cli.map import add_gene_arguments
from hbdseg.cli.report import add_result_arguments
from hbdseg.settings import SMALL_COHORT

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--out", type=Path, metavar="FOLDER", help="default: DIR/plots")
    add("--format", default="png", metavar="A,B", help=f"any of {', '.join(report.FORMATS)} (default: png)")
    add(
        "--samples",
        metavar="A,B",
        help=f"draw these samples (default: all if at most {SMALL_COHORT}, else those whose calls were kept)",
    )
    add(
        "--contigs",
        metavar="REGIONS",
        help="draw all samples by position, and the posteriors and calls of --samples, along these contigs or "
        "regions, such as 1,chr2:10,000,000-60,000,000 (default: where there is most HBD)",
    )
    add(
        "--zoom",
        metavar="REGIONS|segments",
        help="draw --samples around their segments at these positions or regions, such as 8:15,000,000, or around "
        "each of their segments",
    )
    add_gene_arguments(parser)
    add_result_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    folder = report.write_plots(
        arguments.folder,
        arguments.out,
        formats=arguments.format,
        samples=arguments.samples,
        contigs=arguments.contigs,
        zoom=arguments.zoom,
        genes=arguments.genes,
        gene_list=arguments.gene_list,
        sample_sheet=arguments.sample_sheet,
        length_classes=arguments.length_classes,
    )
    log.info("Figures and tables are in %s", folder)

"""`hbdseg plot`: write a result's figures and their numbers."""

import argparse
import logging
from pathlib import Path

from hbdseg import report
from hbdseg.cli.report import add_result_arguments

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--out", type=Path, metavar="FOLDER", help="default: DIR/plots")
    add("--format", default="png", metavar="A,B", help=f"any of {', '.join(report.FORMATS)} (default: png)")
    add("--samples", metavar="A,B", help=f"draw these samples (default: all, if at most {report.MOST_DRAWN})")
    add("--contigs", metavar="A,B", help="draw their posteriors along these (default: that of the longest segment)")
    add_result_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    folder = report.write_plots(
        arguments.folder,
        arguments.out,
        formats=arguments.format,
        samples=arguments.samples,
        contigs=arguments.contigs,
        sample_sheet=arguments.sample_sheet,
    )
    log.info("Figures and tables are in %s", folder)

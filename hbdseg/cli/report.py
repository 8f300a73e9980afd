"""`hbdseg report`: write a result as one HTML page, with the tables of its patients' summaries."""

import argparse
import logging
from pathlib import Path

from hbdseg import report
from hbdseg.analysis.length_classes import DEFAULT_CLASSES, DEFAULT_SUMMARY_MB
from hbdseg.cli.map import add_gene_arguments

log = logging.getLogger(__name__)


def add_result_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that `hbdseg fit` wrote")
    parser.add_argument(
        "--sample-sheet", type=Path, metavar="FILE", help="a table with the columns sample and population"
    )
    parser.add_argument(
        "--length-classes",
        default=",".join(map(str, DEFAULT_CLASSES)),
        metavar="A,B",
        help="count runs of homozygosity in classes that start at these lengths, in Mb (default: %(default)s)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", help="default: DIR/report.html")
    add_result_arguments(parser)
    parser.add_argument(
        "--summary-mb",
        type=float,
        default=DEFAULT_SUMMARY_MB,
        metavar="X",
        help="the shortest run of homozygosity in each patient's summary (default: %(default)g)",
    )
    add_gene_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    path = report.write_report(
        arguments.folder,
        arguments.out,
        sample_sheet=arguments.sample_sheet,
        length_classes=arguments.length_classes,
        summary_mb=arguments.summary_mb,
        genes=arguments.genes,
        gene_list=arguments.gene_list,
    )
    log.info("Wrote %s", path)

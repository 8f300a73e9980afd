"""`hbdseg report`: write a result as one HTML page."""

import argparse
import logging
from pathlib import Path

from hbdseg import report

log = logging.getLogger(__name__)


def add_result_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder that `hbdseg fit` wrote")
    parser.add_argument(
        "--sample-sheet", type=Path, metavar="FILE", help="a table with the columns sample and population"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", help="default: DIR/report.html")
    add_result_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    log.info("Wrote %s", report.write_report(arguments.folder, arguments.out, sample_sheet=arguments.sample_sheet))

"""`hbdseg disomy`."""

import argparse
import logging
from pathlib import Path

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="a folder that `hbdseg fit` wrote, whose options then apply")
    add(
        "--vcf",
        nargs="+",
        action="extend",
        required=True,
        metavar="FILE",
        help="the genotypes of the children and their parents, in one file or in several",
    )
    add(
        "--sample-sheet",
        type=Path,
        required=True,
        metavar="FILE",
        help="a PED file, or a sheet with the columns sample, father and mother",
    )
    add("-o", "--out", type=Path, metavar="DIR", help="default: FOLDER")
    add("--threads", type=int, metavar="N", help="default: all that are available")


def run(arguments: argparse.Namespace) -> None:
    from hbdseg.analysis.disomy.files import FILES
    from hbdseg.analysis.disomy.trios import find_disomy
    from hbdseg.results.folder import check_destination

    folder, out = arguments.folder, arguments.out or arguments.folder
    check_destination(out, FILES, inputs=[arguments.sample_sheet, *arguments.vcf])
    has_fit = (folder / "run.json").exists()
    if not has_fit:
        log.info("%s holds no fit, so the genotypes are read with the default options", folder)
    found = find_disomy(folder if has_fit else None, arguments.vcf, arguments.sample_sheet, threads=arguments.threads)
    found.write(out)
    log.info("Results are in %s", out)

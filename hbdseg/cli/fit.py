"""`hbdseg fit`."""

import argparse
import re
from pathlib import Path

from hbdseg.cli.options import add_fit_options, settings_from

_SUFFIXES = r"g\.vcf|gvcf|vcf|bcf|bed|bim|fam|pgen|pvar|psam|ped|map|\w*geno|snp|ind|beagle|txt|csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "genotypes",
        nargs="+",
        metavar="FILE",
        help="VCF, BCF, PLINK, EIGENSTRAT, ANGSD Beagle, 23andMe or AncestryDNA files, or - for standard input;"
        " files that share their samples are one genome",
    )
    parser.add_argument("-o", "--out", type=Path, metavar="DIR", help="default: NAME.hbdseg, after the first file")
    add_fit_options(parser)


def default_folder(first_file: str) -> Path:
    name = re.sub(rf"(\.({_SUFFIXES}))?(\.b?gz|\.zip)?$", "", Path(first_file).name)
    return Path(f"{'stdin' if first_file == '-' else name}.hbdseg")


def run(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    from hbdseg.pipeline.run import fit_to_folder

    folder = arguments.out or default_folder(arguments.genotypes[0])
    fit_to_folder(arguments.genotypes, folder, settings, arguments.command_line)

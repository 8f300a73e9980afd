"""`hbdseg stage`: the four stages of `fit` as separate jobs. Each writes a folder that the next ones read."""

import argparse
import re
from functools import partial
from pathlib import Path

from hbdseg.cli.options import add_fit_options, add_model_options, add_scan_options, add_threads, settings_from


def _part(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form 2/8")
    return int(match[1]) - 1, int(match[2])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    stages = parser.add_subparsers(required=True, dest="stage")
    add = partial(stages.add_parser, fromfile_prefix_chars="@", epilog="@FILE stands for its lines, one argument each.")
    add_model_options(add("compile", help="fill the cache of compiled code, so that later jobs need not"))
    scan = add("scan", help="read files of genotypes, or a part of one, into a store of calls")
    scan.add_argument("genotypes", nargs="+", metavar="FILE")
    add_scan_options(scan)
    decide = add("decide", help="make the choices that need the whole cohort")
    decide.add_argument("scans", nargs="+", type=Path, metavar="SCAN", help="a file's parts go in order")
    add_fit_options(decide)
    fit = add("fit", help="fit a part of the samples")
    merge = add("merge", help="join the fitted parts into an output folder")
    for stage in (fit, merge):
        stage.add_argument("plan", type=Path, metavar="PLAN")
    merge.add_argument("parts", nargs="+", type=Path, metavar="PART")
    for stage in (scan, fit):
        stage.add_argument("--part", type=_part, default=(0, 1), metavar="I/N", help="do only the I-th of N parts")
        add_threads(stage)
    for stage in (scan, decide, fit, merge):
        stage.add_argument("-o", "--out", type=Path, required=True, metavar="DIR")


def run(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    from hbdseg.jobs import stages

    if arguments.stage == "compile":
        stages.compile_stage(settings.model)
    elif arguments.stage == "scan":
        stages.scan_stage(arguments.genotypes, arguments.out, settings, arguments.part)
    elif arguments.stage == "decide":
        stages.decide_stage(arguments.scans, arguments.out, settings)
    elif arguments.stage == "fit":
        stages.fit_stage(arguments.plan, arguments.out, settings.threads, arguments.part)
    else:
        stages.merge_stage(arguments.plan, arguments.parts, arguments.out, arguments.command_line)

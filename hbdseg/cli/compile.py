"""`hbdseg compile`."""

import argparse

from hbdseg.cli.options import add_threads, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--portable",
        action="store_true",
        help="compile for any CPU with AVX2, into the installation, for all of its users: for a container image",
    )
    parser.add_argument(
        "--skip-rates",
        action="store_true",
        help="save over half the time, by leaving out --model ages with other numbers of --rates than the default's",
    )
    add_threads(parser)


def run(arguments: argparse.Namespace) -> None:
    threads = settings_from(arguments).threads
    from hbdseg.compiled.ahead import compile_native, compile_portable
    from hbdseg.compiled.listing import listed

    uses = [use for use in listed() if not (arguments.skip_rates and use == "rates")]
    (compile_portable if arguments.portable else compile_native)(uses, threads)

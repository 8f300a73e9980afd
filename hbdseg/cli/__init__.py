"""The `hbdseg` command. Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import errno
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from hbdseg import __version__
from hbdseg.cli.memory import reuse_freed_memory
from hbdseg.errors import HbdsegError
from hbdseg.threads import interrupted

COMMANDS = {
    "fit": "find each sample's HBD segments and inbreeding",
    "report": "write a result as one HTML page",
    "plot": "write a result's figures and their numbers",
    "map": "look for regions that are HBD in affected samples, or in many samples",
    "disomy": "look in trios for stretches with both copies from one parent",
    "workflow": "run a cohort through Snakemake",
    "simulate": "make a cohort whose HBD segments are known",
    "compare": "compare the four optimisers on your data",
    "compile": "compile now what runs would compile on first use",
    "stage": "run one stage of fit, as the workflow does",
}
_NO_MEMORY = ("can't start new thread", "failed to map segment", "cannot map zero-fill pages", "Cannot allocate memory")


def _parse(words: Sequence[str]) -> argparse.Namespace:
    """Import only the subcommand that is named, so that each starts without the others' libraries."""
    parser = argparse.ArgumentParser(prog="hbdseg", description="Find segments that are homozygous by descent (HBD).")
    parser.add_argument("--version", action="version", version=f"hbdseg {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if list(words[:1]) == [name]:
            module = import_module(f"hbdseg.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run, command_line=["hbdseg", *words])
    return parser.parse_args(words)


def main(words: Sequence[str]) -> int:
    """Run a command line and return its exit status: 0 done, 1 bad data, 2 bad usage."""
    log, handler = logging.getLogger("hbdseg"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        arguments = _parse(words)
        arguments.run(arguments)
    except HbdsegError as error:
        log.error("hbdseg: error: %s", error)
        return error.exit_status
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except Exception as error:
        if _is_out_of_memory(error):
            log.error("hbdseg: error: ran out of memory; allow it more, or use fewer threads or samples at a time")
        elif isinstance(error, OSError):
            log.error("hbdseg: error: %s%s", f"{error.filename}: " if error.filename else "", error.strerror or error)
        else:
            raise
        return 1
    except KeyboardInterrupt as interrupt:
        log.error("hbdseg: interrupted")
        return 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)
    finally:
        log.removeHandler(handler)
    return 0


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Under a limit such as `ulimit -v`, what fails may also be the start of a thread or the loading of a library."""
    while error:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
            return True
        if isinstance(error, RuntimeError | ImportError | OSError) and any(sign in str(error) for sign in _NO_MEMORY):
            return True
        error = error.__cause__ or error.__context__
    return False


def _stop(number: int, _: object) -> NoReturn:
    """Turn a signal into an exception, so that scratch files and half-written results are removed on the way out."""
    interrupted.set()
    raise KeyboardInterrupt(number)


def run() -> NoReturn:
    """The installed command: `main`, with the settings that only a process of our own may change."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and we run our own
    gc.set_threshold(100_000)  # collecting while numba is imported is wasted time
    fitting = sys.argv[1:2] in (["fit"], ["stage"])
    if fitting:
        reuse_freed_memory()
    status = main(sys.argv[1:])
    if fitting:  # tearing numba down would take a tenth of a small run
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(status)
    sys.exit(status)

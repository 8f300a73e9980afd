"""Compiling the listed kernels before they are called.

numba compiles one function at a time, so other processes do it. They hand their work over through the cache alone.
"""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from hbdseg.compiled.cache import PORTABLE_ROOT, before_compiling, own_folder, portable_folder, readable_folders
from hbdseg.compiled.listing import Entry, from_entry, listed
from hbdseg.compiled.processors import PORTABLE_VARIABLES
from hbdseg.errors import HbdsegError
from hbdseg.threads import available_cpus

log = logging.getLogger(__name__)

MOST_WORKERS = 4  # each takes about 400 MB
# A worker imports from where we do, and so compiles the same package.
_WORKER = "import sys; sys.path[:] = sys.argv[1:]; from hbdseg.compiled.ahead import work; work()"


@contextmanager
def second_compiler(threads: int | None) -> Iterator[None]:
    """Once this run has to compile, have another process compile a plain fit's kernels, from the last one backwards.

    The run never waits for it. It loads what is ready when it gets there, and compiles the rest itself.
    """

    @cache  # so that it acts once
    def start() -> None:
        with suppress(Exception):  # whatever goes wrong costs only time
            if missing := [entry for entry in reversed(listed()["first"]) if not _can_be_loaded(entry)]:
                stack.enter_context(_worker(missing, {}, errors=subprocess.DEVNULL))

    with ExitStack() as stack:
        if min(threads or 2, available_cpus()) > 1 and own_folder():
            before_compiling.append(start)
            stack.callback(before_compiling.remove, start)
        yield


def compile_native(uses: Iterable[str], threads: int | None) -> None:
    """Fill this user's cache with code for this type of CPU."""
    if not (folder := own_folder()):
        raise HbdsegError("no folder for compiled code can be written; set NUMBA_CACHE_DIR to one of your own")
    entries = _entries(uses)
    _compile([entry for entry in entries if not _is_in(folder, entry)], threads, {})
    log.info("%d kernels for this type of CPU are in %s", len(entries), folder)


def compile_portable(uses: Iterable[str], threads: int | None) -> None:
    """Put code for any recent CPU into the package, for all of its users, in place of any that was there."""
    if not os.access(PORTABLE_ROOT.parent, os.W_OK):
        raise HbdsegError(f"{PORTABLE_ROOT.parent}: cannot be written; run this as the user who installed hbdseg")
    entries, folder = _entries(uses), portable_folder()
    with tempfile.TemporaryDirectory() as scratch:
        _compile(entries, threads, PORTABLE_VARIABLES | {"NUMBA_CACHE_DIR": scratch})
        with suppress(FileNotFoundError):
            shutil.rmtree(PORTABLE_ROOT)
        PORTABLE_ROOT.mkdir(mode=0o700)
        shutil.copytree(Path(scratch, "hbdseg", folder.name), folder)
    for path in (*folder.iterdir(), folder, PORTABLE_ROOT):  # whatever the umask, all may read and no other may write
        path.chmod(0o755 if path.is_dir() else 0o644)
    log.info("%d portable kernels are in %s", len(entries), folder)


def _entries(uses: Iterable[str]) -> list[Entry]:
    by_use = listed()
    return [entry for use in uses for entry in by_use.get(use, [])]


def _is_in(folder: Path, entry: Entry) -> bool:
    dispatcher, signature = from_entry(entry)
    return dispatcher._cache.holds(signature, folder)


def _can_be_loaded(entry: Entry) -> bool:
    return any(_is_in(folder, entry) for folder in readable_folders())


def _compile(entries: list[Entry], threads: int | None, variables: dict[str, str]) -> None:
    if not entries:
        return
    log.info("Compiling %d kernels", len(entries))
    count = min(threads or min(available_cpus(), MOST_WORKERS), len(entries))
    with tempfile.TemporaryFile("w+") as errors, ExitStack() as stack:
        workers = [stack.enter_context(_worker(entries[turn::count], variables, errors)) for turn in range(count)]
        for worker in workers:
            if status := worker.wait():
                errors.seek(0)
                cause = errors.read().strip() or "it may have run out of memory; try --threads 1"
                raise HbdsegError(f"compiling stopped with status {status}: {cause}")


@contextmanager
def _worker(entries: list[Entry], variables: dict[str, str], errors: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that compiles these entries, and that does not outlive the block."""
    with tempfile.TemporaryFile("w+") as tasks:
        json.dump(entries, tasks)
        tasks.seek(0)
        command = [sys.executable, "-c", _WORKER, *map(str, sys.path)]
        environment = os.environ | variables
        process = subprocess.Popen(command, stdin=tasks, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def work() -> None:
    """A worker's whole life: compile into the user's cache each entry of standard input that is not there yet."""
    parent, folder = os.getppid(), own_folder()
    for entry in json.load(sys.stdin):
        if os.getppid() != parent:  # it was killed, and could not stop us
            break
        dispatcher, signature = from_entry(entry)
        if not (folder and dispatcher._cache.holds(signature, folder)):
            compiled = dispatcher._compiler.compile(signature, None)  # not `compile`, which would load portable code
            dispatcher.add_overload(compiled)
            try:
                dispatcher._cache.write(signature, compiled)
            except (OSError, ValueError) as error:
                sys.exit(str(error))
    os._exit(0)  # tearing numba down takes a second

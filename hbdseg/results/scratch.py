"""Private folders for work in progress: one under TMPDIR, and those that runs keep in an output folder.

A folder of the second kind is named for the process that owns it, so that others can tell whether it was abandoned.
No file lock is used, because many cluster file systems have none, or have locks that other nodes do not see.
"""

import errno
import hashlib
import logging
import os
import random
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hbdseg.errors import DataError

log = logging.getLogger(__name__)

PARTIAL = ".hbdseg-partial-"  # files that are still being written
TURN = ".hbdseg-turn-"  # its owner is changing the output folder, or is about to

# A process on another machine cannot be looked up. It touches its folder, and counts as dead after a long silence.
_SECONDS_BETWEEN_TOUCHES = 10
_SECONDS_OF_SILENCE = {PARTIAL: 24 * 3600, TURN: 300}
_SECONDS_OF_QUIET_WAITING = 5


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Under TMPDIR, readable by its owner alone, and removed however the run ends."""
    # Left to itself, tempfile would pass over a bad TMPDIR, and put the genotypes in the shared folder.
    parent = Path(os.environ.get("TMPDIR") or tempfile.gettempdir()).absolute()
    try:
        scratch = tempfile.TemporaryDirectory(prefix="hbdseg-", dir=parent)
    except OSError as error:
        raise DataError(
            f"{parent}: cannot be used as TMPDIR ({error.strerror}); set TMPDIR to a folder that you can write to"
        ) from error
    with scratch as name:
        try:
            yield Path(name)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                error.strerror = f"{error.strerror}; make room for the output, and in TMPDIR ({parent})"
            raise


def check_tmpdir() -> None:
    with scratch_folder():
        pass


def make_private(path: Path) -> None:
    """Take away every right of the group and of others."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & 0o077:
        path.chmod(mode & ~0o077)


@contextmanager
def owned_folder(parent: Path, kind: str = PARTIAL) -> Iterator[Path]:
    """A new private folder in `parent`. It is removed when the block ends or, after a kill, by a later run."""
    clear_abandoned(parent)
    owner = f"{_machine()}-{os.getpid()}-{_start_time(os.getpid())}"
    folder = Path(tempfile.mkdtemp(prefix=f"{kind}{owner}-", dir=parent))
    ended = threading.Event()

    def keep_touching() -> None:
        while not ended.wait(_SECONDS_BETWEEN_TOUCHES):
            with suppress(OSError):
                os.utime(folder)

    try:
        threading.Thread(target=keep_touching, daemon=True).start()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        ended.set()


@contextmanager
def turn(folder: Path) -> Iterator[Path]:
    """Wait until no other run is changing `folder`, and keep them out during the block. Yields an owned folder.

    Each run announces itself before it looks for others, so of two that come together at least one sees the other.
    """
    while True:
        wait_for_turns(folder)
        with owned_folder(folder, TURN) as mine:
            if all(other.name == mine.name for other in _live_turns(folder)):
                yield mine
                return
        time.sleep(random.SystemRandom().uniform(0, 0.05))  # or the two would meet again


def wait_for_turns(folder: Path) -> None:
    started, told = time.monotonic(), False
    while others := _live_turns(folder):
        if not told and time.monotonic() - started > _SECONDS_OF_QUIET_WAITING:
            log.warning("Waiting for another run to finish with %s; if none is running, delete %s", folder, others[0])
            told = True
        time.sleep(0.02)


def clear_abandoned(parent: Path) -> None:
    """Remove the owned folders of runs that were killed."""
    for kind in (PARTIAL, TURN):
        for folder in parent.glob(f"{kind}*"):
            if not _is_live(folder, kind):
                shutil.rmtree(folder, ignore_errors=True)


def _live_turns(folder: Path) -> list[Path]:
    return [other for other in folder.glob(f"{TURN}*") if _is_live(other, TURN)]


def _is_live(folder: Path, kind: str) -> bool:
    match folder.name.removeprefix(kind).split("-"):
        case [machine, process, started, _] if machine == _machine() != "unknown":
            return _start_time(int(process)) == started
    try:
        return time.time() - folder.stat().st_mtime < _SECONDS_OF_SILENCE[kind]
    except FileNotFoundError:
        return False


def _machine() -> str:
    """A text that processes share only if they can look each other up: the same boot, container and user."""
    try:
        facts = Path("/proc/sys/kernel/random/boot_id").read_text(), Path("/proc/self/ns/pid").readlink(), os.getuid()
    except OSError:
        return "unknown"
    if Path("/proc/self").resolve().name != str(os.getpid()):  # a container that shows its host's processes
        return "unknown"
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def _start_time(process: int) -> str | None:
    """When a running process started, which tells it from a later one with the same number."""
    try:
        fields = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, started = fields[0], fields[19]
    return None if state == "Z" else started  # a zombie has ended

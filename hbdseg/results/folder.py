"""Putting files into an output folder whole or not at all, without touching anybody else's."""

import json
import os
import shutil
import signal
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from hbdseg.errors import DataError

LEDGER = ".hbdseg-files.json"  # the files that hbdseg wrote, which are the only ones it replaces or deletes


def file_name(text: str) -> str:
    """A user's text as one harmless path component: `../x` becomes `%2E.%2Fx`."""
    name = "".join(letter if letter.isalnum() else quote(letter, safe="") for letter in text)
    return f"%{ord(name[0]):02X}{name[1:]}" if name[0] in ".-~" else name


@contextmanager
def publishing(folder: Path, *, supersede: bool | Collection[str] = False) -> Iterator[Path]:
    """Yield an empty staging folder, whose files move into `folder` if the block succeeds.

    With `supersede`, whatever hbdseg wrote there earlier is removed, because it describes another result.
    If it is a collection of names, only those files are.
    """
    check_destination(folder, set())
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".hbdseg-partial-", dir=folder if folder.exists() else folder.parent))
    try:
        staging = scratch / "new"
        staging.mkdir()
        yield staging
        names = {path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()}
        earlier = _ledger(folder)
        check_destination(folder, names)
        stale = (earlier if supersede is True else earlier.intersection(supersede or ())) - names
        (staging / LEDGER).write_text(json.dumps(sorted((names | earlier) - stale), indent=0))
        with _uninterrupted():
            if folder.exists():
                _move_in(staging, folder, names, stale)
            else:
                staging.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def check_destination(folder: Path, names: set[str]) -> None:
    """Refuse a folder that these files cannot be written to, or only by replacing somebody else's."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise DataError(f"{nearest}: is a file; name a folder for the output")
    if not os.access(nearest, os.W_OK):
        raise DataError(f"{nearest}: cannot be written to; name another folder for the output")
    for name in sorted(names - _ledger(folder)):
        if (folder / name).exists():
            raise DataError(f"{folder / name}: hbdseg did not write this file; move it, or choose another folder")


def _ledger(folder: Path) -> set[str]:
    try:
        names = json.loads((folder / LEDGER).read_text())
    except (FileNotFoundError, ValueError):
        return set()
    return {name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts}


def _move_in(staging: Path, folder: Path, names: set[str], stale: set[str]) -> None:
    for name in [LEDGER, *sorted(names)]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    for parent in {Path(name).parent for name in stale} - {Path()}:
        with suppress(OSError):  # it still holds somebody's files
            (folder / parent).rmdir()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and SIGTERM until the block is over."""
    received: list[int] = []
    handlers = {}
    with suppress(ValueError):  # only the main thread gets signals
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            handlers[number] = signal.signal(number, lambda held, _: received.append(held))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])

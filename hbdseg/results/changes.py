"""Changing several files of a folder as one step, and reading a folder between such steps.

A change is prepared in a folder of its own, which holds

    new/            the files to put in, with the new ledger
    outgoing.json   the files to take out, with their checksums

One rename, to INCOMING, commits it. Then all the outgoing files leave before any new one enters, so the folder never
shows files of two results. If the run is killed on the way, whoever next opens the folder finishes the change.
"""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from hbdseg.errors import DataError
from hbdseg.results.ledger import LEDGER, Checksums, check_ours, check_paths, read_checksums, write_checksums
from hbdseg.results.scratch import turn, wait_for_turns

log = logging.getLogger(__name__)

Value = TypeVar("Value")
Rename = Callable[[Path, Path], None]

INCOMING = ".hbdseg-incoming"
SET_ASIDE = ".hbdseg-replaced"  # for outgoing files without a checksum, which a user may have edited
NEW = "new"
_OUTGOING, _GONE = "outgoing.json", "gone.json"  # the list gets the second name once its files have left
_RECORDS = ("simulation.json", "mapping.json", "run.json")  # first out and last in: where one is, its result is whole


def files_in(folder: Path) -> list[str]:
    """The paths of the files within a folder, at any depth."""
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Have the folder to oneself, once any change that a killed run left is finished."""
    with turn(folder) as trash:
        change = folder / INCOMING
        if change.exists():
            outgoing, incoming = read_checksums(change / _OUTGOING), files_in(change / NEW)
            check_paths(folder, [*outgoing, *incoming])
            check_ours(folder, {*outgoing, *incoming}, outgoing)  # a user may have been at work since
            with _all_or_nothing() as rename:
                _carry_out(folder, rename, trash / "finished")
        yield


def commit(change: Path, folder: Path, outgoing: Checksums) -> None:
    """Make a prepared change. Call it within `changing`."""
    write_checksums(change / _OUTGOING, outgoing)
    with _all_or_nothing() as rename:
        rename(change, folder / INCOMING)
        _carry_out(folder, rename, change)


def _carry_out(folder: Path, rename: Rename, trash: Path) -> None:
    """Make those renames of the committed change that are still to be made."""
    change, set_aside = folder / INCOMING, False
    if (change / _OUTGOING).exists():
        outgoing = read_checksums(change / _OUTGOING)
        for name in sorted(outgoing, key=_order_of_entry, reverse=True):
            if not (folder / name).exists():
                continue
            if outgoing[name] is None and not name.endswith(".npz"):
                rename(folder / name, _unused_backup_name(folder / SET_ASIDE / name))
                set_aside = True
            else:
                rename(folder / name, change / "old" / name)  # deleting a large file here would take too long
        rename(change / _OUTGOING, change / _GONE)
    for name in sorted(files_in(change / NEW), key=_order_of_entry):
        rename(change / NEW / name, folder / name)
    subfolders = {parent for name in read_checksums(change / _GONE) for parent in Path(name).parents[:-1]}
    for subfolder in sorted(subfolders, reverse=True):
        with suppress(OSError):  # it still holds files
            (folder / subfolder).rmdir()
    rename(change, trash)
    if set_aside:
        log.info(
            "The replaced files are in %s, because hbdseg 0.1.0 left no way to tell if you edited them",
            folder / SET_ASIDE,
        )


def _order_of_entry(name: str) -> tuple[int, str]:
    return _RECORDS.index(name) if name in _RECORDS else -1, name


def _unused_backup_name(path: Path) -> Path:
    """With a ~ at its end, so that programs that search for results pass it over."""
    backup = path.with_name(f"{path.name}~")
    return _unused_backup_name(backup) if backup.exists() else backup


@contextmanager
def _all_or_nothing() -> Iterator[Rename]:
    """Yield a function that renames. If the block fails, its renames are undone, the last one first."""
    done: list[tuple[Path, Path]] = []

    def rename(source: Path, target: Path) -> None:
        _rename(source, target)
        done.append((source, target))

    with _uninterrupted():
        try:
            yield rename
        except Exception:
            for source, target in reversed(done):
                _rename(target, source)
            raise


def _rename(source: Path, target: Path) -> None:
    if not target.parent.exists():
        target.parent.mkdir(parents=True)
    source.rename(target)


def read_whole(folder: Path, read: Callable[[], Value]) -> Value:
    """Call `read`, and again if the folder changed under it. This needs no right to write, unless a run was killed."""
    while True:
        before = _state(folder)
        if (folder / INCOMING).exists():
            _await_change(folder)
            continue
        try:
            value = read()
        except Exception:
            if _is_still(folder, before):
                raise
        else:
            if _is_still(folder, before):
                return value


def _await_change(folder: Path) -> None:
    if os.access(folder, os.W_OK):
        with changing(folder):
            return
    before = _state(folder)
    wait_for_turns(folder)
    if (folder / INCOMING).exists() and _state(folder) == before:
        raise DataError(
            f"{folder}: a run was killed while it moved its files in; "
            "have somebody who can write there run `hbdseg report` on it, which finishes the move"
        )


def _is_still(folder: Path, before: list[tuple[int, int]]) -> bool:
    return not (folder / INCOMING).exists() and _state(folder) == before


def _state(folder: Path) -> list[tuple[int, int]]:
    """Something that every change alters. The files are opened, because NFS may answer a mere `stat` from its cache."""
    state = []
    for name in (LEDGER, *_RECORDS):
        with suppress(OSError), (folder / name).open("rb") as file:
            state.append((os.fstat(file.fileno()).st_ctime_ns, hash(file.read())))
    return state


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

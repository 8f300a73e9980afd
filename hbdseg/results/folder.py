"""Putting files into an output folder whole or not at all, without touching anybody else's."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from hbdseg.arguments import StrPath
from hbdseg.errors import DataError
from hbdseg.results.changes import NEW, SET_ASIDE, changing, commit, files_in, read_whole
from hbdseg.results.ledger import LEDGER, Checksums, check_ours, check_paths, checksum, read_checksums, write_checksums
from hbdseg.results.scratch import PARTIAL, TURN, clear_abandoned, make_private, owned_folder

# What a run removes besides the files that it replaces: nothing, the files named, or with True all that hbdseg wrote.
Superseded = bool | Collection[str]


@dataclass(frozen=True)
class Origin:
    """Which fit a result was read from. Its folder may hold another by the time that a report or mapping is ready."""

    folder: Path
    run_checksum: str

    @classmethod
    def of(cls, folder: Path) -> "Origin":
        return cls(folder.resolve(), checksum(folder / "run.json"))

    def is_current(self) -> bool:
        with suppress(FileNotFoundError):
            return Origin.of(self.folder).run_checksum == self.run_checksum
        return False

    def check(self) -> None:
        if not self.is_current():
            raise DataError(f"{self.folder}: its result was replaced or removed while this ran; run the command again")


def file_name(text: str) -> str:
    """A user's text as one harmless path component: `../x` becomes `%2E.%2Fx`."""
    name = "".join(letter if letter.isalnum() else quote(letter, safe="") for letter in text)
    return f"%{ord(name[0]):02X}{name[1:]}" if name[0] in ".-~" else name


@contextmanager
def publishing(
    folder: Path,
    *,
    supersede: Superseded = False,
    mark: str | None = None,
    inputs: Collection[StrPath | None] = (),
    origin: Origin | None = None,
    private: bool = False,
) -> Iterator[Path]:
    """Yield an empty staging folder, whose files move into `folder` if the block succeeds.

    `supersede`, `mark` and `inputs` are as for `check_destination`. Files that describe the fit of `origin` enter its
    folder only if that fit is still there. With `private`, only their owner can read them.
    """
    check_destination(folder, set())
    folder.parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(folder.parent)
    with owned_folder(folder if folder.exists() else folder.parent) as scratch:
        change = scratch / "change"
        staging = change / NEW
        staging.mkdir(parents=True)
        yield staging
        written: Checksums = {name: checksum(staging / name) for name in files_in(staging)}
        write_checksums(staging / LEDGER, written)
        if private:
            for path in (staging, *staging.rglob("*")):
                make_private(path)
        if origin and origin.folder != folder.resolve():
            origin = None
        if not origin and _become(staging, folder):
            return
        with changing(folder):
            if origin:
                origin.check()
            ledger = read_checksums(folder / LEDGER)
            outgoing = _outgoing(folder, ledger, written.keys(), supersede, mark, inputs)
            kept = {name: value for name, value in ledger.items() if name not in outgoing}
            write_checksums(staging / LEDGER, kept | written)
            if (folder / LEDGER).exists():
                outgoing[LEDGER] = checksum(folder / LEDGER)
            commit(change, folder, outgoing)
            if private:
                _make_folder_private(folder, written)


def _become(staging: Path, folder: Path) -> bool:
    """Make a folder that does not exist yet with one rename. False if it exists, or another run was quicker."""
    if folder.exists():
        return False
    try:
        staging.rename(folder)
    except OSError:
        if folder.exists():
            return False
        raise
    return True


def _make_folder_private(folder: Path, written: Checksums) -> None:
    """Make the subfolders that hbdseg wrote private, and the folder too unless it also serves for other things."""
    ours = {LEDGER, SET_ASIDE, *(name.partition("/")[0] for name in written)}
    present = {path.name for path in folder.iterdir() if not path.name.startswith((PARTIAL, TURN))}
    for name in ours & present:
        make_private(folder / name)
    if present <= ours and folder.stat().st_uid == os.getuid():
        make_private(folder)


def check_destination(
    folder: Path,
    names: Collection[str],
    *,
    supersede: Superseded = False,
    mark: str | None = None,
    inputs: Collection[StrPath | None] = (),
) -> None:
    """Refuse a folder that these files cannot be written to, or only at the cost of a file that must stay.

    A file must stay if hbdseg did not write it, if it has changed since, or if it is among the run's `inputs`.
    `mark` names a file that this command always writes: earlier output without it is another command's, and stays too.
    """
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise DataError(
            f"{nearest}: is a {'file' if nearest.exists() else 'broken link'}; name a folder for the output"
        )
    if not os.access(nearest, os.W_OK):
        raise DataError(f"{nearest}: cannot be written to; name another folder for the output")
    read_whole(folder, lambda: _outgoing(folder, read_checksums(folder / LEDGER), names, supersede, mark, inputs))


def _outgoing(
    folder: Path,
    ledger: Checksums,
    names: Collection[str],
    supersede: Superseded,
    mark: str | None,
    inputs: Iterable[StrPath | None],
) -> Checksums:
    """The entries of the ledger that must make way for these files. Refuses if any of them may not."""
    if mark and ledger and mark not in ledger:
        raise DataError(f"{folder}: holds the output of another hbdseg command; choose a folder for this result alone")
    doomed = {*names, *(ledger if supersede is True else supersede or ())}
    outgoing = {name: value for name, value in ledger.items() if name in doomed}
    touched = {*names, *outgoing}
    check_paths(folder, touched)
    if read := {_identity(path) for path in inputs if path is not None} - {None}:
        for name in outgoing:
            if _identity(folder / name) in read:
                raise DataError(
                    f"{folder / name}: is an input of this run, and would be lost; move it, or choose another folder"
                )
    check_ours(folder, touched, ledger)
    return outgoing


def _identity(path: StrPath) -> tuple[int, int] | None:
    """The same for every path to one file, and None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino

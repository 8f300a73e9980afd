"""The list of the files that hbdseg wrote in a folder. It replaces or deletes only those, and only if unchanged."""

import json
import os
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import deflate

from hbdseg.errors import DataError

LEDGER = ".hbdseg-files.json"

# Each file's checksum, by its path within the folder. hbdseg 0.1.0 listed only the paths, which gives None.
Checksums = dict[str, str | None]

_SAMPLES_HEADER_OF_0_1 = (
    "sample f f_low f_high a epsilon f_realised segments hbd_mb hbd_cm longest_cm p_inbred markers loglik "
    "iterations converged( background)?( generations)? sex( population)?( phenotype)? note\n"
).replace(" ", "\t")


def checksum(path: Path) -> str:
    """The size and CRC-32 of a file. Unlike a modification time, they survive a copy."""
    with path.open("rb") as file:
        size, crc = os.fstat(file.fileno()).st_size, 0
        if path.suffix == ".npz":  # it may hold gigabytes, and lists its members' checksums itself
            with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
                members = [(member.filename, member.CRC) for member in archive.infolist()]
                return f"{size}:{deflate.crc32(json.dumps(members).encode()):08x}"
            file.seek(0)
        while piece := file.read(2**18):
            crc = deflate.crc32(piece, crc)
    return f"{size}:{crc:08x}"


def read_checksums(path: Path) -> Checksums:
    """The entries of a ledger, or none if there is no such file."""
    try:
        entries = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        entries = None
    if isinstance(entries, list) and all(isinstance(name, str) for name in entries):
        entries = dict.fromkeys(entries)
    if not isinstance(entries, dict) or not all(_is_entry(*entry) for entry in entries.items()):
        raise DataError(
            f"{path}: is damaged, so hbdseg cannot tell its own files from yours; "
            "choose another folder, or delete this file and the earlier results beside it"
        )
    return entries


def _is_entry(name: str, value: object) -> bool:
    is_inside = not {"", ".", ".."} & set(name.split("/")) and "\0" not in name
    return is_inside and isinstance(value, str | None)


def write_checksums(path: Path, entries: Checksums) -> None:
    path.write_text(json.dumps(entries, indent=0, sort_keys=True))


def check_paths(folder: Path, names: Iterable[str]) -> None:
    """Refuse files that lie behind a link, or in a subfolder that cannot be changed."""
    subfolders = {parent for name in names for parent in PurePosixPath(name).parents[:-1]}
    for path in sorted(folder / subfolder for subfolder in subfolders):
        if path.is_symlink():
            raise DataError(
                f"{path}: is a link, which hbdseg never writes through; remove it, or choose another folder"
            )
        if path.exists() and not path.is_dir():
            raise _not_ours(path)
        if path.exists() and not os.access(path, os.W_OK | os.X_OK):
            raise DataError(f"{path}: cannot be written to; make it writable, or choose another folder")


def check_ours(folder: Path, names: Iterable[str], ledger: Checksums) -> None:
    """Refuse to go on unless each of these files is absent, or is as hbdseg wrote it."""
    for name in sorted(names):
        path = folder / name
        if not os.path.lexists(path):
            continue
        if name not in ledger or path.is_symlink() or not path.is_file():
            raise _not_ours(path)
        if _has_changed(path, name, ledger):
            raise DataError(f"{path}: has changed since hbdseg wrote it; move it, or choose another folder")


def _has_changed(path: Path, name: str, ledger: Checksums) -> bool:
    if ledger[name] is not None:
        return checksum(path) != ledger[name]
    if name == "samples.tsv" and "run.json" in ledger:
        with path.open(encoding="utf-8", errors="replace") as file:
            return not re.fullmatch(_SAMPLES_HEADER_OF_0_1, file.readline())
    return False  # nothing tells, so the file will be set aside rather than deleted


def _not_ours(path: Path) -> DataError:
    return DataError(f"{path}: hbdseg did not write this file; move it, or choose another folder")

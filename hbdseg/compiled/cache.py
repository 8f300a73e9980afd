"""A disk cache of compiled code that never gives stale code and never stops a run.

numba's own cache is not used. It notices a change only in the file that defines a kernel, not in the constants and
helpers that are compiled into it. It runs whatever bytes it finds. And it numbers its files, so two processes that
compile at once can end up with each other's code.

Here a folder is named for everything that all kernels depend on, and holds one file for each kernel and signature.
A kernel is sought in the user's folder for this type of CPU, and then in the package's folder of portable code.
"""

import hashlib
import logging
import os
import pickle
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core.serialize import dumps

from hbdseg.compiled import processors
from hbdseg.compiled.compiler import put_together, take_apart

log = logging.getLogger("hbdseg.compiled")

PACKAGE = Path(__file__).parents[1]
PORTABLE_ROOT = PACKAGE / "compiled" / "portable"
FOLDERS_KEPT = 24  # a few MB each; enough for several installations on a cluster with several types of CPU
_NAME_LENGTH = 16  # hexadecimal digits
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# The settings of numba, from its environment variables, that change the code that it generates for a given CPU.
_CODE_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE", "USING_SVML")

before_compiling: list[Callable[[], None]] = []  # each is called whenever a kernel is in no folder


def attach_cache(dispatcher: Any) -> None:
    with suppress(OSError):  # a function typed at a prompt has no file to watch
        dispatcher._cache = _KernelCache(dispatcher.py_func)


class _KernelCache:
    """The files of one kernel. numba calls `load_overload` before it compiles, and `save_overload` after.

    A file is a checksum, then the pickled code. The checksum also covers what the code was compiled from, so a file
    that is damaged, out of date or another kernel's fails the same check, and is compiled and written again.

    Should a release of numba change what loading or saving relies on, kernels are merely compiled on every run.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.cache_path = own_folder()  # where files are written
        source = function.__code__.co_filename
        self.outside_source = b"" if source.startswith(f"{PACKAGE}{os.sep}") else Path(source).read_bytes()

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in readable_folders():
            try:
                return put_together(self._read(folder, signature), context)
            except Exception as error:
                log.debug("%s is not loaded from %s: %r", self.function.__qualname__, folder, error)
        _announce_compiling()
        for listener in tuple(before_compiling):
            listener()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self.write(signature, compiled)
        except Exception as error:
            log.debug("%s is not saved in the cache: %r", self.function.__qualname__, error)

    def holds(self, signature: Any, folder: Path) -> bool:
        with suppress(Exception):
            return bool(self._read(folder, signature))
        return False

    def _read(self, folder: Path, signature: Any) -> Any:
        path = folder / self._path(signature)
        with path.open("rb") as file:
            if folder != self.cache_path and not _is_trusted(os.fstat(file.fileno())):
                raise PermissionError(f"another user could have written {path}")
            checksum, pickled = file.read(_CHECKSUM_BYTES), file.read()
        if checksum != self._checksum(path, pickled):
            raise ValueError(f"{path} fails its checksum")
        saved_signature, saved = pickle.loads(pickled)
        if saved_signature != signature:
            raise ValueError(f"{path} is for other types of the same names")
        return saved

    def write(self, signature: Any, compiled: Any) -> None:
        if not self.cache_path:
            raise PermissionError("no folder for compiled code can be written")
        if _build_hash.__wrapped__() != _build_hash():
            raise ValueError("the package was edited during this run, so the code may mix two versions")
        path = self.cache_path / self._path(signature)
        pickled = dumps((signature, take_apart(compiled)))
        self.cache_path.mkdir(exist_ok=True)
        # Written under another name and then renamed, so that no process reads half a file.
        with tempfile.TemporaryDirectory(dir=self.cache_path) as scratch:
            unfinished = Path(scratch, path.name)
            unfinished.write_bytes(self._checksum(path, pickled) + pickled)
            unfinished.replace(path)
        _remove_unused_folders(self.cache_path.parent)

    def _path(self, signature: Any) -> Path:
        """The file for these argument types and, if the kernel is a closure, for the values that it captured."""
        captured = [cell.cell_contents for cell in self.function.__closure__ or ()]
        variant = _short_hash(str(signature).encode() + pickle.dumps(captured))
        return Path(f"{self.function.__module__}.{self.function.__qualname__}-{variant}.nbc")

    def _checksum(self, path: Path, pickled: bytes) -> bytes:
        identity = f"{path.parent.name}/{path.name}:{self.function.__code__.co_firstlineno}"
        return hashlib.sha256(identity.encode() + self.outside_source + pickled).digest()


@cache
def own_folder() -> Path | None:
    """This user's folder for this type of CPU, in the first place that can be used."""
    name = _folder_name(processors.target())
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    for root in (Path(home, "hbdseg"), Path(tempfile.gettempdir(), f"hbdseg-cache-{os.getuid()}")):
        with suppress(OSError, RuntimeError):
            root = root.expanduser()
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code that we run, so nobody else may own it or write to it.
            if root.lstat().st_uid == os.getuid() and _is_trusted(root.stat()) and os.access(root, os.W_OK):
                with suppress(FileNotFoundError):
                    os.utime(root / name)  # marks it as in use
                return root / name
    return None


def portable_folder() -> Path:
    return PORTABLE_ROOT / _folder_name(processors.PORTABLE)


@cache
def readable_folders() -> list[Path]:
    """The folders whose code may be run, the fastest first."""
    folders, portable = [own] if (own := own_folder()) else [], portable_folder()
    with suppress(OSError):
        if not (_is_trusted(PORTABLE_ROOT.stat()) and _is_trusted(portable.stat())):
            log.warning("%s is not used, since another user could have written to it", portable)
        elif processors.runs_portable_code():
            folders.append(portable)
    return folders


def _is_trusted(status: os.stat_result) -> bool:
    """Whether only we, root or the package's owner can write it. Those could change the package's source as well."""
    open_to_others = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid in (0, os.getuid(), PACKAGE.stat().st_uid) and not open_to_others


def _folder_name(target: list[Any]) -> str:
    """The type of CPU is part of it, since a cluster's nodes share a home."""
    return _short_hash(repr([_build_hash(), target]).encode())


@cache
def _build_hash() -> str:
    """A hash of the package's source and of the compiler."""
    versions = [sys.version, llvm.get_process_triple(), numba.__version__, llvmlite.__version__, np.__version__]
    settings = [getattr(numba.config, name, None) for name in _CODE_SETTINGS]
    return _short_hash(repr([versions, settings]).encode() + _package_source())


def _package_source() -> bytes:
    """The name and text of every module. Every run reads them, so this avoids pathlib, which takes twice as long."""
    pieces = []
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith(".py") and not name.startswith("."):  # editors keep locks and backups in hidden files
                with open(f"{folder}/{name}", "rb", buffering=0) as module:  # noqa: PTH123
                    pieces += [name.encode(), module.read()]
    return b"\0".join(pieces)


def _remove_unused_folders(root: Path) -> None:
    """Keep the folders that were used last. Every edit or upgrade leaves one behind."""
    folders = sorted(root.glob("[0-9a-f]" * _NAME_LENGTH), key=lambda folder: folder.stat().st_mtime, reverse=True)
    for folder in folders[FOLDERS_KEPT:]:
        shutil.rmtree(folder, ignore_errors=True)


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_NAME_LENGTH]


@cache
def _announce_compiling() -> None:
    log.info("Compiling for this machine; later runs reuse the result")

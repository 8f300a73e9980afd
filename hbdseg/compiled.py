"""The numba options of every kernel, and a disk cache that never gives stale code and never stops a run.

numba's own cache is not used. It notices a change only in the file that defines a kernel, not in the constants and
helpers that are compiled into it. It runs whatever bytes it finds. And it numbers its files, so two processes that
compile at once can end up with each other's code.

Here a folder is named for everything that all kernels depend on, and holds one file for each kernel and signature.
"""

import hashlib
import logging
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from llvmlite import binding as llvm

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger(__name__)

PACKAGE = Path(__file__).parent
FOLDERS_KEPT = 24  # a few MB each; enough for several installations on a cluster with several types of CPU
_NAME_LENGTH = 16  # hexadecimal digits
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# The settings of numba, from its environment variables, that change the code that it generates.
_CODE_SETTINGS = (
    "BOUNDSCHECK",
    "CPU_FEATURES",
    "CPU_NAME",
    "DEBUGINFO_DEFAULT",
    "ENABLE_AVX",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)

_numba: Any = numba  # its type stubs lack the options used here
_njit = partial(_numba.njit, error_model="numpy", no_cfunc_wrapper=True)
intrinsic: Any = numba.extending.intrinsic  # callers leave out the first parameter, which its stubs do not say


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep IEEE arithmetic so that results repeat exactly.

    A kernel may use the functions and constants of hbdseg and of its own file: the cache watches no others.
    """
    dispatcher = _njit(nogil=True)(function)
    if not _numba.config.DISABLE_JIT and (folder := _cache_folder()):
        with suppress(OSError):  # a function typed at a prompt has no file to watch
            dispatcher._cache = _KernelCache(function, folder)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """A function that only kernels call, and that makes no array.

    It needs no Python wrapper, so it compiles sooner, and no reference counting, which is slow inside a loop.
    """
    return cast(Function, _njit(no_cpython_wrapper=True, forceinline=True, _nrt=False)(function))


class _KernelCache:
    """The files of one kernel. numba calls `load_overload` before it compiles, and `save_overload` after.

    A file is a checksum, then the pickled code. The checksum also covers what the code was compiled from, so a file
    that is damaged, out of date or another kernel's fails the same check, and is compiled and written again.

    Both methods use private parts of numba. Should a release change those, kernels are merely compiled on every run.
    """

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self.function = function
        self.cache_path = folder
        source = Path(function.__code__.co_filename)
        self.outside_source = b"" if source.is_relative_to(PACKAGE) else source.read_bytes()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return self._load(signature, context)
        except Exception as error:
            log.debug("%s is not loaded from the cache: %r", self.function.__qualname__, error)
            _announce_compiling()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            self._save(signature, compiled)
        except Exception as error:
            log.debug("%s is not saved in the cache: %r", self.function.__qualname__, error)

    def _load(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        path = self._path(signature)
        content = path.read_bytes()
        checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != self._checksum(path, pickled):
            raise ValueError(f"{path} fails its checksum")
        saved_signature, parts = pickle.loads(pickled)
        if saved_signature != signature:
            raise ValueError(f"{path} is for other types of the same names")
        # numba's own cache calls context.refresh(), which imports the whole compiler and doubles the start-up time.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *parts)

    def _save(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:
            raise ValueError("the code holds addresses that are valid in this process only")
        if _folder_name() != self.cache_path.name:
            raise ValueError("the package was edited during this run, so the code may mix two versions")
        path = self._path(signature)
        pickled = dumps((signature, compiled._reduce()))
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
        return self.cache_path / f"{self.function.__module__}.{self.function.__qualname__}-{variant}.nbc"

    def _checksum(self, path: Path, pickled: bytes) -> bytes:
        identity = f"{self.cache_path.name}/{path.name}:{self.function.__code__.co_firstlineno}"
        return hashlib.sha256(identity.encode() + self.outside_source + pickled).digest()


@cache
def _cache_folder() -> Path | None:
    """This run's folder, in the first place that can be used."""
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    for root in (Path(home, "hbdseg"), Path(tempfile.gettempdir(), f"hbdseg-cache-{os.getuid()}")):
        with suppress(OSError, RuntimeError):
            root = root.expanduser()
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code that we run, so nobody else may own it.
            if root.lstat().st_uid == os.getuid() and os.access(root, os.W_OK):
                folder = root / _folder_name()
                with suppress(FileNotFoundError):
                    os.utime(folder)  # marks it as in use
                return folder
    return None


def _folder_name() -> str:
    """A hash of the package's source, the compiler and the type of CPU, since a cluster's nodes share a home."""
    versions = [sys.version, numba.__version__, llvmlite.__version__, np.__version__]
    cpu = [llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()]
    settings = [getattr(_numba.config, name, None) for name in _CODE_SETTINGS]
    return _short_hash(repr([versions, cpu, settings]).encode() + _package_source())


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

"""The numba options of every kernel, and a disk cache that can never stop a run."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core import caching
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger(__name__)

_numba: Any = numba  # its type stubs lack the options used here
_njit = partial(_numba.njit, error_model="numpy", no_cfunc_wrapper=True)
intrinsic: Any = numba.extending.intrinsic  # callers leave out the first parameter, which its stubs do not say


@cache
def _cache_folder() -> Path | None:
    """The first usable place, with a folder for each CPU type, since a cluster's nodes share a home."""
    cpu = llvm.get_host_cpu_name() + llvm.get_host_cpu_features().flatten()
    name = hashlib.sha256(f"{cpu} {numba.__version__} {__file__}".encode()).hexdigest()[:16]
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    for root in (Path(home, "hbdseg"), Path(tempfile.gettempdir(), f"hbdseg-cache-{os.getuid()}")):
        with suppress(OSError, RuntimeError):
            root = root.expanduser()
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code that we run, so nobody else may own it.
            if root.lstat().st_uid == os.getuid() and os.access(root, os.W_OK):
                return root / name
    return None


@cache
def _announce_compiling() -> None:
    log.info("Compiling for this machine; later runs reuse the result")


class _Locator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return f"{_cache_folder()}/{Path(self._py_file).parent.name}"

    def get_source_stamp(self) -> bytes:
        return _stamp(Path(self._py_file).parent)


@cache
def _stamp(package: Path) -> bytes:
    """Covers a kernel's whole subpackage, because numba would miss a change to a callee in another file."""
    sources = (path.read_bytes() for path in sorted(package.glob("*.py")))
    return hashlib.sha256(
        b"".join(source for source in sources if b"numba" in source or b".compiled" in source)
    ).digest()


class _Serialiser(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _Serialiser

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # The inherited method would first import all of numba's compiler, which doubles the start-up time.
            rtsys.initialize(target_context)
            loaded = self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            loaded = None
            with suppress(OSError):
                self.flush()
        if loaded is None:
            _announce_compiling()
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep IEEE arithmetic so that results repeat exactly.

    A kernel may call kernels and read constants of its own subpackage only: the cache watches no others.
    """
    dispatcher = _njit(nogil=True)(function)
    if _cache_folder() and not (_numba.config.DISABLE_JIT or _numba.config.BOUNDSCHECK):
        with suppress(OSError, RuntimeError):
            dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """A function that only kernels call, and that makes no array.

    It needs no Python wrapper, so it compiles sooner, and no reference counting, which is slow inside a loop.
    """
    return cast(Function, _njit(no_cpython_wrapper=True, forceinline=True, _nrt=False)(function))

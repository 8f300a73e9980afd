"""The marks of compiled functions, which give every one of them the same numba options, compiler and cache."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

from hbdseg.compiled.cache import attach_cache
from hbdseg.compiled.compiler import HelperCompiler, HelperDispatcher, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba  # its type stubs lack the options used here
_njit = partial(_numba.njit, error_model="numpy", no_cfunc_wrapper=True)
intrinsic: Any = numba.extending.intrinsic  # callers leave out the first parameter, which its stubs do not say


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep IEEE arithmetic so that results repeat exactly.

    A kernel may use the functions and constants of hbdseg and of its own file: the cache watches no others.
    """
    dispatcher = _njit(nogil=True, pipeline_class=KernelCompiler)(function)
    if not _numba.config.DISABLE_JIT:
        attach_cache(dispatcher)
        # Or the first call would search every installed package for extensions of numba, which no kernel uses.
        dispatcher._compilation_chain_init_hook = lambda: None
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """A function that only kernels call, and that makes no array.

    It gets no machine code of its own, so it compiles sooner, and no reference counting, which is slow inside a loop.
    """
    dispatcher = _njit(no_cpython_wrapper=True, forceinline=True, _nrt=False, pipeline_class=HelperCompiler)(function)
    if not _numba.config.DISABLE_JIT:
        dispatcher.__class__ = HelperDispatcher
    return cast(Function, dispatcher)

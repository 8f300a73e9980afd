"""Which processors compiled code can run on."""

import platform
from typing import Any

import numba
from llvmlite import binding as llvm

_config: Any = numba.config
_IS_X86 = platform.machine() == "x86_64"
# Level 3 of x86-64 is what Intel has had since 2013 and AMD since 2015. These are LLVM's names for what it adds.
_LEVEL_3 = "cx16 popcnt sahf sse3 ssse3 sse4.1 sse4.2 avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
_PORTABLE_NAME, _PORTABLE_NEEDS = ("x86-64-v3", _LEVEL_3.split()) if _IS_X86 else ("generic", [])

PORTABLE = [_PORTABLE_NAME]  # stands for `target()` in the name of portable code's folder
# The environment variables under which numba makes portable code.
PORTABLE_VARIABLES = {"NUMBA_CPU_NAME": _PORTABLE_NAME, "NUMBA_CPU_FEATURES": ""}


def target() -> list[Any]:
    """All that decides which instructions this process compiles to."""
    if (_config.CPU_NAME, _config.CPU_FEATURES) == (_PORTABLE_NAME, ""):
        return PORTABLE
    host = [llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()]
    return [*host, _config.CPU_NAME, _config.CPU_FEATURES, _config.ENABLE_AVX]


def runs_portable_code() -> bool:
    """Whether this processor has the instructions, and numba's settings do not rule them out."""
    features = set(llvm.get_host_cpu_features().flatten().split(","))
    if _config.CPU_FEATURES is not None and target() != PORTABLE:
        features &= set(_config.CPU_FEATURES.split(","))
    if not _config.ENABLE_AVX:
        features.discard("+avx")
    return all(f"+{name}" in features for name in _PORTABLE_NEEDS)

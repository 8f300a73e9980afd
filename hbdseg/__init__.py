"""Find the segments of a genome that are homozygous by descent (HBD)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hbdseg.errors import DataError, HbdsegError, UsageError

if TYPE_CHECKING:
    from hbdseg.analysis.disomy.trios import find_disomy
    from hbdseg.analysis.mapping.regions import map_regions
    from hbdseg.pipeline.run import fit
    from hbdseg.results.result import Result, load

__version__ = "0.1.0"
__all__ = ["DataError", "HbdsegError", "Result", "UsageError", "find_disomy", "fit", "load", "map_regions"]

# Imported on first use, so that `hbdseg --help` loads neither numpy nor numba.
_HOMES = {
    "find_disomy": "analysis.disomy.trios",
    "map_regions": "analysis.mapping.regions",
    "fit": "pipeline.run",
    "Result": "results.result",
    "load": "results.result",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hbdseg' has no attribute {name!r}")
    return getattr(import_module(f"hbdseg.{_HOMES[name]}"), name)

"""Figures and the HTML page."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hbdseg.report.writing import write_plots, write_report

__all__ = ["write_plots", "write_report"]

FORMATS = ("png", "svg", "pdf")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hbdseg.report' has no attribute {name!r}")
    return getattr(import_module("hbdseg.report.writing"), name)  # on first use, since it loads matplotlib

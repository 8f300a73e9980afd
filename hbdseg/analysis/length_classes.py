"""The classes of length, in Mb, by which runs of homozygosity are counted. It imports nothing heavy, for `--help`."""

from collections.abc import Iterable
from itertools import pairwise

from hbdseg.arguments import as_numbers
from hbdseg.errors import UsageError

LengthClasses = str | float | Iterable[float]  # the lower bound of each class, perhaps as one text with commas

DEFAULT_CLASSES = (1, 2, 4, 8, 16)
DEFAULT_SUMMARY_MB = 3.0  # the shortest run in a patient's summary
_MOST_CLASSES = 10  # that shades of one scale can tell apart
_LONGEST_MB = 10_000  # no chromosome is so long, so a larger bound was meant as base pairs


def checked_bounds(length_classes: LengthClasses | None) -> list[float]:
    """The lower bounds that a user gave, as numbers."""
    if length_classes is None:
        return list(DEFAULT_CLASSES)
    advice = f"--length-classes must be 1 to {_MOST_CLASSES} rising lengths in Mb, such as 1,2,4,8,16"
    try:
        bounds = as_numbers("length_classes", length_classes)
    except UsageError:
        raise UsageError(f"{advice}: plain numbers, with commas between them") from None
    rising = all(shorter < longer for shorter, longer in pairwise(bounds))
    if not (0 < len(bounds) <= _MOST_CLASSES and rising and all(0 <= bound < _LONGEST_MB for bound in bounds)):
        raise UsageError(f"{advice}, not {','.join(f'{bound:.9g}' for bound in bounds)!r}")
    return bounds


def class_names(bounds: list[float]) -> list[str]:
    """For 1, 2 and 4, the names 1-2, 2-4 and 4+."""
    return [*(f"{shorter:.9g}-{longer:.9g}" for shorter, longer in pairwise(bounds)), f"{bounds[-1]:.9g}+"]

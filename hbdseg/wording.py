"""Counts and lists of names, as messages and pages write them."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """As in "1 sample" and "1,200 samples"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(names: Iterable[str], shown: int = 3) -> str:
    """The first few names, and the number of the others."""
    listed = list(names)
    return ", ".join(listed[:shown]) + (f" and {len(listed) - shown:,} more" if len(listed) > shown else "")

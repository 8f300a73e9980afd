"""Arguments from Python, made plain: whatever a pandas user would pass is taken, and the rest is a UsageError.

Each `as_...` function takes the argument's name, for its message, and the value. Neither numpy nor pandas is imported,
so that `hbdseg --help` stays quick.
"""

import difflib
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from hbdseg.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class TableText:
    """A DataFrame as the text of a file, so that the readers of files serve for it too."""

    name: str
    text: str

    def __str__(self) -> str:
        return self.name


Table = Path | TableText


def known_keywords(options: Any = None) -> Callable[[Function], Function]:
    """Make a function refuse any keyword that is neither its own parameter nor a field of the dataclass `options`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        known = [name for name, one in signature.parameters.items() if one.kind != one.VAR_KEYWORD]
        known += [field.name for field in fields(options)] if options else []

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords:
                if name not in known:
                    close = difflib.get_close_matches(name, known, n=1)
                    hint = f"did you mean {close[0]}?" if close else f"it takes {', '.join(known)}"
                    raise UsageError(f"{function.__name__} has no keyword {name}; {hint}")
            return function(*arguments, **keywords)

        cast(Any, checked).__signature__ = signature
        return cast(Function, checked)

    return decorate


def wrong_type(name: str, wanted: str, value: object) -> UsageError:
    shown = repr(value)[:60] if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"
    return UsageError(f"{name} takes {wanted}, not {shown}")


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value := _plain(value), int) or value not in (0, 1):
        raise wrong_type(name, "True or False", value)
    return bool(value)


def as_number(name: str, value: Any) -> float:
    if not _is_number(value := _plain(value)):
        raise wrong_type(name, "a number", value)
    return value


def as_integer(name: str, value: Any) -> int:
    if not _is_whole(value := _plain(value)):
        raise wrong_type(name, "a whole number", value)
    return int(value)


def as_name(name: str, value: Any) -> str:
    """A text, or a whole number as its digits, since pandas reads the names of samples and contigs as numbers."""
    if _is_whole(value := _plain(value)):
        return str(int(value))
    if not isinstance(value, str):
        raise wrong_type(name, "text or whole numbers", value)
    return value


def as_names(name: str, value: Any) -> list[str]:
    """A collection of names, or one text with commas between them."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [as_name(name, item) for item in _items(value)]


def as_numbers(name: str, value: Any) -> list[float]:
    """A collection of numbers, or one text with commas between them."""
    items = as_names(name, value) if isinstance(value, str) else _items(value)
    try:
        return [float(item) if isinstance(item, str) else as_number(name, item) for item in items]
    except ValueError:
        raise wrong_type(name, "numbers", value) from None


def as_path(name: str, value: Any) -> Path:
    return Path(_path_text(name, value))


def as_paths(name: str, value: Any) -> list[str]:
    """One path or a collection of them. They stay text, in which `-` and `./-` differ."""
    return [_path_text(name, item) for item in _items(value)]


def as_table(name: str, value: Any) -> Table:
    """A path, a DataFrame, or a Series that is one column of a table."""
    if isinstance(value, TableText):
        return value
    if _is_frame(value) or hasattr(value, "to_frame"):
        return TableText(f"the DataFrame {name}", _frame_text(value if _is_frame(value) else value.to_frame()))
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, "a path or a DataFrame", value)
    return as_path(name, value)


def as_regions(name: str, value: Any) -> str | Table:
    """A table, or the text that `--regions` takes, into which a collection of contigs and regions is joined."""
    if isinstance(value, os.PathLike | TableText) or _is_frame(value):
        return as_table(name, value)
    # The space keeps 1:100 and 200 from being read as 1:100,200.
    return os.path.expanduser(", ".join(as_name(name, item) for item in _items(value)))  # noqa: PTH111


# By a field's annotation, with None allowed.
_CONVERTERS: dict[Any, Callable[[str, Any], Any]] = {
    bool | None: as_flag,
    int | None: as_integer,
    float | None: as_number,
    str | None: as_name,
    Path | None: as_path,
    str | Path | None: lambda name, value: _path_text(name, value),
    Table | None: as_table,
    str | Table | None: as_regions,
    Sequence[str] | None: as_names,
    Sequence[float] | None: as_numbers,
    Sequence[StrPath] | None: as_paths,
    tuple[str, ...] | None: lambda name, value: tuple(as_name(name, item) for item in _items(value)),
    tuple[float, ...] | None: lambda name, value: tuple(as_numbers(name, value)),
}


def convert_fields(options: Any) -> None:
    """Give each field of a frozen dataclass the type that it is annotated with. None stands for its default."""
    for field in fields(options):
        value = getattr(options, field.name)
        convert = _CONVERTERS[cast(Any, field.type) | None]
        object.__setattr__(options, field.name, field.default if value is None else convert(field.name, value))


def _plain(value: Any) -> Any:
    """numpy's numbers as Python's, and an array, Series or Index as a list."""
    return value.tolist() if hasattr(value, "tolist") else value


def _items(value: Any) -> list[Any]:
    """The members of a collection of any kind. Any other value is the only member, for the caller to judge."""
    value = _plain(value)
    if isinstance(value, str | bytes | Mapping) or _is_frame(value) or not isinstance(value, Iterable):
        return [value]
    return sorted(value, key=str) if isinstance(value, Set) else list(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_whole(value: Any) -> bool:
    return _is_number(value) and value % 1 == 0


def _is_frame(value: Any) -> bool:
    return hasattr(value, "iterrows")


def _path_text(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or value == "":
        raise wrong_type(name, "a path", value)
    return os.path.expanduser(os.fsdecode(value))  # noqa: PTH111 (pathlib raises for a file called ~x)


def _frame_text(frame: "pd.DataFrame") -> str:
    """Tab-separated lines. An index or column labels that merely count are left out."""
    has_labels = frame.index.names != [None] or frame.index.dtype.kind != "i"
    repeats_column = frame.index.name is not None and frame.index.name in frame.columns
    return frame.convert_dtypes().to_csv(
        sep="\t",
        index=has_labels and not repeats_column,
        header=any(isinstance(label, str) for label in frame.columns),
        lineterminator="\n",
    )

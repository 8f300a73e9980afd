"""Tab-separated tables: the one writer and the one reader."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, np.ndarray]

MISSING = "NA"
_FLOAT = "%.9g"
_ROWS_AT_ONCE = 20_000
# A spreadsheet runs text that starts like a formula, unless an apostrophe precedes it.
_FORMULA_START = "'*[=+@\"-]"
_NAMES = ("chrom", "sample", "parent")  # never missing, so a sample may be called NA
_TEXT = (*_NAMES, "strand", "flags", "sex", "population", "phenotype", "note", "father", "mother")


def _cells(column: np.ndarray) -> tuple[str, list[Any]]:
    """A %-format, and the values for it."""
    if column.dtype.kind in "iub":
        return "%s", column.tolist()
    if column.dtype.kind == "f":
        if np.isnan(column).any():
            return "%s", [MISSING if value != value else _FLOAT % value for value in column.tolist()]
        return _FLOAT, column.tolist()
    values = column.tolist()
    return "%s", list(map({value: _text(value) for value in set(values)}.__getitem__, values))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        return MISSING if value is None or value != value else str(value)
    value = re.sub(r"[\t\r\n]+", " ", value)  # a spreadsheet cell can hold these
    return f"'{value}" if re.match(_FORMULA_START, value) else value


def stack(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def select_rows(table: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in table.items()}


def significant(values: np.ndarray, digits: int = 6) -> np.ndarray:
    """Round to what is worth printing."""
    return np.array([float(f"{value:.{digits}g}") for value in np.asarray(values, float).tolist()])


def format_rows(columns: Iterable[Any]) -> Iterator[str]:
    """The lines of a table, some thousands at a time."""
    arrays = [np.asarray(column) for column in columns]
    for first in range(0, len(arrays[0]), _ROWS_AT_ONCE):
        formats, cells = zip(*(_cells(array[first : first + _ROWS_AT_ONCE]) for array in arrays), strict=True)
        yield "".join(map(("\t".join(formats) + "\n").__mod__, zip(*cells, strict=True)))


def write_table(path: Path, table: "Mapping[str, Any] | pd.DataFrame") -> None:
    """Write columns under a header line, which is a comment in a BED file. NaN and None become NA."""
    write_in_parts(path, [table])


def write_in_parts(path: Path, parts: "Iterable[Mapping[str, Any] | pd.DataFrame]") -> None:
    """Write a table that is made some rows at a time. There must be a part, even if it is empty."""
    with path.open("w", encoding="utf-8") as file:
        for number, table in enumerate(parts):
            if number == 0:
                file.write("#" * (path.suffix == ".bed") + "\t".join(map(_text, table)) + "\n")
            file.writelines(format_rows(column for _, column in table.items()))


def read_table(path: Path, types: Mapping[str, Any] | None = None) -> "pd.DataFrame":
    """All of a table or, with `types`, those of these columns that it has. Text may be categorical."""
    import pandas as pd  # takes longer to import than a small fit takes to run

    listed = {name: kind for name, kind in (types or {}).items() if isinstance(kind, pd.CategoricalDtype)}
    as_written = {name: pd.CategoricalDtype(kind.categories.map(_text)) for name, kind in listed.items()}
    with path.open(encoding="utf-8-sig") as file:  # a spreadsheet may have saved it
        names = file.readline().rstrip("\n").removeprefix("#").split("\t")
        table = pd.read_csv(
            file,
            sep="\t",
            names=names,
            usecols=None if types is None else [name for name in names if name in types],
            dtype=dict.fromkeys(_TEXT, str) | dict(types or {}) | as_written,
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values={name: [MISSING] for name in names if name not in _NAMES},
        )
    for name in table.columns.intersection(list(_TEXT)):
        column = table[name]
        if name in listed and column.hasnans:
            raise ValueError(f"{path.name} has an unknown {name}")
        if isinstance(column.dtype, pd.CategoricalDtype):
            table[name] = column.cat.rename_categories(_as_typed(column.cat.categories.astype(str)))
        else:
            table[name] = _as_typed(column)
    return table


def _as_typed(texts: Any) -> Any:
    """A Series or Index without the apostrophes that `_text` added."""
    return texts.str.replace(f"^'({_FORMULA_START})", r"\1", regex=True)

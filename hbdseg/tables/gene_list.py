"""A laboratory's panel of genes: symbols one to a line, run together with commas or spaces, or a column of a table."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.tables.delimited import MISSING_CELLS, SPACES, find_column, find_first_line, read_rows
from hbdseg.tables.text import read_lines
from hbdseg.wording import some

log = logging.getLogger(__name__)

Lookup = Callable[[str], str | None]  # from a symbol as typed to the gene's name

_HEADINGS = ("genesymbol", "hgncsymbol", "approvedsymbol", "symbol", "gene", "genes", "genename", "genelist")
_MODES_OF_INHERITANCE = frozenset(("AR", "AD", "XL", "XLR", "XLD"))  # AR is a gene too
_REMARK = re.compile(r"#.*|\(.*?\)|\[.*?\]")
_BETWEEN_SYMBOLS = re.compile(r"[\t\n,;|/]")
_AROUND_A_SYMBOL = " \xa0\u200b\ufeff\"'\u2018\u2019\u201c\u201d\u2022\u2020*`.:-"


class GeneList(NamedTuple):
    genes: frozenset[str]
    unknown: list[str]  # as typed


def read_gene_list(path: Table, names: Collection[str], aliases: Mapping[str, str]) -> GeneList:
    """The genes among `names` that the file lists, in any case or under one of their `aliases`."""
    lookup = _lookup(names, aliases)
    lines = list(read_lines(path))
    cells = _column_under_heading(path, lines, lookup)
    typed = _bare_symbols(lines, lookup) if cells is None else [s for cell in cells for s in _symbols(cell, lookup)]
    found = {symbol: lookup(symbol) for symbol in typed}
    genes = frozenset(filter(None, found.values()))
    unknown = [symbol for symbol, name in found.items() if name is None]
    if not genes:
        seen = f"no known gene ({some(unknown)})" if unknown else "no gene"
        raise DataError(f"{path}: names {seen}; list the genes' symbols, one to a line")
    if renamed := [f"{symbol} as {name}" for symbol, name in found.items() if name and name.upper() != symbol.upper()]:
        log.info("%s: read %s", path, ", ".join(renamed))
    if unknown:
        counts = f"{len(unknown):,} of its {len(genes) + len(unknown):,}"
        log.warning("%s: %s symbols match no annotated gene, and mark nothing: %s", path, counts, ", ".join(unknown))
    return GeneList(genes, unknown)


def _lookup(names: Collection[str], aliases: Mapping[str, str]) -> Lookup:
    """Either the list or the annotation may have the older symbol."""

    def present(symbol: str) -> str:
        return aliases.get(symbol.upper(), symbol).upper()

    ordered = sorted(names)
    by_symbol = {present(name): name for name in ordered} | {name.upper(): name for name in ordered}
    return lambda symbol: symbol if symbol in names else by_symbol.get(symbol.upper()) or by_symbol.get(present(symbol))


def _column_under_heading(path: Table, lines: list[str], lookup: Lookup) -> list[str] | None:
    """The cells under a heading such as "Gene symbol", or None if the file has no such table."""
    header = find_first_line(lines, lambda cells: find_column(cells, _HEADINGS) is not None)
    if header is None or (column := find_column(header.cells, _HEADINGS)) is None:
        return None
    if any(map(lookup, header.cells)) or any(lookup(line.strip()) for line in lines[: header.line]):
        return None  # the word stands in the midst of a list
    rows = [cells for _, cells in read_rows(path, lines, header.separator, header.line + 1)]
    if header.separator == SPACES and any(len(cells) != len(header.cells) for cells in rows):
        # A title, such as "Gene panel for deafness", which may stand above a table.
        return _column_under_heading(path, lines[header.line :], lookup)
    return [cells[column] for cells in rows if len(cells) > column and not cells[0].startswith("#")]


def _bare_symbols(lines: list[str], lookup: Lookup) -> list[str]:
    """The symbols of a file without headings. It may still have other columns, such as the positions of a BED file."""
    rows = [row for line in lines if (row := list(_symbols(line, lookup)))]
    if sum(symbol in _MODES_OF_INHERITANCE for row in rows for symbol in row[1:]) > 1:
        rows = [[row[0], *(symbol for symbol in row[1:] if symbol not in _MODES_OF_INHERITANCE)] for row in rows]
    if len(rows) > 2 and len({len(row) for row in rows}) == 1 and len(rows[0]) > 1:
        columns = [column for column in zip(*rows, strict=True) if any(map(lookup, column))]
        rows = list(map(list, zip(*columns, strict=True))) or rows
    return [symbol for row in rows for symbol in row]


def _symbols(text: str, lookup: Lookup) -> Iterator[str]:
    """The symbols in a line or cell, without remarks. Words of prose are kept together, since many are genes too."""
    for part in _BETWEEN_SYMBOLS.split(_REMARK.sub(" ", text)):
        words = [word.strip(_AROUND_A_SYMBOL) for word in part.split()]
        words = [word for word in words if word.lower() not in MISSING_CELLS]
        in_capitals = [word for word in words if re.match(r"[A-Z][A-Z\d]", word)]
        if 2 * sum(lookup(word) is not None for word in words) > len(words):
            yield from words
        elif any(map(lookup, in_capitals)):  # as in "1. GJB2 - deafness"
            yield from in_capitals
        elif words:
            yield " ".join(words)

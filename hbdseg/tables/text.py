"""A user's file as lines of text, be it gzipped, in one of Excel's encodings, or a workbook."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from hbdseg.arguments import Table, TableText
from hbdseg.errors import DataError
from hbdseg.genotypes.sniffing import SNIFFED_BYTES, FileStart, packing_of, sniff

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
_ANY_SHEET_BYTES = 1 << 25  # so that one accent on a sheet's last line counts


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, gzipped or not. Whatever goes wrong in reading it becomes a DataError."""
    with _reading_errors(path), Path(path).open("rb") as file:
        unzipped: Any = file if packing_of(file.peek(2)) == "plain" else gzip.open(file)  # noqa: SIM115
        yield unzipped


def sniff_file(path: Path) -> FileStart:
    """What the first bytes of a file show. It must not be a pipe, which would lose them."""
    with _reading_errors(path), path.open("rb") as file:
        return sniff(file.read(SNIFFED_BYTES))


def refuse_pipe(path: Path) -> None:
    if Path(path).is_fifo():
        raise DataError(f"{path}: this file is read twice, which a pipe cannot be; save it to a file")


def read_lines(table: Table) -> Iterator[str]:
    if isinstance(table, TableText):
        yield from io.StringIO(table.text)
        return
    with open_text(table, _ANY_SHEET_BYTES) as text:
        yield from text


@contextmanager
def open_text(path: Path, judged_bytes: int = SNIFFED_BYTES) -> Iterator[IO[str]]:
    """Stream a file in the encoding that its first `judged_bytes` have. A workbook gives tab-separated lines."""
    with open_bytes(path) as unzipped:
        file: Any = io.BufferedReader(unzipped, judged_bytes)  # type: ignore[type-var]
        start = file.peek()
        if start.startswith(_WORKBOOK_MAGIC):
            yield io.StringIO(_first_worksheet(path, file.read()))
            return
        if len(start) == judged_bytes:  # it may end inside a character
            start = start[: 2 * len(start[::2].rstrip(bytes(range(128, 256)))) - 2]
        with io.TextIOWrapper(file, _encoding(path, start), errors="replace") as text:
            yield text


def _encoding(path: Path, start: bytes) -> str:
    """The first of UTF-16 with its mark, UTF-8 and Windows-1252 in which these bytes are valid."""
    if start.isascii() and b"\0" not in start:
        return "utf_8"  # nothing to decide, so a plain file is spared the import
    from charset_normalizer import from_bytes

    # Names are too short to judge by how much they look like a language, so the other keywords turn that off.
    match = from_bytes(
        start,
        cp_isolation=["utf_16", "utf_8", "cp1252"],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
    ).best()
    if match is None or "\0" in str(match):
        raise DataError(f"{path}: not text in a known encoding; save it as 'CSV UTF-8' or as an Excel workbook")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


@lru_cache(maxsize=1)  # a large table is opened twice: for its header, and for its rows
def _first_worksheet(path: Path, workbook: bytes) -> str:
    import pandas as pd
    from python_calamine import CalamineError

    try:
        cells = pd.read_excel(io.BytesIO(workbook), header=None, dtype=str, na_filter=False, engine="calamine")
    except (CalamineError, ValueError):
        raise DataError(f"{path}: an archive, or a damaged or locked workbook; unpack it, or save it again") from None
    after_margin = (cells != "").any().cummax().astype(bool)
    text = cells.loc[:, after_margin].to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    return re.sub(r'(?m)^""$', "", text)  # an empty row of a single column


@contextmanager
def _reading_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise DataError(f"{path}: not UTF-8 text; save it as plain text in UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise DataError(f"{path}: the gzip data are cut short or corrupt; copy the file again") from None
    except OSError as error:
        raise DataError(f"{path}: {error.strerror or error}") from None

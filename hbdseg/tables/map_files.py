"""The points in genetic map files: IMPUTE2, HapMap, Eagle, SHAPEIT4 and PLINK formats."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genome.contigs import canonical, counterparts
from hbdseg.tables.delimited import (
    FirstLine,
    find_column,
    find_first_line,
    parse_decimal,
    parse_position,
    read_chunks,
    read_head,
)
from hbdseg.wording import some

_CHROMOSOME = ("chr", "chrom", "chromosome", "contig", "scaffold")
_POSITION = ("positionbp", "posbp", "bp", "physicalposition", "physpos", "pposition", "position", "pos")
_CM = ("geneticmapcm", "mapcm", "cm", "positioncm", "poscm", "gposition", "geneticposition", "genpos", "geneticmap")
_FORMATS = "it needs columns headed position and cM, or PLINK's four: chromosome, ID, cM, position"
_CHROMOSOME_IN_NAME = re.compile(r"(?<![a-z])chr(?:om(?:osome)?)?[_-]?(\d+[a-z]?|[a-z]\d?|[ivx]+)(?![a-z\d])", re.I)
_PSEUDOAUTOSOMAL_IN_NAME = re.compile(r"(?<![a-z])par[12]", re.I)
_ROUNDING_CM = 1e-6


class _MapColumns(NamedTuple):
    """Whether a map file has a header, and the index of the column that holds each thing."""

    header: bool
    chromosome: int | None
    position: int
    cm: int


class _MapPiece(NamedTuple):
    """What one file holds of one chromosome."""

    path: Path
    bp: np.ndarray
    cm: np.ndarray
    lines: np.ndarray


def read_map_points(path: Path, contigs: Sequence[str]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Sorted base pairs and non-decreasing cM for each of `contigs` that a file or folder covers."""
    pieces: dict[str, list[_MapPiece]] = defaultdict(list)
    keys = set(map(canonical, contigs))
    for file, start, columns in _map_files(path):
        named = _chromosome_in_name(file, keys)
        if columns.chromosome is None and named is None:
            if len(keys) == 1 and file == path:
                [named] = keys
            elif file == path:
                raise DataError(
                    f"{file}: the map names no chromosome; add a column chr, or give a folder of files such as chr1.txt"
                )
        for key, piece in _read_file(file, start, columns, named or file.name):
            pieces[key].append(piece)
    matched = counterparts(contigs, pieces)
    if not matched:
        raise DataError(
            f"{path}: the map covers {some(pieces) or 'nothing'}, but the genotypes are on {some(contigs)}; "
            "give a map with the same contig names"
        )
    return {contig: _join(contig, pieces[key]) for contig, key in matched.items()}


def _map_files(path: Path) -> list[tuple[Path, FirstLine, _MapColumns]]:
    """The map file, or those in a folder, each with its first line and its columns."""
    folder = path.is_dir()
    found = []
    for file in sorted(path.iterdir()) if folder else [path]:
        # Beside its maps, a folder may hold a README or the archive that they came in.
        needed = not folder or bool(_CHROMOSOME_IN_NAME.search(file.name))
        if folder and (file.name.startswith(".") or file.suffix in (".tbi", ".csi", ".md5") or file.is_dir()):
            continue
        try:
            start = find_first_line(read_head(file), _columns)
        except DataError:
            if needed:
                raise
            continue
        if start and (columns := _columns(start.cells)):
            found.append((file, start, columns))
        elif needed:
            raise DataError(f"{file}: not a genetic map; {_FORMATS}")
    if not found:
        raise DataError(f"{path}: no file in this folder is a genetic map; {_FORMATS}")
    return found


def _columns(cells: list[str]) -> _MapColumns | None:
    position, cm = find_column(cells, _POSITION), find_column(cells, _CM)
    if position is not None and cm is not None:
        return _MapColumns(True, find_column(cells, _CHROMOSOME), position, cm)
    if len(cells) == 4 and _is_row(cells):
        return _MapColumns(False, 0, 3, 2)
    return None


def _is_row(cells: list[str]) -> bool:
    """Whether four cells are a row of PLINK's map.

    One good number is enough, so that a first row with a typing error is reported, not taken for a title.
    """
    cm, position = parse_decimal(cells[2]) is not None, parse_position(cells[3]) is not None
    return (cm or position) and (cm or cells[2][:1].isdecimal()) and (position or cells[3][:1].isdecimal())


def _chromosome_in_name(file: Path, keys: set[str]) -> str | None:
    """The canonical contig in a name such as genetic_map_chr1_b37.txt, 1.map or scaffold_12.map.gz."""
    words = re.split(r"([._-])", file.name)
    runs = {"".join(words[i : j + 1]) for i in range(0, len(words), 2) for j in range(i, len(words), 2)}
    known = sorted((run for run in runs if canonical(run) in keys), key=lambda run: (-len(run), run))
    if explicit := _CHROMOSOME_IN_NAME.search(file.name):
        return canonical(next((run for run in known if explicit[0] in run), explicit[1]))
    return canonical(known[0]) if known else None


def _read_file(file: Path, start: FirstLine, columns: _MapColumns, named: str) -> Iterator[tuple[str, _MapPiece]]:
    texts = [] if columns.chromosome is None else [columns.chromosome]
    parts: dict[str, list[tuple[np.ndarray, ...]]] = defaultdict(list)
    for chunk in read_chunks(file, start, columns.header, texts, [columns.position, columns.cm]):
        points = chunk.positions(columns.position), chunk.decimals(columns.cm, "a position in cM"), chunk.lines
        chunk.require(np.isfinite(points[1]), columns.cm, "a position in cM")
        if columns.chromosome is None:
            parts[named].append(points)
            continue
        codes, names = chunk.labels(columns.chromosome)
        by_chromosome = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        for name, rows in zip(names, by_chromosome, strict=True):
            parts[canonical(name)].append(tuple(values[rows] for values in points))
    for key, chunks in parts.items():
        yield key, _MapPiece(file, *map(np.concatenate, zip(*chunks, strict=True)))


def _in_order(piece: _MapPiece) -> _MapPiece:
    """Sort a map's points by position, and refuse one whose cM fall by more than rounding explains."""
    order = np.argsort(piece.bp, kind="stable")
    if (np.diff(piece.bp[order]) == 0).any():
        order = np.lexsort((piece.cm, piece.bp))
    bp, cm, lines = piece.bp[order], piece.cm[order], piece.lines[order]
    rising = np.maximum.accumulate(cm)
    if len(falls := np.flatnonzero(rising - cm > _ROUNDING_CM)):
        row = falls[0]
        raise DataError(
            f"{piece.path}, line {lines[row]}: the map falls from {rising[row]:g} to {cm[row]:g} cM at position "
            f"{bp[row]:,}; genetic positions must be cumulative, so remove the markers that are out of order"
        )
    return _MapPiece(piece.path, bp, rising, lines)


def _join(contig: str, pieces: list[_MapPiece]) -> tuple[np.ndarray, np.ndarray]:
    """Put a chromosome's files end to end. Those of X's pseudoautosomal regions each start again from 0 cM."""
    pieces = sorted(map(_in_order, pieces), key=lambda piece: (piece.bp[0], -piece.bp[-1]))
    previous, bp, cm = pieces[0].path, pieces[0].bp, pieces[0].cm
    for piece in pieces[1:]:
        if piece.bp[0] >= bp[-1]:
            bp, cm = np.append(bp, piece.bp), np.append(cm, piece.cm + max(cm[-1] - piece.cm[0], 0))
            previous = piece.path
        elif not _PSEUDOAUTOSOMAL_IN_NAME.search(piece.path.name):
            raise DataError(f"{previous} and {piece.path.name} are both maps of {contig}; keep one in the folder")
    return bp, np.maximum.accumulate(cm)

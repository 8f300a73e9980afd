"""The files of a PED or EIGENSTRAT set. Their text has no signature, so they are known by their suffixes."""

import os
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from hbdseg.errors import DataError
from hbdseg.genotypes.input_file import InputFile


class FileSet(NamedTuple):
    """The suffixes of a set's files. Each may be followed by .gz."""

    genotypes: tuple[str, ...]  # any one of these
    tables: tuple[str, ...]  # all of these

    def has(self, path: Path) -> bool:
        return _unpacked(path).suffix in (*self.genotypes, *self.tables)

    def recognises(self, file: InputFile) -> bool:
        return self.has(file.path) and not (file.start.is_vcf or file.start.is_bcf or file.start.unsupported_packing)

    def from_prefix(self, prefix: Path) -> Path | None:
        """The file with the genotypes, if `prefix` is no file but the start of a set's names."""
        return None if prefix.exists() and not prefix.is_dir() else _first_file(prefix, self.genotypes)

    def members(self, given: Path) -> list[Path]:
        """The genotypes and the tables, from any one of them."""
        if not given.is_file():
            raise DataError(f"{given}: a set of files cannot be piped; save it first")
        prefix, own_suffix = _unpacked(given).with_suffix(""), _unpacked(given).suffix
        members = []
        for suffixes in (self.genotypes, *zip(self.tables)):
            member = given if own_suffix in suffixes else _first_file(prefix, suffixes)
            if member is None:
                raise DataError(f"{given}: {prefix}{suffixes[0]} is missing; keep the files of the set together")
            members.append(member)
        return members


PED = FileSet((".ped",), (".map",))
EIGENSTRAT = FileSet((".geno", ".tgeno", ".eigenstratgeno", ".packedancestrymapgeno"), (".snp", ".ind"))


def read_strips(file: BinaryIO, starts: range, length: int) -> np.ndarray:
    """uint8 (starts, length): some columns of a matrix that is stored row by row. Threads may share the file."""
    strips = b"".join([os.pread(file.fileno(), length, start) for start in starts])
    return np.frombuffer(strips, np.uint8).reshape(len(starts), length)


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix == ".gz" else path


def _first_file(prefix: Path, suffixes: tuple[str, ...]) -> Path | None:
    candidates = (Path(f"{prefix}{suffix}{packing}") for suffix in suffixes for packing in ("", ".gz"))
    return next(filter(Path.is_file, candidates), None)

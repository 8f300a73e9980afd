"""Opening a genotype file with the decoder that its content calls for."""

import io
import os
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import BinaryIO

from hbdseg.errors import DataError
from hbdseg.genotypes.block import Source
from hbdseg.genotypes.streams import GZIP_MAGIC, PIECE, Pipe, Rejoined, Stream, open_stream, reading_errors

PLINK_MAGIC = b"\x6c\x1b"
PLINK_TABLES = (".bim", ".fam", ".pvar", ".psam")
OTHER_PACKINGS = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}


def open_genotypes(path: str | Path) -> Source:
    """Open a VCF or BCF, which may be a pipe or "-" for standard input, or a PLINK set by any file or its prefix."""
    piped = str(path) == "-"
    name, path = "standard input" if piped else str(path), Path(path)
    with reading_errors(name), ExitStack() as cleanup:
        if not piped and (genotypes := _plink_genotypes(path)):
            return _open_plink(genotypes)
        if piped or not (path.is_file() or path.is_dir()):
            piped, descriptor = True, os.dup(0) if piped else os.open(path, os.O_RDONLY)
        file: BinaryIO = io.BufferedReader(Pipe(descriptor)) if piped else path.open("rb")
        cleanup.enter_context(file)
        start = file.read(PIECE)
        if start.startswith(PLINK_MAGIC):
            if piped:
                raise DataError(f"{name}: a PLINK set cannot be piped; give its .bed or .pgen file")
            return _open_plink(path)
        content = zlib.decompressobj(wbits=31).decompress(start, 8) if start.startswith(GZIP_MAGIC) else start
        for magic, packing in (OTHER_PACKINGS | {GZIP_MAGIC: "gzip twice"}).items():
            if content.startswith(magic):
                raise DataError(f"{name}: is packed with {packing}; unpack it first")
        if piped:
            file = io.BufferedReader(Rejoined(start, file))
        else:
            file.seek(0)
        source = _decoder(content)(
            open_stream(name, file, start), None if piped else partial(_reopen, name, path, start)
        )
        if piped:
            cleanup.pop_all()
        return source


def _decoder(content: bytes) -> Callable[[Stream, Callable[[], Stream] | None], Source]:
    if content.startswith(b"BCF"):
        from hbdseg.genotypes.formats.bcf import BcfSource

        return BcfSource
    from hbdseg.genotypes.formats.vcf import VcfSource

    return VcfSource


def _reopen(name: str, path: Path, start: bytes) -> Stream:
    with reading_errors(name):
        return open_stream(name, path.open("rb"), start)


def _open_plink(genotypes: Path) -> Source:
    from hbdseg.genotypes.formats.plink import PlinkSource

    return PlinkSource(genotypes)


def _plink_genotypes(path: Path) -> Path | None:
    """The .pgen or .bed that belongs to a PLINK table or prefix."""
    if path.suffix in PLINK_TABLES and path.is_file():
        suffixes = (".bed", ".pgen") if path.suffix in PLINK_TABLES[:2] else (".pgen", ".bed")
        for suffix in suffixes:
            if path.with_suffix(suffix).is_file():
                return path.with_suffix(suffix)
        raise DataError(f"{path}: its genotypes, {path.with_suffix(suffixes[0])}, are missing; keep the set together")
    if path.exists() and not path.is_dir():
        return None
    found = [file for suffix in (".pgen", ".bed") if (file := Path(f"{path}{suffix}")).is_file()]
    if len(found) > 1:
        raise DataError(f"{path}: both {found[0].name} and {found[1].name} exist; name the one to read")
    return found[0] if found else None

"""Opening a genotype file with the decoder that its content calls for."""

import gzip
from pathlib import Path

from hbdseg.errors import DataError
from hbdseg.inputs.block import Source
from hbdseg.inputs.vcf_header import parse_header

END_OF_FILE = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def open_genotypes(path: str | Path) -> Source:
    from hbdseg.inputs.bcf import BcfSource

    name = str(path)
    try:
        with Path(path).open("rb") as file:
            start = file.read(16)
            if start[12:14] == b"BC" and (file.seek(-28, 2), file.read())[1] != END_OF_FILE:
                raise DataError(f"{name}: the file is cut short; copy it again")
        with gzip.open(path) if start[:2] == b"\x1f\x8b" else Path(path).open("rb") as text:
            text.seek(9 if text.read(3) == b"BCF" else 0)
            return BcfSource(name, Path(path), parse_header(name, text))
    except (OSError, EOFError) as error:
        raise DataError(f"{name}: {error}") from error

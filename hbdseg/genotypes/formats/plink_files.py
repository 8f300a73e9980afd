"""Which files make up a PLINK set: the genotypes, a table of variants and a table of samples."""

from pathlib import Path
from typing import Literal, NamedTuple

from hbdseg.errors import DataError
from hbdseg.genotypes.formats.file_sets import PED


class _Suffixes(NamedTuple):
    genotypes: str
    variants: str
    samples: str


_PLINK_1 = _Suffixes(".bed", ".bim", ".fam")
_PLINK_2 = _Suffixes(".pgen", ".pvar", ".psam")


def find_genotypes(path: Path) -> Path | None:
    """The .pgen or .bed that belongs to a PLINK table or prefix. None if `path` is neither."""
    if path.suffix in (_PLINK_1.variants, _PLINK_1.samples, _PLINK_2.variants, _PLINK_2.samples) and path.is_file():
        candidates = _candidates(path, "genotypes")
        if found := _first_file(candidates):
            return found
        raise DataError(f"{path}: its genotypes, {candidates[0]}, are missing; keep the set together")
    if path.exists() and not path.is_dir():
        return None
    files = [file for version in (_PLINK_2, _PLINK_1) if (file := Path(f"{path}{version.genotypes}")).is_file()]
    if len(files) > 1:
        raise DataError(f"{path}: both {files[0].name} and {files[1].name} exist; name the one to read")
    return files[0] if files else None


def find_variant_table(path: Path) -> Path | None:
    """The .pvar, .bim or .map of the set that `path` names by any file or by its prefix. None if it names no set."""
    genotypes = path if path.suffix in (_PLINK_1.genotypes, _PLINK_2.genotypes) else find_genotypes(path)
    if genotypes:
        return _first_file(_candidates(genotypes, "variants"))
    member = PED.from_prefix(path) or path
    return PED.members(member)[1] if PED.has(member) else None


def require_table(genotypes: Path, table: Literal["variants", "samples"]) -> Path:
    """One of the two tables that belong to a .pgen or .bed."""
    candidates = _candidates(genotypes, table)
    if found := _first_file(candidates):
        return found
    wanted = candidates[0]
    if Path(f"{wanted}.zst").exists():
        raise DataError(f"{wanted}.zst: unpack it first, with plink2 --zst-decompress {wanted}.zst {wanted}")
    raise DataError(f"{genotypes}: its table {wanted} is missing; keep the three files of the set together")


def _candidates(member: Path, wanted: Literal["genotypes", "variants", "samples"]) -> list[Path]:
    """A set may mix the files of both PLINK versions. That of `member`'s own version comes first."""
    versions = (_PLINK_2, _PLINK_1) if member.suffix in _PLINK_2 else (_PLINK_1, _PLINK_2)
    return [member.with_suffix(getattr(version, wanted)) for version in versions]


def _first_file(paths: list[Path]) -> Path | None:
    return next(filter(Path.is_file, paths), None)

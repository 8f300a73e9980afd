"""Opening a genotype file with the decoder that its content calls for."""

from importlib import import_module
from pathlib import Path

from hbdseg.genotypes.block import Source
from hbdseg.genotypes.input_file import STANDARD_INPUT, Format, InputFile
from hbdseg.genotypes.streams import reading_errors

# The modules in `formats`, in the order in which they are asked. VCF comes last, because it takes any file.
# They are imported on first use, since they bring in numba.
FORMATS = ("plink", "bcf", "plink_ped", "eigenstrat", "beagle", "consumer", "unsupported", "vcf")


def open_genotypes(path: str | Path) -> Source:
    """Open a file, a pipe or "-" for standard input, or a set of files by any of them or by their prefix."""
    formats: list[Format] = [import_module(f"hbdseg.genotypes.formats.{name}").FORMAT for name in FORMATS]
    with reading_errors(str(path)):
        if str(path) != STANDARD_INPUT:
            for format_ in formats:
                if format_.find_main_file and (main_file := format_.find_main_file(Path(path))):
                    return format_.open(InputFile(main_file))
    file = InputFile(path)
    with reading_errors(file.name):
        return next(format_ for format_ in formats if format_.recognises(file)).open(file)

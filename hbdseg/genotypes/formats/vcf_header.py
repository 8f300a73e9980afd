"""The samples and contigs in the header of a VCF or BCF."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from hbdseg.errors import DataError

FIXED_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
_ATTRIBUTE = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|[^,]*)')


@dataclass(frozen=True)
class VcfHeader:
    """What the decoders need from a header."""

    samples: list[str]
    contig_lengths: dict[str, int]
    lines: int  # how many, with the one that names the columns
    contigs: dict[int, str]  # by the numbers that stand for them in a BCF
    keys: dict[int, str]  # likewise, those of FILTER, INFO and FORMAT
    true_reference: bool  # False if PLINK wrote the file and calls its REF provisional


def parse_header(name: str, lines: Iterable[bytes]) -> VcfHeader:
    """Consume `lines` up to the one that names the columns, and no further."""
    contig_lengths: dict[str, int] = {}
    contigs: dict[str, int] = {}
    keys = {"PASS": 0}
    true_reference = True
    for number, raw in enumerate(lines, 1):
        line = raw.decode("utf-8-sig", "backslashreplace").rstrip("\r\n")
        if line.startswith(("##contig=<", "##FILTER=<", "##INFO=<", "##FORMAT=<")):
            attributes = dict(_ATTRIBUTE.findall(line.rstrip()[line.index("<") + 1 : -1]))
            if attributes.get("ID") == "PR" and "Provisional reference" in line:
                true_reference = False
            numbers = contigs if line.startswith("##contig") else keys
            if "ID" in attributes:
                numbers.setdefault(attributes["ID"], _whole_number(attributes.get("IDX", ""), len(numbers)))
                if numbers is contigs:
                    contig_lengths.setdefault(attributes["ID"], _whole_number(attributes.get("length", ""), 0))
        elif line.startswith("#CHROM"):
            if not raw.endswith(b"\n"):
                break
            samples = _samples(f"{name}, line {number}", line)
            return VcfHeader(samples, contig_lengths, number, _by_number(contigs), _by_number(keys), true_reference)
        elif line and not line.startswith("#"):
            raise DataError(f"{name}, line {number}: expected a VCF header line; hbdseg fit --help lists the formats")
    raise DataError(f"{name}: the file is empty or ends inside its header; copy or write it again")


def _by_number(numbers: dict[str, int]) -> dict[int, str]:
    return {number: name for name, number in numbers.items()}


def _whole_number(text: str, default: int) -> int:
    return int(text) if re.fullmatch(r"\d{1,18}", text) else default


def _samples(place: str, line: str) -> list[str]:
    columns = line.rstrip("\t").split("\t")
    if columns[:9] not in (FIXED_COLUMNS, FIXED_COLUMNS[:8]):
        raise DataError(f"{place}: the columns must be {' '.join(FIXED_COLUMNS)} and the samples, separated by tabs")
    check_samples(place, columns[9:])
    return columns[9:]


def check_samples(place: str, samples: list[str]) -> None:
    """Refuse a list that is empty, or has a name that is empty or repeated. `place` starts the message."""
    if not samples:
        raise DataError(f"{place}: the file has no samples; give one that holds genotypes")
    if "" in samples:
        raise DataError(f"{place}: sample {samples.index('') + 1} has no name; give it one")
    if len(set(samples)) < len(samples):
        repeated, count = Counter(samples).most_common(1)[0]
        raise DataError(f"{place}: {count} samples are named {repeated!r}; give each its own name")

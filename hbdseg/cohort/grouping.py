"""How several genotype files belong together: as parts of one genome, or as separate cohorts."""

import re
from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np

from hbdseg.calls.sites import Sites
from hbdseg.calls.store import ScannedFile
from hbdseg.errors import DataError
from hbdseg.genome.contigs import canonical

_SHARED_POSITIONS = 0.2  # files that overlap more than this are not parts of one genome


class HasSamples(Protocol):
    name: str
    samples: list[str]
    sample_facts: dict[str, list[str]]


File = TypeVar("File", bound=HasSamples)


def group_by_samples(files: Sequence[File]) -> list[list[File]]:
    """Files with the same samples are one genome. Any other overlap of samples is refused."""
    groups: dict[tuple[str, ...], list[File]] = {}
    home: dict[str, File] = {}
    for file in files:
        group = groups.setdefault(tuple(file.samples), [])
        if not group:
            for sample in file.samples:
                if (other := home.setdefault(sample, file)) is not file:
                    fault = "in another order" if set(other.samples) == set(file.samples) else "only in part"
                    raise DataError(
                        f"{file.name}: has the samples of {other.name} {fault} (both have {sample}); give every "
                        "file the same samples in the same order, as bcftools view -S does"
                    )
        group.append(file)
    return list(groups.values())


def name_contigs(scans: Sequence[ScannedFile]) -> tuple[list[str], dict[str, str]]:
    """The contigs in natural order, so that the files' order cannot matter, and for each spelling the one used."""
    used: dict[str, str] = {}
    spelling: dict[str, str] = {}
    for scan in scans:
        keys = [canonical(name) for name in scan.contigs]
        distinct = len(set(keys)) == len(keys)
        for name, key in zip(scan.contigs, keys, strict=True):
            used.setdefault(name, spelling.setdefault(key, name) if distinct else name)
    return sorted(set(used.values()), key=_natural), used


def _natural(name: str) -> tuple[list[str | int], str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))], name


def refuse_overlapping_files(sites: Sites) -> None:
    """Files with the same samples and many of the same positions are one file given twice, or namesakes."""
    assert sites.rows is not None
    ends = np.cumsum([scan.sites for scan in sites.scans])
    first, second = (np.searchsorted(ends, rows, "right") for rows in (sites.rows[sites.repeat_of], sites.repeat_rows))
    shared = np.bincount(second[first != second], minlength=len(ends)) / np.maximum(np.diff(ends, prepend=0), 1)
    worst = int(shared.argmax())
    other = sites.scans[first[(second == worst) & (first != second)][0]] if shared[worst] else None
    if other and shared[worst] > _SHARED_POSITIONS:
        raise DataError(
            f"{sites.scans[worst].name}: has the samples and the positions of {other.name}; give each file once, "
            "and rename the samples if they are different people"
        )


def refuse_unrelated_files(groups: list[Sites]) -> None:
    """Files for different chromosomes whose sample names differ are a mistake, not two cohorts."""
    first = np.diff(groups[0].first_site) > 0
    for sites in groups[1:]:
        if first.any() and len(sites.position) and not (first & (np.diff(sites.first_site) > 0)).any():
            raise DataError(
                f"{sites.name}: shares no sample and no contig with {groups[0].name}; "
                "give the files of one genome the same sample names, or fit them apart"
            )

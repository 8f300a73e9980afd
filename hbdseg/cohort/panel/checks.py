"""Refusing a panel that cannot serve: one that is unphased, on another build, or at other sites."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.sites import Sites
from hbdseg.cohort.maps import contig_lengths
from hbdseg.errors import DataError
from hbdseg.genome.builds import build_of_lengths
from hbdseg.genotypes.block import Source
from hbdseg.genotypes.formats.bcf import BcfSource
from hbdseg.genotypes.formats.vcf import VcfSource
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.tables.frequency_matching import ALLELES_DIFFER, NOWHERE, POSITIONS_DIFFER, SiteKeys, SiteMatcher
from hbdseg.wording import some

FEWEST_PEOPLE, MOST_PEOPLE = 20, 50_000
_LEAST_MATCHED_SHARE = 0.05  # of the markers or of the panel's SNPs, whichever are fewer
_RECORDS_FOR_PHASE, _TELLING_HETS = 2000, 200
_MOST_UNPHASED = 0.1  # of the heterozygotes
_PHASE_IT = "phase it with SHAPEIT or Beagle, or use a phased release"


def open_panel(paths: Sequence[str]) -> list[Source]:
    """Open its files, and refuse what their first lines show to be wrong."""
    sources = []
    for path in paths:
        if path == "-" or Path(path).is_fifo():
            raise DataError(f"{path}: the panel cannot come from a pipe; save it to a file")
        sources.append(source := open_genotypes(path))
        if not isinstance(source, VcfSource | BcfSource):
            raise DataError(f"{source.name}: a panel must be a phased VCF or BCF; convert it")
        if source.samples != sources[0].samples:
            raise DataError(f"{source.name}: has not the samples of {sources[0].name}; give the files of one panel")
        if not FEWEST_PEOPLE <= len(source.samples) <= MOST_PEOPLE:
            raise DataError(
                f"{source.name}: a panel needs {FEWEST_PEOPLE} to {MOST_PEOPLE:,} samples, "
                f"and this has {len(source.samples):,}; give another, or a part of it"
            )
        _refuse_slashes(path)
    return sources


def _refuse_slashes(path: str) -> None:
    """Our own decoders pass over the sign between two alleles, so htslib reads the first few."""
    from cyvcf2.cyvcf2 import VCF, set_htslib_log_level

    set_htslib_log_level(0)
    hets = unphased = 0
    try:
        with closing(VCF(path)) as reader:
            for record in islice(reader, _RECORDS_FOR_PHASE):
                first, second, *_, phased = record.genotype.array().T
                is_het = (first != second) & (first >= 0) & (second >= 0)
                hets, unphased = hets + is_het.sum(), unphased + (is_het & (phased == 0)).sum()
                if hets > 10 * _TELLING_HETS:
                    break
    except Exception:  # cyvcf2 has no class of its own; reading the whole file will name the fault
        return
    if unphased > _MOST_UNPHASED * hets:
        raise DataError(f"{path}: the panel is not phased, since its heterozygotes have / and not |; {_PHASE_IT}")


class PhaseCounts(NamedTuple):
    """Phased heterozygotes have ALT first about half of the time, and unphased ones never."""

    hets: int = 0
    alt_first: int = 0

    @classmethod
    def of(cls, copies: np.ndarray) -> "PhaseCounts":
        """From some of the rows of int8 (sites, haplotypes)."""
        first, second = copies[::16, 0::2], copies[::16, 1::2]
        alt_first, ref_first = (np.count_nonzero((a == 1) & (b == 0)) for a, b in ((first, second), (second, first)))
        return cls(int(alt_first + ref_first), int(alt_first))

    def checked_sum(self, more: "PhaseCounts", name: str) -> "PhaseCounts":
        """Add the next block's counts. They start anew whenever they suffice, so that one unphased contig shows."""
        total = PhaseCounts(self.hets + more.hets, self.alt_first + more.alt_first)
        if total.hets < 10 * _TELLING_HETS:
            return total
        if total.alt_first < _MOST_UNPHASED * total.hets:
            raise DataError(
                f"{name}: the panel is not phased, since its heterozygotes are 0|1 and not 1|0; {_PHASE_IT}"
            )
        return PhaseCounts()


def refuse_other_build(sources: Sequence[Source], groups: Sequence[Sites], build: str | None) -> None:
    """As far as the panel's headers tell."""
    ours = build_of_lengths(contig_lengths(list(groups))) or build
    for source in sources:
        if ours and (stated := build_of_lengths(source.contig_lengths)) and stated != ours:
            raise DataError(
                f"{source.name}: the panel is on {stated}, but {groups[0].name} is on {ours}; "
                "use a panel on that build, or correct --build"
            )


def refuse_mismatch(sources: Sequence[Source], matcher: SiteMatcher, keys: SiteKeys, snps: int) -> None:
    """`snps` counts those of the panel that lie on the genotypes' contigs."""
    name, matched = some([source.name for source in sources]), np.count_nonzero(matcher.row != NOWHERE)
    covered = np.isin(keys.contig, list(matcher.contigs_seen.values()))
    if covered.mean() < 0.5:
        lacking = [keys.contigs[contig] for contig in np.unique(keys.contig[~covered])]
        cause = (
            f"it lacks {some(lacking)}, and covers {some(matcher.contigs_seen) or 'nothing'}; "
            "give all its files, or choose the contigs with --regions"
        )
    elif matcher.alleles_conflict():
        cause = ALLELES_DIFFER
    elif matched < max(_LEAST_MATCHED_SHARE * min(covered.sum(), snps), 1):
        cause = POSITIONS_DIFFER
    else:
        return
    raise DataError(f"{name}: the panel has only {matched:,} of the {len(covered):,} markers; {cause}")

"""Matching the rows of a frequency file to the genotypes' sites, by place and alleles."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hbdseg.genome.contigs import canonical
from hbdseg.genotypes.alleles import allele_hash

OUTCOMES = ("absent", "other alleles", "swapped", "matched")  # a site keeps the best that any row gives it
NOWHERE = -1
# Why a file matches too few of the sites
ALLELES_DIFFER = "where positions agree the alleles often differ, so it is probably for another build or strand"
POSITIONS_DIFFER = "its positions are not theirs, so it is probably for another build or another set of markers"

_OTHER_ALLELES, _SWAPPED, _MATCHED = 1, 2, 3
_POSITION_BITS = 36
# gnomAD has a variant at so many positions that on the wrong build some alleles agree by chance, but most do not.
_MOST_OTHER_ALLELES_SHARE = 0.4
_TELLING_SITES = 20
_UNKNOWN = (0, allele_hash("N"))  # no ALT, or the allele that a homozygote on an array does not show


class SiteKeys(NamedTuple):
    """The sites that need a frequency, in any order."""

    contigs: list[str]
    contig: np.ndarray  # int32, index into `contigs`
    position: np.ndarray  # int64, 1-based
    ref: np.ndarray  # uint32, from `describe_alleles`
    alt: np.ndarray  # uint32

    @classmethod
    def of_all(cls, parts: Sequence["SiteKeys"]) -> "SiteKeys":
        """Sites that share their list of contigs, laid end to end."""
        return cls(parts[0].contigs, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))


class FrequencyRows(NamedTuple):
    """Frequencies from a file, one row for each ALT."""

    place: np.ndarray  # int64, from `SiteMatcher.places`
    ref: np.ndarray
    alt: np.ndarray
    frequency: np.ndarray  # of ALT; NaN if the file has none
    swappable: np.ndarray  # not for an indel: at one position, A>AT and AT>A are different variants


def split_rows(records: Iterable[tuple[int, str, Sequence[str], Sequence[float]]]) -> FrequencyRows:
    """Rows from each record's place, REF, ALTs and their frequencies, which REF's may precede."""
    rows = []
    for place, ref, alts, frequencies in records:
        if len(frequencies) > len(alts) + 1:  # those of a record that has since been split, so any may be this ALT's
            continue
        for alt, frequency in zip(alts, frequencies[-len(alts) :], strict=False):
            # Beside an indel, a SNP is padded: the A>G in AT>GT,A is also wanted in its own spelling.
            short_ref, short_alt = ref, alt
            while min(len(short_ref), len(short_alt)) > 1 and short_ref[-1] == short_alt[-1]:
                short_ref, short_alt = short_ref[:-1], short_alt[:-1]
            for pair in {(ref, alt), (short_ref, short_alt)}:
                rows.append((place, *map(allele_hash, pair), frequency, len(ref) == len(alt)))
    table = np.array(rows, "i8,u4,u4,f8,?")
    return FrequencyRows(*(table[f"f{column}"] for column in range(len(FrequencyRows._fields))))


class SiteMatcher:
    """Gathers each site's frequency as a file streams past."""

    def __init__(self, sites: SiteKeys) -> None:
        self.frequency = np.full(len(sites.position), np.nan, np.float32)
        self.outcome = np.zeros(len(sites.position), np.uint8)  # index into OUTCOMES
        self.row = np.full(len(sites.position), NOWHERE)  # that gave the frequency, among all the rows added
        self.rows_added = 0
        self.contigs_seen: dict[str, int] = {}  # the file's contigs, with our number for each or NOWHERE
        self._sites = sites
        self._numbers = {canonical(name): number for number, name in enumerate(sites.contigs)}
        for name, alias in (("X", "23"), ("23", "X")):  # harmless in other species, where the alleles will not agree
            if name in self._numbers:
                self._numbers.setdefault(alias, self._numbers[name])
        places = self.places(sites.contigs, sites.contig, sites.position, seen=False)
        self._order = np.argsort(places, kind="stable")
        self._places = np.append(places[self._order], np.iinfo(np.int64).max)

    def places(self, contigs: Sequence[str], contig: np.ndarray, position: np.ndarray, seen: bool = True) -> np.ndarray:
        """Contig and position as one integer, which is negative on a contig that the genotypes lack."""
        numbers = [self._numbers.get(canonical(name), NOWHERE) for name in contigs]
        if seen:
            self.contigs_seen.update(zip(contigs, numbers, strict=True))
        return (np.array(numbers, np.int64)[contig] << _POSITION_BITS) + position.clip(0, 2**_POSITION_BITS - 1)

    def named_places(self, contigs: Sequence[str], positions: Sequence[int], seen: bool = True) -> np.ndarray:
        """The same as `places`, given a contig's name for each position."""
        index = {name: number for number, name in enumerate(dict.fromkeys(contigs))}
        contig = np.fromiter(map(index.__getitem__, contigs), np.intp, len(contigs))
        return self.places(list(index), contig, np.array(positions, np.int64), seen)

    def wanted(self, places: np.ndarray) -> np.ndarray:
        """Whether the genotypes have a site at each place."""
        return self._places[np.searchsorted(self._places, places)] == places

    def add(self, rows: FrequencyRows) -> None:
        """Give each row's frequency to the sites with its place and alleles, unless they have as good a match."""
        row = np.flatnonzero(np.isfinite(rows.frequency))
        slot = np.searchsorted(self._places, rows.place[row])
        while (here := self._places[slot] == rows.place[row]).any():  # once for each site at the same position
            row, slot = row[here], slot[here]
            site, frequency = self._order[slot], rows.frequency[row]
            ref, alt, our_ref, our_alt = rows.ref[row], rows.alt[row], self._sites.ref[site], self._sites.alt[site]
            named = site[~(np.isin(our_ref, _UNKNOWN) & np.isin(our_alt, _UNKNOWN))]
            self.outcome[named] = np.maximum(self.outcome[named], _OTHER_ALLELES)
            for outcome, fits, values in (
                (_MATCHED, (ref == our_ref) & (alt == our_alt), frequency),
                (_SWAPPED, (ref == our_alt) & (alt == our_ref) & rows.swappable[row], 1 - frequency),
            ):
                # Backwards, so that the first of repeated rows wins wherever the file's chunks end.
                better = np.flatnonzero(fits & (self.outcome[site] < outcome))[::-1]
                self.outcome[site[better]], self.frequency[site[better]] = outcome, values[better]
                self.row[site[better]] = self.rows_added + row[better]
            self._add_by_one_allele(site, FrequencyRows(*(column[row] for column in rows)), self.rows_added + row)
            slot += 1
        self.rows_added += len(rows.place)

    def counts(self) -> dict[str, int]:
        """The number of sites with each outcome, the best first."""
        totals = np.bincount(self.outcome, minlength=len(OUTCOMES)).tolist()
        return dict(zip(OUTCOMES[::-1], totals[::-1], strict=True))

    def alleles_conflict(self, may_be_novel: bool = False) -> bool:
        """Whether the alleles differ so often, where the positions agree, that the file cannot be for these sites."""
        usable, others = np.count_nonzero(self.row != NOWHERE), self.counts()["other alleles"]
        telling = others >= _TELLING_SITES or not (usable or may_be_novel)
        return bool(telling and others > _MOST_OTHER_ALLELES_SHARE * (usable + others))

    def _add_by_one_allele(self, site: np.ndarray, rows: FrequencyRows, numbers: np.ndarray) -> None:
        """Match each row to its site, if that names only one allele. Of several ALTs, the commonest is the other."""
        our_ref, our_alt = self._sites.ref[site], self._sites.alt[site]
        shows_ref = np.isin(our_alt, _UNKNOWN)
        shown = np.where(shows_ref, our_ref, our_alt)
        fits = (shows_ref ^ np.isin(our_ref, _UNKNOWN)) & rows.swappable & ((shown == rows.ref) | (shown == rows.alt))
        of_shown = np.where(shown == rows.alt, rows.frequency, 1 - rows.frequency)
        of_alt = np.where(shows_ref, 1 - of_shown, of_shown).astype(np.float32)
        np.fmax.at(self.frequency, site[fits & shows_ref], of_alt[fits & shows_ref])
        np.fmin.at(self.frequency, site[fits & ~shows_ref], of_alt[fits & ~shows_ref])
        self.outcome[site[fits]] = _MATCHED
        commonest = fits & (self.frequency[site] == of_alt)
        self.row[site[commonest]] = numbers[commonest]

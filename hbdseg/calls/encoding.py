"""From a block's alleles, likelihoods and depths to `Calls`: what each call is taken to mean."""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import (
    ALL_LANES,
    CONFIDENT_PHRED,
    HET,
    HET_LEVELS,
    HOM_ALT,
    HOM_LEVELS,
    HOM_REF,
    LANES,
    NO_CALL,
    OPPOSITE_LEVELS,
    Calls,
)
from hbdseg.calls.read_codes import code_reads
from hbdseg.compiled import helper, kernel
from hbdseg.genotypes.alleles import Alleles
from hbdseg.genotypes.block import NO_ALLELE, Block
from hbdseg.genotypes.decoding.simd import WIDTH, between, get, put

READ_ERROR = 0.005  # turns allele depths into likelihoods

_TOP_PHRED, _TOP_DEPTH = 31, 4064


def _tabulate() -> np.ndarray:
    """By the phred values of hom-ref, het and hom-alt, the least of them 0: the likeliest genotype and the code.

    The genotype is NO_CALL if all are alike, and the code is 0 if the genotype is clear.
    """
    ref, het, alt = np.indices((_TOP_PHRED + 1,) * 3, np.int16)
    het_level, opposite_level, hom_level = (
        np.abs(np.append(np.arange(_TOP_PHRED), 99)[:, None] - levels).argmin(axis=1)
        for levels in (HET_LEVELS, OPPOSITE_LEVELS, HOM_LEVELS)
    )
    homozygous, opposite, hom_codes = (
        np.minimum(ref, alt) == 0,
        np.maximum(ref, alt),
        HET_LEVELS.size * OPPOSITE_LEVELS.size,
    )
    as_homozygote = (ref > 0) * hom_codes + het_level[het] * OPPOSITE_LEVELS.size + opposite_level[opposite]
    as_het = 2 * hom_codes + hom_level[ref] * HOM_LEVELS.size + hom_level[alt]
    runner_up = np.where(homozygous, np.minimum(het, opposite), np.minimum(ref, alt))
    best = np.where(homozygous, np.where(ref > 0, HOM_ALT, HOM_REF), HET)
    code = (1 + np.where(homozygous, as_homozygote, as_het)) * (runner_up < CONFIDENT_PHRED)
    table = np.stack([best, code], axis=-1).astype(np.uint8)
    table[0, 0, 0] = NO_CALL, 0
    return table


def _tabulate_mending() -> np.ndarray:
    """The genotype to keep, by whether any sample has a GT, whether the call is uncertain, its likeliest, and its GT.

    A confident call that a filter set to missing stays missing.
    """
    any_called, uncertain, best, given = np.indices((2, 2, 4, 4))
    replaced = (best == NO_CALL) | ((given == NO_CALL) & ((uncertain == 1) | (any_called == 0)))
    return np.where(replaced, best, given).astype(np.uint8)


# Tables rather than tests, since at low depth a processor cannot predict their outcome.
_BY_PHRED, _MENDED = _tabulate(), _tabulate_mending()
_NO_KEY = 2**16 - 1
_FEW_READS = 64  # of each allele
_TILE_CALLS = 2048
# The phred value of a read: of a homozygote's allele, of one of a heterozygote's, and of an allele that is not there.
_RIGHT_READ, _EITHER_READ, _WRONG_READ = (-10 * np.log10([1 - READ_ERROR, 0.5, READ_ERROR])).tolist()
_ABSENT = np.zeros(0, np.int16)

# A block's `phred`, `allele_depths`, `second_alt_depth` and `depth`, each flat, and empty if it is absent.
Evidence = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class _Tile(NamedTuple):
    """The kernel's scratch. All but the last have an entry for each call of some consecutive records."""

    codes: np.ndarray  # genotypes
    uncertain: np.ndarray  # as in `Calls.likelihoods`
    deep: np.ndarray  # as in `Calls.depths`
    totals: np.ndarray  # depths; -1 if not known
    keys: np.ndarray  # into _BY_PHRED
    known_keys: np.ndarray  # by reads of REF and of ALT, and a last one for any other reads


def _empty_tile(samples: int) -> _Tile:
    room = _TILE_CALLS + samples + WIDTH
    codes, uncertain, deep = np.zeros((3, room), np.uint8)
    keys, known_keys = (np.full(size, _NO_KEY, np.uint16) for size in (room, _FEW_READS**2 + 1))
    return _Tile(codes, uncertain, deep, np.full(room, -1, np.int32), keys, known_keys)


class Encoded:
    """The chosen records of a block as calls of shape (batches, records, ...), with what the codes leave out."""

    def __init__(
        self, block: Block, rows: np.ndarray, alleles: Alleles, min_depth: int, keep_haploid: bool = False
    ) -> None:
        """A haploid call is held as NO_CALL or, with `keep_haploid`, as the homozygote of its allele."""
        if alleles.star.any():  # only a call's alleles tell whether it has `*`
            block = block.without_copies()
        records, samples, _ = block.genotypes.shape
        shape = (-(-samples // LANES), len(rows))
        phred, reads, second_reads, depth = (
            _ABSENT if column is None else column.reshape(-1)
            for column in (block.phred, block.allele_depths, block.second_alt_depth, block.depth)
        )
        likelihoods, depths = (
            np.zeros((shape[0], shape[1] * bool(needed), min(samples, LANES)), np.uint8)
            for needed in (len(phred) + len(reads) + len(depth), len(depth) + len(reads))
        )
        self.calls = Calls(np.empty(shape, np.uint32), likelihoods, depths, code_reads(block, rows))
        self.two_alts = np.zeros(len(rows), np.int32)  # calls such as 1/2, which hold one more ALT than their code says
        self.haploid = np.zeros((len(block.contigs), samples), np.int32)
        self.without_reads, self.shallow = _encode(
            block.genotypes.reshape(records, -1).view(np.uint16),
            np.zeros((records, 0), np.uint8) if block.copies is None else block.copies.view(np.uint8),
            (phred, reads, second_reads, depth),
            (rows, block.contig, alleles.real_alts, alleles.star),
            min_depth,
            keep_haploid,
            _empty_tile(samples),
            *self.calls[:3],
            self.two_alts,
            self.haploid,
        )
        if not likelihoods.any():
            self.calls = self.calls._replace(likelihoods=likelihoods[:, :0].copy())


def calls_from_phred(phred: np.ndarray) -> np.ndarray:
    """uint8 (2, calls): the genotypes and likelihood codes for phred values of shape (calls, 3)."""
    ref, het, alt = np.rint(phred - phred.min(axis=1, keepdims=True)).clip(max=_TOP_PHRED).astype(int).T
    return _BY_PHRED[ref, het, alt].T


@helper
def _key_of(ref: int, het: int, alt: int) -> int:
    """Where in _BY_PHRED the phred values of hom-ref, het and hom-alt belong."""
    least = min(ref, het, alt)
    ref, het, alt = min(ref - least, _TOP_PHRED), min(het - least, _TOP_PHRED), min(alt - least, _TOP_PHRED)
    return (ref * (_TOP_PHRED + 1) + het) * (_TOP_PHRED + 1) + alt


@helper
def _from_reads(ref_reads: int, alt_reads: int, second_alt_reads: int) -> tuple[int, int, int]:
    """The phred values of hom-ref, het and hom-alt. The heterozygote is that of the two alleles with most reads."""
    total, third = ref_reads + alt_reads + second_alt_reads, min(ref_reads, second_alt_reads)
    return (
        int(ref_reads * _RIGHT_READ + (total - ref_reads) * _WRONG_READ + 0.5),
        int((total - third) * _EITHER_READ + third * _WRONG_READ + 0.5),
        int(alt_reads * _RIGHT_READ + (total - alt_reads) * _WRONG_READ + 0.5),
    )


@helper
def _key_from_reads(evidence: Evidence, call: int, genotype: int, known: np.ndarray) -> int:
    """For a call without likelihoods; _NO_KEY if its reads are not known either. `known` saves those of few reads."""
    _, reads, second_reads, depth = evidence
    is_homozygous = (genotype == HOM_REF) | (genotype == HOM_ALT)
    ref_reads, alt_reads = (get(reads, 2 * call), get(reads, 2 * call + 1)) if len(reads) else (-1, -1)
    if (ref_reads | alt_reads) < 0 and len(depth) and get(depth, call) > 0 and is_homozygous:
        # All that DP tells: a homozygous call from few reads may have missed the other allele.
        ref_reads, alt_reads = (get(depth, call), 0) if genotype == HOM_REF else (0, get(depth, call))
    if (ref_reads | alt_reads) < 0:
        return _NO_KEY
    second_alt_reads = get(second_reads, call) if len(second_reads) else 0
    are_few = (ref_reads | alt_reads) < _FEW_READS and second_alt_reads == 0
    slot = ref_reads * _FEW_READS + alt_reads if are_few else len(known) - 1
    if not are_few or get(known, slot) == _NO_KEY:
        ref, het, alt = _from_reads(ref_reads, alt_reads, second_alt_reads)
        put(known, slot, _key_of(ref, het, alt))
    return get(known, slot)


@helper
def _add_likelihoods(evidence: Evidence, first: int, calls: int, samples: int, tile: _Tile) -> None:
    """Code the likelihoods of the calls from `first` on, and let them mend the genotypes."""
    phred, keys, codes, out = evidence[0], tile.keys, tile.codes, tile.uncertain
    for call in range(calls if len(phred) else 0):
        at = 3 * (first + call)
        ref, het, alt = get(phred, at), get(phred, at + 1), get(phred, at + 2)
        put(keys, call, _key_of(ref, het, alt) if (ref | het | alt) >= 0 else _NO_KEY)
    for start in range(0, calls, samples):
        called = start
        while called < start + samples and get(codes, called) == NO_CALL:
            called += 1
        any_called = called < start + samples
        for call in range(start, start + samples):
            key, genotype = get(keys, call), get(codes, call)
            if key == _NO_KEY:
                key = _key_from_reads(evidence, first + call, genotype, tile.known_keys)
            if key == _NO_KEY:
                put(out, call, 0)
                continue
            # Both tables are indexed flat.
            best, code = get(_BY_PHRED, 2 * key), get(_BY_PHRED, 2 * key + 1)
            put(out, call, code)
            put(codes, call, get(_MENDED, 32 * any_called + 16 * (code > 0) + 4 * best + genotype))


@helper
def _find_depths(evidence: Evidence, first: int, calls: int, totals: np.ndarray) -> None:
    """For each of a tile's calls: 0 if either DP or AD says so; else DP, else the sum of AD, else -1."""
    _, reads, second_reads, depth = evidence
    for call in range(calls):
        total = get(depth, first + call) if len(depth) else -1
        if len(reads):
            ref_reads, alt_reads = get(reads, 2 * (first + call)), get(reads, 2 * (first + call) + 1)
            summed = ref_reads + alt_reads + (get(second_reads, first + call) if len(second_reads) else 0)
            total = summed if (total < 0) & ((ref_reads | alt_reads) > 0) else total
            total *= (ref_reads | alt_reads) != 0
        put(totals, call, total)


@helper
def _alleles_of(alleles: np.ndarray, call: int) -> tuple[np.int8, np.int8]:
    return np.int8(get(alleles, call)), np.int8(get(alleles, call) >> 8)


@helper
def _deal_out(values: np.ndarray, start: int, samples: int, plane: np.ndarray, site: int) -> None:
    """Store one site's bytes, which are at `start`, if the plane has sites."""
    batches, sites, width = plane.shape
    for batch in range(batches if sites else 0):
        for lane in range(min(LANES, samples - batch * LANES)):
            put(plane, (batch * sites + site) * width + lane, get(values, start + batch * LANES + lane))


@helper
def _pack(codes: np.ndarray, start: int, samples: int, genotypes: np.ndarray, site: int) -> None:
    """Store the genotypes of one site, whose codes are at `start`. Lanes without a sample are NO_CALL."""
    batches, sites = genotypes.shape
    for batch in range(batches):
        at, left = start + batch * LANES, samples - batch * LANES
        no_call = between(codes, at, NO_CALL, NO_CALL) | (-1 << left if left < LANES else 0)
        low, high = between(codes, at, HET, HET) | no_call, between(codes, at, HOM_ALT, HOM_ALT) | no_call
        put(genotypes, batch * sites + site, (low & ALL_LANES) | (high & ALL_LANES) << LANES)


@kernel
def _encode(
    alleles: np.ndarray,
    copies: np.ndarray,
    evidence: Evidence,
    records: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    min_depth: int,
    keep_haploid: bool,
    tile: _Tile,
    genotypes: np.ndarray,
    likelihoods: np.ndarray,
    depths: np.ndarray,
    two_alts: np.ndarray,
    haploid: np.ndarray,
) -> tuple[int, int]:
    """Either `alleles` holds each call's two alleles, or `copies` holds it. The other is empty.

    The records are taken in tiles of consecutive ones, so that the loops are long enough for vector instructions
    however few the samples are. Returns how many calls had no reads, and how many too few.
    """
    rows, contig, real_alts, star = records
    codes, uncertain, deep, totals = tile.codes, tile.uncertain, tile.deep, tile.totals
    samples, end = haploid.shape[1], 0
    without_reads = shallow = 0
    while end < len(rows):
        site, end = end, end + 1
        while end < len(rows) and get(rows, end) == get(rows, end - 1) + 1 and (end - site) * samples < _TILE_CALLS:
            end += 1
        first_row, calls, any_haploid = get(rows, site), (end - site) * samples, False
        first = first_row * samples
        for call in range(calls if copies.size else 0):
            put(codes, call, min(get(copies, first + call), NO_CALL))
        for call in range(calls if alleles.size else 0):
            one, other = _alleles_of(alleles, first + call)
            code = np.uint8(HET) if one != other else np.uint8(HOM_ALT) if one else np.uint8(HOM_REF)
            put(codes, call, code if (one >= 0) & (other >= 0) else np.uint8(NO_CALL))
            any_haploid |= other == NO_ALLELE
        if likelihoods.size:
            _add_likelihoods(evidence, first, calls, samples, tile)
        if depths.size:
            _find_depths(evidence, first, calls, totals)

        # Haploid calls, and those with `*`.
        for row in range(first_row, first_row + end - site):
            starred, start = get(star, row), row * samples - first
            for call in range(start, start + samples if any_haploid or starred else 0):
                one, other = _alleles_of(alleles, first + call)
                is_haploid = other == NO_ALLELE and one >= 0
                if is_haploid and get(totals, call):
                    slot = get(contig, row) * samples + call - start
                    put(haploid, slot, get(haploid, slot) + 1)
                has_star = starred > 0 and (one == starred or other == starred)
                if is_haploid or has_star:
                    kept = keep_haploid and not has_star
                    put(codes, call, NO_CALL if not kept else HOM_ALT if one else HOM_REF)
                    put(uncertain, call, 0)

        # The depths' codes, and the calls with too few reads.
        for call in range(calls if depths.size else 0):
            total, code = get(totals, call), get(codes, call)
            root = np.sqrt(np.float32(min(max(total, 0), _TOP_DEPTH)))
            put(deep, call, np.int32(np.float32(4) * root + np.float32(0.5)))
            too_few = (total >= 0) & (total < max(min_depth, 1))
            without_reads += (total == 0) & (_alleles_of(alleles, first + call)[0] >= 0)
            shallow += too_few & (total > 0) & (code != NO_CALL)
            put(codes, call, NO_CALL if too_few else code)
            put(uncertain, call, get(uncertain, call) * (not too_few))

        # Each record's calls go to their batches.
        for start in range(0, calls, samples):
            for call in range(start, start + samples if get(real_alts, get(rows, site)) > 1 and alleles.size else 0):
                one, other = _alleles_of(alleles, first + call)
                if get(codes, call) == HET and one > 0 and other > 0:
                    put(two_alts, site, get(two_alts, site) + 1)
            _deal_out(uncertain, start, samples, likelihoods, site)
            _deal_out(deep, start, samples, depths, site)
            _pack(codes, start, samples, genotypes, site)
            site += 1
    return without_reads, shallow

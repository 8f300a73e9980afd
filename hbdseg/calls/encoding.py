"""From a block's alleles, likelihoods and depths to `Calls`: what each call is taken to mean."""

import numpy as np
from numpy import uint64 as unsigned  # such an index spares numba's slow check for a negative one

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
_CAPPED = np.minimum(np.arange(4096), _TOP_PHRED).astype(np.uint8)
# The phred value of a read: of a homozygote's allele, of one of a heterozygote's, and of an allele that is not there.
_RIGHT_READ, _EITHER_READ, _WRONG_READ = (-10 * np.log10([1 - READ_ERROR, 0.5, READ_ERROR])).tolist()
_DEPTH_CODES = np.rint(4 * np.sqrt(np.arange(_TOP_DEPTH + 1))).astype(np.uint8)
_ABSENT = np.zeros(0, np.int16)

# A block's `phred`, `allele_depths`, `second_alt_depth` and `depth`, each flat, and empty if it is absent.
Evidence = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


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
def _capped(phred: int) -> int:
    return _CAPPED[unsigned(min(phred, len(_CAPPED) - 1))]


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
def _add_likelihoods(
    evidence: Evidence, first: int, samples: int, any_called: bool, codes: np.ndarray, out: np.ndarray
) -> None:
    """Code the likelihoods of the calls from `first` on, and let them mend the genotypes in `codes`."""
    phred, reads, second_reads, depth = evidence
    for sample in range(unsigned(samples)):
        call = unsigned(first) + sample
        ref = het = alt = -1
        if len(phred):
            ref, het, alt = (
                phred[unsigned(3) * call],
                phred[unsigned(3) * call + unsigned(1)],
                phred[unsigned(3) * call + unsigned(2)],
            )
        if (ref | het | alt) < 0:
            ref_reads, alt_reads = (
                (reads[unsigned(2) * call], reads[unsigned(2) * call + unsigned(1)]) if len(reads) else (-1, -1)
            )
            if (ref_reads | alt_reads) < 0 and len(depth) and depth[call] > 0 and codes[sample] in (HOM_REF, HOM_ALT):
                # All that DP tells: a homozygous call from few reads may have missed the other allele.
                ref_reads, alt_reads = (depth[call], 0) if codes[sample] == HOM_REF else (0, depth[call])
            if (ref_reads | alt_reads) < 0:
                out[sample] = 0
                continue
            ref, het, alt = _from_reads(ref_reads, alt_reads, second_reads[call] if len(second_reads) else 0)
        least = min(ref, het, alt)
        to_ref, to_het, to_alt = _capped(ref - least), _capped(het - least), _capped(alt - least)
        best, out[sample] = _BY_PHRED[to_ref, to_het, to_alt, 0], _BY_PHRED[to_ref, to_het, to_alt, 1]
        codes[sample] = _MENDED[unsigned(any_called), unsigned(out[sample] > 0), best, codes[sample]]


@helper
def _depth_of(evidence: Evidence, call: unsigned) -> int:
    """0 if either DP or AD says so; else DP, else the sum of AD, else -1."""
    _, reads, second_reads, depth = evidence
    total = depth[call] if len(depth) else -1
    if len(reads):
        ref_reads, alt_reads = reads[unsigned(2) * call], reads[unsigned(2) * call + unsigned(1)]
        if (ref_reads | alt_reads) == 0:
            return 0
        if total < 0 and (ref_reads | alt_reads) > 0:
            return ref_reads + alt_reads + (second_reads[call] if len(second_reads) else 0)
    return total


@helper
def _deal_out(values: np.ndarray, plane: np.ndarray, site: int) -> None:
    for batch in range(unsigned(len(plane))):
        for lane in range(unsigned(plane.shape[2])):
            plane[batch, unsigned(site), lane] = values[batch * unsigned(LANES) + lane]


@kernel
def _encode(
    alleles: np.ndarray,
    copies: np.ndarray,
    evidence: Evidence,
    records: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    min_depth: int,
    keep_haploid: bool,
    genotypes: np.ndarray,
    likelihoods: np.ndarray,
    depths: np.ndarray,
    two_alts: np.ndarray,
    haploid: np.ndarray,
) -> tuple[int, int]:
    """Either `alleles` holds each call's two alleles in 16 bits, or `copies` holds it. The other has no columns.

    Returns how many calls had no reads, and how many too few.
    """
    rows, contig, real_alts, star = records
    samples, lanes = alleles.shape[1], len(genotypes) * LANES + WIDTH
    without_reads = shallow = 0
    codes, uncertain, deep = np.full(lanes, NO_CALL, np.uint8), np.zeros(lanes, np.uint8), np.zeros(lanes, np.uint8)
    for site in range(len(rows)):
        row = unsigned(rows[site])
        for sample in range(unsigned(copies.shape[1])):
            codes[sample] = min(copies[row, sample], np.uint8(NO_CALL))
        any_haploid, any_called = False, False
        for sample in range(unsigned(samples)):
            one, other = np.uint8(alleles[row, sample]), np.uint8(alleles[row, sample] >> 8)
            called = np.uint8(one | other) < 128
            code = np.uint8(HET) if one != other else np.uint8(HOM_ALT) if one else np.uint8(HOM_REF)
            codes[sample] = code if called else np.uint8(NO_CALL)
            any_haploid |= other == np.uint8(NO_ALLELE & 0xFF)
            any_called |= bool(called)

        weighed, first_call = likelihoods.shape[1] > 0, row * unsigned(samples)
        if weighed:
            _add_likelihoods(evidence, rows[site] * samples, samples, any_called, codes, uncertain)
        for sample in range(unsigned(samples if any_haploid or star[row] else 0)):
            first, second = np.int8(alleles[row, sample]), np.int8(alleles[row, sample] >> 8)
            is_haploid = second == NO_ALLELE and first >= 0
            if is_haploid and _depth_of(evidence, first_call + sample):
                haploid[contig[row], sample] += 1
            if is_haploid or (star[row] and (first == star[row] or second == star[row])):
                codes[sample], uncertain[sample] = NO_CALL, 0
            if is_haploid and keep_haploid and not (star[row] and first == star[row]):
                codes[sample] = HOM_ALT if first else HOM_REF
        if depths.shape[1]:
            for sample in range(unsigned(samples)):
                total = _depth_of(evidence, first_call + sample)
                deep[sample] = _DEPTH_CODES[unsigned(min(max(total, 0), _TOP_DEPTH))]
                if unsigned(total) < unsigned(max(min_depth, 1)):
                    without_reads += (total == 0) & bool(np.int8(alleles[row, sample]) >= 0)
                    shallow += (total > 0) & (codes[sample] != NO_CALL)
                    codes[sample], uncertain[sample] = NO_CALL, 0
            _deal_out(deep, depths, site)
        for sample in range(unsigned(samples if real_alts[row] > 1 else 0)):
            first, second = np.int8(alleles[row, sample]), np.int8(alleles[row, sample] >> 8)
            two_alts[site] += (codes[sample] == HET) & (first > 0) & (second > 0)
        if weighed:
            _deal_out(uncertain, likelihoods, site)

        for batch in range(len(genotypes)):
            low = between(codes, batch * LANES, HET, HET) | between(codes, batch * LANES, NO_CALL, NO_CALL)
            high = between(codes, batch * LANES, HOM_ALT, NO_CALL)
            put(genotypes, batch * len(rows) + site, (low & ALL_LANES) | (high & ALL_LANES) << LANES)
    return without_reads, shallow

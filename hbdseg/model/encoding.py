"""From a block's alleles, likelihoods and depths to `Calls`: what each call is taken to mean."""

import numpy as np

from hbdseg.compiled import helper, kernel
from hbdseg.inputs.block import NO_ALLELE, Block
from hbdseg.model.calls import (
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

READ_ERROR = 0.005  # turns allele depths into likelihoods

_HALF_PHRED, _WRONG_PHRED, _RIGHT_PHRED = -10 * np.log10([0.5, READ_ERROR, 1 - READ_ERROR])
_TOP_PHRED = 63
_HET_LEVEL, _OPPOSITE_LEVEL, _HOM_LEVEL = (
    np.abs(np.arange(_TOP_PHRED + 1)[:, None] - levels).argmin(axis=1)
    for levels in (HET_LEVELS, OPPOSITE_LEVELS, HOM_LEVELS)
)
_OPPOSITES, _HOMS = len(OPPOSITE_LEVELS), len(HOM_LEVELS)
_HOM_CODES = len(HET_LEVELS) * _OPPOSITES
_ABSENT = np.zeros((0, 0, 0), np.int16)


class Encoded:
    """The chosen records of a block as calls of shape (batches, records, ...), with what the codes leave out."""

    def __init__(self, block: Block, rows: np.ndarray, real_alts: np.ndarray, star: np.ndarray, min_depth: int) -> None:
        samples = block.genotypes.shape[1]
        shape = (-(-samples // LANES), len(rows))
        phred, reads, depth = (
            _ABSENT if column is None else column.reshape(*block.genotypes.shape[:2], -1)
            for column in (block.phred, block.allele_depths, block.depth)
        )
        likelihoods, depths = (
            np.zeros((shape[0], shape[1] * bool(needed), min(samples, LANES)), np.uint8)
            for needed in (len(phred) + len(reads), len(depth) + len(reads))
        )
        self.calls = Calls(np.empty(shape, np.uint32), likelihoods, depths)
        self.two_alts = np.zeros(len(rows), np.int32)  # calls such as 1/2, which hold one more ALT than their code says
        self.haploid = np.zeros((len(block.contigs), samples), np.int32)  # such calls are held as NO_CALL
        self.shallow = _encode(
            block.genotypes.reshape(len(block.position), -1).view(np.uint16),
            (phred, reads, depth),
            (rows, block.contig, real_alts, star),
            min_depth,
            *self.calls,
            self.two_alts,
            self.haploid,
        )


@helper
def _likelihood_code(ref: float, het: float, alt: float) -> tuple[int, int]:
    """The likeliest genotype, or NO_CALL if all are alike, and the code of the likelihoods, or 0 if it is clear."""
    least = min(ref, het, alt)
    to_ref, to_het = int(min(ref - least + 0.5, _TOP_PHRED)), int(min(het - least + 0.5, _TOP_PHRED))
    to_alt = int(min(alt - least + 0.5, _TOP_PHRED))
    if to_ref + to_het + to_alt == 0:
        return NO_CALL, 0
    if to_ref == 0 or to_alt == 0:
        best, opposite = (HOM_REF if to_ref == 0 else HOM_ALT), to_ref + to_alt
        code = 1 + (best == HOM_ALT) * _HOM_CODES + _HET_LEVEL[to_het] * _OPPOSITES + _OPPOSITE_LEVEL[opposite]
        return best, code * (min(to_het, opposite) < CONFIDENT_PHRED)
    code = 1 + 2 * _HOM_CODES + _HOM_LEVEL[to_ref] * _HOMS + _HOM_LEVEL[to_alt]
    return HET, code * (min(to_ref, to_alt) < CONFIDENT_PHRED)


@helper
def _bit_of_each_byte(eight: np.uint64, bit: int) -> np.uint64:
    ones = (eight >> np.uint64(bit)) & np.uint64(0x0101010101010101)
    return (ones * np.uint64(0x0102040810204080)) >> np.uint64(56)


@kernel
def _encode(
    alleles: np.ndarray,
    evidence: tuple[np.ndarray, np.ndarray, np.ndarray],
    records: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    min_depth: int,
    genotypes: np.ndarray,
    likelihoods: np.ndarray,
    depths: np.ndarray,
    two_alts: np.ndarray,
    haploid: np.ndarray,
) -> int:
    """`alleles` holds a call's two alleles in 16 bits. Returns how many calls were under `min_depth`."""
    (phred, reads, depth), (rows, contig, real_alts, star) = evidence, records
    samples, shallow = alleles.shape[1], 0
    codes = np.full(len(genotypes) * LANES, NO_CALL, np.uint8)
    eights = codes.view(np.uint64)
    for site in range(len(rows)):
        row = np.uint64(rows[site])
        any_haploid, any_called = False, False
        for sample in range(np.uint64(samples)):
            one, other = np.uint8(alleles[row, sample]), np.uint8(alleles[row, sample] >> 8)
            called = np.uint8(one | other) < 128
            code = np.uint8(HET) if one != other else np.uint8(HOM_ALT) if one else np.uint8(HOM_REF)
            codes[sample] = code if called else np.uint8(NO_CALL)
            any_haploid |= other == np.uint8(NO_ALLELE & 0xFF)
            any_called |= bool(called)

        simple = real_alts[row] <= 1 and star[row] == 0
        if any_haploid or not simple or len(phred) or len(reads) or len(depth):
            for sample in range(samples):
                first, second = np.int8(alleles[row, sample]), np.int8(alleles[row, sample] >> 8)
                if second == NO_ALLELE and first >= 0:
                    haploid[contig[row], sample] += 1
                    continue
                if star[row] and (first == star[row] or second == star[row]):  # one copy is deleted
                    codes[sample] = NO_CALL
                two_alts[site] += codes[sample] == HET and first > 0 and second > 0

                ref_reads, alt_reads = (reads[row, sample, 0], reads[row, sample, 1]) if len(reads) else (-1, -1)
                has_reads = ref_reads >= 0 and alt_reads >= 0
                total = depth[row, sample, 0] if len(depth) else -1
                if total < 0 and has_reads and simple:
                    total = ref_reads + alt_reads
                if total > 0:
                    depths[sample // LANES, site, sample % LANES] = min(4 * np.sqrt(total) + 0.5, 255)
                if 0 <= total < min_depth:
                    shallow += codes[sample] != NO_CALL
                    codes[sample] = NO_CALL
                    continue

                if not simple:
                    continue
                if len(phred) and min(phred[row, sample, 0], phred[row, sample, 1], phred[row, sample, 2]) >= 0:
                    ref, het, alt = (
                        phred[row, sample, 0] + 0.0,
                        phred[row, sample, 1] + 0.0,
                        phred[row, sample, 2] + 0.0,
                    )
                elif has_reads:
                    ref = ref_reads * _RIGHT_PHRED + alt_reads * _WRONG_PHRED
                    het = (ref_reads + alt_reads) * _HALF_PHRED
                    alt = ref_reads * _WRONG_PHRED + alt_reads * _RIGHT_PHRED
                else:
                    continue
                best, likelihood = _likelihood_code(ref, het, alt)
                likelihoods[sample // LANES, site, sample % LANES] = likelihood
                # A confident call that a filter set to missing stays missing.
                if best == NO_CALL or (codes[sample] == NO_CALL and (likelihood or not any_called)):
                    codes[sample] = best

        for batch in range(np.uint64(len(genotypes))):
            left, right = eights[np.uint64(2) * batch], eights[np.uint64(2) * batch + np.uint64(1)]
            low = _bit_of_each_byte(left, 0) | (_bit_of_each_byte(right, 0) << np.uint64(8))
            high = _bit_of_each_byte(left, 1) | (_bit_of_each_byte(right, 1) << np.uint64(8))
            genotypes[batch, np.uint64(site)] = low | (high << np.uint64(LANES))
    return shallow

"""Calls from the genotype probabilities of an imputed file that has no GT.

Such a probability already holds the prior, which the model would apply a second time. Keeping only the calls over some
probability is no remedy: where imputation knows nothing, those are the common homozygotes, and they look like HBD.
So a call in doubt is divided by the prior. One that only repeats the prior then says nothing.
"""

from dataclasses import replace

import numpy as np

from hbdseg.calls.packed import CONFIDENT_PHRED, HET, HOM_ALT
from hbdseg.genotypes.block import MISSING, Block

_ROUNDING = 0.0005  # of a probability with three decimals
_LEAST_TOTAL = 0.5  # a call whose probabilities add up to less is missing
_SAMPLES_FOR_A_PRIOR = 4  # with fewer, their mean is mostly the call itself, so a call in doubt is missing
_ALLELES = np.array([(0, 0), (0, 1), (1, 1)], np.int8)


def with_calls_from_posteriors(block: Block, star: np.ndarray) -> Block:
    """The block with genotypes and likelihoods wherever it has posteriors. The first ALT but `*` stands for any."""
    if block.posteriors is None:
        return block
    total = block.posteriors.sum(axis=2)
    known = total > _LEAST_TOTAL
    posterior = block.posteriors[known] / total[known, None]
    record = np.nonzero(known)[0]

    # Averaged over the samples, the posterior is the prior.
    copies = np.bincount(record, posterior[:, HET] + 2 * posterior[:, HOM_ALT])[record]
    samples = known.sum(axis=1)[record]
    alt = np.clip(copies / (2 * samples), _ROUNDING, 1 - _ROUNDING).astype(np.float32)
    prior = np.column_stack([(1 - alt) ** 2, 2 * alt * (1 - alt), alt**2])
    posterior = np.clip(prior, posterior - _ROUNDING, posterior + _ROUNDING)  # so that rounding is no evidence

    by_posterior, by_likelihood = _phred(posterior), _phred(posterior / prior)
    by_likelihood[samples < _SAMPLES_FOR_A_PRIOR] = 0
    phred = np.where(_is_confident(by_posterior), by_posterior, by_likelihood)
    genotype = np.where(_is_confident(phred), phred, by_posterior).argmin(axis=1)
    genotypes = block.genotypes.copy()
    all_phred = np.full(block.posteriors.shape, MISSING, np.int16) if block.phred is None else block.phred.copy()
    genotypes[known], all_phred[known] = _ALLELES[genotype] * (1 + (star[record, None] == 1)), phred
    return replace(block, genotypes=genotypes, phred=all_phred, posteriors=None)


def _phred(weights: np.ndarray) -> np.ndarray:
    """Each row's phred values, the least of them 0."""
    return np.rint(-10 * np.log10(weights / weights.max(axis=1, keepdims=True)))


def _is_confident(phred: np.ndarray) -> np.ndarray:
    return np.count_nonzero(phred < CONFIDENT_PHRED, axis=1, keepdims=True) == 1

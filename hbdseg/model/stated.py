"""The evidence of the classic model, which takes allele frequencies at their word wherever there are any."""

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF, LANES, genotype_at
from hbdseg.cohort.frequencies.classes import OWN_VARIANT
from hbdseg.compiled import kernel
from hbdseg.model.evidence import Markers, outcome_of, weighed_ratio

_RAREST = 1e-4  # the least frequency that an allele is given


@kernel
def stated_ratios(
    markers: Markers,
    frequencies: np.ndarray,
    own_variants: np.ndarray,
    shares: np.ndarray,
    autosomal_sites: int,
    out: np.ndarray,
) -> np.ndarray:
    """Fill `out`, a `Markers.by_call`, where it is NaN and `frequencies`, float32 (populations, sites), is not.

    Returns each sample's log-likelihood of its autosomal calls with no HBD, to which all evidence is relative.
    Where there is no frequency, that goes by the `shares` of `ClassShares`.
    """
    logliks, products = np.zeros(LANES), np.ones(LANES)
    for site in range(np.uint64(out.shape[1])):
        for lane in range(len(out)):
            population, genotype = markers.population[lane], genotype_at(markers.genotypes[site], lane)
            label, p = markers.classes[population, site, min(genotype, HOM_ALT)], frequencies[population, site]
            outcome = outcome_of(genotype, markers.likelihoods, site, lane)
            if np.isnan(p):
                as_ref, as_het, as_alt = (
                    shares[label, HOM_REF, lane],
                    shares[label, HET, lane],
                    shares[label, HOM_ALT, lane],
                )
                _, outside = weighed_ratio(outcome, as_ref, as_het, as_alt, 1.0, 1.0)
            else:
                p = min(max(np.float64(p), _RAREST), 1 - _RAREST)
                as_ref, as_het, as_alt, ref, alt = (1 - p) ** 2, 2 * p * (1 - p), p * p, 1 / (1 - p), 1 / p
                if label >= OWN_VARIANT or own_variants[lane]:
                    as_ref, ref, alt = 1e-9, 1.0, (2 - p) / p
                ratio, outside = weighed_ratio(outcome, as_ref, as_het, as_alt, ref, alt)
                out[lane, site] = ratio if np.isnan(out[lane, site]) else out[lane, site]
            if site < autosomal_sites:
                products[lane] *= outside / (as_ref + as_het + as_alt)
                if products[lane] < 1e-200:
                    logliks[lane], products[lane] = logliks[lane] + np.log(products[lane]), 1.0
    return (logliks + np.log(products))[: len(out)]

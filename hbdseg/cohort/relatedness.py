"""How alike a cohort's samples are, from the genotypes of its subset at the probes."""

from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import HET, HOM_ALT, HOM_REF

_NEAREST_SHARE = 0.25  # of the other samples, which are taken for a sample's own kind
_LEAST_OPPOSITE = 0.02  # opposite homozygotes for each het; unrelated samples have about 0.2, and errors make none
_UNRELATED, _ONE_FAMILY = 0.04, 0.12  # mean kinship; siblings have 0.25


class Relatedness(NamedTuple):
    """A diversity is the chance that the alleles of two different samples differ. It is 0 where none shows."""

    diversity: float = 0.0
    near_diversity: float = 0.0  # between samples of one kind, which a pool of taxa does not inflate
    far_diversity: float = 0.0  # between distant samples: about the most hets that a cross of two could have
    kinship: float = 0.0  # the mean over all pairs, by how much more heterozygous the samples are than `diversity`

    @property
    def trust(self) -> float:
        """What the other samples' alleles count for as a population's, from 0 to 1. A relative's are one's own."""
        ramp = (_ONE_FAMILY - self.kinship) / (_ONE_FAMILY - _UNRELATED)
        return float(np.clip(ramp, 0, 1)) if self.diversity else 0.0


def measure_relatedness(genotypes: np.ndarray) -> Relatedness:
    """From genotypes of shape (probes, samples)."""
    ref, het, alt = ((genotypes == kind).astype(np.float32) for kind in (HOM_REF, HET, HOM_ALT))
    called = ref + het + alt
    # Counts for each pair of samples. They are whole numbers, so no order of adding them rounds differently.
    both_called, ref_with_alt, hets = called.T @ called, ref.T @ alt, het.T @ called
    opposite = ref_with_alt + ref_with_alt.T
    unlike = opposite + (hets + hets.T - het.T @ het) / 2
    pairs = (both_called > 0) & ~np.eye(len(both_called), dtype=bool)

    def diversity(among: np.ndarray) -> float:
        """Copies of one inbred line differ by their errors alone, which say nothing of how diverse its kind is."""
        segregating = opposite[among].sum() > _LEAST_OPPOSITE * hets[among].sum()
        return float(unlike[among].sum() / both_called[among].sum()) if segregating else 0.0

    if not (overall := diversity(pairs)):
        return Relatedness()
    distance = np.where(pairs, unlike / np.maximum(both_called, 1), np.inf)
    reach = np.sort(distance, axis=1)[:, [int(_NEAREST_SHARE * (len(distance) - 1))]]
    # A lone outlier is far even from its nearest, so only the closer half of the samples count.
    near = pairs & (distance <= reach) & (reach <= np.median(reach))
    far = np.median([np.quantile(row[row < np.inf], 1 - _NEAREST_SHARE) for row in distance[pairs.any(axis=1)]])
    observed = hets[pairs].sum() / both_called[pairs].sum()
    kinship = float(1 - overall / observed) if observed else 0.0
    return Relatedness(overall, diversity(near) or overall, float(far), kinship)

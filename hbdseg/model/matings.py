"""How each sample's parents are related, from the lengths of its segments and those that its population has anyway.

A sample's segments are taken for a Poisson process with two sources. A loop of m meioses gives exponential lengths, of
mean about 100 / m cM. A small population gives everybody segments, whose lengths fall off as the inverse cube.
"""

import numpy as np

from hbdseg.model.uncertainty import DISPERSION, independent_chains

# The inbreeding coefficient and the meioses in a loop.
MATINGS = {
    "unrelated": (0.0, 20),
    "second_cousins": (1 / 64, 8),
    "first_cousins": (1 / 16, 6),
    "double_first_cousins": (1 / 8, 6),
    "avuncular": (1 / 8, 5),
    "first_degree": (1 / 4, 3.5),
}
LEAST_CM = 4.0  # shorter segments depend on the markers more than on the pedigree
# A population's own segments in each sample, before any is seen: as if four samples had had one between them.
_PRIOR_SAMPLES, _PRIOR_SEGMENTS = 4, 1
_ROUNDS, _TOLERANCE = 1000, 1e-6


def mating_probabilities(
    sample: np.ndarray, cm: np.ndarray, population: np.ndarray, genome_cm: float, contigs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's probabilities, (samples, matings), and the cohort's proportions, which are their prior.

    `sample` and `cm` describe the autosomal segments, and `population` numbers each sample's. One imagined sample of
    each mating steadies the prior, so that a lone sample is judged with a nearly flat one.
    """
    sample, cm, samples = sample[cm >= LEAST_CM], cm[cm >= LEAST_CM], len(population)
    from_loop, expected = _loop_segments(cm, genome_cm, independent_chains(genome_cm, contigs))
    own_lengths, members = 2 * LEAST_CM**2 / cm**3, np.bincount(population)
    own_segments = np.full(len(members), _PRIOR_SEGMENTS / _PRIOR_SAMPLES)
    prior = np.full(len(MATINGS), 1 / len(MATINGS))
    for _ in range(_ROUNDS):
        from_population = (own_segments[population[sample]] * own_lengths)[:, None]
        either = from_loop + from_population
        logliks = np.column_stack([np.bincount(sample, column, samples) for column in np.log(either).T]) - expected
        probabilities = np.exp((logliks - logliks.max(axis=1, keepdims=True)) / DISPERSION) * prior
        probabilities /= probabilities.sum(axis=1, keepdims=True)

        before = np.append(prior, own_segments)
        is_own = (probabilities[sample] * from_population / either).sum(axis=1)
        own_totals = np.bincount(population[sample], is_own, len(members))
        own_segments = (own_totals + _PRIOR_SEGMENTS) / (members + _PRIOR_SAMPLES)
        prior = (probabilities.sum(axis=0) + 1) / (samples + len(MATINGS))
        if np.abs(np.append(prior, own_segments) - before).max() < _TOLERANCE:
            break
    return probabilities, probabilities.sum(axis=0) / max(samples, 1)


def _loop_segments(cm: np.ndarray, genome_cm: float, chromosomes: float) -> tuple[np.ndarray, np.ndarray]:
    """For each mating: its segments per cM of length at each of these lengths, and all of them over LEAST_CM."""
    f, meioses = np.array(list(MATINGS.values())).T
    rate = meioses / 100 + chromosomes / genome_cm  # a chromosome's end also ends a segment
    segments = f * genome_cm * rate
    return segments * rate * np.exp(-rate * cm[:, None]), segments * np.exp(-rate * LEAST_CM)

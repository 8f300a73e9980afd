"""The three loops of the simulator that numpy cannot express."""

import numpy as np

from hbdseg.compiled import helper, kernel

# A founder copies one ancestral haplotype for this many cM on average, and never for more than twice as many.
COPY_CM = 1.0


@kernel
def copy_stretches(alleles: np.ndarray, row: int, cuts: np.ndarray, sources: np.ndarray) -> None:
    """Fill sites cuts[i] to cuts[i + 1] of a row from the row sources[i]."""
    for i in range(len(sources)):
        for site in range(cuts[i], cuts[i + 1]):
            alleles[row, site] = alleles[sources[i], site]


@kernel
def trace(
    individuals: np.ndarray,
    parent: np.ndarray,
    first_side: np.ndarray,
    offsets: np.ndarray,
    crossovers: np.ndarray,
    start: int,
    end: int,
    pieces: np.ndarray,
) -> int:
    """Follow both haplotypes of each individual up to the founders, all along a chromosome.

    Fills `pieces` as far as it has room, and returns the number of rows needed. A row is: sample, start, end, the two
    founder haplotypes, and the meioses that separate the sample's two copies (0 if they are not HBD).
    """
    count, visit = 0, 0
    visited = np.zeros(len(parent), np.int64)  # the last visit whose path went through each haplotype
    height = np.zeros(len(parent), np.int64)  # and how many meioses above the sample it was
    founders = np.zeros(2, np.int64)
    for sample in range(len(individuals)):
        position = start
        while position < end:
            # Climb from each of the two copies to a founder. If the second path meets the first, the copies are HBD.
            # The piece stops at the nearest crossover on either path.
            visit += 1
            stop, meioses = end, 0
            for side in range(2):
                haplotype, steps = 2 * individuals[sample] + side, 0
                while True:
                    if visited[haplotype] == visit and meioses == 0:
                        meioses = height[haplotype] + steps
                    visited[haplotype], height[haplotype] = visit, steps
                    if parent[haplotype] < 0:
                        break
                    passed, last = offsets[haplotype], offsets[haplotype + 1]
                    while passed < last and crossovers[passed] <= position:
                        passed += 1
                    if passed < last:
                        stop = min(stop, crossovers[passed])
                    haplotype = 2 * parent[haplotype] + (first_side[haplotype] + passed - offsets[haplotype]) % 2
                    steps += 1
                founders[side] = haplotype
            if count < len(pieces):
                pieces[count, 0], pieces[count, 1], pieces[count, 2] = sample, position, stop
                pieces[count, 3], pieces[count, 4], pieces[count, 5] = founders[0], founders[1], meioses
            count += 1
            position = stop
    return count


@helper
def _uniform(key: int, index: int) -> float:
    """The index-th number in [0, 1) of the stream `key` (SplitMix64), so that no founder has to be stored."""
    state = np.uint64(key) + np.uint64(index + 4) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((state ^ (state >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@helper
def _copied_stretch(key: int, cm: float) -> tuple[int, float]:
    """Which of a founder's stretches holds `cm`, and where it ends. One starts in each cell of a shifted grid."""
    shift = 1 + _uniform(key, -1)
    cell = int(cm / COPY_CM + shift)
    if cm / COPY_CM + shift < cell + _uniform(key, 2 * cell):
        cell -= 1
    return cell, (cell + 1 + _uniform(key, 2 * cell + 2) - shift) * COPY_CM


@kernel
def paint(
    alleles: np.ndarray,
    pools: np.ndarray,
    population: np.ndarray,
    keys: np.ndarray,
    mutant: np.ndarray,
    locus_cm: float,
    pieces: np.ndarray,
    current: np.ndarray,
    bp: np.ndarray,
    cm: np.ndarray,
    first: int,
    genotypes: np.ndarray,
) -> None:
    """Add the samples' alleles to `genotypes` (sites from `first` on, samples).

    `current` is each sample's piece at the first site, and `pools` each population's rows of `alleles`. Founders that
    are `mutant` all copy the same row around the locus, since they owe it to one distant ancestor.
    """
    last = first + len(genotypes)
    for sample in range(len(current)):
        for side in range(2):
            site, piece = first, current[sample]
            while site < last:
                while pieces[piece, 2] <= bp[site]:
                    piece += 1
                founder, stop_bp = pieces[piece, 3 + side], pieces[piece, 2]
                cell, stop_cm = _copied_stretch(keys[founder], cm[site])
                row = pools[population[sample], int(_uniform(keys[founder], 2 * cell + 1) * pools.shape[1])]
                if mutant[founder] and cell == _copied_stretch(keys[founder], locus_cm)[0]:
                    row = pools[0, -1]
                while True:
                    genotypes[site - first, sample] += alleles[row, site]
                    site += 1
                    if site == last or cm[site] >= stop_cm or bp[site] >= stop_bp:
                        break

"""The targets of an exome kit, in made-up genes or in the human ones."""

import numpy as np

from hbdseg.genome.annotation import Genes, bundled_genes
from hbdseg.simulate.genome import BUILD, Chromosome
from hbdseg.simulate.settings import Simulation

EXON_BP = 320
_GENE_SPACING_BP, _GENE_BP, _EXONS_PER_GENE = 140_000, 45_000, 9


def draw_exons(chromosome: Chromosome, settings: Simulation, rng: np.random.Generator) -> np.ndarray:
    """Targets (exons, 2), with gene-rich stretches and deserts. With all genes, they cover 2% of a chromosome."""
    tiles = np.concatenate([np.arange(start, end - EXON_BP + 1, EXON_BP) for start, end in chromosome.callable])
    exons = _in_real_genes(chromosome, tiles, rng) if settings.real_genes else _in_made_up_genes(tiles, rng)
    if settings.gene_share < 1:
        exons = rng.choice(exons, max(round(settings.gene_share * len(exons)), 1), replace=False)
    starts = tiles[np.unique(exons)]
    return np.column_stack([starts, starts + EXON_BP])


def human_genes(chromosome: Chromosome) -> tuple[np.ndarray, ...]:
    """The starts, ends and names of the chromosome's protein-coding genes."""
    name = chromosome.contigs[0]
    return Genes(gene for gene in bundled_genes(BUILD) if gene[0] == name).on(name)


def _in_made_up_genes(tiles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The tile of each exon (genes, exons)."""
    spacings = rng.gamma(0.2, size=len(tiles) * EXON_BP // _GENE_SPACING_BP + 2)
    genes = len(tiles) * np.cumsum(spacings)[:-1] / spacings.sum()
    exons = genes[:, None] + rng.uniform(0, _GENE_BP / EXON_BP, (len(genes), _EXONS_PER_GENE))
    return exons.astype(int) % len(tiles)


def _in_real_genes(chromosome: Chromosome, tiles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same for the real genes that hold a whole tile. Where their exons lie in them is made up."""
    starts, ends, _ = human_genes(chromosome)
    first, stop = np.searchsorted(tiles, starts), np.searchsorted(tiles + EXON_BP, ends, "right")
    first, stop = first[first < stop], stop[first < stop]
    return rng.integers(first[:, None], stop[:, None], (len(first), _EXONS_PER_GENE))

"""Make the test data again. Tests hold floors on the stored files, so run this only to change them on purpose."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from hbdseg.genome.builds import LENGTHS
from hbdseg.results.tables import read_table, write_table
from hbdseg.simulate import SCENARIOS, Simulation, simulate
from hbdseg.simulate.genome import BUILD
from hbdseg.simulate.settings import AUTOSOMES

HERE = Path(__file__).parent
GENE_BP, GENE_SPACING_BP = 60_000, 1_500_000
COHORTS = {
    "cohort": Simulation(samples=40, chromosomes=AUTOSOMES[14:], snps=55_000, cases=10, locus_share=0.8),
    "exome": SCENARIOS["one-exome"],
    "family": SCENARIOS["family-exome"],
    "scaffolds": replace(SCENARIOS["scaffolds"], samples=20, closed_size=20, scaffolds=60, genome_mb=300, snps=20_000),
}


def write_genes() -> None:
    """Evenly spaced genes, shifted on the chromosome of each planted variant so that one of them holds it."""
    loci = [read_table(HERE / name / "truth.locus.bed").iloc[0] for name in ("cohort", "family")]
    centres = {locus.chrom: locus.start for locus in loci}
    assert len(centres) == len(loci), "the planted variants must lie on different chromosomes"
    genes = []
    for chrom in AUTOSOMES:
        first = (centres.get(chrom, GENE_SPACING_BP // 2) - GENE_BP // 2) % GENE_SPACING_BP
        starts = np.arange(first, LENGTHS[BUILD][chrom] - GENE_BP, GENE_SPACING_BP)
        genes += [(chrom, start, start + GENE_BP, f"SIM{chrom}G{i + 1}") for i, start in enumerate(starts)]
    write_table(HERE / "genes.bed", dict(zip(("chrom", "start", "end", "name"), zip(*genes, strict=True), strict=True)))


if __name__ == "__main__":
    for name, settings in COHORTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            made = simulate(Path(scratch, name), settings)
            shutil.copytree(made, HERE / name, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    write_genes()

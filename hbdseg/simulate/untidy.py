"""Named cohorts that are as untidy as real files, each small enough for a test."""

from dataclasses import dataclass, replace
from typing import Literal

from hbdseg.simulate.scenarios import SCENARIOS
from hbdseg.simulate.settings import AUTOSOMES, Simulation


@dataclass(frozen=True)
class Untidy:
    """A cohort, and the samples whose calls may hold too little to give an f."""

    settings: Simulation
    may_be_na: Literal["none", "faulty", "all"] = "none"


_PEOPLE = Simulation(samples=24, pedigrees=("AV,1C,outbred,2x1C",), chromosomes=AUTOSOMES[14:], snps=40_000)
_DENSE = replace(_PEOPLE, snps=120_000)
_EXOMES = replace(_PEOPLE, assay="exome")
_HERD = Simulation(
    samples=30, pedigrees=("outbred",), closed_size=20, closed_generations=10, scaffolds=8, genome_mb=600, snps=40_000
)
_LINES = Simulation(samples=24, pedigrees=("selfed3,selfed4,selfed5,selfed7",), scaffolds=8, genome_mb=600, snps=40_000)
_ONE_GENOME = replace(_HERD, samples=1, assay="genome", genome_mb=300)
_SOME = 1 / 6
_CONTAMINATED = replace(_PEOPLE, depth=30.0, faulty_share=_SOME, contamination=0.15)

UNTIDY = {
    "paralogs-herd": Untidy(replace(_HERD, paralogs=0.09)),
    "paralogs-lines": Untidy(replace(_LINES, samples=15, paralogs=0.06)),
    # The shares are of all sites. They make about a sixth and a quarter of the one sample's variants false.
    "paralogs-one-genome": Untidy(replace(_ONE_GENOME, paralogs=0.06)),
    "more-paralogs-one-genome": Untidy(replace(_ONE_GENOME, paralogs=0.12), "all"),
    "noisy-lines": Untidy(replace(_LINES, snps=4_000, faulty_share=0.25, noise=0.06)),
    "contaminated": Untidy(_CONTAMINATED),
    "contaminated-bare": Untidy(replace(_CONTAMINATED, bare_calls=True), "faulty"),
    "shallow-bare": Untidy(replace(_DENSE, depth=1.0, bare_calls=True)),
    "shallow-lines": Untidy(replace(_LINES, samples=40, snps=2_000, depth=0.7, highest_depth=3.0)),
    "mixed-depth-bare": Untidy(replace(_DENSE, depth=1.0, highest_depth=20.0, bare_calls=True)),
    "some-pseudo-haploid": Untidy(replace(_PEOPLE, faulty_share=_SOME, pseudo_haploid=True), "faulty"),
    "all-pseudo-haploid": Untidy(replace(_DENSE, missing=0.35, faulty_share=1.0, pseudo_haploid=True), "all"),
    "exomes-among-genomes": Untidy(
        replace(
            _PEOPLE,
            samples=8,
            chromosomes=AUTOSOMES[18:],
            assay="genome",
            merged=True,
            faulty_share=0.5,
            captured=0.025,
        )
    ),
    "two-exome-kits": Untidy(replace(_EXOMES, merged=True, faulty_share=_SOME, captured=0.5)),
    "another-species": Untidy(replace(_DENSE, faulty_share=1 / 12, private_variants=0.9, fixed_differences=0.45)),
    "two-taxa": Untidy(
        replace(_PEOPLE, samples=48, snps=20_000, faulty_share=1 / 8, private_variants=0.9, fixed_differences=0.15)
    ),
    "siblings-missing": Untidy(replace(_PEOPLE, pedigrees=("1C",), siblings=24, missing=0.28)),
    "contigs-100kb": Untidy(replace(_HERD, scaffolds=4_000, genome_mb=400, snps=27_000), "all"),
    "contigs-2mb": Untidy(replace(_HERD, scaffolds=300)),
    "sparse-lines": Untidy(replace(_LINES, samples=15, snps=1_000)),
    "gene-panel": Untidy(replace(_EXOMES, samples=12, pedigrees=("outbred",), gene_share=0.02, merged=True), "all"),
    "bulls-numbered-x": Untidy(replace(_HERD, samples=12, error=0.005, numbered_x=True, male_share=1.0)),
}

# Much of its true HBD is too old and short for any marker set to show, so f_realised is not judged on it.
ISOLATE = Simulation(samples=100, pedigrees=("outbred",), closed_size=500, closed_generations=100, snps=60_000)

ALL_SCENARIOS = SCENARIOS | {name: case.settings for name, case in UNTIDY.items()} | {"isolate": ISOLATE}

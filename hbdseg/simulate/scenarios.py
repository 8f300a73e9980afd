"""The named scenarios. Those with the faults of real files are in untidy.py."""

from dataclasses import replace

from hbdseg.simulate.settings import AUTOSOMES, Simulation

_WGS = Simulation(samples=40, assay="genome", error=0.0005, clusters=0.5)
_ONE_GENOME = replace(_WGS, samples=1, pedigrees=("1C",), missing=0.0)
_ONE_EXOME = replace(_ONE_GENOME, assay="exome")
_BREED = Simulation(samples=50, pedigrees=("outbred",), closed_size=50)
_CASE_CONTROL = Simulation(samples=500, snps=100_000, cases=100, locus_share=0.2)
_TRIOS = Simulation(samples=60, trios=True, pedigrees=("outbred:4,1C:2,2C,AV",), disomies=0.4, deletions=0.2)
_CAPTURED_EXOME = replace(
    _ONE_EXOME, real_genes=True, error=0.001, depth=40.0, uneven_depth=0.6, read_fields=("AD", "DP")
)
_ANNOTATED_FAMILY = replace(
    _CAPTURED_EXOME, samples=5, siblings=5, chromosomes=(*AUTOSOMES, "X"), annotation="vep", cases=3
)
_ANCIENT = Simulation(
    samples=32,
    pedigrees=("1C,AV,2C,outbred",),
    snps=1_200_000,
    error=0.0,
    missing=0.0,
    faulty_share=1.0,
    panel_size=250,
)
SCENARIOS = {
    "array": Simulation(),
    "array-noisy": Simulation(samples=100, error=0.02, missing=0.05),
    "array-50k": Simulation(snps=50_000),
    "array-few": Simulation(samples=6),
    "exome": replace(_WGS, samples=100, assay="exome"),
    "wgs": _WGS,
    "low-depth": Simulation(samples=40, snps=1_500_000, error=0.0, missing=0.0, depth=1.0),
    "one-genome": _ONE_GENOME,
    "one-exome": _ONE_EXOME,
    "family-exome": replace(_ONE_EXOME, samples=5, siblings=5, error=0.004, merged=True, cases=3),
    "annotated-exome": replace(_ANNOTATED_FAMILY, samples=1, siblings=1, cases=1),
    "annotated-family": _ANNOTATED_FAMILY,
    "x-linked-family": replace(_ANNOTATED_FAMILY, samples=7, trios=True, cases=2, x_linked=True, diploid_males=True),
    "breed": _BREED,
    "breed-50k": replace(_BREED, snps=50_000),
    "herd": replace(_BREED, samples=1000, snps=50_000, trait=True, heritability=0.4, depression=3.0),
    "selfed": Simulation(samples=30, pedigrees=("selfed4",)),
    "mixed-ages": Simulation(samples=30, pedigrees=("1C",), closed_size=200, closed_generations=40),
    "scaffolds": replace(_BREED, samples=40, closed_generations=10, scaffolds=3000, error=0.0, missing=0.0, depth=3.0),
    "case-control": _CASE_CONTROL,
    "stratified": replace(
        _CASE_CONTROL, pedigrees=("outbred:3,2C", "outbred,1C:3"), prevalence=(1.0, 3.0), locus_share=0.0
    ),
    "ancient": replace(_ANCIENT, depth=0.5, pseudo_haploid=True, bare_calls=True),
    "ancient-reads": replace(_ANCIENT, depth=0.2, read_fields=("AD",)),
    "trios-array": _TRIOS,
    "trios-exome": replace(
        _TRIOS, assay="exome", real_genes=True, clusters=0.5, depth=40.0, uneven_depth=0.6, read_fields=("AD", "DP")
    ),
}

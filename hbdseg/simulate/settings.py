"""What to simulate, and the named scenarios."""

import math
import re
from dataclasses import dataclass, replace

from hbdseg.arguments import convert_fields
from hbdseg.errors import UsageError

MATINGS = ("outbred", "1C", "2C", "3C", "2x1C", "AV", "FS", "PC")
SELFED = "selfed"
MAX_SELFINGS = 50
ASSAYS = ("array", "genome", "exome")
AUTOSOMES = tuple(map(str, range(1, 23)))
LIMITS = {
    "seed": (0, 2**63),
    "samples": (1, 500_000),
    "siblings": (1, 100),
    "closed_size": (0, 1_000),
    "closed_generations": (2, 200),
    "fst": (0.01, 0.3),
    "scaffolds": (0, 5_000),
    "genome_mb": (1, 5_000),
    "snps": (1, 3_000_000),
    "error": (0, 0.5),
    "missing": (0, 1),
    "clusters": (0, 20),
    "depth": (0, 60),
    "locus_share": (0, 1),
    "male_share": (0, 1),
    "gene_share": (0, 1),
    "highest_depth": (0, 60),
    "paralogs": (0, 1),
    "faulty_share": (0, 1),
    "noise": (0, 1),
    "contamination": (0, 0.5),
    "private_variants": (0, 1),
    "fixed_differences": (0, 1),
    "captured": (0, 1),
    "heritability": (0, 1),
    "depression": (-100, 100),
    "trait_locus": (0, 0.9),
    "defective_share": (0.01, 1),
}
TRAIT_SETTINGS = ("trait", "heritability", "depression", "trait_locus", "defective_share")


@dataclass(frozen=True)
class Simulation:
    """Each field is the option of `hbdseg simulate` with the same name: see docs/simulate.md."""

    seed: int = 1
    samples: int = 200
    pedigrees: tuple[str, ...] = ("outbred:3,1C:2,2C:2,3C,2x1C,AV",)  # one mix for each population
    siblings: int = 1
    closed_size: int = 0
    closed_generations: int = 30
    fst: float = 0.03
    chromosomes: tuple[str, ...] = AUTOSOMES
    scaffolds: int = 0
    genome_mb: float = 2500
    assay: str = "array"
    snps: int = 600_000
    error: float = 0.001
    missing: float = 0.005
    clusters: float = 0.0
    depth: float = 0.0
    caller_fields: bool = False
    merged: bool = False
    cases: int = 0
    locus_share: float = 1.0
    prevalence: tuple[float, ...] = ()
    male_share: float = 0.5
    numbered_x: bool = False
    gene_share: float = 1.0
    highest_depth: float = 0.0
    bare_calls: bool = False
    paralogs: float = 0.0
    faulty_share: float = 0.2  # the samples that the faults below hit
    noise: float = 0.0
    contamination: float = 0.0
    pseudo_haploid: bool = False
    private_variants: float = 0.0
    fixed_differences: float = 0.0
    captured: float = 1.0
    trait: bool = False
    heritability: float = 0.0  # of the trait, and of the liability to be a case
    depression: float = 0.0
    trait_locus: float = 0.0
    defective_share: float = 1.0

    def __post_init__(self) -> None:
        convert_fields(self)
        for name, (low, high) in LIMITS.items():
            _require(low <= getattr(self, name) <= high, f"--{name.replace('_', '-')} must be from {low} to {high}")
        _require(self.assay in ASSAYS, f"--assay must be one of {', '.join(ASSAYS)}")
        _require(0 <= self.cases <= self.samples, f"--cases must be from 0 to the {self.samples} samples")
        self._check_genome()
        self._check_populations()
        self._check_reads()
        self._check_trait()

    def _check_trait(self) -> None:
        _require(self.trait or not (self.depression or self.trait_locus), "--depression and --trait-locus need --trait")
        _require(self.trait or self.cases > 0 or not self.heritability, "--heritability needs --trait or --cases")
        _require(self.trait_locus > 0 or self.defective_share == 1, "--defective-share needs --trait-locus")
        _require(
            not (self.trait_locus and self.cases_from_locus),
            "only one locus can be planted: with --trait-locus and --cases, give --locus-share 0",
        )

    def _check_reads(self) -> None:
        for name in ("caller_fields", "highest_depth", "bare_calls", "contamination"):
            _require(self.depth > 0 or not getattr(self, name), f"--{name.replace('_', '-')} needs --depth")
        _require(not (self.bare_calls and self.caller_fields), "give --bare-calls or --caller-fields, not both")
        _require(not 0 < self.highest_depth < self.depth, "--highest-depth must be at least --depth")
        _require(self.samples > 1 or not self.contamination, "--contamination needs a second sample to come from")

    def _check_genome(self) -> None:
        names = set(self.chromosomes)
        _require(
            names <= {*AUTOSOMES, "X"} and bool(names - {"X"}),
            "--chromosomes takes 1 to 22 and X, with at least one autosome, as in 1-3,X",
        )
        _require(not self.scaffolds or self.chromosomes == AUTOSOMES, "give --scaffolds or --chromosomes, not both")
        _require(self.genome_mb >= 0.01 * self.scaffolds, "--genome-mb must allow 0.01 Mb for each of --scaffolds")
        _require(
            self.scaffolds > 0 or not self.numbered_x, "--numbered-x needs --scaffolds; human X is --chromosomes X"
        )
        _require(self.assay == "exome" or self.gene_share == 1, "--gene-share needs --assay exome")

    def _check_populations(self) -> None:
        _require(
            1 <= len(self.pedigrees) <= min(10, self.samples),
            "--pedigrees takes a mix for each of 1 to 10 populations, and no more than there are samples",
        )
        selfing = any(name.startswith(SELFED) for mix in self.mixes for name in mix)
        _require(not selfing or "X" not in self.chromosomes, "a selfed line has no sexes: leave X out of --chromosomes")
        _require(not (selfing and self.numbered_x), "a selfed line has no sexes: leave out --numbered-x")
        _require(self.closed_size != 1, f"--closed-size needs both sexes; for one plant, use --pedigrees {SELFED}4")
        _require(
            not self.closed_size or self.samples * self.closed_generations <= 1_000_000,
            "--samples times --closed-generations must be at most 1,000,000",
        )
        _require(
            len(self.prevalence) in (0, len(self.pedigrees)) and all(0 < risk < math.inf for risk in self.prevalence),
            "--prevalence takes one positive number for each mix of --pedigrees",
        )

    @property
    def mixes(self) -> list[dict[str, float]]:
        """For each population, the weight of each pedigree."""
        return [_parse_mix(text) for text in self.pedigrees]

    @property
    def cases_from_locus(self) -> int:
        return round(self.cases * self.locus_share)


def _require(condition: bool, remedy: str) -> None:
    if not condition:
        raise UsageError(remedy)


def _parse_mix(text: str) -> dict[str, float]:
    known = {name.lower(): name for name in [*MATINGS, *(f"{SELFED}{g}" for g in range(1, MAX_SELFINGS + 1))]}
    mix: dict[str, float] = {}
    for item in text.split(","):
        match = re.fullmatch(r"\s*(\w+)\s*(?::\s*(\d*\.?\d+)\s*)?", item)
        if not match or match[1].lower() not in known or float(match[2] or 1) == 0:
            raise UsageError(
                f"--pedigrees: cannot read {item!r}; give NAME or NAME:WEIGHT, with a positive weight and a name from "
                f"{', '.join(MATINGS)} and {SELFED}1 to {SELFED}{MAX_SELFINGS}"
            )
        name = known[match[1].lower()]
        mix[name] = mix.get(name, 0) + float(match[2] or 1)
    return mix


_WGS = Simulation(samples=40, assay="genome", error=0.0005, clusters=0.5)
_ONE_GENOME = replace(_WGS, samples=1, pedigrees=("1C",), missing=0.0)
_ONE_EXOME = replace(_ONE_GENOME, assay="exome")
_BREED = Simulation(samples=50, pedigrees=("outbred",), closed_size=50)
_CASE_CONTROL = Simulation(samples=500, snps=100_000, cases=100, locus_share=0.2)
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
}

"""What to simulate."""

import math
import re
from dataclasses import dataclass, fields

from hbdseg.arguments import convert_fields
from hbdseg.errors import UsageError

MATINGS = ("outbred", "1C", "2C", "3C", "2x1C", "AV", "FS", "PC")
SELFED = "selfed"
MAX_SELFINGS = 50
ASSAYS = ("array", "genome", "exome")
READ_FIELDS = ("AD", "DP", "GQ", "PL")
ANNOTATIONS = ("none", "vep", "snpeff")
PARENTS = ("father", "mother")  # in the order of the samples
DISOMY_KINDS = ("iso", "hetero", "both")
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
    "uneven_depth": (0, 2),
    "disomies": (0, 1),
    "whole_share": (0, 1),
    "disomy_mb": (0.1, 250),
    "deletions": (0, 1),
    "deletion_mb": (0.1, 250),
    "damage": (0, 1),
    "panel_size": (0, 5_000),
    "panel_fst": (0, 0.3),
}
SAMPLE_FAULTS = (
    "noise",
    "damage",
    "contamination",
    "pseudo_haploid",
    "private_variants",
    "fixed_differences",
    "captured",
)
_FIRST_OPTIONAL = "male_share"  # from this field on, simulation.json leaves out those at their defaults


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
    uneven_depth: float = 0.0
    read_fields: tuple[str, ...] = ("AD", "PL")
    real_genes: bool = False
    trios: bool = False
    disomies: float = 0.0
    disomy_kinds: tuple[str, ...] = DISOMY_KINDS
    whole_share: float = 0.5
    disomy_mb: float = 10.0
    deletions: float = 0.0
    deletion_mb: float = 5.0
    annotation: str = "none"
    x_linked: bool = False
    diploid_males: bool = False
    damage: float = 0.0  # like the faults above, it hits the faulty samples
    panel_size: int = 0
    panel_fst: float = 0.0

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
        self._check_trios()
        self._check_anomalies()
        self._check_annotation()
        _require(self.assay == "array" or not self.panel_size, "--panel-size needs --assay array")
        _require(self.panel_size > 0 or not self.panel_fst, "--panel-fst needs --panel-size")

    def _check_annotation(self) -> None:
        _require(self.annotation in ANNOTATIONS, f"--annotation must be one of {', '.join(ANNOTATIONS)}")
        _require(
            not (self.scaffolds and self.annotation != "none"), "--annotation needs human chromosomes, not --scaffolds"
        )
        if self.x_linked:
            _require("X" in self.chromosomes, "--x-linked needs X in --chromosomes, as in 1-22,X")
            _require(self.cases_from_locus > 0, "--x-linked needs --cases that are due to the locus")

    def _check_trios(self) -> None:
        if not self.trios:
            return
        size = len(PARENTS) + self.siblings
        trios, left_over = divmod(self.samples, size)
        _require(not left_over, f"with --trios, --samples counts the parents too, and must be a multiple of {size}")
        _require(trios >= len(self.pedigrees), "--samples must allow a trio for each mix of --pedigrees")
        _require(not self._selfing, "a selfed plant has one parent: leave selfed lines out of --pedigrees for --trios")
        _require(not self.closed_size, "give --trios or --closed-size, not both")

    def _check_anomalies(self) -> None:
        _require(self.trios or not self.disomies, "--disomies needs --trios")
        _require(self.disomies + self.deletions <= 1, "--disomies and --deletions must add up to 1 at most")
        _require_some_of("--disomy-kinds", self.disomy_kinds, DISOMY_KINDS)
        if self.disomies or self.deletions:
            _require(not self.scaffolds, "--disomies and --deletions need human chromosomes: leave out --scaffolds")
            _require(not self.cases_from_locus, "with a planted locus (--cases), give --disomies 0 and --deletions 0")

    def _check_trait(self) -> None:
        _require(self.trait or not (self.depression or self.trait_locus), "--depression and --trait-locus need --trait")
        _require(self.trait or self.cases > 0 or not self.heritability, "--heritability needs --trait or --cases")
        _require(self.trait_locus > 0 or self.defective_share == 1, "--defective-share needs --trait-locus")
        _require(
            not (self.trait_locus and self.cases_from_locus),
            "only one locus can be planted: with --trait-locus and --cases, give --locus-share 0",
        )

    def _check_reads(self) -> None:
        for name in ("caller_fields", "highest_depth", "bare_calls", "contamination", "uneven_depth", "damage"):
            _require(self.depth > 0 or not getattr(self, name), f"--{name.replace('_', '-')} needs --depth")
        _require_some_of("--read-fields", self.read_fields, READ_FIELDS)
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
        _require(not (self.scaffolds and self.real_genes), "--real-genes lie on human chromosomes, not on --scaffolds")

    def _check_populations(self) -> None:
        _require(
            1 <= len(self.pedigrees) <= min(10, self.samples),
            "--pedigrees takes a mix for each of 1 to 10 populations, and no more than there are samples",
        )
        selfing = self._selfing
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
    def _selfing(self) -> bool:
        return any(name.startswith(SELFED) for mix in self.mixes for name in mix)

    @property
    def cases_from_locus(self) -> int:
        return round(self.cases * self.locus_share)


def unused_settings(settings: Simulation) -> set[str]:
    """The settings of faults, traits and other extras that are left at their defaults."""
    names = [field.name for field in fields(Simulation)]
    optional = names[names.index(_FIRST_OPTIONAL) :]
    return {name for name in optional if getattr(settings, name) == getattr(Simulation, name)}


def _require_some_of(option: str, given: tuple[str, ...], known: tuple[str, ...]) -> None:
    _require(bool(given) and set(given) <= set(known), f"{option} takes one or more of {', '.join(known)}")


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

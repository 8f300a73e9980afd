"""The options of `hbdseg map`, which are the keywords of `map_regions`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hbdseg.arguments import StrPath, Table, convert_fields
from hbdseg.errors import UsageError
from hbdseg.settings import option

METHODS = ("family", "case-control", "islands", "trait")
# The options that only some methods use. The first that is given, other than `vcf`, chooses its first method.
USED_BY = {
    "trait": ("trait",),
    "min_affected": ("family",),
    "max_unaffected": ("family",),
    "covariates": ("case-control", "trait"),
    "strata": ("case-control",),
    "vcf": ("family", "case-control"),
}
_RANGES = {"min_affected": (1, 10**9), "max_unaffected": (0, 10**9), "permutations": (19, 100_000), "seed": (0, 2**63)}


@dataclass(frozen=True)
class MapOptions:
    """docs/mapping.md explains each option. Whatever is given is converted to the type shown here."""

    method: str | None = None
    min_affected: int | None = None
    max_unaffected: int | None = None
    covariates: Sequence[str] | None = None
    strata: str | None = None
    ignore_population: bool = False
    permutations: int = 1000
    seed: int = 1
    genes: Table | None = None
    vcf: Sequence[StrPath] | None = None
    trait: str | None = None
    gene_list: Table | None = None
    frequencies: Path | None = None
    af_tag: str | None = None

    def __post_init__(self) -> None:
        convert_fields(self)
        if self.covariates is not None:
            object.__setattr__(self, "covariates", [name for name in self.covariates if name.lower() != "none"])
        if self.method not in (None, *METHODS):
            raise UsageError(f"--method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if self.trait == "" or (self.method == "trait" and self.trait is None):
            raise UsageError("--trait must name the sample sheet's column that holds the trait")
        if self.vcf is None and (self.frequencies or self.af_tag):
            raise UsageError("--frequencies and --af-tag rank the candidates, for which --vcf is needed")
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise UsageError(f"{option(name)} must be from {low:,} to {high:,}, not {value}")

    def given(self) -> list[str]:
        """The names of the options that were set and that only some methods use."""
        return [name for name in USED_BY if getattr(self, name) is not None]

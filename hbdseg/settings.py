"""The settings of a fit. They are the command's options, and the keywords of `hbdseg.fit`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from hbdseg.arguments import StrPath, Table, convert_fields
from hbdseg.errors import UsageError

CHOICES = {
    "model": ("default", "classic", "ages"),
    "optimizer": ("qnem", "em", "squarem", "lbfgsb"),
    "build": ("GRCh37", "GRCh38", "none"),
}
_RANGES = {
    "threads": (1, 4096),
    "epsilon": (0, 0.5),
    "cm_per_mb": (0.001, 2000),
    "min_depth": (0, 32767),
    "min_posterior": (0.001, 0.999),
    "min_cm": (0, math.inf),
    "min_run_mb": (0, 1000),
}
MOST_CLASSES = 20
SMALL_COHORT = 10  # up to this many samples, each has its calls kept and its figures drawn without being named


@dataclass(frozen=True)
class Settings:
    """docs/guide.md explains each. Whatever is given is converted to the type shown here."""

    threads: int | None = None
    # What is read
    samples: Sequence[str] | None = None
    samples_file: Path | None = None
    sample_sheet: Table | None = None
    family_populations: bool = False
    regions: str | Table | None = None
    exclude: Table | None = None
    sex_contigs: Sequence[str] | None = None
    filters: Sequence[str] | None = None
    min_depth: int = 0
    frequencies: Path | None = None
    haplotypes: Sequence[StrPath] | None = None
    af_tag: str | None = None
    build: str | None = None
    genetic_map: str | Path | None = None
    cm_per_mb: float | None = None
    # What is fitted
    model: str = "default"
    epsilon: float | None = None
    rates: Sequence[float] = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
    optimizer: str = "qnem"
    # What is written
    min_posterior: float = 0.5
    min_cm: float = 0.0
    min_run_mb: float = 1.0
    posteriors: bool = False
    per_sample: bool = False
    mating_types: bool = False
    keep_calls: Sequence[str] | None = None

    def __post_init__(self) -> None:
        convert_fields(self)
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (*choices, getattr(Settings, name)):
                raise UsageError(f"{option(name)} must be one of {', '.join(choices)}, not {value!r}")
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise UsageError(f"{option(name)} must be between {low:g} and {high:g}, not {value:g}")
        self._check_rates()
        if self.samples is not None and self.samples_file is not None:
            raise UsageError("give --samples or --samples-file, not both")
        if self.samples is not None and not len(self.samples):
            raise UsageError("--samples names no sample")
        if self.keep_calls is not None and not len(self.keep_calls):
            raise UsageError("--keep-calls names no sample; name some, or say none")
        if self.mating_types and self.model != "default":
            raise UsageError("--mating-types needs the default model; leave out --model")

    def _check_rates(self) -> None:
        rates = tuple(map(float, self.rates))
        if not (
            0 < len(rates) <= MOST_CLASSES and list(rates) == sorted(set(rates)) and 0 < rates[0] <= rates[-1] < 1e5
        ):
            raise UsageError(f"--rates must be 1 to {MOST_CLASSES} rising numbers per Morgan, such as 4,16,64,256")
        object.__setattr__(self, "rates", rates)
        if rates != Settings.rates and self.model != "ages":
            raise UsageError("--rates needs --model ages")

    @property
    def keeps_no_calls(self) -> bool:
        return [name.lower() for name in self.keep_calls or ()] == ["none"]

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) != field.default}


def option(name: str) -> str:
    return f"--{name.replace('_', '-')}"

"""Cohorts whose HBD segments are known, and the score of called segments against them."""

from pathlib import Path

from hbdseg.arguments import as_integer, as_path, known_keywords, wrong_type
from hbdseg.simulate.scenarios import SCENARIOS
from hbdseg.simulate.settings import Simulation

__all__ = ["SCENARIOS", "Simulation", "simulate"]


@known_keywords()
def simulate(out: str | Path, settings: Simulation = SCENARIOS["array"], *, threads: int | None = None) -> Path:
    """Write a cohort and its truth to the folder `out`, and return that. The threads do not change a byte."""
    from hbdseg.simulate.cohort import write_cohort  # here, so that `--help` loads neither numpy nor numba

    folder = as_path("out", out)
    if not isinstance(settings, Simulation):
        raise wrong_type("settings", 'a Simulation, such as SCENARIOS["exome"]', settings)
    write_cohort(folder, settings, None if threads is None else as_integer("threads", threads))
    return folder

"""Cohorts whose HBD segments are known, and the score of called segments against them."""

from pathlib import Path

from hbdseg.simulate.settings import SCENARIOS, Simulation

__all__ = ["SCENARIOS", "Simulation", "simulate"]


def simulate(out: str | Path, settings: Simulation = SCENARIOS["array"], *, threads: int | None = None) -> Path:
    """Write a cohort and its truth to the folder `out`, and return that. The threads do not change a byte."""
    from hbdseg.simulate.cohort import write_cohort  # here, so that `--help` loads neither numpy nor numba

    write_cohort(Path(out), settings, threads)
    return Path(out)

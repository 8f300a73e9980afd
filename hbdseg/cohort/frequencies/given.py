"""Allele frequencies from outside the cohort: a file of them, an INFO tag, or a panel."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hbdseg.calls.records import SAMPLES_FOR_FREQUENCIES
from hbdseg.calls.sites import Sites
from hbdseg.cohort.account import Account
from hbdseg.cohort.measures import measure_tag, why_tag_is_unfit
from hbdseg.cohort.panel.haplotypes import Panel
from hbdseg.errors import DataError
from hbdseg.settings import Settings
from hbdseg.threads import available_cpus


class GivenFrequencies(NamedTuple):
    frequency: np.ndarray  # float32, of ALT at each marker; NaN where there is none
    source: str
    why: str


def given_frequencies(
    sites: Sites, contigs: list[str], counts: np.ndarray, panel: Panel | None, settings: Settings, account: Account
) -> GivenFrequencies | None:
    """`counts` holds the cohort's ALT alleles and all its alleles, with which a tag is compared."""
    found: tuple[np.ndarray, str, str] | None
    if settings.frequencies is not None:
        found = _from_file(sites, contigs, settings)
    elif panel and settings.af_tag is None:
        found = panel.sites.frequency, "the panel's", "--haplotypes"
    else:
        found = _from_tag(sites, counts, settings, account)
    if found is None:
        return None
    frequency, source, why = found
    if unknown := np.count_nonzero(np.isnan(frequency)):
        few = len(sites.samples) < SAMPLES_FOR_FREQUENCIES
        fallback = "each sample's own genotype shares" if few else "the cohort's"
        why += f"; {fallback} at the {unknown:,} markers that have none"
    return GivenFrequencies(frequency.astype(np.float32), source, why)


def _from_tag(
    sites: Sites, counts: np.ndarray, settings: Settings, account: Account
) -> tuple[np.ndarray, str, str] | None:
    tag, samples = sites.scans[0].info_tag, len(sites.samples)
    if settings.af_tag is None and not any(scan.has_column("info") for scan in sites.scans):
        return None
    frequency = sites.summed_over_lines(sites.stored("info"))
    measures = measure_tag(frequency, counts[0] / np.maximum(counts[1], 1), samples)
    fault = why_tag_is_unfit(measures, settings.af_tag is not None, samples < SAMPLES_FOR_FREQUENCIES)
    if fault and settings.af_tag:
        raise DataError(
            f"{sites.name}: INFO/{tag} {fault}; name a tag of population frequencies, or leave out --af-tag"
        )
    if fault:
        account.choose(f"INFO/{tag}", "not used", f"it {fault}")
        return None
    return frequency, f"INFO/{tag}", "--af-tag" if settings.af_tag else "it looks like a population frequency"


def _from_file(sites: Sites, contigs: list[str], settings: Settings) -> tuple[np.ndarray, str, str]:
    from hbdseg.tables.frequencies import read_frequencies

    keys, threads = sites.keys(contigs), settings.threads or available_cpus()
    sources = [Path(path) for path in dict.fromkeys(scan.path for scan in sites.scans)]
    frequency, counts = read_frequencies(Path(str(settings.frequencies)), keys, settings.af_tag, sources, threads)
    return (
        frequency,
        str(settings.frequencies),
        ", ".join(f"{count:,} {name}" for name, count in counts.items() if count),
    )

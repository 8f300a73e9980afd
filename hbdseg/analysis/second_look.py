"""The samples that stand out from their population, and why."""

import numpy as np
import pandas as pd

from hbdseg.analysis.populations import populations
from hbdseg.results.result import Result

HINTS = {
    "upd?": "nearly all its HBD is on {}: uniparental disomy?",
    "deletion?": "depth drops inside a segment on {}: a deletion?",
}

_FEWEST_PEERS = 10  # for a median and a spread that mean something
_FAR = 5  # robust standard deviations
_NOTABLE_F = 1 / 32
_NOTABLE_EPSILON = 0.02


def second_look(result: Result) -> pd.DataFrame:
    """A row (sample, reason) for each thing that sets a sample apart, the most pressing kinds first."""
    samples, segments = result.samples, result.segments
    names, fitted = samples["sample"], samples["f"].notna()
    found: list[tuple[str, str]] = []
    for flag, text in HINTS.items():
        flagged = segments[segments["flags"].str.contains(flag, regex=False)].sort_values("cm", ascending=False)
        for name, contigs in flagged.groupby("sample", sort=False)["chrom"].unique().items():
            places = ", ".join(contigs[:3]) + " and others" * (len(contigs) > 3)
            found.append((str(name), text.format(f"chromosome{'s' * (len(contigs) > 1)} {places}")))
    found += [(name, "the fit did not converge") for name in names[fitted & ~samples["converged"]]]
    found += samples.loc[samples["note"] != ".", ["sample", "note"]].itertuples(index=False, name=None)

    def add(column: str, chosen: pd.Series, typical: pd.Series, text: str) -> None:
        for row in samples[column][chosen].sort_values(ascending=False, kind="stable").index:
            found.append((names[row], text.format(samples[column][row], typical[row])))

    median, limit = _median_and_upper_limit(samples["markers"].where(fitted), populations(result))
    add("markers", fitted & (samples["markers"] < median / 2), median, "few calls: {:,}, where {:,.0f} is typical")
    median, limit = _median_and_upper_limit(samples["epsilon"], populations(result))
    noisy = samples["epsilon"] > np.maximum(limit, np.maximum(3 * median, _NOTABLE_EPSILON))
    add("epsilon", noisy, median, "many heterozygous calls inside HBD: error rate {:.3f}, where {:.3f} is typical")
    median, limit = _median_and_upper_limit(samples["f_realised"], populations(result))
    inbred = samples["f_realised"] > np.maximum(limit, median + _NOTABLE_F)
    add("f_realised", inbred, median, "much HBD: {:.1%} of the map, where {:.1%} is typical")
    return pd.DataFrame(found, columns=["sample", "reason"])


def _median_and_upper_limit(values: pd.Series, population: pd.Series) -> tuple[pd.Series, pd.Series]:
    """For each sample, its population's median and a value far above that; the cohort's if the population is small."""

    def median(of: pd.Series) -> pd.Series:
        groups = of.groupby(population)
        overall = of.median() if of.count() >= _FEWEST_PEERS else np.nan
        return groups.transform("median").where(groups.transform("count") >= _FEWEST_PEERS, overall)

    middle = median(values)
    return middle, middle + _FAR * 1.4826 * median((values - middle).abs())

"""The samples that stand out from their population, and why."""

import numpy as np
import pandas as pd

from hbdseg.analysis.populations import populations
from hbdseg.genome.contigs import in_words
from hbdseg.results.result import Result

Reasons = list[tuple[str, str]]  # pairs of a sample and a reason

HINTS = {
    "upd?": "more HBD on {} than its other chromosomes explain: uniparental disomy?",
    "deletion?": "depth drops inside a segment on {}: a deletion?",
}

_FEWEST_PEERS = 10  # for a median and a spread that mean something
_FAR = 5  # robust standard deviations
_NOTABLE_F = 1 / 32
_NOTABLE_EPSILON = 0.02


def second_look(result: Result) -> pd.DataFrame:
    """A row (sample, reason) for each thing that sets a sample apart, kind by kind."""
    return pd.concat([_as_table([]), *reasons_by_kind(result).values()], ignore_index=True)


def reasons_by_kind(result: Result) -> dict[str, pd.DataFrame]:
    """For each kind of reason that any sample has, a table (sample, reason) with the most striking first."""
    samples = result.samples
    names, fitted = samples["sample"], samples["f"].notna()

    def outliers(column: str, chosen: pd.Series, typical: pd.Series, text: str, *, low: bool = False) -> Reasons:
        rows = samples[column][chosen].sort_values(ascending=low, kind="stable").index
        return [(names[row], text.format(samples[column][row], typical[row])) for row in rows]

    found: dict[str, Reasons] = {}
    median, limit = _median_and_upper_limit(samples["f_realised"], populations(result))
    inbred = samples["f_realised"] > np.maximum(limit, median + _NOTABLE_F)
    found["Much HBD"] = outliers("f_realised", inbred, median, "much HBD: {:.1%} of the map, where {:.1%} is typical")
    found["Uniparental disomy?"] = _flagged(result.segments, "upd?")
    found["A deletion?"] = _flagged(result.segments, "deletion?")
    found["Notes on the fit"] = [(name, "the fit did not converge") for name in names[fitted & ~samples["converged"]]]
    noted = (samples["note"] != ".") & (samples["note"] != note_of_all(samples))
    found["Notes on the fit"] += samples.loc[noted, ["sample", "note"]].itertuples(False, None)
    median, limit = _median_and_upper_limit(samples["markers"].where(fitted), populations(result))
    sparse = fitted & (samples["markers"] < median / 2)
    found["Few calls"] = outliers("markers", sparse, median, "few calls: {:,}, where {:,.0f} is typical", low=True)
    median, limit = _median_and_upper_limit(samples["epsilon"], populations(result))
    noisy = samples["epsilon"] > np.maximum(limit, np.maximum(3 * median, _NOTABLE_EPSILON))
    text = "many heterozygous calls inside HBD: error rate {:.3f}, where {:.3f} is typical"
    found["Noisy calls"] = outliers("epsilon", noisy, median, text)
    return {kind: _as_table(reasons) for kind, reasons in found.items() if reasons}


def note_of_all(samples: pd.DataFrame) -> str | None:
    """A note that every fitted sample of several has, and that therefore sets none apart."""
    notes = samples["note"][samples["f"].notna()]
    return notes.iloc[0] if len(notes) > 1 and notes.nunique() == 1 and notes.iloc[0] != "." else None


def _as_table(reasons: Reasons) -> pd.DataFrame:
    return pd.DataFrame(reasons, columns=["sample", "reason"], dtype=str)


def _flagged(segments: pd.DataFrame, flag: str) -> Reasons:
    """The samples that have a segment with this flag, from the longest such segment to the shortest."""
    flagged = segments[segments["flags"].str.contains(flag, regex=False)].sort_values("cm", ascending=False)
    reasons = []
    for name, contigs in (
        flagged.astype({"sample": str, "chrom": str}).groupby("sample", sort=False)["chrom"].unique().items()
    ):
        places = ", ".join(map(in_words, contigs[:3])) + " and others" * (len(contigs) > 3)
        reasons.append((str(name), HINTS[flag].format(places)))
    return reasons


def _median_and_upper_limit(values: pd.Series, population: pd.Series) -> tuple[pd.Series, pd.Series]:
    """For each sample, its population's median and a value far above that; the cohort's if the population is small."""

    def median(of: pd.Series) -> pd.Series:
        groups = of.groupby(population)
        overall = of.median() if of.count() >= _FEWEST_PEERS else np.nan
        return groups.transform("median").where(groups.transform("count") >= _FEWEST_PEERS, overall)

    middle = median(values)
    return middle, middle + _FAR * 1.4826 * median((values - middle).abs())

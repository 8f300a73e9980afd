"""Cases against controls: a test in every window, and a genome-wide threshold."""

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.logistic import LogisticTest, null_log_odds
from hbdseg.analysis.mapping.peaks import Findings, hills, stretches, with_positions
from hbdseg.analysis.mapping.permutation import (
    genome_wide_p,
    minus_log10_p,
    permute,
    raise_maxima,
    signed_root,
    threshold,
)
from hbdseg.analysis.mapping.stratified import StratifiedTest
from hbdseg.analysis.mapping.study import GenomePart, Study, codes, count_by_status
from hbdseg.errors import DataError, UsageError
from hbdseg.results.tables import significant

LISTED = 10  # regions, even if fewer are significant
_SUPPORT = 2 * np.log(10) * 2  # a region reaches as far as the likelihood is within 2 LOD of its peak
_CASES_FOR_A_CURVE = 30
_MOST_TERMS = 1000
_MOST_STATUSES = 10**9  # samples times permutations, of which two float32 copies are held


def map_cases(study: Study, parts: list[GenomePart], windows: pd.DataFrame, permutations: int, seed: int) -> Findings:
    """Test each window by logistic regression or, if the study has strata, by their common odds ratio."""
    if len(study.row) * permutations > _MOST_STATUSES:
        raise UsageError(f"--permutations can be at most {_MOST_STATUSES // len(study.row):,} with this many samples")
    stratified, group = pd.notna(study.stratum).any(), codes(study.stratum, study.population)
    if not _some_group_has_cases_and_controls(study.affected, group):
        raise DataError(
            "no stratum or population has both cases and controls, so that status cannot be told from origin; "
            "choose broader ones, or compare them all the same with --ignore-population and no --strata"
        )
    design = _design(study, group)
    # Samples whose X was decoded swap only with each other, so that one set of permutations serves every contig.
    block = codes(group, np.isin(np.arange(len(group)), parts[-1].samples))
    statuses = permute(study.affected, null_log_odds(design, study.affected), block, permutations, seed)

    odds_ratio, z = np.full((2, len(windows)), np.nan)
    maxima = np.zeros(permutations)
    for part in parts:
        if not _some_group_has_cases_and_controls(study.affected[part.samples], group[part.samples]):
            continue
        own = statuses if len(part.samples) == len(statuses) else statuses[part.samples]
        test = (
            StratifiedTest(codes(study.stratum[part.samples]), own)
            if stratified
            else LogisticTest(design[part.samples], own)
        )
        for rows in part.chunks(permutations):
            tested = test(part.posterior[rows])
            ratio, statistic = tested.fit(np.arange(len(rows)), np.zeros(len(rows), int))
            odds_ratio[part.windows[rows]], z[part.windows[rows]] = ratio, signed_root(statistic, tested.scores[:, 0])
            raise_maxima(maxima, tested)

    maxima = signed_root(maxima)
    statistics = {
        "odds_ratio": significant(odds_ratio, 5),
        "z": z,
        "minus_log10_p": minus_log10_p(z),
        "p_genome": np.where(np.isnan(z), np.nan, significant(genome_wide_p(z, maxima), 4)),
    }
    table = with_positions(windows, count_by_status(study, parts, len(windows)) | statistics)
    limit = threshold(maxima)
    facts = {
        "statistic": "z",
        "threshold": limit,
        "test": "common odds ratio" if stratified else "logistic regression",
        "covariates": ["f_realised", *(["population"] if codes(study.population).any() else []), *study.covariates],
        "permutations": permutations,
        "seed": seed,
    }
    return Findings(table, _regions(table, limit), facts)


def _some_group_has_cases_and_controls(status: np.ndarray, group: np.ndarray) -> bool:
    return bool(len(np.intersect1d(group[status == 1], group[status == 0])))


def _design(study: Study, group: np.ndarray) -> np.ndarray:
    """The covariates' design matrix: an indicator for each group and category, and numbers scaled to variance 1."""
    numbers, categories = [study.f_realised], [group]
    # Where unlabelled populations differ in both inbreeding and prevalence, risk is no straight line in f.
    if min(study.affected.sum(), (1 - study.affected).sum()) >= _CASES_FOR_A_CURVE:
        numbers.append(np.sqrt(study.f_realised))
    for _, column in study.covariates.items():
        if column.dtype.kind == "f":
            numbers.append(column.to_numpy())
        else:
            categories.append(codes(column.to_numpy()))
    terms = len(numbers) + sum(int(category.max()) + 1 for category in categories)
    if terms > min(_MOST_TERMS, max(len(group) // 2, 4)):
        raise DataError(
            f"the populations, strata and covariates make {terms:,} terms for {len(group):,} samples, where at most "
            f"half as many, up to {_MOST_TERMS:,}, can be fitted; use fewer or broader ones, or --ignore-population"
        )
    indicators = [category[:, None] == np.arange(category.max() + 1) for category in categories]
    return np.column_stack([*indicators, *((x - x.mean()) / x.std() if np.ptp(x) else 0 * x for x in numbers)])


def _regions(table: pd.DataFrame, limit: float) -> pd.DataFrame:
    """The peaks of z, highest first: all above `limit`, and then others until LISTED are there."""
    z = table["z"].to_numpy()
    found: list[tuple[int, int, int]] = []
    for peak, hill in hills(z, stretches(table)):
        if len(found) >= LISTED and z[peak] <= limit:
            break
        supported = hill[z[hill] ** 2 >= z[peak] ** 2 - _SUPPORT]
        found.append((supported[0], supported[-1], peak))
    regions = pd.DataFrame(found, columns=["first", "last", "peak"], dtype=int)
    at_peaks = table.iloc[regions["peak"], 3:].reset_index(drop=True)
    return pd.concat([regions, at_peaks], axis=1).assign(significant=at_peaks["z"] > limit)

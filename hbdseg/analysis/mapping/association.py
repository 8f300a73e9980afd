"""Cases against controls: a test in every window, and a genome-wide threshold."""

from functools import partial

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.logistic import LogisticTest, null_log_odds
from hbdseg.analysis.mapping.parts import FAINT, HBD, GenomePart, count_hbd
from hbdseg.analysis.mapping.peaks import Findings, best_regions, with_positions
from hbdseg.analysis.mapping.permutation import (
    check_size,
    genome_wide_p,
    minus_log10_p,
    permute,
    raise_maxima,
    signed_root,
    threshold,
)
from hbdseg.analysis.mapping.relatives import ScoreSpread, homozygosity_profiles
from hbdseg.analysis.mapping.stratified import StratifiedTest
from hbdseg.analysis.mapping.study import Study, codes, design_matrix
from hbdseg.errors import DataError
from hbdseg.results.tables import significant

_CASES_FOR_A_CURVE = 30


def map_cases(study: Study, parts: list[GenomePart], windows: pd.DataFrame, permutations: int, seed: int) -> Findings:
    """Test each window by logistic regression or, if the study has strata, by their common odds ratio."""
    check_size(len(study.row), permutations)
    stratified, group = pd.notna(study.stratum).any(), codes(study.stratum, study.population)
    if not _some_group_has_cases_and_controls(study.affected, group):
        raise DataError(
            "no stratum or population has both cases and controls, so that status cannot be told from origin; "
            "choose broader ones, or compare them all the same with --ignore-population and no --strata"
        )
    # Where unlabelled populations differ in both inbreeding and prevalence, risk is no straight line in f.
    many = min(study.affected.sum(), (1 - study.affected).sum()) >= _CASES_FOR_A_CURVE
    design = design_matrix(study, group, [study.f_realised, *([np.sqrt(study.f_realised)] if many else [])])
    # Samples whose X was decoded swap only with each other, so that one set of permutations serves every contig.
    block = codes(group, np.isin(np.arange(len(group)), parts[-1].samples))
    statuses = permute(study.affected, null_log_odds(design, study.affected), block, permutations, seed)

    odds_ratio, z = np.full((2, len(windows)), np.nan)
    maxima, spread = np.zeros(permutations), ScoreSpread(len(windows), permutations)
    for part in parts:
        if not _some_group_has_cases_and_controls(study.affected[part.samples], group[part.samples]):
            continue
        own = statuses if len(part.samples) == len(statuses) else statuses[part.samples]
        test = (
            StratifiedTest(codes(study.stratum[part.samples]), own)
            if stratified
            else LogisticTest(design[part.samples], own)
        )
        for some, posterior in part.by_window(HBD if stratified else FAINT, permutations):
            tested = test(posterior)
            odds_ratio[some], statistic = tested.fit(np.arange(len(some)), np.zeros(len(some), int))
            z[some] = signed_root(statistic, tested.scores[:, 0])
            raise_maxima(maxima, tested)
            spread.add(some, tested.scores)
        del test, tested  # or two parts' residuals would be held at once

    profiles = partial(homozygosity_profiles, parts[0], design_matrix(study, group, []))
    inflation = spread.inflation(z, parts, profiles, design)
    z = signed_root((z / inflation) ** 2, z)
    maxima = signed_root(maxima)
    statistics = {
        "odds_ratio": significant(odds_ratio, 5),
        "z": z,
        # The strata's tables know nothing of f and the covariates. Only the permutations do.
        "minus_log10_p": np.full(len(z), np.nan) if stratified else minus_log10_p(z),
        "p_genome": np.where(np.isnan(z), np.nan, significant(genome_wide_p(z, maxima), 4)),
        "inflation": inflation,
    }
    table = with_positions(windows, _count_by_status(study, parts, len(windows)) | statistics)
    limit = threshold(maxima)
    facts = {
        "statistic": "z",
        "threshold": limit,
        "inflation": round(float(inflation.mean()), 3),
        "test": "common odds ratio" if stratified else "logistic regression",
        "covariates": study.adjusted_for(),
        "permutations": permutations,
        "seed": seed,
    }
    return Findings(table, best_regions(table, z, limit), facts)


def _count_by_status(study: Study, parts: list[GenomePart], windows: int) -> dict[str, np.ndarray]:
    decoded, hbd = count_hbd(parts, np.array([study.affected == 1, study.affected == 0]), windows)
    return {"affected": decoded[0], "affected_hbd": hbd[0], "unaffected": decoded[1], "unaffected_hbd": hbd[1]}


def _some_group_has_cases_and_controls(status: np.ndarray, group: np.ndarray) -> bool:
    return bool(len(np.intersect1d(group[status == 1], group[status == 0])))

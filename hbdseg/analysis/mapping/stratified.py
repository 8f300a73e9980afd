"""The common odds ratio of HBD and status over strata, from each window's stratum x status x HBD table."""

import numpy as np
from scipy.sparse import csr_array

from hbdseg.analysis.mapping.ipf import deviance, fit_cliques
from hbdseg.analysis.mapping.parts import HBD
from hbdseg.analysis.mapping.permutation import WindowScores, scores_of

_STRATUM, _STATUS, _HBD = range(3)
_INDEPENDENT = ((_STRATUM, _STATUS), (_STRATUM, _HBD))
_COMMON_ODDS = (*_INDEPENDENT, (_STATUS, _HBD))
_TOLERANCE = 1e-6


def common_odds_ratio(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The odds ratio and its likelihood-ratio statistic, for counts of shape (strata, status, HBD, windows).

    The ratio is 0 or infinite where every stratum is as lopsided as its margins allow, and NaN where none can vary.
    """
    discordant, concordant = (tables[:, 0, 1] * tables[:, 1, 0]).sum(0), (tables[:, 0, 0] * tables[:, 1, 1]).sum(0)
    finite = (discordant > 0) & (concordant > 0)
    # Where the ratio is not finite, the fit is the table itself, which scaling would approach but never reach.
    fitted = fit_cliques(tables, _COMMON_ODDS, start=finite | (tables > 0), tolerance=_TOLERANCE).tables
    statistic = deviance(tables, fit_cliques(tables, _INDEPENDENT).tables) - deviance(tables, fitted)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = (fitted[:, 0, 0] * fitted[:, 1, 1]).sum(0) / (fitted[:, 0, 1] * fitted[:, 1, 0]).sum(0)
    return ratio, np.maximum(statistic, 0)


class StratifiedTest:
    """Scores windows when called with their posteriors.

    `statuses` is (samples, 1 + permutations): the observed, then permutations of it within strata.
    """

    def __init__(self, stratum: np.ndarray, statuses: np.ndarray) -> None:
        count = len(stratum)
        self._member = csr_array((np.ones(count), (np.arange(count), stratum)))
        self._statuses = statuses
        self._sizes, self._cases = np.bincount(stratum), np.bincount(stratum, statuses[:, 0])
        self._residuals = statuses - (self._cases / self._sizes)[stratum, None].astype(np.float32)

    def __call__(self, posterior: csr_array) -> WindowScores:
        hbd = (posterior > HBD).astype(np.float32)
        carriers = (hbd @ self._member).toarray().T

        def fit(windows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            chosen = hbd[windows]
            chosen.data = self._statuses[chosen.indices, np.repeat(columns, np.diff(chosen.indptr))].astype(np.float32)
            both, either = (chosen @ self._member).toarray().T, carriers[:, windows]
            case_only = self._cases[:, None] - both
            tables = np.array([[self._sizes[:, None] - either - case_only, either - both], [case_only, both]])
            return common_odds_ratio(np.ascontiguousarray(np.moveaxis(tables, 2, _STRATUM)))

        return WindowScores(scores_of(hbd, self._residuals), fit)

"""What tables of segments and of runs share: whose each row is, and totals over the autosomal rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hbdseg.results.result import Result
from hbdseg.results.tables import Columns


def sample_rows(result: Result, intervals: pd.DataFrame) -> np.ndarray:
    """The row in `result.samples` of each interval's sample."""
    return pd.Index(result.samples["sample"]).get_indexer(pd.Index(intervals["sample"]))


def totals_by_class(
    result: Result, intervals: pd.DataFrame, classes: np.ndarray, class_count: int, measures: Mapping[str, Any]
) -> Columns:
    """The sum of each measure over the autosomal intervals, as (samples, classes). `classes` has each one's index."""
    windows = result.posteriors.windows
    autosomal = ~intervals["chrom"].isin(windows["chrom"][~windows["autosomal"]].unique()).to_numpy()
    shape = len(result.samples), class_count
    cell = sample_rows(result, intervals) * class_count + classes
    return {
        name: np.bincount(cell, np.asarray(values, float) * autosomal, np.prod(shape)).reshape(shape)
        for name, values in measures.items()
    }

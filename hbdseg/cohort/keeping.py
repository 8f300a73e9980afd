"""Whose calls are kept in the output folder, for drawing. They can identify a person, so few are unless asked for."""

from collections.abc import Sequence

import numpy as np

from hbdseg.cohort.account import Account
from hbdseg.errors import DataError, UsageError
from hbdseg.settings import SMALL_COHORT, Settings
from hbdseg.tables.sample_names import select_samples
from hbdseg.wording import some


def samples_to_keep(samples: Sequence[str], wanted: np.ndarray, settings: Settings) -> np.ndarray:
    """A mask of the samples, given that of those to fit."""
    if settings.keep_calls is None:
        return wanted & (wanted.sum() <= SMALL_COHORT)
    kept = np.zeros(len(samples), bool)
    if not settings.keeps_no_calls:
        try:
            kept[select_samples(settings.keep_calls, samples)] = True
        except DataError as error:
            raise DataError(f"--keep-calls: {error}") from None
    if unwanted := [samples[sample] for sample in np.flatnonzero(kept & ~wanted).tolist()]:
        raise UsageError(f"--keep-calls names {some(unwanted)}, which is not among the samples to fit; add it to those")
    return kept


def record_keeping(samples: Sequence[str], kept: np.ndarray, settings: Settings, account: Account) -> None:
    if settings.keep_calls is not None:
        why = "--keep-calls says so"
    elif kept.any():
        why = f"at most {SMALL_COHORT} samples are fitted; --keep-calls none keeps no calls"
    else:
        why = f"over {SMALL_COHORT} samples are fitted; --keep-calls can name some"
    names = some(samples[sample] for sample in np.flatnonzero(kept).tolist())
    account.choose("calls kept for drawing", f"those of {names}, without alleles" if names else "none", why)

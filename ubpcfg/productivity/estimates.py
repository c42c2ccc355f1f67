"""A gain's mean and confidence interval, from the scores of repeated splits."""

import math
from typing import NamedTuple

import pandas as pd
from scipy import stats

_CONFIDENCE = 0.95

_VARIANCE_INFLATION = 4
"""An utterance moves the estimate when it is scored, and again when other splits train on it. The second effect is
taken to be as large as the first and of the same sign, as for a U-statistic of order two, so it doubles the error."""


class Gain(NamedTuple):
    """In bits per word. A value that does not exist is NaN."""

    mean: float
    low: float  # the 95% confidence interval
    high: float
    null: float  # the mean for the same utterances with their words shuffled


def estimate_gain(scores: pd.DataFrame, column: str) -> Gain:
    """Estimate Σ bits / Σ words.

    The variance has a part for the choice of splits and the chains, and one for the sampling of the speaker's speech,
    which more splits do not remove. The degrees of freedom are Satterthwaite's.

    Parameters
    ----------
    scores
        A row for each scored item of each split, with `split`, `unit`, `shuffled`, `words` and `column`.
    column
        The item's gain in bits.
    """
    real = scores[~scores["shuffled"]]
    mean = _compute_rate(real, column)
    null = _compute_rate(scores[scores["shuffled"]], column)
    if min(real["split"].nunique(), real["unit"].nunique()) < 2:
        return Gain(mean, math.nan, math.nan, null)
    residuals = (real[column] - mean * real["words"]) / real["words"].sum()
    variance = 0.0
    variance_dispersion = 0.0
    for key, inflation in (("split", 1), ("unit", _VARIANCE_INFLATION)):
        totals = residuals.groupby(real[key]).sum()
        part = inflation * (totals**2).sum() * len(totals) / (len(totals) - 1)
        variance += part
        variance_dispersion += part**2 / (len(totals) - 1)
    if variance == 0:
        return Gain(mean, math.nan, math.nan, null)
    quantile = stats.t.ppf((1 + _CONFIDENCE) / 2, variance**2 / variance_dispersion)
    half_width = float(quantile) * math.sqrt(variance)
    return Gain(mean, mean - half_width, mean + half_width, null)


def _compute_rate(scores: pd.DataFrame, column: str) -> float:
    return float(scores[column].sum() / scores["words"].sum()) if len(scores) else math.nan

"""Intervals that reflect the small test set as well as the uncertainty about the grammar."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ubpcfg.evaluation.intervals import Interval

# The 2,000 bootstrap replicates are made in batches, to bound the memory.
_BATCH_COUNT = 20
_BATCH_SIZE = 100


class Estimate(NamedTuple):
    """The mean over draws, their central 95%, and the central 95% when the test utterances are resampled too."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    wide_low: float = math.nan
    wide_high: float = math.nan


def estimate_statistic(
    statistic: Callable[..., np.ndarray], *scores: np.ndarray, seed: int = 0, intervals: bool = True
) -> Estimate:
    """Estimate a statistic of the test utterances, with a bootstrap over draws and utterances.

    Parameters
    ----------
    statistic
        Takes one array for each of `scores`, and reduces their last axis.
    *scores
        Arrays by draw and utterance. One with fewer draws than another has them repeated, and one by utterance alone
        holds for every draw. A replicate takes one draw, and the same resampled utterances from each array.
    seed
        Of the bootstrap.
    intervals
        False if the draws give no interval.

    Returns
    -------
    Estimate
        All NaN if there are no utterances.
    """
    arrays = [np.atleast_2d(score) for score in scores]
    draw_count = max(map(len, arrays))
    utterance_count = arrays[0].shape[1]
    if not utterance_count:
        return Estimate(math.nan)
    arrays = [array[np.arange(draw_count) * len(array) // draw_count] for array in arrays]
    over_draws = Interval.from_draws(statistic(*arrays))
    if not intervals:
        return Estimate(over_draws.mean)
    rng = np.random.default_rng(seed)
    replicates = []
    for _ in range(_BATCH_COUNT):
        draws = rng.integers(draw_count, size=(_BATCH_SIZE, 1))
        utterances = rng.integers(utterance_count, size=(_BATCH_SIZE, utterance_count))
        replicates.append(statistic(*(array[draws, utterances] for array in arrays)))
    wide = Interval.from_draws(np.concatenate(replicates))
    return Estimate(*over_draws, wide.low, wide.high)


def estimate_share(flags: np.ndarray, seed: int = 0, intervals: bool = True) -> Estimate:
    """`estimate_statistic` for the share of utterances that are flagged."""
    return estimate_statistic(lambda values: values.mean(-1), flags, seed=seed, intervals=intervals)

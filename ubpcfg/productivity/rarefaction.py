"""The overlap of two frames at a fixed number of tokens, which makes speakers with more and less speech comparable."""

import math
from typing import NamedTuple

import numpy as np

MATCHED_TOKENS = 100
"""Few young children have many more tokens of two frames in some months of weekly recording."""

_MIN_TOKENS = 120  # with fewer, the subsamples are nearly all alike, and their spread says little
_SUBSAMPLE_COUNT = 2000  # the Monte Carlo error of the mean is then 2% of the subsamples' standard deviation


class MatchedOverlap(NamedTuple):
    tokens: int
    mean: float
    standard_error: float
    null: float  # with the tokens assigned to the two frames at random


def estimate_matched_overlap(counts: np.ndarray, rng: np.random.Generator) -> MatchedOverlap | None:
    """Average the overlap of subsamples of `MATCHED_TOKENS` tokens.

    Parameters
    ----------
    counts
        By filler and frame: the number of tokens.
    rng
        Draws the subsamples, without replacement.

    Returns
    -------
    MatchedOverlap or None
        None if there are too few tokens. The standard error is the delete-d jackknife's.
    """
    token_count = int(counts.sum())
    if token_count < _MIN_TOKENS:
        return None
    subsamples = rng.multivariate_hypergeometric(counts.ravel(), MATCHED_TOKENS, _SUBSAMPLE_COUNT)
    subsamples = subsamples.reshape(_SUBSAMPLE_COUNT, *counts.shape)
    overlaps = (subsamples > 0).all(-1).sum(-1) / subsamples.any(-1).sum(-1)
    null_overlaps = []
    for subsample in subsamples:
        totals = subsample.sum(1)[subsample.any(1)]
        first_counts = rng.multivariate_hypergeometric(totals, subsample[:, 0].sum())
        null_overlaps.append(np.mean((first_counts > 0) & (first_counts < totals)))
    standard_error = overlaps.std() * math.sqrt(MATCHED_TOKENS / (token_count - MATCHED_TOKENS))
    return MatchedOverlap(MATCHED_TOKENS, float(overlaps.mean()), float(standard_error), float(np.mean(null_overlaps)))

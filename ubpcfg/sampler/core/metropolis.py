"""Random choices and acceptance tests that all moves share."""

import numpy as np

from ubpcfg._numba import inline

PROPOSED, ACCEPTED = range(2)  # the indices of a move's `acceptance_counts`


@inline
def accept_ratio(rng: np.random.Generator, ratio: float) -> bool:
    """Return true with probability min(1, ratio). NaN is rejected."""
    return rng.random() < ratio


@inline
def draw_log_threshold(rng: np.random.Generator) -> float:
    """Return log U for a uniform U: the value that a log acceptance ratio must exceed."""
    return -rng.standard_exponential()


@inline
def accept_log_ratio(rng: np.random.Generator, log_ratio: float) -> bool:
    """Return true with probability min(1, exp(log_ratio)). NaN is rejected."""
    return draw_log_threshold(rng) < log_ratio


@inline
def count_proposal(acceptance_counts: np.ndarray, accepted: bool) -> None:
    acceptance_counts[PROPOSED] += 1
    acceptance_counts[ACCEPTED] += accepted


@inline
def round_randomly(rng: np.random.Generator, mean: float) -> int:
    """Return one of the two integers next to `mean`, with that expected value."""
    return int(mean + rng.random())


@inline
def draw_index(rng: np.random.Generator, size: int) -> int:
    """Return a uniform integer from 0 to size - 1."""
    return int(rng.random() * size)


@inline
def draw_category(rng: np.random.Generator, weights: np.ndarray, total_weight: float) -> int:
    """Return an index from 1, in proportion to `weights`, whose sum from index 1 is `total_weight`."""
    remainder = rng.random() * total_weight
    for category in range(1, len(weights) - 1):
        remainder -= weights[category]
        if remainder < 0:
            return category
    return len(weights) - 1

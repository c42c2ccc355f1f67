"""How much more a count varies between transcripts than it would if utterances were independent."""

import numpy as np


def estimate_dispersion(counts: np.ndarray, sizes: np.ndarray) -> float:
    """The ratio of the variance of `counts` by transcript to a Poisson variance, and at least 1.

    It is estimated from differences between successive transcripts, so that a trend with age does not count.
    `sizes` are the transcripts' numbers of utterances.
    """
    if len(counts) < 2 or not counts.any():
        return 1.0
    mean_rate = counts.sum() / sizes.sum()
    poisson_variances = mean_rate * (1 / sizes[1:] + 1 / sizes[:-1])
    return max(float(np.mean(np.diff(counts / sizes) ** 2 / poisson_variances)), 1.0)

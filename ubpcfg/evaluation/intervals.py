"""The mean and the central interval of a quantity's draws."""

import math
from typing import NamedTuple, Self

import numpy as np

CENTRAL_QUANTILES = (0.025, 0.975)


class Interval(NamedTuple):
    """The mean over draws and the central 95% of them. What does not exist is NaN."""

    mean: float
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def from_draws(cls, values: np.ndarray, intervals: bool = True) -> Self:
        """Summarize the finite `values`. Without `intervals`, give only their mean."""
        values = values[np.isfinite(values)]
        if not len(values):
            return cls(math.nan)
        is_constant = values.min() == values.max()  # then a sum would only add rounding error
        mean = float(values[0] if is_constant else values.mean())
        return cls(mean, *np.quantile(values, CENTRAL_QUANTILES).tolist()) if intervals else cls(mean)

"""Means and central 95% intervals for many quantities at once."""

import numpy as np
import pandas as pd

INTERVAL_QUANTILES = {"low": 0.025, "high": 0.975}


def summarise_draws(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """The columns `name`, `name_low` and `name_high`, from `values` by draw and row.

    Draws with NaN do not count. A row with fewer than two other draws has no interval.
    """
    ordered = np.array(values.T, float, order="C")
    ordered.sort()
    is_present = ~np.isnan(ordered)
    draw_counts = np.count_nonzero(is_present, axis=1)
    rows = np.arange(len(ordered))
    columns = {name: divide_or_nan(ordered.sum(1, where=is_present), draw_counts)}
    for suffix, quantile in INTERVAL_QUANTILES.items():
        rank = quantile * np.maximum(draw_counts - 1, 0)
        lower = ordered[rows, np.floor(rank).astype(int)]
        upper = ordered[rows, np.ceil(rank).astype(int)]
        columns[f"{name}_{suffix}"] = np.where(draw_counts > 1, lower + (upper - lower) * (rank % 1), np.nan)
    return columns


def clear_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """The table with NaN for both ends of every interval."""
    ends = [name for name in table.columns if name.rpartition("_")[2] in INTERVAL_QUANTILES]
    return table.assign(**dict.fromkeys(ends, np.nan))


def divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, or NaN where `denominator` is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)

"""Mean scores with standard errors, and the chance level of an order."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import pandas as pd

from ubpcfg.presentation.formats import format_cells, format_number


class MeanScore(NamedTuple):
    """A mean of scores between 0 and 1, and its standard error. A value that does not exist is NaN."""

    mean: float
    se: float

    def to_fields(self, name: str) -> dict[str, float | None]:
        """Return the mean as `name` and the standard error as `name_se`, for strict JSON."""
        return {
            key: None if math.isnan(value) else value for key, value in zip((name, f"{name}_se"), self, strict=True)
        }


def estimate_mean(scores: Sequence[float], clusters: Sequence[Hashable] | None = None) -> MeanScore:
    """Average `scores`. Those with the same key in `clusters` are not assumed to be independent."""
    if not scores:
        return MeanScore(math.nan, math.nan)
    mean = math.fsum(scores) / len(scores)
    residuals = defaultdict[Hashable, float](float)
    for cluster, score in zip(clusters or range(len(scores)), scores, strict=True):
        residuals[cluster] += score - mean
    if len(residuals) < 2:
        return MeanScore(mean, math.nan)
    variance_of_sum = math.sumprod(residuals.values(), residuals.values()) * len(residuals) / (len(residuals) - 1)
    return MeanScore(mean, math.sqrt(variance_of_sum) / len(scores))


def count_orders(items: Sequence[Hashable]) -> int:
    """Return N! / ∏ n_i!, the number of distinct orders of N items with the repeat counts n_i."""
    return math.factorial(len(items)) // math.prod(map(math.factorial, Counter(items).values()))


def compute_chance(items: Sequence[Hashable]) -> float:
    """Return the probability that a random permutation of `items` equals them."""
    return 1 / count_orders(items)


def format_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table's cells as text, with its scores and their standard errors as percentages."""
    names = table.columns.intersection(["share", "accuracy", "se", "chance"])
    return format_cells(table.assign(**{name: [format_number(x, "share") for x in table[name]] for name in names}))

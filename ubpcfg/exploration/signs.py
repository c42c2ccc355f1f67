"""Which signs the grammar has, and how often they are used."""

import numpy as np
import pandas as pd

from ubpcfg._numba import jit
from ubpcfg.exploration.intervals import INTERVAL_QUANTILES
from ubpcfg.exploration.posterior_view import PosteriorView, count_draws, iterate_blocks
from ubpcfg.exploration.queries import check_probability, match_pattern
from ubpcfg.model.draw import EMPTY
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import compute_offsets

_HISTOGRAM_WIDTH = 8  # nearly all use counts are below this


def tabulate_signs(run: PosteriorView) -> pd.DataFrame:
    """A row for each sign that some draw uses, most used first, indexed as in the inventory."""
    inventory = run.problem.inventory
    draw_count = count_draws(run)
    histogram = np.zeros((len(inventory), _HISTOGRAM_WIDTH), np.int32)
    overflow = np.concatenate([_count_uses(block, histogram) for block in iterate_blocks(run)])
    row_signs, uses, frequencies = _list_frequencies(histogram, overflow, draw_count)
    signs, first_rows = np.unique(row_signs, return_index=True)
    mean_uses = np.add.reduceat(uses * frequencies, first_rows) / draw_count
    table = pd.DataFrame(
        {
            "sign": [inventory.text(sign) for sign in signs.tolist()],
            "slots": inventory.slots[signs],
            "probability": np.add.reduceat(frequencies * (uses > 0), first_rows) / draw_count,
            "uses": mean_uses,
            "uses_low": _compute_quantile(uses, frequencies, draw_count, INTERVAL_QUANTILES["low"]),
            "uses_high": _compute_quantile(uses, frequencies, draw_count, INTERVAL_QUANTILES["high"]),
            "per_1000": 1000 * mean_uses / len(run.problem.sentences),
        },
        index=signs,
    )
    return table.sort_values("uses", ascending=False, kind="stable")


def filter_signs(
    table: pd.DataFrame, inventory: Inventory, pattern: str | None, frames: bool | None, min_probability: float
) -> pd.DataFrame:
    """Some rows of `tabulate_signs`."""
    check_probability("min_probability", min_probability)
    is_kept = match_pattern(inventory, pattern)[table.index] & (table["probability"] >= min_probability)
    if frames is not None:
        is_kept &= (table["slots"] > 0) == frames
    return table[is_kept]


@jit
def _count_uses(block: np.ndarray, histogram: np.ndarray) -> np.ndarray:
    """Add each draw's uses of each sign to `histogram`, and return the pairs of sign and uses that overflow it."""
    width = histogram.shape[1]
    uses = np.zeros(len(histogram), np.int32)
    overflow = np.empty((block.size // width, 2), np.int64)
    overflow_count = 0
    used_signs = np.empty(block.shape[1], np.int32)
    for row in block:
        used_count = 0
        for sign in row:
            if sign != EMPTY:
                used_signs[used_count] = sign
                used_count += uses[sign] == 0
                uses[sign] += 1
        for sign in used_signs[:used_count]:
            if uses[sign] < width:
                histogram[sign, uses[sign]] += 1
            else:
                overflow[overflow_count, 0] = sign
                overflow[overflow_count, 1] = uses[sign]
                overflow_count += 1
            uses[sign] = 0
    return overflow[:overflow_count].copy()


def _list_frequencies(
    histogram: np.ndarray, overflow: np.ndarray, draw_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorted pairs of a sign and a number of uses, 0 included, each with the number of draws that have it."""
    using_draws = histogram.sum(1) + np.bincount(overflow[:, 0], minlength=len(histogram))
    histogram[:, 0] = np.where(using_draws > 0, draw_count - using_draws, 0)
    width = overflow[:, 1].max(initial=_HISTOGRAM_WIDTH) + 1
    keys, frequencies = np.unique(overflow[:, 0] * width + overflow[:, 1], return_counts=True)
    signs, uses = histogram.nonzero()
    keys = np.append(keys, signs * width + uses)
    frequencies = np.append(frequencies, histogram[signs, uses])
    order = keys.argsort()
    return *np.divmod(keys[order], width), frequencies[order]


def _compute_quantile(uses: np.ndarray, frequencies: np.ndarray, draw_count: int, quantile: float) -> np.ndarray:
    """By sign, as `np.quantile` gives it. Each sign's `frequencies` add up to `draw_count`."""
    ends = compute_offsets(frequencies)[1:]
    rank = quantile * (draw_count - 1)
    first_ranks = np.arange(0, ends[-1], draw_count)
    lower = uses[ends.searchsorted(first_ranks + np.floor(rank), "right")]
    upper = uses[ends.searchsorted(first_ranks + np.ceil(rank), "right")]
    return lower + (upper - lower) * (rank % 1)

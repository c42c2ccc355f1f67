"""The move that resamples one filler's tables at every level.

With a discount near 1 the numbers of tables follow a slow random walk, and the categories' sizes follow them.
"""

import math
from typing import Any

import numpy as np

from ubpcfg._numba import inner
from ubpcfg.model.anchored import FILLER
from ubpcfg.sampler.anchored.counts import get_level_dishes
from ubpcfg.sampler.anchored.seating import add_filler, unseat_filler
from ubpcfg.sampler.core.metropolis import count_proposal, round_randomly

_MAX_RATE_CUSTOMER_COUNT = 400  # beyond this, the rate for each filler grows no further


@inner
def resample_seating(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Take each of a dish's n fillers `rate` · √n times. A step counts as accepted if the table count changes.

    Target and proposal: p(the filler's tables | all others), so the ratio is 1.
    """
    counts = state.counts
    for dish in get_level_dishes(counts, FILLER):
        if dish.customer_count < 2:
            continue
        step_count = rate * dish.customer_count * math.sqrt(min(dish.customer_count, _MAX_RATE_CUSTOMER_COUNT))
        for _ in range(round_randomly(counts.rng, step_count)):
            old_table_count = dish.table_count
            unseat_filler(counts, dish.context, dish.outcome)
            add_filler(counts, dish.context, dish.outcome, False)
            count_proposal(acceptance_counts, dish.table_count != old_table_count)

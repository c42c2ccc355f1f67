"""The move that resamples the category of one table."""

from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.model.anchored import CATEGORY_SHIFT
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.anchored.counts import AnchoredCounts, compute_mixture, count_slot_categories
from ubpcfg.sampler.anchored.seating import count_category, draw_category_closes, draw_category_opens
from ubpcfg.sampler.anchored.word_tables import list_word_tables
from ubpcfg.sampler.core.metropolis import count_proposal, draw_category, draw_index, round_randomly
from ubpcfg.sampler.core.trees import get_proposal_index

# The categories mix slowest, the more so in a larger corpus: the rate is multiplied by its thousands of words.
_WORDS_PER_RATE_UNIT = 1000
_MIN_RATE_FACTOR = 4.0
_MAX_RATE_FACTOR = 11.0


@inner
def resample_table_categories(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Take random tables, a word at a time for cache locality. A step counts as accepted if the category changes.

    Target and proposal: p(c | the other tables) ∝ π_v(c) · Φ_c(w), so the ratio is 1.
    """
    counts = state.counts
    if count_slot_categories(counts) == 1:
        return
    rate *= min(max(get_proposal_index(state.trees) / _WORDS_PER_RATE_UNIT, _MIN_RATE_FACTOR), _MAX_RATE_FACTOR)
    list_word_tables(counts, state.word_tables)
    start = 0
    for word, end in enumerate(state.word_tables.ends):
        for _ in range(round_randomly(counts.rng, rate * (end - start))):
            entry = state.word_tables.entries[start + draw_index(counts.rng, end - start)]
            table = counts.tables[entry.table]
            old_category = table.category
            count_category(counts, entry.neighbour, word, draw_category_closes(counts, old_category, word), -1)
            compute_mixture(counts, entry.neighbour, word)
            opens = draw_category_opens(counts, _draw_new_category(counts, old_category), word)
            count_category(counts, entry.neighbour, word, opens, 1)
            table.category = opens >> CATEGORY_SHIFT
            count_proposal(acceptance_counts, table.category != old_category)
        start = end


@inline
def _draw_new_category(counts: AnchoredCounts, old_category: int) -> int:
    """Draw from `category_weights`. Most tables keep their category, so that is tested first."""
    weights = counts.category_weights
    if counts.rng.random() * weights[ROOT] < weights[old_category]:
        return old_category
    other_weight = weights[ROOT] - weights[old_category]
    weights[old_category] = 0.0
    return draw_category(counts.rng, weights, other_weight)

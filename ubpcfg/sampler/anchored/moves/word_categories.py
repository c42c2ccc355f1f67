"""The move that resamples the category of all the tables that a word has in one category.

Two categories with similar words exchange them at random, which takes thousands of sweeps one table at a time.
"""

import math
from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.model.anchored import CATEGORY
from ubpcfg.sampler.anchored.counts import (
    AnchoredCounts,
    count_slot_categories,
    get_category_pseudo_count,
    get_dish,
    get_restaurant,
    update_mixture_inputs,
)
from ubpcfg.sampler.anchored.word_tables import WordTables, list_word_tables
from ubpcfg.sampler.core.metropolis import count_proposal, draw_category, draw_index, round_randomly

_NORMALIZATION_INTERVAL = 8  # tables; often enough that the weights cannot underflow


@inner
def resample_word_categories(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Try a word with n tables `rate` · log n times, in the category of a random one.

    Target and proposal: the conditional among the categories that lack the word, so the ratio is 1. The root's tables
    cannot move, so neither can a dish that has any. A step counts as accepted if the category changes.
    """
    counts = state.counts
    word_tables = state.word_tables
    if count_slot_categories(counts) == 1:
        return
    list_word_tables(counts, word_tables)
    start = 0
    for word, end in enumerate(word_tables.ends):
        entries = word_tables.entries[start:end]
        start = end
        if len(entries) < 2:
            continue
        for _ in range(round_randomly(counts.rng, rate * math.log(len(entries)))):
            old_category = counts.tables[entries[draw_index(counts.rng, len(entries))].table].category
            selected_count = 0
            for entry in entries:
                word_tables.selected[selected_count] = entry
                selected_count += counts.tables[entry.table].category == old_category
            if 1 < selected_count == get_dish(counts, CATEGORY, old_category, word).customer_count:
                new_category = _move_dish(counts, word_tables, word, old_category, selected_count)
                count_proposal(acceptance_counts, new_category != old_category)


@inline
def _move_dish(counts: AnchoredCounts, word_tables: WordTables, word: int, category: int, customer_count: int) -> int:
    """Draw a category for the word's dish, which keeps its tables at CATEGORY, and return it."""
    table_count = get_dish(counts, CATEGORY, category, word).table_count
    _count_dish(counts, word_tables, word, category, -customer_count, -table_count)
    _compute_dish_probabilities(counts, word_tables, word, customer_count, table_count)
    new_category = draw_category(counts.rng, counts.category_weights, 1.0)
    if counts.category_weights[new_category] == 0:  # rounding can overshoot
        new_category = category
    _count_dish(counts, word_tables, word, new_category, customer_count, table_count)
    return new_category


@inner
def _compute_dish_probabilities(
    counts: AnchoredCounts, word_tables: WordTables, word: int, customer_count: int, table_count: int
) -> None:
    """Fill `category_weights` from the probability of adding the selected tables to each category, one by one."""
    first = counts.first_slot_category
    weights = counts.category_weights[first:]
    denominators = word_tables.denominators[first:]
    new_table_weights = counts.new_table_weights[first:]
    pseudo_count = get_category_pseudo_count(counts)
    discount = counts.hyperparameters[2 * CATEGORY + 1]
    for index in range(len(weights)):
        weights[index] = counts.existing_weights[word, first + index] == 0
        denominators[index] = 1 / counts.normalizers[first + index]
    same_neighbour_count = 0
    for customer in range(customer_count):
        neighbour = word_tables.selected[customer].neighbour
        if customer > 0 and neighbour == word_tables.selected[customer - 1].neighbour:
            same_neighbour_count += 1
        else:
            same_neighbour_count = 0
        context_counts = counts.context_counts[neighbour, first:]
        for index in range(len(weights)):
            table_weight = new_table_weights[index] + discount * customer if customer < table_count else 1.0
            context_weight = context_counts[index] + (pseudo_count + same_neighbour_count)
            weights[index] *= context_weight * table_weight / (denominators[index] + customer)
        if (customer + 1) % _NORMALIZATION_INTERVAL == 0 or customer + 1 == customer_count:
            normalizer = 1 / weights.sum()
            for index in range(len(weights)):
                weights[index] *= normalizer


@inner
def _count_dish(
    counts: AnchoredCounts, word_tables: WordTables, word: int, category: int, customer_change: int, table_change: int
) -> None:
    """Add the selected tables to a category or, with negative changes, remove them."""
    dish = get_dish(counts, CATEGORY, category, word)
    restaurant = get_restaurant(counts, CATEGORY, category)
    dish.context = category
    dish.outcome = word
    dish.customer_count += customer_change
    dish.table_count += table_change
    restaurant.customer_count += customer_change
    restaurant.table_count += table_change
    update_mixture_inputs(counts, category, word)
    for entry in word_tables.selected[: abs(customer_change)]:
        counts.tables[entry.table].category = category
        counts.context_counts[entry.neighbour, category] += 1 if customer_change > 0 else -1

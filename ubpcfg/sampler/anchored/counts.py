"""The restaurants and dishes of the anchored family, and the predictive probabilities that they give.

The levels are those of `ubpcfg.model.anchored`. A table at the level FILLER is a customer at both NEIGHBOUR and FRAME.
A table at NEIGHBOUR has a category and is a customer at CATEGORY, whose tables are the customers at SHARED. The root's
tables skip NEIGHBOUR, and are customers of the category OPENING.
"""

from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.model.anchored import CATEGORY, FILLER, FRAME, NEIGHBOUR, ROOT_BACKOFF_CATEGORY, SHARED, Anchors
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.core.restaurant import compute_predictive, compute_seating_weights
from ubpcfg.sampler.core.stirling import StirlingCache

DISH = define_record(context="i4", outcome="i4", customer_count="i4", table_count="i4")
TABLE = define_record(category="i4", next="i4")
VACANT = -1  # the context of an unused entry of a hash table

_HASH_MULTIPLIER = np.uint64(0x1E3779B97F4A7C15)  # unsigned, so that the product may wrap around


class AnchoredCounts(NamedTuple):
    """The levels are concatenated in `restaurants` and `dishes`. The dishes of FILLER and NEIGHBOUR are hash tables."""

    signs: np.ndarray  # SIGN by sign
    log_base: np.ndarray  # by sign: log P0
    anchors: Anchors
    restaurants: np.ndarray  # RESTAURANT
    restaurant_offsets: np.ndarray  # by level
    dishes: np.ndarray  # DISH
    dish_offsets: np.ndarray  # by level
    first_tables: np.ndarray  # by dish of NEIGHBOUR: the head of its list of `tables`. The free list's comes last
    tables: np.ndarray  # TABLE
    context_counts: np.ndarray  # [neighbour, category]: the counts behind π, with their total at index ROOT
    sigma_counts: np.ndarray  # the counts behind σ: concrete signs, and schemas
    existing_weights: np.ndarray  # [word, category]: n − d·t of the dish at CATEGORY
    new_table_weights: np.ndarray  # by category: θ + d·T of its restaurant
    normalizers: np.ndarray  # by category: 1 / (N + θ) of its restaurant
    category_weights: np.ndarray  # the terms of the latest `compute_mixture`; always 0 for an exclusive root category
    undo_log: np.ndarray  # a ring buffer of the latest `opens`
    undo_index: np.ndarray  # one element: the latest entry of `undo_log`
    stirling: StirlingCache
    hyperparameters: np.ndarray
    first_slot_category: int  # as in `Settings`
    pitman_yor: bool
    rng: np.random.Generator


@inline
def get_restaurant(counts: AnchoredCounts, level: int, context: int) -> Any:
    """The context is a slot, a word, a category or, at SHARED, 0."""
    return counts.restaurants[counts.restaurant_offsets[level] + context]


@inner(inline="always")  # a compiled call could not return a slice
def get_level_dishes(counts: AnchoredCounts, level: int) -> np.ndarray:
    return counts.dishes[counts.dish_offsets[level] : counts.dish_offsets[level + 1]]


@inline
def get_dish(counts: AnchoredCounts, level: int, context: int, outcome: int) -> Any:
    return counts.dishes[find_dish(counts, level, context, outcome)]


@inline
def find_dish(counts: AnchoredCounts, level: int, context: int, outcome: int) -> int:
    """Return the index of a dish, or of the vacant entry that it would take."""
    offset = counts.dish_offsets[level]
    if level == CATEGORY:
        return offset + outcome * len(counts.category_weights) + context
    if level != FILLER and level != NEIGHBOUR:
        return offset + outcome
    mask = counts.dish_offsets[level + 1] - offset - 1
    index = _hash_dish(context, outcome) & mask
    while True:
        dish = counts.dishes[offset + index]
        if dish.context == VACANT or (dish.context == context and dish.outcome == outcome):
            return offset + index
        index = (index + 1) & mask


@inline
def _hash_dish(context: int, outcome: int) -> Any:
    return np.int64(np.uint64((np.int64(context) << 24) + outcome) * _HASH_MULTIPLIER >> np.uint64(32))


@inner
def delete_filler_dish(counts: AnchoredCounts, dish_index: int) -> None:
    """Delete an empty dish at FILLER, and shift back the later ones whose probes passed over it."""
    dishes = get_level_dishes(counts, FILLER)
    mask = len(dishes) - 1
    gap = dish_index - counts.dish_offsets[FILLER]
    index = (gap + 1) & mask
    while dishes[index].context != VACANT:
        dish = dishes[index]
        if (index - _hash_dish(dish.context, dish.outcome)) & mask >= (index - gap) & mask:
            dishes[gap] = dish
            gap = index
        index = (index + 1) & mask
    dishes[gap].context = VACANT
    dishes[gap].customer_count = 0
    dishes[gap].table_count = 0


@inline
def predict_outcome(counts: AnchoredCounts, level: int, context: int, outcome: int, scale: float, base: float) -> float:
    """See `compute_predictive`."""
    restaurant = get_restaurant(counts, level, context)
    return compute_predictive(get_dish(counts, level, context, outcome), restaurant, scale, base)


@inline
def get_uniform_word_probability(counts: AnchoredCounts) -> float:
    return 1 / len(counts.context_counts)


@inline
def compute_shared_weight(counts: AnchoredCounts, word: int) -> float:
    """Return U(w)."""
    return predict_outcome(counts, SHARED, 0, word, 1.0, get_uniform_word_probability(counts))


@inline
def count_slot_categories(counts: AnchoredCounts) -> int:
    return len(counts.category_weights) - counts.first_slot_category


@inline
def get_category_pseudo_count(counts: AnchoredCounts) -> float:
    """Return the parameter of π's symmetric Dirichlet prior."""
    return counts.hyperparameters[-1] / count_slot_categories(counts)


@inner
def compute_mixture(counts: AnchoredCounts, neighbour: int, word: int) -> float:
    """Return Σ_c π_v(c) Φ_c(w).

    The terms stay in `category_weights`, multiplied by the denominator of π, with their sum at index ROOT.
    """
    pseudo_count = get_category_pseudo_count(counts)
    _compute_category_weights(counts, neighbour, word, pseudo_count, compute_shared_weight(counts, word))
    return get_latest_mixture(counts, neighbour)


@inline
def get_latest_mixture(counts: AnchoredCounts, neighbour: int) -> float:
    return counts.category_weights[ROOT] / (counts.context_counts[neighbour, ROOT] + counts.hyperparameters[-1])


@inner(fastmath={"reassoc"})
def _compute_category_weights(
    counts: AnchoredCounts, neighbour: int, word: int, pseudo_count: float, shared_weight: float
) -> None:
    """The hottest loop of this family, written so that it is vectorised."""
    first = counts.first_slot_category
    context_counts = counts.context_counts[neighbour, first:]
    existing_weights = counts.existing_weights[word, first:]
    new_table_weights = counts.new_table_weights[first:]
    normalizers = counts.normalizers[first:]
    weights = counts.category_weights[first:]
    total_weight = 0.0
    for index in range(len(weights)):
        word_weight = existing_weights[index] + new_table_weights[index] * shared_weight
        weights[index] = weight = (context_counts[index] + pseudo_count) * word_weight * normalizers[index]
        total_weight += weight
    counts.category_weights[ROOT] = total_weight


@inline
def update_mixture_inputs(counts: AnchoredCounts, category: int, word: int) -> None:
    """Update what `compute_mixture` reads, after a change to a dish at CATEGORY."""
    restaurant = get_restaurant(counts, CATEGORY, category)
    dish = get_dish(counts, CATEGORY, category, word)
    existing_weight, new_weight = compute_seating_weights(dish, restaurant, 1.0, 1.0)
    counts.existing_weights[word, category] = existing_weight
    counts.new_table_weights[category] = new_weight
    counts.normalizers[category] = 1 / (restaurant.customer_count + restaurant.concentration)


@inline
def compute_anchor_weight(counts: AnchoredCounts, neighbour: int, word: int) -> float:
    """Return A_v(w), by way of `compute_mixture`, or for the root's neighbour Φ_1(w)."""
    if neighbour == len(counts.context_counts):
        return predict_outcome(counts, CATEGORY, ROOT_BACKOFF_CATEGORY, word, 1.0, compute_shared_weight(counts, word))
    return predict_outcome(counts, NEIGHBOUR, neighbour, word, 1.0, compute_mixture(counts, neighbour, word))


@inline
def compute_frame_base(counts: AnchoredCounts, sign_index: int) -> float:
    """Return σ · P0, times the sign's scale."""
    sign = counts.signs[sign_index]
    sigma_counts = counts.sigma_counts
    return sign.scaled_base * (sigma_counts[min(sign.slot_count, 1)] + 1) / (sigma_counts[0] + sigma_counts[1] + 2)


@inline
def compute_frame_weight(counts: AnchoredCounts, sign: int) -> float:
    """Return F_w(s), times the sign's scale."""
    base = compute_frame_base(counts, sign)
    return predict_outcome(counts, FRAME, counts.anchors.word[sign], sign, counts.signs[sign].scale, base)


@inner
def compute_filler_weight(counts: AnchoredCounts, slot: int, sign: int) -> float:
    """Return G_x(s), times the sign's scale."""
    anchor_weight = compute_anchor_weight(counts, counts.anchors.neighbour[slot], counts.anchors.word[sign])
    base = anchor_weight * compute_frame_weight(counts, sign)
    return predict_outcome(counts, FILLER, slot, sign, counts.signs[sign].scale, base)

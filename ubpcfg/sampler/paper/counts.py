"""The sufficient statistics of the paper's model, and the predictive probability σ_k(n) · Φ_{k,n}(s) of a sign.

Each Φ_{k,n} is a restaurant, and each use of a sign is a customer of its dish there. Under a Pitman-Yor prior, each of
those tables is a customer of the shared restaurant for n slots. Only the number of a dish's tables is kept: whether a
leaving customer sat alone is drawn from its conditional, which mixes far better than a persistent seating.
"""

from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.core.restaurant import compute_predictive, compute_seating_weights, draw_opens_table
from ubpcfg.sampler.core.stirling import StirlingCache, draw_sits_alone

NO_DISH = 0  # a dish that stays empty, and stands for all that do not exist
AT_ROOT, IN_SLOT = range(2)  # the two positions of a node, each with its own list of a sign's dishes
CATEGORY_LEVEL, SHARED_LEVEL = range(2)

DISH = define_record(sign="i4", category="i4", customer_count="i4", table_count="i4", next="i4")
ALLOCATION = define_record(dish_count="i8", free_dish="i8", row_count="i8", free_row_count="i8", category_limit="i8")


class PaperCounts(NamedTuple):
    signs: np.ndarray  # SIGN by sign
    log_base: np.ndarray  # by sign: log P0
    dishes: np.ndarray  # DISH; `next` links a sign's dishes, and the free ones
    shared_dishes: np.ndarray  # DISH by sign
    restaurants: np.ndarray  # RESTAURANT [category, slot count]
    shared_restaurants: np.ndarray  # RESTAURANT by slot count
    category_sizes: np.ndarray  # by category: its uses. Those from `category_limit` on have none
    context_counts: np.ndarray  # [row, category]: the counts behind one π, with their total at index ROOT
    context_rows: np.ndarray  # by context key: its row
    context_keys: np.ndarray  # by row
    free_rows: np.ndarray  # a stack
    allocation: np.ndarray  # one ALLOCATION: how much of the arrays above is in use
    stirling: StirlingCache
    beta: np.ndarray  # by category
    beta_tails: np.ndarray  # by category: the sum of β from there on
    concentrations: np.ndarray  # as in `Draw`
    hyperparameters: np.ndarray
    mass: np.ndarray  # see `Problem.base_mass`
    category_weights: np.ndarray  # scratch space, by category
    sigma_size: int  # the number of slot counts that the inventory has
    context_kind: int
    pitman_yor: bool
    rng: np.random.Generator


@inline
def get_position(category: int) -> int:
    return AT_ROOT if category == ROOT else IN_SLOT


@inline
def count_used_categories(counts: PaperCounts) -> int:
    """Return the number of slot categories that have any use."""
    category_count = 0
    for size in counts.category_sizes[1 : counts.allocation[0].category_limit]:
        category_count += size > 0
    return category_count


@inline
def find_dish(counts: PaperCounts, category: int, sign: int) -> int:
    dish_index = counts.signs[sign].first_dishes[get_position(category)]
    while dish_index != NO_DISH and counts.dishes[dish_index].category != category:
        dish_index = counts.dishes[dish_index].next
    return dish_index


@inline
def ensure_dish(counts: PaperCounts, category: int, sign: int) -> int:
    """Return the index of a dish, which is created if it does not exist."""
    dish_index = find_dish(counts, category, sign)
    if dish_index == NO_DISH:
        allocation = counts.allocation[0]
        dish_index = allocation.free_dish
        if dish_index == NO_DISH:
            dish_index = allocation.dish_count
            allocation.dish_count += 1
        dish = counts.dishes[dish_index]
        allocation.free_dish = dish.next
        first_dishes = counts.signs[sign].first_dishes
        dish.sign = sign
        dish.category = category
        dish.next = first_dishes[get_position(category)]
        first_dishes[get_position(category)] = dish_index
    return dish_index


@inline
def free_dish_if_empty(counts: PaperCounts, dish_index: int) -> None:
    dish = counts.dishes[dish_index]
    if dish.customer_count > 0:
        return
    first_dishes = counts.signs[dish.sign].first_dishes
    previous_index = first_dishes[get_position(dish.category)]
    if previous_index == dish_index:
        first_dishes[get_position(dish.category)] = dish.next
    else:
        while counts.dishes[previous_index].next != dish_index:
            previous_index = counts.dishes[previous_index].next
        counts.dishes[previous_index].next = dish.next
    dish.next = counts.allocation[0].free_dish
    counts.allocation[0].free_dish = dish_index


@inline
def set_concentration(counts: PaperCounts, category: int, concentration: float) -> None:
    counts.concentrations[category] = concentration
    for slot_count, restaurant in enumerate(counts.restaurants[category]):
        restaurant.concentration = concentration * counts.mass[slot_count]


@inline
def compute_base_weight(counts: PaperCounts, sign_index: int) -> float:
    """Return the sign's probability at the level above the categories, times its scale."""
    sign = counts.signs[sign_index]
    if not counts.pitman_yor:
        return sign.scaled_base
    restaurant = counts.shared_restaurants[sign.slot_count]
    return compute_predictive(counts.shared_dishes[sign_index], restaurant, sign.scale, sign.scaled_base)


@inline
def compute_customer_weight(counts: PaperCounts, category: int, slot_count: int, extra_count: int) -> float:
    """Return σ_k(n) / (N + α), after `extra_count` further uses. Seating weights times this are probabilities."""
    restaurant = counts.restaurants[category, slot_count]
    customer_count = restaurant.customer_count + extra_count
    sigma_total = counts.category_sizes[category] + extra_count + counts.sigma_size
    return (customer_count + 1) / ((customer_count + restaurant.concentration) * sigma_total)


@inline
def compute_sign_weight(counts: PaperCounts, category: int, sign_index: int, dish_index: int) -> float:
    """Return σ_k(n) · Φ_{k,n}(s), times the sign's scale."""
    sign = counts.signs[sign_index]
    restaurant = counts.restaurants[category, sign.slot_count]
    base_weight = compute_base_weight(counts, sign_index)
    existing_weight, new_weight = compute_seating_weights(
        counts.dishes[dish_index], restaurant, sign.scale, base_weight
    )
    return (existing_weight + new_weight) * compute_customer_weight(counts, category, sign.slot_count, 0)


@inline
def count_category_use(counts: PaperCounts, category: int, slot_count: int, change: int) -> None:
    counts.restaurants[category, slot_count].customer_count += change
    counts.category_sizes[category] += change
    if category >= counts.allocation[0].category_limit:
        counts.allocation[0].category_limit = category + 1


@inline
def _count_sign(counts: PaperCounts, node: Any, dish_index: int, change: int) -> None:
    dish = counts.dishes[dish_index]
    dish.customer_count += change
    counts.signs[node.sign].use_count += change
    count_category_use(counts, node.category, node.slot_count, change)
    if node.opens > 0:
        shared_dish = counts.shared_dishes[node.sign]
        shared_restaurant = counts.shared_restaurants[node.slot_count]
        dish.table_count += change
        counts.restaurants[node.category, node.slot_count].table_count += change
        shared_dish.customer_count += change
        shared_restaurant.customer_count += change
        if node.opens > 1:
            shared_dish.table_count += change
            shared_restaurant.table_count += change


@inline
def add_sign(counts: PaperCounts, node: Any, undo: bool) -> float:
    """Count the node's sign in its category. With `undo`, the node reopens the tables that it closed."""
    dish_index = ensure_dish(counts, node.category, node.sign)
    weight = compute_sign_weight(counts, node.category, node.sign, dish_index)
    if not undo:
        node.opens = _draw_opened_levels(counts, node, dish_index) if counts.pitman_yor else 0
    _count_sign(counts, node, dish_index, 1)
    return weight


@inline
def remove_sign(counts: PaperCounts, node: Any, undo: bool) -> float:
    """The inverse of `add_sign`. With `undo`, the node closes the tables that it opened."""
    dish_index = find_dish(counts, node.category, node.sign)
    if counts.pitman_yor and not undo:
        node.opens = _draw_closed_levels(counts, node, dish_index)
    _count_sign(counts, node, dish_index, -1)
    weight = compute_sign_weight(counts, node.category, node.sign, dish_index)
    free_dish_if_empty(counts, dish_index)
    return weight


@inner
def _draw_opened_levels(counts: PaperCounts, node: Any, dish_index: int) -> int:
    sign = counts.signs[node.sign]
    restaurant = counts.restaurants[node.category, node.slot_count]
    base_weight = compute_base_weight(counts, node.sign)
    if not draw_opens_table(counts.rng, counts.dishes[dish_index], restaurant, sign.scale, base_weight):
        return 0
    restaurant = counts.shared_restaurants[node.slot_count]
    dish = counts.shared_dishes[node.sign]
    return 2 if draw_opens_table(counts.rng, dish, restaurant, sign.scale, sign.scaled_base) else 1


@inner
def _draw_closed_levels(counts: PaperCounts, node: Any, dish_index: int) -> int:
    dish = counts.dishes[dish_index]
    if not draw_sits_alone(counts.rng, counts.stirling, CATEGORY_LEVEL, dish.customer_count, dish.table_count):
        return 0
    dish = counts.shared_dishes[node.sign]
    return 2 if draw_sits_alone(counts.rng, counts.stirling, SHARED_LEVEL, dish.customer_count, dish.table_count) else 1

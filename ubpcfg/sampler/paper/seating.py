"""An explicit seating of the fillers at tables, drawn given the trees, and moving a table between categories.

A rare sign's uses share one table, and a common word has several. Given the seating, the categories' probability
depends on the tables' sizes and contexts but on no sign, so a table can move with all its customers at once. Between
`draw_seating` and `release_seating` the restaurants have their table counts, and the dishes are out of date.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.core.metropolis import draw_index
from ubpcfg.sampler.core.stirling import MAX_TABULATED_CUSTOMERS, draw_sits_alone
from ubpcfg.sampler.core.trees import Trees, find_slot_index, get_proposal_index
from ubpcfg.sampler.paper.contexts import UNASSIGNED, add_slots, remove_slots
from ubpcfg.sampler.paper.counts import (
    CATEGORY_LEVEL,
    PaperCounts,
    compute_customer_weight,
    count_category_use,
    ensure_dish,
    find_dish,
    free_dish_if_empty,
)
from ubpcfg.signs.trie import ABSENT

_MIN_WEIGHT = 1e-100  # a product that falls below this is moved to the log scale


class Seating(NamedTuple):
    tables: np.ndarray  # the first customer, their number, the dish that they were seated at, and the present category
    customers: np.ndarray  # a node, the slot of its parent that it fills, its table, and the next customer there
    dish_offsets: np.ndarray  # by dish: where its customers end
    category_table_counts: np.ndarray  # by category: its number of `tables`, with the total at index ROOT


def allocate_seating(node_count: int, dish_count: int, category_capacity: int) -> Seating:
    return Seating(
        np.zeros(node_count, define_record(first="i4", customer_count="i4", dish="i4", category="i4")),
        np.zeros(node_count, define_record(node="i4", slot="i4", table="i4", next="i4")),
        np.zeros(dish_count, np.int32),
        np.zeros(category_capacity, np.int64),
    )


@inline
def get_table_count(seating: Seating) -> int:
    return seating.category_table_counts[ROOT]


@inner
def draw_seating(counts: PaperCounts, trees: Trees, seating: Seating) -> None:
    """Draw the tables from their conditional. The root's are only counted."""
    _group_fillers_by_dish(counts, trees, seating)
    for category in range(len(seating.category_table_counts)):
        seating.category_table_counts[category] = 0
    for dish_index, dish in enumerate(counts.dishes[: counts.allocation[0].dish_count]):
        if dish.customer_count == 0:
            continue
        sign = counts.signs[dish.sign]
        restaurant = counts.restaurants[dish.category, sign.slot_count]
        pseudo_count = restaurant.concentration * sign.scaled_base / sign.scale
        if dish.category == ROOT:
            if not counts.pitman_yor:
                restaurant.table_count += draw_table_count(counts.rng, dish.customer_count, pseudo_count)
        elif not counts.pitman_yor:
            restaurant.table_count += _seat_dish(counts, seating, dish_index, pseudo_count)
        elif sign.use_count <= MAX_TABULATED_CUSTOMERS:  # a commoner sign would need too many contour integrals
            _seat_dish(counts, seating, dish_index, pseudo_count)


@inline
def draw_table_count(rng: np.random.Generator, customer_count: int, pseudo_count: float) -> int:
    """Draw a dish's number of tables under a Dirichlet prior: customer i opens one with probability a / (a + i)."""
    table_count = min(customer_count, 1)
    for earlier_count in range(1, customer_count):
        table_count += rng.random() * (pseudo_count + earlier_count) < pseudo_count
    return table_count


@inline
def _group_fillers_by_dish(counts: PaperCounts, trees: Trees, seating: Seating) -> None:
    offset = 0
    for dish_index, dish in enumerate(counts.dishes[: counts.allocation[0].dish_count]):
        seating.dish_offsets[dish_index] = offset
        if dish.category != ROOT:
            offset += dish.customer_count
    for node_index, node in enumerate(trees.nodes[: get_proposal_index(trees)]):
        if node.category != ROOT:
            dish_index = find_dish(counts, node.category, node.sign)
            customer = seating.customers[seating.dish_offsets[dish_index]]
            customer.node = node_index
            customer.slot = find_slot_index(trees.nodes, node_index)
            seating.dish_offsets[dish_index] += 1


@inline
def _seat_dish(counts: PaperCounts, seating: Seating, dish_index: int, pseudo_count: float) -> int:
    """Seat a dish's customers, and return the number of its tables."""
    rng = counts.rng
    dish = counts.dishes[dish_index]
    first_customer = seating.dish_offsets[dish_index] - dish.customer_count
    customers = seating.customers[first_customer : seating.dish_offsets[dish_index]]
    table_count = 0
    for index in range(len(customers) - 1, -1, -1):
        if counts.pitman_yor:
            remaining_count = dish.table_count - table_count
            opens_table = draw_sits_alone(rng, counts.stirling, CATEGORY_LEVEL, index + 1, remaining_count)
        else:
            opens_table = index == 0 or rng.random() * (pseudo_count + index) < pseudo_count
        customers[index].table = get_table_count(seating) + table_count if opens_table else ABSENT
        table_count += opens_table
    discount = counts.restaurants[ROOT, 0].discount
    for index, customer in enumerate(customers):
        if customer.table != ABSENT:
            table = seating.tables[customer.table]
            table.first = ABSENT
            table.customer_count = 0
            table.dish = dish_index
            table.category = dish.category
        while customer.table == ABSENT:  # rejection sampling of a table in proportion to size − discount
            table_index = customers[draw_index(rng, index)].table
            if discount == 0 or rng.random() * seating.tables[table_index].customer_count >= discount:
                customer.table = table_index
        table = seating.tables[customer.table]
        customer.next = table.first
        table.first = first_customer + index
        table.customer_count += 1
    seating.category_table_counts[dish.category] += table_count
    seating.category_table_counts[ROOT] += table_count
    return table_count


@inner
def release_seating(counts: PaperCounts, seating: Seating) -> None:
    """Update the dishes for the tables that have changed category."""
    dish_table_count = 1 if counts.pitman_yor else 0
    for table in seating.tables[: get_table_count(seating)]:
        old_dish = counts.dishes[table.dish]
        if table.category != old_dish.category:
            new_dish = counts.dishes[ensure_dish(counts, table.category, old_dish.sign)]
            new_dish.customer_count += table.customer_count
            new_dish.table_count += dish_table_count
            old_dish.customer_count -= table.customer_count
            old_dish.table_count -= dish_table_count
            free_dish_if_empty(counts, table.dish)
    if not counts.pitman_yor:
        for category in range(len(counts.beta)):
            for restaurant in counts.restaurants[category]:
                restaurant.table_count = 0


@inner
def remove_table(counts: PaperCounts, nodes: np.ndarray, seating: Seating, table: Any) -> float:
    """Uncount a table's category, and return the log of its factor in the joint probability."""
    restaurant = counts.restaurants[table.category, nodes[seating.customers[table.first].node].slot_count]
    restaurant.table_count -= 1
    seating.category_table_counts[table.category] -= 1
    weight = restaurant.concentration + restaurant.discount * restaurant.table_count
    log_weight = 0.0
    customer_index = table.first
    while customer_index != ABSENT:
        customer = seating.customers[customer_index]
        node = nodes[customer.node]
        weight *= remove_slots(counts, nodes, node, 0)
        weight *= remove_slots(counts, nodes, nodes[node.parent], customer.slot)
        count_category_use(counts, table.category, node.slot_count, -1)
        weight *= compute_customer_weight(counts, table.category, node.slot_count, 0)
        node.category = UNASSIGNED
        if weight < _MIN_WEIGHT:
            log_weight += math.log(weight)
            weight = 1.0
        customer_index = customer.next
    return log_weight + math.log(weight)


@inner
def add_table(counts: PaperCounts, nodes: np.ndarray, seating: Seating, table: Any, category: int) -> float:
    """The inverse of `remove_table`."""
    restaurant = counts.restaurants[category, nodes[seating.customers[table.first].node].slot_count]
    weight = restaurant.concentration + restaurant.discount * restaurant.table_count
    restaurant.table_count += 1
    seating.category_table_counts[category] += 1
    table.category = category
    log_weight = 0.0
    customer_index = table.first
    while customer_index != ABSENT:
        customer = seating.customers[customer_index]
        node = nodes[customer.node]
        node.category = category
        weight *= compute_customer_weight(counts, category, node.slot_count, 0)
        count_category_use(counts, category, node.slot_count, 1)
        weight *= add_slots(counts, nodes, nodes[node.parent], customer.slot)
        weight *= add_slots(counts, nodes, node, 0)
        if weight < _MIN_WEIGHT:
            log_weight += math.log(weight)
            weight = 1.0
        customer_index = customer.next
    return log_weight + math.log(weight)

"""The move that resamples the category of each table."""

import math
from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner, prefetch
from ubpcfg.sampler.core.metropolis import accept_log_ratio, count_proposal, draw_category, round_randomly
from ubpcfg.sampler.paper.contexts import NO_ROW, UNASSIGNED, compute_slots_weight, get_first_key, get_next_key
from ubpcfg.sampler.paper.counts import PaperCounts, compute_customer_weight, count_used_categories
from ubpcfg.sampler.paper.seating import add_table, get_table_count, remove_table
from ubpcfg.signs.trie import ABSENT

_MIN_PROPOSAL_PROBABILITY = 1e-100  # keeps a large table's weights from underflowing
_PREFETCH_DISTANCE = 3  # tables


@inner
def resample_table_categories(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Make `rate` passes over the tables. Only proposals of a different category are counted.

    Target: p(c | the other tables' categories), among the categories that other tables have.
    Proposal: q(c), the same but for contexts that only the table's own customers share.
    Ratio: p(c′) q(c) / [p(c) q(c′)].
    """
    counts = state.counts
    nodes = state.trees.nodes
    seating = state.seating
    weights = counts.category_weights[: counts.allocation[0].category_limit]
    if count_used_categories(counts) < 2:
        return
    for _ in range(round_randomly(counts.rng, rate)):
        for table_index, table in enumerate(seating.tables[: get_table_count(seating)]):
            later_table = seating.tables[min(table_index + _PREFETCH_DISTANCE, get_table_count(seating) - 1)]
            prefetch(nodes, seating.customers[later_table.first].node)
            old_category = table.category
            if counts.category_sizes[old_category] == table.customer_count:
                continue
            log_old_weight = remove_table(counts, nodes, seating, table)
            new_category = draw_category(counts.rng, weights, _compute_table_weights(state, table, weights))
            log_new_weight = add_table(counts, nodes, seating, table, new_category)
            if new_category == old_category:
                continue
            log_ratio = log_new_weight - log_old_weight + math.log(weights[old_category] / weights[new_category])
            accepted = weights[new_category] > 0 and accept_log_ratio(counts.rng, log_ratio)
            count_proposal(acceptance_counts, accepted)
            if not accepted:
                remove_table(counts, nodes, seating, table)
                add_table(counts, nodes, seating, table, old_category)


@inline
def _compute_table_weights(state: Any, table: Any, weights: np.ndarray) -> float:
    """Fill `weights` with q for a table that is out of the counts, and return their sum."""
    counts = state.counts
    nodes = state.trees.nodes
    customers = state.seating.customers
    slot_count = nodes[customers[table.first].node].slot_count
    for category in range(1, len(weights)):
        restaurant = counts.restaurants[category, slot_count]
        new_table_weight = restaurant.concentration + restaurant.discount * restaurant.table_count
        weights[category] = new_table_weight if counts.category_sizes[category] > 0 else 0.0
    total_weight = 1.0
    earlier_count = 0
    state.row_visits[NO_ROW].table += 1
    customer_index = table.first
    while customer_index != ABSENT:
        customer = customers[customer_index]
        node = nodes[customer.node]
        parent = nodes[node.parent]
        row = _find_context_row(counts, nodes, parent, customer.slot)
        visits = state.row_visits[row]
        if visits.table != state.row_visits[NO_ROW].table or row == NO_ROW:
            visits.table = state.row_visits[NO_ROW].table
            visits.count = 0
        has_later_sibling = row != NO_ROW and customer.slot + 1 < parent.slot_count
        normalizer = 1 / total_weight
        total_weight = 0.0
        for category in range(1, len(weights)):
            if weights[category] == 0:
                continue
            weight = max(weights[category] * normalizer, _MIN_PROPOSAL_PROBABILITY)
            weight *= compute_customer_weight(counts, category, slot_count, earlier_count)
            weight *= counts.context_counts[row, category] + visits.count + counts.beta[category]
            node.category = category
            if slot_count > 0:
                weight *= compute_slots_weight(counts, nodes, node, 0)
            if has_later_sibling:
                weight *= compute_slots_weight(counts, nodes, parent, customer.slot + 1)
            weights[category] = weight
            total_weight += weight
        node.category = UNASSIGNED
        visits.count += 1
        earlier_count += 1
        customer_index = customer.next
    return total_weight


@inline
def _find_context_row(counts: PaperCounts, nodes: np.ndarray, parent: Any, slot: int) -> int:
    """Return the row of a slot's context, or NO_ROW if that depends on an unassigned category."""
    if parent.category == UNASSIGNED:
        return NO_ROW
    first_key = key = get_first_key(counts, parent)
    for earlier_slot in range(slot):
        category = nodes[parent.children[earlier_slot]].category
        if category == UNASSIGNED:
            return NO_ROW
        key = get_next_key(counts, first_key, key, category)
    return counts.context_rows[key]

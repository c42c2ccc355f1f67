"""The predictive probability ∏ π(c_i) of a node's child categories, and the counts behind it.

A context has a row of counts only while it is in use, so time and memory follow the trees and not a power of the number
of categories.
"""

from typing import Any

import numpy as np

from ubpcfg._numba import inline
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.paper.counts import PaperCounts

CONTEXT_KINDS = ("all", "last", "parent", "sign")  # the values of `Settings.children`
_ALL, _LAST, _PARENT, _SIGN = range(len(CONTEXT_KINDS))

NO_ROW = 0  # a row that stays empty, and stands for all unused contexts
UNASSIGNED = -1  # the category of a node that has none yet. Its own slot, later ones and its children are not counted.


@inline
def get_first_key(counts: PaperCounts, node: Any) -> int:
    """Return the key of the context of a node's first slot."""
    return node.sign * counts.restaurants.shape[1] if counts.context_kind == _SIGN else node.category


@inline
def get_next_key(counts: PaperCounts, first_key: int, key: int, child_category: int) -> int:
    """Return the key of the next slot's context, when the slot with `key` has `child_category`."""
    if counts.context_kind == _PARENT:
        return key
    if counts.context_kind == _SIGN:
        return key + 1
    row = counts.context_rows[key if counts.context_kind == _ALL else first_key]
    return (row + 1) * len(counts.beta) + child_category


@inline
def _compute_child_weight(counts: PaperCounts, row: int, category: int) -> float:
    """Return π(c) = (count of c + β_c) / (total + 1)."""
    return (counts.context_counts[row, category] + counts.beta[category]) / (counts.context_counts[row, ROOT] + 1)


@inline
def compute_slots_weight(counts: PaperCounts, nodes: np.ndarray, node: Any, first_slot: int) -> float:
    """Return ∏ π(c_i) from `first_slot` on, under the present counts, so ignoring that slots may share a context."""
    weight = 1.0
    first_key = key = get_first_key(counts, node)
    for slot in range(node.slot_count):
        category = nodes[node.children[slot]].category
        if category == UNASSIGNED:
            break
        if slot >= first_slot:
            weight *= _compute_child_weight(counts, counts.context_rows[key], category)
        key = get_next_key(counts, first_key, key, category)
    return weight


@inline
def add_slots(counts: PaperCounts, nodes: np.ndarray, node: Any, first_slot: int) -> float:
    """Count the categories of a node's children from `first_slot` on."""
    weight = 1.0
    if node.category == UNASSIGNED:
        return weight
    first_key = key = get_first_key(counts, node)
    for slot in range(node.slot_count):
        category = nodes[node.children[slot]].category
        if category == UNASSIGNED:
            break
        if slot >= first_slot:
            row = counts.context_rows[key]
            weight *= _compute_child_weight(counts, row, category)
            if row == NO_ROW:
                row = _allocate_row(counts, key)
            counts.context_counts[row, category] += 1
            counts.context_counts[row, ROOT] += 1
        key = get_next_key(counts, first_key, key, category)
    return weight


@inline
def remove_slots(counts: PaperCounts, nodes: np.ndarray, node: Any, first_slot: int) -> float:
    """The inverse of `add_slots`."""
    weight = 1.0
    if node.category == UNASSIGNED:
        return weight
    allocation = counts.allocation[0]
    old_free_row_count = allocation.free_row_count
    first_key = key = get_first_key(counts, node)
    for slot in range(node.slot_count):
        category = nodes[node.children[slot]].category
        if category == UNASSIGNED:
            break
        if slot >= first_slot:
            row = counts.context_rows[key]
            counts.context_counts[row, category] -= 1
            counts.context_counts[row, ROOT] -= 1
            weight *= _compute_child_weight(counts, row, category)
            if counts.context_counts[row, ROOT] == 0:
                counts.free_rows[allocation.free_row_count] = row
                allocation.free_row_count += 1
        key = get_next_key(counts, first_key, key, category)
    for index in range(old_free_row_count, allocation.free_row_count):  # last, since later keys depend on these rows
        counts.context_rows[counts.context_keys[counts.free_rows[index]]] = NO_ROW
    return weight


@inline
def _allocate_row(counts: PaperCounts, key: int) -> int:
    allocation = counts.allocation[0]
    if allocation.free_row_count > 0:
        allocation.free_row_count -= 1
        row = counts.free_rows[allocation.free_row_count]
    else:
        row = allocation.row_count
        allocation.row_count += 1
    counts.context_rows[key] = row
    counts.context_keys[row] = key
    return row

"""Counting nodes and trees, and drawing one node's category."""

from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.sampler.core import interface
from ubpcfg.sampler.core.metropolis import draw_category
from ubpcfg.sampler.paper.contexts import add_slots, compute_slots_weight, remove_slots
from ubpcfg.sampler.paper.counts import PaperCounts, add_sign, compute_sign_weight, find_dish, remove_sign

_MIN_REUSE_PROBABILITY = 1e-3  # so that an empty category can be proposed too


@interface.add_outer_node.register(PaperCounts)
@inner
def add_node(counts: PaperCounts, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    node = nodes[node_index]
    return add_sign(counts, node, undo) * add_slots(counts, nodes, node, 0)


@interface.remove_outer_node.register(PaperCounts)
@inner
def remove_node(counts: PaperCounts, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    node = nodes[node_index]
    return remove_sign(counts, node, undo) * remove_slots(counts, nodes, node, 0)


@interface.add_tree.register(PaperCounts)
@inner
def add_tree(counts: PaperCounts, nodes: np.ndarray, root_index: int, node_count: int, undo: bool) -> float:
    weight = 1.0
    for node_index in range(root_index, root_index + node_count):
        weight *= add_node(counts, nodes, node_index, undo)
    return weight


@interface.remove_tree.register(PaperCounts)
@inner
def remove_tree(counts: PaperCounts, nodes: np.ndarray, root_index: int, node_count: int, undo: bool) -> float:
    weight = 1.0
    for node_index in range(root_index + node_count - 1, root_index - 1, -1):
        weight *= remove_node(counts, nodes, node_index, undo)
    return weight


@interface.add_inner_node.register(PaperCounts)
@inline
def add_inner_node(counts: PaperCounts, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    probability = 1.0 if undo else propose_category(counts, nodes, nodes[node_index], True)
    return add_node(counts, nodes, node_index, undo) / probability


@interface.remove_inner_node.register(PaperCounts)
@inline
def remove_inner_node(counts: PaperCounts, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    weight = remove_node(counts, nodes, node_index, undo)
    return weight if undo else weight / propose_category(counts, nodes, nodes[node_index], False)


@inner
def propose_category(counts: PaperCounts, nodes: np.ndarray, node: Any, draw: bool) -> float:
    """Return the proposal probability of an uncounted node's category, which is first redrawn if `draw` is true.

    A category's weight is the product of the factors that depend on it: the sign, the children and the siblings. A
    sign that a block move introduces is about to be used again, so it also favours categories that reuse their signs.
    """
    if len(counts.beta) == 2:
        node.category = 1
        return 1.0
    category = node.category
    weights = counts.category_weights
    limit = counts.allocation[0].category_limit
    # The weights of the empty categories from `limit` on are proportional to β, so one entry stands for them all.
    last_entry = min(limit, len(weights) - 1)
    expects_reuse = counts.signs[node.sign].is_biased and counts.signs[node.sign].use_count == 0
    total_weight = 0.0
    for candidate in range(1, last_entry + 1):
        node.category = candidate
        weight = compute_sign_weight(counts, candidate, node.sign, find_dish(counts, candidate, node.sign))
        weight *= compute_slots_weight(counts, nodes, node, 0)
        weight *= compute_slots_weight(counts, nodes, nodes[node.parent], 0)
        if expects_reuse:
            weight *= _estimate_reuse_probability(counts, candidate, node.slot_count)
        if candidate == limit:
            weight *= counts.beta_tails[limit] / counts.beta[limit]
        weights[candidate] = weight
        total_weight += weight
    if draw:
        category = draw_category(counts.rng, weights[: last_entry + 1], total_weight)
        if category == limit:
            category += draw_category(counts.rng, counts.beta[limit - 1 :], counts.beta_tails[limit]) - 1
    node.category = category
    if category < limit:
        return weights[category] / total_weight
    return weights[limit] / total_weight * (counts.beta[category] / counts.beta_tails[limit])


@inline
def _estimate_reuse_probability(counts: PaperCounts, category: int, slot_count: int) -> float:
    restaurant = counts.restaurants[category, slot_count]
    probability = restaurant.customer_count / (restaurant.customer_count + restaurant.concentration)
    return max(probability, _MIN_REUSE_PROBABILITY)

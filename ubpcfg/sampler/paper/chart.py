"""The proposal for one utterance's tree: signs from an inside chart without categories, then the categories.

    inside[x] = Σ_{edges of x} w(sign) · ∏_i inside[x_i]

At the root, w is the sign's probability. In a slot it is the mean over the categories, weighted by their sizes. So the
chart costs the same for any number of categories, and the acceptance test corrects for the contexts that it ignores.
"""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.core import interface
from ubpcfg.sampler.core.trees import PENDING_SLOT, Trees, get_proposal_index, prefetch_later_sign, push_node
from ubpcfg.sampler.paper.contexts import UNASSIGNED
from ubpcfg.sampler.paper.counts import (
    AT_ROOT,
    IN_SLOT,
    NO_DISH,
    PaperCounts,
    compute_base_weight,
    compute_customer_weight,
    get_position,
)
from ubpcfg.sampler.paper.nodes import propose_category
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.trie import ABSENT

# Under a Pitman-Yor prior the table moves skip the commonest signs, so unchanged trees sometimes get new categories.
_RECATEGORIZATION_PROBABILITY = 0.1


class PaperChart(NamedTuple):
    forests: Forests
    inside_weights: np.ndarray  # by 1 + cell; the first entry is 1, and stands for an absent child
    edge_weights: np.ndarray  # by edge of the utterance
    customer_weights: np.ndarray  # [category, slot count]: w for each customer that a sign has in that restaurant
    base_weights: np.ndarray  # [position, slot count]: w for each unit of a sign's base weight
    pending_slots: np.ndarray  # PENDING_SLOT
    saved_categories: np.ndarray


def allocate_chart(forests: Forests, category_capacity: int, slot_count_limit: int) -> PaperChart:
    return PaperChart(
        forests=forests,
        inside_weights=np.ones(np.diff(forests.cells).max() + 1),
        edge_weights=np.zeros(np.diff(forests.edges[forests.cells]).max()),
        customer_weights=np.zeros((category_capacity, slot_count_limit)),
        base_weights=np.zeros((2, slot_count_limit)),
        pending_slots=np.zeros(MAX_WORDS, PENDING_SLOT),
        saved_categories=np.zeros(MAX_WORDS, np.int16),
    )


@inner
def update_sign_coefficients(counts: PaperCounts, chart: PaperChart) -> None:
    """Compute `customer_weights` and `base_weights` from the counts."""
    limit = counts.allocation[0].category_limit
    share_per_filler = 1 / (counts.category_sizes[1:limit].sum() + 1)
    empty_beta = counts.beta_tails[limit]
    for category in range(1, limit):
        empty_beta += counts.beta[category] * (counts.category_sizes[category] == 0)
    for slot_count in range(chart.base_weights.shape[1]):
        chart.base_weights[AT_ROOT, slot_count] = 0.0
        chart.base_weights[IN_SLOT, slot_count] = empty_beta * share_per_filler / counts.sigma_size
    for category in range(limit):
        share = 1.0
        if category != ROOT:
            if counts.category_sizes[category] == 0:
                continue
            share = (counts.category_sizes[category] + counts.beta[category]) * share_per_filler
        for slot_count in range(chart.base_weights.shape[1]):
            restaurant = counts.restaurants[category, slot_count]
            weight = share * compute_customer_weight(counts, category, slot_count, 0)
            new_table_weight = restaurant.concentration + restaurant.discount * restaurant.table_count
            chart.customer_weights[category, slot_count] = weight
            chart.base_weights[get_position(category), slot_count] += weight * new_table_weight


@inline
def compute_chart_weight(counts: PaperCounts, chart: PaperChart, sign_index: int, position: int) -> float:
    """Return w(sign), times the sign's scale."""
    sign = counts.signs[sign_index]
    weight = chart.base_weights[position, sign.slot_count] * compute_base_weight(counts, sign_index)
    dish_index = sign.first_dishes[position]
    while True:  # NO_DISH adds 0, which costs less than a branch on whether the sign is in use
        dish = counts.dishes[dish_index]
        customer_count = dish.customer_count - counts.restaurants[ROOT, 0].discount * dish.table_count
        weight += chart.customer_weights[dish.category, sign.slot_count] * customer_count * sign.scale
        dish_index = dish.next
        if dish_index == NO_DISH:
            return weight


@inline
def multiply_child_weights(chart: PaperChart, edge: int) -> float:
    children = chart.forests.children
    weight = 1.0
    for slot in range(children.shape[1]):
        weight *= chart.inside_weights[children[edge, slot] + 1]
    return weight


@interface.compute_inside_weights.register(PaperCounts)
@inner
def compute_inside_weights(counts: PaperCounts, chart: PaperChart, utterance: int) -> float:
    update_sign_coefficients(counts, chart)
    forests = chart.forests
    first_cell = forests.cells[utterance]
    cell_count = forests.cells[utterance + 1] - first_cell
    first_edge = forests.edges[first_cell]
    first_root_edge = forests.edges[first_cell + cell_count - 1]
    for edge in range(first_edge, forests.edges[first_cell + cell_count]):
        prefetch_later_sign(counts.signs, forests, edge)
        position = IN_SLOT if edge < first_root_edge else AT_ROOT
        chart.edge_weights[edge - first_edge] = compute_chart_weight(counts, chart, forests.signs[edge], position)
    for cell in range(cell_count):
        total_weight = 0.0
        for edge in range(forests.edges[first_cell + cell], forests.edges[first_cell + cell + 1]):
            weight = chart.edge_weights[edge - first_edge] * multiply_child_weights(chart, edge)
            chart.edge_weights[edge - first_edge] = weight
            total_weight += weight
        chart.inside_weights[cell + 1] = total_weight
    return chart.inside_weights[cell_count]


@interface.draw_tree.register(PaperCounts)
@inner
def draw_tree(counts: PaperCounts, chart: PaperChart, trees: Trees, utterance: int, token: int) -> int:
    """If the signs are those of the token's present tree, the proposal keeps its categories too."""
    nodes = trees.nodes
    root_index = get_proposal_index(trees)
    node_count = _draw_signs(counts, chart, nodes, utterance, root_index)
    keeps_categories = not (counts.pitman_yor and counts.rng.random() < _RECATEGORIZATION_PROBABILITY)
    for offset in range(node_count):
        old_node = nodes[trees.root_indices[token] + offset]
        keeps_categories &= nodes[root_index + offset].sign == old_node.sign
        nodes[root_index + offset].category = old_node.category
    if not keeps_categories:
        _propose_categories(counts, chart, nodes, root_index, node_count, True)
    return node_count


@inline
def _draw_signs(counts: PaperCounts, chart: PaperChart, nodes: np.ndarray, utterance: int, root_index: int) -> int:
    """Write linked nodes in preorder from `root_index`, and return their number."""
    forests = chart.forests
    stack = chart.pending_slots
    stack[0].cell = forests.cells[utterance + 1] - forests.cells[utterance] - 1
    stack[0].parent = ABSENT
    depth = 1
    node_index = root_index
    while depth > 0:
        edge = _draw_edge(counts, chart, utterance, stack[depth - 1].cell)
        depth = push_node(counts.signs, forests, edge, nodes, node_index, stack, depth)
        node_index += 1
    return node_index - root_index


@inline
def _draw_edge(counts: PaperCounts, chart: PaperChart, utterance: int, cell: int) -> int:
    edge_offsets = chart.forests.edges[chart.forests.cells[utterance] :]
    remainder = counts.rng.random() * chart.inside_weights[cell + 1]
    chosen_edge = edge_offsets[cell]
    for edge in range(edge_offsets[cell], edge_offsets[cell + 1]):
        weight = chart.edge_weights[edge - edge_offsets[0]]
        if weight > 0:
            chosen_edge = edge
            remainder -= weight
            if remainder < 0:
                break
    return chosen_edge


@inner
def _propose_categories(
    counts: PaperCounts, chart: PaperChart, nodes: np.ndarray, root_index: int, node_count: int, draw: bool
) -> float:
    """Apply `propose_category` to the fillers in preorder, each given the earlier ones, and return the product."""
    for offset in range(1, node_count):
        chart.saved_categories[offset] = nodes[root_index + offset].category
        nodes[root_index + offset].category = UNASSIGNED
    probability = 1.0
    for offset in range(1, node_count):
        node = nodes[root_index + offset]
        node.category = chart.saved_categories[offset]
        probability *= propose_category(counts, nodes, node, draw)
    return probability


@interface.compute_proposal_weight.register(PaperCounts)
@inner
def compute_proposal_weight(
    counts: PaperCounts, chart: PaperChart, nodes: np.ndarray, root_index: int, node_count: int
) -> float:
    weight = 1.0
    for node in nodes[root_index : root_index + node_count]:
        weight *= compute_chart_weight(counts, chart, node.sign, get_position(node.category))
    if weight == 0:  # a banned sign, whose categories have no probabilities
        return weight
    return weight * _propose_categories(counts, chart, nodes, root_index, node_count, False)

"""The inside chart of one utterance, and drawing a tree from it.

    inside[cell, x] = Σ_{edges of the cell} G_x(sign) · children[edge],    children[edge] = ∏_i inside[cell_i, slot i]

All the edges of a cell have one anchor. So the part of G_x that comes from the levels above is A_v(anchor) times a sum
that does not depend on the slot, and only the signs that the slot itself serves are visited for it.
"""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.model.anchored import FILLER, ROOT_SLOT
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.anchored.counts import (
    AnchoredCounts,
    compute_anchor_weight,
    compute_filler_weight,
    compute_frame_weight,
    get_dish,
    get_restaurant,
)
from ubpcfg.sampler.anchored.nodes import FILLER_CATEGORY, find_slot
from ubpcfg.sampler.core import interface
from ubpcfg.sampler.core.trees import PENDING_SLOT, Trees, get_proposal_index, prefetch_later_sign, push_node
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.trie import ABSENT


class AnchoredChart(NamedTuple):
    forests: Forests
    edges: np.ndarray  # by edge of the utterance: children[edge], and that times F(sign)
    cells: np.ndarray  # its range of edges, the sum of their `frame_weight`, and A_v(anchor) for the latest neighbour v
    first_edge: np.ndarray  # one element: that of the utterance
    pending_slots: np.ndarray  # PENDING_SLOT


def allocate_chart(forests: Forests) -> AnchoredChart:
    edge = define_record(child_weight="f8", frame_weight="f8")
    cell = define_record(start="i8", end="i8", frame_weight="f8", neighbour="i8", anchor_weight="f8")
    return AnchoredChart(
        forests=forests,
        edges=np.zeros(np.diff(forests.edges[forests.cells]).max(), edge),
        cells=np.zeros(np.diff(forests.cells).max(), cell),
        first_edge=np.zeros(1, np.int64),
        pending_slots=np.zeros(MAX_WORDS, PENDING_SLOT),
    )


@interface.compute_inside_weights.register(AnchoredCounts)
@inner
def compute_inside_weights(counts: AnchoredCounts, chart: AnchoredChart, utterance: int) -> float:
    forests = chart.forests
    first_cell = forests.cells[utterance]
    cell_count = forests.cells[utterance + 1] - first_cell
    chart.first_edge[0] = forests.edges[first_cell]
    for cell_index, cell in enumerate(chart.cells[:cell_count]):
        cell.start = forests.edges[first_cell + cell_index]
        cell.end = forests.edges[first_cell + cell_index + 1]
        total_weight = 0.0
        for edge in range(cell.start, cell.end):
            prefetch_later_sign(counts.signs, forests, edge)
            sign = forests.signs[edge]
            first_slot = counts.anchors.first_slot[sign]
            child_weight = 1.0
            for slot in range(counts.signs[sign].slot_count):
                child_weight *= _compute_cell_weight(counts, chart, forests.children[edge, slot], first_slot + slot)
            item = chart.edges[edge - chart.first_edge[0]]
            item.child_weight = child_weight
            item.frame_weight = child_weight * compute_frame_weight(counts, sign)
            total_weight += item.frame_weight
        cell.frame_weight = total_weight
        cell.neighbour = ABSENT
    return _compute_cell_weight(counts, chart, cell_count - 1, ROOT_SLOT)


@inline
def _compute_cell_weight(counts: AnchoredCounts, chart: AnchoredChart, cell_index: int, slot: int) -> float:
    """Return inside[cell, slot]."""
    cell = chart.cells[cell_index]
    restaurant = get_restaurant(counts, FILLER, slot)
    neighbour = counts.anchors.neighbour[slot]
    if cell.neighbour != neighbour:
        cell.neighbour = neighbour
        anchor = counts.anchors.word[chart.forests.signs[cell.start]]
        cell.anchor_weight = compute_anchor_weight(counts, neighbour, anchor)
    if restaurant.customer_count == 0:
        return cell.anchor_weight * cell.frame_weight
    new_table_weight = restaurant.concentration + restaurant.discount * restaurant.table_count
    total_weight = new_table_weight * cell.anchor_weight * cell.frame_weight
    for edge in range(cell.start, cell.end):
        total_weight += _compute_existing_weight(counts, chart, slot, edge, restaurant.discount)
    return total_weight / (restaurant.customer_count + restaurant.concentration)


@inline
def _compute_existing_weight(
    counts: AnchoredCounts, chart: AnchoredChart, slot: int, edge: int, discount: float
) -> float:
    """Return the edge's weight from the tables that its sign already has in the slot."""
    sign = chart.forests.signs[edge]
    if counts.signs[sign].use_count == 0:
        return 0.0
    dish = get_dish(counts, FILLER, slot, sign)
    child_weight = chart.edges[edge - chart.first_edge[0]].child_weight
    return (dish.customer_count - discount * dish.table_count) * counts.signs[sign].scale * child_weight


@interface.draw_tree.register(AnchoredCounts)
@inner
def draw_tree(counts: AnchoredCounts, chart: AnchoredChart, trees: Trees, utterance: int, token: int) -> int:
    forests = chart.forests
    nodes = trees.nodes
    stack = chart.pending_slots
    stack[0].cell = forests.cells[utterance + 1] - forests.cells[utterance] - 1
    stack[0].parent = ABSENT
    depth = 1
    node_index = get_proposal_index(trees)
    while depth > 0:
        pending = stack[depth - 1]
        is_root = pending.parent == ABSENT
        slot = ROOT_SLOT if is_root else counts.anchors.first_slot[nodes[pending.parent].sign] + pending.slot
        nodes[node_index].category = ROOT if is_root else FILLER_CATEGORY
        edge = _draw_edge(counts, chart, pending.cell, slot)
        depth = push_node(counts.signs, forests, edge, nodes, node_index, stack, depth)
        node_index += 1
    return node_index - get_proposal_index(trees)


@inline
def _draw_edge(counts: AnchoredCounts, chart: AnchoredChart, cell_index: int, slot: int) -> int:
    """Draw an edge of the cell in proportion to its term in inside[cell, slot]."""
    cell = chart.cells[cell_index]
    chosen_edge = cell.start
    if cell.end - cell.start == 1:
        return chosen_edge
    restaurant = get_restaurant(counts, FILLER, slot)
    remainder = counts.rng.random() * _compute_cell_weight(counts, chart, cell_index, slot)
    remainder *= restaurant.customer_count + restaurant.concentration
    new_weight = (restaurant.concentration + restaurant.discount * restaurant.table_count) * cell.anchor_weight
    for edge in range(cell.start, cell.end):
        weight = new_weight * chart.edges[edge - chart.first_edge[0]].frame_weight
        weight += _compute_existing_weight(counts, chart, slot, edge, restaurant.discount)
        if weight > 0:
            chosen_edge = edge
            remainder -= weight
            if remainder < 0:
                break
    return chosen_edge


@interface.compute_proposal_weight.register(AnchoredCounts)
@inner
def compute_proposal_weight(
    counts: AnchoredCounts, chart: AnchoredChart, nodes: np.ndarray, root_index: int, node_count: int
) -> float:
    weight = 1.0
    for index in range(root_index, root_index + node_count):
        weight *= compute_filler_weight(counts, find_slot(counts, nodes, index), nodes[index].sign)
    return weight

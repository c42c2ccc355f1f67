"""Counting nodes and trees.

A sign's factors are those of the fillers of its slots. A node's category only tells the root from the fillers, since
categories belong to tables.
"""

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.model.anchored import ROOT_SLOT
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.anchored.counts import AnchoredCounts
from ubpcfg.sampler.anchored.seating import add_filler, remove_filler
from ubpcfg.sampler.core import interface
from ubpcfg.sampler.core.trees import find_slot_index

FILLER_CATEGORY = 1  # of every node but the root


@inline
def find_slot(counts: AnchoredCounts, nodes: np.ndarray, node_index: int) -> int:
    """Return the slot that a node fills, in the numbering of `Anchors`."""
    if nodes[node_index].category == ROOT:
        return ROOT_SLOT
    return counts.anchors.first_slot[nodes[nodes[node_index].parent].sign] + find_slot_index(nodes, node_index)


@interface.add_tree.register(AnchoredCounts)
@inner
def add_tree(counts: AnchoredCounts, nodes: np.ndarray, root_index: int, node_count: int, undo: bool) -> float:
    weight = 1.0
    for index in range(root_index, root_index + node_count):
        weight *= add_filler(counts, find_slot(counts, nodes, index), nodes[index].sign, undo)
    return weight


@interface.remove_tree.register(AnchoredCounts)
@inner
def remove_tree(counts: AnchoredCounts, nodes: np.ndarray, root_index: int, node_count: int, undo: bool) -> float:
    weight = 1.0
    for index in range(root_index + node_count - 1, root_index - 1, -1):
        weight *= remove_filler(counts, find_slot(counts, nodes, index), nodes[index].sign, undo)
    return weight


@interface.add_inner_node.register(AnchoredCounts)
@inner
def add_inner_node(counts: AnchoredCounts, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    node = nodes[node_index]
    weight = 1.0
    for slot in range(node.slot_count):
        child = nodes[node.children[slot]]
        child.category = FILLER_CATEGORY
        weight *= add_filler(counts, counts.anchors.first_slot[node.sign] + slot, child.sign, undo)
    return weight


@interface.remove_inner_node.register(AnchoredCounts)
@inner
def remove_inner_node(counts: AnchoredCounts, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    node = nodes[node_index]
    weight = 1.0
    for slot in range(node.slot_count - 1, -1, -1):
        child = nodes[node.children[slot]]
        weight *= remove_filler(counts, counts.anchors.first_slot[node.sign] + slot, child.sign, undo)
    return weight


@interface.add_outer_node.register(AnchoredCounts)
@inner
def add_outer_node(counts: AnchoredCounts, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    weight = add_inner_node(counts, nodes, node_index, undo)
    return weight * add_filler(counts, find_slot(counts, nodes, node_index), nodes[node_index].sign, undo)


@interface.remove_outer_node.register(AnchoredCounts)
@inner
def remove_outer_node(counts: AnchoredCounts, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    weight = remove_filler(counts, find_slot(counts, nodes, node_index), nodes[node_index].sign, undo)
    return weight * remove_inner_node(counts, nodes, node_index, undo)

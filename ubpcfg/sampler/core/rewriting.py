"""Rewriting a site, which is a node with at most one of its children, in another form of the same phrase.

A form is one sign, or an outer sign with an inner sign in one of its slots. The outer node keeps its category, and the
phrase's fillers do not change.
"""

from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.model.settings import MAX_SLOTS
from ubpcfg.sampler.core.interface import add_inner_node, add_outer_node, remove_inner_node, remove_outer_node
from ubpcfg.sampler.core.records import NODE
from ubpcfg.sampler.core.trees import Trees
from ubpcfg.signs.trie import ABSENT

_OUTER, _INNER = range(2)


class RewriteLog(NamedTuple):
    sites: np.ndarray  # a token, its outer node, the slot of the inner node or ABSENT, and the old inner node's index
    saved_nodes: np.ndarray  # [site, _OUTER or _INNER]: the nodes before rewriting
    fillers: np.ndarray  # the indices of the phrase's fillers


def allocate_rewrite_log(site_count: int) -> RewriteLog:
    return RewriteLog(
        np.zeros(site_count, define_record(token="i4", outer_index="i4", slot="i4", inner_index="i4")),
        np.zeros((site_count, 2), NODE),
        np.zeros(MAX_SLOTS, np.int32),
    )


@inner
def rewrite_site(counts: Any, trees: Trees, log: RewriteLog, site_index: int, form: Any) -> float:
    """Give a site of the log a new form, and return the log of its factor in the acceptance ratio."""
    old_weight = _remove_site(counts, trees.nodes, log, site_index)
    nodes = trees.nodes
    site = log.sites[site_index]
    outer = nodes[site.outer_index]
    outer.sign = form.outer
    outer.slot_count = counts.signs[form.outer].slot_count
    filler_count = 0
    for slot in range(outer.slot_count):
        if slot != form.slot:
            outer.children[slot] = log.fillers[filler_count]
            filler_count += 1
            continue
        inner_index = trees.root_indices[site.token]
        while nodes[inner_index].sign != EMPTY:
            inner_index += 1
        outer.children[slot] = inner_index
        inner_node = nodes[inner_index]
        inner_node.sign = form.inner
        inner_node.slot_count = counts.signs[form.inner].slot_count
        for inner_slot in range(inner_node.slot_count):
            inner_node.children[inner_slot] = log.fillers[filler_count]
            filler_count += 1
        _link_children(nodes, inner_index)
    _link_children(nodes, site.outer_index)
    new_weight = 1.0
    if form.inner != ABSENT:
        new_weight = add_inner_node(counts, nodes, outer.children[form.slot], False)
    return np.log(new_weight * add_outer_node(counts, nodes, site.outer_index, False) / old_weight)


@inline
def _remove_site(counts: Any, nodes: np.ndarray, log: RewriteLog, site_index: int) -> float:
    """Uncount and save a site's nodes, list its fillers, and return its weight."""
    site = log.sites[site_index]
    outer = nodes[site.outer_index]
    site.inner_index = outer.children[site.slot] if site.slot != ABSENT else ABSENT
    weight = remove_outer_node(counts, nodes, site.outer_index, False)
    log.saved_nodes[site_index, _OUTER] = outer
    filler_count = 0
    for child in outer.children[: outer.slot_count]:
        if child != site.inner_index:
            log.fillers[filler_count] = child
            filler_count += 1
            continue
        weight *= remove_inner_node(counts, nodes, child, False)
        inner_node = nodes[child]
        log.saved_nodes[site_index, _INNER] = inner_node
        inner_node.sign = EMPTY
        inner_node.category = ROOT
        for filler in inner_node.children[: inner_node.slot_count]:
            log.fillers[filler_count] = filler
            filler_count += 1
    return weight


@inner
def undo_rewrite(counts: Any, trees: Trees, log: RewriteLog, site_index: int, form: Any) -> None:
    """Revert the latest `rewrite_site`, which gave the site this form."""
    nodes = trees.nodes
    site = log.sites[site_index]
    remove_outer_node(counts, nodes, site.outer_index, True)
    if form.inner != ABSENT:
        inner_index = nodes[site.outer_index].children[form.slot]
        remove_inner_node(counts, nodes, inner_index, True)
        nodes[inner_index].sign = EMPTY
        nodes[inner_index].category = ROOT
    nodes[site.outer_index] = log.saved_nodes[site_index, _OUTER]
    if site.inner_index != ABSENT:
        nodes[site.inner_index] = log.saved_nodes[site_index, _INNER]
        _link_children(nodes, site.inner_index)
        add_inner_node(counts, nodes, site.inner_index, True)
    _link_children(nodes, site.outer_index)
    add_outer_node(counts, nodes, site.outer_index, True)


@inline
def _link_children(nodes: np.ndarray, parent_index: int) -> None:
    parent = nodes[parent_index]
    for slot in range(parent.slot_count):
        nodes[parent.children[slot]].parent = parent_index

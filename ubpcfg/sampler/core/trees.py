"""The trees of all tokens, and copying and relinking them."""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner, prefetch
from ubpcfg._numba.records import define_record
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.sampler.core.records import NODE
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.ragged import compute_offsets
from ubpcfg.signs.trie import ABSENT

_PREFETCH_DISTANCE = 16  # edges; they take about as long as a read from the last cache level

PENDING_SLOT = define_record(cell="i4", parent="i4", slot="i4")
"""A slot that a tree being drawn has yet to fill, with the cell of its words. The root's parent is ABSENT."""


class Trees(NamedTuple):
    """Each token has one entry of `nodes` for each of its words, and its tree fills the first of them in preorder."""

    nodes: np.ndarray  # NODE; the entries from root_indices[-1] hold a proposed tree
    root_indices: np.ndarray  # by token
    node_counts: np.ndarray  # by token
    token_offsets: np.ndarray  # utterance u has the tokens token_offsets[u] to token_offsets[u + 1] - 1


def create_trees(
    node_fields: dict[str, np.ndarray], slot_counts: np.ndarray, root_indices: np.ndarray, token_counts: np.ndarray
) -> Trees:
    """Return trees whose nodes are not yet linked. `slot_counts` is by sign, and `token_counts` by utterance."""
    signs = node_fields["sign"]
    nodes = np.zeros(len(signs) + MAX_WORDS, NODE)
    for name, values in (node_fields | {"slot_count": slot_counts[signs]}).items():
        nodes[name][: len(signs)] = values
    node_counts = np.add.reduceat(signs != EMPTY, root_indices[:-1], dtype=np.int64)
    return Trees(nodes, root_indices, node_counts, compute_offsets(token_counts))


@inline
def get_proposal_index(trees: Trees) -> int:
    """Return the index of a proposed tree's root, which is also the number of entries that belong to tokens."""
    return trees.root_indices[-1]


@inline
def is_same_tree(nodes: np.ndarray, first_root: int, second_root: int, node_count: int) -> bool:
    """Compare signs and categories. No preorder is a prefix of another, so `node_count` may be that of either tree."""
    for offset in range(node_count):
        first = nodes[first_root + offset]
        second = nodes[second_root + offset]
        if first.sign != second.sign or first.category != second.category:
            return False
    return True


@inline
def has_sign(trees: Trees, token: int, sign: int) -> bool:
    found = False
    for index in range(trees.root_indices[token], trees.root_indices[token] + trees.node_counts[token]):
        found |= trees.nodes[index].sign == sign
    return found


@inline
def find_slot_index(nodes: np.ndarray, node_index: int) -> int:
    """Return which of its parent's slots a node fills."""
    parent = nodes[nodes[node_index].parent]
    slot = 0
    while parent.children[slot] != node_index:
        slot += 1
    return slot


@inline
def prefetch_later_sign(signs: np.ndarray, forests: Forests, edge: int) -> None:
    """A chart reads the edges in order but their signs at random, and the signs do not fit in a core's own cache."""
    prefetch(signs, forests.signs[min(edge + _PREFETCH_DISTANCE, len(forests.signs) - 1)])


@inline
def push_node(
    signs: np.ndarray, forests: Forests, edge: int, nodes: np.ndarray, node_index: int, stack: np.ndarray, depth: int
) -> int:
    """Fill the top slot of a stack of PENDING_SLOT with an edge's sign, push its slots, and return the new depth."""
    depth -= 1
    node = nodes[node_index]
    node.sign = forests.signs[edge]
    node.slot_count = signs[node.sign].slot_count
    node.parent = stack[depth].parent
    if node.parent != ABSENT:
        nodes[node.parent].children[stack[depth].slot] = node_index
    for slot in range(node.slot_count - 1, -1, -1):
        stack[depth].cell = forests.children[edge, slot]
        stack[depth].parent = node_index
        stack[depth].slot = slot
        depth += 1
    return depth


@inner
def set_tree(trees: Trees, token: int, source_index: int, node_count: int) -> None:
    """Make the preorder at `source_index` the token's tree, and link its nodes."""
    nodes = trees.nodes
    root_index = trees.root_indices[token]
    for offset in range(node_count):
        nodes[root_index + offset] = nodes[source_index + offset]
    for index in range(root_index + node_count, trees.root_indices[token + 1]):
        nodes[index].sign = EMPTY
        nodes[index].category = ROOT
        nodes[index].opens = 0
    trees.node_counts[token] = node_count
    for index in range(root_index + node_count - 1, root_index - 1, -1):
        child = index + 1
        for slot in range(nodes[index].slot_count):
            nodes[index].children[slot] = child
            nodes[child].parent = index
            while nodes[child].slot_count > 0:  # the next child follows this one's last descendant
                child = nodes[child].children[nodes[child].slot_count - 1]
            child += 1


@inner
def link_trees(trees: Trees) -> None:
    for token, node_count in enumerate(trees.node_counts):
        set_tree(trees, token, trees.root_indices[token], node_count)


@inner
def restore_preorder(trees: Trees, token: int) -> None:
    """Reorder the nodes of a tree whose links have changed."""
    nodes = trees.nodes
    proposal_index = get_proposal_index(trees)
    node_count = 0
    index = trees.root_indices[token]
    slot = 0
    while True:
        node = nodes[index]
        if slot == 0:
            nodes[proposal_index + node_count] = node
            node_count += 1
        if slot < node.slot_count:
            index = node.children[slot]
            slot = 0
        elif node.category == ROOT:
            break
        else:
            slot = find_slot_index(nodes, index) + 1
            index = node.parent
    set_tree(trees, token, proposal_index, node_count)

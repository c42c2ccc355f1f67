"""Packed forests: all the derivations of each utterance under an inventory.

A cell is a distinct substring of one utterance, and an edge derives a cell from a sign and one cell for each slot. An
utterance's cells come shortest first, so its last cell is the whole utterance. Without a derivation it has no cells.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner, jit
from ubpcfg.signs.limits import MAX_EDGES, MAX_WORDS, AmbiguityError
from ubpcfg.signs.ragged import Ragged, get_row_indices, group_by_key, pack_rows
from ubpcfg.signs.trie import ABSENT, ROOT_NODE, SLOT, Trie, find_child

# When the edge arrays are full they grow by a factor, plus an allowance that suffices for most samples at once.
_GROWTH_FACTOR = 4
_INITIAL_EDGES_PER_UTTERANCE = 64
_EDGE_LIMIT_EXCEEDED = -1
_REACHABLE = 0  # in `_MatchWorkspace.cell_indices`, until the cells are numbered

# Columns of `_MatchWorkspace.edges`.
_SPAN = 0
_SIGN = 1
_PREVIOUS_EDGE = 2  # of the same span
# Columns of `_MatchWorkspace.stack`.
_NODE = 0
_POSITION = 1
_FILLER_COUNT = 2
# In both, the remaining columns are the spans that fill the slots.
_FIRST_FILLER = 3


class Forests(NamedTuple):
    """The forests of several utterances, in compressed sparse row form."""

    cells: np.ndarray  # utterance u has the cells cells[u] to cells[u + 1] - 1
    edges: np.ndarray  # cell x has the edges edges[x] to edges[x + 1] - 1
    signs: np.ndarray  # by edge
    children: np.ndarray  # by edge and slot: a cell, counted from the utterance's first, or ABSENT


class _MatchWorkspace(NamedTuple):
    """One utterance's edges as they are found. A span is encoded as start + length * word_count."""

    canonical_spans: np.ndarray  # by span: the last span with the same words
    edge_counts: np.ndarray  # by span
    cell_indices: np.ndarray  # by span: its index in the utterance's forest, or ABSENT
    edges: np.ndarray  # linked lists, one a span
    last_edges: np.ndarray  # by span: the head of its list
    stack: np.ndarray


def index_utterances_by_sign(forests: Forests, sign_count: int) -> Ragged:
    """Return, for each sign, the utterances whose forests contain it."""
    utterance_count = len(forests.cells) - 1
    edge_utterances = get_row_indices(forests.edges[forests.cells])
    pairs = np.unique(forests.signs.astype(np.int64) * utterance_count + edge_utterances)
    return group_by_key(*np.divmod(pairs, utterance_count), sign_count)


def has_too_many_edges(trie: Trie, words: tuple[int, ...], max_slots: int) -> bool:
    """Return whether `build_forests` would refuse the utterance. If so, it would under any larger inventory too."""
    packed = pack_rows([words])
    return _add_utterances(trie, packed, _allocate_workspace(max_slots), _allocate_forests(packed, max_slots), 0) < 0


def build_forests(trie: Trie, utterances: Sequence[tuple[int, ...]], max_slots: int) -> Forests:
    """Parse utterances with the signs of a trie.

    Parameters
    ----------
    trie : Trie
        The signs.
    utterances : sequence of tuple of int
        The utterances, as word indices.
    max_slots : int
        The most slots in a sign, and at least one.

    Returns
    -------
    Forests
        One forest an utterance.
    """
    packed = pack_rows(utterances)
    workspace = _allocate_workspace(max_slots)
    forests = _allocate_forests(packed, max_slots)
    next_utterance = 0
    while next_utterance < len(utterances):
        capacity = _GROWTH_FACTOR * len(forests.signs) + _INITIAL_EDGES_PER_UTTERANCE * len(utterances)
        forests = _grow_edges(forests, capacity)
        next_utterance = _add_utterances(trie, packed, workspace, forests, next_utterance)
        if next_utterance < 0:
            raise AmbiguityError(~next_utterance)
    edges = forests.edges[: forests.cells[-1] + 1].copy()
    edge_count = edges[-1]
    return Forests(forests.cells, edges, forests.signs[:edge_count].copy(), forests.children[:edge_count].copy())


def _allocate_workspace(max_slots: int) -> _MatchWorkspace:
    span_count = (MAX_WORDS + 1) ** 2
    return _MatchWorkspace(
        canonical_spans=np.zeros(span_count, np.int32),
        edge_counts=np.zeros(span_count, np.int32),
        cell_indices=np.zeros(span_count, np.int32),
        edges=np.zeros((MAX_EDGES, _FIRST_FILLER + max_slots), np.int32),
        last_edges=np.zeros(span_count, np.int32),
        stack=np.zeros((span_count, _FIRST_FILLER + max_slots), np.int32),
    )


def _allocate_forests(utterances: Ragged, max_slots: int) -> Forests:
    """Return forests with capacity for every substring as a cell, and for no edges."""
    lengths = np.diff(utterances.starts)
    substring_count = (lengths * (lengths + 1) // 2).sum()
    return Forests(
        cells=np.zeros(len(lengths) + 1, np.int64),
        edges=np.zeros(substring_count + 1, np.int64),
        signs=np.zeros(0, np.int32),
        children=np.zeros((0, max_slots), np.int16),
    )


def _grow_edges(forests: Forests, capacity: int) -> Forests:
    signs = np.zeros(capacity, np.int32)
    signs[: len(forests.signs)] = forests.signs
    children = np.zeros((capacity, forests.children.shape[1]), np.int16)
    children[: len(forests.signs)] = forests.children
    return forests._replace(signs=signs, children=children)


@jit(_nrt=False)
def _add_utterances(
    trie: Trie, utterances: Ragged, workspace: _MatchWorkspace, forests: Forests, first_utterance: int
) -> int:
    """Add utterances until the edge arrays are full. Return the next one, or ~u if utterance u has too many edges."""
    for utterance in range(first_utterance, len(utterances.starts) - 1):
        words = utterances.values[utterances.starts[utterance] : utterances.starts[utterance + 1]]
        edge_count = _find_edges(trie, words, workspace)
        if edge_count == _EDGE_LIMIT_EXCEEDED:
            return ~utterance
        if forests.edges[forests.cells[utterance]] + edge_count > len(forests.signs):
            return utterance
        _mark_reachable_spans(workspace, len(words))
        _append_forest(workspace, len(words), forests, utterance)
    return len(utterances.starts) - 1


@inner
def _find_edges(trie: Trie, words: np.ndarray, workspace: _MatchWorkspace) -> int:
    """Find every edge whose slots can be filled, and return their number.

    Spans are visited from right to left, so that the edges of every possible filler are already known.
    """
    word_count = len(words)
    edge_count = 0
    _initialize_spans(words, workspace)
    initial_slot_node = find_child(trie, ROOT_NODE, SLOT)
    for start in range(word_count - 1, -1, -1):
        for filler_length in range(word_count - start):  # of the sign's initial slot; 0 if it starts with a word
            has_initial_slot = filler_length > 0
            filler = workspace.canonical_spans[start + filler_length * word_count]
            if has_initial_slot and (initial_slot_node == ABSENT or workspace.edge_counts[filler] == 0):
                continue
            state = workspace.stack[0]
            state[_NODE] = initial_slot_node if has_initial_slot else ROOT_NODE
            state[_POSITION] = start + filler_length
            state[_FILLER_COUNT] = has_initial_slot
            state[_FIRST_FILLER] = filler
            edge_count = _match_signs(trie, words, workspace, start, edge_count)
            if edge_count == _EDGE_LIMIT_EXCEEDED:
                return _EDGE_LIMIT_EXCEEDED
    return edge_count


@inline
def _initialize_spans(words: np.ndarray, workspace: _MatchWorkspace) -> None:
    word_count = len(words)
    for span in range(word_count * (word_count + 1)):
        workspace.canonical_spans[span] = span
        workspace.edge_counts[span] = 0
        workspace.cell_indices[span] = ABSENT
        workspace.last_edges[span] = ABSENT
    for start in range(word_count):
        for later_start in range(start + 1, word_count):
            for length in range(1, word_count - later_start + 1):
                if words[start + length - 1] != words[later_start + length - 1]:
                    break
                workspace.canonical_spans[start + length * word_count] = later_start + length * word_count


@inline
def _match_signs(trie: Trie, words: np.ndarray, workspace: _MatchWorkspace, start: int, edge_count: int) -> int:
    """Search the trie from the state on the stack, add an edge for each sign reached, and return the new count."""
    word_count = len(words)
    stack = workspace.stack
    state = stack[-1]  # a copy of the popped row, which the next push overwrites
    depth = 1
    while depth > 0:
        depth -= 1
        for column in range(len(state)):
            state[column] = stack[depth, column]
        node = state[_NODE]
        position = state[_POSITION]
        filler_count = state[_FILLER_COUNT]
        while node != ABSENT:
            span = start + (position - start) * word_count
            if trie.nodes[node].sign != ABSENT and workspace.canonical_spans[span] == span:
                if edge_count == len(workspace.edges):
                    return _EDGE_LIMIT_EXCEEDED
                _write_edge(workspace, edge_count, span, trie.nodes[node].sign, state, filler_count)
                edge_count += 1
            if position == word_count:
                break
            slot_node = find_child(trie, node, SLOT) if node != ROOT_NODE else ABSENT
            if slot_node != ABSENT:
                for length in range(1, word_count - position + 1):
                    filler = workspace.canonical_spans[position + length * word_count]
                    if workspace.edge_counts[filler] == 0:
                        continue
                    for column in range(_FIRST_FILLER, len(state)):
                        stack[depth, column] = state[column]
                    stack[depth, _NODE] = slot_node
                    stack[depth, _POSITION] = position + length
                    stack[depth, _FILLER_COUNT] = filler_count + 1
                    stack[depth, _FIRST_FILLER + filler_count] = filler
                    depth += 1
            node = find_child(trie, node, words[position])
            position += 1
    return edge_count


@inline
def _write_edge(
    workspace: _MatchWorkspace, edge_index: int, span: int, sign: int, state: np.ndarray, filler_count: int
) -> None:
    edge = workspace.edges[edge_index]
    edge[_SPAN] = span
    edge[_SIGN] = sign
    edge[_PREVIOUS_EDGE] = workspace.last_edges[span]
    for slot in range(len(state) - _FIRST_FILLER):
        edge[_FIRST_FILLER + slot] = state[_FIRST_FILLER + slot] if slot < filler_count else ABSENT
    workspace.last_edges[span] = edge_index
    workspace.edge_counts[span] += 1


@inner
def _mark_reachable_spans(workspace: _MatchWorkspace, word_count: int) -> None:
    """Mark the spans that are part of a derivation of the whole utterance."""
    utterance_span = word_count * word_count
    if workspace.edge_counts[utterance_span] > 0:
        workspace.cell_indices[utterance_span] = _REACHABLE
    for span in range(utterance_span, 0, -1):
        if workspace.cell_indices[span] == ABSENT:
            continue
        edge = workspace.last_edges[span]
        while edge != ABSENT:
            for filler in workspace.edges[edge, _FIRST_FILLER:]:
                if filler != ABSENT:
                    workspace.cell_indices[filler] = _REACHABLE
            edge = workspace.edges[edge, _PREVIOUS_EDGE]


@inner
def _append_forest(workspace: _MatchWorkspace, word_count: int, forests: Forests, utterance: int) -> None:
    """Copy the reachable spans and their edges into the forests."""
    first_cell = forests.cells[utterance]
    cell = first_cell
    forest_edge = forests.edges[first_cell]
    for span in range(word_count * word_count + 1):
        if workspace.cell_indices[span] == ABSENT:
            continue
        workspace.cell_indices[span] = cell - first_cell
        edge = workspace.last_edges[span]
        while edge != ABSENT:
            forests.signs[forest_edge] = workspace.edges[edge, _SIGN]
            for slot, filler in enumerate(workspace.edges[edge, _FIRST_FILLER:]):
                forests.children[forest_edge, slot] = ABSENT if filler == ABSENT else workspace.cell_indices[filler]
            forest_edge += 1
            edge = workspace.edges[edge, _PREVIOUS_EDGE]
        cell += 1
        forests.edges[cell] = forest_edge
    forests.cells[utterance + 1] = cell

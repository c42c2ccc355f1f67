"""The moves of the anchored family, and its compiled entry point."""

from ubpcfg._numba import borrow, inline, inner, jit
from ubpcfg.model.anchored import (
    CATEGORY,
    CATEGORY_SHIFT,
    FILLER,
    FRAME,
    NEIGHBOUR,
    ROOT_BACKOFF_CATEGORY,
    ROOT_SLOT,
    SHARED,
)
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.anchored.counts import AnchoredCounts, find_dish, get_dish, get_restaurant
from ubpcfg.sampler.anchored.joint import compute_log_joint, set_hyperparameter
from ubpcfg.sampler.anchored.moves.seating import resample_seating
from ubpcfg.sampler.anchored.moves.table_categories import resample_table_categories
from ubpcfg.sampler.anchored.moves.toggle import toggle_sign
from ubpcfg.sampler.anchored.moves.word_categories import resample_word_categories
from ubpcfg.sampler.anchored.nodes import find_slot
from ubpcfg.sampler.anchored.seating import count_filler
from ubpcfg.sampler.anchored.state import AnchoredState
from ubpcfg.sampler.core.family import Move, Trace, compose_moves
from ubpcfg.sampler.core.moves.hyperparameters import resample_hyperparameters
from ubpcfg.sampler.core.moves.phrase_type import resample_phrase_type
from ubpcfg.sampler.core.moves.trees import resample_trees
from ubpcfg.sampler.core.trees import link_trees

MOVES = (
    Move(resample_phrase_type, 1.0),
    Move(toggle_sign, 0.3),
    Move(resample_seating, 0.4),
    Move(resample_table_categories, 0.5),
    Move(resample_word_categories, 3.0),
    Move(resample_trees, 1.0),
    Move(resample_hyperparameters, 1.0),
)

_make_moves = compose_moves(MOVES)


@jit(_nrt=False)
def run_sweeps(state_tuple: AnchoredState, sweep_index: int, thin: int, trace_tuple: Trace) -> int:
    """See `ModelFamily.run_sweeps`."""
    state = borrow(state_tuple)
    trace = borrow(trace_tuple)
    if get_restaurant(state.counts, SHARED, 0).customer_count == 0:
        for index, value in enumerate(state.counts.hyperparameters):
            set_hyperparameter(state.counts, index, value)
        link_trees(state.trees)
        _count_nodes(state)
    while sweep_index < thin * len(trace.log_joint):
        _make_moves(state)
        if (sweep_index + 1) % thin == 0:
            _record_draw(state, trace, sweep_index // thin)
        sweep_index += 1
    return sweep_index


@inner
def _count_nodes(state: AnchoredState) -> None:
    trees = state.trees
    for utterance, node_count in enumerate(trees.node_counts):
        for index in range(trees.root_indices[utterance], trees.root_indices[utterance] + node_count):
            slot = find_slot(state.counts, trees.nodes, index)
            count_filler(state.counts, slot, trees.nodes[index].sign, state.opens[index], 1)


@inner
def _record_draw(state: AnchoredState, trace: Trace, row: int) -> None:
    """Write the state into a row of the trace."""
    counts = state.counts
    trees = state.trees
    for index, value in enumerate(counts.hyperparameters):
        trace.hyperparameters[row, index] = value
    for category in range(1, state.category_capacity):
        trace.beta[row, category] = 1 / (state.category_capacity - 1)
    trace.log_joint[row] = compute_log_joint(counts)
    for utterance in range(len(trees.node_counts)):
        root_index = trees.root_indices[utterance]
        length = trees.root_indices[utterance + 1] - root_index
        for offset, node in enumerate(trees.nodes[root_index : root_index + length]):
            category = ROOT
            if node.category != ROOT:
                slot = find_slot(counts, trees.nodes, root_index + offset)
                category = _find_commonest_category(counts, slot, node.sign)
            for index in range(state.draw_offsets[utterance] + offset, state.draw_offsets[utterance + 1], length):
                trace.sign[row, index] = node.sign
                trace.category[row, index] = category
    # Attribute the tables to nodes: take them out of the counts one by one, then put them back.
    for utterance, node_count in enumerate(trees.node_counts):
        for offset in range(node_count):
            index = trees.root_indices[utterance] + offset
            opens = _remove_with_tables(counts, find_slot(counts, trees.nodes, index), trees.nodes[index].sign)
            state.opens[index] = trace.opens[row, state.draw_offsets[utterance] + offset] = opens
    _count_nodes(state)


@inner
def _find_commonest_category(counts: AnchoredCounts, slot: int, sign: int) -> int:
    """Return the commonest category among the tables of a filler's anchor after its neighbour; the lowest of a tie."""
    dish_index = find_dish(counts, NEIGHBOUR, counts.anchors.neighbour[slot], counts.anchors.word[sign])
    table = counts.first_tables[dish_index - counts.dish_offsets[NEIGHBOUR]]
    table_counts = counts.category_weights
    for category in range(len(table_counts)):
        table_counts[category] = 0
    commonest = ROOT
    for _ in range(counts.dishes[dish_index].table_count):
        category = counts.tables[table].category
        table_counts[category] += 1
        if (table_counts[category], commonest) > (table_counts[commonest], category):
            commonest = category
        table = counts.tables[table].next
    return commonest


@inner
def _remove_with_tables(counts: AnchoredCounts, slot: int, sign: int) -> int:
    """Uncount a filler with a table at every level that has one left, and return its `opens`."""
    word = counts.anchors.word[sign]
    opens = _get_table_bit(counts, FILLER, slot, sign)
    if opens:
        opens |= _get_table_bit(counts, FRAME, word, sign)
        if slot == ROOT_SLOT:
            opens |= ROOT_BACKOFF_CATEGORY << CATEGORY_SHIFT
        elif _get_table_bit(counts, NEIGHBOUR, counts.anchors.neighbour[slot], word):
            opens |= 1 << NEIGHBOUR | _find_commonest_category(counts, slot, sign) << CATEGORY_SHIFT
    if opens >> CATEGORY_SHIFT:
        opens |= _get_table_bit(counts, CATEGORY, opens >> CATEGORY_SHIFT, word)
    if opens >> CATEGORY & 1:
        opens |= _get_table_bit(counts, SHARED, 0, word)
    count_filler(counts, slot, sign, opens, -1)
    return opens


@inline
def _get_table_bit(counts: AnchoredCounts, level: int, context: int, outcome: int) -> int:
    return 1 << level if get_dish(counts, level, context, outcome).table_count > 0 else 0

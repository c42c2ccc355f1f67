"""The moves of the paper's family, and its compiled entry point."""

import numpy as np

from ubpcfg._numba import borrow, inline, inner, jit
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.sampler.core.family import Move, Trace, compose_moves
from ubpcfg.sampler.core.moves.hyperparameters import resample_hyperparameters
from ubpcfg.sampler.core.moves.phrase_type import resample_phrase_type
from ubpcfg.sampler.core.moves.trees import resample_trees
from ubpcfg.sampler.core.trees import link_trees
from ubpcfg.sampler.paper.counts import count_used_categories, find_dish
from ubpcfg.sampler.paper.joint import compute_log_joint, set_hyperparameter
from ubpcfg.sampler.paper.moves.concentrations import resample_concentrations
from ubpcfg.sampler.paper.moves.rare_sign import swap_rare_sign
from ubpcfg.sampler.paper.moves.sticks import resample_sticks, update_category_tails
from ubpcfg.sampler.paper.moves.table_categories import resample_table_categories
from ubpcfg.sampler.paper.moves.transfer import transfer_tables
from ubpcfg.sampler.paper.nodes import add_tree
from ubpcfg.sampler.paper.seating import draw_seating, release_seating
from ubpcfg.sampler.paper.state import MIN_EMPTY_CATEGORIES, PaperState

_SEATING_COUNT = 2  # in a sweep. A concentration can move only as far as the number of tables does
_SEATED_MOVES = (  # these run while the fillers have an explicit seating
    Move(resample_sticks, 1.0),
    Move(resample_concentrations, 3.0),
    Move(resample_table_categories, 1.0),
    Move(transfer_tables, 1.0),
)
_TREE_MOVES = (
    Move(resample_phrase_type, 1.0),
    Move(swap_rare_sign, 0.3),
    Move(resample_trees, 1.0),
    Move(resample_hyperparameters, 1.0),
)
MOVES = (*_SEATED_MOVES, *_TREE_MOVES)

_make_seated_moves = compose_moves(_SEATED_MOVES)
_make_tree_moves = compose_moves(_TREE_MOVES, len(_SEATED_MOVES))


@jit(_nrt=False)
def run_sweeps(state_tuple: PaperState, sweep_index: int, thin: int, trace_tuple: Trace) -> int:
    """See `ModelFamily.run_sweeps`."""
    state = borrow(state_tuple)
    trace = borrow(trace_tuple)
    if state.counts.category_sizes[ROOT] == 0:
        _count_trees(state)
    while sweep_index < thin * len(trace.log_joint):
        empty_count = state.category_capacity - 1 - count_used_categories(state.counts)
        needs_categories = state.free_categories and empty_count < MIN_EMPTY_CATEGORIES
        if not needs_categories:
            _make_sweep(state)
        if needs_categories or (sweep_index + 1) % thin == 0:
            _record_draw(state, trace, sweep_index // thin)
        if needs_categories:
            break
        sweep_index += 1
    return sweep_index


@inline
def _make_sweep(state: PaperState) -> None:
    needs_seating = state.category_capacity > 2 or state.learns_concentrations
    for _ in range(_SEATING_COUNT * needs_seating):
        draw_seating(state.counts, state.trees, state.seating)
        _make_seated_moves(state)
        release_seating(state.counts, state.seating)
    update_category_tails(state.counts)  # rejected transfers have raised the limit, which bounds the tree moves' loops
    _make_tree_moves(state)


@inner
def _count_trees(state: PaperState) -> None:
    counts = state.counts
    trees = state.trees
    for index, value in enumerate(counts.hyperparameters):
        set_hyperparameter(counts, index, value)
    link_trees(trees)
    for token, node_count in enumerate(trees.node_counts):
        add_tree(counts, trees.nodes, trees.root_indices[token], node_count, True)
    update_category_tails(counts)


@inner
def _record_draw(state: PaperState, trace: Trace, row: int) -> None:
    """Write the state into a row of the trace, with the categories numbered in the order of their sticks."""
    counts = state.counts
    nodes = state.trees.nodes[: trace.sign.shape[1]]
    ranks = state.seating.category_table_counts
    ranks[ROOT] = ROOT
    for rank, category in enumerate(state.stick_order):
        ranks[category] = rank + 1
    for category, rank in enumerate(ranks):
        trace.beta[row, rank] = counts.beta[category]
        trace.concentrations[row, rank] = counts.concentrations[category]
    for index, value in enumerate(counts.hyperparameters):
        trace.hyperparameters[row, index] = value
    trace.log_joint[row] = compute_log_joint(counts)
    for index, node in enumerate(nodes):
        trace.sign[row, index] = node.sign
        trace.category[row, index] = ranks[node.category]
    if counts.pitman_yor:
        _record_tables(state, nodes, trace.opens[row])


@inline
def _record_tables(state: PaperState, nodes: np.ndarray, opens: np.ndarray) -> None:
    """Attribute each dish's tables to its first uses: take them out of the counts one by one, then put them back."""
    counts = state.counts
    for change in (-1, 1):
        for index, node in enumerate(nodes):
            if node.sign == EMPTY:
                continue
            dish = counts.dishes[find_dish(counts, node.category, node.sign)]
            shared_dish = counts.shared_dishes[node.sign]
            if change < 0:
                opens[index] = 0 if dish.table_count == 0 else 1 if shared_dish.table_count == 0 else 2
            dish.table_count += change * (opens[index] > 0)
            shared_dish.table_count += change * (opens[index] > 1)

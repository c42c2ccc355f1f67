"""The inside chart of a packed forest, and what is read from it: best trees, sampled trees and expected counts.

    inside[x, k] = ⊕ over the edges of cell x:  σ·Φ(sign | k) · tail[first state]
    tail[state]  = ⊕ over the categories c:     π(c | state) · inside[the slot's cell, c] · tail[next state]

⊕ is the sum, or with `best` the maximum. Each cell is scaled so that its largest value is 1. The whole utterance's cell
is filled for the root alone, and every other cell for the slot categories alone.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import borrow, inline, inner, jit
from ubpcfg.grammar.tables import OUTSIDE, Tables
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.trie import ABSENT

_CELL, _CATEGORY = 0, 1  # the columns of `Chart.stack`
_CATEGORY_UNIFORM, _EDGE_UNIFORM = 0, 1  # the last axis of `uniforms`


class Chart(NamedTuple):
    """The workspace for one utterance at a time. Cells are indexed from the utterance's first."""

    tables: Tables
    forests: Forests
    best: bool
    inside: np.ndarray  # by cell and category
    log_scale: np.ndarray  # by cell; -inf if it has no derivation
    beta_inside: np.ndarray  # by cell: ⊕ of beta[c] · inside[c]
    tail: np.ndarray  # by state, for the current edge
    odds: np.ndarray  # by edge of a cell or by category, for the current choice
    stack: np.ndarray  # cell and category of the nodes that are still to be chosen


class Parses(NamedTuple):
    """The result of `parse_forests`."""

    log_prob: np.ndarray  # by utterance: of all its trees, or of the best
    sign: np.ndarray  # by utterance, tree and node in preorder; EMPTY after the last node
    category: np.ndarray  # likewise, as columns


class ExpectedCounts(NamedTuple):
    """Posterior expectations, which are also the gradients of log P with respect to the log probabilities."""

    signs: np.ndarray  # by entry and category: uses
    children: np.ndarray  # by state and category: uses
    cells: np.ndarray  # by cell and category: uses in the current utterance
    states: np.ndarray  # by state: visits from the current edge


def parse_forests(tables: Tables, forests: Forests, best: bool, uniforms: np.ndarray) -> Parses:
    """Score utterances, and choose trees for them.

    Parameters
    ----------
    tables
        The grammar's probabilities.
    forests
        The utterances' packed forests.
    best
        Whether to maximise over trees. Otherwise probabilities are summed, and trees are sampled.
    uniforms
        Uniform variates by tree, node and (category, edge). The first axis gives the number of trees, which may be 0.

    Returns
    -------
    Parses
    """
    parses = allocate_parses(forests, uniforms)
    _parse_utterances(_allocate_chart(tables, forests, best), uniforms, parses)
    return parses


def allocate_parses(forests: Forests, uniforms: np.ndarray) -> Parses:
    """Return the output arrays of `parse_forests`, with no nodes."""
    utterance_count = len(forests.cells) - 1
    shape = (utterance_count, *uniforms.shape[:2])
    return Parses(np.empty(utterance_count), np.full(shape, EMPTY, np.int32), np.zeros(shape, np.int32))


def compute_expected_counts(tables: Tables, forests: Forests, weights: np.ndarray) -> ExpectedCounts:
    """Sum the expected counts over the utterances that have a parse, each multiplied by its entry in `weights`."""
    chart = _allocate_chart(tables, forests, best=False)
    expected = ExpectedCounts(
        signs=np.zeros(tables.lexicon.weight.shape),
        children=np.zeros(tables.contexts.prob.shape),
        cells=np.zeros(chart.inside.shape),
        states=np.zeros(chart.tail.shape),
    )
    _accumulate_counts(chart, np.array(weights, float), expected)
    return expected


def _allocate_chart(tables: Tables, forests: Forests, best: bool) -> Chart:
    state_count, column_count = tables.contexts.prob.shape
    max_cells = np.diff(forests.cells).max(initial=0)
    max_options = np.diff(forests.edges).max(initial=column_count)
    return Chart(
        tables=_normalize_arrays(tables),
        forests=_normalize_arrays(forests),
        best=bool(best),
        inside=np.empty((max_cells, column_count)),
        log_scale=np.empty(max_cells),
        beta_inside=np.empty(max_cells),
        tail=np.zeros(state_count),
        odds=np.empty(max_options),
        stack=np.empty((MAX_WORDS, 2), np.int64),
    )


def _normalize_arrays(fields: Any) -> Any:
    """Make every array in nested named tuples writable and C-ordered, since any other kind would be compiled anew."""
    if isinstance(fields, tuple):
        return fields._make(map(_normalize_arrays, fields))  # type: ignore[attr-defined]
    if isinstance(fields, np.ndarray) and not fields.flags.carray:
        return np.array(fields, order="C")
    return fields


@jit(_nrt=False)
def _parse_utterances(chart_tuple: Chart, uniforms: np.ndarray, parses: Parses) -> None:
    chart = borrow(chart_tuple)
    for utterance in range(len(parses.log_prob)):
        parses.log_prob[utterance] = _compute_inside(chart, utterance)
        if parses.log_prob[utterance] > -np.inf:
            for tree in range(len(uniforms)):
                signs = parses.sign[utterance, tree]
                categories = parses.category[utterance, tree]
                _choose_tree(chart, utterance, uniforms[tree], signs, categories)


@inner
def _compute_inside(chart: Chart, utterance: int) -> float:
    """Fill the utterance's cells, and return its log probability."""
    forests = chart.forests
    column_count = chart.inside.shape[1]
    first_cell = forests.cells[utterance]
    cell_count = forests.cells[utterance + 1] - first_cell
    for cell in range(cell_count):
        is_root_cell = cell == cell_count - 1
        first_category = ROOT if is_root_cell else 1
        end_category = 1 if is_root_cell else column_count
        first_edge = forests.edges[first_cell + cell]
        end_edge = forests.edges[first_cell + cell + 1]
        log_scale = -np.inf
        for edge in range(first_edge, end_edge):
            chart.odds[edge - first_edge] = _compute_log_scale(chart, edge, first_category)
            log_scale = max(log_scale, chart.odds[edge - first_edge])
        for category in range(column_count):
            chart.inside[cell, category] = 0.0
        for edge in range(first_edge, end_edge):
            log_edge_scale = chart.odds[edge - first_edge]
            if log_edge_scale > -np.inf:
                _add_edge(chart, cell, edge, math.exp(log_edge_scale - log_scale), first_category, end_category)
        chart.log_scale[cell] = log_scale + _rescale_cell(chart, cell)
    return chart.log_scale[cell_count - 1] if cell_count > 0 else -np.inf


@inline
def _semiring_add(chart: Chart, left: float, right: float) -> float:
    return max(left, right) if chart.best else left + right


@inline
def _count_slots(chart: Chart, edge: int) -> int:
    slot_count = 0
    for slot in range(chart.forests.children.shape[1]):
        slot_count += chart.forests.children[edge, slot] != ABSENT
    return slot_count


@inline
def _get_family(chart: Chart, entry: int, category: int) -> int:
    families = chart.tables.contexts.family
    return families[entry] if len(families) > 0 else category


@inner
def _compute_log_scale(chart: Chart, edge: int, category: int) -> float:
    """Return the sum of the log scales of the edge's sign and cells, or -inf if the grammar cannot use the edge."""
    lexicon = chart.tables.lexicon
    sign = chart.forests.signs[edge]
    entry = lexicon.entry[sign]
    if entry == OUTSIDE:
        return -np.inf
    log_scale = lexicon.log_scale[entry, min(category, 1)]
    if entry < lexicon.pooled:
        log_scale += lexicon.log_share[sign]
    for slot in range(_count_slots(chart, edge)):
        log_scale += chart.log_scale[chart.forests.children[edge, slot]]
    return log_scale


@inner
def _add_edge(chart: Chart, cell: int, edge: int, scale: float, first_category: int, end_category: int) -> None:
    lexicon = chart.tables.lexicon
    slot_count = _count_slots(chart, edge)
    entry = lexicon.entry[chart.forests.signs[edge]]
    tail = 1.0
    tail_family = ABSENT  # the family that `tail` was computed for
    for category in range(first_category, end_category):
        weight = lexicon.weight[entry, category]
        if slot_count > 0 and weight > 0 and _get_family(chart, entry, category) != tail_family:
            tail_family = _get_family(chart, entry, category)
            tail = _compute_tails(chart, edge, slot_count, tail_family)
        chart.inside[cell, category] = _semiring_add(chart, chart.inside[cell, category], scale * weight * tail)


@inner
def _compute_tails(chart: Chart, edge: int, slot_count: int, family: int) -> float:
    """Fill `tail` for the family's states, from the last slot to the first, and return that of its first state."""
    layers = chart.tables.contexts.layers
    tail = 1.0
    for slot in range(slot_count - 1, -1, -1):
        for state in range(layers[slot, family], layers[slot, family + 1]):
            tail = _compute_state_tail(chart, state, chart.forests.children[edge, slot], slot == slot_count - 1)
            chart.tail[state] = tail
    return tail


@inline
def _compute_state_tail(chart: Chart, state: int, cell: int, is_last_slot: bool) -> float:
    """Visit only the state's special categories. The others contribute the cell's mixture under β, less those."""
    contexts = chart.tables.contexts
    total = 0.0
    backoff_inside = chart.beta_inside[cell]
    for index in range(contexts.starts[state], contexts.starts[state + 1]):
        category = contexts.special[index]
        total = _semiring_add(chart, total, _compute_child_term(chart, state, cell, category, is_last_slot))
        backoff_inside -= contexts.beta[category] * chart.inside[cell, category]
    backoff = contexts.backoff[state]
    if not is_last_slot:
        backoff *= chart.tail[contexts.next[state, 0]]
    if not chart.best:
        return total + backoff * max(backoff_inside, 0.0)
    if backoff * chart.beta_inside[cell] > total:  # a maximum cannot be subtracted from, but it is an upper bound
        for category in range(1, len(contexts.beta)):
            total = max(total, _compute_child_term(chart, state, cell, category, is_last_slot))
    return total


@inline
def _compute_child_term(chart: Chart, state: int, cell: int, category: int, is_last_slot: bool) -> float:
    """Return the category's term in tail[state]."""
    contexts = chart.tables.contexts
    term = contexts.prob[state, category] * chart.inside[cell, category]
    return term if is_last_slot else term * chart.tail[contexts.next[state, category]]


@inline
def _rescale_cell(chart: Chart, cell: int) -> float:
    """Divide the cell by its largest value, and return the log of that."""
    beta = chart.tables.contexts.beta
    largest = 0.0
    for category in range(len(beta)):
        largest = max(largest, chart.inside[cell, category])
    if largest == 0:
        return -np.inf
    beta_inside = 0.0
    for category in range(len(beta)):
        chart.inside[cell, category] /= largest
        beta_inside = _semiring_add(chart, beta_inside, beta[category] * chart.inside[cell, category])
    chart.beta_inside[cell] = beta_inside
    return math.log(largest)


@inner
def _compute_edge_term(chart: Chart, cell: int, edge: int, category: int) -> float:
    """Return the edge's term in inside[cell, category], and leave `tail` filled for this edge."""
    log_scale = _compute_log_scale(chart, edge, category)
    if log_scale == -np.inf:
        return 0.0
    entry = chart.tables.lexicon.entry[chart.forests.signs[edge]]
    weight = chart.tables.lexicon.weight[entry, category]
    if weight > 0:
        weight *= _compute_tails(chart, edge, _count_slots(chart, edge), _get_family(chart, entry, category))
    return math.exp(np.log(weight) + log_scale - chart.log_scale[cell])


@inner
def _choose_tree(chart: Chart, utterance: int, uniforms: np.ndarray, signs: np.ndarray, categories: np.ndarray) -> None:
    """Choose a tree from the root down, and write its nodes in preorder."""
    forests = chart.forests
    stack = chart.stack
    column_count = chart.inside.shape[1]
    first_cell = forests.cells[utterance]
    stack[0, _CELL] = forests.cells[utterance + 1] - first_cell - 1
    stack[0, _CATEGORY] = ROOT
    depth = 1
    node = 0
    labelled_count = 1  # the nodes whose category is chosen
    while depth > 0:
        depth -= 1
        cell = stack[depth, _CELL]
        category = stack[depth, _CATEGORY]
        first_edge = forests.edges[first_cell + cell]
        edge_count = forests.edges[first_cell + cell + 1] - first_edge
        for option in range(edge_count):
            chart.odds[option] = _compute_edge_term(chart, cell, first_edge + option, category)
        edge = first_edge + choose_option(chart, edge_count, uniforms[node, _EDGE_UNIFORM])
        signs[node] = forests.signs[edge]
        categories[node] = category
        node += 1

        slot_count = _count_slots(chart, edge)
        state = _get_family(chart, chart.tables.lexicon.entry[forests.signs[edge]], category)
        _compute_tails(chart, edge, slot_count, state)
        depth += slot_count
        for slot in range(slot_count):
            child_cell = forests.children[edge, slot]
            for option in range(column_count):
                chart.odds[option] = _compute_child_term(chart, state, child_cell, option, slot == slot_count - 1)
            child_category = choose_option(chart, column_count, uniforms[labelled_count, _CATEGORY_UNIFORM])
            labelled_count += 1
            stack[depth - 1 - slot, _CELL] = child_cell  # the first slot is on top
            stack[depth - 1 - slot, _CATEGORY] = child_category
            state = chart.tables.contexts.next[state, child_category]


@inner
def choose_option(chart: Chart, option_count: int, uniform: float) -> int:
    """Return an index into the first `option_count` odds: of the largest, or sampled in proportion to them."""
    total = 0.0
    for option in range(option_count):
        total = _semiring_add(chart, total, chart.odds[option])
    remainder = uniform * total
    choice = 0
    for option in range(option_count):
        if chart.odds[option] > 0:
            choice = option
            remainder -= chart.odds[option]
            is_chosen = chart.odds[option] == total if chart.best else remainder < 0
            if is_chosen:
                break
    return choice


@jit(_nrt=False)
def _accumulate_counts(chart_tuple: Chart, weights: np.ndarray, counts_tuple: ExpectedCounts) -> None:
    """Pass each utterance's weight down from the root, divided by the probabilities that `_choose_tree` uses."""
    chart = borrow(chart_tuple)
    counts = borrow(counts_tuple)
    for utterance in range(len(weights)):
        if _compute_inside(chart, utterance) == -np.inf:
            continue
        first_cell = chart.forests.cells[utterance]
        root_cell = chart.forests.cells[utterance + 1] - first_cell - 1
        counts.cells[root_cell, ROOT] = weights[utterance]
        for cell in range(root_cell, -1, -1):
            for category in range(counts.cells.shape[1]):
                uses = counts.cells[cell, category]
                if uses == 0:
                    continue
                counts.cells[cell, category] = 0.0
                for edge in range(chart.forests.edges[first_cell + cell], chart.forests.edges[first_cell + cell + 1]):
                    probability = _compute_edge_term(chart, cell, edge, category) / chart.inside[cell, category]
                    if probability > 0:
                        _count_edge(chart, counts, edge, category, uses * probability)


@inner
def _count_edge(chart: Chart, counts: ExpectedCounts, edge: int, category: int, uses: float) -> None:
    contexts = chart.tables.contexts
    slot_count = _count_slots(chart, edge)
    entry = chart.tables.lexicon.entry[chart.forests.signs[edge]]
    family = _get_family(chart, entry, category)
    counts.signs[entry, category] += uses
    counts.states[family] = uses
    for slot in range(slot_count):
        cell = chart.forests.children[edge, slot]
        is_last_slot = slot == slot_count - 1
        for state in range(contexts.layers[slot, family], contexts.layers[slot, family + 1]):
            visits = counts.states[state]
            if visits == 0:
                continue
            counts.states[state] = 0.0
            for child in range(1, len(contexts.beta)):
                child_uses = visits * (_compute_child_term(chart, state, cell, child, is_last_slot) / chart.tail[state])
                counts.children[state, child] += child_uses
                counts.cells[cell, child] += child_uses
                if not is_last_slot:
                    counts.states[contexts.next[state, child]] += child_uses

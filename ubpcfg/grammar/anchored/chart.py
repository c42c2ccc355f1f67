"""The inside chart of a packed forest under an anchored grammar, in logs, and trees read from it.

    below[edge] = ⊗ over its slots x:  ⊕ over the edges of the slot's cell:  G_x(their sign) · below[them]

⊕ is the sum, or with `best` the maximum. A tree's probability does not involve categories. Each filler is given one
afterwards, in proportion to π_v(c) Φ_c(w) for its neighbour v and anchor w.
"""

import math
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import borrow, inline, inner, jit
from ubpcfg.grammar.anchored.tables import AnchoredTables, compute_log_backoff, compute_log_filler
from ubpcfg.grammar.chart import Parses, allocate_parses, choose_option
from ubpcfg.model.anchored import ROOT_SLOT
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.limits import MAX_WORDS


class AnchoredChart(NamedTuple):
    tables: AnchoredTables
    forests: Forests
    best: bool
    log_below: np.ndarray  # by edge
    odds: np.ndarray  # by edge of a cell or by category, for the current choice
    stack: np.ndarray  # cell and slot of the nodes still to be chosen


def parse_forests(tables: AnchoredTables, forests: Forests, best: bool, uniforms: np.ndarray) -> Parses:
    """As `ubpcfg.grammar.chart.parse_forests`."""
    parses = allocate_parses(forests, uniforms)
    max_options = np.diff(forests.edges).max(initial=tables.words.shape[1])
    stack = np.empty((MAX_WORDS, 2), np.int64)
    chart = AnchoredChart(tables, forests, best, np.empty(len(forests.signs)), np.empty(max_options), stack)
    _parse_utterances(chart, uniforms, parses)
    return parses


@jit(_nrt=False)
def _parse_utterances(chart_tuple: AnchoredChart, uniforms: np.ndarray, parses: Parses) -> None:
    chart = borrow(chart_tuple)
    for utterance in range(len(parses.log_prob)):
        parses.log_prob[utterance] = _compute_inside(chart, utterance)
        if parses.log_prob[utterance] == -np.inf:
            continue
        for tree in range(len(uniforms)):
            _choose_tree(
                chart, utterance, uniforms[tree], parses.sign[utterance, tree], parses.category[utterance, tree]
            )


@inner
def _compute_inside(chart: AnchoredChart, utterance: int) -> float:
    forests = chart.forests
    first_slot = chart.tables.anchors.first_slot
    first = forests.cells[utterance]
    end = forests.cells[utterance + 1]
    for edge in range(forests.edges[first], forests.edges[end]):
        sign = forests.signs[edge]
        log_below = 0.0 if chart.tables.log_frame[sign] > -np.inf else -np.inf
        for slot in range(first_slot[sign + 1] - first_slot[sign]):
            if log_below > -np.inf:
                log_below += _compute_cell_weight(chart, first + forests.children[edge, slot], first_slot[sign] + slot)
        chart.log_below[edge] = log_below
    return _compute_cell_weight(chart, end - 1, ROOT_SLOT) if end > first else -np.inf


@inner
def _compute_cell_weight(chart: AnchoredChart, cell: int, slot: int) -> float:
    """The log weight of the cell in the slot. It leaves the edges' terms in `odds`, with 1 for the largest."""
    forests = chart.forests
    start = chart.forests.edges[cell]
    end = chart.forests.edges[cell + 1]
    log_backoff = compute_log_backoff(chart.tables, slot, chart.tables.anchors.word[forests.signs[start]])
    log_largest = -np.inf
    for edge in range(start, end):
        log_term = chart.log_below[edge]
        if log_term > -np.inf:
            log_term += compute_log_filler(chart.tables, slot, forests.signs[edge], log_backoff)
        chart.odds[edge - start] = log_term
        log_largest = max(log_largest, log_term)
    total = 0.0
    for option in range(end - start):
        chart.odds[option] = math.exp(chart.odds[option] - log_largest)
        total += chart.odds[option]
    return log_largest if chart.best or log_largest == -np.inf else log_largest + math.log(total)


@inner
def _choose_tree(
    chart: AnchoredChart, utterance: int, uniforms: np.ndarray, signs: np.ndarray, categories: np.ndarray
) -> None:
    """Choose a tree from the root down, and write its nodes in preorder."""
    forests = chart.forests
    stack = chart.stack
    first_slot = chart.tables.anchors.first_slot
    stack[0, 0] = forests.cells[utterance + 1] - 1
    stack[0, 1] = ROOT_SLOT
    depth = 1
    node = 0
    while depth > 0:
        depth -= 1
        cell = stack[depth, 0]
        slot = stack[depth, 1]
        _compute_cell_weight(chart, cell, slot)
        edge = forests.edges[cell] + choose_option(
            chart, forests.edges[cell + 1] - forests.edges[cell], uniforms[node, 1]
        )
        sign = signs[node] = forests.signs[edge]
        if slot != ROOT_SLOT:
            categories[node] = _choose_category(chart, slot, sign, uniforms[node, 0])
        for child in range(first_slot[sign + 1] - first_slot[sign] - 1, -1, -1):
            stack[depth, 0] = forests.cells[utterance] + forests.children[edge, child]
            stack[depth, 1], depth = first_slot[sign] + child, depth + 1
        node += 1


@inline
def _choose_category(chart: AnchoredChart, slot: int, sign: int, uniform: float) -> int:
    tables = chart.tables
    neighbour = tables.anchors.neighbour[slot]
    word = tables.anchors.word[sign]
    for category in range(tables.words.shape[1]):
        chart.odds[category] = tables.mixture[neighbour, category] * tables.words[word, category]
    return 1 + choose_option(chart, tables.words.shape[1], uniform)

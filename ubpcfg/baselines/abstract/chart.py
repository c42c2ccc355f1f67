"""Inside probabilities of every span, scaled so that long utterances do not underflow."""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner, jit
from ubpcfg.baselines.abstract.rules import Rules
from ubpcfg.baselines.abstract.spans import Spans

# Sums may be reordered, so that they use vector instructions, but infinities keep their meaning.
FASTMATH_FLAGS = {"reassoc", "contract"}

_BATCH_SIZE = 64  # spans: a constant multiple of the vector width, so that loops over a batch are fully vectorized
_UNROLLED_RULES = 4  # rules applied at once, to load and store the sums less often


class Chart(NamedTuple):
    """P(A ⇒* the words of span s) = ``inside[s, A] · exp(log_scale[s])``."""

    inside: np.ndarray
    """(span, K + 1) The last column is the root's."""
    log_scale: np.ndarray
    """(span,)"""


class _BatchWorkspace(NamedTuple):
    """Buffers for spans of one length. The span is the last axis, so that one instruction applies a rule to several."""

    scales: np.ndarray
    """(span, split)"""
    left: np.ndarray
    """(K + 1, span) The scaled inside probabilities before one split, and in the last row their sum."""
    right: np.ndarray
    """(K + 1, span) Those after it."""
    pairs: np.ndarray
    """(pair + 1, span) Σ_splits left(B) · right(C), and in the last row its sum over all B and C."""
    parent: np.ndarray
    """(span,) The inside probabilities of one nonterminal."""


def compute_inside_chart(spans: Spans, rules: Rules) -> Chart:
    word_count, label_count = rules.words.shape
    chart = Chart(np.zeros((len(spans.length), label_count)), np.zeros(len(spans.length)))
    chart.inside[:word_count] = rules.words
    batch = _BatchWorkspace(
        scales=np.zeros((_BATCH_SIZE, spans.length[-1])),
        left=np.zeros((label_count, _BATCH_SIZE)),
        right=np.zeros((label_count, _BATCH_SIZE)),
        pairs=np.zeros((len(rules.children) + 1, _BATCH_SIZE)),
        parent=np.zeros(_BATCH_SIZE),
    )
    _compute_phrase_cells(chart, spans, rules, batch)
    return chart


def compute_utterance_log_probs(spans: Spans, rules: Rules) -> np.ndarray:
    """Return log P(u) of each utterance, summed over its trees."""
    chart = compute_inside_chart(spans, rules)
    return np.log(chart.inside[spans.utterance, -1]) + chart.log_scale[spans.utterance]


@jit(_nrt=False)
def _compute_phrase_cells(chart: Chart, spans: Spans, rules: Rules, batch: _BatchWorkspace) -> None:
    """Compute inside(A, s) = Σ_{B,C} P(A → B C) · Σ_splits inside(B, left) · inside(C, right).

    Summing over the splits first applies each rule once to a span. Spans of equal length do not depend on each other.
    """
    start = len(rules.words)
    while start < len(spans.length):
        stop = min(start + _BATCH_SIZE, len(spans.length))
        while spans.length[stop - 1] > spans.length[start]:
            stop -= 1
        for span in range(start, stop):
            chart.log_scale[span] = compute_split_scales(chart, spans, span, batch.scales[span - start])
        for split in range(spans.length[start] - 1):
            _load_children(chart, spans, start, stop, split, batch)
            _add_split(rules, batch, split == 0)
        _apply_rules(rules, batch, chart.inside[start:stop])
        for span in range(start, stop):
            chart.log_scale[span] += _normalize_cell(chart.inside[span])
        start = stop


@inline
def compute_split_scales(chart: Chart, spans: Spans, span: int, scales: np.ndarray) -> float:
    """Write each split's scale, relative to the largest, to ``scales``, and return the log of the largest."""
    first_split = spans.first_split[span]
    split_count = spans.length[span] - 1
    log_max_scale = -np.inf
    for split in range(split_count):
        log_left_scale = chart.log_scale[spans.left[first_split + split]]
        log_right_scale = chart.log_scale[spans.right[first_split + split]]
        scales[split] = log_left_scale + log_right_scale
        log_max_scale = max(log_max_scale, scales[split])
    for split in range(split_count):
        scales[split] = np.exp(scales[split] - log_max_scale) if log_max_scale > -np.inf else 0.0
    return log_max_scale


@inner
def _load_children(chart: Chart, spans: Spans, start: int, stop: int, split: int, batch: _BatchWorkspace) -> None:
    """Copy the cells on both sides of one split into the batch, for the spans from ``start`` up to ``stop``."""
    nonterminal_count = len(batch.left) - 1
    for lane in range(stop - start):
        split_index = spans.first_split[start + lane] + split
        scale = batch.scales[lane, split]
        left = chart.inside[spans.left[split_index]]
        right = chart.inside[spans.right[split_index]]
        left_sum = 0.0
        right_sum = 0.0
        for label in range(nonterminal_count):
            left_value = left[label]
            right_value = right[label]
            batch.left[label, lane] = scale * left_value
            batch.right[label, lane] = right_value
            left_sum += left_value
            right_sum += right_value
        batch.left[nonterminal_count, lane] = scale * left_sum
        batch.right[nonterminal_count, lane] = right_sum


@inner(fastmath=FASTMATH_FLAGS)
def _add_split(rules: Rules, batch: _BatchWorkspace, is_first_split: bool) -> None:
    for pair in range(len(batch.pairs)):
        is_listed = pair < len(rules.children)
        sums = batch.pairs[pair]
        left = batch.left[rules.children[pair, 0]] if is_listed else batch.left[-1]
        right = batch.right[rules.children[pair, 1]] if is_listed else batch.right[-1]
        for lane in range(_BATCH_SIZE):
            sums[lane] = left[lane] * right[lane] + (0.0 if is_first_split else sums[lane])


@inner(fastmath=FASTMATH_FLAGS)
def _apply_rules(rules: Rules, batch: _BatchWorkspace, cells: np.ndarray) -> None:
    sums = batch.parent
    all_pairs = batch.pairs[-1]
    for parent in range(len(rules.base_prob)):
        for lane in range(len(cells)):
            sums[lane] = rules.base_prob[parent] * all_pairs[lane]
        stop = rules.starts[parent + 1]
        for rule in range(rules.starts[parent], stop, _UNROLLED_RULES):
            prob0, pairs0 = _get_rule_term(rules, batch, rule, stop)
            prob1, pairs1 = _get_rule_term(rules, batch, rule + 1, stop)
            prob2, pairs2 = _get_rule_term(rules, batch, rule + 2, stop)
            prob3, pairs3 = _get_rule_term(rules, batch, rule + 3, stop)
            for lane in range(_BATCH_SIZE):
                sums[lane] += prob0 * pairs0[lane] + prob1 * pairs1[lane] + prob2 * pairs2[lane] + prob3 * pairs3[lane]
        for lane in range(len(cells)):
            cells[lane, parent] = sums[lane]


@inline
def _get_rule_term(rules: Rules, batch: _BatchWorkspace, rule: int, stop: int) -> tuple[float, np.ndarray]:
    """Return a listed rule's excess probability, or 0 from ``stop`` on, and the sums of its pair."""
    prob = rules.excess_prob[rule] if rule < stop else 0.0
    return prob, batch.pairs[rules.pair[min(rule, stop - 1)]]


@inline
def _normalize_cell(cell: np.ndarray) -> float:
    """Divide the cell by its sum, and return the log of the sum: −inf if nothing yields the span."""
    total = 0.0
    for value in cell:
        total += value
    if total > 0.0:
        for index in range(len(cell)):
            cell[index] /= total
    return np.log(total)

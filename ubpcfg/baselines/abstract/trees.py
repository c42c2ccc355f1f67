"""The training trees, their rule counts, and drawing them all given the rule probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ubpcfg._numba import inline, jit
from ubpcfg.baselines.abstract.chart import FASTMATH_FLAGS, Chart, compute_inside_chart, compute_split_scales
from ubpcfg.baselines.abstract.rules import build_rules
from ubpcfg.baselines.abstract.spans import Spans


class Trees(NamedTuple):
    """The nodes of all trees in preorder, utterance after utterance.

    The subtree over n words has 2n − 1 nodes, so a node's left child is the next node, and its right child is at an
    offset of 2 · (the left child's words).
    """

    span: np.ndarray
    """(node,) The words that the node covers."""
    label: np.ndarray
    """(node,) Its nonterminal, K at the root."""


def count_tree_nodes(spans: Spans) -> np.ndarray:
    """Return the number of nodes in each utterance's tree."""
    return 2 * spans.length[spans.utterance] - 1


def find_root_nodes(spans: Spans) -> np.ndarray:
    """Return the index in `Trees` of each utterance's root."""
    node_counts = count_tree_nodes(spans)
    return np.cumsum(node_counts) - node_counts


def draw_trees(spans: Spans, rule_probs: np.ndarray, rng: np.random.Generator) -> Trees:
    """Draw a tree for every utterance from P(tree | words, rule probabilities)."""
    node_count = count_tree_nodes(spans).sum()
    roots = find_root_nodes(spans)
    trees = Trees(np.empty(node_count, dtype=np.int64), np.empty(node_count, dtype=np.int64))
    trees.span[roots] = spans.utterance
    trees.label[roots] = len(rule_probs) - 1
    chart = compute_inside_chart(spans, build_rules(csr_array(rule_probs), np.zeros(rule_probs.shape[1])))
    scales = np.empty(spans.length[-1])
    weights = np.empty(spans.length[-1] * len(rule_probs))
    _sample_children(trees, chart, spans, rule_probs, rng.random((node_count, 2)), scales, weights)
    return trees


def get_rule_columns(trees: Trees, spans: Spans, nonterminal_count: int) -> np.ndarray:
    """Return the column of the rule that rewrites each node."""
    columns = nonterminal_count**2 + trees.span
    parents = np.flatnonzero(spans.length[trees.span] > 1)
    left, right = get_children.py_func(trees, spans, parents)
    columns[parents] = trees.label[left] * nonterminal_count + trees.label[right]
    return columns


def count_rules(trees: Trees, spans: Spans, nonterminal_count: int, column_count: int) -> csr_array:
    """Return how often the trees use each rule."""
    columns = get_rule_columns(trees, spans, nonterminal_count)
    ones = np.ones(len(columns), dtype=np.int32)
    return csr_array((ones, (trees.label, columns)), shape=(nonterminal_count + 1, column_count))


@inline
def get_children(trees: Trees, spans: Spans, node: int) -> tuple[int, int]:
    """Return the left and right children of a node over two or more words."""
    return node + 1, node + 2 * spans.length[trees.span[node + 1]]


@inline(fastmath=FASTMATH_FLAGS)
def sample_index(weights: np.ndarray, count: int, uniform: float) -> int:
    """Sample an index below ``count`` in proportion to ``weights``, by inverting their cumulative sum."""
    total = 0.0
    for index in range(count):
        total += weights[index]
    if not total > 0.0:
        raise FloatingPointError("every weight is zero")
    remaining = uniform * total
    for index in range(count):
        remaining -= weights[index]
        if remaining < 0.0:
            return index
    while weights[count - 1] == 0.0:  # After a rounding error, take the last index of positive weight.
        count -= 1
    return count - 1


@jit(_nrt=False)
def _sample_children(
    trees: Trees,
    chart: Chart,
    spans: Spans,
    rule_probs: np.ndarray,
    uniforms: np.ndarray,
    scales: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Sample the children of each node A: P(split, B, C) ∝ P(A → B C) · inside(B, left) · inside(C, right).

    The split and B are drawn with C summed out, and then C. ``scales`` and ``weights`` are buffers.
    """
    nonterminal_count = len(rule_probs) - 1
    for node in range(len(trees.span)):
        span = trees.span[node]
        split_count = spans.length[span] - 1
        if split_count == 0:
            continue
        pair_probs = rule_probs[trees.label[node]]
        compute_split_scales(chart, spans, span, scales)
        _compute_left_child_weights(chart, spans, span, pair_probs, scales, weights)
        outcome = sample_index(weights, split_count * nonterminal_count, uniforms[node, 0])
        split, left_label = divmod(outcome, nonterminal_count)
        left_span = spans.left[spans.first_split[span] + split]
        right_span = spans.right[spans.first_split[span] + split]
        for label in range(nonterminal_count):
            weights[label] = pair_probs[left_label * nonterminal_count + label] * chart.inside[right_span, label]
        trees.span[node + 1] = left_span
        left_node, right_node = get_children(trees, spans, node)
        trees.span[right_node] = right_span
        trees.label[left_node] = left_label
        trees.label[right_node] = sample_index(weights, nonterminal_count, uniforms[node, 1])


@inline(fastmath=FASTMATH_FLAGS)
def _compute_left_child_weights(
    chart: Chart, spans: Spans, span: int, pair_probs: np.ndarray, scales: np.ndarray, weights: np.ndarray
) -> None:
    """Set weights[split · K + B] = scale(split) · inside(B, left) · Σ_C P(A → B C) · inside(C, right)."""
    nonterminal_count = chart.inside.shape[1] - 1
    for split in range(spans.length[span] - 1):
        left_span = spans.left[spans.first_split[span] + split]
        right_span = spans.right[spans.first_split[span] + split]
        for left_label in range(nonterminal_count):
            row = pair_probs[left_label * nonterminal_count :]
            total = 0.0
            for right_label in range(nonterminal_count):
                total += row[right_label] * chart.inside[right_span, right_label]
            weight = scales[split] * chart.inside[left_span, left_label] * total
            weights[split * nonterminal_count + left_label] = weight

"""Gibbs updates of single nodes, with the rule probabilities integrated out.

Drawn probabilities give an unused rule almost no weight, so a rare word would seldom change its nonterminal. These
moves first remove the node's own rules from the counts. An update costs K, and a chart cell K³.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ubpcfg._numba import inline, jit
from ubpcfg.baselines.abstract.spans import Spans
from ubpcfg.baselines.abstract.trees import Trees, get_children, sample_index

_LEFT = 0
_RIGHT = 1


class CountTables(NamedTuple):
    """The rule counts in three layouts, so that those which differ in one label are always contiguous."""

    by_parent: np.ndarray
    """(column, K + 1)"""
    by_child: np.ndarray
    """(2, K + 1, K, K) By the child's side, the parent, the other child and the child."""
    totals: np.ndarray
    """(K + 1,) The sum of each parent's counts and pseudo-counts."""
    prior: np.ndarray
    weights: np.ndarray
    """(2 K,) A buffer for the weights of one update."""


class _NodeContext(NamedTuple):
    """All that the two rules which contain a node depend on, except for its label."""

    parent_label: int
    side: int
    sibling_label: int
    own_column: int
    """The column of the rule that rewrites the node."""


def build_count_tables(counts: csr_array, prior: np.ndarray) -> CountTables:
    nonterminal_count = counts.shape[0] - 1
    entries = counts.tocoo()
    is_binary = entries.col < nonterminal_count**2
    parents = entries.row[is_binary]
    left, right = np.divmod(entries.col[is_binary], nonterminal_count)
    by_child = np.zeros((2, nonterminal_count + 1, nonterminal_count, nonterminal_count), dtype=np.int32)
    by_child[_LEFT, parents, right, left] = entries.data[is_binary]
    by_child[_RIGHT, parents, left, right] = entries.data[is_binary]
    return CountTables(
        by_parent=entries.T.toarray(order="C"),
        by_child=by_child,
        totals=counts.sum(axis=1) + prior.sum(),
        prior=prior,
        weights=np.empty(2 * nonterminal_count),
    )


def resample_labels(trees: Trees, spans: Spans, tables: CountTables, rng: np.random.Generator) -> None:
    """Resample the label of every node but the roots. ``trees`` and ``tables`` change in place.

    The target is p(trees | words). The proposal is the full conditional p(label | all else), so it is always accepted.
    """
    _resample_all_labels(trees, spans, tables, rng.random(len(trees.span)))


def resample_brackets(trees: Trees, spans: Spans, tables: CountTables, rng: np.random.Generator) -> None:
    """Resample every inner bracket once on average. ``trees`` and ``tables`` change in place.

    The target is p(trees | words). The proposal is the full conditional over the 2 K labelled bracketings [[a b] c] and
    [a [b c]], so it is always accepted.
    """
    _resample_all_brackets(trees, spans, tables, rng.random((len(trees.span), 2)))


@jit(_nrt=False)
def _resample_all_labels(trees: Trees, spans: Spans, tables: CountTables, uniforms: np.ndarray) -> None:
    nonterminal_count = len(tables.totals) - 1
    for parent in range(len(trees.span)):
        if spans.length[trees.span[parent]] == 1:
            continue
        left, right = get_children(trees, spans, parent)
        for side, node, sibling in ((_LEFT, left, right), (_RIGHT, right, left)):
            own_column = _get_own_column(trees, spans, node, nonterminal_count)
            context = _NodeContext(trees.label[parent], side, trees.label[sibling], own_column)
            _update_counts(tables, context, trees.label[node], -1)
            _compute_label_weights(tables, context, tables.weights)
            trees.label[node] = sample_index(tables.weights, nonterminal_count, uniforms[node])
            _update_counts(tables, context, trees.label[node], 1)


@jit(_nrt=False)
def _resample_all_brackets(trees: Trees, spans: Spans, tables: CountTables, uniforms: np.ndarray) -> None:
    """Choose nodes uniformly within each tree. A systematic scan would not be reversible, since nodes move."""
    root = 0
    for utterance in spans.utterance:
        node_count = 2 * spans.length[utterance] - 1
        for step in range(root + 1, root + node_count):
            node = root + 1 + int(uniforms[step, 0] * (node_count - 1))
            if spans.length[trees.span[node]] > 1:
                parent = _find_parent(trees, spans, root, node)
                _resample_bracket(trees, spans, tables, parent, node, uniforms[step, 1])
        root += node_count


@inline
def _resample_bracket(trees: Trees, spans: Spans, tables: CountTables, parent: int, node: int, uniform: float) -> None:
    """Choose between [[a b] c] and [a [b c]], together with the label of the inner bracket, which is ``node``."""
    nonterminal_count = len(tables.totals) - 1
    was_left = node == parent + 1
    if was_left:
        a, b = get_children(trees, spans, node)
        c = get_children(trees, spans, parent)[_RIGHT]
    else:
        a = parent + 1
        b, c = get_children(trees, spans, node)
    labels = trees.label
    left_context = _NodeContext(labels[parent], _LEFT, labels[c], labels[a] * nonterminal_count + labels[b])
    right_context = _NodeContext(labels[parent], _RIGHT, labels[a], labels[b] * nonterminal_count + labels[c])
    _update_counts(tables, left_context if was_left else right_context, labels[node], -1)
    _compute_label_weights(tables, left_context, tables.weights)
    _compute_label_weights(tables, right_context, tables.weights[nonterminal_count:])
    side, label = divmod(sample_index(tables.weights, 2 * nonterminal_count, uniform), nonterminal_count)
    _update_counts(tables, right_context if side == _RIGHT else left_context, label, 1)
    # In preorder the inner bracket comes just before subtree a or just after it. Subtrees b and c do not move.
    split_after_a = spans.first_split[trees.span[parent]] + spans.length[trees.span[a]] - 1
    if side == _RIGHT:
        span = spans.right[split_after_a]
        destination = b - 1
    else:
        span = spans.left[split_after_a + spans.length[trees.span[b]]]
        destination = parent + 1
    step = 1 if destination > node else -1
    for index in range(node, destination, step):
        trees.span[index] = trees.span[index + step]
        labels[index] = labels[index + step]
    trees.span[destination] = span
    labels[destination] = label


@inline
def _find_parent(trees: Trees, spans: Spans, root: int, node: int) -> int:
    parent = root
    descendant = root
    while descendant != node:
        parent = descendant
        left, right = get_children(trees, spans, parent)
        descendant = left if node < right else right
    return parent


@inline
def _get_own_column(trees: Trees, spans: Spans, node: int, nonterminal_count: int) -> int:
    if spans.length[trees.span[node]] == 1:
        return nonterminal_count * nonterminal_count + trees.span[node]
    left, right = get_children(trees, spans, node)
    return trees.label[left] * nonterminal_count + trees.label[right]


@inline
def _get_parent_column(context: _NodeContext, label: int, nonterminal_count: int) -> int:
    if context.side == _RIGHT:
        return context.sibling_label * nonterminal_count + label
    return label * nonterminal_count + context.sibling_label


@inline
def _update_counts(tables: CountTables, context: _NodeContext, label: int, delta: int) -> None:
    """Add ``delta`` to the counts of the parent's rule and of the node's own rule, given the node's label."""
    nonterminal_count = len(tables.totals) - 1
    parent_column = _get_parent_column(context, label, nonterminal_count)
    for row, column in ((context.parent_label, parent_column), (label, context.own_column)):
        tables.by_parent[column, row] += delta
        tables.totals[row] += delta
        if column < nonterminal_count * nonterminal_count:
            left, right = divmod(column, nonterminal_count)
            tables.by_child[_LEFT, row, right, left] += delta
            tables.by_child[_RIGHT, row, left, right] += delta


@inline
def _compute_label_weights(tables: CountTables, context: _NodeContext, weights: np.ndarray) -> None:
    """Set weights[A] ∝ P(parent's rule | other rules) · P(node's rule | those and the parent's rule), given label A.

    Each is (count + pseudo-count) / (its row's total). The first denominator is the same for all labels.
    """
    nonterminal_count = len(tables.totals) - 1
    totals = tables.totals
    parent_counts = tables.by_child[context.side, context.parent_label, context.sibling_label]
    own_counts = tables.by_parent[context.own_column]
    pair_prior = tables.prior[0]
    own_prior = tables.prior[context.own_column]
    for label in range(nonterminal_count):
        weights[label] = (parent_counts[label] + pair_prior) * (own_counts[label] + own_prior) / totals[label]
    label = context.parent_label
    if label < nonterminal_count:
        # With its parent's label, the node's rule is drawn from the row to which the parent's rule has just been added.
        is_same_rule = _get_parent_column(context, label, nonterminal_count) == context.own_column
        own_weight = own_counts[label] + is_same_rule + own_prior
        weights[label] = (parent_counts[label] + pair_prior) * own_weight / (totals[label] + 1)

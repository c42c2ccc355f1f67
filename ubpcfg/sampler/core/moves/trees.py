"""The move that resamples each token's tree (Johnson, Griffiths & Goldwater 2007)."""

from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.sampler.core.interface import (
    add_tree,
    compute_inside_weights,
    compute_proposal_weight,
    draw_tree,
    remove_tree,
)
from ubpcfg.sampler.core.metropolis import accept_ratio, count_proposal
from ubpcfg.sampler.core.trees import get_proposal_index, is_same_tree, set_tree

_RESEATING_PROBABILITY = 0.25  # under a Pitman-Yor prior, that an unchanged tree is proposed with new tables


@inner
def resample_trees(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Make ⌈rate⌉ passes over the tokens. Only proposals of a different tree are counted.

    Target: p(t | the other trees), for each token's tree t.
    Proposal: q(t′), from the inside chart under the counts of the other trees.
    Ratio: p(t′) q(t) / [p(t) q(t′)], which corrects for what the chart ignores, such as reuse within one tree.

    A long tree with much reuse can have so low a q(t) that no proposal is ever accepted, however much more probable it
    is. Initial trees are often like that, so with a temperature above 0 a more probable tree is always accepted, which
    is not exact.
    """
    trees = state.trees
    for _ in range(int(np.ceil(rate))):
        for utterance in range(len(trees.token_offsets) - 1):
            token = trees.token_offsets[utterance]
            has_one_word = trees.root_indices[token + 1] - trees.root_indices[token] == 1
            if has_one_word and not state.counts.pitman_yor:
                continue
            while token < trees.token_offsets[utterance + 1]:
                token = _resample_token(state, utterance, token, acceptance_counts)


@inline
def _resample_token(state: Any, utterance: int, token: int, acceptance_counts: np.ndarray) -> int:
    """Resample a token's tree, and return the next token to resample.

    While the proposal equals the old tree and the next token has that tree too, the chart is valid for that token.
    """
    counts = state.counts
    trees = state.trees
    nodes = trees.nodes
    proposal_index = get_proposal_index(trees)
    node_count = trees.node_counts[token]
    old_probability = remove_tree(counts, nodes, trees.root_indices[token], node_count, False)
    has_trees = compute_inside_weights(counts, state.chart, utterance) > 0
    while has_trees:
        new_node_count = draw_tree(counts, state.chart, trees, utterance, token)
        changed = not is_same_tree(nodes, proposal_index, trees.root_indices[token], node_count)
        if changed or (counts.pitman_yor and counts.rng.random() < _RESEATING_PROBABILITY):
            accepted = _test_proposal(state, token, new_node_count, old_probability)
            if changed:
                count_proposal(acceptance_counts, accepted)
            return token + 1
        if counts.pitman_yor or token + 1 == trees.token_offsets[utterance + 1]:
            break
        if not is_same_tree(nodes, proposal_index, trees.root_indices[token + 1], node_count):
            break
        token += 1
    add_tree(counts, nodes, trees.root_indices[token], node_count, True)
    return token + 1


@inner
def _test_proposal(state: Any, token: int, node_count: int, old_probability: float) -> bool:
    """Count either the proposed tree or the token's old one."""
    counts = state.counts
    trees = state.trees
    nodes = trees.nodes
    proposal_index = get_proposal_index(trees)
    root_index = trees.root_indices[token]
    reverse_weight = compute_proposal_weight(counts, state.chart, nodes, root_index, trees.node_counts[token])
    forward_weight = compute_proposal_weight(counts, state.chart, nodes, proposal_index, node_count)
    new_probability = add_tree(counts, nodes, proposal_index, node_count, False)
    accepted = accept_ratio(counts.rng, (new_probability / forward_weight) * (reverse_weight / old_probability))
    if accepted or (state.controls.temperature > 0 and new_probability > old_probability):
        set_tree(trees, token, proposal_index, node_count)
        return True
    remove_tree(counts, nodes, proposal_index, node_count, True)
    add_tree(counts, nodes, root_index, trees.node_counts[token], True)
    return False

"""Resampling a block of tokens one by one, from charts in which the weights of up to two signs are biased."""

from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.sampler.core.interface import (
    add_tree,
    compute_inside_weights,
    compute_proposal_weight,
    draw_tree,
    remove_tree,
)
from ubpcfg.sampler.core.metropolis import draw_index
from ubpcfg.sampler.core.records import NODE
from ubpcfg.sampler.core.trees import get_proposal_index, set_tree
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.trie import ABSENT

MAX_BLOCK_TOKENS = 150  # a sign that fits more tokens is not biased
REVERSE, FORWARD = range(2)


class Block(NamedTuple):
    tokens: np.ndarray  # the tokens to resample, with the node counts of their old trees; the last entry is scratch
    saved_nodes: np.ndarray  # [index in `tokens`, node]: the old trees
    biases: np.ndarray  # for each of two signs, or ABSENT: its true values, and its factors by direction; 0 bans it


def allocate_block() -> Block:
    token_record = define_record(token="i4", utterance="i4", node_count="i4", had_sign="?", takes_sign="?")
    tokens = np.zeros(2 * MAX_BLOCK_TOKENS + 1, token_record)
    biases = np.zeros(2, define_record(sign="i8", scaled_base="f8", scale="f8", factors=("f8", (2,))))
    return Block(tokens, np.zeros((len(tokens), MAX_WORDS), NODE), biases)


@inline
def shuffle_block(rng: np.random.Generator, block: Block, token_count: int) -> None:
    tokens = block.tokens
    for index in range(token_count):
        other_index = draw_index(rng, index + 1)
        tokens[-1] = tokens[index]
        tokens[index] = tokens[other_index]
        tokens[other_index] = tokens[-1]


@inline
def find_block_index(block: Block, token_count: int, token: int) -> int:
    """Return the token's index among the first `token_count` of the block, or `token_count` if it is not there."""
    index = 0
    while index < token_count and block.tokens[index].token != token:
        index += 1
    return index


@inline
def set_bias(block: Block, index: int, sign: int, reverse_factor: float, forward_factor: float) -> None:
    bias = block.biases[index]
    bias.sign = sign
    bias.factors[REVERSE] = reverse_factor
    bias.factors[FORWARD] = forward_factor


@inner
def apply_biases(signs: np.ndarray, block: Block, direction: int) -> None:
    """Multiply the biased signs' weights by their factors. A sign that no tree uses is first given a P0 of 1."""
    for bias in block.biases:
        if bias.sign != ABSENT:
            sign = signs[bias.sign]
            bias.scaled_base = sign.scaled_base
            bias.scale = sign.scale
            sign.scaled_base = bias.factors[direction] * (sign.scaled_base if sign.use_count > 0 else sign.scale)
            sign.scale *= bias.factors[direction]
            sign.is_biased = True


@inner
def remove_biases(signs: np.ndarray, block: Block) -> None:
    for bias in block.biases:
        if bias.sign != ABSENT:
            signs[bias.sign].scaled_base = bias.scaled_base
            signs[bias.sign].scale = bias.scale
            signs[bias.sign].is_biased = False


@inner
def resample_block_token(state: Any, block_index: int) -> float:
    """Give a token of the block a new tree, and return the log of its factor in the acceptance ratio."""
    counts = state.counts
    trees = state.trees
    block = state.block
    entry = block.tokens[block_index]
    root_index = trees.root_indices[entry.token]
    entry.node_count = trees.node_counts[entry.token]
    ratio = 1 / remove_tree(counts, trees.nodes, root_index, entry.node_count, False)
    for offset in range(entry.node_count):
        block.saved_nodes[block_index, offset] = trees.nodes[root_index + offset]
    is_possible = True
    for direction in range(2):
        apply_biases(counts.signs, block, direction)
        total_weight = compute_inside_weights(counts, state.chart, entry.utterance)
        is_possible &= 0 < total_weight < np.inf
        if is_possible:
            if direction == FORWARD:
                node_count = draw_tree(counts, state.chart, trees, entry.utterance, entry.token)
                set_tree(trees, entry.token, get_proposal_index(trees), node_count)
            node_count = trees.node_counts[entry.token]
            weight = compute_proposal_weight(counts, state.chart, trees.nodes, root_index, node_count)
            ratio *= 1 / (weight / total_weight) if direction == FORWARD else weight / total_weight
        remove_biases(counts.signs, block)
    ratio *= add_tree(counts, trees.nodes, root_index, trees.node_counts[entry.token], False)
    return np.log(ratio) if is_possible else -np.inf


@inner
def undo_block(state: Any, token_count: int) -> None:
    """Revert `resample_block_token` for the first `token_count` tokens of the block."""
    trees = state.trees
    proposal_index = get_proposal_index(trees)
    for block_index in range(token_count - 1, -1, -1):
        entry = state.block.tokens[block_index]
        root_index = trees.root_indices[entry.token]
        remove_tree(state.counts, trees.nodes, root_index, trees.node_counts[entry.token], True)
        for offset in range(entry.node_count):
            trees.nodes[proposal_index + offset] = state.block.saved_nodes[block_index, offset]
        set_tree(trees, entry.token, proposal_index, entry.node_count)
        add_tree(state.counts, trees.nodes, root_index, entry.node_count, True)

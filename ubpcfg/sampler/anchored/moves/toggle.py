"""The move that removes a sign from all the tokens that it fits, or introduces an unused one to them all.

`t n t _` spares the grammar `t _` and `n _` only once every token uses it, so no single token shows its benefit.
"""

import math
from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.sampler.core.block import (
    MAX_BLOCK_TOKENS,
    find_block_index,
    resample_block_token,
    set_bias,
    shuffle_block,
    undo_block,
)
from ubpcfg.sampler.core.metropolis import count_proposal, draw_log_threshold, round_randomly
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.signs.trie import ABSENT

# The range of the log-uniform z: some signs suit a few of their tokens, and others all.
_MIN_MULTIPLIER = 0.5
_MAX_MULTIPLIER = 100.0
_COHESION_OFFSET = 0.03  # so that a sign without cohesion is still tried
_FULL_RATE_TOKEN_COUNT = 8  # a sign that fits fewer tokens is tried less often


def list_toggles(tables: SamplerTables) -> np.ndarray:
    """List each sign alone and with its twin, as in `fire engine` and `fire engine _`, with their proposal rates."""
    phrases = tables.phrases
    eligible = np.flatnonzero((phrases.tokens >= 2) & (phrases.tokens <= MAX_BLOCK_TOKENS))
    paired = eligible[np.isin(phrases.slot_extensions[eligible], eligible)]
    signs = np.append(eligible, paired)
    twins = np.append(np.full(len(eligible), ABSENT), phrases.slot_extensions[paired])
    token_counts = phrases.tokens[signs] + phrases.tokens[twins] * (twins != ABSENT)
    cohesion = phrases.cohesion[signs] + phrases.cohesion[twins] * (twins != ABSENT)
    toggles = np.zeros(len(signs), define_record(sign="i8", twin="i8", proposal_rate="f8"))
    toggles["sign"] = signs
    toggles["twin"] = twins
    toggles["proposal_rate"] = tables.block_move_rates[signs] * (cohesion.clip(max=1) + _COHESION_OFFSET)
    toggles["proposal_rate"] *= np.minimum((token_counts / _FULL_RATE_TOKEN_COUNT) ** 2, 1)
    return toggles


@inner
def toggle_sign(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Try each entry of `list_toggles` `rate` times its own proposal rate.

    Target: the joint posterior of the trees of the n tokens that the sign fits.
    Proposal: resample them in random order. To introduce the sign, token k sees its weight multiplied by
    1 + z (n / k − 1), as if later tokens used it already. To remove it, every token sees the weight 0.
    Ratio: ∏_k p(t′_k) q_reverse(t_k) / [p(t_k) q(t′_k)], since the reverse move visits the same states backwards.
    """
    signs = state.counts.signs
    for toggle in state.toggles:
        for _ in range(round_randomly(state.counts.rng, rate * toggle.proposal_rate)):
            is_used = signs[toggle.sign].use_count > 0
            if _have_usage(signs, toggle, is_used):
                count_proposal(acceptance_counts, _propose_toggle(state, toggle, not is_used))


@inline
def _have_usage(signs: np.ndarray, toggle: Any, is_used: bool) -> bool:
    """Return whether the sign and its twin are both used, or both unused."""
    if (signs[toggle.sign].use_count > 0) != is_used:
        return False
    return toggle.twin == ABSENT or (signs[toggle.twin].use_count > 0) == is_used


@inner
def _propose_toggle(state: Any, toggle: Any, introduce: bool) -> bool:
    rng = state.counts.rng
    token_count = _append_tokens(state, toggle.sign, 0)
    if toggle.twin != ABSENT:
        token_count = _append_tokens(state, toggle.twin, token_count)
    shuffle_block(rng, state.block, token_count)
    multiplier = _MIN_MULTIPLIER * math.exp(rng.random() * math.log(_MAX_MULTIPLIER / _MIN_MULTIPLIER))
    log_threshold = draw_log_threshold(rng)
    log_ratio = 0.0
    done_count = 0
    while done_count < token_count and log_ratio > -np.inf:
        rank = done_count + 1 if introduce else token_count - done_count
        factor = 1 + multiplier * (token_count / rank - 1)
        reverse_factor = 0.0 if introduce else factor
        forward_factor = factor if introduce else 0.0
        set_bias(state.block, 0, toggle.sign, reverse_factor, forward_factor)
        set_bias(state.block, 1, toggle.twin, reverse_factor, forward_factor)
        log_ratio += resample_block_token(state, done_count)
        done_count += 1
    if log_ratio > log_threshold and _have_usage(state.counts.signs, toggle, introduce):
        return True
    undo_block(state, done_count)
    return False


@inner
def _append_tokens(state: Any, sign: int, listed_count: int) -> int:
    """Append the tokens that the sign fits to the `listed_count` in the block, and return the new count."""
    utterances = state.phrases.types
    token_offsets = state.trees.token_offsets
    token_count = listed_count
    for utterance in utterances.values[utterances.starts[sign] : utterances.starts[sign + 1]]:
        if find_block_index(state.block, listed_count, token_offsets[utterance]) < listed_count:
            continue
        for token in range(token_offsets[utterance], token_offsets[utterance + 1]):
            state.block.tokens[token_count].token = token
            state.block.tokens[token_count].utterance = utterance
            token_count += 1
    return token_count

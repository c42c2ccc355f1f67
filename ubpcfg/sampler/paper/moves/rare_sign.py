"""The move that replaces a rare sign by another, or adds or removes one, with new trees for all the tokens concerned.

`have a look` and `_ have a look` can serve the same ten tokens with different trees, and the path from one grammar to
the other, a token at a time, leads through a grammar that bears the cost of both signs.
"""

import math
from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.sampler.core.block import find_block_index, resample_block_token, set_bias, shuffle_block, undo_block
from ubpcfg.sampler.core.metropolis import count_proposal, draw_index, draw_log_threshold, round_randomly
from ubpcfg.sampler.core.trees import has_sign
from ubpcfg.sampler.paper.replacements import SCORE_FACTOR, list_replacements, list_taking_probabilities
from ubpcfg.signs.trie import ABSENT

_UNUSED_SIGN_RATE = 0.15  # unused signs are many, so each is tried this much less often
_REQUIRED_SIGN_FACTOR = 1e6  # multiplies the weight of a sign that a tree is to use
_FULL_RATE_REPEAT_COUNT = 5  # a sign with fewer repeats comes and goes without this move
_MAX_FULL_RATE_USE_COUNT = 12  # a sign with more uses is rarely replaced


@inner
def swap_rare_sign(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Consider `rate` times as many random signs as fit two or more tokens.

    Target: the joint posterior of the trees of the tokens that use the old sign or take the new one.
    Proposal: choose the new sign and its tokens, with probability c. Resample the trees in random order, from charts
    that ban the old sign and require or ban the new one.
    Ratio: c_reverse / c · ∏ p(t′) q_reverse(t) / [p(t) q(t′)], since the reverse move visits the same states backwards.
    """
    rng = state.counts.rng
    recurring_signs = state.phrases.recurring
    for _ in range(round_randomly(rng, rate * len(recurring_signs))):
        sign = recurring_signs[draw_index(rng, len(recurring_signs))]
        probability = _get_trial_probability(state, sign)
        if not rng.random() < probability:
            continue
        old_sign = ABSENT
        new_sign = sign
        if state.counts.signs[sign].use_count > 0:
            old_sign = sign
            remainder = rng.random()
            for candidate in state.replacements.candidates[: list_replacements(state, old_sign)]:
                remainder -= candidate.probability
                if remainder < 0:
                    new_sign = candidate.sign
                    probability *= candidate.probability
                    break
            if new_sign == old_sign:
                continue
        token_count, log_probability = _choose_tokens(state, old_sign, new_sign)
        if token_count > 0:
            log_probability += math.log(probability)
            count_proposal(acceptance_counts, _propose_swap(state, token_count, old_sign, new_sign, log_probability))


@inline
def _get_trial_probability(state: Any, sign: int) -> float:
    use_count = state.counts.signs[sign].use_count
    rate = state.replacements.proposal_rates[sign]
    if use_count == 0:
        rate *= _UNUSED_SIGN_RATE * state.block_move_rates[sign]
        return rate * min((state.phrases.tokens[sign] - 1) / _FULL_RATE_REPEAT_COUNT, 1.0)
    return rate * min((use_count - 1) / _FULL_RATE_REPEAT_COUNT, 1.0, (_MAX_FULL_RATE_USE_COUNT / use_count) ** 2)


@inline
def _get_continuation_probability(old_sign: int, log_score: float) -> float:
    """A sign that replaces none is abandoned early if its score is low."""
    return math.exp(min(SCORE_FACTOR * log_score, 0.0)) if old_sign == ABSENT else 1.0


@inner
def _choose_tokens(state: Any, old_sign: int, new_sign: int) -> tuple[int, float]:
    """Fill the block. Return its token count, or 0 to abandon the proposal, and the log probability of the choice."""
    rng = state.counts.rng
    tokens = state.block.tokens
    token_count = 0
    log_probability = 0.0
    if new_sign != ABSENT:
        candidate_count, log_score = list_taking_probabilities(state, old_sign, new_sign)
        continuation_probability = _get_continuation_probability(old_sign, log_score)
        if not rng.random() < continuation_probability:
            return 0, 0.0
        log_probability = math.log(continuation_probability)
        for candidate in state.replacements.tokens[:candidate_count]:
            takes_sign = rng.random() < candidate.probability
            log_probability += math.log(candidate.probability if takes_sign else 1 - candidate.probability)
            if takes_sign:
                _set_block_token(tokens[token_count], candidate.token, candidate.utterance, True)
                token_count += 1
        if token_count < 2:
            return 0, 0.0
    if old_sign != ABSENT:
        utterances = state.phrases.types
        for utterance in utterances.values[utterances.starts[old_sign] : utterances.starts[old_sign + 1]]:
            for token in range(state.trees.token_offsets[utterance], state.trees.token_offsets[utterance + 1]):
                if has_sign(state.trees, token, old_sign):
                    index = find_block_index(state.block, token_count, token)
                    if index == token_count:
                        _set_block_token(tokens[index], token, utterance, False)
                        token_count += 1
                    tokens[index].had_sign = True
    shuffle_block(rng, state.block, token_count)
    return token_count, log_probability


@inline
def _set_block_token(entry: Any, token: int, utterance: int, takes_sign: bool) -> None:
    entry.token = token
    entry.utterance = utterance
    entry.had_sign = False
    entry.takes_sign = takes_sign


@inner
def _compute_log_reverse_probability(state: Any, token_count: int, old_sign: int, new_sign: int) -> float:
    """Return log c_reverse, once `new_sign` has replaced `old_sign`."""
    probability = _get_trial_probability(state, old_sign if new_sign == ABSENT else new_sign)
    if new_sign != ABSENT:
        old_sign_probability = 0.0
        for candidate in state.replacements.candidates[: list_replacements(state, new_sign)]:
            if candidate.sign == old_sign:
                old_sign_probability = candidate.probability
        probability *= old_sign_probability
    if old_sign == ABSENT or probability == 0:
        return np.log(probability)
    candidate_count, log_score = list_taking_probabilities(state, new_sign, old_sign)
    log_probability = np.log(probability * _get_continuation_probability(new_sign, log_score))
    taker_count = 0
    for candidate in state.replacements.tokens[:candidate_count]:
        index = find_block_index(state.block, token_count, candidate.token)
        takes_sign = index < token_count and state.block.tokens[index].had_sign
        log_probability += math.log(candidate.probability if takes_sign else 1 - candidate.probability)
        taker_count += takes_sign
    return log_probability if taker_count >= 2 else -np.inf


@inner
def _propose_swap(state: Any, token_count: int, old_sign: int, new_sign: int, log_probability: float) -> bool:
    log_threshold = draw_log_threshold(state.counts.rng)
    log_ratio = -log_probability
    done_count = 0
    while done_count < token_count and log_ratio > -np.inf:
        entry = state.block.tokens[done_count]
        set_bias(state.block, 0, old_sign, entry.had_sign * _REQUIRED_SIGN_FACTOR, 0.0)
        set_bias(state.block, 1, new_sign, 0.0, entry.takes_sign * _REQUIRED_SIGN_FACTOR)
        log_ratio += resample_block_token(state, done_count)
        if has_sign(state.trees, entry.token, new_sign) != entry.takes_sign:
            log_ratio = -np.inf
        done_count += 1
    if log_ratio > log_threshold:  # the reverse probability is at most 1, and costly to compute
        log_ratio += _compute_log_reverse_probability(state, token_count, old_sign, new_sign)
    if log_ratio > log_threshold:
        return True
    undo_block(state, done_count)
    return False

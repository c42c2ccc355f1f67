"""The choices of `swap_rare_sign`: which sign is to replace an old one, and in which tokens.

An edge's *gain* is the relative growth of a token's probability through that edge, if the edge's sign had one more use
in other tokens. An unused sign with the pseudo-count a and gains g would multiply its tokens' probability by about
a / θ · ∏ (1 + θ·g), where θ is the geometric mean of 1, 2, … up to its number of uses. Its *score* is the log of that.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.core.block import FORWARD, MAX_BLOCK_TOKENS, apply_biases, remove_biases, set_bias
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.core.trees import get_proposal_index, has_sign
from ubpcfg.sampler.paper.chart import compute_inside_weights, multiply_child_weights
from ubpcfg.sampler.paper.counts import AT_ROOT, IN_SLOT
from ubpcfg.sampler.paper.nodes import add_tree, remove_tree
from ubpcfg.signs.ragged import get_row_indices
from ubpcfg.signs.trie import ABSENT

SCORE_FACTOR = 0.6  # scores are approximate, so they are tempered by this
_TYPICAL_EDGE_COUNT = 80  # a sign whose utterances have larger forests is tried less often
_OLD_SIGN_PENALTY = 2.0  # on its score, since the other candidates' gains in further tokens are not counted
_OTHER_POSITION_SHARE = 0.03  # a rare sign stays at the root or in slots, except for this share of its uses
_MIN_GAIN = 0.3  # times θ; an edge with less makes no candidate
_BANNED_FACTOR = 1e-30  # with 0, a cell that only a banned sign derives would get no outside weight
_GEOMETRIC_MEAN_FACTOR = 0.4  # the geometric mean of 1 to n is about n / e
_MIN_TOTAL_USE_WEIGHT = 0.01  # for a number of slots that no filler has
_FIXED_POINT_STEPS = 4
_MAX_TAKING_PROBABILITY = 0.98
_MIN_EXPECTED_TAKERS = 0.01


class ReplacementWorkspace(NamedTuple):
    proposal_rates: np.ndarray  # by sign; 0 unless it is rare
    cell_probabilities: np.ndarray  # by 1 + cell: that the token's tree has it
    edge_gains: np.ndarray
    use_weights: np.ndarray  # [position, slot count]: a sign's chart weight for each use, averaged over categories
    candidates: np.ndarray  # a sign, its sums by position, and its proposal probability; the last entry stays blank
    candidate_indices: np.ndarray  # by sign: its entry in `candidates`, if it has one
    tokens: np.ndarray  # those that the new sign fits, with their gains by position and their probability of taking it


def allocate_replacement_workspace(tables: SamplerTables) -> ReplacementWorkspace:
    phrases = tables.phrases
    forests = tables.problem.forests
    forest_sizes = np.diff(forests.edges[forests.cells])
    edge_counts = np.bincount(
        get_row_indices(phrases.types.starts), forest_sizes[phrases.types.values], len(phrases.tokens)
    )
    proposal_rates = np.minimum(_TYPICAL_EDGE_COUNT * np.diff(phrases.types.starts) / np.maximum(edge_counts, 1), 1)
    pair = ("f8", (2,))
    candidate = define_record(sign="i8", gains=pair, log_scores=pair, token_counts=("i4", (2,)), probability="f8")
    return ReplacementWorkspace(
        proposal_rates=proposal_rates * (phrases.tokens >= 2) * (phrases.tokens <= MAX_BLOCK_TOKENS),
        cell_probabilities=np.zeros(np.diff(forests.cells).max() + 1),
        edge_gains=np.zeros(forest_sizes.max()),
        use_weights=np.zeros((2, len(tables.problem.base_mass))),
        candidates=np.zeros(len(phrases.recurring) + 2, candidate),
        candidate_indices=np.zeros(len(phrases.tokens), np.int32),
        tokens=np.zeros(MAX_BLOCK_TOKENS, define_record(token="i4", utterance="i4", gains=pair, probability="f8")),
    )


@inner
def list_replacements(state: Any, old_sign: int) -> int:
    """List what might serve the tokens of `old_sign`: ABSENT, itself, or an unused sign. Return their number."""
    utterances = state.phrases.types
    candidates = state.replacements.candidates
    theta = _estimate_theta(state.counts.signs[old_sign].use_count)
    candidate_count = 1
    for utterance in utterances.values[utterances.starts[old_sign] : utterances.starts[old_sign + 1]]:
        for token in range(state.trees.token_offsets[utterance], state.trees.token_offsets[utterance + 1]):
            if has_sign(state.trees, token, old_sign):
                _compute_edge_gains(state, token, utterance, old_sign, ABSENT)
                candidate_count = _add_candidate_scores(state, utterance, old_sign, theta, candidate_count)
    candidates[0].sign = ABSENT
    candidates[0].probability = math.log(state.block_move_rates[old_sign]) / SCORE_FACTOR
    max_log_score = candidates[0].probability
    for candidate in candidates[1:candidate_count]:
        is_old = candidate.sign == old_sign
        candidate.probability = -np.inf
        for position in range(2):
            if candidate.token_counts[position] >= (1 if is_old else 2):
                log_score = candidate.log_scores[position] + _estimate_log_pseudo_count(state, candidate.sign, position)
                log_score -= math.log(theta) + _OLD_SIGN_PENALTY * is_old
                candidate.probability = max(candidate.probability, log_score)
        max_log_score = max(max_log_score, candidate.probability)
    total_weight = 0.0
    for candidate in candidates[:candidate_count]:
        candidate.probability = math.exp(SCORE_FACTOR * (candidate.probability - max_log_score))
        total_weight += candidate.probability
    for candidate in candidates[:candidate_count]:
        candidate.probability /= total_weight
    return candidate_count


@inline
def _add_candidate_scores(state: Any, utterance: int, old_sign: int, theta: float, candidate_count: int) -> int:
    """Add one token's gains to the candidates' scores, and return the number of candidates, which may have grown."""
    workspace = state.replacements
    candidates = workspace.candidates
    edge_offsets = _get_edge_offsets(state, utterance)
    for edge in range(edge_offsets[0], edge_offsets[-1]):
        gain = theta * workspace.edge_gains[edge - edge_offsets[0]]
        sign = state.chart.forests.signs[edge]
        if not gain > _MIN_GAIN or workspace.proposal_rates[sign] == 0:
            continue
        if sign != old_sign and state.counts.signs[sign].use_count > 0:
            continue
        index = workspace.candidate_indices[sign]
        if not 0 < index < candidate_count or candidates[index].sign != sign:
            index = workspace.candidate_indices[sign] = candidate_count
            candidates[index] = candidates[-1]
            candidates[index].sign = sign
            candidate_count += 1
        candidates[index].gains[IN_SLOT if edge < edge_offsets[-2] else AT_ROOT] += gain
    for candidate in candidates[1:candidate_count]:
        for position in range(2):
            if candidate.gains[position] > 0:
                candidate.log_scores[position] += math.log(1 + candidate.gains[position])
                candidate.token_counts[position] += 1
                candidate.gains[position] = 0.0
    return candidate_count


@inner
def list_taking_probabilities(state: Any, old_sign: int, new_sign: int) -> tuple[int, float]:
    """List the tokens that `new_sign` fits, with the probability that each takes it.

    Return their number and the sign's score.
    """
    utterances = state.phrases.types
    workspace = state.replacements
    token_count = 0
    for utterance in utterances.values[utterances.starts[new_sign] : utterances.starts[new_sign + 1]]:
        edge_offsets = _get_edge_offsets(state, utterance)
        for token in range(state.trees.token_offsets[utterance], state.trees.token_offsets[utterance + 1]):
            _compute_edge_gains(state, token, utterance, old_sign, new_sign)
            entry = workspace.tokens[token_count]
            entry.token = token
            entry.utterance = utterance
            entry.gains[AT_ROOT] = entry.gains[IN_SLOT] = 0.0
            for edge in range(edge_offsets[0], edge_offsets[-1]):
                if state.chart.forests.signs[edge] == new_sign:
                    position = IN_SLOT if edge < edge_offsets[-2] else AT_ROOT
                    entry.gains[position] += workspace.edge_gains[edge - edge_offsets[0]]
            token_count += 1
    root_score, root_use_count = _score_position(state, token_count, new_sign, AT_ROOT)
    slot_score, slot_use_count = _score_position(state, token_count, new_sign, IN_SLOT)
    position = IN_SLOT if slot_score > root_score else AT_ROOT
    other_use_count = max((slot_use_count if position == IN_SLOT else root_use_count) - 1, 1.0)
    for entry in workspace.tokens[:token_count]:
        odds = other_use_count * (entry.gains[position] + _OTHER_POSITION_SHARE * min(entry.gains[1 - position], 1.0))
        entry.probability = _MAX_TAKING_PROBABILITY * odds / (1 + odds) + _MIN_EXPECTED_TAKERS / token_count
    return token_count, max(root_score, slot_score)


@inner
def _score_position(state: Any, token_count: int, sign: int, position: int) -> tuple[float, float]:
    """Return the sign's score at the root or in slots, and its expected number of uses there."""
    tokens = state.replacements.tokens[:token_count]
    use_count = float(token_count)
    for _ in range(_FIXED_POINT_STEPS):
        other_use_count = max(use_count - 1, 1.0)
        use_count = 0.0
        for entry in tokens:
            use_count += 1 - 1 / (1 + other_use_count * entry.gains[position])
    theta = _estimate_theta(use_count)
    log_score = _estimate_log_pseudo_count(state, sign, position) - math.log(theta)
    for entry in tokens:
        log_score += math.log(1 + theta * entry.gains[position])
    return log_score, use_count


@inner(inline="always")  # a compiled call could not return a slice
def _get_edge_offsets(state: Any, utterance: int) -> np.ndarray:
    """Return where the edges of each of the utterance's cells start, and where the last cell's end."""
    forests = state.chart.forests
    return forests.edges[forests.cells[utterance] : forests.cells[utterance + 1] + 1]


@inner
def _compute_edge_gains(state: Any, token: int, utterance: int, first_banned: int, second_banned: int) -> None:
    """Fill `edge_gains` by an inside-outside pass, with the token's tree uncounted and two signs banned."""
    counts = state.counts
    chart = state.chart
    workspace = state.replacements
    nodes = state.trees.nodes
    root_index = state.trees.root_indices[token]
    node_count = state.trees.node_counts[token]
    scratch_index = get_proposal_index(state.trees)
    for offset in range(node_count):  # an undo may still need the nodes' `opens`
        nodes[scratch_index + offset].opens = nodes[root_index + offset].opens
    remove_tree(counts, nodes, root_index, node_count, False)
    set_bias(state.block, 0, first_banned, _BANNED_FACTOR, _BANNED_FACTOR)
    set_bias(state.block, 1, second_banned, _BANNED_FACTOR, _BANNED_FACTOR)
    apply_biases(counts.signs, state.block, FORWARD)
    compute_inside_weights(counts, chart, utterance)
    remove_biases(counts.signs, state.block)
    _update_use_weights(state)
    edge_offsets = _get_edge_offsets(state, utterance)
    root_cell = len(edge_offsets) - 2
    for cell in range(root_cell + 1):
        workspace.cell_probabilities[cell + 1] = cell == root_cell
    for cell in range(root_cell, -1, -1):
        inside_weight = chart.inside_weights[cell + 1]
        outside_weight = workspace.cell_probabilities[cell + 1] / inside_weight if inside_weight > 0 else 0.0
        use_weights = workspace.use_weights[AT_ROOT if cell == root_cell else IN_SLOT]
        for edge in range(edge_offsets[cell], edge_offsets[cell + 1]):
            sign = counts.signs[chart.forests.signs[edge]]
            use_weight = use_weights[sign.slot_count] * sign.scale
            offset = edge - edge_offsets[0]
            workspace.edge_gains[offset] = outside_weight * use_weight * multiply_child_weights(chart, edge)
            for slot in range(sign.slot_count):
                child = chart.forests.children[edge, slot]
                workspace.cell_probabilities[child + 1] += chart.edge_weights[offset] * outside_weight
    add_tree(counts, nodes, root_index, node_count, True)
    for offset in range(node_count):
        nodes[root_index + offset].opens = nodes[scratch_index + offset].opens


@inline
def _update_use_weights(state: Any) -> None:
    counts = state.counts
    use_weights = state.replacements.use_weights
    for slot_count in range(use_weights.shape[1]):
        total_weight = 0.0
        customer_count = 1
        for category in range(1, counts.allocation[0].category_limit):
            restaurant = counts.restaurants[category, slot_count]
            total_weight += restaurant.customer_count * state.chart.customer_weights[category, slot_count]
            customer_count += restaurant.customer_count
        use_weights[AT_ROOT, slot_count] = state.chart.customer_weights[ROOT, slot_count]
        use_weights[IN_SLOT, slot_count] = max(total_weight, _MIN_TOTAL_USE_WEIGHT) / customer_count


@inline
def _estimate_theta(use_count: float) -> float:
    return max(1.0, _GEOMETRIC_MEAN_FACTOR * use_count)


@inner
def _estimate_log_pseudo_count(state: Any, sign: int, position: int) -> float:
    slot_count = state.counts.signs[sign].slot_count
    ratio = state.chart.base_weights[position, slot_count] / state.replacements.use_weights[position, slot_count]
    return state.counts.log_base[sign] + math.log(ratio)

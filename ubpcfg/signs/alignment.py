"""Candidate signs by recursive alignment.

A target is aligned with every other utterance, its partners, by every set of its positions that forms a longest common
subsequence. Runs of unshared words become slots. They are also concrete signs themselves, and further targets.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner, jit
from ubpcfg._numba.records import define_record
from ubpcfg.signs.limits import (
    BUDGET_MULTIPLE,
    MAX_ALIGNMENT_STEPS,
    MAX_SHORT_WORDS,
    MAX_WORDS,
    MIN_OPERATION_BUDGET,
    AmbiguityError,
    BudgetError,
)
from ubpcfg.signs.ragged import Ragged, get_row_indices, group_by_key, pack_rows
from ubpcfg.signs.trie import (
    ABSENT,
    ROOT_NODE,
    SLOT,
    Trie,
    allocate_trie,
    double_capacity,
    hash_integer,
    insert_child,
    insert_prefix,
    write_prefix,
)

_LONG_UTTERANCE_WORDS = 60  # shorter utterances rarely exceed the limit on analyses
_BUDGET_SLACK = 0.2  # the share of the budget by which the first long utterances may exceed their own shares
_OPERATIONS_PER_STEP = 10  # a search step takes as long as so many table cells
_INFINITE_SLOTS = 1000  # more slots than any alignment needs
_TABLE_SIZE = MAX_WORDS + 2  # every position, the end, and one past it
_INITIAL_TRIE_CAPACITY = 1 << 18  # enough for a sample of about 10,000 utterances
_VISITED_SET_SIZE = 1 << 18
_MAX_PROBES = 8
_POSITION_RADIX = 256  # above any position, so that a node and a position make one key

# Values of a trie node's `sign`. A target is a candidate too.
_CANDIDATE = 0
_TARGET = 1

# Negative results of the compiled functions.
_TRIE_FULL = -1
_STEP_LIMIT_EXCEEDED = -2
_BUDGET_EXCEEDED = -3

# Columns of a hash set. An entry with an earlier generation is empty, so the set is cleared in constant time.
_KEY = 0
_GENERATION = 1

# The last axis of `_SearchWorkspace.min_slots`.
_AFTER_WORD = 0
_INSIDE_SLOT = 1

# Columns of `_SearchWorkspace.stack`.
_TARGET_POSITION = 0
_PARTNER_POSITION = 1
_NODE = 2
_SLOT_COUNT = 3

_COUNTERS = define_record(
    target="i8",  # the generation of the current target
    search="i8",  # the generation of the current pair of a target and a partner
    steps="i8",  # search steps spent on the current utterance
    operations="i8",  # words of partners read, table cells filled and search steps, for all utterances
    operation_limit="i8",
    pending="i8",  # the length of `pending_targets`
    utterance="i8",  # the index of the current utterance
)


class _PartnerIndex(NamedTuple):
    """The utterances, indexed by word, and the workspace for finding those that share words with a target."""

    utterances: Ragged
    postings: Ragged  # by word: the utterance of each of its occurrences
    shared_counts: np.ndarray  # by utterance: the number of its words that are in the target
    is_in_target: np.ndarray  # by word
    projection: np.ndarray  # the words of one partner that are in the target
    seen_projections: np.ndarray  # a hash set


class _SearchWorkspace(NamedTuple):
    """The first three tables are by (i, j), for the target from word i against the partner from word j."""

    lcs_lengths: np.ndarray  # the length of the longest common subsequence
    next_positions: np.ndarray  # the partner's position after its next match for word i, or 0 if that is not optimal
    min_slots: np.ndarray  # the fewest further slots that complete an alignment
    stack: np.ndarray
    visited: np.ndarray  # a hash set of (trie node, i)
    run_generations: np.ndarray  # by (start, end): the last target for which that run was inserted
    pending_targets: np.ndarray  # a stack of trie nodes
    counters: np.ndarray  # one record


def find_candidate_signs(
    utterances: Sequence[tuple[int, ...]],
    counts: np.ndarray,
    max_slots: int,
    on_long_utterance: Callable[[int, Trie], None] | None = None,
) -> list[tuple[int, ...]]:
    """Align distinct utterances with each other.

    Parameters
    ----------
    utterances : sequence of tuple of int
        The distinct utterances, as word indices. Those of over `MAX_SHORT_WORDS` words come last.
    counts : numpy.ndarray
        The number of tokens of each. An utterance with several is its own partner.
    max_slots : int
        The most slots in a sign.
    on_long_utterance : callable, optional
        Called after each long utterance is aligned, with its index and the signs found so far.

    Returns
    -------
    list of tuple of int
        The candidate signs, as word indices and SLOT.
    """
    partners = _index_partners(pack_rows(utterances))
    workspace = _allocate_workspace()
    trie = allocate_trie(_INITIAL_TRIE_CAPACITY)
    target = np.zeros(_TABLE_SIZE, np.int32)
    counters = workspace.counters[0]

    def align_until(end_index: int, operation_limit: float) -> None:
        nonlocal trie
        counters.operation_limit = operation_limit
        batch_counts = counts[:end_index]
        while (status := _align_utterances(partners, batch_counts, workspace, trie, target, max_slots)) == _TRIE_FULL:
            trie = double_capacity(trie)
        if status == _STEP_LIMIT_EXCEEDED:
            raise AmbiguityError(int(counters.utterance))
        if status == _BUDGET_EXCEEDED:
            raise BudgetError

    lengths = np.diff(partners.utterances.starts)
    short_count = int(np.count_nonzero(lengths <= MAX_SHORT_WORDS))
    align_until(short_count, np.iinfo(np.int64).max)
    short_cost = int(counters.operations)
    budget = max(MIN_OPERATION_BUDGET, BUDGET_MULTIPLE * short_cost)
    # Each long utterance has a share of the budget, so that many of them are refused at the first few.
    predicted_costs = np.cumsum(lengths[short_count:].astype(float) ** 3)
    for index, predicted_cost in enumerate(predicted_costs, short_count):
        align_until(index + 1, short_cost + budget * min(predicted_cost / predicted_costs[-1] + _BUDGET_SLACK, 1))
        if on_long_utterance and lengths[index] > _LONG_UTTERANCE_WORDS:
            on_long_utterance(index, trie)
    return _list_candidates(trie)


def _index_partners(utterances: Ragged) -> _PartnerIndex:
    vocabulary_size = int(utterances.values.max()) + 1
    utterance_count = len(utterances.starts) - 1
    bucket_count = 1 << (4 * utterance_count).bit_length()  # a load factor under a quarter
    return _PartnerIndex(
        utterances=utterances,
        postings=group_by_key(utterances.values, get_row_indices(utterances.starts), vocabulary_size),
        shared_counts=np.zeros(utterance_count, np.int16),
        is_in_target=np.zeros(vocabulary_size, np.bool_),
        projection=np.zeros(_TABLE_SIZE, np.int32),
        seen_projections=np.zeros((bucket_count, 2), np.int64),
    )


def _allocate_workspace() -> _SearchWorkspace:
    shape = (_TABLE_SIZE, _TABLE_SIZE)
    return _SearchWorkspace(
        lcs_lengths=np.zeros(shape, np.int16),
        next_positions=np.zeros(shape, np.int16),
        min_slots=np.zeros((*shape, 2), np.int16),
        stack=np.zeros((_TABLE_SIZE**2, 4), np.int32),
        visited=np.zeros((_VISITED_SET_SIZE, 2), np.int64),
        run_generations=np.zeros(shape, np.int64),
        pending_targets=np.zeros(_TABLE_SIZE**2, np.int32),
        counters=np.zeros(1, _COUNTERS),
    )


def _list_candidates(trie: Trie) -> list[tuple[int, ...]]:
    nodes = trie.nodes[1 : trie.node_count[0]]
    prefixes: list[tuple[int, ...]] = [()]
    for parent, symbol in zip(nodes["parent"].tolist(), nodes["symbol"].tolist(), strict=True):
        prefixes.append((*prefixes[parent], symbol))
    return [prefixes[node + 1] for node in np.flatnonzero(nodes["sign"] != ABSENT).tolist()]


@jit(_nrt=False)
def _align_utterances(
    partners: _PartnerIndex,
    counts: np.ndarray,
    workspace: _SearchWorkspace,
    trie: Trie,
    target: np.ndarray,
    max_slots: int,
) -> int:
    """Align each utterance and then its runs. After _TRIE_FULL, a call with a larger trie resumes."""
    counters = workspace.counters[0]
    utterances = partners.utterances
    while counters.utterance < len(counts):
        words = utterances.values[utterances.starts[counters.utterance] : utterances.starts[counters.utterance + 1]]
        excluded_partner = counters.utterance if counts[counters.utterance] == 1 else ABSENT
        counters.steps = 0
        status = _align_target(partners, workspace, trie, words, excluded_partner, max_slots)
        while status >= 0 and counters.pending > 0:
            if counters.operations > counters.operation_limit:
                return _BUDGET_EXCEEDED
            counters.pending -= 1
            run_node = workspace.pending_targets[counters.pending]
            length = write_prefix(trie, run_node, target)
            status = _align_target(partners, workspace, trie, target[:length], ABSENT, max_slots)
            if status == _TRIE_FULL:
                workspace.pending_targets[counters.pending] = run_node
                counters.pending += 1
        if status < 0:
            return status
        counters.utterance += 1
    return 0


@inner
def _align_target(
    partners: _PartnerIndex,
    workspace: _SearchWorkspace,
    trie: Trie,
    target: np.ndarray,
    excluded_partner: int,
    max_slots: int,
) -> int:
    """Align the target with each distinct projection of a partner onto its words.

    Return the number of signs, or a negative status.
    """
    counters = workspace.counters[0]
    counters.target += 1
    postings = partners.postings
    _count_shared_words(partners, target)
    if excluded_partner != ABSENT:
        partners.shared_counts[excluded_partner] = 0
    result = 0
    for word in target:
        # All partners that share only this word have the same projection, so only the first is aligned.
        has_seen_single_word = False
        for partner in postings.values[postings.starts[word] : postings.starts[word + 1]]:
            shared_count = partners.shared_counts[partner]
            partners.shared_counts[partner] = 0  # also after a failure, for the next target
            if shared_count <= has_seen_single_word or result < 0:
                continue
            has_seen_single_word |= shared_count == 1
            projection = partners.projection[: _project_partner(partners, partner)]
            counters.operations += partners.utterances.starts[partner + 1] - partners.utterances.starts[partner]
            if _add_to_set(partners.seen_projections, _hash_words(projection), counters.target):
                counters.operations += len(target) * (len(projection) + 1)
                _compute_tables(workspace, target, projection)
                status = _insert_alignments(workspace, trie, target, max_slots)
                result = status if status < 0 else result + status
    for word in target:
        partners.is_in_target[word] = False
    if result == 0:
        if _is_full(trie):
            return _TRIE_FULL
        _mark_candidate(trie, insert_prefix(trie, target))
    return result


@inline
def _count_shared_words(partners: _PartnerIndex, target: np.ndarray) -> None:
    postings = partners.postings
    for word in target:
        if not partners.is_in_target[word]:
            partners.is_in_target[word] = True
            for partner in postings.values[postings.starts[word] : postings.starts[word + 1]]:
                partners.shared_counts[partner] += 1


@inline
def _project_partner(partners: _PartnerIndex, partner: int) -> int:
    """Write the partner's words that are in the target to `partners.projection`, and return their number."""
    utterances = partners.utterances
    length = 0
    for word in utterances.values[utterances.starts[partner] : utterances.starts[partner + 1]]:
        partners.projection[length] = word
        length += partners.is_in_target[word]  # avoids an unpredictable branch
    return length


@inline
def _hash_words(words: np.ndarray) -> int:
    key = 0
    for word in words:
        key = hash_integer(key + word + 1)
    return key


@inline
def _add_to_set(hash_set: np.ndarray, key: int, generation: int) -> bool:
    """Add a key, and return whether it is new. A full set drops keys, which costs time but changes no result."""
    for probe in range(_MAX_PROBES):
        entry = hash_set[(key + probe) & (len(hash_set) - 1)]
        if entry[_GENERATION] != generation:
            entry[_KEY] = key
            entry[_GENERATION] = generation
            return True
        if entry[_KEY] == key:
            return False
    return True


@inline
def _compute_tables(workspace: _SearchWorkspace, target: np.ndarray, partner: np.ndarray) -> None:
    """Compute the dynamic programming tables, with which every branch of the search ends in an alignment."""
    lcs_lengths = workspace.lcs_lengths
    next_positions = workspace.next_positions
    min_slots = workspace.min_slots
    for j in range(len(partner) + 1):
        lcs_lengths[len(target), j] = 0
        min_slots[len(target), j, _AFTER_WORD] = 0
        min_slots[len(target), j, _INSIDE_SLOT] = 0
    for i in range(len(target) - 1, -1, -1):
        after_match = 0
        for j in range(len(partner), -1, -1):
            if j < len(partner) and partner[j] == target[i]:
                after_match = j + 1
            length_if_matched = lcs_lengths[i + 1, after_match] + 1 if after_match else 0
            lcs_lengths[i, j] = max(length_if_matched, lcs_lengths[i + 1, j])
            next_positions[i, j] = after_match if length_if_matched == lcs_lengths[i, j] else 0
            slots_if_matched = min_slots[i + 1, after_match, _AFTER_WORD] if next_positions[i, j] else _INFINITE_SLOTS
            can_skip = lcs_lengths[i + 1, j] == lcs_lengths[i, j]
            slots_if_skipped = min_slots[i + 1, j, _INSIDE_SLOT] if can_skip else _INFINITE_SLOTS
            min_slots[i, j, _AFTER_WORD] = min(slots_if_matched, slots_if_skipped + 1)
            min_slots[i, j, _INSIDE_SLOT] = min(slots_if_matched, slots_if_skipped)


@inline
def _insert_alignments(workspace: _SearchWorkspace, trie: Trie, target: np.ndarray, max_slots: int) -> int:
    """Insert the sign and the runs of every alignment with at most `max_slots`, by depth-first search.

    Return the number of signs, or a negative status.
    """
    counters = workspace.counters[0]
    stack = workspace.stack
    counters.search += 1
    _write_state(stack, 0, 0, 0, ROOT_NODE, 0)
    depth = 1
    sign_count = 0
    while depth > 0:
        depth -= 1
        i = stack[depth, _TARGET_POSITION]
        j = stack[depth, _PARTNER_POSITION]
        node = stack[depth, _NODE]
        previous_slot_count = stack[depth, _SLOT_COUNT]
        counters.steps += 1
        counters.operations += _OPERATIONS_PER_STEP
        if counters.steps > MAX_ALIGNMENT_STEPS:
            return _STEP_LIMIT_EXCEEDED
        if i == len(target):
            _mark_candidate(trie, node)
            sign_count += 1
            continue
        for end in range(i, len(target) + 1):  # words i to end - 1 become a slot, and word `end` is shared
            has_slot = end > i
            has_shared_word = end < len(target)
            slot_count = previous_slot_count + has_slot
            if slot_count > max_slots or workspace.lcs_lengths[end, j] < workspace.lcs_lengths[i, j]:
                break
            next_j = workspace.next_positions[end, j] if has_shared_word else 0
            if has_shared_word and (
                next_j == 0 or slot_count + workspace.min_slots[end + 1, next_j, _AFTER_WORD] > max_slots
            ):
                continue
            if _is_full(trie):
                return _TRIE_FULL
            next_node = node
            if has_slot:
                next_node = insert_child(trie, next_node, SLOT)
                _insert_run(workspace, trie, target, i, end)
            if has_shared_word:
                next_node = insert_child(trie, next_node, target[end])
            # With fewer than two slots, the node and the position determine the path, so no state is reached twice.
            if slot_count < 2 or _add_to_set(
                workspace.visited, hash_integer(next_node * _POSITION_RADIX + end), counters.search
            ):
                _write_state(stack, depth, min(end + 1, len(target)), next_j, next_node, slot_count)
                depth += 1
    return sign_count


@inline
def _write_state(stack: np.ndarray, depth: int, i: int, j: int, node: int, slot_count: int) -> None:
    stack[depth, _TARGET_POSITION] = i
    stack[depth, _PARTNER_POSITION] = j
    stack[depth, _NODE] = node
    stack[depth, _SLOT_COUNT] = slot_count


@inline
def _insert_run(workspace: _SearchWorkspace, trie: Trie, target: np.ndarray, start: int, end: int) -> None:
    """Insert a run of unshared words as a concrete sign and, if it has several words, as a pending target."""
    counters = workspace.counters[0]
    if workspace.run_generations[start, end] == counters.target:
        return
    workspace.run_generations[start, end] = counters.target
    node = insert_prefix(trie, target[start:end])
    if end - start > 1 and trie.nodes[node].sign != _TARGET:
        workspace.pending_targets[counters.pending] = node
        counters.pending += 1
    trie.nodes[node].sign = _TARGET


@inline
def _mark_candidate(trie: Trie, node: int) -> None:
    trie.nodes[node].sign = max(trie.nodes[node].sign, _CANDIDATE)


@inline
def _is_full(trie: Trie) -> bool:
    """Return whether one more step, which adds at most a run, a slot and a word, could exceed the capacity."""
    return trie.node_count[0] + MAX_WORDS + 2 > len(trie.nodes)

"""The move that lets small categories appear, grow and vanish quickly.

Under plain Gibbs sampling a category's size follows a random walk whose speed falls with that size, so the number of
categories rarely changes. Here each category in turn is the focus of many steps, and a small category of the most.
"""

import math
from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.sampler.core.metropolis import accept_log_ratio, count_proposal, draw_index
from ubpcfg.sampler.paper.counts import count_used_categories
from ubpcfg.sampler.paper.moves.concentrations import propose_concentration
from ubpcfg.sampler.paper.seating import add_table, get_table_count, remove_table

# r(m) has a peak for small categories, and a higher one for the rare excursions to a middle size, which are slow.
_SMALL_TABLE_COUNT = 30
_SIZE_OFFSET = 3  # so that an empty category gets some steps
_MIDDLE_TABLE_COUNT = 300
_MIDDLE_RATE = 60.0  # divided by the squared number of other categories, among which many sizes are stable
_FULL_RATE_TABLE_COUNT = 1000  # with fewer tables in all, a middle size is that of a stable category
_MAX_DURATION = 4000  # a corpus with more tables than this needs no more steps
_NEGLIGIBLE_BETA = 0.001  # an empty category with less of β gets proportionally fewer steps
_CONCENTRATION_STEP_PROBABILITY = 0.04


@inner
def transfer_tables(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Give each category steps at a Poisson rate r(m), m being its number of tables, for a time proportional to `rate`.

    Target: the joint posterior of the tables' categories and the categories' concentrations α.
    Proposal: move a random table in, or move a random member to the category of a random table, or change an α.
    Ratio, for moving a table in from a source category: p′ / p · m′_source / m′ · r(m′) / r(m).
    """
    counts = state.counts
    table_counts = state.seating.category_table_counts
    if get_table_count(state.seating) == 0 or len(counts.beta) == 2:
        return
    for focus in range(1, len(counts.beta)):
        remaining_time = rate * min(get_table_count(state.seating), _MAX_DURATION)
        has_member_list = table_counts[focus] == 0
        # No step empties or founds another category, so this is constant while the focus is.
        other_category_count = max(count_used_categories(counts) - (counts.category_sizes[focus] > 0), 1)
        while True:
            step_rate = _get_step_rate(state, focus, table_counts[focus], other_category_count)
            remaining_time -= counts.rng.standard_exponential() / step_rate
            if not remaining_time > 0:
                break
            if not has_member_list:
                _list_members(state, focus)
                has_member_list = True
            if not state.learns_concentrations or counts.rng.random() > _CONCENTRATION_STEP_PROBABILITY:
                _propose_transfer(state, focus, other_category_count, acceptance_counts)
            else:
                other = state.seating.tables[draw_index(counts.rng, get_table_count(state.seating))].category
                propose_concentration(state, focus if counts.rng.random() < 0.5 else other)


@inline
def _get_step_rate(state: Any, category: int, table_count: int, other_category_count: int) -> float:
    """Return r(m). It peaks at the sizes that are least probable, and so slowest to cross."""
    small_ratio = (table_count + _SIZE_OFFSET) / _SMALL_TABLE_COUNT
    rate = small_ratio / (1 + small_ratio**2) ** 2
    if table_count == 0:
        return rate * min(state.counts.beta[category] / _NEGLIGIBLE_BETA, 1.0)
    middle_ratio = table_count / _MIDDLE_TABLE_COUNT
    middle_rate = _MIDDLE_RATE * min(get_table_count(state.seating) / _FULL_RATE_TABLE_COUNT, 1.0) ** 2
    return rate + middle_rate / other_category_count**2 * middle_ratio**2 / (1 + middle_ratio**8)


@inline
def _list_members(state: Any, focus: int) -> None:
    member_count = 0
    for table_index, table in enumerate(state.seating.tables[: get_table_count(state.seating)]):
        if table.category == focus:
            state.members[member_count] = table_index
            member_count += 1


@inline
def _propose_transfer(state: Any, focus: int, other_category_count: int, acceptance_counts: np.ndarray) -> None:
    rng = state.counts.rng
    seating = state.seating
    member_count = seating.category_table_counts[focus]
    table_index = draw_index(rng, get_table_count(seating))
    other = seating.tables[table_index].category
    other_count = seating.category_table_counts[other]
    if other == focus:
        return
    step_rate = _get_step_rate(state, focus, member_count, other_category_count)
    if rng.random() < 0.5:
        if other_count == 1:  # no table could move back
            return
        ratio = (other_count - 1) / (member_count + 1)
        ratio *= _get_step_rate(state, focus, member_count + 1, other_category_count) / step_rate
        accepted = _try_moving_table(state, seating.tables[table_index], focus, ratio)
        if accepted:
            state.members[member_count] = table_index
    else:
        if member_count == 0:
            return
        member_index = draw_index(rng, member_count)
        ratio = member_count / other_count
        ratio *= _get_step_rate(state, focus, member_count - 1, other_category_count) / step_rate
        accepted = _try_moving_table(state, seating.tables[state.members[member_index]], other, ratio)
        if accepted:
            state.members[member_index] = state.members[member_count - 1]
    count_proposal(acceptance_counts, accepted)


@inner
def _try_moving_table(state: Any, table: Any, target: int, proposal_ratio: float) -> bool:
    counts = state.counts
    nodes = state.trees.nodes
    source = table.category
    log_ratio = math.log(proposal_ratio) - remove_table(counts, nodes, state.seating, table)
    log_ratio += add_table(counts, nodes, state.seating, table, target)
    if accept_log_ratio(counts.rng, log_ratio):
        return True
    remove_table(counts, nodes, state.seating, table)
    add_table(counts, nodes, state.seating, table, source)
    return False

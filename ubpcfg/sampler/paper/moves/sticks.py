"""The move that resamples the category weights β."""

from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.core.metropolis import accept_ratio, count_proposal
from ubpcfg.sampler.paper.counts import PaperCounts
from ubpcfg.sampler.paper.seating import draw_table_count


@inner
def resample_sticks(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Draw each category's number of tables m_k in the restaurants of π, and then β, from their conditionals.

    With free categories: (β of those in use, the rest) ~ Dirichlet(m, 1), and the rest is broken as in the prior.
    With a fixed number: v_j ~ Beta(1 + m_j, 1 + Σ_{i>j} m_i), after Gibbs steps that swap neighbours in the order of
    the sticks. Those steps are the ones counted.
    """
    counts = state.counts
    if len(counts.beta) == 2:
        return
    table_counts = counts.category_weights
    for category in range(len(table_counts)):
        table_counts[category] = 0
    for row in counts.context_counts[: counts.allocation[0].row_count]:
        for category in range(1, counts.allocation[0].category_limit):
            table_counts[category] += draw_table_count(counts.rng, row[category], counts.beta[category])
    if state.free_categories:
        _draw_free_weights(counts, table_counts)
    else:
        _swap_sticks(counts.rng, state.stick_order, table_counts, acceptance_counts)
        _draw_fixed_weights(counts, state.stick_order, table_counts)
    update_category_tails(counts)


@inner
def update_category_tails(counts: PaperCounts) -> None:
    """Compute `beta_tails`, and lower `category_limit` as far as possible."""
    for category in range(len(counts.beta) - 1, ROOT, -1):
        counts.beta_tails[category] = counts.beta_tails[category + 1] + counts.beta[category]
    allocation = counts.allocation[0]
    while allocation.category_limit > 1 and counts.category_sizes[allocation.category_limit - 1] == 0:
        allocation.category_limit -= 1


@inline
def _draw_free_weights(counts: PaperCounts, table_counts: np.ndarray) -> None:
    beta = counts.beta
    remainder = counts.rng.standard_exponential()
    last_empty_category = ROOT
    for category in range(1, len(beta)):
        if table_counts[category] > 0:
            beta[category] = counts.rng.standard_gamma(table_counts[category])
        else:
            next_remainder = remainder * counts.rng.random()
            beta[category] = remainder - next_remainder
            remainder = next_remainder
            last_empty_category = category
    beta[last_empty_category] += remainder
    total = beta.sum()
    for category in range(len(beta)):
        beta[category] /= total


@inline
def _draw_fixed_weights(counts: PaperCounts, stick_order: np.ndarray, table_counts: np.ndarray) -> None:
    later_count = table_counts.sum()
    remainder = 1.0
    for category in stick_order[:-1]:
        later_count -= table_counts[category]
        own_gamma = counts.rng.standard_gamma(1.0 + table_counts[category])
        later_gamma = counts.rng.standard_gamma(1.0 + later_count)
        counts.beta[category] = remainder * own_gamma / (own_gamma + later_gamma)
        remainder *= later_gamma / (own_gamma + later_gamma)
    counts.beta[stick_order[-1]] = remainder


@inline
def _swap_sticks(
    rng: np.random.Generator, stick_order: np.ndarray, table_counts: np.ndarray, acceptance_counts: np.ndarray
) -> None:
    """With β integrated out, p(order) ∝ ∏_{j<K} 1 / (1 + Σ_{i≥j} m_i)."""
    later_count = 0.0
    for index in range(len(stick_order) - 1, 0, -1):
        first = stick_order[index - 1]
        second = stick_order[index]
        odds = 1.0
        if index < len(stick_order) - 1:
            odds = (1 + later_count + table_counts[second]) / (1 + later_count + table_counts[first])
        accepted = accept_ratio(rng, odds / (1 + odds))
        count_proposal(acceptance_counts, accepted)
        if accepted:
            stick_order[index - 1] = second
            stick_order[index] = first
        later_count += table_counts[stick_order[index]]

"""The move that learns each category's concentration."""

import math
from typing import Any

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.sampler.core.metropolis import accept_log_ratio, count_proposal, round_randomly
from ubpcfg.sampler.core.restaurant import compute_log_restaurants
from ubpcfg.sampler.paper.counts import set_concentration

_STEP_FACTOR = 2.4  # times the target's standard deviation: the best step of a random walk in one dimension


@inner
def resample_concentrations(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Make `rate` proposals for each category in use, the root included. An empty one is drawn from the prior.

    Target: p(α) · ∏ α^T Γ(α) / Γ(α + N), or its Pitman-Yor form, given the tables.
    Proposal: a normal step of log α, whose size depends on N and T alone.
    Ratio: that of the targets.
    """
    if not state.learns_concentrations:
        return
    counts = state.counts
    for category in range(len(counts.beta)):
        if counts.category_sizes[category] == 0:
            gamma = counts.rng.standard_gamma(_get_prior_shape(state))
            set_concentration(counts, category, _get_prior_rate(state) / gamma)
            continue
        for _ in range(round_randomly(counts.rng, rate)):
            count_proposal(acceptance_counts, propose_concentration(state, category))


@inline
def _get_prior_shape(state: Any) -> float:
    return state.hyperprior.parameters[0, 0]


@inline
def _get_prior_rate(state: Any) -> float:
    return state.hyperprior.parameters[0, 1]


@inner
def propose_concentration(state: Any, category: int) -> bool:
    counts = state.counts
    precision = _get_prior_shape(state)  # about that of log α under the target
    for restaurant in counts.restaurants[category]:
        if restaurant.customer_count > 0:
            precision += 0.5 * restaurant.table_count * (1 - restaurant.table_count / restaurant.customer_count)
    old_value = counts.concentrations[category]
    new_value = old_value * math.exp(counts.rng.standard_normal() * _STEP_FACTOR / math.sqrt(precision))
    log_ratio = -_compute_log_target(state, category)
    set_concentration(counts, category, new_value)
    if accept_log_ratio(counts.rng, log_ratio + _compute_log_target(state, category)):
        return True
    set_concentration(counts, category, old_value)
    return False


@inner
def _compute_log_target(state: Any, category: int) -> float:
    """Return the log density of log α, up to a constant."""
    concentration = state.counts.concentrations[category]
    log_prior = -_get_prior_shape(state) * math.log(concentration) - _get_prior_rate(state) / concentration
    return log_prior + compute_log_restaurants(state.counts.restaurants[category])

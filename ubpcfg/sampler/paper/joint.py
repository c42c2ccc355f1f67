"""log p(trees | β, α), with σ, Φ and π integrated out. Under a Pitman-Yor prior it includes the numbers of tables."""

import math

from ubpcfg._numba import inline, inner
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.core import interface
from ubpcfg.sampler.core.restaurant import compute_log_restaurants, compute_log_rising
from ubpcfg.sampler.core.stirling import get_log_stirling, set_stirling_discount
from ubpcfg.sampler.paper.counts import CATEGORY_LEVEL, SHARED_LEVEL, PaperCounts


@inner
def compute_log_joint(counts: PaperCounts) -> float:
    limit = counts.allocation[0].category_limit
    log_probability = compute_log_level(counts, CATEGORY_LEVEL)
    if counts.pitman_yor:
        log_probability += compute_log_level(counts, SHARED_LEVEL)
    for category in range(limit):
        log_probability -= compute_log_rising(counts.sigma_size, counts.category_sizes[category])
        for restaurant in counts.restaurants[category]:
            log_probability += compute_log_rising(1.0, restaurant.customer_count)
    for row in counts.context_counts[: counts.allocation[0].row_count]:
        log_probability -= compute_log_rising(1.0, row[ROOT])
        for category in range(1, limit):
            log_probability += compute_log_rising(counts.beta[category], row[category])
    return log_probability


@interface.compute_log_level.register(PaperCounts)
@inner
def compute_log_level(counts: PaperCounts, level: int) -> float:
    if level == SHARED_LEVEL:
        return _compute_log_shared_level(counts)
    log_probability = 0.0
    for category in range(counts.allocation[0].category_limit):
        log_probability += compute_log_restaurants(counts.restaurants[category])
    for dish in counts.dishes[: counts.allocation[0].dish_count]:
        if dish.customer_count == 0:
            continue
        if counts.pitman_yor:
            log_probability += get_log_stirling(counts.stirling, level, dish.customer_count, dish.table_count)
            continue
        sign = counts.signs[dish.sign]
        concentration = counts.restaurants[dish.category, sign.slot_count].concentration
        # The pseudo-count may underflow, so the first customer's factor is added as a log.
        log_probability += math.log(concentration) + counts.log_base[dish.sign]
        pseudo_count = concentration * sign.scaled_base / sign.scale
        log_probability += compute_log_rising(1 + pseudo_count, dish.customer_count - 1)
    return log_probability


@inline
def _compute_log_shared_level(counts: PaperCounts) -> float:
    log_probability = compute_log_restaurants(counts.shared_restaurants)
    for sign, dish in enumerate(counts.shared_dishes):
        if dish.customer_count > 0:
            log_probability += get_log_stirling(counts.stirling, SHARED_LEVEL, dish.customer_count, dish.table_count)
            log_probability += dish.table_count * counts.log_base[sign]
    return log_probability


@interface.set_hyperparameter.register(PaperCounts)
@inner
def set_hyperparameter(counts: PaperCounts, index: int, value: float) -> None:
    """The first, `concentration`, has no effect here: the categories have theirs from `concentrations`."""
    counts.hyperparameters[index] = value
    level = index // 2
    is_discount = index % 2 == 1
    if is_discount:
        set_stirling_discount(counts.stirling, level, value)
    for slot_count, shared_restaurant in enumerate(counts.shared_restaurants):
        if level == SHARED_LEVEL and is_discount:
            shared_restaurant.discount = value
        elif level == SHARED_LEVEL:
            shared_restaurant.concentration = value
        elif is_discount:
            for category in range(len(counts.beta)):
                counts.restaurants[category, slot_count].discount = value

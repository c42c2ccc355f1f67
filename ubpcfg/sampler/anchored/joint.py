"""log p(trees, numbers of tables, the tables' categories in some order), with every distribution integrated out."""

import math

import numpy as np

from ubpcfg._numba import inner
from ubpcfg.model.anchored import CATEGORY, FRAME, MIXTURE, SHARED
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.anchored.counts import (
    AnchoredCounts,
    get_category_pseudo_count,
    get_level_dishes,
    get_restaurant,
    get_uniform_word_probability,
    update_mixture_inputs,
)
from ubpcfg.sampler.core import interface
from ubpcfg.sampler.core.restaurant import compute_log_restaurants, compute_log_rising
from ubpcfg.sampler.core.stirling import get_log_stirling, set_stirling_discount


@inner
def compute_log_joint(counts: AnchoredCounts) -> float:
    log_probability = -compute_log_rising(2.0, counts.sigma_counts.sum())
    for sigma_count in counts.sigma_counts:
        log_probability += compute_log_rising(1.0, sigma_count)
    for level in range(MIXTURE + 1):
        log_probability += compute_log_level(counts, level)
    return log_probability


@inner(inline="always")  # a compiled call could not return a slice
def _get_level_restaurants(counts: AnchoredCounts, level: int) -> np.ndarray:
    return counts.restaurants[counts.restaurant_offsets[level] : counts.restaurant_offsets[level + 1]]


@interface.compute_log_level.register(AnchoredCounts)
@inner
def compute_log_level(counts: AnchoredCounts, level: int) -> float:
    if level == MIXTURE:
        log_probability = 0.0
        for row in counts.context_counts:
            log_probability -= compute_log_rising(counts.hyperparameters[-1], int(row[ROOT]))
            for category_count in row[counts.first_slot_category :]:
                log_probability += compute_log_rising(get_category_pseudo_count(counts), int(category_count))
        return log_probability
    log_probability = compute_log_restaurants(_get_level_restaurants(counts, level))
    for dish in get_level_dishes(counts, level):
        if dish.customer_count > dish.table_count:
            log_probability += get_log_stirling(counts.stirling, level, dish.customer_count, dish.table_count)
        if level == FRAME and dish.customer_count > 0:
            log_probability += dish.table_count * counts.log_base[dish.outcome]
    if level == SHARED:
        table_count = get_restaurant(counts, SHARED, 0).table_count
        log_probability += table_count * math.log(get_uniform_word_probability(counts))
    return log_probability


@interface.set_hyperparameter.register(AnchoredCounts)
@inner
def set_hyperparameter(counts: AnchoredCounts, index: int, value: float) -> None:
    """There are a concentration and a discount for each level, and last the concentration of π."""
    counts.hyperparameters[index] = value
    level = index // 2
    if level == MIXTURE:
        return
    is_discount = index % 2 == 1
    if is_discount:
        set_stirling_discount(counts.stirling, level, value)
    for restaurant in _get_level_restaurants(counts, level):
        if is_discount:
            restaurant.discount = value
        else:
            restaurant.concentration = value
    if level == CATEGORY:
        for word in range(len(counts.existing_weights)):
            for category in range(1, len(counts.category_weights)):
                update_mixture_inputs(counts, category, word)

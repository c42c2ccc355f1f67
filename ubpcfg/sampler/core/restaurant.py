"""Probabilities of the two-parameter Chinese restaurant process.

A *restaurant* is one distribution with a Dirichlet or Pitman-Yor prior, integrated out. A *dish* is one outcome in one
restaurant, with n customers at t tables. The restaurant has N customers at T tables, concentration θ and discount d.
"""

import math
from typing import Any

from ubpcfg._numba import inline, inner

_MAX_DIRECT_FACTORS = 8  # a product of so few factors is faster than two calls of lgamma
_MAX_LGAMMA_ARGUMENT = 1e6  # beyond this, the difference of two lgamma values loses digits


@inline
def compute_seating_weights(dish: Any, restaurant: Any, scale: float, base: float) -> tuple[float, float]:
    """Return the weights of the dish's tables and of a new table: (n − d·t) · scale, and (θ + d·T) · base."""
    existing_weight = (dish.customer_count - restaurant.discount * dish.table_count) * scale
    new_weight = (restaurant.concentration + restaurant.discount * restaurant.table_count) * base
    return existing_weight, new_weight


@inline
def compute_predictive(dish: Any, restaurant: Any, scale: float, base: float) -> float:
    """Return [n − d·t + (θ + d·T) · base] / (N + θ). Both `base` and the result are multiplied by `scale`."""
    existing_weight, new_weight = compute_seating_weights(dish, restaurant, scale, base)
    return (existing_weight + new_weight) / (restaurant.customer_count + restaurant.concentration)


@inline
def draw_opens_table(rng: Any, dish: Any, restaurant: Any, scale: float, base: float) -> bool:
    """Draw whether a new customer of the dish opens a table."""
    existing_weight, new_weight = compute_seating_weights(dish, restaurant, scale, base)
    return not (existing_weight > 0 and rng.random() * (existing_weight + new_weight) < existing_weight)


@inner
def compute_log_restaurant(concentration: float, discount: float, customer_count: int, table_count: int) -> float:
    """Return log [θ (θ + d) … (θ + (T − 1) d)] − log [θ (θ + 1) … (θ + N − 1)]."""
    log_probability = -compute_log_rising(concentration, customer_count)
    if discount == 0:
        return log_probability + table_count * math.log(concentration)
    if concentration < _MAX_LGAMMA_ARGUMENT * discount:
        log_product = table_count * math.log(discount) + compute_log_rising(concentration / discount, table_count)
        return log_probability + log_product
    for table in range(table_count):
        log_probability += math.log(concentration + table * discount)
    return log_probability


@inline
def compute_log_restaurants(restaurants: Any) -> float:
    """Return the sum of `compute_log_restaurant` over an array of restaurants."""
    log_probability = 0.0
    for restaurant in restaurants:
        if restaurant.customer_count > 0:
            log_probability += compute_log_restaurant(
                restaurant.concentration, restaurant.discount, restaurant.customer_count, restaurant.table_count
            )
    return log_probability


@inline
def compute_log_rising(start: float, factor_count: int) -> float:
    """Return log [start (start + 1) … (start + factor_count − 1)]."""
    if factor_count > _MAX_DIRECT_FACTORS:
        return math.lgamma(start + factor_count) - math.lgamma(start)
    product = 1.0
    for step in range(factor_count):
        product *= start + step
    return math.log(product) if factor_count > 0 else 0.0

"""Generalised Stirling numbers: S(n, t) is the total weight of the seatings of n customers at t tables.

Small arguments use a table that is filled on demand. A table for all arguments would be quadratic in the count of the
commonest word, so large ones use a contour integral, which is accurate to about 1e-8, and a cache of recent results.
"""

import cmath
import math
import mmap
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.signs.ragged import compute_offsets

MAX_TABULATED_CUSTOMERS = 2048
_MAX_TABULATED_TABLES = 64  # tabulated for any number of customers, since the integrand decays slowly with few tables
_CACHE_SIDE = 256  # the cache is indexed by n and t modulo this
_BISECTION_STEPS = 24
_NEGLIGIBLE_LOG_TERM = -32.0


class StirlingCache(NamedTuple):
    discounts: np.ndarray  # by level
    values: np.ndarray  # [level, row_offsets[t] + n]: log S(n, t)
    row_offsets: np.ndarray
    filled_counts: np.ndarray  # [level, t]: the largest n in `values`
    integrals: np.ndarray  # [level, n modulo _CACHE_SIDE, t modulo _CACHE_SIDE]: recent results of the integral


def allocate_stirling_cache(level_count: int, max_customer_count: int) -> StirlingCache:
    row_count = min(max_customer_count, MAX_TABULATED_CUSTOMERS) + 1
    row_lengths = np.where(np.arange(row_count) <= _MAX_TABULATED_TABLES, max_customer_count + 1, row_count)
    # Few pages are ever touched. NumPy would ask for huge pages, and so make all of them resident.
    buffer = mmap.mmap(-1, 8 * level_count * int(row_lengths.sum()), access=mmap.ACCESS_COPY)
    side = _CACHE_SIDE if max_customer_count > MAX_TABULATED_CUSTOMERS else 0
    return StirlingCache(
        discounts=np.zeros(level_count),
        values=np.frombuffer(buffer).reshape(level_count, -1),
        row_offsets=compute_offsets(row_lengths),
        filled_counts=np.zeros((level_count, row_count), np.int64),
        integrals=np.zeros((level_count, side, side), define_record(n="i4", t="i4", discount="f8", value="f8")),
    )


@inner
def set_stirling_discount(cache: StirlingCache, level: int, discount: float) -> None:
    cache.discounts[level] = discount
    for t in range(cache.filled_counts.shape[1]):
        cache.filled_counts[level, t] = 0


@inline
def draw_sits_alone(rng: np.random.Generator, cache: StirlingCache, level: int, n: int, t: int) -> bool:
    """Draw whether a given one of n customers at t tables sits alone: probability S(n − 1, t − 1) / S(n, t)."""
    if t == n or t == 1:
        return t == n
    log_total = get_log_stirling(cache, level, n, t)
    return rng.random() < math.exp(get_log_stirling(cache, level, n - 1, t - 1) - log_total)


@inline
def get_log_stirling(cache: StirlingCache, level: int, n: int, t: int) -> float:
    if n > MAX_TABULATED_CUSTOMERS and t > _MAX_TABULATED_TABLES:
        return _get_integral(cache, level, n, t)
    if cache.filled_counts[level, t] < n:
        _fill_rows(cache, level, n, t)
    return cache.values[level, cache.row_offsets[t] + n]


@inner
def _fill_rows(cache: StirlingCache, level: int, last_n: int, last_t: int) -> None:
    """Apply S(n, t) = S(n − 1, t − 1) + (n − 1 − t·d) · S(n − 1, t), from S(t, t) = 1."""
    values = cache.values[level]
    filled_counts = cache.filled_counts[level]
    for t in range(1, last_t + 1):
        offset = cache.row_offsets[t]
        values[offset + t] = 0.0
        for n in range(max(filled_counts[t], t) + 1, last_n - last_t + t + 1):
            log_value = values[offset + n - 1] + math.log(n - 1 - t * cache.discounts[level])
            if t > 1:
                log_value = np.logaddexp(log_value, values[cache.row_offsets[t - 1] + n - 1])
            values[offset + n] = log_value
        filled_counts[t] = max(filled_counts[t], last_n - last_t + t)


@inner
def _get_integral(cache: StirlingCache, level: int, n: int, t: int) -> float:
    entry = cache.integrals[level, n % _CACHE_SIDE, t % _CACHE_SIDE]
    discount = cache.discounts[level]
    if entry.n != n or entry.t != t or entry.discount != discount:
        entry.n = n
        entry.t = t
        entry.discount = discount
        entry.value = _integrate_log_stirling(n, t, discount) if t < n else 0.0
    return entry.value


@inline
def _integrate_log_stirling(n: int, t: int, discount: float) -> float:
    """S(n, t) = n! / t! · [zⁿ] g(z)ᵗ, with g(z) = (1 − (1 − z)ᵈ) / d.

    The coefficient is a trapezoid sum on the circle |z| = exp(−decay) through the saddle point. Its only error is the
    aliasing of the coefficients n ± point_count, which lie 10 standard deviations and 40 decay lengths away.
    """
    low = math.log(4 / n)  # a circle any closer to the singularity would need more points, and gain no accuracy
    high = math.log(30.0)
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        if t * _compute_mean_table_size(math.exp(middle), discount) > n:
            low = middle
        else:
            high = middle
    decay = math.exp(low)
    size_difference = _compute_mean_table_size(0.99 * decay, discount) - _compute_mean_table_size(decay, discount)
    variance = t * size_difference / (0.01 * decay)
    point_count = 2 * int(5 * math.sqrt(variance) + 20 / decay + 4) + 1
    log_peak = cmath.log(_evaluate_generating_function(complex(decay, 0.0), discount)).real
    total = 1.0
    for point in range(1, point_count // 2 + 1):
        angle = 2 * math.pi * point / point_count
        log_term = t * (cmath.log(_evaluate_generating_function(complex(decay, -angle), discount)) - log_peak)
        if log_term.real < _NEGLIGIBLE_LOG_TERM:
            break
        total += 2 * math.exp(log_term.real) * math.cos(log_term.imag - n * angle)
    log_coefficient = n * decay + t * log_peak + math.log(total / point_count)
    return math.lgamma(n + 1.0) - math.lgamma(t + 1.0) + log_coefficient


@inner
def _compute_mean_table_size(decay: float, discount: float) -> float:
    """Return z g′(z) / g(z) at z = exp(−decay)."""
    derivative = (-math.expm1(-decay)) ** (discount - 1)
    return math.exp(-decay) * derivative / _evaluate_generating_function(complex(decay, 0.0), discount).real


@inner
def _evaluate_generating_function(decay: complex, discount: float) -> complex:
    """Return g(exp(−decay)), in a form that is accurate for a small discount."""
    log_complement = cmath.log(1 - cmath.exp(-decay))
    if discount == 0:
        return -log_complement
    half_exponent = discount * log_complement / 2
    return -2 * cmath.exp(half_exponent) * cmath.sinh(half_exponent) / discount

"""Generalised Stirling numbers against their recurrence, and corpora too large for a table of them."""

import numpy as np
import pytest

from ubpcfg._numba import borrow, jit
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.chain import Chain
from ubpcfg.sampler.core.stirling import (
    MAX_TABULATED_CUSTOMERS,
    allocate_stirling_cache,
    get_log_stirling,
    set_stirling_discount,
)
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw

pytestmark = pytest.mark.slow


@jit(_nrt=False, cache=False)
def fill_log_stirling(cache_tuple, discount, customer_count, table_counts, results):
    cache = borrow(cache_tuple)
    set_stirling_discount(cache, 0, discount)
    for index, table_count in enumerate(table_counts):
        results[index] = get_log_stirling(cache, 0, customer_count, table_count)


def compute_log_stirling_row(customer_count, discount):
    row = np.array([-np.inf, 0.0])
    for n in range(1, customer_count):
        joined = row[1:] + np.log(n - discount * np.arange(1, n + 1))
        row = np.concatenate([[-np.inf], np.logaddexp(joined, row[:-1]), [0.0]])
    return row


@pytest.mark.parametrize("customer_count", [MAX_TABULATED_CUSTOMERS, MAX_TABULATED_CUSTOMERS + 900])
def test_values_follow_the_recurrence(customer_count):
    cache = allocate_stirling_cache(1, customer_count)
    table_counts = np.array([1, 2, 64, 65, 66, 100, 321, 1000, 1990, *range(customer_count - 2, customer_count + 1)])
    results = np.zeros(len(table_counts))
    for discount in (0.0, 1e-9, 0.1, 0.5, 0.9, 0.99):
        fill_log_stirling(cache, discount, customer_count, table_counts, results)
        assert results == pytest.approx(compute_log_stirling_row(customer_count, discount)[table_counts], abs=1e-6)


@pytest.mark.parametrize("start", STARTS[:2], ids=str)
def test_a_word_with_45000_uses_can_be_sampled(start):
    problem = Problem.of([("a", "b"), ("a", "c")] * 22500, Settings.of(prior="pitman-yor"))
    rng = np.random.default_rng(0)
    trace = Chain(SamplerTables(problem), create_initial_draw(problem, start, rng), rng).run(2)
    assert np.isfinite(trace.log_joint).all()
    assert allocate_stirling_cache(1, 1_000_000).values.nbytes < 600e6  # linear, and almost all of it untouched

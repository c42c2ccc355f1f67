"""Starting chains on tiny problems, and comparing their averages with exact values."""

import math

import numpy as np

from ubpcfg.sampler.chain import Chain
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw

BATCH_COUNT = 100
STANDARD_ERRORS = 4.5  # about 2,000 comparisons are made, so a correct sampler fails somewhere once in 40 seeds


def create_chain(problem, rates=None, start_index=1, seed=0, **draw_changes):
    rng = np.random.default_rng(seed)
    tables = SamplerTables(problem)
    tables.block_move_rates[:] = rng.uniform(0.3, 1, len(tables.signs))  # or block moves would skip these cheap signs
    return Chain(tables, create_initial_draw(problem, STARTS[start_index], rng)._replace(**draw_changes), rng, rates)


def assert_mean(values, expected, label):
    batch_means = values.reshape(BATCH_COUNT, -1).mean(axis=1)
    standard_error = batch_means.std(ddof=1) / math.sqrt(BATCH_COUNT)
    difference = abs(batch_means.mean() - expected)
    assert difference <= STANDARD_ERRORS * standard_error + 1e-9, (label, batch_means.mean(), expected, standard_error)


def assert_marginals(sampled_statistics, posterior):
    """`posterior` maps tuples of statistics to probabilities, and `sampled_statistics` has an array for each."""
    for index, values in enumerate(sampled_statistics):
        assert_mean(values, sum(key[index] * probability for key, probability in posterior.items()), index)
        for value in {key[index] for key in posterior}:
            expected = sum(probability for key, probability in posterior.items() if key[index] == value)
            if 0.02 < expected < 0.98:  # the batch means of rarer events are too far from normal
                assert_mean(values == value, expected, (index, value))


def count_distinct(values, absent_value):
    """By row: the number of distinct values above `absent_value`."""
    return (np.diff(np.sort(values, axis=1), axis=1, prepend=absent_value) > 0).sum(axis=1)

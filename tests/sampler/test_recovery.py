"""Simulated categories are found from every start."""

import numpy as np
import pytest
from scipy.special import comb
from scipy.stats.contingency import crosstab

from ubpcfg.fitting import defaults
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw
from ubpcfg.sampler.warmup import run_warmup

pytestmark = pytest.mark.slow


def simulate_speech(categories, rng):
    """`_ is _`, `_ has _` and `_ in _`, where the second slot has the category after the first's; 20 words each."""
    n = 1000 * categories
    parts = zip(
        rng.integers(categories, size=n),
        rng.choice(["is", "has", "in"], n),
        *rng.integers(20, size=(2, n)),
        strict=True,
    )
    return [(f"{c}.{first}", str(frame), f"{(c + 1) % categories}.{second}") for c, frame, first, second in parts]


def compute_adjusted_rand(one, other):
    table = crosstab(one, other).count
    both, rows, columns = (comb(counts, 2).sum() for counts in (table, table.sum(axis=0), table.sum(axis=1)))
    expected = rows * columns / comb(len(one), 2)
    return (both - expected) / ((rows + columns) / 2 - expected)


@pytest.mark.parametrize("categories", [2, 4, 8])
def test_categories_are_recovered(categories):
    rng = np.random.default_rng(0)
    problem = Problem.of(simulate_speech(categories, rng), Settings())
    truth = np.array([problem.inventory.text(sign).split(".")[0] for sign in range(len(problem.inventory))])
    tables, warmup = SamplerTables(problem), defaults.warmup(anchored=False) // 3  # a harder test, and a quicker one
    for start in STARTS:
        draw = run_warmup(tables, create_initial_draw(problem, start, rng), rng, warmup)
        fillers = draw.category > 0
        assert fillers.sum() > 1.9 * len(problem.sentences), start
        assert compute_adjusted_rand(truth[draw.sign[fillers]], draw.category[fillers]) >= 0.9, start

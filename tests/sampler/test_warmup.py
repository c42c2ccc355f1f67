"""The stages of a warm-up."""

import numpy as np
import pytest

from ubpcfg.model.draw import EMPTY
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.families import get_family
from ubpcfg.sampler.starts import STARTS, create_initial_draw
from ubpcfg.sampler.warmup import run_warmup


def create_problem(variant="paper", **changes):
    pairs = np.random.default_rng(0).integers([5, 200], size=(200, 2))
    return Problem.of([(f"frame{frame}", f"word{word}") for frame, word in pairs], Settings.of(variant, **changes))


def warm_up_in_parts(problem, total, part_length):
    rng = np.random.default_rng(0)
    tables = SamplerTables(problem)
    draw = create_initial_draw(problem, STARTS[1], rng)
    for start in range(0, total, part_length):
        draw = run_warmup(tables, draw, rng, total, start, min(start + part_length, total))
    return draw


@pytest.mark.parametrize("total", [0, 1, 19, 44, 333])
@pytest.mark.parametrize("variant", ["paper", "best"])
def test_the_stages_fill_the_warmup_and_end_with_default_sweeps(total, variant):
    problem = create_problem(variant)
    stages = get_family(problem.settings).plan_warmup(problem, total)
    assert sum(stage.sweep_count for stage in stages) == total
    assert stages[-1].sweep_count >= total // 4
    assert not stages[-1].rates and not stages[-1].temperature and not stages[-1].fixed_categories


@pytest.mark.parametrize("variant", ["paper", "best"])
def test_the_result_does_not_depend_on_the_parts(variant):
    problem = create_problem(variant)
    expected = warm_up_in_parts(problem, 70, 70)
    for part_length in (1, 7, 33):
        assert all(map(np.array_equal, warm_up_in_parts(problem, 70, part_length), expected, strict=True))


@pytest.mark.parametrize("category_count", [1, 7, 40, None])
def test_a_fixed_number_of_categories_and_a_fixed_concentration_are_kept(category_count):
    draw = warm_up_in_parts(create_problem(max_categories=category_count, concentration=7), 50, 50)
    assert category_count in (None, len(draw.beta) - 1)
    assert (draw.beta[1:] > 0).all()
    assert set(draw.concentrations) == {7}


def test_a_long_tree_with_much_reuse_does_not_outlast_the_warmup():
    """The split chorus is far less probable than one memorised sign, but exact proposals cannot leave it."""
    sentences = [("go", *"abc" * 6), *[(word,) for word in ("go", *"abc")], *[(f"word{n}", "go") for n in range(300)]]
    problem = Problem.of(sentences, Settings.of(max_categories=1, base="flat", concentration=0.01))
    tables = SamplerTables(problem)
    rng = np.random.default_rng(0)
    start = create_initial_draw(problem, STARTS[1], rng)

    def count_chorus_nodes(draw):
        return np.count_nonzero(draw.sign[problem.starts[np.argmax(np.diff(problem.starts))] :][:19] != EMPTY)

    assert count_chorus_nodes(get_draw(Chain(tables, start, rng).run(1, 100), 0)) > 10
    assert count_chorus_nodes(run_warmup(tables, start, rng, 100)) <= 2

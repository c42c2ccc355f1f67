"""Sample frequencies of the paper's family against enumerated posteriors."""

import json
import math
from collections import Counter
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from tests.sampler import oracle
from tests.sampler.checks import assert_marginals, assert_mean, count_distinct, create_chain
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import LOG_CONCENTRATION_SD, Settings
from ubpcfg.sampler.paper.sweep import MOVES

pytestmark = pytest.mark.slow

CASES_DIRECTORY = Path(__file__).parent / "cases"
CORPORA = {
    "repeats": "a b, a b, a b, a c, b",
    "phrases": "a b c, a b c, a b, b c",
    "twice": "a a b, a b, a a",  # one tree can use `a _` twice, and the forms of a phrase overlap
    "three slots": "p a q b r, a b, p, q",
    "two slots": "x a y, x a y, y a x, a",
}
DRAW_COUNT = 60_000
BASIC_MOVES = ("resample_trees", "resample_sticks", "resample_concentrations", "resample_hyperparameters")
OTHER_MOVES = [move.name for move in MOVES if move.name not in BASIC_MOVES]
HIGH_RATE = 5  # so that an error in the move outweighs the basic moves, which make the chain irreducible


@cache
def create_problem(corpus, **changes):
    sentences = [tuple(line.split()) for line in CORPORA[corpus].split(",")]
    shared = {"shared_concentration": 1.5, "shared_discount": 0.3} if changes.get("prior") else {}
    return Problem.of(sentences, Settings.of(concentration=2.0, **shared, **changes))


get_exact_posterior = cache(oracle.enumerate_posterior)


def isolate_move(move):
    return {name: HIGH_RATE * (name == move) for name in OTHER_MOVES}


def sample_trace(chain):
    chain.run(1, 1000)
    return chain.run(DRAW_COUNT)


def compute_statistics(problem, trace):
    first_category_size = (trace.category == 1).sum(axis=1) * (problem.settings.max_categories is not None)
    insert_count = (trace.category != ROOT).sum(axis=1)
    return count_distinct(trace.sign, EMPTY), count_distinct(trace.category, ROOT), insert_count, first_category_size


@pytest.mark.parametrize("name", ["tiny-exact-1-category.json", "tiny-exact-2-categories.json"])
def test_reference_cases(name):
    case = json.loads((CASES_DIRECTORY / name).read_text())
    sentences = [tuple(line.split()) for line in (CASES_DIRECTORY / "tiny.txt").read_text().splitlines()]
    settings = Settings.of(concentration=case["concentration"], max_categories=case["max_categories"])
    problem = Problem.of(sentences, settings)
    assert math.log(get_exact_posterior(problem)[0]) == pytest.approx(case["log_evidence"], abs=1e-5)
    statistics = compute_statistics(problem, sample_trace(create_chain(problem)))
    for values, quantity in zip(statistics, ["signs", "categories", "total_inserts"], strict=False):
        for value, probability in case["posterior"][quantity].items():
            assert_mean(values == int(value), probability, (quantity, value))


@pytest.mark.parametrize("move", ["resample_trees", *OTHER_MOVES])
@pytest.mark.parametrize(
    ("corpus", "changes"),
    [
        ("repeats", {"learn": True}),
        ("phrases", {"max_categories": 2}),
        ("twice", {"max_categories": 3}),
        ("two slots", {"children": "last"}),
        ("repeats", {"prior": "pitman-yor", "children": "sign"}),
    ],
)
def test_each_move(move, corpus, changes):
    problem = create_problem(corpus, **changes)
    chain = create_chain(problem, isolate_move(move))
    assert_marginals(compute_statistics(problem, sample_trace(chain)), get_exact_posterior(problem)[1])
    assert chain.acceptance_counts[move][1] > 300


@pytest.mark.parametrize("move", ["resample_table_categories", "transfer_tables"])
def test_categories_with_very_different_concentrations(move):
    """A table's move involves α once, not once for each customer. The sticks take the categories in either order."""
    problem = create_problem("repeats", max_categories=2)
    concentrations = [0.2, 30.0]
    weights = Counter()
    for ordered in permutations(concentrations):
        priors = {index + 1: (np.array([value]), np.ones(1)) for index, value in enumerate(ordered)}
        evidence, posterior = oracle.enumerate_posterior(problem, priors_by_category=priors)
        for key, probability in posterior.items():
            weights[*key, key[3] if ordered[0] == min(ordered) else key[2] - key[3]] += evidence * probability
    trace = sample_trace(create_chain(problem, isolate_move(move), concentrations=np.array([2.0, *concentrations])))
    low_category_size = (trace.category == trace.concentrations.argmin(axis=1)[:, None]).sum(axis=1)
    expected = {key: weight / weights.total() for key, weight in weights.items()}
    assert_marginals([*compute_statistics(problem, trace), low_category_size], expected)


@pytest.mark.parametrize(
    ("corpus", "changes"),
    [
        *((corpus, {"learn": True}) for corpus in CORPORA),
        *(("three slots", {"children": children, "max_categories": 2}) for children in ("last", "parent", "sign")),
        ("twice", {"children": "parent"}),
        ("twice", {"prior": "pitman-yor", "max_categories": 2}),
        ("phrases", {"base": "flat", "max_categories": 1, "learn": True}),
        ("phrases", {"base": "bigrams", "max_slots": 1, "every_word": True, "max_categories": 1}),
    ],
)
def test_all_moves_together(corpus, changes):
    problem = create_problem(corpus, **changes)
    assert_marginals(compute_statistics(problem, sample_trace(create_chain(problem))), get_exact_posterior(problem)[1])


@pytest.mark.parametrize("category", [ROOT, 1, 2])
def test_learned_concentrations(category):
    """The posterior mean of a category's log α is a ratio of two evidences."""
    problem = create_problem("repeats", max_categories=2, learn=True)
    nodes, weights = oracle.get_concentration_prior(problem.settings)
    log_prior_mean = weights @ np.log(nodes)
    # The shift leaves the weights' sum at 1, which the oracle assumes for a category without uses.
    shifted_prior = nodes, weights * (1 + np.log(nodes) - log_prior_mean)
    shifted_evidence = oracle.enumerate_posterior(problem, priors_by_category={category: shifted_prior})[0]
    expected = shifted_evidence / get_exact_posterior(problem)[0] - 1 + log_prior_mean
    assert_mean(np.log(sample_trace(create_chain(problem)).concentrations[:, category]), expected, category)


def test_learned_pitman_yor_hyperparameters():
    """The posterior means of the discounts and the shared concentration, by Gaussian quadrature over their priors."""
    settings = Settings.of(concentration=2.0, max_categories=1, learn=True, prior="pitman-yor")
    problem = Problem.of([("a", "b")] * 3 + [("b",)] * 2, settings)
    normal_nodes, normal_weights = np.polynomial.hermite_e.hermegauss(9)
    uniform_nodes, uniform_weights = np.polynomial.legendre.leggauss(3)
    discount_axis = (uniform_nodes + 1) / 2, uniform_weights
    concentration_axis = settings.shared_concentration * np.exp(LOG_CONCENTRATION_SD * normal_nodes), normal_weights
    axes = zip(discount_axis, concentration_axis, discount_axis, strict=True)
    points, weights = (np.stack(np.meshgrid(*axis), -1).reshape(-1, 3) for axis in axes)
    weights = weights.prod(axis=1) * [oracle.enumerate_posterior(problem, [2.0, *point])[0] for point in points]
    trace = sample_trace(create_chain(problem, {"resample_hyperparameters": 3}))
    for index, transform in enumerate([np.asarray, np.log, np.asarray]):
        expected = np.average(transform(points[:, index]), weights=weights)
        assert_mean(transform(trace.hyperparameters[:, index + 1]), expected, index)

"""The sampler against the Pyro model: by simulation-based calibration, and by NUTS.

For calibration, the Pyro model generates parameters, trees and words, and the sampler sees only the words. If both
describe one model, any statistic has the same distribution at the true state as at the sampler's draws. The inventory
and P0 are frozen, and a simulation is rejected whole, parameters included, if any utterance is too long.

UBPCFG_SIMULATIONS sets the number of simulations, for a sharper test.
"""

import os
from itertools import combinations_with_replacement

import numpy as np
import pyro
import pytest
import torch
from pyro import poutine
from pyro.infer import MCMC, NUTS
from pyro.ops.stats import effective_sample_size
from scipy.stats import sem

from tests.grammar.oracle import split_sentences
from ubpcfg.grammar import grammar_of
from ubpcfg.grammar.usage import Usage
from ubpcfg.model.distributions import break_sticks
from ubpcfg.model.draw import EMPTY, ROOT, Draw
from ubpcfg.model.generative import model
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.model.space import Space
from ubpcfg.model.utterances import TooLong, grammar_at
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import pack_rows
from ubpcfg.signs.trie import SLOT

pytestmark = pytest.mark.slow

SIMULATIONS = int(os.environ.get("UBPCFG_SIMULATIONS", 150))
STANDARD_ERRORS = 4.5  # about 500 comparisons are made, so a true sampler fails somewhere once in 100 seeds or so
TOKENS, MAX_WORDS = 4, 12
BASE = {
    (0,): 0.5,
    (1,): 0.3,
    (0, 1): 0.2,
    (0, SLOT): 0.6,
    (SLOT, 1): 0.4,
    (SLOT, 0, SLOT, 1, SLOT): 0.7,
    (SLOT, 1, SLOT, 1, SLOT): 0.3,
}
INVENTORY = Inventory(("a", "b"), pack_rows(list(BASE)))
PITMAN_YOR = {"prior": "pitman-yor", "shared_concentration": 2.0}


def problem_with(settings, utterances):
    return Problem(settings, utterances, INVENTORY, np.log(list(BASE.values())))


def simulate(space):
    """A problem and its true state, without the tables of a Pitman-Yor prior."""
    while True:
        try:
            sites = poutine.trace(model).get_trace(space, TOKENS, MAX_WORDS, redraw=False).nodes
            break
        except TooLong:
            continue
    trees, settings = sites["utterances"]["fn"].generated.trees, space.problem.settings
    sign, category = np.array(
        [
            node
            for tree in trees
            for node in [(each.sign_index, each.category) for each in tree.iter_nodes()]
            + [(EMPTY, ROOT)] * (len(tree.words) - tree.inserts - 1)
        ]
    ).T
    values = [
        float(sites[name]["value"]) if name in settings.learned_hyperparameters else value
        for name, value in settings.hyperparameters.items()
    ]
    beta = np.append(0, break_sticks(sites["sticks"]["value"]).exp())
    concentrations = sites["concentrations"]["value"].numpy() if settings.learn else np.full(len(beta), values[0])
    return [tree.words for tree in trees], Draw(sign, category, 0 * sign, beta, np.array(values), concentrations)


def statistics(problem, draw):
    """None depends on how the categories are numbered."""
    usage = Usage.from_draw(problem, draw)
    first, second, third = usage.children
    by_trees = [
        len(usage.signs),
        len(usage.dishes.sign),
        len(usage.labels),
        np.count_nonzero(usage.children),
        np.count_nonzero((first == usage.category) & (first > 0)),
        np.count_nonzero((first == second) & (second > 0)) + np.count_nonzero((second == third) & (third > 0)),
        len(np.unique((usage.sign * 100 + first)[first > 0])),
    ]
    learned = []
    if problem.settings.learn:
        log_concentrations = np.log(usage.concentrations)
        learned = [log_concentrations[ROOT], log_concentrations[usage.category].mean()]
        learned += [value if index % 2 else np.log(value) for index, value in enumerate(draw.hyperparameters)][1:]
    return [*np.log1p(by_trees), usage.beta[:-1].max(), usage.beta[:-1].sum(), *learned]


def errors(true, assumed, categories):
    """For each statistic and each product of two: the mean of true less sampled, in standard errors."""
    pyro.set_rng_seed(0)
    space, rng, rows = Space(problem_with(true, []), categories), np.random.default_rng(0), []
    for simulation in range(SIMULATIONS):
        utterances, truth = simulate(space)
        problem = problem_with(assumed, utterances)
        chain = Chain(SamplerTables(problem), create_initial_draw(problem, STARTS[simulation % len(STARTS)], rng), rng)
        chain.run(1, 300)
        trace = chain.run(8, 20)
        rows.append([statistics(problem, draw) for draw in [truth, *(get_draw(trace, i) for i in range(8))]])
    centred = list(np.moveaxis(rows - np.mean(rows, (0, 1)), -1, 0))
    every = np.array([*centred, *(a * b for a, b in combinations_with_replacement(centred, 2))])
    differences = every[..., 0] - every[..., 1:].mean(-1)
    return differences.mean(1) / sem(differences, axis=1)


@pytest.mark.parametrize(
    "changes",
    [
        {"children": "all", "max_categories": 3},
        {"children": "last", "max_categories": 2, "learn": True},
        {"children": "parent", "learn": True},
        {"children": "sign", "max_categories": 3, "base": "flat"},
        {"children": "all", "max_categories": 2, **PITMAN_YOR},
        {"children": "sign", "learn": True, **PITMAN_YOR},
    ],
    ids=lambda changes: " ".join(f"{name}={value}" for name, value in changes.items()),
)
def test_the_sampler_is_calibrated(changes):
    settings = Settings(concentration=1.5, **changes)
    found = errors(settings, settings, settings.max_categories or 12)  # 12 sticks leave about 2⁻¹¹ to the last
    assert abs(found).max() < STANDARD_ERRORS


def test_calibration_fails_with_the_wrong_number_of_categories():
    true, assumed = Settings(concentration=1.5, max_categories=3), Settings(concentration=1.5, max_categories=1)
    assert abs(errors(true, assumed, 3)).max() > STANDARD_ERRORS


def test_nuts_on_the_pyro_model_agrees_with_the_sampler():
    """On the predictive probabilities of utterances with one sign, which a draw's grammar gives exactly, and on β."""
    settings = Settings(concentration=8, max_categories=2, children="parent")
    problem, asked = Problem.of(split_sentences("a b, a b, a c, a c, a c, b c, b"), settings), ["b", "c", "a"]
    space, rng = Space(problem), np.random.default_rng(0)
    pyro.set_rng_seed(0)
    nuts = MCMC(NUTS(model, max_tree_depth=4), num_samples=2 * SIMULATIONS, warmup_steps=100, disable_progbar=True)
    nuts.run(space, space.observed)
    samples = nuts.get_samples()
    by_nuts = []
    for values in (dict(zip(samples, each, strict=True)) for each in zip(*samples.values(), strict=True)):
        grammar = grammar_at(model, values, space, space.observed)
        by_nuts.append([*np.exp(grammar.log_prob(asked)), float(break_sticks(values["sticks"]).exp().max())])
    trace = Chain(SamplerTables(problem), create_initial_draw(problem, STARTS[1], rng), rng).run(1000, 20)
    by_sampler = [
        [*np.exp(grammar_of(problem, draw, "candidates").log_prob(asked)), draw.beta.max()]
        for draw in (get_draw(trace, index) for index in range(10, 1000))
    ]
    both = torch.tensor(by_nuts), torch.tensor(by_sampler)
    error = sum(each.var(0) / effective_sample_size(each[None]).clamp(max=len(each)) for each in both).sqrt()
    assert ((both[0].mean(0) - both[1].mean(0)).abs() < STANDARD_ERRORS * error).all()
    assert (error < 0.03).all()

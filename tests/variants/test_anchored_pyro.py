"""The sampler of the anchored family against its Pyro model."""

import os
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import pyro
import pytest
from pyro import poutine
from pyro.infer import MCMC
from scipy.stats import sem

from tests.sampler.checks import create_chain
from tests.variants.cases import build_problem
from ubpcfg.grammar import grammar_of, read_training_trees
from ubpcfg.model.conditionals import sample_sites
from ubpcfg.model.generative import model
from ubpcfg.model.space import Space
from ubpcfg.model.utterances import TooLong, grammar_at
from ubpcfg.sampler.chain import get_draw
from ubpcfg.sampler.kernel import GibbsKernel

SIMULATIONS = int(os.environ.get("UBPCFG_SIMULATIONS", 150))
STANDARD_ERRORS = 4.5
SIGNS = "a, b, c, a _, b _, c _, a b, a b _, a _ c, b a, c _ a _"
FIXED_INVENTORY_PROBLEM = build_problem("a b, b c, c a", signs=SIGNS, max_categories=2)


def simulate_trees(space):
    """Trees and hyperparameters. A simulation is rejected whole unless its utterances are short and distinct."""
    while True:
        try:
            sites = poutine.trace(model).get_trace(space, 3, 10, redraw=False).nodes
        except TooLong:
            continue
        trees = sites["utterances"]["fn"].generated.trees
        settings = space.problem.settings
        if len({tree.words for tree in trees}) == len(trees):
            return trees, [float(sites[name]["value"]) for name in settings.hyperparameters if settings.learn]


def compute_statistics(trees, learned):
    nodes = [node for tree in trees for node in tree.iter_nodes()]
    pairs = {(node.sign_index, child.sign_index) for node in nodes for child in node.children}
    counts = [
        len(nodes),
        len({node.sign_index for node in nodes}),
        len(pairs),
        sum(" b" in node.sign for node in nodes),
    ]
    return [*counts, *(value if index % 2 else np.log(value) for index, value in enumerate(learned))]


def compute_z_scores(true, assumed):
    """For each statistic and each product of two: the mean of true less sampled, in standard errors."""
    pyro.set_rng_seed(0)
    space = Space(replace(FIXED_INVENTORY_PROBLEM, settings=true))
    rows = []
    for simulation in range(SIMULATIONS):
        trees, learned = simulate_trees(space)
        problem = replace(FIXED_INVENTORY_PROBLEM, settings=assumed, sentences=[tree.words for tree in trees])
        chain = create_chain(problem, {"resample_hyperparameters": 10}, simulation % 4, simulation)
        chain.run(1, 300)
        trace = chain.run(8, 40)
        draws = (get_draw(trace, index) for index in range(8))
        sampled = [
            compute_statistics(read_training_trees(problem, draw), draw.hyperparameters[: len(learned)])
            for draw in draws
        ]
        rows.append([compute_statistics(trees, learned), *sampled])
    centred = list(np.moveaxis(rows - np.mean(rows, (0, 1)), -1, 0))
    terms = np.array([*centred, *(a * b for a, b in combinations_with_replacement(centred, 2))])
    differences = terms[..., 0] - terms[..., 1:].mean(-1)
    return differences.mean(1) / sem(differences, axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("learn", [False, True])
def test_the_sampler_is_calibrated(learn):
    settings = FIXED_INVENTORY_PROBLEM.settings.model_copy(update={"learn": learn})
    assert abs(compute_z_scores(settings, settings)).max() < STANDARD_ERRORS


def test_prior_excludes_the_root_category_from_slots():
    space = Space(build_problem("a b, b c, c a", signs=SIGNS, max_categories=3, exclusive_root_category=True))
    pyro.set_rng_seed(0)
    trees = [tree for _ in range(20) for tree in simulate_trees(space)[0]]
    assert {node.category for tree in trees for child in tree.children for node in child.iter_nodes()} == {2, 3}


@pytest.mark.slow
@pytest.mark.parametrize("exclusive", [False, True])
def test_sites_given_a_draw_have_its_grammar_as_their_mean(exclusive):
    """Exactly so for utterances of one sign."""
    problem = build_problem("a b, a b c, b c, c, a", max_categories=2, recall=0, exclusive_root_category=exclusive)
    space = Space(problem)
    draw = get_draw(create_chain(problem).run(1, 10), 0)
    sentences = ["a", "b", "c"]
    values = (sample_sites(space, draw, seed).values for seed in range(300))
    actual = np.exp([grammar_at(model, each, space, space.observed).log_prob(sentences) for each in values])
    expected = np.exp(grammar_of(problem, draw, "candidates").log_prob(sentences))
    assert (abs(actual.mean(0) - expected) < STANDARD_ERRORS * sem(actual)).all()
    assert (sem(actual) < 0.2 * expected).all()


def test_the_kernel_emits_every_site_and_the_model_observes_distinct_utterances():
    problem = build_problem("a b, a b, b", max_categories=2)
    mcmc = MCMC(GibbsKernel(problem, sites=True), 2, 1, disable_progbar=True)
    space = Space(problem)
    mcmc.run()
    values = {name: value[-1] for name, value in mcmc.get_samples().items()}
    site = poutine.trace(pyro.condition(model, values)).get_trace(space, space.observed).nodes["utterances"]
    fillers = values["log_fillers"].exp().numpy()
    signs = list(map(problem.inventory.text, range(len(problem.inventory))))
    root, after_a = (dict(zip(signs, row, strict=True)) for row in fillers[:2])
    expected = [root["a b"] + root["a _"] * after_a["b"], root["b"]]
    assert site["fn"].log_prob(site["value"]).exp().tolist() == pytest.approx(expected)

"""A sign prior's latent sites under the kernel: against the compiled joint, enumeration, calibration and the truth.

UBPCFG_SIMULATIONS raises the number of simulations and the length of the chains, for a sharper test.
"""

import math
import os
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from scipy.special import roots_hermitenorm
from scipy.stats import sem

import ubpcfg
from tests.run.runs import TRAIN
from tests.sampler.checks import STANDARD_ERRORS, assert_mean, create_chain
from tests.sampler.oracle import enumerate_posterior
from ubpcfg.model.base import assign_base_groups, normalize_log_weights
from ubpcfg.model.custom import apply_priors
from ubpcfg.model.generative import model
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.model.space import Space
from ubpcfg.model.utterances import TooLong
from ubpcfg.sampler.base_likelihood import BaseLikelihood
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.kernel import SWEEPS_PER_TRANSITION, GibbsKernel
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import pack_rows
from ubpcfg.signs.trie import SLOT
from ubpcfg.storage.schedule import Segment

pytestmark = pytest.mark.slow

SIMULATIONS = int(os.environ.get("UBPCFG_SIMULATIONS", 40))


def sample_quantities(problem, draw_count, thin=SWEEPS_PER_TRANSITION, chain_index=0, warmup=50):
    kernel = GibbsKernel(problem)
    state = kernel.initialize_chain(seed=0, chain_index=chain_index)
    state = kernel.sample_segment(state, Segment(0, warmup, thin=0), warmup).state
    return kernel.sample_segment(state, Segment(warmup, draw_count * thin, thin), warmup).quantities


def weigh_length(signs):
    return pyro.sample("length_weight", dist.Normal(0.0, 1.5)) * signs.word_count


def build_frozen_problem(signs, settings):
    inventory = Inventory(("a", "b", "c"), pack_rows(signs))
    return apply_priors(Problem(settings, [], inventory, np.zeros(len(signs))), weigh_length)


@pytest.mark.parametrize(
    "settings",
    [Settings(), Settings(base="flat", concentration=0.5), Settings(prior="pitman-yor"), Settings.of("best")],
    ids=str,
)
def test_the_likelihood_follows_the_compiled_log_joint(settings):
    problem = Problem.of(TRAIN.sentences, settings)
    chain = create_chain(problem)
    draw = get_draw(chain.run(1, 20), 0)
    groups = assign_base_groups(problem.inventory, settings)
    likelihood = BaseLikelihood(problem, draw, groups)
    rng = np.random.default_rng(0)
    differences = []
    for log_weights in rng.normal(0, 2, (3, len(groups))):
        tables = SamplerTables(problem).replace_log_base(normalize_log_weights(log_weights, groups))
        frozen_chain = Chain(tables, draw, rng, dict.fromkeys(chain.rates, 0.0), fixed_categories=True)
        log_likelihood, gradient = likelihood.evaluate(log_weights)
        differences.append(frozen_chain.run(1).log_joint[0] - log_likelihood)
        step = 1e-5 * rng.normal(size=len(groups))
        change = likelihood.evaluate(log_weights + step)[0] - likelihood.evaluate(log_weights - step)[0]
        assert change == pytest.approx(2 * gradient @ step, rel=1e-5)
    assert np.ptp(differences) < 1e-8


def test_the_posterior_is_that_of_enumeration_with_the_site_integrated_by_quadrature():
    """The site is positive, so that a wrong Jacobian would show."""

    def penalize_length(signs):
        return -pyro.sample("penalty", dist.LogNormal(0.0, 1.0)) * signs.word_count

    sentences = [tuple(line) for line in ("ab", "ab", "ac", "b", "defg", "hijkl")]
    problem = Problem.of(sentences, Settings(concentration=3))
    word_counts = np.diff(problem.inventory.signs.starts) - problem.inventory.slots
    weights = defaultdict(float)
    for log_penalty, node_weight in zip(*roots_hermitenorm(24), strict=True):
        unnormalized = np.exp(-min(math.exp(log_penalty), 50) * word_counts)
        base = unnormalized / np.bincount(problem.inventory.slots, unnormalized)[problem.inventory.slots]
        evidence, posterior = enumerate_posterior(replace(problem, log_base=np.log(base)))
        for (sign_count, _, insert_count, _), probability in posterior.items():
            weights[log_penalty, sign_count, insert_count] += node_weight * evidence * probability

    def list_statistics(log_penalty, sign_count, insert_count):
        return [log_penalty, log_penalty**2, sign_count, insert_count, log_penalty * insert_count]

    expected = np.average(list_statistics(*np.array(list(weights)).T), axis=1, weights=list(weights.values()))
    quantities = sample_quantities(apply_priors(problem, penalize_length), 100 * (SIMULATIONS // 8))
    log_penalties = np.log(quantities["penalty"])
    actual = list_statistics(log_penalties, quantities["signs"], quantities["inserts"] * len(sentences))
    for index, values in enumerate(actual):
        assert_mean(values, expected[index], index)
    with pytest.raises(AssertionError):  # the test can tell the posterior from the prior
        assert_mean(log_penalties, 0.0, "prior mean")


def test_the_sampler_is_calibrated_on_simulations_of_the_pyro_model():
    """A statistic has the same mean at the true site as at a draw. The product with the data tests the likelihood."""
    signs = [(0,), (1,), (0, 1), (1, 1), (0, 1, 2), (2, 2, 1), (0, SLOT), (SLOT, 1, 2)]
    space = Space(build_frozen_problem(signs, Settings(concentration=10, learn=True, max_categories=2)))
    pyro.set_rng_seed(0)
    rows = []
    while len(rows) < SIMULATIONS:
        try:
            sites = pyro.poutine.trace(model).get_trace(space, 12, max_words=12, redraw=False).nodes
        except TooLong:
            continue
        sentences = space.decode(sites["utterances"]["value"])
        quantities = sample_quantities(replace(space.problem, sentences=sentences), 4, chain_index=len(rows))
        log_length = np.log([len(sentence) for sentence in sentences]).mean()
        rows.append([log_length, float(sites["length_weight"]["value"]), *quantities["length_weight"]])
    log_lengths, true_weights, *sampled_weights = np.array(rows).T
    centred_lengths = log_lengths - log_lengths.mean()
    for compute_statistic in (lambda w: w, np.square, lambda w: w * centred_lengths):
        differences = compute_statistic(true_weights) - compute_statistic(np.array(sampled_weights)).mean(0)
        assert abs(differences.mean()) < STANDARD_ERRORS * sem(differences)
    assert np.corrcoef(true_weights, np.mean(sampled_weights, axis=0))[0, 1] > STANDARD_ERRORS / math.sqrt(SIMULATIONS)


def test_fit_recovers_the_length_penalty_that_generated_the_speech():
    true_weight = -1.5
    signs = [sign for length in (1, 2, 3) for sign in product(range(3), repeat=length)]
    space = Space(build_frozen_problem(signs, Settings(concentration=2000, max_categories=1)))
    pyro.set_rng_seed(0)
    generate = pyro.condition(model, {"length_weight": torch.tensor(true_weight)})
    sentences = space.decode(generate(space, 1500))
    options = {"chains": 2, "draws": 30, "thin": 4, "jobs": 1, "progress": False}
    weights = ubpcfg.fit(sentences, sign_prior=weigh_length, concentration=2000, **options).quantities["length_weight"]
    assert weights.std() < 0.1
    assert abs(weights.mean() - true_weight) < STANDARD_ERRORS * weights.std()


def test_the_sampler_has_the_hyperpriors_that_the_pyro_model_has():
    """One use of one sign has the same probability under any hyperparameters, so the posterior is the prior."""
    hyperpriors = {
        "concentrations": dist.InverseGamma(4.0, 60.0),
        "shared_concentration": dist.LogNormal(1.0, 0.5),
        "discount": dist.Beta(6.0, 2.0),
    }
    problem = Problem.of([("a",)], Settings(prior="pitman-yor", learn=True, max_categories=1))
    problem = apply_priors(problem, hyperpriors=hyperpriors)
    sites = pyro.poutine.trace(model).get_trace(Space(problem), 1).nodes
    quantities = sample_quantities(problem, 2000, thin=50)
    quantities["concentrations"] = quantities["root_concentration"]
    for name, distribution in hyperpriors.items():
        assert sites[name]["fn"].mean.flatten()[0].item() == pytest.approx(distribution.mean.item())
        assert_mean(quantities[name], distribution.mean.item(), name)

"""The Pyro model against enumeration and closed forms, and the sampler's log joint against the Pyro model."""

import math
from collections import Counter
from itertools import permutations

import numpy as np
import pyro
import pytest
import torch
from pyro import poutine
from scipy import special, stats

from tests.grammar.oracle import (
    CHILDREN,
    TRAIN,
    build_problem,
    convert_tree,
    create_arbitrary_draw,
    list_contexts,
    list_labelled_trees,
    list_nodes,
    split_sentences,
)
from tests.grammar.test_grammar import assert_frequencies
from ubpcfg.errors import InputError
from ubpcfg.evaluation.measures import evaluate
from ubpcfg.grammar import SUPPORTS, chart, format_category, grammar_of, read_training_trees
from ubpcfg.model.conditionals import build_dirichlet_conditionals, sample_sites
from ubpcfg.model.distributions import LogDirichlet, LogPitmanYor, break_sticks
from ubpcfg.model.generative import model
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.model.space import Space
from ubpcfg.model.utterances import TooLong, Utterances, grammar_at
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw

STANDARD_ERRORS = 4.5


@pytest.fixture(autouse=True)
def seeded():
    pyro.set_rng_seed(0)
    pyro.clear_param_store()


def logits(space):
    shapes = [(space.categories + 1, len(signs)) for signs in [space.signs, *space.signs.values()]]
    return [torch.randn(shape, dtype=torch.double) for shape in [*shapes, (space.contexts, space.categories)]]


def utterances_with(space, values, **options):
    log_sigma, *log_phi, log_pi = (value.log_softmax(-1) for value in values)
    return Utterances(space, log_sigma, log_phi, log_pi, **options)


def some_sites(space):
    names = ["log_sigma", *(f"log_phi_{n}" for n in space.slot_counts), "log_pi"]
    sticks = torch.full((space.categories - 1,), 0.5, dtype=torch.double)
    return {name: value.log_softmax(-1) for name, value in zip(names, logits(space), strict=True)} | {"sticks": sticks}


def log_prob_of_trees(space, values, trees):
    """log p(t | θ) for each tree, from the sites' values."""
    inventory, kind = space.problem.inventory, space.problem.settings.children
    values, rows = {k: v.numpy() for k, v in values.items()}, {name: i for i, name in enumerate(space.context_names)}

    def of_node(node):
        category, sign, n = node[0], node[1], len(node[2])
        total = values["log_sigma"][category, space.slot_counts.index(n)]
        total += values[f"log_phi_{n}"][category, space.signs[n].searchsorted(sign)]
        for context, child in list_contexts(kind, node):
            name = (
                (inventory.text(sign), str(context[1] + 1)) if kind == "sign" else tuple(map(format_category, context))
            )
            total += values["log_pi"][rows[name], child - 1]
        return total

    return np.array([sum(map(of_node, list_nodes(tree))) for tree in trees])


def assert_mean(samples, expected):
    samples = np.asarray(samples)
    assert (abs(samples.mean(0) - expected) <= STANDARD_ERRORS * stats.sem(samples) + 1e-12).all()


@pytest.mark.parametrize("children", CHILDREN)
def test_enumerated_trees_sum_to_the_observed_sites_log_prob(children):
    space, utterances = (
        Space(build_problem(children=children), 3),
        split_sentences("p a q b r, a a b, p, a a b, p q, p z"),
    )
    values = some_sites(space)
    site = poutine.trace(pyro.condition(model, values)).get_trace(space, space.encode(utterances)).nodes["utterances"]
    each = [
        log_prob_of_trees(space, values, list_labelled_trees(space.problem, words, [1, 2, 3])) for words in utterances
    ]
    assert site["is_observed"]
    assert site["fn"].log_prob(site["value"]).numpy() == pytest.approx(list(map(np.logaddexp.reduce, each)))
    assert grammar_at(model, values, space, 1).log_prob(utterances[:1], best=True) == pytest.approx(each[0].max())


@pytest.mark.slow
@pytest.mark.parametrize("children", CHILDREN)
def test_the_gradient_is_that_of_finite_differences(children):
    space = Space(build_problem(children=children), 2)
    observed, values = space.encode(split_sentences("p a q b r, a a b, p, a a b, r a p a q b q")), logits(space)
    assert torch.autograd.gradcheck(
        lambda *values: utterances_with(space, values).log_prob(observed),
        [value.requires_grad_() for value in values],
        fast_mode=True,
        rtol=1e-6,
        atol=1e-8,
    )


def test_the_gradient_is_the_expected_counts():
    space, words = Space(build_problem(), 2), TRAIN[0]
    values, trees = some_sites(space), list_labelled_trees(space.problem, words, [1, 2])
    expected = np.zeros((3, len(space.slot_counts)))
    for tree, share in zip(trees, special.softmax(log_prob_of_trees(space, values, trees)), strict=True):
        for category, _, children in list_nodes(tree):
            expected[category, len(children)] += share
    log_phi = [values[f"log_phi_{n}"] for n in space.slot_counts]
    utterances = Utterances(space, values["log_sigma"].requires_grad_(), log_phi, values["log_pi"])
    utterances.log_prob(space.encode([words])).backward()
    assert values["log_sigma"].grad.numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    "changes",
    [*({"children": kind, "max_categories": 3} for kind in CHILDREN), {"base": "flat", "max_categories": 1}]
    + [{"learn": True, "max_categories": 2}, {"children": "last"}],
    ids=str,
)
def test_the_samplers_log_joint_is_the_models(changes):
    """log p(t | β) = log p(t | θ) + log p(θ | β) − log p(θ | t, β), at any θ."""
    problem, rng = build_problem(**changes), np.random.default_rng(0)
    space = Space(problem, changes.get("max_categories", 30))
    chain_trace = Chain(SamplerTables(problem), create_initial_draw(problem, STARTS[1], rng), rng).run(4, 5)
    for index, log_joint in enumerate(chain_trace.log_joint):
        values, draw = sample_sites(space, get_draw(chain_trace, index), rng)
        values |= {name: value for name, value in some_sites(space).items() if name != "sticks"}
        trace = poutine.trace(pyro.condition(model, values)).get_trace(space, space.observed)
        total = log_prob_of_trees(space, values, map(convert_tree, read_training_trees(problem, draw))).sum()
        for name, conditional in build_dirichlet_conditionals(space, draw).items():
            total += float((trace.nodes[name]["fn"].log_prob(values[name]) - conditional.log_prob(values[name])).sum())
        assert total == pytest.approx(log_joint, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("children", "prior"), [("all", "dirichlet"), ("sign", "pitman-yor")])
def test_sites_given_a_draw_average_to_its_grammar(children, prior):
    """Neither utterance can use a distribution twice, so the mean of its probability is that under the means."""
    problem = build_problem(children=children, prior=prior, max_categories=2)
    space, draw, utterances = Space(problem), create_arbitrary_draw(problem, 0, labels=(1, 2))[0], ["p", "r"]
    utterances += ["q b", "a p"]
    sites = [sample_sites(space, draw, seed).values for seed in range(150)]
    probs = np.exp([grammar_at(model, values, space, space.observed).log_prob(utterances) for values in sites])
    assert_mean(probs, np.exp(grammar_of(problem, draw, "candidates").log_prob(utterances)))


@pytest.mark.slow
def test_the_order_of_free_sticks_follows_its_conditional():
    problem, n = build_problem(max_slots=1), 300
    beta = np.array([0, 0.6, 0.3, 0.1]) * 0.8
    space, draw = Space(problem, 40), create_arbitrary_draw(problem, 0, labels=(1, 2, 3))[0]._replace(beta=beta)
    counts = Counter()
    for seed in range(n):
        values, ordered = sample_sites(space, draw, seed)
        assert ordered.beta[ordered.category] == pytest.approx(beta[draw.category])
        counts[tuple(b for b in ordered.beta[1:] if b in beta)] += 1
    assert break_sticks(values["sticks"]).exp().numpy() == pytest.approx(ordered.beta[1:])
    density = {(a, b, c): 1 / (b + c) / c for a, b, c in permutations(beta[1:])}
    assert_frequencies(counts, {order: each / sum(density.values()) for order, each in density.items()}, n)


def test_log_dirichlet_keeps_tiny_concentrations():
    concentration = np.array([1e-6, 1e-3, 0.5, 3.0])
    samples = LogDirichlet(torch.tensor(concentration).log()).sample((20_000,))
    assert_mean(samples, special.digamma(concentration) - special.digamma(concentration.sum()))
    beyond = LogDirichlet(torch.tensor([-2000.0, 0.0, 1.0]))
    assert beyond.log_prob(beyond.sample((100,))).isfinite().all()


def test_log_dirichlets_density_is_that_of_the_log_odds():
    concentration, point = np.array([0.2, 1.5, 4.0]), np.array([0.1, 0.3, 0.6])
    found = LogDirichlet(torch.tensor(concentration).log()).log_prob(torch.tensor(point).log())
    assert float(found) == pytest.approx(stats.dirichlet.logpdf(point, concentration) + np.log(point).sum())


@pytest.mark.parametrize(("discount", "concentration"), [(0.0, 2.0), (0.5, 1.0), (0.95, 3.0), (0.5, 5000.0)])
def test_pitman_yor_has_the_restaurants_moments(discount, concentration):
    """Two or three customers all have the first dish, whose base probability is p."""
    d, c, p = discount, concentration, 0.3
    prior = LogPitmanYor(*(torch.tensor(value, dtype=torch.double) for value in (d, c, np.log([p, 1 - p]))))
    two = ((1 - d) * p + (c + d) * p**2) / (c + 1)
    three = ((1 - d) * (2 - d) * p + 3 * (c + d) * (1 - d) * p**2 + (c + d) * (c + 2 * d) * p**3) / (c + 1) / (c + 2)
    first = prior.sample((2000,))[:, 0].exp().numpy()
    assert_mean(np.stack([first, (first - p) ** 2, first**3], 1), [p, two - p**2, three])
    with pytest.raises(InputError, match="no density"):
        prior.log_prob(prior.sample())


def test_generated_utterances_follow_log_prob_and_keep_their_trees():
    space = Space(build_problem(), 2)
    utterances = utterances_with(space, logits(space), max_words=3)
    words = space.decode(utterances.sample((2000,)))
    assert words == utterances.generated.sentences
    probs = dict(zip(set(words), utterances.log_prob(space.encode(list(set(words)))).exp().tolist(), strict=True))
    assert_frequencies(Counter(words), probs, 2000 + utterances.generated.redraws)
    with pytest.raises(TooLong):
        utterances_with(space, logits(space), max_words=3, redraw=False).sample((100,))


def test_one_compiled_chart_serves_every_grammar():
    for children in CHILDREN:
        problem = build_problem(children=children)
        for support in SUPPORTS:
            grammar_of(problem, create_arbitrary_draw(problem, 0)[0], support).parse("a b")
        for space in (Space(problem, 1), Space(problem, 2)):
            values = [value.float().requires_grad_() for value in logits(space)]
            utterances_with(space, values).log_prob(space.observed).sum().backward()
    assert len(chart._parse_utterances.signatures) == len(chart._accumulate_counts.signatures) == 1


def test_wrong_parameters_are_refused():
    space = Space(build_problem(), 2)
    log_sigma, *log_phi, log_pi = (value.log_softmax(-1) for value in logits(space))
    for arguments, cause in [
        ((log_sigma.exp(), log_phi, log_pi), "log_sigma must hold log probabilities"),
        ((log_sigma, log_phi[1:], log_pi), "a tensor for each"),
        ((log_sigma, log_phi, log_pi[1:]), r"log_pi must have the shape \(21, 2\)"),
    ]:
        with pytest.raises(InputError, match=cause):
            Utterances(space, *arguments)
    with pytest.raises(InputError, match="needs a number of categories"):
        Space(build_problem())
    with pytest.raises(InputError, match="past the limit"):
        Space(build_problem(), 200)
    with pytest.raises(InputError, match="no value for the site 'sticks'"):
        grammar_at(model, {}, space, space.observed)
    with pytest.raises(InputError, match="needs at least 4"):
        sample_sites(space, create_arbitrary_draw(space.problem, 0)[0])


@pytest.mark.slow
@pytest.mark.parametrize("categories", [1, 2])
def test_svi_fits_the_model_and_its_grammars_are_scored(categories):
    space = Space(Problem.of(split_sentences("a b, a c, b") * 10, Settings.of(concentration=5, learn=True)), categories)
    guide = pyro.infer.autoguide.AutoNormal(model)
    svi = pyro.infer.SVI(model, guide, pyro.optim.Adam({"lr": 0.2}), pyro.infer.Trace_ELBO())
    for _ in range(80):
        svi.step(space, space.observed)
    grammars = (grammar_at(model, guide(space, space.observed), space, space.observed) for _ in range(20))
    result = evaluate(space.problem, grammars, ["a b", "a c"])
    assert math.sqrt(2) <= result.predictive.perplexity < 1.8  # no model can do better than 1/2 for two words

"""A draw's anchored grammar against the plain franchise, NLTK and its own generation."""

import math
from collections import Counter
from functools import cache
from itertools import product

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sampler.checks import create_chain
from tests.variants.cases import build_problem
from tests.variants.oracle import Franchise
from ubpcfg.evaluation.measures import evaluate
from ubpcfg.grammar import SUPPORTS, grammar_of
from ubpcfg.sampler.chain import get_draw

TEXT = "a b, a b, a b, a c b c, a a b b, c, c, b c a, a b c, b a b"
STANDARD_ERRORS = 4.5


@cache
def get_fitted_draw(index=0):
    exclusive = index % 3 == 2
    problem = build_problem(TEXT, max_categories=2 + exclusive, max_slots=2, exclusive_root_category=exclusive)
    return problem, get_draw(create_chain(problem).run(index + 1, 7), index)


def list_strings(max_length):
    return [words for n in range(1, max_length + 1) for words in product("abc", repeat=n)]


def list_preorder_signs(tree):
    return tuple(node.sign_index for node in tree.iter_nodes())


def assert_frequencies(counts, probabilities, total):
    frequent = {key: p for key, p in probabilities.items() if p * total > 30}  # rarer counts are far from normal
    assert len(frequent) > 1 and all(probabilities.get(key, 1) > 0 for key in counts)
    for key, p in frequent.items():
        assert abs(counts[key] - p * total) <= STANDARD_ERRORS * math.sqrt(total * p * (1 - p))


@given(st.integers(0, 9), st.sampled_from(SUPPORTS), st.lists(st.sampled_from("abc"), min_size=1, max_size=4))
def test_probabilities_are_those_of_the_franchise(index, support, words):
    problem, draw = get_fitted_draw(index)
    franchise = Franchise(problem)
    grammar = grammar_of(problem, draw, support)
    trees = franchise.compute_tree_probabilities(franchise.convert_draw(draw), tuple(words), support)
    assert np.exp(grammar.log_prob([words])) == pytest.approx(sum(trees.values()), rel=1e-9, abs=0)
    assert np.exp(grammar.log_prob([words], best=True)) == pytest.approx(max(trees.values()), rel=1e-9, abs=0)
    if (tree := grammar.parse(words)) is None:
        assert sum(trees.values()) == 0
    else:
        assert tree.words == tuple(words) and trees[list_preorder_signs(tree)] == pytest.approx(max(trees.values()))


@pytest.mark.parametrize("support", SUPPORTS)
def test_probabilities_sum_to_one(support):
    """The strings of up to 8 words have all the mass but that of the utterances which generation finds longer."""
    grammar = grammar_of(*get_fitted_draw(), support)
    all_strings = list_strings(8)
    probabilities = np.exp(grammar.log_prob(all_strings))
    attempts = 6000
    assert 0.8 < probabilities.sum() <= 1 + 1e-12
    assert probabilities[:3].sum() == pytest.approx(grammar.prob_one_word, rel=1e-12)
    rng = np.random.default_rng(0)
    generated = Counter(tree and tree.words for tree in (grammar.try_generate_tree(rng, 8) for _ in range(attempts)))
    assert_frequencies(generated, dict(zip(all_strings, probabilities, strict=True)), attempts)
    longer = max(1 - probabilities.sum(), 0)
    assert abs(generated[None] - longer * attempts) <= STANDARD_ERRORS * math.sqrt(longer * attempts) + 1


def test_the_conditioning_on_two_or_more_words_is_exact():
    problem = get_fitted_draw()[0]
    all_strings = list_strings(7)
    draws = [get_fitted_draw(index)[1] for index in (0, 1, 3, 4)]
    mean = np.mean([np.exp(grammar_of(problem, draw, "candidates").log_prob(all_strings)) for draw in draws], axis=0)
    conditional = np.exp(evaluate(problem, draws, all_strings).predictive.log_prob)
    assert not conditional[:3].any() and conditional[3:].all()
    assert conditional[3:] == pytest.approx(mean[3:] / (1 - mean[:3].sum()), rel=1e-9)
    assert 0.9 < conditional.sum() < 1


@pytest.mark.parametrize("support", SUPPORTS)
def test_nltk_has_the_same_probabilities(support):
    grammar = grammar_of(*get_fitted_draw(), support)
    exported = grammar.to_nltk()
    totals = Counter()
    for rule in exported.productions():
        totals[rule.lhs()] += rule.prob()
    assert list(totals.values()) == pytest.approx([1] * len(totals), abs=1e-12)
    rule_probabilities = {(rule.lhs(), rule.rhs()): rule.prob() for rule in exported.productions()}
    for words in [("c",), ("a", "b"), ("b", "c"), ("a", "b", "c")]:
        derivations = nltk.ChartParser(exported).parse(words)
        total = sum(
            math.prod(rule_probabilities[rule.lhs(), rule.rhs()] for rule in tree.productions()) for tree in derivations
        )
        assert total == pytest.approx(np.exp(grammar.log_prob([words])[0]), rel=1e-9)


def test_sampled_trees_follow_the_posterior():
    problem, draw = get_fitted_draw()
    words = ("a", "b", "c", "a")
    total = 20_000
    franchise = Franchise(problem)
    grammar = grammar_of(problem, draw, "candidates")
    trees = franchise.compute_tree_probabilities(franchise.convert_draw(draw), words, "candidates")
    sampled = grammar.sample_trees(words, total, 0)
    assert_frequencies(
        Counter(map(list_preorder_signs, sampled)), {k: p / sum(trees.values()) for k, p in trees.items()}, total
    )
    odds = grammar.tables.mixture[2] * grammar.tables.words[1]
    labels = Counter(tree.children[0].category for tree in grammar.sample_trees("c b", total, 0) if tree.children)
    assert_frequencies(labels, dict(enumerate(odds / odds.sum(), 1)), labels.total())


@pytest.mark.parametrize("support", SUPPORTS)
def test_the_tables_of_rules_and_fillers(support):
    problem, draw = get_fitted_draw()
    grammar = grammar_of(problem, draw, support)
    rules = grammar.rules()
    fillers = grammar.fillers()
    assert rules.groupby("category").probability.sum().to_dict() == pytest.approx({"ROOT": 1, "C1": 1, "C2": 1})
    assert support == "candidates" or set(grammar.signs) == set(draw.sign) - {-1}
    franchise = Franchise(problem)
    state = franchise.convert_draw(draw)
    text = problem.inventory.text
    listed = fillers.set_index(["schema", "slot", "sign"]).probability
    for _, _, slot, sign in (key for key in state if key[:2] == ("n", "slot")):
        slot_key = ("ROOT", 0) if slot[0] is None else (text(slot[0]), slot[1] + 1)
        assert listed[*slot_key, text(sign)] == pytest.approx(
            franchise.compute_filler_probability(state, slot, sign, support)
        )
    assert "slot categories: 2" in repr(grammar)


def test_every_string_of_known_words_has_a_probability_and_no_other():
    log_prob = grammar_of(*get_fitted_draw(), "candidates").log_prob([("c", "a") * 50, ("a", "z")])
    assert np.isfinite(log_prob[0]) and log_prob[1] == -np.inf

"""A draw's grammar against its definition, and against NLTK."""

import math
import pickle
from collections import Counter
from xml.etree import ElementTree

import nltk
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from tests.grammar.oracle import (
    CHILDREN,
    PRIORS,
    TEST,
    TRAIN,
    ReferenceGrammar,
    build_problem,
    convert_tree,
    create_arbitrary_draw,
    list_nodes,
    split_sentences,
)
from ubpcfg.errors import InputError
from ubpcfg.grammar import SUPPORTS, grammar_of, read_training_trees
from ubpcfg.model.base import compute_log_base
from ubpcfg.model.draw import EMPTY, Draw
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import pack_rows
from ubpcfg.signs.trie import SLOT


def build_grammar_and_reference(problem, support, seed=0, **options):
    draw, trees = create_arbitrary_draw(problem, seed, **options)
    return grammar_of(problem, draw, support), ReferenceGrammar(problem, draw, trees, support)


def assert_as_defined(grammar, reference, utterances):
    for words, log_prob, best in zip(
        utterances, grammar.log_prob(utterances), grammar.log_prob(utterances, best=True), strict=True
    ):
        parses = reference.list_parses(words)
        tree = grammar.parse(words)
        assert math.exp(log_prob) == pytest.approx(sum(parses.values()), rel=1e-10, abs=0)
        assert math.exp(best) == pytest.approx(max(parses.values(), default=0), rel=1e-10, abs=0)
        assert (parses[convert_tree(tree)] if tree else 0) == pytest.approx(math.exp(best), rel=1e-10, abs=0)


def assert_frequencies(counts, probabilities, n):
    """Exact binomial tails, with a family-wise false positive rate of 1e-4."""
    observed, expected = np.array([(counts[key], p) for key, p in probabilities.items()]).T
    tails = np.minimum(binom.cdf(observed, n, expected), binom.sf(observed - 1, n, expected))
    assert tails.min() > 1e-4 / (2 * len(observed))


@pytest.mark.slow
@pytest.mark.parametrize("support", SUPPORTS)
@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("children", CHILDREN)
def test_probabilities_and_best_parses_are_as_defined(children, prior, support):
    labels = (1, 4) if support == "candidates" else (1, 3, 4)
    grammar, reference = build_grammar_and_reference(
        build_problem(children=children, prior=prior), support, labels=labels
    )
    assert any(grammar.inventory.slots[sign] == 3 for sign in grammar.signs)
    assert_as_defined(grammar, reference, TEST)


@pytest.mark.slow
@settings(max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=5).map(tuple), min_size=1, max_size=7),
    st.builds(
        Settings,
        children=st.sampled_from(CHILDREN),
        prior=st.sampled_from(PRIORS),
        base=st.sampled_from(["words", "flat"]),
        max_slots=st.integers(1, 3),
        max_categories=st.sampled_from([None, 2, 3]),
    ),
    st.sampled_from(SUPPORTS),
    st.integers(0, 100),
)
def test_any_small_corpus_is_as_defined(train, model_settings, support, seed):
    grammar, reference = build_grammar_and_reference(Problem.of(train, model_settings), support, seed, labels=(1, 2))
    assert_as_defined(grammar, reference, [train[0], train[-1][::-1], ("a", "b")])
    assert grammar.prob_one_word == pytest.approx(np.exp(grammar.log_prob(["a", "b", "c"])).sum())
    assert grammar.rules().groupby("category").probability.sum().to_numpy() == pytest.approx(1)


@pytest.mark.parametrize("support", SUPPORTS)
@pytest.mark.parametrize("children", CHILDREN)
def test_nltk_gives_the_exported_grammar_the_same_probabilities(children, support):
    grammar, _ = build_grammar_and_reference(build_problem(children=children), support, labels=(2, 5))
    pcfg = grammar.to_nltk()
    utterances = split_sentences("p a q b r, q a p b p, a a b, q b r, p q")
    inside = nltk.ChartParser(pcfg)
    viterbi = nltk.ViterbiParser(pcfg, max_time=None)
    probability = {(rule.lhs(), rule.rhs()): rule.prob() for rule in pcfg.productions()}
    assert len(probability) == len(pcfg.productions())
    for words in utterances:
        tree_probabilities = [
            math.prod(probability[r.lhs(), r.rhs()] for r in tree.productions()) for tree in inside.parse(words)
        ]
        best = sum(tree.prob() for tree in viterbi.parse(words))
        assert np.exp(grammar.log_prob([words])[0]) == pytest.approx(sum(tree_probabilities), rel=1e-10, abs=0)
        assert np.exp(grammar.log_prob([words], best=True)[0]) == pytest.approx(best, rel=1e-10, abs=0)


def test_nltks_inside_parser_agrees():
    grammar, _ = build_grammar_and_reference(build_problem(), "rules", labels=(1, 2))
    trees = list(nltk.InsideChartParser(grammar.to_nltk()).parse(TRAIN[0]))
    assert len(trees) > 1
    assert grammar.log_prob([TRAIN[0]])[0] == pytest.approx(math.log(sum(tree.prob() for tree in trees)))


def test_left_corners_are_computed_on_first_use(monkeypatch):
    grammar, _ = build_grammar_and_reference(build_problem(), "rules", labels=(1, 2))
    with monkeypatch.context() as patch:
        patch.delattr(nltk.CFG, "_calculate_leftcorners")
        exported = pickle.loads(pickle.dumps(grammar.to_nltk()))
    expected = nltk.PCFG(exported.start(), exported.productions())
    for left in {rule.lhs() for rule in exported.productions()}:
        assert exported.leftcorners(left) == expected.leftcorners(left)
        assert exported.leftcorner_parents(left) == expected.leftcorner_parents(left)
    trees = sorted(nltk.LeftCornerChartParser(exported).parse(TRAIN[0]), key=str)
    assert trees and trees == sorted(nltk.ChartParser(expected).parse(TRAIN[0]), key=str)


@pytest.mark.parametrize("children", CHILDREN)
def test_sampled_trees_follow_the_posterior_over_parses(children):
    grammar, reference = build_grammar_and_reference(build_problem(children=children), "candidates", labels=(1, 2))
    words = tuple("rarbp")
    n = 6000
    parses = reference.list_parses(words)
    counts = Counter(map(convert_tree, grammar.sample_trees(words, n, 0)))
    assert counts.keys() <= parses.keys()
    total = sum(parses.values())
    assert_frequencies(counts, {tree: p / total for tree, p in parses.items()}, n)


@pytest.mark.parametrize(("children", "support"), list(zip(CHILDREN, [*SUPPORTS, "signs"], strict=True)))
def test_generated_trees_follow_the_grammar(children, support):
    grammar, reference = build_grammar_and_reference(build_problem(children=children), support, labels=(1, 2))
    trees, redraws = grammar.generate(3000, 0, max_words=5)
    assert redraws > 0
    assert max(len(tree.words) for tree in trees) == 5
    expected = (
        reference.list_parses(tuple("paqbr")) | reference.list_parses(tuple("paq")) | reference.list_parses(tuple("ab"))
    )
    assert_frequencies(Counter(map(convert_tree, trees)), expected, len(trees) + redraws)


def test_generation_fails_when_nothing_is_short_enough():
    problem = Problem.of(split_sentences("a b, a b"), Settings())
    grammar = grammar_of(problem, create_arbitrary_draw(problem, 0)[0])
    with pytest.raises(InputError, match="longer than max_words = 1"):
        grammar.generate(1, 0, max_words=1)
    with pytest.raises(InputError, match="from 1 to 100"):
        grammar.generate(1, 0, max_words=101)


@pytest.mark.parametrize("support", SUPPORTS)
@pytest.mark.parametrize("children", CHILDREN)
def test_relabelling_categories_changes_nothing(children, support):
    problem = build_problem(children=children, prior="pitman-yor")
    draw = create_arbitrary_draw(problem, 1)[0]
    new_labels = np.array([0, 7, 3, 2, 1, 4, 6, 5], np.int16)
    relabelled = draw._replace(
        category=new_labels[draw.category],
        beta=draw.beta[new_labels.argsort()],
        concentrations=draw.concentrations[new_labels.argsort()],
    )
    before = grammar_of(problem, draw, support)
    after = grammar_of(problem, relabelled, support)
    assert after.log_prob(TEST) == pytest.approx(before.log_prob(TEST))
    assert after.log_prob(TEST, best=True) == pytest.approx(before.log_prob(TEST, best=True))


def test_a_hundred_words_do_not_underflow():
    """`a _` 99 times, where each costs 1e-8 or so."""
    inventory = Inventory(("a", "b"), pack_rows([(0,), (1,), (0, SLOT), (1, SLOT)]))
    problem = Problem(Settings(concentration=1), [("b",)], inventory, np.log([0.5, 0.5, 1e-8, 1 - 1e-8]))
    draw = Draw(np.array([1]), np.array([0]), np.array([0]), np.array([0.0, 1.0]), np.ones(1), np.ones(2))
    grammar = grammar_of(problem, draw, "candidates")
    words = ("a",) * 100
    expected = math.log(1e-8 / 3) + 98 * math.log(1e-8 / 2) + math.log(1 / 4)
    assert expected < -1800
    assert grammar.log_prob([words]) == pytest.approx(expected, rel=1e-12)
    assert grammar.parse(words).inserts == grammar.sample_trees(words, 1, 0)[0].inserts == 99


def test_a_sign_of_the_root_whose_base_measure_underflows_can_fill_a_slot():
    inventory = Inventory(("a", "b", "c"), pack_rows([(1,), (2,), (0, SLOT)]))
    problem = Problem(Settings(concentration=1), split_sentences("a b, c"), inventory, np.array([0, -2000.0, 0]))
    draw = Draw(np.array([2, 0, 1]), np.array([0, 1, 0]), np.zeros(3), np.array([0.0, 1.0]), np.ones(1), np.ones(2))
    for support in ("signs", "candidates"):
        assert grammar_of(problem, draw, support).log_prob(["a c"]) == pytest.approx(math.log(1 / 2 * 2 / 3 / 2) - 2000)
    assert grammar_of(problem, draw, "rules").log_prob(["a c", "c"]) == pytest.approx([-np.inf, math.log(1 / 3)])


def test_a_draw_without_slots_has_a_grammar():
    train = split_sentences("a b, a c, a b")
    inventory = Inventory.aligned(train)
    problem = Problem(Settings(), train[::2], inventory, compute_log_base(inventory, train[:2], Settings()))
    whole = [inventory.text(sign) for sign in range(len(inventory))].index("a b")
    draw = Draw(
        np.array([whole, EMPTY] * 2), np.zeros(4, int), np.zeros(4), np.array([0.0, 1.0]), np.ones(1), np.ones(2)
    )
    assert grammar_of(problem, draw).log_prob(["a b", "a c"]) == pytest.approx([0, -np.inf])
    assert str(grammar_of(problem, draw, "candidates").parse("a c")) == "[ROOT a [EMPTY c]]"


def test_training_trees_come_in_the_order_of_the_corpus():
    problem = build_problem()
    draw, trees = create_arbitrary_draw(problem, 0)
    actual = read_training_trees(problem, draw)
    assert [tree.words for tree in actual] == TRAIN
    assert Counter(map(convert_tree, actual)) == Counter(trees)
    assert [tree.inserts for tree in actual] == [len(list_nodes(convert_tree(tree))) - 1 for tree in actual]


def test_trees_and_grammars_are_shown_with_the_users_words_as_text():
    inventory = Inventory(("<b>", "_"), pack_rows([(1,), (0, SLOT)]))
    problem = Problem(Settings(), [("<b>", "_")], inventory, np.zeros(2))
    grammar = grammar_of(
        problem, Draw(np.array([1, 0]), np.array([0, 2]), np.zeros(2), np.eye(3)[2], np.ones(1), np.ones(3))
    )
    tree = grammar.parse("<b> _")
    assert (tree.sign, tree.children[0].sign, tree.words) == ("<b> _", r"\_", ("<b>", "_"))
    assert (str(tree), tree.bracketed(categories=False)) == ("[ROOT <b> [C2 _]]", "<b> [_]")
    assert tree.to_nltk() == nltk.Tree("ROOT", ["<b>", nltk.Tree("C2", ["_"])])
    assert sorted(ElementTree.fromstring(tree._repr_svg_()).itertext()) == ["<b>", "C2", "UTTERANCE", "_"]
    assert r"ROOT  <b> _ (0.67), \_ (0.33)" in str(grammar)
    assert "&lt;b&gt; _" in grammar._repr_html_()
    assert "<b>" not in grammar._repr_html_()


def test_wrong_input_is_refused():
    problem = build_problem()
    draw = create_arbitrary_draw(problem, 0)[0]
    with pytest.raises(InputError, match="no support 'sign'"):
        grammar_of(problem, draw, "sign")
    grammar = grammar_of(problem, draw)
    for utterances, cause in [("a b", "list of utterances"), ([""], "no words"), (["a " * 101], "limit of 100")]:
        with pytest.raises(InputError, match=cause):
            grammar.log_prob(utterances)
    assert grammar.sample_trees("z", 3, 0) == []
    assert len(grammar.log_prob([])) == 0

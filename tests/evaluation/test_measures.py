"""The measures against their definitions, worked out from enumerated trees."""

import json
import math
import weakref

import numpy as np
import pytest

from tests.grammar.oracle import ReferenceGrammar, build_problem, create_arbitrary_draw, list_nodes, split_sentences
from ubpcfg.errors import InputError
from ubpcfg.evaluation.measures import evaluate
from ubpcfg.evaluation.scoring import Scorer
from ubpcfg.grammar import SUPPORTS, grammar_of
from ubpcfg.model.problem import Problem

TEST = split_sentences("r a r b p, a b, a b, p, b, a a a b, q b r, p q, p z, r b, a r, q a r")
LENGTHS = np.array([len(words) for words in TEST])


@pytest.fixture(scope="module")
def problem():
    return build_problem()


@pytest.fixture(scope="module")
def states(problem):
    return [create_arbitrary_draw(problem, seed, labels=(1, 3)) for seed in range(5)]


@pytest.fixture(scope="module")
def draws(states):
    return [draw for draw, _ in states]


def enumerate_parses(problem, states, support, utterances=TEST):
    """By draw and utterance: the probability, and the inserts of the best tree."""
    parses = [list(map(ReferenceGrammar(problem, *state, support).list_parses, utterances)) for state in states]
    inserts = [[len(list_nodes(max(each, key=each.get))) - 1 if each else -1 for each in row] for row in parses]
    return np.array([[sum(each.values()) for each in row] for row in parses]), np.array(inserts)


def expect_interval(values):
    return pytest.approx([np.mean(values), *np.percentile(values, [2.5, 97.5])])


@pytest.mark.parametrize("support", SUPPORTS)
def test_measures_are_as_defined(problem, states, draws, support):
    probs, inserts = enumerate_parses(problem, states, support)
    coverage = (probs > 0).mean(1)
    perplexity = [math.exp(-np.log(row[row > 0]).sum() / LENGTHS[row > 0].sum()) for row in probs]

    scores = Scorer(problem, TEST, support).score_draws(iter(draws), inserts=True)
    assert np.exp(scores.log_prob) == pytest.approx(probs, rel=1e-10, abs=0)
    assert (scores.inserts == inserts).all()
    assert (scores.coverage, scores.perplexity) == (pytest.approx(coverage), pytest.approx(perplexity))

    result = evaluate(problem, iter(draws), TEST, support)
    assert (result.coverage, result.perplexity) == (expect_interval(coverage), expect_interval(perplexity))
    assert result.inserts == expect_interval([row[row >= 0].mean() for row in inserts])
    assert result.insert_shares == [expect_interval((inserts == n).mean(1)) for n in range(inserts.max() + 1)]
    assert result.unknown_words == expect_interval([1 / len(TEST)])
    assert result.new_combinations == expect_interval(1 - coverage - 1 / len(TEST))
    assert result.by_utterance().parsed.to_numpy() == pytest.approx((probs > 0).mean(0))


@pytest.mark.parametrize("support", SUPPORTS)
def test_predictive_is_over_all_candidates_given_two_or_more_words(problem, states, draws, support):
    one_word = enumerate_parses(problem, states, "candidates", [(word,) for word in problem.inventory.words])[0].sum(1)
    expected = enumerate_parses(problem, states, "candidates")[0].mean(0) / (1 - one_word.mean()) * (LENGTHS > 1)
    scored, predictive = expected > 0, evaluate(problem, draws, TEST, support).predictive
    assert np.exp(predictive.log_prob) == pytest.approx(expected, rel=1e-10, abs=0)
    assert predictive.coverage == pytest.approx(scored.sum() / (LENGTHS > 1).sum())
    assert predictive.perplexity == pytest.approx(math.exp(-np.log(expected[scored]).sum() / LENGTHS[scored].sum()))


def test_grammars_are_scored_as_given(problem, draws):
    given = evaluate(problem, (grammar_of(problem, draw, "candidates") for draw in draws), TEST)
    assert given.to_dict() == evaluate(problem, draws, TEST, "candidates").to_dict() | {"support": "as given"}
    other = Problem.of(split_sentences("a b, a c"), problem.settings)
    with pytest.raises(InputError, match="other candidate signs"):
        evaluate(other, [grammar_of(problem, draws[0])], TEST)


def test_draws_are_not_kept(problem):
    alive = []

    def generate_draws():
        for seed in range(6):
            assert sum(reference() is not None for reference in alive) <= 1
            draw = create_arbitrary_draw(problem, seed)[0]
            alive.append(weakref.ref(draw.sign))
            yield draw
            del draw

    assert Scorer(problem, TEST).score_draws(generate_draws()).log_prob.shape == (6, len(TEST))
    assert evaluate(problem, generate_draws(), TEST).draws == 6


def test_json_is_strict_when_nothing_parses(problem, draws):
    result = evaluate(problem, draws, ["z z"])
    written = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert written["coverage"] == {"mean": 0, "low": 0, "high": 0}
    assert written["perplexity"] == {"mean": None, "low": None, "high": None}
    assert written["predictive"] == {"coverage": 0, "perplexity": None}
    assert "nan" not in str(result) + result._repr_html_()
    assert evaluate(problem, draws, ["p"]).to_dict()["predictive"] == {"coverage": None, "perplexity": None}


def test_every_display_has_the_same_figures(problem, draws):
    result = evaluate(problem, draws, TEST)
    assert tuple(result.to_frame().loc["coverage", ["mean", "low", "high"]]) == result.coverage
    for shown in (str(result), result._repr_html_()):
        assert f"({result.perplexity.low:.1f} to {result.perplexity.high:.1f})" in shown


def test_nothing_to_score_is_refused(problem, draws):
    with pytest.raises(InputError, match="no utterances"):
        evaluate(problem, draws, [])
    with pytest.raises(InputError, match="no draws"):
        evaluate(problem, [], TEST)
    with pytest.raises(InputError, match="no support"):
        Scorer(problem, TEST, "all")


def test_each_chain_has_the_predictive_scores_of_its_own_draws(problem, draws):
    result = evaluate(problem, draws[:4], TEST, shape=(2, 2)).predictive
    expected = [evaluate(problem, chain, TEST).predictive.log_prob for chain in (draws[:2], draws[2:4])]
    np.testing.assert_allclose(result.chain_log_prob, expected)
    np.testing.assert_allclose(result.log_prob, evaluate(problem, draws[:4], TEST).predictive.log_prob)


def test_one_draw_gives_no_interval(problem, draws):
    assert evaluate(problem, draws[:1], TEST).to_dict()["coverage"]["low"] is None

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ubpcfg.baselines.modified_ngram import ModifiedKneserNey
from ubpcfg.baselines.ngram import KneserNey
from ubpcfg.baselines.recall import ModelWithRecall, Recall
from ubpcfg.comparison.order import ngram_search
from ubpcfg.comparison.order.entries import build_ngram_model, build_recall_ngram_model, make_search_entry
from ubpcfg.comparison.order.search import OrderModel, find_best_orders
from ubpcfg.rivals.scores import count_orders

WORDS = tuple("abcd")
utterances = st.lists(st.sampled_from(WORDS), min_size=2, max_size=5).map(tuple)
corpora = st.lists(utterances, max_size=10).map(lambda train: [*train, *((word,) for word in WORDS)])


def enumerate_best_orders(score_orders, words):
    orders = sorted(set(permutations(words)))
    log_probs = score_orders(orders)
    return [order for order, value in zip(orders, log_probs, strict=True) if abs(value - max(log_probs)) < 1e-9]


def score_by_table(log_probs):
    return lambda orders: np.array([log_probs.get("".join(order), -math.inf) for order in orders])


@given(corpora, utterances, st.integers(1, 4), st.sampled_from([0, 720]))
def test_ngram_searches_match_enumeration(train, words, order, max_enumerated):
    modified = ModelWithRecall(ModifiedKneserNey(train, order), Recall([*train, words, words]))
    for model in (build_ngram_model(KneserNey(train, order)), build_recall_ngram_model(modified)):
        (best,) = find_best_orders(model._replace(max_enumerated=max_enumerated), [words]).values()
        assert best.exact
        assert best.orders == enumerate_best_orders(model.score_orders, words)
    assert count_orders(words) == len(set(permutations(words)))


def test_too_many_ties_make_the_ngram_search_inexact(monkeypatch):
    monkeypatch.setattr(ngram_search, "_MAX_PREFIXES", 10)
    model = build_ngram_model(KneserNey([(word,) for word in WORDS], 2))._replace(max_enumerated=0)
    assert not find_best_orders(model, [WORDS])[WORDS].exact


def test_local_search_finds_the_best_orders_of_real_utterances(read_sample):
    train, test = read_sample("eleanor-2")
    bags = [words for words in test if len(words) >= 6]
    model = build_ngram_model(KneserNey(train, 3))
    exact = find_best_orders(model, bags)
    local = find_best_orders(OrderModel(model.score_orders, 0), bags)
    assert not any(best.exact for best in local.values())
    assert np.mean([set(local[bag].orders) == set(exact[bag].orders) for bag in exact]) >= 0.9


@pytest.mark.parametrize("max_enumerated", [0, 720])
def test_the_search_scores_the_same_candidates_whatever_the_true_orders(max_enumerated):
    rng = np.random.default_rng(0)
    ngram = KneserNey([tuple(rng.permutation(list("abcdef"))) for _ in range(3)], 2)

    def record_search(test):
        calls = []

        def score_orders(orders):
            calls.append(orders)
            return ngram.log_prob(orders)

        make_search_entry(OrderModel(score_orders, max_enumerated), ngram.vocabulary, test)
        assert calls.pop() == test  # the true orders are scored last, to find the undecided ones
        return calls

    assert record_search([tuple("abcdef"), tuple("baab")]) == record_search([tuple("abab"), tuple("fbdace")])


def test_ties_and_failures_score_their_expectation():
    model = OrderModel(score_by_table({"abc": -1, "bca": -1 + 1e-12, "cba": -2, "a" * 12 + "b": 0}), 720)
    test = [tuple(words) for words in ("abc", "bca", "cba", "acb", "aab", "abcx", "a" * 12 + "b")]
    entry = make_search_entry(model, "abc", test)
    assert entry.accuracy == pytest.approx([1 / 2, 1 / 2, 0, 0, 1 / 3, 1 / 24, 1 / 13])
    assert entry.exact.tolist() == [True] * 6 + [False]


def test_an_inexact_search_is_undecided_unless_it_beats_the_true_order():
    model = OrderModel(score_by_table({"abc": -1, "cba": -2}), 1)
    test = [tuple(words) for words in ("abc", "cba", "aab")]
    entry = make_search_entry(model, "abc", test)
    assert entry.accuracy == pytest.approx([1, 0, 1 / 3])
    assert entry.undecided.tolist() == [True, False, True]
    assert make_search_entry(model, "abc", test, "thorough").exact.all()

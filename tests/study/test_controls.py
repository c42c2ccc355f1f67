import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ubpcfg
from ubpcfg import simulated
from ubpcfg.evaluation.controls import compute_controls, scramble_words
from ubpcfg.evaluation.estimates import estimate_share, estimate_statistic


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=6).map(tuple), st.integers(0, 99))
def test_scrambling_keeps_the_words_and_changes_their_order(words, seed):
    other = scramble_words(words, np.random.default_rng(seed))
    assert sorted(other) == sorted(words)
    assert (other == words) == (len(set(words)) == 1)


def test_controls_of_a_grammar_that_can_only_repeat():
    train = [("a", "b"), ("c", "d"), ("e", "e")]  # no two share a word, so there is no schema
    test = [("a", "b"), ("c", "d"), ("d", "c"), ("a", "z"), ("e", "e")]
    run = ubpcfg.fit(train, chains=1, warmup=0, draws=2, jobs=1, progress=False)
    found = {name: value.mean for name, value in compute_controls(run.problem, run.draws(), test).measures.items()}
    del found["perplexity"]
    expected = {"coverage": 3 / 5, "ceiling": 4 / 5, "repeats": 3 / 5, "in_order": 2 / 4, "prefers_order": 1}
    assert found == pytest.approx(expected | {"reversed": 1 / 4, "scrambled": 1 / 4})


def test_reversed_coverage_is_the_coverage_of_reversed_utterances():
    train, test = simulated.corpus(utterances=40).hold_out(1)
    run = ubpcfg.fit(train, test, chains=2, warmup=5, draws=5, jobs=1, progress=False)
    backwards = [words[::-1] for words in run.test.sentences if words != words[::-1]]
    measures = compute_controls(run.problem, run.draws(), run.test.sentences).measures
    assert measures["reversed"][:3] == pytest.approx(run.evaluate(backwards).coverage)
    assert math.isnan(compute_controls(run.problem, run.draws(), [("no", "no")]).measures["reversed"].mean)


def test_the_wide_interval_of_a_fixed_share_is_binomial():
    found = estimate_share(np.arange(400) < 100)
    error = math.sqrt(0.025 * 0.975 / 2000) / stats.norm.pdf(1.96) * math.sqrt(0.25 * 0.75 / 400)  # of the quantile
    assert found[:3] == (0.25, 0.25, 0.25)
    assert found[3:] == pytest.approx(stats.binom.ppf([0.025, 0.975], 400, 0.25) / 400, abs=4 * error + 1 / 400)


def test_the_wide_interval_holds_the_spread_of_draws_and_pairs_utterances():
    assert estimate_share(np.array([[True] * 9, [False] * 9]))[3:] == (0, 1)
    values = np.random.default_rng(0).normal(size=50)
    assert estimate_statistic(lambda a, b: (a - b).mean(-1), values + 1, values) == pytest.approx([1] * 5)

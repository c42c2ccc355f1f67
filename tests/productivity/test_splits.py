"""Matched splits, the shuffled null, and the confidence interval of a gain."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ubpcfg import Corpus
from ubpcfg.productivity.estimates import estimate_gain
from ubpcfg.productivity.splits import (
    LengthQuota,
    Sample,
    Split,
    Token,
    collect_vocabulary,
    draw_splits,
    plan_length_quotas,
    shuffle_words,
)
from ubpcfg.simulated.speakers import simulate_speaker

LONG = simulate_speaker(1, 3000, words_per_category=10)
SHORT = Corpus.from_sentences(words[:3] for words in simulate_speaker(0, 1500, words_per_category=8).sentences)
SAMPLES = [Sample("long", None, LONG), Sample("short", None, SHORT)]


def count_lengths(tokens):
    return Counter(len(token.words) for token in tokens)


def draw_test_splits(seed, match_lengths=True, match_vocabulary=False):
    rng = np.random.default_rng(seed)
    return draw_splits(SAMPLES, plan_length_quotas(SAMPLES, 400, match_lengths, rng), match_vocabulary, rng)


@pytest.mark.parametrize("match_lengths", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_splits_are_matched_and_test_utterances_are_new(seed, match_lengths):
    splits = draw_test_splits(seed, match_lengths)
    assert (count_lengths(splits[0].train) == count_lengths(splits[1].train)) == match_lengths
    for train, test in splits:
        assert 395 < sum(len(token.words) for token in train) <= 400
        assert len({token.words for token in train + test}) == len(train) + len(test)
        assert collect_vocabulary(test) <= collect_vocabulary(train)


def test_vocabulary_is_matched_on_request():
    assert [len(collect_vocabulary(split.train)) for split in draw_test_splits(0, match_vocabulary=True)] == [48, 48]
    assert len(collect_vocabulary(draw_test_splits(0)[0].train)) > 55


def test_missing_long_utterance_is_replaced_by_shorter_ones():
    sentences = [(f"a{first}", f"a{second}") for first in range(15) for second in range(15)]
    samples = [Sample("speaker", None, Corpus.from_sentences(each)) for each in ([*sentences, ["a0"] * 8], sentences)]
    counts = np.bincount([2] * 100 + [8])
    splits = draw_splits(samples, [LengthQuota(counts, counts)] * 2, True, np.random.default_rng(0))
    assert [count_lengths(split.train) for split in splits] == [{2: 100, 8: 1}, {2: 104}]
    assert not {token.words for token in splits[1].train} & {token.words for token in splits[1].test}


@given(st.sets(st.lists(st.sampled_from("abc"), min_size=2, max_size=4).map(tuple), min_size=2), st.integers(0, 99))
def test_shuffling_keeps_words_tags_and_distinctness(sentences, seed):
    tokens = [Token(words, tuple(map(str.upper, words)), 0) for words in sorted(sentences)]
    train, test = shuffle_words(Split(tokens[:1], tokens[1:]), np.random.default_rng(seed))
    assert len({token.words for token in train + test}) == len(tokens)
    for before, after in zip(tokens, train + test, strict=True):
        assert sorted(after.words) == sorted(before.words)
        assert after.tags == tuple(map(str.upper, after.words))


def test_shuffling_is_uniform():
    rng = np.random.default_rng(0)
    split = Split([Token(("a", "b", "c"), None, 0)], [Token(("a", "c", "b"), None, 0)])
    counts = Counter(tuple(part[0].words for part in shuffle_words(split, rng)) for _ in range(1500))
    assert len(counts) == 6 * 5
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4


def test_interval_covers_variation_that_the_splits_do_not_show():
    """A score is its own effect plus the training half's mean effect, so all splits of one sample agree exactly."""
    rng = np.random.default_rng(0)
    repeat_count = 150
    covered_count = 0
    for _ in range(repeat_count):
        effects = rng.normal(size=60)
        test, train = np.split(np.array([rng.permutation(60) for _ in range(4)]), 2, axis=1)
        bits = effects[test] + effects[train].mean(1, keepdims=True)
        columns = {"split": np.repeat(range(4), 30), "unit": test.ravel(), "bits": bits.ravel()}
        gain = estimate_gain(pd.DataFrame(columns | {"words": 1, "shuffled": False}), "bits")
        assert gain.mean == pytest.approx(2 * effects.mean())
        covered_count += gain.low <= 0 <= gain.high
    assert stats.binomtest(covered_count, repeat_count, 0.95, "less").pvalue > 1e-3
    assert gain.high - gain.low < 4 * 2 * 2 / np.sqrt(60)


def test_simulated_speakers_have_equal_word_frequencies():
    for share in (0, 0.5, 1):
        last_words = Counter(words[-1] for words in simulate_speaker(share, 5000, words_per_category=5).sentences)
        assert len(last_words) == 30
        assert stats.chisquare(list(last_words.values())).pvalue > 1e-4

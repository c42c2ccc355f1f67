"""The Chunk-Based Learner against its definition in exact arithmetic, and against enumeration."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise, permutations
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import sem

import ubpcfg
from ubpcfg.rivals.chunks.learner import ChunkLearner
from ubpcfg.rivals.scores import estimate_mean

SENTENCES = st.lists(st.sampled_from("abcd"), min_size=1, max_size=5).map(tuple)
CORPORA = st.lists(SENTENCES, min_size=3, max_size=25)
QUICK = settings(max_examples=50, deadline=None, derandomize=True)


def parse_by_definition(sentences):
    """Return each sentence's chunks, recounting everything at every word."""
    words, pairs, joins, latest, parses = [], [], [], {}, []
    for sentence in sentences:
        words.append(sentence[0])
        chunks = [sentence[:1]]
        for pair in pairwise(sentence):
            words.append(pair[1])
            pairs.append(pair)
            probability = Fraction(pairs.count(pair), words.count(pair[1]))
            if words.count(pair[1]) > 1:
                latest[pair] = probability
            is_above_mean = probability >= mean(latest.values() or [0])
            if is_above_mean or joins.count(pair) >= 2:
                chunks[-1] += pair[1:]
            else:
                chunks.append(pair[1:])
            joins += [pair] * is_above_mean
        parses.append(chunks)
    return parses


@QUICK
@given(CORPORA)
def test_learning_follows_the_definition(sentences):
    learner = ChunkLearner()
    expected = parse_by_definition(sentences)
    assert [learner.learn(sentence) for sentence in sentences] == expected
    assert learner.chunk_counts == Counter(chunk for parse in expected for chunk in parse)


@QUICK
@given(CORPORA, SENTENCES)
def test_production_matches_enumeration(sentences, target):
    learner = ChunkLearner()
    parses = [learner.learn(sentence) for sentence in sentences]
    pair_counts = Counter(pair for parse in parses for pair in pairwise(["#", *parse]))
    chunks = learner.segment(target)
    assert sum(chunks, ()) == target
    for index, chunk in enumerate(chunks):
        rest = sum(chunks[index:], ())
        assert chunk == max([rest[:1], *(c for c in learner.chunk_counts if rest[: len(c)] == c)], key=len)
    expected = 0
    for order in permutations(chunks):
        probability = sum(order, ()) == target
        for index, previous in enumerate(["#", *order[:-1]]):
            scores = [Fraction(pair_counts[previous, each], learner.chunk_counts[each] or 1) for each in order[index:]]
            probability *= (scores[0] == max(scores)) / scores.count(max(scores))
        expected += probability
    assert learner.compute_production_probability(target) == pytest.approx(expected)


@QUICK
@given(CORPORA, SENTENCES)
def test_word_order_does_not_depend_on_the_true_order(sentences, target):
    learner = ChunkLearner(sentences)
    assert sum(map(learner.compute_order_probability, set(permutations(target)))) == pytest.approx(1)


def test_word_order_uses_known_chunks():
    learner = ChunkLearner([("all", "gone")] * 3)
    assert learner.compute_order_probability(("all", "gone")) == 1
    assert learner.compute_order_probability(("gone", "all")) == 0


def test_an_utterance_is_produced_before_it_is_learned():
    result = ubpcfg.learn_chunks(["one two three", "hello", "one two three"])
    assert result.to_frame()["chunks"].tolist() == ["one | two | three", "one two three"]
    assert [attempt.score for attempt in result.attempts] == pytest.approx([1 / 6, 1])
    assert result.summary()["chance"].tolist() == pytest.approx([7 / 12, 1 / 6])
    assert result.chunks(min_words=2).to_numpy().tolist() == [["one two three", 3, 2]]


def test_repetitions_do_not_shrink_the_standard_error():
    scores = [0, 1, 1, 0.5]
    assert estimate_mean(scores * 9, list(range(4)) * 9) == pytest.approx((mean(scores), sem(scores)))


@pytest.mark.parametrize("caregiver", ["MOT", "all"])
def test_turns_are_interleaved(transcripts, caregiver):
    result = ubpcfg.learn_chunks(ubpcfg.read(transcripts), ubpcfg.read(transcripts, speaker=caregiver))
    assert result.to_frame()["chunks"].tolist() == ["red bus", "big | dog", "hot tea", "wet sock", "big dog"]
    assert (result.child_word_count, result.caregiver_word_count) == (10, 8)
    assert result.by_transcript()["utterances"].tolist() == [2, 3]


@pytest.mark.parametrize(("amount", "expected"), [(1, [1, 0.5, 1]), (0.4, [1, 1]), (0.8, [0.5] * 3)])
@pytest.mark.parametrize("caregiver", ["MOT", "all"])
def test_learning_stops_where_the_test_data_start(transcripts, caregiver, amount, expected):
    train, test = ubpcfg.read(transcripts).hold_out(amount)
    result = ubpcfg.learn_chunks(train, ubpcfg.read(transcripts, speaker=caregiver), test=test)
    assert [attempt.score for attempt in result.held_out_attempts] == expected


def test_speech_without_multiword_utterances_is_refused():
    with pytest.raises(ubpcfg.InputError, match="two or more words"):
        ubpcfg.learn_chunks(["milk", "juice"])

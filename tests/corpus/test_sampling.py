"""Matched random samples of a corpus."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ubpcfg import Corpus, InputError, simulated

EARLY = simulated.corpus(age="2;0-2;1", utterances=100)
LATE = simulated.corpus(age="2;6-2;11", utterances=400)
seeds = st.integers(0, 2**32)


def count_lengths(corpus):
    return Counter(map(len, corpus.sentences))


def count_types(corpus):
    return len({word for sentence in corpus.sentences for word in sentence})


@given(st.integers(10, 1500), seeds)
def test_sample_has_the_requested_size_and_keeps_transcripts(size, seed):
    sample = LATE.sample(size, seed=seed)
    assert len(sample) == size
    assert LATE.sample(words=size, seed=seed).n_words == size
    originals = {transcript.name: transcript for transcript in LATE.transcripts}
    for transcript in sample.transcripts:
        remaining = iter(originals[transcript.name].utterances)
        assert all(utterance in remaining for utterance in transcript.utterances)


def test_seed_fixes_the_sample():
    assert LATE.sample(50, seed=1) == LATE.sample(50, seed=1)
    assert LATE.sample(50, seed=1).sentences != LATE.sample(50, seed=2).sentences


def test_utterances_are_sampled_uniformly():
    corpus = Corpus.from_sentences([[f"w{index}"] * (1 + index % 3) for index in range(12)])
    counts = Counter(sentence for seed in range(600) for sentence in corpus.sample(3, seed=seed).sentences)
    assert len(counts) == 12
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4


@given(seeds)
def test_lengths_match_the_reference(seed):
    expected = count_lengths(EARLY)
    assert count_lengths(LATE.sample(lengths=EARLY, seed=seed)) == expected
    doubled = LATE.sample(words=2 * EARLY.n_words, lengths=EARLY, seed=seed)
    assert count_lengths(doubled) == expected + expected


@given(seeds)
def test_vocabulary_matches_the_reference(seed):
    sample = LATE.sample(vocabulary=EARLY, seed=seed)
    assert (len(sample), count_types(sample)) == (len(EARLY), count_types(EARLY))
    assert count_types(LATE.sample(len(EARLY), seed=seed)) > count_types(EARLY)


@pytest.mark.parametrize("unit", ["utterances", "words"])
@pytest.mark.parametrize("options", [{}, {"lengths": EARLY}, {"vocabulary": 30}], ids=["size", "lengths", "vocabulary"])
def test_error_gives_a_size_that_works(unit, options):
    with pytest.raises(InputError, match=f"cannot sample 100,000 {unit}") as error:
        LATE.sample(**{unit: 100_000}, **options)
    size = int(re.search(r"allows a sample of ([\d,]+)", str(error.value))[1].replace(",", ""))
    assert len(LATE.sample(**{unit: size}, **options)) > 100
    with pytest.raises(InputError):
        LATE.sample(**{unit: size + 1}, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give the sample's size"),
        ({"utterances": 5, "words": 5}, "not both"),
        ({"utterances": 0}, "at least 1"),
        ({"words": 2.5}, "whole number"),
        ({"utterances": 5, "seed": -1}, "seed"),
        ({"lengths": "early.txt"}, "must be a corpus"),
        ({"utterances": 5, "vocabulary": 90}, "a vocabulary of at most"),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        LATE.sample(**options)

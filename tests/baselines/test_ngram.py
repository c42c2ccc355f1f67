import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ubpcfg.baselines.ngram import KneserNey, choose_ngram
from ubpcfg.baselines.sentences import perplexity, split_validation_set
from ubpcfg.errors import InputError

corpora = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=5).map(tuple), min_size=1, max_size=8)


def compute_reference_prob(train, order, discount, sentence):
    """The recursion of interpolated Kneser-Ney, recounted from the list of all n-grams at every step."""

    def list_ngrams(words):
        padded = ("<s>",) * (order - 1) + words + ("</s>",)
        return [padded[start : start + order] for start in range(len(words) + 1)]

    tokens = [ngram for words in train for ngram in list_ngrams(words)]
    symbols = {ngram[-1] for ngram in tokens}

    def count_ngram(gram):
        if len(gram) == order:
            return tokens.count(gram)
        return len({token[-len(gram) - 1] for token in tokens if token[-len(gram) :] == gram})

    def compute_prob(gram):
        if not gram:
            return 1 / len(symbols)
        counts = [count_ngram((*gram[:-1], symbol)) for symbol in symbols]
        if not any(counts):
            return compute_prob(gram[1:])
        return (
            max(count_ngram(gram) - discount, 0) + discount * np.count_nonzero(counts) * compute_prob(gram[1:])
        ) / sum(counts)

    return math.prod(map(compute_prob, list_ngrams(sentence)))


def test_a_bigram_matches_its_closed_form():
    # Continuation counts a: 1, b: 1, end: 2, so the unigram probabilities are 1/4, 1/4 and 1/2.
    model = KneserNey([("a", "b"), ("a",)], order=2, discount=0.5)
    a_first = (1.5 + 0.5 / 4) / 2
    b_after_a = (0.5 + 1 / 4) / 2
    end_after_b = 0.5 + 0.5 / 2
    assert np.exp(model.log_prob([("a", "b")])) == pytest.approx([a_first * b_after_a * end_after_b])


@given(corpora, st.integers(1, 4), st.floats(0.1, 1))
def test_probabilities_match_the_reference_recursion(train, order, discount):
    sentences = [*train, *(sentence[::-1] for sentence in train)]
    expected = [math.log(compute_reference_prob(train, order, discount, sentence)) for sentence in sentences]
    assert KneserNey(train, order, discount).log_prob(sentences) == pytest.approx(expected)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_probabilities_sum_to_one(order):
    model = KneserNey([("a",), ("a", "a"), ("a", "a", "a"), ("a",)], order)
    strings = [("a",) * length for length in range(1, 150)]
    assert np.exp(model.log_prob(strings)).sum() + model.prob_empty == pytest.approx(1)
    assert np.exp(model.log_prob(strings, given_two_or_more=True)).sum() == pytest.approx(1)


def test_impossible_utterances_and_no_utterances():
    model = KneserNey([("a", "</s>"), ("<s>", "a")], 2)
    scores = model.log_prob([("a", "new"), ("a",), ("</s>", "<s>")], given_two_or_more=True)
    assert np.isneginf(scores).tolist() == [True, True, False]
    assert model.log_prob([], given_two_or_more=True).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], 2), "no training utterances"),
        ((["a b"], 2), "utterance 1 must be a tuple"),
        (([("a",), ()], 2), "utterance 2 must be a tuple"),
        (([("a",)], 0), "order"),
        (([("a",)], 2, 0), "discount"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        KneserNey(*arguments)


def test_the_validation_set_is_made_like_a_test_set():
    first = [("a", "b")] * 45
    assert split_validation_set([*first, ("b", "a"), ("a",), ("b", "a"), ("a", "c"), ("a", "b")]) == (
        first,
        [("b", "a"), ("a", "b")],
    )


def test_the_order_is_chosen_on_the_training_data():
    third_word_repeats_first = [(first, second, first) for first, second in product("abc", "xyz")] * 10
    assert choose_ngram(third_word_repeats_first, orders=(1, 2, 3)).order == 3
    assert choose_ngram([("a", "b")]).order == 2


@pytest.mark.parametrize(
    ("name", "order", "conditioned", "plain"),
    [
        ("thomas-2", 2, 90.6, 123.6),
        ("thomas-3", 3, 205.8, 234.3),
        ("eleanor-2", 2, 118.6, 143.4),
        ("eleanor-3", 3, 197.4, 231.9),
    ],
)
def test_perplexity_agrees_with_an_independent_implementation(read_sample, name, order, conditioned, plain):
    train, test = read_sample(name)
    model = KneserNey(train, order)
    assert perplexity(model.log_prob(test, given_two_or_more=True), test) == pytest.approx(conditioned, abs=0.05)
    assert perplexity(model.log_prob(test), test) == pytest.approx(plain, abs=0.05)

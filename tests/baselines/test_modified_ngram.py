import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ubpcfg.baselines.modified_ngram import ModifiedKneserNey, choose_modified_ngram
from ubpcfg.baselines.recall import ModelWithRecall, Recall
from ubpcfg.baselines.sentences import split_validation_set
from ubpcfg.errors import InputError

corpora = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=5).map(tuple), min_size=1, max_size=12)


def count_reference_ngrams(train, order):
    """Chen and Goodman's counts: of tokens at the highest order and after <s>, and otherwise of left contexts."""
    tokens = Counter(
        symbols[start:end]
        for symbols in (("<s>", *words, "</s>") for words in train)
        for end in range(2, len(symbols) + 1)
        for start in range(max(end - order, 0), end)
    )
    contexts = Counter(gram[1:] for gram in tokens)
    return {gram: tokens[gram] if len(gram) == order or gram[0] == "<s>" else contexts[gram] for gram in tokens}


def compute_reference_prob(train, discounts, sentence):
    order = len(discounts)
    counts = count_reference_ngrams(train, order)
    symbols = {gram[-1] for gram in counts}

    def compute_prob(gram):
        if not gram:
            return 1 / len(symbols)
        successors = {symbol: counts[key] for symbol in symbols if (key := (*gram[:-1], symbol)) in counts}
        if not successors:
            return compute_prob(gram[1:])
        removed = {symbol: discounts[len(gram) - 1][min(count, 3) - 1] for symbol, count in successors.items()}
        own = successors.get(gram[-1], 0) - removed.get(gram[-1], 0)
        return (own + sum(removed.values()) * compute_prob(gram[1:])) / sum(successors.values())

    padded = ("<s>", *sentence, "</s>")
    return math.prod(compute_prob(padded[max(end - order, 0) : end]) for end in range(2, len(padded) + 1))


@given(corpora, st.integers(1, 4), st.integers(0, 100))
def test_probabilities_match_the_reference_recursion(train, order, seed):
    discounts = np.random.default_rng(seed).uniform(0.1, [1, 2, 3], (order, 3))
    sentences = [*train, *(sentence[::-1] for sentence in train)]
    expected = [math.log(compute_reference_prob(train, discounts, sentence)) for sentence in sentences]
    assert ModifiedKneserNey(train, order, discounts).log_prob(sentences) == pytest.approx(expected)


def test_default_discounts_follow_the_counts_of_counts(read_sample):
    train = list(set(read_sample("thomas-2")[0]))
    counts = count_reference_ngrams(train, 2)
    for length, discounts in enumerate(ModifiedKneserNey(train, 2).discounts, start=1):
        sizes = Counter(count for gram, count in counts.items() if len(gram) == length)
        ratio = sizes[1] / (sizes[1] + 2 * sizes[2])
        assert discounts == pytest.approx([k - (k + 1) * ratio * sizes[k + 1] / sizes[k] for k in (1, 2, 3)])


def test_recall_matches_its_closed_form_and_sums_to_one():
    train = [("a",)] * 4 + [("a", "a")] * 5 + [("a", "a", "a")]
    ngram = ModifiedKneserNey(list(set(train)), 3)
    model = ModelWithRecall(ngram, Recall(train))
    strings = [("a",) * length for length in range(1, 200)]
    recalled = 0.3 * np.array([3.1, 4.1, 0.1, 0]) / 10
    expected = recalled + (1 - recalled.sum()) * np.exp(ngram.log_prob(strings[:4]))
    assert np.exp(model.log_prob(strings[:4])) == pytest.approx(expected)
    assert np.exp(model.log_prob(strings, given_two_or_more=True)).sum() == pytest.approx(1)
    assert model.log_prob([("a", "new")]) == [-math.inf]


def test_the_search_improves_on_the_default_discounts(read_sample):
    train, _ = read_sample("thomas-2")
    fitting_part, held_out = split_validation_set(train)
    chosen = choose_modified_ngram(train).model
    log_probs = [
        ModelWithRecall(ModifiedKneserNey(list(set(fitting_part)), chosen.order, discounts), Recall(fitting_part))
        .log_prob(held_out, given_two_or_more=True)
        .sum()
        for discounts in (chosen.discounts, None)
    ]
    assert log_probs[0] > log_probs[1]


def test_the_order_is_chosen_on_the_training_data():
    third_word_repeats_first = [(first, second, first) for first, second in product("abc", "xyz")] * 10
    assert choose_modified_ngram(third_word_repeats_first, orders=(1, 2, 3)).model.order == 3
    assert choose_modified_ngram([("a", "b")]).model.order == 2


@pytest.mark.parametrize("discounts", [[[0.5, 1, 1]], [[0, 1, 1]] * 2, [[1.5, 1, 1]] * 2])
def test_bad_discounts_are_refused(discounts):
    with pytest.raises(InputError, match="discounts must have 2 rows"):
        ModifiedKneserNey([("a",)], 2, discounts)

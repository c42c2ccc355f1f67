"""The scorer and the decoder, against enumeration."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ubpcfg
from ubpcfg.exploration.consensus import ConsensusTree
from ubpcfg.validation.brackets import score_brackets
from ubpcfg.validation.treebank import GoldTree


@cache
def list_binary_trees(start, stop):
    """Each is the set of its multiword spans. The first is right-branching and the last left-branching."""
    if stop - start == 1:
        return [frozenset()]
    return [
        left | right | {(start, stop)}
        for split in range(start + 1, stop)
        for left, right in product(list_binary_trees(start, split), list_binary_trees(split, stop))
    ]


def is_crossing(first, second):
    first, second = set(range(*first)), set(range(*second))
    return bool(first & second and first - second and second - first)


def build_gold_tree(words, spans):
    return GoldTree(tuple(words), ("",) * len(words), frozenset(spans))


def get_row(table, parser, whole_utterance=False):
    return table.set_index(["parser", "whole_utterance"]).loc[parser, whole_utterance]


@st.composite
def generate_examples(draw):
    words = draw(st.text("ab", min_size=4, max_size=6))
    binary_trees = st.sampled_from(list_binary_trees(0, len(words)))
    gold, predicted = (
        draw(st.sets(st.sampled_from(sorted(draw(binary_trees) - {(0, len(words))})), min_size=1)) for _ in range(2)
    )
    return build_gold_tree(words, gold), predicted


@settings(max_examples=10)
@given(st.lists(generate_examples(), min_size=1, max_size=6))
def test_scores_equal_those_of_sets_of_spans_averaged_over_enumerated_trees(examples):
    predicted = {gold.words: spans for gold, spans in examples}
    parsers = {
        "model": lambda words: [predicted[words]],
        "right_branching": lambda words: list_binary_trees(0, len(words))[:1],
        "left_branching": lambda words: list_binary_trees(0, len(words))[-1:],
        "random": lambda words: list_binary_trees(0, len(words)),
        "shuffled": lambda words: [spans for other, spans in predicted.items() if len(other) == len(words)],
    }
    table = score_brackets([gold for gold, _ in examples], predicted)
    for (parser, list_trees), whole_utterance in product(parsers.items(), [False, True]):
        totals = np.zeros(4)
        for gold, _ in examples:
            whole = {(0, len(gold.words))}
            expected = gold.spans | whole if whole_utterance else gold.spans
            trees = [spans | whole if whole_utterance else spans - whole for spans in list_trees(gold.words)]
            crossing = [sum(any(is_crossing(span, other) for other in expected) for span in each) for each in trees]
            counts = [(len(each & expected), len(each), len(expected)) for each in trees]
            totals += np.column_stack([counts, crossing]).mean(0)
        precision, recall = totals[0] / totals[1:3]
        row = get_row(table, parser, whole_utterance)
        assert row["precision"] == pytest.approx(precision)
        assert row["recall"] == pytest.approx(recall)
        assert row["f1"] == pytest.approx(2 * precision * recall / (precision + recall) if precision else 0)
        assert row["crossing"] == pytest.approx(totals[3] / totals[1])
        assert row["difference"] == pytest.approx(get_row(table, "model", whole_utterance)["f1"] - row["f1"])


def test_intervals_are_binomial_and_paired_and_repeats_do_not_narrow_them():
    """Each utterance has one span. The model corrects 10% of right-branching's, which has 50% right."""
    count = 1000
    trees = [build_gold_tree([str(index), "b", "c"], [(0, 2) if index < 500 else (1, 3)]) for index in range(count)]
    predicted = {tree.words: [(0, 2) if index < 100 else (1, 3)] for index, tree in enumerate(trees)}
    for repeat_count in (1, 4):
        row = get_row(score_brackets(trees * repeat_count, predicted), "right_branching")
        for name, share in (("f1", 0.5), ("difference", 0.1)):
            standard_error = (share * (1 - share) / count) ** 0.5
            expected = [share - 1.96 * standard_error, share + 1.96 * standard_error]
            # A 2.5% quantile of 2,000 resamples has a standard error of 0.06 SD, and scores are multiples of 1 / count.
            assert list(row[[f"{name}_low", f"{name}_high"]]) == pytest.approx(
                expected, abs=3 * 0.06 * standard_error + 1 / count
            )


@given(st.lists(st.floats(0, 1), min_size=9, max_size=9), st.sampled_from([0, 0.2, 0.5]))
def test_the_consensus_tree_is_the_best_set_of_spans_that_do_not_cross(values, span_cost):
    spans = [span for span in combinations(range(6), 2) if 1 < span[1] - span[0] < 5]
    probabilities = dict(zip(spans, values, strict=True))
    tree = ConsensusTree.from_probabilities(tuple("abcde"), probabilities | {(0, 5): 1.0, (1, 2): 1.0}, span_cost)
    best_score = max(
        sum(max(probabilities.get(span, 0) - span_cost, 0) for span in each) for each in list_binary_trees(0, 5)
    )
    assert sum(probabilities[span] - span_cost for span in tree.spans) == pytest.approx(best_score)
    assert not any(is_crossing(*pair) for pair in combinations(tree.spans, 2))


def test_a_consensus_tree_is_printed_with_brackets():
    tree = ConsensusTree.from_probabilities(tuple("abcde"), {(0, 2): 0.9, (2, 5): 0.8, (2, 4): 0.6, (3, 5): 0.4})
    assert str(tree) == "[a b] [[c d] e]"


@given(generate_examples())
def test_binarizing_gives_the_most_right_branching_binary_tree_with_the_same_spans(example):
    gold, spans = example
    length = len(gold.words)
    expected = next(tree for tree in list_binary_trees(0, length) if spans <= tree) - {(0, length)}
    assert ConsensusTree(gold.words, dict.fromkeys(spans, 1.0)).binarize_constituents({}).spans.keys() == expected


def test_right_branching_has_its_reference_scores_on_speech_to_eve(data):
    gold = ubpcfg.read_gold(data / "gold" / "eve-adults.trees")
    table = score_brackets(gold.trees, dict.fromkeys(gold.sentences, ()))
    assert len(gold.trees) == 14_216
    assert round(100 * get_row(table, "right_branching", True)["f1"], 1) == 76.5
    assert round(100 * get_row(table, "right_branching", False)["f1"], 1) == 68.1

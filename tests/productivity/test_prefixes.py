"""Prefix probabilities against the grammar's chart, and against the equations that define them."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ubpcfg import InputError
from ubpcfg.grammar.anchored.prefixes import compute_prefix_probabilities
from ubpcfg.model.problem import Problem
from ubpcfg.productivity.models import CATEGORICAL, sample_grammars

TEXT = "a b, a b, a c b c, a a b b, c, c, b c a, a b c, b a b, a b b c, a a c, a c c, b b a, b a a"


@cache
def sample_test_grammars():
    settings = CATEGORICAL.model_copy(update={"word_weight": 1.0, "max_categories": 3, "recall": 0.3})
    sentences = [tuple(line.split()) for line in TEXT.split(",")]
    return sample_grammars(Problem.of(sentences, settings), np.random.default_rng(0))[0]


@pytest.mark.slow
@given(st.integers(0, 5), st.lists(st.sampled_from("abc"), min_size=1, max_size=6).map(tuple))
def test_prefix_is_the_sum_of_completion_and_extensions(draw_index, words):
    grammar = sample_test_grammars()[draw_index]
    result = compute_prefix_probabilities(grammar, [words])
    assert result.complete == pytest.approx(np.exp(grammar.log_prob([words])), rel=1e-9, abs=0)
    extended = compute_prefix_probabilities(grammar, [(*words, word) for word in "abc"]).prefix.reshape(3, -1)
    assert result.prefix[-1] == pytest.approx(result.complete[0] + extended[:, -1].sum(), rel=1e-9, abs=0)
    assert extended[0, :-1] == pytest.approx(result.prefix, rel=1e-9, abs=0)


@pytest.mark.slow
def test_first_word_probabilities_sum_to_one():
    grammar = sample_test_grammars()[0]
    assert any("_ " in grammar.inventory.text(sign) for sign in grammar.signs)
    assert compute_prefix_probabilities(grammar, [("a",), ("b",), ("c",)]).prefix.sum() == pytest.approx(1)
    with pytest.raises(InputError, match="all known"):
        compute_prefix_probabilities(grammar, [("a", "z")])

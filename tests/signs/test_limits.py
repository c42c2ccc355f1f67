"""Long and repetitive utterances either work or are refused with a quotation."""

import random
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ubpcfg.errors import InputError
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.signs import alignment, forest
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.ragged import unpack_rows
from ubpcfg.signs.trie import ABSENT

SHORT = [("i", "want", "it"), ("i", "want", "more")]


def assert_every_utterance_has_a_tree(train):
    """Follow each cell's first edge, and check that the tree yields the utterance."""
    inventory = Inventory.aligned(train)
    forests = inventory.forests(train)

    def compute_yield(first, cell):
        edge = forests.edges[first + cell]
        slots = (compute_yield(first, child) for child in forests.children[edge] if child != ABSENT)
        parts = (next(slots) if symbol is None else (symbol,) for symbol in inventory.get_symbols(forests.signs[edge]))
        return sum(parts, ())

    assert np.diff(forests.cells).all()
    assert list(map(compute_yield, forests.cells[:-1], np.diff(forests.cells) - 1, strict=True)) == train


@pytest.mark.slow
def test_thirty_repetitions_of_a_word_are_parsed():
    assert_every_utterance_has_a_tree([("no",) * times for times in (30, 15, 8, 4, 3, 2, 1)])


@pytest.mark.slow
def test_varied_utterances_of_sixty_to_a_hundred_words():
    rng = random.Random(0)
    words = [f"w{rank}" for rank in range(300)]
    zipf = [1 / rank for rank in range(1, 301)]
    lengths = [60, 80, MAX_WORDS, *(rng.randint(1, 6) for _ in range(300))]
    assert_every_utterance_has_a_tree([tuple(rng.choices(words, zipf, k=length)) for length in lengths])


@pytest.mark.slow
def test_long_utterances_in_a_real_sample(read_training_sample):
    train = read_training_sample("eleanor-2")
    words = sum(train[1000:1200], ())
    assert_every_utterance_has_a_tree([*train, words[:60], words[60:160]])


def test_an_utterance_past_the_length_limit_is_refused():
    long = ("once", "upon", *(f"w{index}" for index in range(MAX_WORDS - 1)))
    message = r'"once upon w0 .*" \(101 words\) is longer than the limit of 100 words.*--max-words 100'
    with pytest.raises(InputError, match=message):
        Inventory.aligned([*SHORT, long])
    with pytest.raises(InputError, match=message):
        Inventory.aligned(SHORT).forests([*SHORT, long])


@pytest.mark.slow
def test_an_utterance_with_too_many_alignments_is_refused():
    with pytest.raises(InputError, match=r'"no no .*" \(100 words\) .* too many alignments.*--max-words 99'):
        Inventory.aligned([*SHORT, ("no",) * 100, *(("no",) * times for times in range(20, 31))])


@pytest.mark.slow
def test_an_utterance_with_too_many_analyses_is_refused():
    inventory = Inventory.aligned([*SHORT, *(("no",) * times for times in (30, 15, 8, 4, 3, 2, 1))])
    with pytest.raises(InputError, match=r'"no no .*" \(100 words\) has too many analyses'):
        inventory.forests([*SHORT, ("no",) * 100])


def test_a_long_utterance_is_refused_before_later_ones_are_aligned(monkeypatch):
    monkeypatch.setattr(forest, "MAX_EDGES", 1000)
    rng = random.Random(0)
    words = [f"w{rank}" for rank in range(30)]
    unambiguous = tuple(f"x{index}" for index in range(MAX_WORDS))
    varied = [tuple(rng.choices(words, k=35)) for _ in range(20)]
    monkeypatch.setattr(alignment, "_LONG_UTTERANCE_WORDS", 30)
    train = [*SHORT, *SHORT, unambiguous, *product(words, repeat=2), *varied]
    message = rf'"{" ".join(min(varied)[:12])} \.\.\." \(35 words\) has too many analyses.*--max-words 34'
    with (
        patch.object(alignment, "_align_utterances", wraps=alignment._align_utterances) as spy,
        pytest.raises(InputError, match=message),
    ):
        Inventory.aligned(train, refuse_early=True)
    assert len(spy.call_args.args[1]) == len(set(train)) - 20


@pytest.mark.parametrize("variant", ["paper", "best"])
def test_many_long_utterances_are_refused_after_a_part_of_their_budget(monkeypatch, variant):
    monkeypatch.setattr(alignment, "MIN_OPERATION_BUDGET", 20_000_000)
    rng = random.Random(0)
    words = [f"w{rank}" for rank in range(30)]
    short = list(product(words, repeat=2))
    long = [tuple(rng.choices(words, k=35)) for _ in range(40)]
    Problem.of([*short, long[0]], Settings.of(variant))
    with (
        patch.object(alignment, "_align_utterances", wraps=alignment._align_utterances) as spy,
        pytest.raises(InputError, match=r"over 30 words would take too long: there are 40, .*--max-words 30"),
    ):
        Problem.of([*long, *short], Settings.of(variant))
    assert len(spy.call_args.args[1]) < len(short) + 10


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=9).map(tuple), min_size=1, max_size=6),
    st.integers(0, 4),
    st.integers(1, 60),
)
@pytest.mark.slow
def test_refusing_early_changes_no_inventory_and_refuses_nothing_more(train, max_slots, limit):
    whole = Inventory.aligned(train, max_slots)
    with (
        patch.multiple(alignment, _LONG_UTTERANCE_WORDS=3, MAX_SHORT_WORDS=3),
        patch("ubpcfg.signs.inventory.MAX_SHORT_WORDS", 3),
        patch.object(forest, "MAX_EDGES", limit),
    ):
        try:
            early = Inventory.aligned(train, max_slots, refuse_early=True)
        except InputError as error:
            with pytest.raises(InputError, match="too many analyses"):
                whole.forests([tuple(str(error).split('"')[1].split())])
        else:
            assert unpack_rows(early.signs) == unpack_rows(whole.signs)


@pytest.mark.slow
def test_signs_that_an_anchored_model_drops_do_not_count_towards_its_limit(monkeypatch):
    long = tuple(f"w{index}" for index in range(61))
    train = [long, *product(long, repeat=2)]
    monkeypatch.setattr(forest, "MAX_EDGES", 200_000)
    with pytest.raises(InputError, match="too many analyses"):
        Inventory.aligned(train, refuse_early=True)
    assert np.diff(Problem.of(train, Settings.of("best")).forests.cells).all()


def test_empty_input_is_refused():
    with pytest.raises(InputError, match="no training utterances"):
        Inventory.aligned([])
    with pytest.raises(InputError, match="no words"):
        Inventory.aligned([(), *SHORT])
    with pytest.raises(InputError, match="no words"):
        Inventory.aligned(SHORT).forests([()])

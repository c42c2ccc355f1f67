"""Packed forests against enumeration of derivations. A derivation is a sign's index and its children's derivations."""

import math
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.trie import ABSENT


def generate_corpora(words, max_length):
    return st.lists(
        st.lists(st.sampled_from(words), min_size=1, max_size=max_length).map(tuple), min_size=1, max_size=5
    )


def enumerate_fillers(symbols, words):
    """Every way to match a sign to the words, as the words in each slot."""
    if not symbols or not words:
        return [()] if not symbols and not words else []
    if symbols[0] is not None:
        return enumerate_fillers(symbols[1:], words[1:]) if symbols[0] == words[0] else []
    return [
        (words[:split], *rest)
        for split in range(1, len(words) + 1)
        for rest in enumerate_fillers(symbols[1:], words[split:])
    ]


def enumerate_edges(inventory, words):
    return [
        (sign, slots)
        for sign in range(len(inventory))
        for slots in enumerate_fillers(inventory.get_symbols(sign), words)
    ]


def enumerate_derivations(inventory, words):
    @cache
    def derive_substring(words):
        return [
            (sign, *children)
            for sign, slots in enumerate_edges(inventory, words)
            for children in product(*map(derive_substring, slots))
        ]

    return derive_substring(words)


def list_cells(forests, utterance):
    """For each cell, its edges as a sign and its child cells."""
    return [
        [
            (int(forests.signs[edge]), [child for child in forests.children[edge].tolist() if child != ABSENT])
            for edge in range(forests.edges[cell], forests.edges[cell + 1])
        ]
        for cell in range(forests.cells[utterance], forests.cells[utterance + 1])
    ]


def unpack_derivations(cells):
    results = []
    for edges in cells:
        results.append(
            [(sign, *children) for sign, slots in edges for children in product(*(results[cell] for cell in slots))]
        )
    return results[-1] if results else []


def substitute_fillers(inventory, sign, slots):
    remaining = iter(slots)
    return tuple(
        word for symbol in inventory.get_symbols(sign) for word in (next(remaining) if symbol is None else [symbol])
    )


@settings(max_examples=150)
@given(
    generate_corpora("ab", 7) | generate_corpora(["a", "b", "_", "X"], 7),
    generate_corpora(["a", "b", "_", "new"], 7),
    st.integers(0, 4),
)
def test_forests_hold_every_derivation_once(train, test, max_slots):
    inventory = Inventory.aligned(train, max_slots)
    forests = inventory.forests(test + train)
    for index, words in enumerate(test + train):
        assert sorted(unpack_derivations(list_cells(forests, index))) == sorted(enumerate_derivations(inventory, words))
    assert np.diff(forests.cells)[len(test) :].all()


@given(generate_corpora("abc", 8))
def test_cells_are_distinct_substrings_shortest_first_and_all_in_use(train):
    inventory = Inventory.aligned(train)
    forests = inventory.forests(train)
    for index, words in enumerate(train):
        cells = list_cells(forests, index)
        substrings = []
        for edges in cells:
            [substring] = {
                substitute_fillers(inventory, sign, [substrings[cell] for cell in slots]) for sign, slots in edges
            }
            substrings.append(substring)
        assert substrings[-1] == words
        assert len(set(substrings)) == len(substrings)
        assert substrings == sorted(substrings, key=len)
        assert {cell for edges in cells for _, slots in edges for cell in slots} == set(range(len(cells) - 1))


@given(generate_corpora("abc", 4), st.data())
def test_with_every_word_any_string_of_known_words_has_a_derivation(train, data):
    inventory = Inventory.aligned(train).add_single_word_signs()
    test = data.draw(generate_corpora(inventory.words, 5))
    forests = inventory.forests(test)
    for index, words in enumerate(test):
        assert (
            sorted(unpack_derivations(list_cells(forests, index)))
            == sorted(enumerate_derivations(inventory, words))
            != []
        )


def test_a_repeated_word_has_the_number_of_derivations_that_counting_gives():
    train = [("no",) * 30, ("no",) * 3, ("no", "no", "way"), ("no",)]
    inventory = Inventory.aligned(train)

    @cache
    def count_derivations(words):
        return sum(math.prod(map(count_derivations, slots)) for _, slots in enumerate_edges(inventory, words))

    counts = []
    for edges in list_cells(inventory.forests(train), 0):
        counts.append(sum(math.prod(counts[cell] for cell in slots) for _, slots in edges))
    assert len(counts) <= 30
    assert counts[-1] == count_derivations(train[0]) > 10**9


def test_no_utterances_give_no_cells():
    assert Inventory.aligned([("a", "b")]).forests([]).cells.tolist() == [0]


@pytest.mark.parametrize(("name", "thousands"), [("thomas-2", 15), ("eleanor-2", 116)])
def test_real_forests_have_exactly_the_edges_that_lie_in_a_derivation(read_training_sample, name, thousands):
    """The reference sizes count the edges of all substrings, at every position and whether of use or not."""
    train = read_training_sample(name)
    inventory = Inventory.aligned(train)
    distinct = list(dict.fromkeys(train))
    signs = {inventory.get_symbols(sign) for sign in range(len(inventory))}
    prefixes = {sign[:length] for sign in signs for length in range(len(sign) + 1)}

    def match_prefix(prefix, words, whole):
        if prefix not in prefixes or not words:
            return [()] if prefix in signs else []
        splits = [split for split in range(1, len(words) + 1) if words[:split] != whole and find_edges(words[:split])]
        slotted = [
            (words[:split], *rest) for split in splits for rest in match_prefix((*prefix, None), words[split:], whole)
        ]
        return match_prefix((*prefix, words[0]), words[1:], whole) + slotted

    @cache
    def find_edges(words):
        return match_prefix((), words, words)

    @cache
    def find_reachable_substrings(words):
        return {words}.union(*(find_reachable_substrings(filler) for slots in find_edges(words) for filler in slots))

    sizes = np.diff((forests := inventory.forests(distinct)).edges[forests.cells])
    assert sizes.all()
    assert sizes.tolist() == [
        sum(len(find_edges(cell)) for cell in find_reachable_substrings(words)) for words in distinct
    ]
    substrings = (words[start:end] for words in distinct for start, end in combinations(range(len(words) + 1), 2))
    assert round(sum(len(find_edges(words)) for words in substrings) / 1000) == thousands

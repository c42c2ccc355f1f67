"""Candidate signs against a literal reading of their definition, and against reference inventories."""

import random
from itertools import combinations, groupby

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ubpcfg.signs import alignment
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.trie import allocate_trie


def generate_corpora(words, max_length):
    return st.lists(
        st.lists(st.sampled_from(words), min_size=1, max_size=max_length).map(tuple), min_size=1, max_size=6
    )


def split_sentences(*texts):
    return [tuple(text.split()) for text in texts]


def list_signs(inventory):
    return [inventory.get_symbols(sign) for sign in range(len(inventory))]


def find_longest_common_subsequences(target, other):
    """Every set of target positions that forms a longest common subsequence of at least one word."""
    for size in range(min(len(target), len(other)), 0, -1):
        subsequences = set(combinations(other, size))
        results = [
            positions
            for positions in combinations(range(len(target)), size)
            if tuple(target[i] for i in positions) in subsequences
        ]
        if results:
            return results
    return []


def enumerate_candidates(corpus, max_slots):
    candidates = set()

    def align_target(target, others, visited):
        aligned = False
        for shared in (shared for other in others for shared in find_longest_common_subsequences(target, other)):
            sign = []
            runs = []
            for is_shared, positions in groupby(range(len(target)), shared.__contains__):
                words = tuple(target[i] for i in positions)
                sign += words if is_shared else [None]
                runs += [] if is_shared else [words]
            if len(runs) > max_slots:
                continue
            aligned = True
            candidates.update([tuple(sign), *runs])
            for run in runs:
                if len(run) > 1 and run not in visited:
                    visited.add(run)
                    align_target(run, others, visited)
        return aligned

    for index, utterance in enumerate(corpus):
        if not align_target(utterance, corpus[:index] + corpus[index + 1 :], set()):
            candidates.add(utterance)
    return candidates


def test_an_example_has_the_expected_signs():
    inventory = Inventory.aligned(split_sentences("i want the ball", "i want juice", "the cat", "bye"))
    assert set(map(inventory.text, range(len(inventory)))) == {
        *("i want _", "the ball", "juice"),
        *("_ the _", "i want", "ball"),
        *("the _", "cat"),
        "bye",
    }


@pytest.mark.slow
@settings(max_examples=400)
@given(generate_corpora("ab", 9) | generate_corpora("abcd", 9) | generate_corpora("abcdefghij", 9), st.integers(0, 4))
@example(split_sentences("x a x b x c x", "a b c"), 3)
@example(split_sentences("a b", "a b"), 3)
def test_candidates_follow_the_definition(corpus, max_slots):
    signs = list_signs(Inventory.aligned(corpus, max_slots))
    assert set(signs) == enumerate_candidates(corpus, max_slots)
    assert len(signs) == len(set(signs))


@given(generate_corpora("abcde", 8), st.data())
def test_the_order_of_the_corpus_does_not_matter(corpus, data):
    first = Inventory.aligned(corpus)
    second = Inventory.aligned(data.draw(st.permutations(corpus)))
    assert (first.words, list_signs(first)) == (second.words, list_signs(second))


def test_alignment_resumes_correctly_whenever_the_trie_has_to_grow(monkeypatch):
    rng = random.Random(0)
    corpus = [tuple(rng.choices("abcdefgh", k=rng.randint(1, 9))) for _ in range(25)]
    expected = enumerate_candidates(corpus, 3)
    for capacity in range(100, 200, 7):
        monkeypatch.setattr(alignment, "allocate_trie", lambda _, capacity=capacity: allocate_trie(capacity))
        assert set(list_signs(Inventory.aligned(corpus))) == expected


@given(generate_corpora(["_", "X", "\\_", "\\\\_", "\\", "None", "-1", "é"], 5))
def test_words_that_look_like_slots_stay_words(corpus):
    inventory = Inventory.aligned(corpus)
    signs = list_signs(inventory)
    texts = [inventory.text(sign) for sign in range(len(inventory))]
    assert set(signs) == enumerate_candidates(corpus, 3)
    assert len(set(texts)) == len(signs)
    assert inventory.slots.tolist() == [sign.count(None) for sign in signs]
    assert inventory.slots.tolist() == [text.split().count("_") for text in texts]


@pytest.mark.parametrize(
    ("name", "by_slots"),
    [
        ("thomas-2", [1705, 1113, 351, 39]),
        ("eleanor-2", [10710, 6181, 3450, 649]),
        ("thomas-3", [32242, 17346, 13254, 3775]),
        ("eleanor-3", [24962, 13612, 9846, 2509]),
    ],
)
def test_real_samples_have_the_reference_number_of_candidates(read_training_sample, name, by_slots):
    slots = Inventory.aligned(read_training_sample(name)).slots.tolist()
    assert [slots.count(slot_count) for slot_count in range(4)] == by_slots
    assert len(slots) == sum(by_slots)


@pytest.mark.parametrize("name", ["thomas-2", "thomas-3"])
def test_real_samples_have_the_reference_signs(data, read_training_sample, name):
    inventory = Inventory.aligned(read_training_sample(name))
    reference = (data / "text" / f"{name}.signs.txt").read_text("utf-8").splitlines()
    assert sorted(map(inventory.text, range(len(inventory)))) == sorted(reference)

"""Traceback against a brute-force search that lists every unit and every derivation."""

import json
import math
from collections import defaultdict
from itertools import combinations, permutations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import sem

import ubpcfg
from ubpcfg.corpus import Corpus, Transcript, Utterance
from ubpcfg.rivals.traceback import ordering, search
from ubpcfg.rivals.traceback.ordering import TracebackOrderer

TAGS = ("verb", "noun", "intj")  # in the order that decides a filler's class


def iterate_frames(utterance, uses_tags):
    """Yield each way to replace one or two separated spans by slots, as the pattern and the spans."""
    words = utterance.words
    for cut_count in (2, 4):
        for cuts in combinations(range(len(words) + 1), cut_count):
            spans = list(zip(cuts[::2], cuts[1::2], strict=True))
            pattern = list(words)
            for start, stop in reversed(spans):
                name = next(tag for tag in TAGS if tag in utterance.tags[start:stop]) if uses_tags else ""
                pattern[start:stop] = [f"_{name}"]
            if len(pattern) > len(spans):
                yield tuple(pattern), spans


class BruteForce:
    def __init__(self, utterances, min_count, uses_tags):
        self.sentences = [utterance.words for utterance in utterances]
        self.min_count = min_count
        self.uses_tags = uses_tags
        self.strings = defaultdict(set)
        self.frames = defaultdict(set)
        values = defaultdict(lambda: defaultdict(set))
        for index, utterance in enumerate(utterances):
            for start, stop in combinations(range(len(utterance.words) + 1), 2):
                self.strings[utterance.words[start:stop]].add(index)
            for pattern, spans in iterate_frames(utterance, uses_tags):
                self.frames[pattern].add(index)
                for slot, (start, stop) in enumerate([(0, None), *spans]):
                    values[pattern][slot].add(utterance.words[start:stop])
        for pattern, by_slot in values.items():
            if any(len(each) < min_count for each in by_slot.values()):
                del self.frames[pattern]

    def list_costs(self, target, allows_add=True):
        """Return (operations, -Σ words², -Π frequency) for every derivation."""

        def get_part(start, stop):
            return Utterance(target.words[start:stop], target.tags[start:stop])

        def combine_costs(word_count, frequency, parts):
            return (
                sum(1 + part[0] for part in parts),
                sum(part[1] for part in parts) - word_count**2,
                -frequency * math.prod(-part[2] for part in parts),
            )

        costs = set()
        if len(self.strings.get(target.words, ())) >= self.min_count:
            costs.add(combine_costs(len(target.words), len(self.strings[target.words]), []))
        for pattern, spans in iterate_frames(target, self.uses_tags):
            if pattern in self.frames:
                for parts in product(*(self.list_costs(get_part(*span), False) for span in spans)):
                    costs.add(combine_costs(len(pattern) - len(spans), len(self.frames[pattern]), parts))
        for split in range(1, len(target.words) * allows_add):
            left = get_part(0, split)
            right = get_part(split, None)
            for added, host, edge in ((left, right, slice(split)), (right, left, slice(-len(right.words), None))):
                if self.is_addable(added):
                    frequency = sum(words[edge] == added.words != words for words in self.sentences)
                    costs |= {combine_costs(len(added.words), frequency, [part]) for part in self.list_costs(host)}
        return costs

    def is_addable(self, added):
        known = set(self.sentences)
        hosts = [host for host in self.strings if {added.words + host, host + added.words} <= known]
        return len(hosts) >= self.min_count and (not self.uses_tags or set(added.tags) == {"intj"})


def build_corpus(utterances, name):
    return Corpus([Transcript(name, None, tuple(utterances), source=name)])


def tag_sentences(name, *sentences):
    """Build a corpus from strings such as "want/verb juice/noun"."""
    pairs = (zip(*(token.split("/") for token in sentence.split()), strict=True) for sentence in sentences)
    return build_corpus([Utterance(*pair) for pair in pairs], name)


def generate_utterances(min_words, max_words):
    tokens = st.sampled_from([("a", "intj"), ("a", "noun"), ("b", "noun"), ("c", "verb"), ("d", "intj")])
    token_lists = st.lists(tokens, min_size=min_words, max_size=max_words)
    return token_lists.map(lambda each: Utterance(*zip(*each, strict=True)))


@st.composite
def generate_main_corpora(draw):
    """Some utterances recur with their first word moved to the end, which makes units that can be added."""
    utterances = draw(st.lists(generate_utterances(1, 4), min_size=5, max_size=12))
    rotations = [Utterance(u.words[1:] + u.words[:1], u.tags[1:] + u.tags[:1]) for u in utterances]
    return utterances + rotations[: draw(st.integers(0, len(utterances)))]


@settings(max_examples=120, deadline=None, derandomize=True)
@given(generate_main_corpora(), generate_utterances(2, 6), st.sampled_from([1, 2, 2, 3]), st.booleans())
def test_derivation_is_the_cheapest_of_all(utterances, target, min_count, uses_tags):
    oracle = BruteForce(utterances, min_count, uses_tags)
    corpora = build_corpus(utterances, "train"), build_corpus([target], "test")
    (result,) = ubpcfg.trace_back(*corpora, slots="pos" if uses_tags else "free", min_count=min_count).targets
    costs = oracle.list_costs(target)
    assert bool(result.derivation) == bool(costs) != bool(result.failure)
    if result.is_reversal_traced is not None:
        assert result.is_reversal_traced == bool(oracle.list_costs(Utterance(target.words[::-1], target.tags[::-1])))
    if costs:
        units = [step.unit for step in result.derivation.steps]
        size = sum(sum(map(len, unit.segments)) ** 2 for unit in units)
        assert (len(units) - 1, -size, -math.prod(unit.utterance_count for unit in units)) == min(costs)
        assert tuple(filter(str.isalpha, str(result.derivation))) == target.words


@settings(max_examples=40, deadline=None, derandomize=True)
@given(generate_main_corpora(), generate_utterances(2, 5))
def test_word_order_matches_enumeration(utterances, target):
    orderer = TracebackOrderer(utterance.words for utterance in utterances)
    orders = sorted(set(permutations(target.words)))
    result = ubpcfg.trace_back(build_corpus(utterances, "train"), orders)
    costs = [each.derivation.cost if each.derivation else math.inf for each in result.targets]
    expected = [(cost == min(costs)) / costs.count(min(costs)) for cost in costs]
    assert [orderer.compute_order_probability(order) for order in orders] == pytest.approx(expected)


def test_word_order_has_limits(monkeypatch):
    orderer = TracebackOrderer([(word, filler) for word in "abcd" for filler in "xy"])
    assert orderer.compute_order_probability(tuple("abcdx")) > 0
    monkeypatch.setattr(ordering, "_MAX_TIES", 10)
    assert orderer.compute_order_probability(tuple("abcdx")) == 0
    with pytest.raises(ubpcfg.InputError, match="at most 12 words"):
        orderer.compute_order_probability(("a",) * 13)


TRAIN = ["want milk", "want cake", "more milk", "more cake", "juice", "juice", "sock"]
TRAIN += ["mummy look", "look mummy", "mummy up", "up mummy"]
TEST = ["want more juice mummy", "want milk", "want tea", "want sock", "juice want", "want want", "more juice"]


def test_derivations_and_failures_are_readable():
    result = ubpcfg.trace_back(TRAIN, TEST)
    assert [str(target.derivation or target.failure) for target in result.targets] == [
        "want [more [juice]] + mummy",
        "want [milk]",
        "lexical failure: unseen word (tea)",
        "lexical failure: rare word (sock)",
        "syntactic failure: no frame",
        "want [want]",
        "more [juice]",
    ]
    assert result.targets[0].explain().splitlines() == [
        "want more juice mummy",
        '    START       want _     in 2: "want milk", "want cake"',
        '    SUBSTITUTE    more _   in 2: "more milk", "more cake"',
        '    SUBSTITUTE      juice  in 2: "juice"',
        '    ADD         mummy      in 2: "look mummy", "up mummy"',
    ]
    assert result.outcomes()["targets"].tolist() == [0, 3, 0, 1, 0, 1, 1, 1]
    assert result.to_frame()["repeat"].tolist() == [False, True] + [False] * 5


def test_reversed_control_leaves_out_palindromes():
    result = ubpcfg.trace_back(TRAIN, TEST)
    assert result.coverage == pytest.approx((4 / 7, sem([1, 1, 0, 0, 0, 1, 1])))
    assert result.reversed_coverage.mean == pytest.approx(1 / 6)
    assert result.order_difference == pytest.approx((2 / 6, sem([1, 1, 0, 0, -1, 1])))
    only_palindrome = ubpcfg.trace_back(TRAIN, ["want want"]).to_dict()
    assert json.loads(json.dumps(only_palindrome, allow_nan=False))["reversed_coverage"] is None


def test_repeated_words_are_within_the_limit_on_frames(monkeypatch):
    monkeypatch.setattr(search, "_MAX_CANDIDATES", 2000)
    train = [["no"] * length for length in range(1, 11)] * 2
    assert ubpcfg.trace_back(train, [["no"] * 18]).targets[0].derivation.operation_count == 1
    with pytest.raises(ubpcfg.InputError, match="too many possible frames.*--max-words 49"):
        ubpcfg.trace_back(train, [["no"] * 50])


def test_slot_takes_only_a_class_that_it_had():
    train = tag_sentences("train", "want/verb milk/noun", "want/verb it/pron", *["big/adj", "mummy/propn"] * 2)
    test = tag_sentences("test", "want/verb mummy/propn", "want/verb big/adj", "big/adj want/verb")
    targets = ubpcfg.trace_back(train, test, slots="pos").targets
    assert str(targets[0].derivation.unit) == "want _noun"
    assert [target.failure.kind for target in targets[1:]] == ["wrong_class", "no_frame"]


@pytest.mark.parametrize(
    ("train", "test", "options", "message"),
    [
        (TRAIN, TEST, {"slots": "pos"}, "no parts of speech"),
        (TRAIN, TEST, {"slots": "semantic"}, "slots must be"),
        (TRAIN, TEST, {"min_count": 0}, "min_count must be"),
        ([], TEST, {}, "no utterances"),
        (TRAIN, ["milk"], {}, "no utterance of two or more words"),
        (TRAIN, ["more " * 101], {}, "limit of 100 words"),
    ],
)
def test_bad_input_is_refused(train, test, options, message):
    with pytest.raises(ubpcfg.InputError, match=message):
        ubpcfg.trace_back(train, test, **options)

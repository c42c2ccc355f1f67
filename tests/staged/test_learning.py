import os
import subprocess
import sys
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings

import staged
from staged import InputError, Learner
from staged.learning.learner import MAX_PAIRS
from staged.lexical import store
from tests.staged import oracle
from tests.staged.strategies import compositional_sets, levels, strings, training_sets


def get_meanings(grammar):
    return {string: item.meaning for string, item in grammar.lexicon.items()}


@settings(max_examples=200)
@given(training_sets)
def test_the_store_matches_the_oracle(pairs):
    fast = Learner(pairs).store
    assert set(fast) == oracle.build_store(pairs)
    assert len(fast) == len(set(fast))


@pytest.mark.parametrize(("name", "noise"), [("english", 0), ("spanish", 0.05)])
def test_store_and_lexicon_match_the_oracle_in_the_scene_game(name, noise):
    pairs = staged.training_set(staged.read_language(name), 22, 0, noise, noise)
    learner = Learner(pairs)
    assert set(learner.store) == oracle.build_store(pairs)
    assert get_meanings(learner.grammar()) == oracle.build_lexicon(pairs)


@given(training_sets)
def test_lexicon_is_independent_of_earlier_lexicons(pairs):
    learner = Learner(pairs)
    for epoch in range(len(pairs) + 1):
        assert get_meanings(learner.grammar(epoch)) == oracle.build_lexicon(pairs[:epoch])


@given(compositional_sets, levels, strings)
def test_comprehension_matches_the_oracle(pairs, level, string):
    grammar = Learner(pairs, level).grammar()
    for text in [
        string,
        *(f"{one.description} {other.description}" for one, other in zip(pairs[:2], pairs[2:4], strict=True)),
    ]:
        expected = Counter(oracle.list_derivations(grammar, text))
        result = grammar.comprehender.comprehend(text)
        assert Counter((found.formulaic, found.meaning) for found in result.interpretations) == Counter(set(expected))
        assert result.derivations == expected.total()


def test_the_order_of_pairs_and_of_questions_does_not_matter(pairs, grammar):
    learner = Learner(pairs[::-1])
    assert learner.grammar(40).lexicon != grammar.lexicon
    assert learner.grammar().lexicon == grammar.lexicon
    assert learner.grammar(10).lexicon == Learner(pairs[::-1][:10]).grammar().lexicon


def test_renaming_in_order_changes_nothing(english, pairs, grammar):
    syllables = {old: f"s{n:03}" + "x" * (n % 3) for n, old in enumerate(sorted(english.list_syllables()))}
    values = {old: f"v{n:03}" for n, old in enumerate(sorted({value for event, _ in pairs for value, _ in event}))}

    def rename_string(old):
        return " ".join(syllables[syllable] for syllable in old.split())

    def rename_meaning(old):
        return frozenset((values[value], identifiers) for value, identifiers in old)

    learner, original = (
        Learner((rename_meaning(event), rename_string(description)) for event, description in pairs),
        Learner(pairs),
    )
    for epoch in range(1, 66):
        old, new = original.grammar(epoch), learner.grammar(epoch)
        assert get_meanings(new) == {rename_string(s): rename_meaning(m) for s, m in get_meanings(old).items()}
        assert [c.strings for c in new.categories] == [set(map(rename_string, c.strings)) for c in old.categories]
    for phrase in map(english.phrase, english.objects()):
        expected = [(found.rule, rename_meaning(found.meaning)) for found in grammar.comprehend(phrase)]
        assert [(found.rule, found.meaning) for found in new.comprehend(rename_string(phrase))] == expected
    for event, _ in pairs:
        expected = [rename_string(found.string) for found in grammar.frames.produce(event)]
        assert [found.string for found in new.frames.produce(rename_meaning(event))] == expected


PRINT_ALL_OUTPUTS = """
import staged
from staged import export
from staged.io import files, serialization
from staged.learning.grammar import PARTS
pairs = staged.training_set(staged.read_language(), 90, 0, 0.01, 0.01)
learner = staged.Learner(pairs)
print(serialization.serialize_learner(learner), [string for _, string in learner.store])
for level in ("one-step", "chains", "overlap"):
    grammar = learner.grammar(substitution=level)
    print(export.format_cfg(export.to_nltk(grammar)))
    for part in PARTS:
        print(grammar.show(part), files.format_table_csv(grammar.table(part)))
    for event, string in pairs:
        print(grammar.comprehend(string), grammar.frames.comprehend(string), grammar.frames.produce(event))
"""


@pytest.mark.slow
def test_output_does_not_depend_on_the_hash_seed():
    first, second = (
        subprocess.check_output([sys.executable, "-c", PRINT_ALL_OUTPUTS], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    )
    assert b"formulaic (by rule) F1" in first
    assert first.splitlines() == second.splitlines()


def test_an_interrupted_epoch_leaves_no_partial_state(pairs, grammar, monkeypatch):
    learner = Learner(pairs)
    learner.grammar(30)

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store.Store, "_compare_batch", raise_interrupt)
        learner.grammar()
    assert learner.grammar().lexicon == grammar.lexicon


@pytest.mark.parametrize(("limit", "value"), [("MAX_STORED", 500), ("MAX_BYTES", 10**6)])
def test_store_limit_error_names_the_pair(monkeypatch, limit, value):
    monkeypatch.setattr(store, limit, value)
    random = Random(0)
    events = [[(f"v{n}", 1) for n in random.sample(range(24), 16)] for _ in range(50)]
    learner = Learner((event, " ".join(random.choices("abcdef", k=40))) for event in events)
    with pytest.raises(InputError, match=r"pair \d+: the store would pass its limit"):
        learner.grammar()
    assert learner.grammar(2).lexicon


def test_a_syllable_repeated_thirty_times():
    grammar = Learner([("song:1", "la " * 30), ("song:1 loud:1", "la " * 29 + "hey")]).grammar()
    assert [found.meaning for found in grammar.comprehend("la " * 29)] == [{("song", (1,))}]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Learner([("red:1", "red"), ("red", "red")]), "pair 2: cannot read 'red'"),
        (lambda: Learner([("red:1", " ")]), "no syllables"),
        (lambda: Learner([("red:1", None)]), "pair 1: .*None"),
        (lambda: Learner([(float("nan"), "red")]), "pair 1: .*nan"),
        (lambda: Learner([(["red", "star"], "red")]), "pair 1: .*red"),
        (lambda: Learner([([("red", 1.5)], "red")]), "red:1.5"),
        (lambda: Learner([("red:1", "la " * 101)]), "101 syllables"),
        (lambda: Learner([([(f"v{n}", 1) for n in range(17)], "la")]), "17 feature tuples"),
        (lambda: Learner([("red:1", "red")] * (MAX_PAIRS["paper"] + 1)), "at most"),
        (lambda: Learner("pairs.csv"), "read_pairs"),
        (lambda: Learner(substitution="all"), "none, one-step, chains, overlap"),
        (lambda: Learner([("red:1", "red")]).grammar(2), "no epoch 2"),
        (lambda: Learner().grammar().show("words"), "lexicon, rules"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(InputError, match=message):
        action()


def test_tables_hold_what_is_shown(grammar):
    lexicon = grammar.table("lexicon").set_index("string")
    heard = sum("red" in pair.description.split() for pair in grammar.pairs)
    assert lexicon.loc["red"].tolist() == ["{<red, (1, 2)>}", 1, heard, heard]
    for part in ("lexicon", "rules", "categories"):
        assert len(grammar.table(part)) == len(grammar.show(part).splitlines())
        assert list(Learner().grammar().table(part)) == list(grammar.table(part))
    assert grammar.table("frames")["literal"].dropna().tolist() == ["a", "a"]


def test_a_string_past_the_limit_of_ambiguity_is_refused(monkeypatch, grammar):
    monkeypatch.setattr("staged.syntax.comprehension.MAX_COMBINATIONS", 1)
    with pytest.raises(InputError, match="too ambiguous"):
        grammar.comprehend("to the u pper right of the red cir cle")

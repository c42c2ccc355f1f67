from itertools import product

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import staged
from staged import InputError, Learner, charts, truth
from staged.evaluation.automata import Automata
from staged.export import format_cfg, to_nltk
from staged.scenes import Scene
from tests.staged import oracle
from tests.staged.strategies import compositional_sets, levels, strings

AGREEMENT = ["same_acceptance", "same_meanings", "same_derivations"]


@pytest.mark.parametrize(
    ("name", "epoch", "level"),
    [("english", epoch, "chains") for epoch in (1, 5, 14, 30, 65, 120)]
    + [("english", 65, "none"), ("spanish", 45, "one-step"), ("spanish", 65, "overlap")],
)
@pytest.mark.slow
def test_comprehension_agrees_with_the_chart_parsers(name, epoch, level):
    language = staged.read_language(name)
    grammar = Learner(staged.training_set(language, epoch), level).grammar()
    parsers = charts.PARSERS if (epoch, level) == (65, "chains") else ["left-corner"]
    comparison = charts.compare(grammar, charts.probe_strings(grammar, language), parsers)
    assert comparison[AGREEMENT].all(axis=None)
    assert set(comparison["accepted"]) == {True, False}


@settings(max_examples=25)
@given(compositional_sets, levels, st.lists(strings, min_size=1, max_size=3))
def test_they_agree_on_random_grammars(pairs, level, probes):
    grammar = Learner(pairs, level).grammar()
    assert charts.compare(grammar, probes + charts.probe_strings(grammar, count=2))[AGREEMENT].all(axis=None)


def test_disagreement_would_show(grammar, monkeypatch):
    without_rules = charts.export_grammar(staged.Grammar({word: grammar.lexicon[word] for word in ("red", "dia mond")}))
    monkeypatch.setattr(charts, "export_grammar", lambda _: without_rules)
    summary = charts.summarise(charts.compare(grammar, ["red", "red dia mond"], ["Earley"])).set_index("parser")
    assert summary.loc["Earley", ["strings", *AGREEMENT]].tolist() == [2, 1, 1, 1]


def test_the_text_export_reads_back_with_one_tree_a_derivation(grammar):
    cfg = nltk.CFG.fromstring(format_cfg(to_nltk(grammar)))
    assert (cfg.start(), cfg.productions()) == (to_nltk(grammar).start(), to_nltk(grammar).productions())
    string = "to the u pper right of the red cir cle"
    assert len(list(nltk.ChartParser(cfg).parse(string.split()))) == len(oracle.list_derivations(grammar, string)) > 0


def test_any_syllable_survives_the_export():
    cfg = nltk.CFG.fromstring(format_cfg(to_nltk(Learner([("x:1", 'l\'eau # | -> "a" S')]).grammar())))
    assert cfg.productions()[-1].rhs() == ("l'eau", "#", "|", "->", '"a"', "S")
    with pytest.raises(InputError, match="empty"):
        to_nltk(Learner().grammar())


@given(st.sets(strings, max_size=6), st.sets(strings, max_size=6))
def test_automata_are_sets_of_strings(one, other):
    sets = Automata()
    first, second = sets.from_strings(one), sets.from_strings(other)
    for state, expected in [
        (sets.unite_sets([first, second]), one | other),
        (sets.intersect_sets(first, second), one & other),
        (sets.concatenate_sets([first, second]), set(map(" ".join, product(one, other)))),
        (sets.build_substrings(first), set().union(*map(oracle.list_substrings, one))),
        (sets.limit_length(first, 3), {string for string in one if len(string.split()) <= 3}),
    ]:
        assert (list(sets.iterate_strings(state)), sets.count_strings(state)) == (sorted(expected), len(expected))
    assert set(sets.iterate_strings(first, without=second)) == one - other


def test_precision_and_recall_are_those_of_enumeration(english):
    world = english.resize_features(2)
    grammar = Learner(staged.training_set(world, 25), "overlap").grammar()
    descriptions = {Scene(*choice).description(world) for choice in product(*[world.objects()] * 2, world.relations)}
    candidates = {""}
    for _ in range(4):
        candidates |= {
            f"{start} {item}".strip()
            for start in candidates
            for item in grammar.lexicon
            if len(f"{start} {item}".split()) <= 4
        }
    accepted = {string for string in candidates - {""} if grammar.comprehend(string)}
    constituents = {*world.words().values(), *map(world.phrase, world.objects()), *world.relations.values()}
    stretches = set().union(*map(oracle.list_substrings, descriptions))
    table = truth.rules_against_truth(grammar, world, 4)
    for row, true in zip(table.itertuples(), [constituents, stretches], strict=True):
        true = {string for string in true if len(string.split()) <= 4}
        assert (row.precision, row.recall) == (len(accepted & true) / len(accepted), len(accepted & true) / len(true))
    assert truth.overgenerated(grammar, world, 4, 1000) == sorted(accepted - stretches) != []

    frames = [[[part] if isinstance(part, str) else part.fillers for part in frame.parts] for frame in grammar.frames]
    generated = {" ".join(choice) for frame in frames for choice in product(*frame)}
    counts = truth.frames_against_truth(grammar, world).loc[0, ["generated", "true", "both"]].tolist()
    assert counts == [len(generated), 128, len(generated & descriptions)]
    assert generated

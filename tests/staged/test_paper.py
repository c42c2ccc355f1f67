"""The worked examples (1) to (19) of Jack, Reed and Waller. "Formulaic" means derived by a rule."""

from itertools import product

import pytest

from staged import Grammar, Learner, make_pair
from staged.core.pairs import make_event
from staged.lexical.items import LexicalItem
from staged.scenes import Scene
from staged.syntax.notation import format_category, format_item, format_rule
from staged.syntax.substitution import find_substitutes

ONE = make_pair(
    "{<red, (1)>, <circle, (1)>, <pink, (2)>, <cross, (2)>, <above, (0)>, <right, (0)>}",
    "a pink cross to the u pper right of the red cir cle",
)
TWO = make_pair(
    "{<green, (1)>, <circle, (1)>, <red, (2)>, <diamond, (2) >, <even_vertical, (0)>, <right, (0)>}",
    "a red dia mond to the right of the green cir cle",
)
COLOURS, SHAPES = ["red", "blue", "pink"], ["cir cle", "dia mond"]
PHRASES = ["red cir cle", "blue cir cle", "pink dia mond"]


def build_meaning(string):
    values = string.replace("cir cle", "circle").replace("dia mond", "diamond").split()
    return frozenset((value, (1, 2)) for value in values)


def build_grammar(*strings):
    items = [LexicalItem(s, build_meaning(s), frozenset(dict(build_meaning(s))), 1, 1) for s in strings]
    return Grammar({item.string: item for item in items})


def test_1_2_5_6_are_scenes_of_the_game(english):
    one = Scene(("red", "circle"), ("pink", "cross"), ("above", "right"))
    two = Scene(("green", "circle"), ("red", "diamond"), ("even_vertical", "right"))
    assert [(scene.build_event(), scene.description(english)) for scene in (one, two)] == [ONE, TWO]
    assert len(english.objects()) ** 2 * len(english.relations) == 80_000


def test_3_4_7_8_each_sides_tuples_are_entered_with_each_common_string():
    three, four = make_event("red:1 circle:1 right:0"), make_event("circle:1 red:2 right:0")
    seven = ["a", "to the", "right of the", "red", "cir cle"]
    derived = set(Learner([ONE, TWO]).store) - {ONE, TWO}
    # Re-entered, "to the" and "right of the" have "the" in common.
    assert derived == set(product([three, four], [*seven, "the"]))


def test_a_known_pair_is_only_counted():
    once, twice = Learner([ONE, TWO]), Learner([ONE, TWO, ONE])
    assert set(once.store) == set(twice.store)
    assert [learner.grammar().lexicon[ONE.description].occurrences for learner in (once, twice)] == [1, 2]


def test_redness_of_either_object():
    learner = Learner([("red:1 star:1", "red star"), ("red:2 heart:2", "red heart")])
    assert format_item(learner.grammar().lexicon["red"]) == '<{<red, (1, 2)>}, "red">'


def test_9_to_12_are_learned_from_pairs():
    heard = [("red:1 circle:1", "red cir cle"), ("red:2 circle:2", "red cir cle")]
    grammar = Learner([*heard, ("red:1 star:1", "red star"), ("blue:2 circle:2", "blue cir cle")]).grammar()
    assert [format_item(grammar.lexicon[string]) for string in ("red cir cle", "red", "cir cle")] == [
        '<{<circle, (1, 2)>, <red, (1, 2)>}, "red cir cle">',
        '<{<red, (1, 2)>}, "red">',
        '<{<circle, (1, 2)>}, "cir cle">',
    ]
    assert grammar.show("categories").splitlines() == [
        'PC1 = <{"red cir cle"}, ((1, 2), (1, 2))>',
        'PC2 = <{"red"}, ((1, 2))>',
        'PC3 = <{"cir cle"}, ((1, 2))>',
    ]
    (rule,) = grammar.rules
    assert rule.left_transformation == rule.right_transformation == (((1, 2), (1, 2)),)
    found = [(one.formulaic, one.meaning) for one in grammar.comprehend("red cir cle")]
    assert found == [(False, build_meaning("red cir cle")), (True, build_meaning("red cir cle"))]


@pytest.mark.parametrize("phrase", PHRASES)
def test_13_14_15_each_triumvirate_gives_a_rule(phrase):
    colour, shape = phrase.split(" ", 1)
    (rule,) = build_grammar(colour, shape, phrase).rules
    assert format_rule(rule) == f'{{"{colour}"}}((1, 2) -> (1, 2)), {{"{shape}"}}((1, 2) -> (1, 2))'


def test_16_merges_them_and_gives_exactly_six_strings():
    grammar = build_grammar(*COLOURS, *SHAPES, *PHRASES)
    (rule,) = grammar.rules
    assert format_rule(rule) == '{"blue", "pink", "red"}((1, 2) -> (1, 2)), {"cir cle", "dia mond"}((1, 2) -> (1, 2))'
    candidates = [" ".join(words) for length in (1, 2, 3) for words in product(COLOURS + SHAPES, repeat=length)]
    derived = {s: one.meaning for s in candidates for one in grammar.comprehend(s) if one.formulaic}
    six = ["red cir cle", "blue cir cle", "pink cir cle", "red dia mond", "blue dia mond", "pink dia mond"]
    assert derived == {string: build_meaning(string) for string in six}


def test_red_dia_mond_is_understood_though_never_heard():
    grammar = build_grammar(*COLOURS, *SHAPES, *PHRASES)
    (found,) = grammar.comprehend("red dia mond")
    assert repr(found).splitlines() == [
        '"red dia mond" = {<diamond, (1, 2)>, <red, (1, 2)>}  formulaic (by rule) R1',
        '  "red" = {<red, (1, 2)>}  non-formulaic (lexical item)',
        '  "dia mond" = {<diamond, (1, 2)>}  non-formulaic (lexical item)',
    ]
    assert grammar.comprehend("red dia") == grammar.comprehend("mond") == []


def test_rules_with_other_transformations_are_not_merged():
    lexicon = build_grammar(*COLOURS, *SHAPES, *PHRASES).lexicon
    lexicon["blue cir cle"] = lexicon["blue cir cle"]._replace(meaning=frozenset({("blue", (2,)), ("circle", (2,))}))
    assert Grammar(lexicon).show("rules").splitlines()[1] == (
        'R2: PC4 = {"blue"}((1, 2) -> (2)), {"cir cle"}((1, 2) -> (2))'
    )


SEVENTEEN = frozenset(["red", "blue", "pink", "green", "white", "black", "ye low", "gray", "lime", "pur ple"])
EIGHTEEN = frozenset(["red", "white", "black", "lime"])
NINETEEN = frozenset(["ye low", "gray", "pur ple"])


@pytest.mark.parametrize(
    ("level", "expected"),
    [("none", [EIGHTEEN]), ("one-step", [SEVENTEEN, EIGHTEEN]), ("chains", [SEVENTEEN, EIGHTEEN, NINETEEN])],
)
def test_17_18_19_substitute_through_a_chain(level, expected):
    assert find_substitutes([SEVENTEEN, EIGHTEEN, NINETEEN, frozenset(["red", "star"])], level)[EIGHTEEN] == set(
        expected
    )


@pytest.mark.parametrize(("level", "understood"), [("none", False), ("one-step", True), ("chains", True)])
def test_white_is_represented_by_19(level, understood):
    lexicon = {}
    for colours, shape, ids in [(SEVENTEEN, "star", (1,)), (EIGHTEEN, "cross", (2,)), (NINETEEN, "heart", (1, 2))]:
        for values in [[shape], *([colour] for colour in colours), *([colour, shape] for colour in colours)]:
            meaning = frozenset((value, ids if len(values) == 2 else (1, 2)) for value in values)
            lexicon[" ".join(values)] = LexicalItem(" ".join(values), meaning, frozenset(values), 1, 1)
    grammar = Grammar(lexicon, substitution=level)
    assert '<{"gray", "pur ple", "ye low"}, ((1, 2))>' in map(format_category, grammar.categories)
    assert (
        build_meaning("white heart") in [found.meaning for found in grammar.comprehend("white heart")]
    ) == understood

"""Scores against a gold lexicon, the baselines, forced choice, and the tables that they read."""

import json
import math
from pathlib import Path
from statistics import fmean

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import staged
from benchmarks.staged_lexicons import score_as_xslmodels
from staged import InputError, Memory, make_pair
from staged.cli import main
from staged.core.gold import GoldEntry
from staged.evaluation.forced_choice import compute_accuracies
from staged.evaluation.learners import LEARNERS
from staged.evaluation.lexicon import score_lexicon
from staged.io.pair_tables import parse_gold, parse_pairs
from staged.lexical.baselines import learn_cooccurrence, learn_fazly, learn_g2, learn_pursuit
from staged.lexical.items import Associations

TABLE = "words,objects\nthe dog's here,dog ball\na ball,ball\n"
EXPECTED = [make_pair("dog:1 ball:1", "the dog's here"), make_pair("ball:1", "a ball")]
NAMES = ("dog", "cat", "cow", "hen")
UNAMBIGUOUS = [make_pair(f"{name}:1", name) for name in NAMES] * 12
GOLD = [(name, name) for name in NAMES]

edges = st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"))


@given(st.dictionaries(edges, st.sampled_from([0.2, 0.5, 0.9])), st.frozensets(edges, min_size=1))
def test_best_threshold_matches_enumeration(scores, gold):
    lexicons = [{edge for edge in scores if scores[edge] >= threshold} for threshold in (0.2, 0.5, 0.9)]
    f_scores = [2 * len(lexicon & gold) / (len(lexicon) + len(gold)) for lexicon in lexicons]
    result = score_lexicon(Associations(scores, frozenset(lexicons[1])), gold)
    assert (result.f1, result.best_threshold_f1) == (f_scores[1], max(f_scores))
    assert result.recall == len(lexicons[1] & gold) / len(gold)
    assert result.precision == (len(lexicons[1] & gold) / len(lexicons[1]) if lexicons[1] else None)


def test_cooccurrence_and_fazly_match_a_calculation():
    pairs = [make_pair("x:1 y:1", "a b"), make_pair("x:1", "a c")]
    assert learn_cooccurrence(pairs).scores["a", "x"] == 2 / 3
    known = (0.5 + 1e-5) / (1 + 0.085)
    share = known / (known + 1 / 8500)
    assert learn_fazly(pairs).scores["a", "x"] == pytest.approx((0.5 + share + 1e-5) / (1 + share + 0.085))


def test_g2_matches_scipy():
    trials = [("x:1", "a")] * 7 + [("y:1", "a")] * 2 + [("x:1", "b")] * 3 + [("y:1", "b")] * 9
    expected = chi2_contingency([[7, 2], [3, 9]], correction=False, lambda_="log-likelihood").statistic
    scores = learn_g2([make_pair(*trial) for trial in trials]).scores
    assert scores == pytest.approx({("a", "x"): expected, ("b", "y"): expected})


def test_pursuit_rewards_penalises_and_avoids_claimed_objects():
    trials = [("x:1", "a"), ("x:1 y:1", "a b"), ("z:1", "a")]
    scores = learn_pursuit([make_pair(*trial) for trial in trials], learning_rate=0.5, smoothing=0).scores
    assert scores == pytest.approx({("a", "x"): 0.375 / 0.875, ("a", "z"): 0.5 / 0.875, ("b", "y"): 1})


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_acquires_unambiguous_names(learner):
    result = staged.evaluate_lexicon([*UNAMBIGUOUS, ("{}", "hi")], [*GOLD, ("Dog", "DOG"), ("fox", "fox")], learner)
    assert (result.scores.precision, result.scores.recall, result.unattested) == (1, 0.8, [("fox", "fox")])


def test_gold_words_can_have_several_syllables(english):
    gold = [(word, value) for value, word in english.words().items()]
    pairs = staged.training_set(english, 200)
    assert staged.evaluate_lexicon(pairs, gold, "robust").scores.recall >= 0.95
    with pytest.raises(InputError, match="each token for a word"):
        staged.evaluate_lexicon(pairs, gold, "fazly")


def test_learning_curve_scores_prefixes():
    pairs, gold = staged.simulate_caregiver_speech(300)
    curve = staged.compute_learning_curve(pairs, gold, "robust", point_count=3)
    assert curve["epoch"].tolist() == [100, 200, 300]
    assert curve["f1"].tolist() == [
        staged.evaluate_lexicon(pairs[:n], gold, "robust").scores.f1 for n in curve["epoch"]
    ]


def test_choice_is_retrieval_or_else_guessing():
    associations = Associations({("a", "x"): 0.4, ("a", "y"): 0.1, ("a", "z"): 0.2}, frozenset())
    items = [GoldEntry("a", "x", ("y",)), GoldEntry("unseen", "x", ("y", "z"))]
    assert compute_accuracies(associations, items, 1) == pytest.approx([0.4 + 0.5 / 2, 1 / 3])
    assert compute_accuracies(associations, items, 1e6) == pytest.approx([1, 1 / 3])


@pytest.mark.parametrize(
    ("memory", "retention"),
    [(Memory(), [1] * 4), (Memory(0.3), [0.3] * 4), (Memory(half_life=1), [1 / 8, 1 / 4, 1 / 2, 1])],
)
def test_memory_limits_have_their_closed_form(memory, retention):
    table = staged.simulate_forced_choice(UNAMBIGUOUS[:4], GOLD, "cooccurrence", memory=memory, participant_count=500)
    for row, probability in zip(table.itertuples(), retention, strict=True):
        assert row.accuracy == pytest.approx(probability + (1 - probability) / 4, abs=4 * row.accuracy_se + 1e-12)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "Words;Objects;\nThe dog’s here!;Dog, Ball;\n;;\nA ball.;ball;\n",
        'My corpus\nid,objects,words\n1,"dog,ball","the,dog\'s,here"\n2,ball,a ball\nTotal,,\n',
        "words\tobjects\nthe dog's here .\t['dog', 'ball']\nNA\tdog\na ball\tball,ball\n",
    ],
)
def test_word_tables_as_people_save_them(text):
    assert parse_pairs(text) == EXPECTED


@pytest.mark.parametrize("cell", ["", "NA", "-"])
def test_an_utterance_can_have_no_objects(cell, caplog):
    assert parse_pairs(f"{TABLE}hello,{cell}\n")[-1] == staged.Pair(frozenset(), "hello")
    assert "without objects" in caplog.text


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (parse_pairs, TABLE + 'hi,"teddy bear, ball"\n', "line 2: 'dog ball' could be one object or several"),
        (parse_pairs, TABLE + "hi\n", "line 4: the row ends before the column objects"),
        (parse_pairs, TABLE + "hi, you,ball\n", "line 4: the row has more cells"),
        (parse_pairs, "word,object\ndog,dog\n", "words and objects"),
        (parse_pairs, TABLE + "a,b\n" * 50_000, "line 50002: .*at most 50,000"),
        (parse_gold, "word,object\n", "no entries"),
        (parse_gold, "word,object\ndog,\n", "line 2: the object is missing"),
        (parse_gold, "word,object\nthe,NA\n", "line 2: .*name no object"),
        (parse_gold, 'word,object\n"dog, doggy",dog\n', "line 2: .*is a list"),
        (parse_gold, "word,object\nteddy,teddy bear\n", "line 2: .*one word"),
    ],
    ids=lambda argument: str(argument)[-20:] if isinstance(argument, str) else argument.__name__,
)
def test_ambiguous_tables_are_refused_by_cause(parse, text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: staged.evaluate_lexicon(UNAMBIGUOUS, [("fox", "dog")]), "no entry of the gold lexicon occurs"),
        (lambda: staged.evaluate_lexicon(UNAMBIGUOUS, []), "empty"),
        (lambda: staged.evaluate_lexicon(UNAMBIGUOUS, "gold.csv"), "read_gold"),
        (lambda: staged.evaluate_lexicon(UNAMBIGUOUS, {"ox": "ox"}), "expected a gold entry"),
        (lambda: staged.evaluate_lexicon(UNAMBIGUOUS * 50, GOLD), "--lexical-unit robust takes 50,000"),
        (lambda: Memory(math.nan), "capacity"),
    ],
)
def test_bad_arguments_are_named(action, message):
    with pytest.raises(InputError, match=message):
        action()


def test_evaluate_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pairs.csv").write_text("words,objects\n" + "".join(f"the {name},{name}\n" for name in NAMES) * 12)
    Path("gold.csv").write_text("word,object,foils\ndog,dog,cat\ncat,cat\ncow,cow\n")
    command = "evaluate pairs.csv --gold gold.csv --lexical-unit robust --lexicon --curve 2"
    result = json.loads(
        CliRunner().invoke(main, command + " --forced-choice --json").stdout, parse_constant=pytest.fail
    )
    assert (result["precision"], result["recall"], result["f1"]) == (3 / 4, 1, 6 / 7)
    assert {row["word"]: row["gold"] for row in result["lexicon"]} == {name: name != "hen" for name in NAMES}
    assert [row["epoch"] for row in result["curve"]] == [24, 48]
    assert [row["alternatives"] for row in result["forced_choice"]] == [2, 4, 4]
    assert "0.857" in CliRunner().invoke(main, command).stdout
    assert "--capacity needs --forced-choice" in CliRunner().invoke(main, command + " --capacity 1").stderr


@pytest.fixture(scope="module")
def rollins(data):
    directory = data / "word-learning"
    return staged.read_pairs(directory / "rollins_corpus.csv"), staged.read_gold(directory / "rollins_gold.csv")


def test_robust_unit_reaches_the_best_published_figure_on_rollins(rollins):
    assert staged.evaluate_lexicon(*rollins, "robust").scores.best_threshold_f1 >= 0.55


def test_baselines_reproduce_their_published_figures_on_rollins(rollins):
    for learner, published in (("cooccurrence", 0.38), ("fazly", 0.46)):
        result = staged.evaluate_lexicon(*rollins, learner)
        assert score_as_xslmodels(result.associations.scores, result.gold) == pytest.approx(published, abs=0.05)
    f_scores = [staged.evaluate_lexicon(*rollins, "pursuit", seed).scores.best_threshold_f1 for seed in range(5)]
    assert fmean(f_scores) == pytest.approx(0.40, abs=0.05)

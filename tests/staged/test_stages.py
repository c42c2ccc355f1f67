"""The stages, and the settings that the paper leaves open. "Formulaic" means derived by a rule."""

import math
from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest

import staged
from staged import InputError, Learner, experiments
from staged.evaluation.measures import ComprehensionTest
from staged.experiments import Experiment, Replication

EPOCHS = [*range(1, 21), 30, 45, 65]


@pytest.fixture(scope="module")
def hundred_sets(english):
    return Replication(experiments.score_comprehension(Experiment(english, sets=100), EPOCHS))


def select_scores(replication, epoch, measure):
    return replication.scores.query(f"epoch == {epoch}")[measure]


@pytest.mark.slow
def test_onsets_are_the_papers(hundred_sets):
    word, formulaic = hundred_sets.onsets()["mean_curve"]
    assert 3 <= word <= 5
    assert 12 <= formulaic <= 16


@pytest.mark.slow
def test_words_reach_98_percent(hundred_sets):
    assert select_scores(hundred_sets, 65, "words_percent").mean() >= 98


@pytest.mark.parametrize(("epoch", "reference"), [(20, 2), (30, 9), (45, 34), (65, 74)])
@pytest.mark.slow
def test_formulaic_accuracy_is_that_of_an_independent_implementation(hundred_sets, epoch, reference):
    """The reference is also a mean of 100 sets, and is rounded."""
    scores = select_scores(hundred_sets, epoch, "formulaic_percent")
    assert abs(scores.mean() - reference) < 3 * math.sqrt(2) * scores.sem() + 0.5


@pytest.mark.slow
def test_nouns_before_adjectives_give_the_same_stages(hundred_sets):
    language = staged.read_language("spanish")
    assert language.phrase(("red", "circle")) == "cír cu lo ro jo"
    spanish = Replication(experiments.score_comprehension(Experiment(language, sets=25, seed=1), EPOCHS))
    for epoch, measure in [(5, "words_percent"), (20, "words_percent"), (20, "formulaic"), (65, "formulaic")]:
        one, other = select_scores(spanish, epoch, measure), select_scores(hundred_sets, epoch, measure)
        assert abs(one.mean() - other.mean()) < 3 * math.hypot(one.sem(), other.sem())
    word, formulaic = spanish.onsets()["mean_curve"]
    assert 1 < word < formulaic - 5


def test_both_definitions_of_onset():
    words = {1: [0, 1, 1, 2], 2: [0, 0, 0, 1], 3: [0, 0, 1, 0]}
    rows = [(n, epoch, count, 0) for n in words for epoch, count in enumerate(words[n], start=1)]
    onsets = Replication(pd.DataFrame(rows, columns=["set", "epoch", "non_formulaic", "formulaic"])).onsets()
    assert onsets.iloc[0].tolist() == ["word", 3, 3, 1, 3]
    assert onsets.iloc[1].isna().tolist() == [False, True, True, True, False]


def test_scores_of_a_grammar_worked_out_by_hand(english):
    heard = [("red", "circle"), ("blue", "cross")]
    objects = [
        (f"{colour}:{n} {shape}:{n}", english.phrase((colour, shape))) for colour, shape in heard for n in (1, 2)
    ]
    words = [(f"{value}:{n}", english.words()[value]) for value in ("red", "blue", "circle", "cross") for n in (1, 2)]
    grammar = Learner([*objects, *words, ("pink:1", "pink"), ("pink:2", "pink"), ("green:1", "green")]).grammar()
    assert ComprehensionTest(english).score_grammar(grammar) == pytest.approx(
        {
            "non_formulaic": 5 + 2,  # "green" is tied to object 1
            "formulaic": 4,
            "words_percent": 25,
            "formulaic_percent": 4,
            "island_percent": 100 * 2 / 6,  # "pink" is in no phrasal category
        }
    )


@pytest.mark.slow
def test_substitution_joins_islands(english):
    table = experiments.vary(Experiment(english, sets=5), "substitution", ["none", "one-step", "chains", "overlap"])
    assert table["words_percent"].nunique() == 1
    assert table["formulaic_percent"].is_monotonic_increasing
    assert table["island_percent"].iloc[0] > table["island_percent"].iloc[-1]


@pytest.mark.parametrize(
    ("setting", "values"), [("event_noise", [0, 0.3]), ("description_noise", [0, 0.3]), ("size", [5, 25])]
)
def test_noise_and_a_larger_world_slow_learning(english, setting, values):
    table = experiments.vary(Experiment(english, sets=4, epochs=25), setting, values)
    assert table["words_percent"][0] - table["words_percent"][1] > 3 * math.hypot(*table["words_percent_se"])


def test_noise_has_the_stated_rate_and_leaves_the_rest_alone(english):
    clean, noisy_descriptions, noisy_events = (
        staged.training_set(english, 1000, 0, *noise) for noise in [(0, 0), (0, 0.2), (0.2, 0)]
    )
    assert [pair.event for pair in noisy_descriptions] == [pair.event for pair in clean]
    assert [pair.description for pair in noisy_events] == [pair.description for pair in clean]
    clean_syllables, heard = (
        " ".join(pair.description for pair in pairs).split() for pairs in (clean, noisy_descriptions)
    )
    syllables = [one != other for one, other in zip(clean_syllables, heard, strict=True)]
    values = [item not in b.event for a, b in zip(clean, noisy_events, strict=True) for item in a.event if item[1]]
    for changed in (syllables, values):
        assert abs(sum(changed) / len(changed) - 0.2) < 4 * math.sqrt(0.2 * 0.8 / len(changed))


def test_values_are_drawn_uniformly(english):
    counts = Counter(item for pair in staged.training_set(english, 2000) for item in pair.event if item[1])
    assert len(counts) == 40
    assert all(abs(count - 200) < 4 * math.sqrt(2000 * 0.1 * 0.9) for count in counts.values())


@pytest.mark.parametrize("change", [{"sets": 0}, {"epochs": 0}, {"event_noise": math.nan}, {"size": 0}, {"size": 101}])
def test_bad_settings_are_refused(english, change):
    with pytest.raises(InputError):
        replace(Experiment(english), **change)

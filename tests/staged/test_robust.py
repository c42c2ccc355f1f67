"""The robust lexical unit: its parts against brute force, and its results on data with a known lexicon."""

import json
import math
from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given

import staged
from staged import InputError, Learner, experiments, make_pair
from staged.learning.learner import MAX_PAIRS
from staged.lexical.robust.corpus import IndexedCorpus
from staged.lexical.robust.cues import find_variants
from staged.lexical.robust.evidence import BACKGROUND_SHARES, compute_evidence
from staged.lexical.robust.posterior import propagate_beliefs
from staged.lexical.robust.settings import Settings
from staged.lexical.robust.unit import learn_robust
from tests.staged import oracle
from tests.staged.strategies import compositional_sets, training_sets


def learn_grammar(pairs):
    return Learner(pairs, lexical_unit="robust").grammar()


@given(training_sets)
def test_string_index_matches_enumeration(pairs):
    corpus = IndexedCorpus(pairs, max_syllables=4)
    strings = [corpus.decode_string(index) for index in range(len(corpus.counts))]
    counts = Counter(string for pair in pairs for string in oracle.list_substrings(pair.description))
    indexed = dict(zip(strings, corpus.counts, strict=True))
    assert indexed.items() <= counts.items()
    assert {s for s in counts if " " not in s or (counts[s] > 1 and len(s.split()) <= 4)} <= set(strings)
    for index in np.flatnonzero(corpus.lengths > 1):
        syllables = strings[index].split()
        assert strings[corpus.prefixes[index]].split() == syllables[:-1]
        assert strings[corpus.suffixes[index]].split() == syllables[1:]


@given(training_sets)
def test_evidence_matches_the_ratio_of_two_multinomials(pairs):
    corpus = IndexedCorpus(pairs, max_syllables=2)
    evidence = compute_evidence(corpus, Settings(repeat_discount=0))
    events = [oracle.collect_values(pair.event) for pair in pairs]
    null = np.array([len(pair.description.split()) for pair in pairs], dtype=float)
    null /= null.sum()
    for string, value, log_ratio in zip(evidence.strings, evidence.values, evidence.log_associate_ratios, strict=True):
        tied = null * [(corpus.values[value] in event) / len(event) for event in events]
        tied /= tied.sum()
        occurs = [corpus.decode_string(string) in oracle.list_substrings(pair.description) for pair in pairs]
        likelihood = np.mean([(share * null + (1 - share) * tied)[occurs].prod() for share in BACKGROUND_SHARES])
        assert log_ratio == pytest.approx(math.log(likelihood / null[occurs].prod()), abs=1e-9)


def test_belief_propagation_is_exact_on_a_tree():
    strings, values = np.array([(0, 0), (0, 1), (1, 1), (2, 1), (2, 2), (3, 2)]).T
    main_weights, synonym_weights = np.random.default_rng(0).lognormal(size=(2, len(strings)))
    marginals = np.zeros(len(strings))
    total = 0
    for roles in product(range(3), repeat=len(strings)):
        is_name = np.array(roles) > 0
        main_values = values[np.array(roles) == 1]
        if len(set(strings[is_name])) == is_name.sum() and len(set(main_values)) == len(main_values):
            weight = np.choose(roles, [1, main_weights, synonym_weights]).prod()
            marginals += weight * is_name
            total += weight
    assert propagate_beliefs(strings, values, main_weights, synonym_weights) == pytest.approx(marginals / total)


def test_variants_share_a_stem():
    corpus = IndexedCorpus([make_pair("x:1", "pig piggies bunny bunnies cow moocow up upon w100 w1001")], 1)
    links = {frozenset(map(corpus.decode_string, link)) for link in zip(*find_variants(corpus).nonzero(), strict=True)}
    assert links == set(map(frozenset, [("pig", "piggies"), ("bunny", "bunnies"), ("cow", "moocow")]))


def test_a_frequent_word_with_one_error_outscores_a_rare_word_without():
    trials = [(f"{word}:1", word) for word in ("dog", "cat", "cow", "hen")] * 20
    pairs = [make_pair(*trial) for trial in [*trials, ("cat:1", "dog"), ("dog:1", "rex dog")]]
    associations = learn_robust(pairs)
    assert associations.accepted == {(word, word) for word in ("dog", "cat", "cow", "hen")}


def test_a_new_word_takes_the_object_without_a_name():
    trials = [(f"{word}:1", word) for word in ("dog", "cat", "cow")] * 4 + [("dog:1 fox:1", "fox")] * 4
    scores = learn_robust([make_pair(*trial) for trial in trials]).scores
    assert scores["fox", "fox"] > 0.5 > scores["fox", "dog"]


@given(compositional_sets | training_sets)
@pytest.mark.slow
def test_scores_are_probabilities_and_items_report_true_counts(pairs):
    assert all(0 <= score <= 1 for score in learn_robust(pairs, 3).scores.values())
    for item in learn_grammar(pairs).lexicon.values():
        events = [pair.event for pair in pairs if item.string in oracle.list_substrings(pair.description)]
        assert item.occurrences == len(events)
        assert item.cooccurrences == sum(item.values <= oracle.collect_values(event) for event in events)
        assert {value for value, _ in item.meaning} == item.values


@pytest.mark.parametrize("noise", [{"event_noise": 0.1}, {"description_noise": 0.1}])
@pytest.mark.slow
def test_95_percent_of_words_are_known_under_noise(english, noise):
    experiment = experiments.Experiment(english, sets=10, epochs=200, lexical_unit="robust", **noise)
    scores = experiments.score_comprehension(experiment, [200])
    assert scores["words_percent"].mean() >= 95
    assert scores["formulaic_percent"].mean() >= 80


@pytest.mark.slow
def test_words_precede_rules(english):
    experiment = experiments.Experiment(english, sets=4, epochs=45, lexical_unit="robust")
    replication = experiments.Replication(experiments.score_comprehension(experiment, range(3, 46, 3)))
    word_onset, rule_onset = replication.onsets()["per_set_mean"]
    assert 3 < word_onset < rule_onset - 3


def test_simulated_speech_is_learned_and_shuffled_scenes_are_not():
    pairs, gold = staged.simulate_caregiver_speech(1500, seed=2_000)
    result = staged.evaluate_lexicon(pairs, gold, "robust")
    assert result.scores.best_threshold_f1 > staged.evaluate_lexicon(pairs, gold, "g2").scores.best_threshold_f1
    assert len(result.associations.accepted) < 0.1 * len({word for word, _ in result.associations.scores})
    events = [pair.event for pair in pairs]
    Random(0).shuffle(events)
    shuffled = learn_robust([staged.Pair(event, pair.description) for event, pair in zip(events, pairs, strict=True)])
    assert len(shuffled.accepted) < len(result.associations.accepted) / 3


def test_object_labels_are_not_a_cue():
    pairs, _ = staged.simulate_caregiver_speech(300)
    renamed = [make_pair([(value[::-1], 1) for value, _ in event], description) for event, description in pairs]
    expected = {(word, value[::-1]): score for (word, value), score in learn_robust(pairs).scores.items()}
    assert learn_robust(renamed).scores == pytest.approx(expected)


@pytest.mark.parametrize("pairs", [[], [("{}", "hi")], [("x:1", "la " * 100)], [("{}", "a b"), ("x:1", "c")] * 3])
def test_degenerate_corpora_give_a_grammar(pairs):
    assert learn_grammar(pairs).rules == []


def test_a_robust_learner_is_saved_in_format_2_and_continues(tmp_path, pairs):
    path = tmp_path / "learner.json"
    staged.save(Learner([*pairs[:40], ("{}", "hi")], lexical_unit="robust"), path)
    assert json.loads(path.read_text())["format"] == 2
    learner = staged.load(path)
    learner.grammar()
    for pair in pairs[40:]:
        learner.learn(*pair)
    assert learner.grammar().lexicon == learn_grammar([*pairs[:40], ("{}", "hi"), *pairs[40:]]).lexicon
    assert learner.grammar(40).lexicon == learn_grammar(pairs[:40]).lexicon


def test_limits_of_the_robust_unit():
    learner = Learner([("dog:1", "dog"), ("cat:1", "cat")] * (MAX_PAIRS["robust"] // 2), lexical_unit="robust")
    assert set(learner.grammar().lexicon) == {"dog", "cat"}
    with pytest.raises(InputError, match="at most 50,000"):
        learner.learn("dog:1", "dog")
    with pytest.raises(InputError, match="paper or robust"):
        Learner(lexical_unit="fazly")

"""A child beside the input, on data whose answer is known."""

import json
from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner

import ubpcfg
from ubpcfg import InputError
from ubpcfg.baselines.ngram import KneserNey
from ubpcfg.cli import main
from ubpcfg.productivity.caregiver import predictors
from ubpcfg.productivity.caregiver.timeline import split_in_time
from ubpcfg.productivity.rarefaction import MATCHED_TOKENS, estimate_matched_overlap
from ubpcfg.simulated.group import write_group

STANDARD_ERRORS = 4


def read_pair(path):
    return ubpcfg.read(path), ubpcfg.read(path, speaker="MOT")


def test_frames_of_a_short_dialogue(tmp_path):
    turns = ["MOT my ball", "CHI my ball", "CHI more milk", "MOT more juice", "CHI no", "CHI my cup", "CHI my ball"]
    (tmp_path / "a.csv").write_text("\n".join(["speaker,utterance", *(turn.replace(" ", ",", 1) for turn in turns)]))
    frames = ubpcfg.compare_with_input(*read_pair(tmp_path / "a.csv"), min_uses=1, window=2, models=False).frames
    # "my ball" would echo at 2 of the child's 5 turns, and is 2 of the 3 uses of "my _".
    assert frames.iloc[0].tolist() == pytest.approx(["my _", 3, 1, 1000 / 3, 250, 2, 1, 0.5, 0, 0.75, 1 / 3, 4 / 15])
    assert frames.iloc[1].tolist() == pytest.approx(["more _", 1, 1, 1000 / 9, 250, 1, 1, 0, 1, 0.5, 0, 0])


@pytest.mark.parametrize("echo", [0, 0.2])
def test_echoes_and_first_uses_are_at_chance_unless_planted(tmp_path, echo):
    write_group(tmp_path, 1, utterances=150, growth=0, echo=echo)
    comparison = ubpcfg.compare_with_input(*read_pair(tmp_path), models=False)
    summary = comparison.summary
    utterance_count = 12 * 150  # the uses in one utterance are not independent
    expected = echo + (1 - echo) * summary["echo_chance"]
    assert abs(summary["echo"] - expected) < STANDARD_ERRORS * np.sqrt(expected * (1 - expected) / utterance_count)
    if not echo:
        error = 0.5 / np.sqrt(len(comparison.frames))
        assert abs(summary["child_first"] - summary["child_first_chance"]) < STANDARD_ERRORS * error


def test_no_model_learns_from_input_after_the_held_out_speech_starts(tmp_path):
    write_group(tmp_path, 1, utterances=20)
    child, mother = read_pair(tmp_path)
    child_earlier, _, earlier, later = split_in_time(child, mother, 0.15)
    assert len(earlier) == len(child_earlier) + 1  # the mother speaks first
    assert earlier.sentences + later.sentences == mother.sentences


def test_predictions_and_their_interpolation_are_distributions():
    own, other = [("a", "b"), ("a",), ("b", "a", "a")] * 3, [("b", "b"), ("b",), ("a", "a")] * 3
    sentences = [words for length in range(2, 11) for words in product("ab", repeat=length)]
    starts = predictors.find_starts(sentences)
    ngram = predictors.fit_ngram(own, 2)(sentences)
    expected = KneserNey(own, 2).log_prob(sentences, given_two_or_more=True)
    np.testing.assert_allclose(np.add.reduceat(np.log(ngram), starts), expected)
    best = predictors.fit_best(other, np.random.default_rng(0))(sentences)
    for steps in (best, predictors.interpolate(ngram, best, 0.4)):
        probabilities = np.multiply.reduceat(steps, starts)
        # The rest of the probability is that of the longest prefixes' not ending.
        ends = steps[starts + [len(words) for words in sentences]]
        longer = (probabilities / ends * (1 - ends))[-(2**10) :].sum()
        assert probabilities.sum() + longer == pytest.approx(1)


@pytest.mark.slow
def test_input_helps_only_if_it_is_the_childs_language(tmp_path):
    write_group(tmp_path, 1, utterances=150, growth=0)
    child, mother = read_pair(tmp_path)
    reversed_mother = ubpcfg.Corpus.from_sentences(words[::-1] for words in mother.sentences)
    helped, misled = (
        ubpcfg.compare_with_input(child, heard, words=600, input_words=2000) for heard in (mother, reversed_mother)
    )
    helped_row, misled_row = (each.models.query("baseline == 'best'").iloc[0] for each in (helped, misled))
    assert helped_row["high"] < 1 and helped_row["ratio"] < misled_row["low"]
    assert helped_row["input_weight"] > misled_row["input_weight"]
    perplexity = misled.scores.set_index(["grammar", "test"])["perplexity"]
    assert perplexity["child", "child"] < perplexity["input", "child"]
    assert perplexity["input", "input"] < perplexity["child", "input"]
    assert misled.frames["echo"].isna().all()  # there are no shared transcripts
    json.dumps(misled.to_dict(), allow_nan=False)
    assert "best + input" in repr(helped)


def test_the_command_and_its_errors(tmp_path):
    write_group(tmp_path, 1, utterances=5)
    result = CliRunner().invoke(main, ["input", str(tmp_path), "--no-models", "--frame", "det1 _", "--json"])
    assert [row["frame"] for row in json.loads(result.stdout)["frames"]] == ["det1 _"]
    assert "words to train on" in CliRunner().invoke(main, ["input", str(tmp_path)]).stderr
    assert "no caregiver" in CliRunner().invoke(main, ["input", str(tmp_path), "--caregiver", "none"]).stderr
    assert "All frames" in CliRunner().invoke(main, ["input", str(tmp_path), "--no-models"]).stdout
    with pytest.raises(InputError, match="same speaker"):
        ubpcfg.compare_with_input(*[ubpcfg.read(tmp_path)] * 2)


def test_matched_overlap_does_not_grow_with_the_tokens():
    """With 40 equally likely fillers and two equally likely frames, its expectation is nearly a ratio of means."""
    rng = np.random.default_rng(0)
    never_one, never_either = ((1 - share / 40) ** MATCHED_TOKENS for share in (0.5, 1))
    expected = (1 - 2 * never_one + never_either) / (1 - never_either)
    for token_count in (200, 5000):
        overlap = estimate_matched_overlap(rng.multinomial(token_count, [1 / 80] * 80).reshape(40, 2), rng)
        assert abs(overlap.mean - expected) < STANDARD_ERRORS * overlap.standard_error < 0.3
        assert abs(overlap.null - expected) < STANDARD_ERRORS * overlap.standard_error
    assert estimate_matched_overlap(np.array([[50, 50]]), rng) is None

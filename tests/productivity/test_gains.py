"""Order gain and category gain on speakers whose productivity is known."""

import json
from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import ubpcfg
from ubpcfg import Corpus, InputError, simulated
from ubpcfg.cli import main
from ubpcfg.model.problem import Problem
from ubpcfg.productivity.models import CATEGORICAL, sample_grammars, score_with_grammars, score_without_order
from ubpcfg.reporting.abstraction import build_productivity_section
from ubpcfg.reporting.page import render_page
from ubpcfg.simulated.speakers import simulate_speaker

TRAIN = [("a", "b"), ("b", "a"), ("a", "a", "b"), ("b", "b", "a")]


def list_new_sentences(max_length):
    return [words for size in range(2, max_length + 1) for words in product("ab", repeat=size) if words not in TRAIN]


@pytest.mark.slow
def test_grammars_give_a_distribution_over_new_utterances():
    grammars, _ = sample_grammars(Problem.of(TRAIN, CATEGORICAL), np.random.default_rng(0))
    test = list_new_sentences(4)
    scores = score_with_grammars(grammars, TRAIN, test)

    def compute_probabilities(sentences):
        return np.mean([np.exp(grammar.log_prob(sentences)) for grammar in grammars], axis=0)

    new_mass = 1 - compute_probabilities([("a",), ("b",), *TRAIN]).sum()
    assert np.exp2(scores.by_utterance) == pytest.approx(compute_probabilities(test) / new_mass)
    # An utterance that is new either ends before its fourth word, or has one of the 16 prefixes of four words.
    short_count = len(list_new_sentences(3))
    four_word_prefixes = np.exp2(scores.by_word[-16 * 4 :].reshape(16, 4).sum(1))
    assert np.exp2(scores.by_utterance[:short_count]).sum() + four_word_prefixes.sum() == pytest.approx(1)


def test_unordered_model_matches_its_closed_form():
    short_length = (2 + 1 / 29) / 5  # of 2 words, and of 3
    new_mass = 1 - 2 * short_length / 4 - 2 * short_length / 8
    probabilities = np.exp2(score_without_order(TRAIN, [("a", "a"), ("a", "b", "a", "b")]))
    assert probabilities == pytest.approx([short_length / 4 / new_mass, 1 / 29 / 5 / 16 / new_mass])


@pytest.fixture(scope="module")
def result():
    def simulate_transcript(share, age, seed):
        return simulate_speaker(share, 700, words_per_category=8, age=age, seed=seed).transcripts[0]

    child = Corpus([simulate_transcript(0, "2;0", 0), simulate_transcript(1, "3;0", 1)])
    caregiver = Corpus([simulate_transcript(1, "2;0", 2)])
    return ubpcfg.measure_productivity(child, caregiver, ages=["2;0", "3;0"], words=800, splits=3, jobs=1)


@pytest.mark.slow
def test_category_gain_separates_shared_from_unrelated_fillers(result):
    unrelated, caregiver, shared = result.samples
    assert [(each.speaker, each.age) for each in result.samples] == [
        ("child", "2;0"),
        ("caregiver", "2;0"),
        ("child", "3;0"),
    ]
    assert result.notes == ["The caregiver has no transcript at 3;0."]
    assert len({each.training_length for each in result.samples}) == 1
    assert unrelated.category_gain.low <= max(unrelated.category_gain.null, 0)
    assert unrelated.order_gain.low > unrelated.order_gain.null
    for sample in (caregiver, shared):
        assert sample.category_gain.low > max(sample.category_gain.null, unrelated.category_gain.high)


@pytest.mark.slow
def test_gain_is_broken_down(result):
    unrelated, caregiver, shared = result.samples
    assert unrelated.beyond_input_share == pytest.approx(5 / 6, abs=0.08)  # a random filler is in one of 6 categories
    assert shared.beyond_input_share < 0.1
    assert np.isnan(caregiver.beyond_input_gain.mean)
    by_class = shared.by_part_of_speech
    assert len(by_class) == 6
    assert (by_class["mean"] > by_class["null"]).all()
    assert by_class["uses"].sum() < shared.test_words
    assert len(result.by_part_of_speech) == 18


@pytest.mark.slow
def test_result_is_presented(result):
    values = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert values["category_gain"] == result.samples[0].category_gain._asdict()
    assert values["samples"][1]["beyond_input_gain"]["mean"] is None
    ax = result.plot(Figure().subplots())
    assert ax.containers[0][0].get_xydata().tolist() == [
        [each.months, each.category_gain.mean] for each in result.samples[::2]
    ]
    page = render_page("title", [], [build_productivity_section(result)])
    assert f"{result.samples[2].category_gain.mean:.3f}" in page
    assert f"{result.samples[2].category_gain.mean:.3f}" in str(result)


@pytest.mark.slow
def test_command_finds_the_caregiver_and_matches_the_python_form(tmp_path):
    lines = ["@UTF8", "@Begin", "@Languages:\teng", "@Participants:\tCHI Target_Child, MUM Mother, INV Investigator"]
    for seed, code in enumerate(("CHI", "MUM", "INV")):
        speech = simulate_speaker(1, 120, words_per_category=4, seed=seed)
        lines += [f"*{code}:\t{' '.join(words)} ." for words in speech.sentences]
    path = tmp_path / "one.cha"
    path.write_text("\n".join([*lines, "@End", ""]))
    options = ["--words", "200", "--splits", "2", "--seed", "3", "--jobs", "1", "--plot", str(tmp_path / "gain.png")]
    output = CliRunner().invoke(main, ["productivity", str(path), *options, "--json"], catch_exceptions=False)
    child, mother = (ubpcfg.read(path, speaker=code) for code in ("CHI", "MUM"))
    expected = ubpcfg.measure_productivity(child, mother, words=200, splits=2, seed=3, jobs=1)
    assert json.loads(output.stdout) == expected.to_dict()
    assert (tmp_path / "gain.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"words": 50_000}, r"--words \d+ would do"),
        ({"words": 10}, "at least 200"),
        ({"splits": 1}, "at least 2"),
        ({"match": "mlu"}, "cannot match on 'mlu'"),
        ({"ages": ["5;0"]}, "no transcript at age 5;0"),
        ({"caregiver": "Mother"}, "must be corpora"),
        ({"speech": Corpus.from_sentences(["no", "more juice"])}, "at least 200 are needed"),
        ({"speech": Corpus.from_sentences(f"a{index} b{index}" for index in range(300))}, "only 0 test utterances"),
    ],
)
def test_invalid_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        ubpcfg.measure_productivity(**{"speech": simulated.corpus()} | options)

"""Overlap against hand counts, published values, enumeration and quadrature."""

import json
from itertools import combinations, permutations

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import ubpcfg
from ubpcfg import Corpus, InputError, simulated
from ubpcfg.cli import main
from ubpcfg.corpus import Transcript, Utterance
from ubpcfg.productivity.meylan import fit_meylan_model
from ubpcfg.productivity.overlap import compute_yang_expectation

FRAMES = ["a|an _", "The _."]
TAGS = {"big": "adj", "a": "det", "an": "det", "the": "det", "want": "verb"}


def build_corpus(text):
    sentences = [tuple(line.split()) for line in text.split(",")]
    utterances = tuple(Utterance(words, tuple(TAGS.get(word, "noun") for word in words)) for words in sentences)
    return Corpus([Transcript("one", None, utterances)])


CHILD = build_corpus("a dog, want the dog, a dog, an egg, the egg a cat, a cat, the big dog, want a")
MOTHER = build_corpus("a dog, the dog, the dog, the dog, the dog, a cat, the cat, a egg, a cow")


@pytest.mark.parametrize(("tokens", "types", "expected"), [(3186, 707, 0.325), (885, 260, 0.291)])
def test_yang_expectation_matches_published_values(tokens, types, expected):
    assert compute_yang_expectation(tokens, types) == pytest.approx(expected, abs=5e-4)


def test_fillers_are_counted_from_words_and_tags():
    result = ubpcfg.measure_overlap(CHILD, FRAMES, model=False)
    assert result.counts.T.to_dict("list") == {"dog": [2, 1], "egg": [1, 1], "cat": [2, 0]}
    assert (result.part_of_speech, result.observed, result.expected) == ("noun", 2 / 3, compute_yang_expectation(7, 3))
    assert ubpcfg.measure_overlap(CHILD, FRAMES, part_of_speech="any", model=False).observed == 2 / 4
    assert ubpcfg.measure_overlap(Corpus.from_sentences(CHILD.sentences), FRAMES, model=False).observed == 2 / 4
    assert ubpcfg.measure_overlap(CHILD, ["_ dog", "_ cat"], model=False).observed == 1 / 2


def test_expectation_under_independence_matches_enumeration():
    fillers = np.array([0, 0, 0, 1, 1, 2, 2])
    overlaps = [
        len(set(fillers[np.array(order) == 0]) & set(fillers[np.array(order) == 1])) / 3
        for order in set(permutations([0] * 5 + [1] * 2))
    ]
    assert ubpcfg.measure_overlap(CHILD, FRAMES, model=False).expected_if_independent == pytest.approx(
        np.mean(overlaps)
    )


def test_caregiver_control_matches_enumeration():
    control = ubpcfg.measure_overlap(CHILD, FRAMES, MOTHER, model=False).caregiver
    dog_overlap = np.mean([len(set(tokens)) == 2 for tokens in combinations("atttt", 3)])
    assert control[:4] == pytest.approx((2, 5, (1 + 0) / 2, (dog_overlap + 1) / 2))
    assert np.isnan(control.low)


@pytest.mark.slow
def test_model_posterior_matches_quadrature():
    rng = np.random.default_rng(0)
    input_counts = rng.poisson(2, (25, 2)) * rng.integers(2, size=(25, 2))
    totals = rng.integers(2, 10, 25)
    first = rng.binomial(totals, rng.beta(*(0.5 + 0.5 * input_counts.T)))
    fit = fit_meylan_model(np.column_stack([first, totals - first]), input_counts, draws=2000, seed=0)

    quantiles = (np.arange(30) + 0.5) / 30
    mu, nu_quantile, eta = (axis[..., None] for axis in np.meshgrid(quantiles, quantiles, quantiles))
    nu = stats.lognorm.ppf(nu_quantile, 3)
    alpha, beta = mu * nu + eta * input_counts[:, 0], (1 - mu) * nu + eta * input_counts[:, 1]
    weights = stats.betabinom.pmf(first, totals, alpha, beta).prod(-1, keepdims=True)
    for name, grid in {"mu": mu, "nu": nu, "eta": eta}.items():
        log_draws = np.log(fit.draws[name])
        error = log_draws.std() / np.sqrt(fit.summary.loc[name, "ess_bulk"])
        assert log_draws.mean() == pytest.approx(np.average(np.log(grid), weights=weights), abs=4.5 * error)
    assert fit.converged


@pytest.mark.slow
def test_command_matches_the_python_form(tmp_path):
    corpus = simulated.corpus(age="2;4-2;5")
    simulated.write_chat(corpus, tmp_path)
    arguments = ["overlap", str(tmp_path), "--frame", "big _", "--frame", "little _", "--draws", "5"]
    output = CliRunner().invoke(main, [*arguments, "--json"], catch_exceptions=False)
    expected = ubpcfg.measure_overlap(corpus, ["big _", "little _"], draws=5)
    assert json.loads(output.stdout) == json.loads(json.dumps(expected.to_dict()))
    assert list(expected.model.summary.index) == ["mu", "nu"]
    assert "NOT CONVERGED" in str(expected)


def test_listed_parent_without_speech_is_no_caregiver(tmp_path):
    header = "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tCHI Target_Child, MOT Mother\n"
    (tmp_path / "one.cha").write_text(header + "*CHI:\ta dog .\n*CHI:\tthe dog .\n@End\n")
    arguments = ["overlap", str(tmp_path), "--frame", "a _", "--frame", "the _", "--no-model", "--json"]
    output = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert json.loads(output.stdout)["caregiver"] is None
    assert "No caregiver is shown" in output.stderr
    assert CliRunner().invoke(main, [*arguments, "--caregiver", "MOT"]).exit_code == 1


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (["a _"], {}, "exactly two"),
        (["a", "the _"], {}, "not a frame"),
        (["_ a _", "the _"], {}, "not a frame"),
        (["a|an _", "A _"], {}, "match the same words"),
        (["a _", "my _"], {}, "'my _' never occurs"),
        (FRAMES, {"caregiver": Corpus.from_sentences(["a dog"])}, "the caregiver: .* no parts of speech"),
        (FRAMES, {"part_of_speech": "nouns"}, "no part of speech 'nouns'"),
    ],
)
def test_invalid_input_is_refused(frames, options, message):
    with pytest.raises(InputError, match=message):
        ubpcfg.measure_overlap(CHILD, frames, **options)

"""Validation of fitted runs, on simulated speech."""

import json
from collections import Counter
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import entropy

import ubpcfg
from tests.exploration.runs import fit_to_recovery, fit_without_warmup
from tests.validation.test_reading import CHAT
from ubpcfg import simulated
from ubpcfg.cli import main
from ubpcfg.model.draw import EMPTY
from ubpcfg.simulated.language import SLOT_CATEGORIES, list_rules
from ubpcfg.validation import ensemble
from ubpcfg.validation.categories import score_categories
from ubpcfg.validation.posterior import summarize_posterior
from ubpcfg.validation.treebank import GoldTree


def generate_bracketed_tree(rules, category, rng):
    (rule,) = rng.choices(rules[category], [rule.probability for rule in rules[category]])
    slot_categories = iter(SLOT_CATEGORIES[category])
    parts = [
        generate_bracketed_tree(rules, next(slot_categories), rng) if word == "_" else word
        for word in rule.sign.split()
    ]
    return f"({category} {' '.join(parts)})"


def generate_treebank(tree_count):
    rules = list_rules(35)
    rng = Random(0)
    return "".join(generate_bracketed_tree(rules, "ROOT", rng) + "\n" for _ in range(tree_count))


def list_filler_spans(tree, start=0):
    for part in tree.parts:
        length = 1 if isinstance(part, str) else len(part.words)
        if length > 1:
            yield start, start + length
            yield from list_filler_spans(part, start)
        start += length


@pytest.mark.slow
def test_the_trees_and_categories_of_a_simulated_grammar_are_recovered(tmp_path):
    (tmp_path / "true.trees").write_text(generate_treebank(500))
    result = ubpcfg.validate(fit_to_recovery(), tmp_path / "true.trees", draws=20).to_dict()
    assert 0 < result["in_training"] < result["scored"]
    assert result["model"]["f1"] > 0.9
    assert min(result[name]["difference_low"] for name in ("right_branching", "random", "shuffled")) > 0
    assert result["categories"]["v_measure"]["low"] > result["categories"]["v_measure"]["null_high"]


@pytest.mark.slow
def test_an_ensemble_of_one_draw_has_that_draws_binary_trees(monkeypatch):
    sentences = simulated.corpus(utterances=10).sentences
    monkeypatch.setattr(ensemble, "_DRAWS_PER_CHAIN", 1)
    sampled = ensemble.induce_abstract_trees(sentences, chains=1)
    monkeypatch.setattr(ensemble.Chain, "run_passes", lambda *arguments: None)
    initial = ensemble.induce_abstract_trees(sentences, chains=2)
    assert sampled != initial
    for words in sentences:
        assert initial[words].spans == {(start, len(words)): 1.0 for start in range(1, len(words) - 1)}
        assert len(sampled[words].spans) == max(len(words) - 2, 0)


@pytest.mark.parametrize("variant", ["paper", "best"])
def test_training_spans_and_categories_are_those_of_the_draws(variant):
    run = fit_without_warmup(variant)
    sentences = [words for words in run.problem.types if len(words) > 2]
    results = summarize_posterior(run, sentences, None, None, 0)
    all_trees = [run.trees(*position) for position in run.positions()]
    for words in sentences:
        tokens = [index for index, other in enumerate(run.problem.sentences) if other == words]
        counts = Counter(span for trees in all_trees for token in tokens for span in list_filler_spans(trees[token]))
        expected = {span: count / len(tokens) / len(all_trees) for span, count in counts.items()}
        assert results[words].span_probabilities == pytest.approx(expected)
        for trees, categories in zip(all_trees, results[words].categories, strict=True):
            fillers = [node for node in trees[tokens[0]].iter_nodes() if len(node.words) == 1]
            actual = [pair for pair in zip(words, categories, strict=True) if pair[1] != EMPTY]
            assert actual == [(node.sign, node.category) for node in fillers]
        if len(words) > 4:
            majority = {span: probability for span, probability in expected.items() if probability > 0.5}
            assert run.parse(words).consensus.spans == pytest.approx(majority)


@pytest.mark.parametrize("variant", ["paper", "best"])
def test_new_spans_have_the_probabilities_of_the_analyses_of_parse(variant):
    run = fit_without_warmup(variant)
    new = [words for words in run.test.test_sentences if len(words) > 3 and words not in run.problem.types]
    results = summarize_posterior(run, new, None, None, 0)
    assert any(result.span_probabilities for result in results.values())
    for words in new:
        analyses = run.parse(words, None, draws=None)
        assert (words in results) == bool(analyses.parsed)
        if words not in results:
            continue
        # Both are sampled: 4,000 trees, and 28 a draw, of which the weights leave an effective number.
        expected = Counter()
        for tree, probability in zip(analyses.trees, analyses.probabilities, strict=True):
            nltk_tree = tree.to_nltk()
            leaves = nltk_tree.treepositions("leaves")
            for node in set(nltk_tree.treepositions()) - {(), *leaves}:
                covered = [index for index, leaf in enumerate(leaves) if leaf[: len(node)] == node]
                expected[covered[0], covered[-1] + 1] += probability * (len(covered) > 1)
        weights = np.exp([run.grammar(*each, analyses.support).log_prob([words])[0] for each in run.positions()])
        tolerance = 4 * 0.5 * (1 / 4000 + (weights**2).sum() / weights.sum() ** 2 / 28) ** 0.5
        actual = Counter(results[words].span_probabilities)
        assert all(abs(actual[span] - expected[span]) < tolerance for span in {*actual, *expected})


def test_category_scores_have_their_closed_forms_and_the_null_keeps_word_identity():
    trees = [GoldTree((f"w{index}",), ("ab"[index % 2],), frozenset()) for index in range(40)] * 5
    splitting = {tree.words: np.array([[index % 4]]) for index, tree in enumerate(trees[:40])}
    table, filler_count = score_categories(trees, splitting)
    homogeneity, completeness = 1, entropy([1, 1]) / entropy([1, 1, 1, 1])
    assert list(table["mean"]) == pytest.approx([homogeneity, completeness, 2 / 3, 1])
    assert filler_count == 200
    assert (table["mean"] > table["null_high"]).all()
    memorizing, _ = score_categories(trees, {tree.words: np.array([[int(tree.words[0][1:])]]) for tree in trees})
    assert list(memorizing["null"]) == pytest.approx(list(memorizing["mean"]))


def test_the_command_counts_what_it_cannot_score_and_keeps_the_verdict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = fit_without_warmup("paper")
    run.save("run.nc")
    first, second = [words for words in run.problem.types if len(words) == 3][:2]
    lines = ["(S {} (X {} {}))".format(*first), "(S (X {} {}) {})".format(*second)]
    lines += ["(S (X more zebra) zebra)", "(S (X dear dear) dear)", "(S no)", f"(S {'no ' * 101})"]
    (tmp_path / "gold.trees").write_text("\n".join(lines))
    (tmp_path / "unknown.trees").write_text(lines[2])
    (tmp_path / "gra.cha").write_text(CHAT.replace("my dax .", "more ball ."))

    def run_command(arguments, exit_code=0):
        result = CliRunner().invoke(main, f"validate run.nc --draws 5 --gold {arguments}")
        assert result.exit_code == exit_code, result.output
        return result.stderr if exit_code else result.stdout

    content = json.loads(run_command("gold.trees --json"), parse_constant=pytest.fail)
    assert content["excluded"] == {"unknown word": 1, "no parse": 1, "one word": 1, "too long": 1}
    assert (content["utterances"], content["scored"], content["converged"]) == (6, 2, False)
    assert [content["right_branching"][name] for name in ("precision", "recall", "f1")] == [0.5] * 3
    assert content["right_branching"]["with_whole_utterance"]["f1"] == 0.75
    text = run_command("gold.trees")
    assert "NOT CONVERGED" in text and "no parse 1" in text and "AUTOMATIC" not in text
    assert "unknown word 1" in run_command("unknown.trees", 1)
    binarized = json.loads(run_command("gold.trees --json --span-cost 1 --binarize"))
    assert binarized["binarized"] and binarized["model"]["f1"] == 0.5
    assert json.loads(run_command("gold.trees --json --span-cost 1"))["model"]["precision"] is None
    assert "AUTOMATIC" in run_command("gra.cha --speaker MOT")
    automatic = ubpcfg.validate(run, "gra.cha", speaker="MOT", draws=5)
    assert automatic.to_dict()["automatic"] and "AUTOMATIC" in automatic._repr_html_()
    for table in (automatic.brackets, automatic.categories):
        assert set(table["annotation"]) == {"automatic"} and "not_converged" in table

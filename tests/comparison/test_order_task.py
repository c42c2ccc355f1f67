import json
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import special, stats

import ubpcfg
from ubpcfg import InputError, simulated
from ubpcfg.baselines.abstract import AbstractSettings, fit_abstract
from ubpcfg.cli import main
from ubpcfg.comparison.baselines import DEFAULT_BASELINES, fit_baseline, select_baselines, wrap_abstract
from ubpcfg.comparison.order.entries import OrderEntry, compute_chance
from ubpcfg.comparison.order.ranking import OrderComparison


@pytest.fixture(scope="module")
def speech():
    """Simulated training utterances, and distinct test utterances of two to five words."""
    sentences = simulated.corpus(per_month=1, utterances=200).sentences
    return sentences[::4], [words for words in dict.fromkeys(sentences[1::4]) if 2 <= len(words) <= 5]


def fit_briefly(train, test, variant="paper"):
    return ubpcfg.fit(train, test, variant=variant, chains=2, warmup=5, draws=2, thin=1, jobs=1, progress=False)


def compute_expected_accuracy(score_orders, words):
    orders = sorted(set(permutations(words)))
    log_probs = score_orders(orders)
    is_best = np.isclose(log_probs, log_probs.max(), rtol=0, atol=1e-9)
    return is_best[orders.index(words)] / is_best.sum()


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["paper", "best"])
def test_a_run_matches_enumeration_of_its_predictive_probabilities(speech, variant):
    train, test = speech
    run = fit_briefly(train, test[:40], variant)
    grammars = [run.grammar(*position, "candidates") for position in run.positions()]

    def score_orders(orders):
        return special.logsumexp([grammar.log_prob(orders) for grammar in grammars], axis=0)

    expected = [compute_expected_accuracy(score_orders, words) for words in run.test.sentences]
    assert ubpcfg.compare(run, task="order", baselines="none").by_utterance()["accuracy"].tolist() == expected


@pytest.mark.slow
def test_the_abstract_pcfg_matches_enumeration(speech):
    train, test = speech
    model = fit_abstract(train, AbstractSettings(8), chains=2, warmup=5, draws=2, thin=1)
    expected = [compute_expected_accuracy(model.predictive_log_prob, words) for words in test[:20]]
    assert wrap_abstract(model).make_order_entry(test[:20]).accuracy.tolist() == expected


@pytest.mark.parametrize("key", DEFAULT_BASELINES["order"])
def test_the_scores_of_a_bags_orders_sum_to_one(speech, key):
    train, test = speech
    orders = sorted(set(permutations(max(test, key=len))))
    assert fit_baseline(key, train).make_order_entry(orders).accuracy.sum() == pytest.approx(1)


@pytest.mark.slow
def test_models_of_shuffled_speech_score_chance(speech):
    """The scores of related utterances are correlated under one shuffle, so the standard error is over shuffles."""
    train, test = speech
    rng = np.random.default_rng(0)

    def compute_accuracies(sentences):
        table = ubpcfg.compare(fit_briefly(sentences, test[::3], "best"), task="order").table
        return table.set_index("model")["accuracy"].sort_index().to_numpy()

    shuffled = [compute_accuracies([tuple(rng.permutation(words).tolist()) for words in train]) for _ in range(8)]
    chance = compute_chance(test[::3]).mean()
    margin = stats.t.ppf(0.999, len(shuffled) - 1) * stats.sem(shuffled)
    assert np.all(abs(np.mean(shuffled, axis=0) - chance) < margin)
    assert np.all(compute_accuracies(train) > chance + margin)


def test_tables_match_their_definitions():
    test = [("a", "b"), ("b", "a"), ("a", "b", "b"), ("a", "x")]
    first = np.array([1, 0, 1, 0.5])
    second = np.array([1, 0, 0, 0.5])
    is_exact = np.array([True, True, False, True])
    entries = {
        "worse": OrderEntry(second, is_exact, ~is_exact),
        "better": OrderEntry(first, is_exact | True, first < 0),
    }
    comparison = OrderComparison(entries, test, [("a", "b")])
    table = comparison.table
    assert table["model"].tolist() == ["better", "worse"]
    assert table["se"].tolist() == pytest.approx([stats.sem(first), stats.sem(second)])
    assert table["difference"][1] / table["difference_se"][1] == pytest.approx(stats.ttest_rel(second, first).statistic)
    assert table[["repeated", "new", "exact", "undecided"]].values.tolist() == [[1, 0.5, 1, 0], [1, 0, 0.75, 1]]
    assert comparison.chance == pytest.approx((3 / 2 + 1 / 3) / 4)
    assert comparison.by_kind()["utterances"].tolist() == [1, 2, 1] * 2
    assert comparison.by_length()["accuracy"].tolist() == [0.5, 1, 0.5, 0]
    assert "worse is not exact on 1 utterance of 3 or more words" in str(comparison)
    assert "better is not exact" not in comparison._repr_html_()
    assert json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["order"] == {"better": 0.625, "worse": 0.375}


@pytest.mark.slow
def test_the_command_names_runs_by_stem_and_keeps_their_verdicts(tmp_path):
    path = tmp_path / "short.paper.nc"
    fit_briefly(["a b", "a c", "d b"], ["a b", "d c", "x y"]).save(path)
    arguments = ["compare", str(path), "--task", "order"]
    content = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert content["order"].keys() == {
        "short.paper",
        "n-gram",
        "modified Kneser-Ney",
        "Chunk-Based Learner",
        "traceback",
    }
    assert content["order"]["n-gram"] == pytest.approx(2.5 / 3) and content["converged"] is False
    text = CliRunner().invoke(main, [*arguments, "--plot", str(tmp_path / "order.svg")]).stdout
    assert "\nNOT CONVERGED" in text and "Every search is exact" in text
    assert (tmp_path / "order.svg").exists()
    script = f"import sys, ubpcfg; ubpcfg.compare({str(path)!r}, task='order'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_baselines_are_selected_by_task():
    assert select_baselines("all", "prediction") == ["ngram", "kneser-ney", "abstract", "lstm"]
    assert select_baselines("LSTM, KneserNey,n-gram", "order") == ["ngram", "kneser-ney", "lstm"]
    with pytest.raises(InputError, match="task must be prediction or order"):
        ubpcfg.compare([], task="ordering")

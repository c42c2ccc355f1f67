import json
import pickle
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.run.runs import TEST, TRAIN, assert_same_draw, short_fit
from ubpcfg import InputError
from ubpcfg.model.draw import EMPTY, Draw
from ubpcfg.model.quantities import compute_quantities
from ubpcfg.storage.verdict import Verdict


def test_the_posterior_describes_the_stored_trees(run):
    for (chain, number), draw in zip(run.positions(), run.draws(), strict=True):
        nodes = [(s, c) for s, c in zip(draw.sign.tolist(), draw.category.tolist(), strict=True) if s != EMPTY]
        row = run.posterior.sel(chain=chain, draw=number)
        assert row["signs"] == len({sign for sign, _ in nodes})
        assert row["categories"] == len({category for _, category in nodes}) - 1
        assert row["inserts"] == sum(run.problem.inventory.slots[sign] for sign, _ in nodes) / len(TRAIN)
        assert row["coverage"] == np.isfinite(run.grammar(chain, number).log_prob(TEST.test_sentences)).mean()


@pytest.mark.parametrize(("uses", "major"), [([99, 1], 2), ([100, 1], 1), ([150, 0, 49, 1], 2), ([], 0)])
def test_a_major_category_has_at_least_one_percent_of_the_slots(run, uses, major):
    category = np.repeat(np.arange(len(uses) + 1), [500, *uses])
    draw = Draw(np.zeros_like(category), category, *run.draw()[2:])
    quantities = compute_quantities(run.problem, draw, 0)
    assert (quantities["categories"], quantities["major_categories"]) == (np.count_nonzero(uses), major)


def test_learned_hyperparameters_are_reported():
    run = short_fit(test=None, prior="pitman-yor", learn=True)
    assert "coverage" not in run.posterior
    assert run.posterior["discount"].values.ravel().tolist() == [draw.hyperparameters[1] for draw in run.draws()]
    assert run.posterior["discount"].std() > 0
    with pytest.raises(InputError, match="no test set"):
        run.evaluate()


def test_a_subset_of_draws_is_spread_over_the_chains(run):
    assert run.positions(4) == [(0, 3), (0, 9), (1, 3), (1, 9)]
    assert run.positions(1000) == run.positions() == list(np.ndindex(2, 12))
    assert_same_draw(list(run.draws(4))[2], run.draw(1, 3))
    for call in (lambda: run.draws(0), lambda: run.draw(2, 0), lambda: run.grammar(0, 12)):
        with pytest.raises(InputError):
            call()


def test_the_test_set_is_stored_as_scored():
    test = ["more cup", "cup", "more cup", "ball ball zebra"]
    assert short_fit(test=test).test.sentences == [("more", "cup"), ("ball", "ball", "zebra")]
    run = short_fit(test=test, distinct=False)
    assert Counter(run.test.sentences) == Counter(tuple(line.split()) for line in test)
    for evaluation in (run.evaluate(), run.evaluate(run.test), run.evaluate(test, distinct=False)):
        assert evaluation.unknown_words.mean == 1 / 4
        assert evaluation.perplexity.mean == pytest.approx(float(run.posterior["perplexity"].mean()))
    assert run.evaluate(test).unknown_words.mean == 1 / 2


def test_training_data_are_refused_as_test_data(run):
    lines = [" ".join(words) for words in TRAIN.sentences]
    for copy in (TRAIN, lines, lines[::-1]):
        with pytest.raises(InputError, match="both the training and the test"):
            run.evaluate(copy)


def test_every_result_of_an_unconverged_run_says_so(run):
    evaluation = pickle.loads(pickle.dumps(run.evaluate()))
    assert not run.converged and "log_joint" in run.failed
    for result in (run, evaluation, run.diagnose()):
        assert "NOT CONVERGED by R-hat <= 1.01 and bulk ESS >= 400: signs" in str(result)
        assert "NOT CONVERGED" in result._repr_html_()
    for result in (evaluation, run.diagnose()):
        content = json.loads(json.dumps(result.to_dict(), allow_nan=False))
        assert (content["converged"], content["not_converged"]) == (False, list(run.failed))
        assert content["thresholds"] == {"max_r_hat": 1.01, "min_ess": 400}
    for table in (run.summary(), evaluation.to_frame(), evaluation.by_utterance(), run.predictive_checks(2)):
        assert "log_joint" in table["not_converged"].iloc[0]


def test_a_converged_run_states_its_thresholds(run):
    passed = replace(run, verdict=Verdict((), 1.05, 100))
    assert str(passed.evaluate()).endswith("Converged: every quantity meets R-hat <= 1.05 and bulk ESS >= 100.")
    assert "not_converged" not in passed.summary()


@pytest.mark.parametrize(("chains", "draws"), [(1, 5), (3, 1)])
def test_one_chain_or_one_draw_gives_no_interval(chains, draws):
    run = short_fit(chains=chains, draws=draws)
    evaluation = run.evaluate()
    for table in (run.summary(), evaluation.to_frame(), run.predictive_checks(3)):
        assert table[["low", "high"]].isna().all(axis=None) and table["mean"].notna().any()
    content = json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))
    assert content["coverage"] == {"mean": pytest.approx(run.quantities["coverage"].mean()), "low": None, "high": None}
    assert " to " not in str(evaluation) and "95%" not in str(evaluation)


def test_the_share_of_verbatim_repeats_is_shown():
    run = short_fit(["a b", "a c", "d b"], ["a b", "a b", "d c", "a d", "b b", "a"])
    assert "25.0% of the utterances are verbatim repeats" in str(run)
    assert run.evaluate().to_dict()["repeats"] == 0.25
    assert re.search(r"verbatim repeats +25\.0%", str(run.evaluate()))

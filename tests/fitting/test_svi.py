import json

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch

import ubpcfg
from tests.run.runs import TEST, short_fit
from ubpcfg import InputError
from ubpcfg.fitting import svi
from ubpcfg.model.conditionals import count_rules
from ubpcfg.model.problem import Problem
from ubpcfg.model.space import Space
from ubpcfg.model.utterances import Utterances


@pytest.fixture(scope="module")
def run():
    return short_fit(warmup=100, draws=30)


def build_model(space):
    def sample_rows(name, row_count, centre):
        return pyro.sample(name, dist.Normal(centre.expand(row_count, -1), 2.0).to_event(2)).log_softmax(-1)

    def logistic_normal():
        log_sigma = sample_rows("sigma", space.categories + 1, torch.zeros(len(space.slot_counts)))
        log_phi = [sample_rows(f"phi_{n}", space.categories + 1, space.log_base[n]) for n in space.slot_counts]
        log_pi = sample_rows("pi", space.contexts, torch.zeros(space.categories))
        with pyro.plate("tokens", len(space.observed)):
            pyro.sample("utterances", Utterances(space, log_sigma, log_phi, log_pi), obs=space.observed)

    return logistic_normal


@pytest.mark.slow
def test_a_converged_fit_predicts_like_the_gibbs_fit(run, monkeypatch):
    monkeypatch.setattr(svi, "WINDOW_STEPS", 20)
    fit = svi.fit_svi(build_model(Space(run.problem, 1)), run, draws=30)
    assert fit.converged
    table = ubpcfg.compare([run, fit], baselines="none").table.set_index("model")
    assert table.loc["logistic_normal by SVI", "perplexity"] < 1.15 * table.loc["paper", "perplexity"]


def test_an_unconverged_fit_says_so_and_has_no_intervals(run):
    model = build_model(Space(run.problem, 2))
    fit = svi.fit_svi(model, run, max_steps=2, draws=3)
    comparison = ubpcfg.compare({"gibbs": run, "svi": fit}, baselines="none")
    for result in (fit, fit.evaluate(), comparison):
        assert "NOT CONVERGED: the steps ran out" in repr(result)
    content = json.loads(json.dumps(fit.evaluate(TEST).to_dict(), allow_nan=False))
    assert (content["not_converged"], content["perplexity"]["low"]) == (["elbo"], None)
    assert comparison.pairs()["se"].isna().all()
    json.dumps(comparison.to_dict(), allow_nan=False)
    np.testing.assert_equal(svi.fit_svi(model, run, max_steps=2, draws=3).samples, fit.samples)


@pytest.mark.parametrize("categories", [1, 5])
def test_the_initial_counts_are_those_of_the_draw(run, categories):
    sign_counts, child_counts = count_rules(Space(run.problem, categories), run.draw())
    assert sign_counts[:, 0].sum() == len(run.train)
    assert sign_counts.any(1).sum() == run.quantities["signs"][0, -1]
    assert child_counts.sum(0).equal(sign_counts[:, 1:].sum(0))


def test_a_model_of_other_utterances_is_refused(run):
    with pytest.raises(InputError, match="exactly the run's training utterances"):
        svi.fit_svi(build_model(Space(Problem.of(TEST.sentences, run.settings), 1)), run)

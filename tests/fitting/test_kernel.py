import numpy as np
import pyro
import pytest
import torch
from pyro.infer import MCMC

from tests.run.runs import short_fit
from ubpcfg import InputError
from ubpcfg.convergence import summarize_draws
from ubpcfg.model.generative import model
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.model.space import Space
from ubpcfg.sampler.kernel import GibbsKernel

SENTENCES = [tuple(line) for line in ("ab", "ac", "db", "abc", "b", "c")]


def build_problem(**settings):
    return Problem.of(SENTENCES, Settings.of(concentration=3, **settings))


def run_mcmc(kernel, draws=5, seed=0, **options):
    pyro.set_rng_seed(seed)
    mcmc = MCMC(kernel, draws, warmup_steps=10, disable_progbar=True, **options)
    mcmc.run()
    return mcmc


@pytest.mark.slow
def test_mcmc_agrees_with_fit():
    mcmc = run_mcmc(GibbsKernel(build_problem(), thin=5), 1500)
    samples = mcmc.get_samples(group_by_chain=True)
    assert all(values.dtype == torch.float64 and values.shape == (1, 1500) for values in samples.values())
    actual = summarize_draws({name: values.numpy().reshape(2, -1) for name, values in samples.items()})
    expected = short_fit(SENTENCES, None, concentration=3, draws=500, thin=5).diagnose().quantities.loc[actual.index]
    assert (abs(actual["mean"] - expected["mean"]) < 4 * np.hypot(actual["mcse"], expected["mcse"])).all()
    assert 0.5 < mcmc.diagnostics()["acceptance rate"]["chain 0"]["resample_trees"] <= 1


@pytest.mark.filterwarnings("ignore:num_chains")
def test_the_seed_fixes_the_chains_and_they_differ(monkeypatch):
    monkeypatch.setattr(torch.multiprocessing, "cpu_count", lambda: 1)  # so that Pyro runs them in turn
    first, again, other = (
        run_mcmc(GibbsKernel(build_problem()), seed=seed, num_chains=2).get_samples(group_by_chain=True)["log_joint"]
        for seed in (1, 1, 2)
    )
    assert first.equal(again) and not first.equal(other) and not first[0].equal(first[1])


def test_saved_parameters_keep_their_values_in_any_order():
    every = run_mcmc(GibbsKernel(build_problem())).get_samples()
    some = run_mcmc(GibbsKernel(build_problem()), save_params=["signs", "log_joint"]).get_samples()
    assert some.keys() == {"signs", "log_joint"} and all(some[name].equal(every[name]) for name in some)


@pytest.mark.parametrize("settings", [{}, {"prior": "pitman-yor", "learn": True, "children": "sign"}])
def test_the_samples_are_the_sites_of_the_pyro_model(settings):
    finite = build_problem(max_categories=3, **settings)
    samples, space = run_mcmc(GibbsKernel(finite, sites=True)).get_samples(), Space(finite)
    assert samples["log_joint"].equal(run_mcmc(GibbsKernel(finite)).get_samples()["log_joint"])
    last = {name: values[-1] for name, values in samples.items()}
    trace = pyro.poutine.trace(pyro.condition(model, last)).get_trace(space, space.observed)
    assert pyro.poutine.util.prune_subsample_sites(trace).stochastic_nodes == []
    assert trace.nodes["utterances"]["fn"].log_prob(space.observed).isfinite().all()


def test_wrong_use_is_refused():
    with pytest.raises(InputError, match="max_categories"):
        GibbsKernel(build_problem(), sites=True)
    with pytest.raises(InputError, match="emits no 'sign'"):
        run_mcmc(GibbsKernel(build_problem()), save_params=["sign"])
    with pytest.raises(InputError, match="starts from trees"):
        run_mcmc(GibbsKernel(build_problem()), initial_params={"signs": torch.ones(())})

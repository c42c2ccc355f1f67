"""`fit` and `pyro.infer.MCMC` drive one kernel."""

import pyro
import pyro.distributions as dist
import pytest
import torch
from pyro.infer import MCMC

from tests.run.runs import TEST, TRAIN, assert_same_run, short_fit
from ubpcfg import InputError
from ubpcfg.fitting.conversion import convert_to_run
from ubpcfg.model.custom import apply_priors
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.kernel import GibbsKernel

pytestmark = pytest.mark.filterwarnings("ignore:num_chains")


def weigh_features(signs):
    weights = pyro.sample("weights", dist.Normal(torch.zeros(2), 1.0).to_event(1))
    return weights[0] * signs.log_frequency + weights[1] * signs.word_count


def run_mcmc(sign_prior=None, **options):
    problem = apply_priors(Problem.of(TRAIN.sentences, Settings()), sign_prior)
    mcmc = MCMC(GibbsKernel(problem, thin=2, seed=3), 5, warmup_steps=20, num_chains=2, disable_progbar=True, **options)
    mcmc.run()
    return mcmc


@pytest.mark.parametrize("sign_prior", [None, weigh_features])
def test_mcmc_gives_the_run_of_fit(sign_prior, monkeypatch):
    monkeypatch.setattr(torch.multiprocessing, "cpu_count", lambda: 1)  # so that Pyro runs the chains in turn
    mcmc = run_mcmc(sign_prior)
    expected = short_fit(sign_prior=sign_prior, seed=3, warmup=40, draws=5, thin=2)
    for name, values in mcmc.get_samples(group_by_chain=True).items():
        assert values.tolist() == expected.posterior[name].values.tolist(), name
    assert_same_run(convert_to_run(mcmc, TEST, train=TRAIN), expected)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_parallel_chains_give_the_run_of_fit(monkeypatch):
    """Forked chains start at once. Pickling, which other start methods need, is tested in tests/model."""
    expected = short_fit(test=None, seed=3, warmup=40, draws=5, thin=2)
    monkeypatch.setattr(torch.multiprocessing, "cpu_count", lambda: 3)
    assert_same_run(convert_to_run(run_mcmc(mp_context="fork"), train=TRAIN), expected)


def test_an_unfinished_mcmc_is_refused():
    with pytest.raises(InputError, match="has finished"):
        convert_to_run(MCMC(GibbsKernel(Problem.of(TRAIN.sentences, Settings())), 5))

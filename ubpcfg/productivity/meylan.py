"""The model of Meylan, Frank, Roy & Levy (2017), without their imputation of unrecorded input."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import torch

from ubpcfg.convergence import summarize_draws
from ubpcfg.productivity.metropolis import sample_posterior

_LOG_NU_SD = 3.0  # the central 95% of this prior is from 0.003 to 360


class MeylanFit(NamedTuple):
    """The posterior of `nu` (productivity), `mu` (the first frame's share) and, given input, `eta` (imitation)."""

    summary: pd.DataFrame  # by parameter: median, low, high, r_hat, ess_bulk
    converged: bool
    draws: dict[str, np.ndarray]  # by parameter, chain and draw

    def to_dict(self) -> dict[str, Any]:
        return self.summary.to_dict("index") | {"converged": self.converged}


def model(counts: torch.Tensor, input_counts: torch.Tensor | None) -> None:
    """A filler's tokens in the first frame are BetaBinomial(n, μν + ηr, (1 − μ)ν + ηf).

    Parameters
    ----------
    counts
        By filler and frame: the speaker's tokens, whose row sum is n.
    input_counts
        By filler and frame: the caregiver's tokens r and f. Without them, the model has no η.
    """
    zero = counts.new_zeros(())
    mu = pyro.sample("mu", dist.Beta(zero + 1, zero + 1))
    nu = pyro.sample("nu", dist.LogNormal(zero, _LOG_NU_SD))
    first_pseudo_counts = mu * nu
    second_pseudo_counts = (1 - mu) * nu
    if input_counts is not None:
        eta = pyro.sample("eta", dist.Uniform(zero, zero + 1))
        first_pseudo_counts = first_pseudo_counts + eta * input_counts[:, 0]
        second_pseudo_counts = second_pseudo_counts + eta * input_counts[:, 1]
    with pyro.plate("fillers", len(counts)):
        likelihood = dist.BetaBinomial(first_pseudo_counts, second_pseudo_counts, counts.sum(1))
        pyro.sample("first_frame_counts", likelihood, obs=counts[:, 0])


def fit_meylan_model(counts: np.ndarray, input_counts: np.ndarray | None, draws: int, seed: int) -> MeylanFit:
    """Sample the posterior of `model`, with `draws` draws in each of four chains."""
    tensors = [None if array is None else torch.tensor(array, dtype=torch.double) for array in (counts, input_counts)]
    samples = sample_posterior(model, tensors, draws, np.random.default_rng(seed))
    diagnostics = summarize_draws(samples)
    quantiles = {name: np.quantile(values, [0.5, 0.025, 0.975]) for name, values in samples.items()}
    summary = pd.DataFrame(quantiles, ["median", "low", "high"]).T.join(diagnostics[["r_hat", "ess_bulk"]])
    return MeylanFit(summary, bool(diagnostics["passed"].all()), samples)

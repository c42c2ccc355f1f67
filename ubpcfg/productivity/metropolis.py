"""Independence Metropolis-Hastings for a Pyro model with a few scalar latent sites.

The proposals do not depend on the state, so Pyro can score them in batches. That is far faster than NUTS.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyro
import torch
from pyro import poutine
from pyro.poutine.util import prune_subsample_sites
from scipy import special, stats
from torch.distributions import biject_to

_CHAIN_COUNT = 4
_WARMUP_STEPS = 50  # about half of the proposals are accepted, so a chain soon forgets its start
_ADAPTATION_ROUNDS = 12  # each can narrow the proposal by √3, so together by a factor of 700
_ADAPTATION_POINTS = 300
_PROPOSAL_DEGREES_OF_FREEDOM = 4  # tails heavier than the posterior's keep the weights bounded
_BATCH_SIZE = 200  # points; each takes memory for every observation
_MAX_UNCONSTRAINED = 20  # the priors have under 1e-8 of their mass beyond, where log densities lose precision
_INITIAL_SD = 3.0  # in unconstrained space; as wide as the widest prior

_LogDensity = Callable[[np.ndarray], np.ndarray]


def sample_posterior(
    model: Callable[..., None], arguments: Sequence[Any], draws: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Run four chains.

    Parameters
    ----------
    model, arguments
        A Pyro model in double precision. It must broadcast over latent values of shape (point, 1).
    draws
        The number of draws of each chain.
    rng
        The source of all randomness.

    Returns
    -------
    dict
        By latent site: an array of shape (chain, draw).
    """
    with torch.random.fork_rng(devices=[]):
        prior_trace = prune_subsample_sites(poutine.trace(model).get_trace(*arguments))
    transforms = {name: biject_to(site["fn"].support) for name, site in prior_trace.iter_stochastic_nodes()}

    def compute_log_density(points: np.ndarray) -> np.ndarray:
        batches = torch.from_numpy(points).clamp(-_MAX_UNCONSTRAINED, _MAX_UNCONSTRAINED).split(_BATCH_SIZE)
        log_density = torch.cat([_score_batch(model, arguments, batch, transforms) for batch in batches]).numpy()
        return np.where(np.abs(points).max(1) < _MAX_UNCONSTRAINED, log_density, -np.inf)

    proposal = _adapt_proposal(compute_log_density, len(transforms), rng)
    chains = np.stack([_run_chain(compute_log_density, proposal, draws, rng) for _ in range(_CHAIN_COUNT)])
    return {
        name: transform(torch.from_numpy(chains[..., index])).numpy()
        for index, (name, transform) in enumerate(transforms.items())
    }


def _score_batch(
    model: Callable[..., None], arguments: Sequence[Any], points: torch.Tensor, transforms: dict[str, Any]
) -> torch.Tensor:
    """The log joint density of `model` in unconstrained space, for `points` by point and parameter."""
    values = {}
    log_density = torch.zeros(len(points), dtype=torch.double)
    for column, (name, transform) in zip(points.split(1, dim=1), transforms.items(), strict=True):
        values[name] = transform(column)
        log_density += transform.log_abs_det_jacobian(column, values[name])[:, 0]
    trace = prune_subsample_sites(poutine.trace(pyro.condition(model, values)).get_trace(*arguments))
    trace.compute_log_prob()
    return log_density + sum(site["log_prob"].sum(1) for site in trace.nodes.values() if site["type"] == "sample")


def _adapt_proposal(compute_log_density: _LogDensity, dimension: int, rng: np.random.Generator) -> Any:
    """Fit a Student's t to the posterior by importance sampling, from a start as wide as the prior.

    Each round keeps part of the previous covariance, so that a few large weights cannot collapse it.
    """
    mean = np.zeros(dimension)
    covariance = _INITIAL_SD**2 * np.eye(dimension)
    for _ in range(_ADAPTATION_ROUNDS):
        proposal = stats.multivariate_t(mean, covariance, _PROPOSAL_DEGREES_OF_FREEDOM)
        points = proposal.rvs(_ADAPTATION_POINTS, rng)
        weights = special.softmax(compute_log_density(points) - proposal.logpdf(points))
        mean = weights @ points
        covariance = (np.cov(points.T, aweights=weights, bias=True) * 2 + covariance) / 3
    return stats.multivariate_t(mean, covariance, _PROPOSAL_DEGREES_OF_FREEDOM)


def _run_chain(compute_log_density: _LogDensity, proposal: Any, draws: int, rng: np.random.Generator) -> np.ndarray:
    """A proposal is accepted with probability min(1, w' / w), where w is posterior density over proposal density."""
    points = proposal.rvs(_WARMUP_STEPS + draws, rng)
    log_weights = compute_log_density(points) - proposal.logpdf(points)
    log_uniforms = -rng.standard_exponential(len(points))
    states = [0]
    for index in range(1, len(points)):
        is_accepted = log_uniforms[index] + log_weights[states[-1]] < log_weights[index]
        states.append(index if is_accepted else states[-1])
    return points[states[_WARMUP_STEPS:]]

"""Priors over probability vectors that are kept as logs.

PyTorch's Dirichlet clamps its draws at small concentrations, and on real data a third of Φ is below the smallest float.
"""

import math
from typing import Any, override

import torch
from pyro.distributions import TorchDistribution
from torch import Size, Tensor
from torch.distributions import Beta, Gamma, biject_to, constraints, transform_to, transforms

from ubpcfg.errors import InputError

LOG_ZERO = -1e300  # the lower bound of log probabilities, whose magnitude could otherwise overflow
_EXACT_STICK_COUNT = 1000  # of a Pitman-Yor process; a Dirichlet distribution approximates the remainder


class _LogSimplex(constraints.Constraint):
    event_dim = 1
    tolerance = 1e-4  # the probabilities may have been made in float32

    @override
    def check(self, value: Tensor) -> Tensor:
        return value.logsumexp(-1).abs() < self.tolerance


log_simplex = _LogSimplex()


class _FromLogOdds(transforms.Transform):
    """From the log odds against the last component. Densities are stated for those, so there is no Jacobian."""

    domain = constraints.real_vector
    codomain = log_simplex
    bijective = True

    @override
    def _call(self, log_odds: Tensor) -> Tensor:
        return torch.nn.functional.pad(log_odds, (0, 1)).log_softmax(-1)

    @override
    def _inverse(self, log_probs: Tensor) -> Tensor:
        return log_probs[..., :-1] - log_probs[..., -1:]

    @override
    def log_abs_det_jacobian(self, log_odds: Tensor, log_probs: Tensor) -> Tensor:
        return log_odds.new_zeros(log_odds.shape[:-1])

    @override
    def forward_shape(self, shape: Size) -> Size:
        return Size((*shape[:-1], shape[-1] + 1))

    @override
    def inverse_shape(self, shape: Size) -> Size:
        return Size((*shape[:-1], shape[-1] - 1))


for _registry in (biject_to, transform_to):
    _registry.register(log_simplex, lambda _: _FromLogOdds())


class LogDirichlet(TorchDistribution):
    """log x, where x ~ Dirichlet(a) and log a is given. The density, of the log odds, is ∏ x_i^a_i / B(a)."""

    arg_constraints: dict[str, Any] = {}
    support = log_simplex
    has_rsample = True

    def __init__(self, log_concentration: Tensor) -> None:
        self.log_concentration = log_concentration.double()
        super().__init__(log_concentration.shape[:-1], log_concentration.shape[-1:], validate_args=False)

    @override
    def expand(self, batch_shape: Size, _instance: None = None) -> LogDirichlet:
        return LogDirichlet(self.log_concentration.expand(*batch_shape, -1))

    @override
    def rsample(self, sample_shape: Size | tuple[()] = ()) -> Tensor:
        return _sample_log_gammas(self.log_concentration.expand(self.shape(sample_shape))).log_softmax(-1)

    @override
    def log_prob(self, value: Tensor) -> Tensor:
        log_a = self.log_concentration
        a = log_a.exp()
        log_gamma = (a + 1).lgamma() - log_a  # log Γ(a), also where a underflows
        return (a * value - log_gamma).sum(-1) + a.sum(-1).lgamma()


class LogPitmanYor(TorchDistribution):
    """The logs of the masses that a Pitman-Yor process puts on the points of a finite base measure.

    The first 1,000 sticks are drawn exactly. The rest, which is again a Pitman-Yor process, is drawn from the Dirichlet
    distribution with the same means and covariances. There is no density in closed form.
    """

    arg_constraints: dict[str, Any] = {}
    support = log_simplex

    def __init__(self, discount: Tensor, concentration: Tensor, log_base: Tensor) -> None:
        batch_shape = torch.broadcast_shapes(discount.shape, concentration.shape, log_base.shape[:-1])
        self.discount = discount
        self.concentration = concentration
        self.log_base = log_base
        super().__init__(batch_shape, log_base.shape[-1:], validate_args=False)

    @override
    def expand(self, batch_shape: Size, _instance: None = None) -> LogPitmanYor:
        return LogPitmanYor(self.discount, self.concentration.expand(batch_shape), self.log_base)

    @torch.no_grad()
    @override
    def sample(self, sample_shape: Size | tuple[()] = ()) -> Tensor:
        log_base = self.log_base.expand(self.shape(sample_shape))
        discount = self.discount[..., None]
        # Stick j is Beta(1 − d, θ + j · d), and its mass goes to an atom that is sampled from the base measure.
        tail_concentrations = self.concentration[..., None] + discount * torch.arange(1, _EXACT_STICK_COUNT + 1)
        tail_concentrations = tail_concentrations.expand(*log_base.shape[:-1], -1)
        log_weights = break_sticks(Beta(1 - discount, tail_concentrations, validate_args=False).sample())
        base_rows = log_base.exp().reshape(-1, log_base.shape[-1])
        atoms = torch.multinomial(base_rows, _EXACT_STICK_COUNT, replacement=True).reshape(tail_concentrations.shape)
        masses = torch.zeros_like(log_base).scatter_add(-1, atoms, log_weights[..., :-1].exp())
        matched_concentration = (tail_concentrations[..., -1:] + discount) / (1 - discount)
        log_remainder = LogDirichlet(matched_concentration.log() + log_base).sample()
        return torch.logaddexp(masses.log(), log_weights[..., -1:] + log_remainder)

    @override
    def log_prob(self, value: Tensor) -> Tensor:
        raise InputError("a Pitman-Yor prior has no density for NUTS or SVI to use; fit it with ubpcfg.fit")


def break_sticks(sticks: Tensor) -> Tensor:
    """Return log β, where β_j = v_j ∏_{i<j} (1 − v_i) for the sticks v, followed by a last stick of 1."""
    pad = torch.nn.functional.pad
    return pad(sticks.log(), (0, 1)) + pad((-sticks).log1p().cumsum(-1), (1, 0))


def _sample_log_gammas(log_shape: Tensor) -> Tensor:
    """Sample log Gamma(a), as log Gamma(a + 1) − Exponential(1) / a."""
    log_decrement = torch.empty(log_shape.shape, dtype=log_shape.dtype).exponential_().log() - log_shape
    gammas = Gamma(log_shape.exp() + 1, 1.0, validate_args=False).rsample()
    return gammas.log() - log_decrement.clamp(max=math.log(-LOG_ZERO)).exp()

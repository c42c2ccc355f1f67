"""Updating the latent sites of a sign prior with Pyro's NUTS, given the trees.

Target: p(sites) · p(trees | P0(sites), α), in unconstrained coordinates.
Metric: the target's curvature. The trees change between transitions, so Pyro's adaptation, which would estimate the
marginal covariance and not the conditional one, is off. The metric and the step size change only in the warm-up.
"""

import math

import numpy as np
import torch
from pyro.infer import NUTS
from scipy.optimize import minimize
from torch import Tensor

from ubpcfg.model.base import assign_base_groups, normalize_log_weights
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.model.quantities import flatten_site
from ubpcfg.model.sign_program import isolate_pyro, load_program
from ubpcfg.sampler.base_likelihood import BaseLikelihood
from ubpcfg.storage.run_data import SiteState

_INITIAL_RADIUS = 2.0  # of the uniform distribution of initial positions, as in Pyro and Stan
_INITIAL_PRECISION = 1e4  # sets the step of the first finite differences
_OPTIMIZER_STEPS = 20  # enough to come near the mode, and too few to descend far into a funnel
_INITIAL_TRANSITIONS = 5
_CURVATURE_WEIGHT = 0.25  # of a new estimate in the running mean
_MIN_CURVATURE = 1e-4
_TARGET_ACCEPTANCE = 0.8
_STEP_SIZE_GAIN = 0.5
_MAX_STEP_SIZE = 1.0  # in standard deviations; the leapfrog integrator is unstable from 2
_MAX_TREE_DEPTH = 6


class SiteSampler:
    """The transitions of the latent sites of `problem.sign_prior`. All randomness comes from the `rng` arguments."""

    def __init__(self, problem: Problem) -> None:
        assert problem.sign_prior is not None
        self._problem = problem
        self._program = load_program(problem.sign_prior)
        self._groups = assign_base_groups(problem.inventory, problem.settings)

    def initialize(self, draw: Draw, rng: np.random.Generator) -> SiteState:
        """Return a state that is typical given the trees of `draw`."""
        likelihood = BaseLikelihood(self._problem, draw, self._groups)
        start = rng.uniform(-_INITIAL_RADIUS, _INITIAL_RADIUS, self._program.dimension)
        with isolate_pyro(seed=0):
            options = {"maxiter": _OPTIMIZER_STEPS}
            position = minimize(self._compute_gradient, start, (likelihood,), "L-BFGS-B", jac=True, options=options).x
            state = SiteState(position, _INITIAL_PRECISION * np.eye(len(start)), _MAX_STEP_SIZE)
            state = state._replace(precision=self._estimate_curvature(state, likelihood))
        for _ in range(_INITIAL_TRANSITIONS):
            state = self.adapt(state, draw, rng)
        return state

    def adapt(self, state: SiteState, draw: Draw, rng: np.random.Generator) -> SiteState:
        """Make a transition of the warm-up, and update the metric and the step size."""
        with isolate_pyro(seed=0):
            curvature = self._estimate_curvature(state, BaseLikelihood(self._problem, draw, self._groups))
        state = state._replace(precision=state.precision + _CURVATURE_WEIGHT * (curvature - state.precision))
        state, statistics = self.sample(state, draw, rng)
        factor = math.exp(_STEP_SIZE_GAIN * (statistics["acceptance_rate"] - _TARGET_ACCEPTANCE))
        return state._replace(step_size=min(state.step_size * factor, _MAX_STEP_SIZE))

    def sample(self, state: SiteState, draw: Draw, rng: np.random.Generator) -> tuple[SiteState, dict[str, float]]:
        """Make one transition. Return the new state, and statistics under ArviZ's names."""
        likelihood = BaseLikelihood(self._problem, draw, self._groups)
        # NUTS moves a whitened offset from the present position. It is invariant to translation, so that is exact.
        origin = torch.tensor(state.position)
        scale = torch.tensor(np.linalg.inv(np.linalg.cholesky(state.precision)).T)
        evaluation_count = 0

        def compute_potential(params: dict[str, Tensor]) -> Tensor:
            nonlocal evaluation_count
            evaluation_count += 1
            return self._compute_energy(torch.addmv(origin, scale, params["offset"]), likelihood)

        with isolate_pyro(int(rng.integers(2**62))):
            nuts = NUTS(
                potential_fn=compute_potential,
                step_size=state.step_size,
                adapt_step_size=False,
                adapt_mass_matrix=False,
                max_tree_depth=_MAX_TREE_DEPTH,
            )
            nuts.initial_params = {"offset": torch.zeros_like(origin)}
            nuts.setup(warmup_steps=0)
            offset = nuts.sample(nuts.initial_params)["offset"].detach()
        statistics = {
            "acceptance_rate": float(nuts.logging()["acc. prob"]),
            "diverging": bool(nuts.diagnostics()["divergences"]),
            "n_steps": evaluation_count - 1,
            "step_size": state.step_size,
        }
        return state._replace(position=torch.addmv(origin, scale, offset).numpy()), statistics

    def compute_base(self, state: SiteState) -> tuple[np.ndarray, dict[str, float]]:
        """Return log P0 by sign, and the sites' values as scalar quantities."""
        with isolate_pyro(seed=0):
            output = self._program.evaluate(torch.tensor(state.position))
        values: dict[str, float] = {}
        for name, value in output.values.items():
            values |= flatten_site(name, value.detach().numpy())
        return normalize_log_weights(output.log_weights.detach().double().numpy(), self._groups), values

    def _compute_energy(self, position: Tensor, likelihood: BaseLikelihood) -> Tensor:
        """Return the negative log target. The likelihood enters as its tangent, whose value and gradient are exact."""
        output = self._program.evaluate(position)
        log_weights = output.log_weights.double()
        with np.errstate(all="ignore"):  # NUTS treats a NaN as a divergence
            log_likelihood, gradient = likelihood.evaluate(log_weights.detach().numpy())
        tangent = log_weights.dot(torch.from_numpy(gradient))
        return (tangent.item() - log_likelihood) - (tangent + output.log_prior)

    def _compute_gradient(self, position: np.ndarray, likelihood: BaseLikelihood) -> tuple[float, np.ndarray]:
        """Return the energy and its gradient."""
        tensor = torch.tensor(position, requires_grad=True)
        energy = self._compute_energy(tensor, likelihood)
        (gradient,) = torch.autograd.grad(energy, tensor)
        if not (energy.isfinite() and gradient.isfinite().all()):
            return math.inf, np.zeros(len(position))
        return energy.item(), gradient.numpy()

    def _estimate_curvature(self, state: SiteState, likelihood: BaseLikelihood) -> np.ndarray:
        """Return a positive definite Hessian, by central differences over about one standard deviation."""
        steps = np.minimum(np.diag(state.precision) ** -0.5, 1)
        rows = []
        for step, offset in zip(steps, np.diag(steps), strict=True):
            upper_energy, upper_gradient = self._compute_gradient(state.position + offset, likelihood)
            lower_energy, lower_gradient = self._compute_gradient(state.position - offset, likelihood)
            if math.isinf(upper_energy + lower_energy):
                return state.precision
            rows.append((upper_gradient - lower_gradient) / (2 * step))
        hessian = np.array(rows)
        eigenvalues, eigenvectors = np.linalg.eigh((hessian + hessian.T) / 2)
        return eigenvectors * np.abs(eigenvalues).clip(min=_MIN_CURVATURE) @ eigenvectors.T

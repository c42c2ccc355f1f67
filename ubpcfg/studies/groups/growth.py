"""A linear growth model with a random intercept and slope for each child, and each cell's own standard error."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import torch

from ubpcfg.convergence import summarize_draws
from ubpcfg.errors import InputError
from ubpcfg.evaluation.intervals import Interval
from ubpcfg.productivity.metropolis import sample_posterior

# The priors are on standardized values and predictors.
_COEFFICIENT_SD = 5.0  # a standardized slope is near a correlation, so this is flat over all plausible ones
_SCALE_SD = 1.0  # no source of variation is likely to exceed the total
_CORRELATION_SHAPE = 2.0  # Beta(2, 2) on (ρ + 1) / 2 is LKJ(2)

# These keep the covariance numerically positive definite, for a standard error of 0 and for any proposed scale.
_MIN_VARIANCE = 1e-6
_MAX_SCALE = 20.0  # the prior has under 1e-80 of its mass beyond

_MIN_CHILDREN = 2
_DRAW_COUNTS = (1000, 4000, 16000)  # of each chain; tried in turn until the chains have converged
_BATCH_SIZE = 500  # draws whose coefficients are sampled at once
_SCALES = ("intercept_sd", "slope_sd", "correlation_share", "residual_sd")


class GrowthData(NamedTuple):
    """By cell, standardized."""

    values: torch.Tensor
    standard_errors: torch.Tensor
    predictor: torch.Tensor
    membership: torch.Tensor  # by cell and child: 1 for the cell's child, and otherwise 0


def model(data: GrowthData) -> None:
    """value ~ Normal(α + a[child] + (β + b[child]) · x, √(standard error² + σ²)), with (a, b) bivariate normal.

    α, β, a and b are normal, so they are integrated out. That leaves four sites, and no funnel.

    Parameters
    ----------
    data
        The cells.
    """
    one = data.values.new_ones(())
    intercept_sd = pyro.sample("intercept_sd", dist.HalfNormal(_SCALE_SD * one))
    slope_sd = pyro.sample("slope_sd", dist.HalfNormal(_SCALE_SD * one))
    correlation_share = pyro.sample("correlation_share", dist.Beta(_CORRELATION_SHAPE * one, _CORRELATION_SHAPE * one))
    residual_sd = pyro.sample("residual_sd", dist.HalfNormal(_SCALE_SD * one))
    loadings = _compute_loadings(data, intercept_sd, slope_sd, correlation_share)
    variances = _compute_variances(data, residual_sd)
    likelihood = dist.LowRankMultivariateNormal(torch.zeros_like(data.values), loadings, variances)
    pyro.sample("values", likelihood, obs=data.values)


@dataclass(frozen=True, eq=False, repr=False)
class Growth:
    """The posterior of a growth model, in the units of the data.

    Attributes
    ----------
    center
        The predictor's mean, at which the intercepts are.
    draws
        By chain and draw: the group's `intercept` and `slope`, `intercept_sd`, `slope_sd` and their `correlation` over
        children, and `residual_sd`.
    child_slopes
        By child: the draws of that child's slope.
    summary
        By parameter: `mean`, the central 95% from `low` to `high`, `r_hat` and `ess_bulk`.
    converged
        Whether every parameter has an R-hat of at most 1.01 and a bulk ESS of at least 400.
    """

    center: float
    draws: dict[str, np.ndarray]
    child_slopes: dict[str, np.ndarray]
    summary: pd.DataFrame
    converged: bool

    @property
    def slope(self) -> Interval:
        """The group's change for each unit of the predictor."""
        return Interval.from_draws(self.draws["slope"])

    def predict(self, predictor: np.ndarray, seed: int = 0) -> pd.DataFrame:
        """Tabulate the group's line.

        Parameters
        ----------
        predictor
            The values to evaluate it at.
        seed
            Fixes the further children that are drawn.

        Returns
        -------
        pandas.DataFrame
            For each value `x`: the line's `mean`, `low` and `high`, and the central 95% of a further child's line
            from `band_low` to `band_high`.
        """
        draws = {name: values.ravel() for name, values in self.draws.items()}
        noise = np.random.default_rng(seed).standard_normal(len(draws["slope"]))
        rows = []
        for value in predictor:
            offset = value - self.center
            line = draws["intercept"] + draws["slope"] * offset
            slope_part = draws["slope_sd"] * offset
            covariance = draws["correlation"] * draws["intercept_sd"] * slope_part
            child_sd = np.sqrt(draws["intercept_sd"] ** 2 + 2 * covariance + slope_part**2)
            band = Interval.from_draws(line + child_sd * noise)
            rows.append((value, *Interval.from_draws(line), band.low, band.high))
        return pd.DataFrame(rows, columns=["x", "mean", "low", "high", "band_low", "band_high"])

    def __repr__(self) -> str:
        verdict = "Converged." if self.converged else "NOT CONVERGED."
        return "\n".join([self.summary.to_string(float_format="{:.4g}".format), verdict])


def fit_growth(cells: pd.DataFrame, predictor: str = "age_months", seed: int = 0) -> Growth:
    """Fit a line for a group of children, with a random intercept and slope for each.

    Parameters
    ----------
    cells
        One measure of one speaker: a row for each cell, with `child`, `mean`, its standard error `se`, and `predictor`.
    predictor
        The name of the column that the measure changes with.
    seed
        Fixes the draws.

    Returns
    -------
    Growth

    Raises
    ------
    InputError
        The cells cannot show a slope: they are too few, or all have one value.

    Notes
    -----
    With `predictor` and `mean` standardized, α and β of `model` are Normal(0, 5); σ and the standard deviations of a
    and b are HalfNormal(1); and their correlation is LKJ(2). Four chains of independence Metropolis-Hastings sample
    those four sites, and α, β, a and b are then drawn exactly.

    In a study, `se` is the width of a cell's 95% interval over 3.92. A share of n whose interval reaches 0 or 1 gets
    at least √2 / (n + 4).
    """
    _check_cells(cells, predictor)
    values, errors, predictors = (cells[name].to_numpy(float) for name in ("mean", "se", predictor))
    child_indices, children = pd.factorize(cells["child"])
    value_scale = np.sqrt(values.var() + np.mean(errors**2))
    slope_scale = value_scale / predictors.std()
    data = GrowthData(
        values=torch.tensor((values - values.mean()) / value_scale),
        standard_errors=torch.tensor(errors / value_scale),
        predictor=torch.tensor((predictors - predictors.mean()) / predictors.std()),
        membership=torch.eye(len(children), dtype=torch.double)[child_indices],
    )
    rng = np.random.default_rng(seed)
    for draw_count in _DRAW_COUNTS:
        scales = sample_posterior(model, [data], draw_count, rng)
        coefficients = _sample_coefficients(data, scales, rng)
        draws = {
            "intercept": values.mean() + value_scale * _COEFFICIENT_SD * coefficients[..., 0],
            "slope": slope_scale * _COEFFICIENT_SD * coefficients[..., 1],
            "intercept_sd": value_scale * scales["intercept_sd"],
            "slope_sd": slope_scale * scales["slope_sd"],
            "correlation": 2 * scales["correlation_share"] - 1,
            "residual_sd": value_scale * scales["residual_sd"],
        }
        diagnostics = summarize_draws(draws)
        if diagnostics["passed"].all():
            break
    shared_effects, own_effects = np.split(np.moveaxis(coefficients[..., 2:], -1, 0), 2)
    effects = draws["correlation"] * shared_effects + np.sqrt(1 - draws["correlation"] ** 2) * own_effects
    child_slopes = dict(zip(children, draws["slope"] + draws["slope_sd"] * effects, strict=True))
    intervals = pd.DataFrame(list(map(Interval.from_draws, draws.values())), pd.Index(list(draws), name="parameter"))
    summary = intervals.join(diagnostics[["r_hat", "ess_bulk"]])
    return Growth(float(predictors.mean()), draws, child_slopes, summary, bool(diagnostics["passed"].all()))


def _check_cells(cells: pd.DataFrame, predictor: str) -> None:
    if missing := [name for name in ("child", "mean", "se", predictor) if name not in cells]:
        raise InputError(f"the cells have no column {missing[0]!r}")
    for name in ("speaker", "measure", "group"):
        if name in cells and cells[name].nunique() > 1:
            raise InputError(f"the cells have more than one {name}; select the rows of one")
    numbers = cells[["mean", "se", predictor]].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if not np.isfinite(numbers).all() or (numbers[:, 1] < 0).any() or cells["child"].isna().any():
        raise InputError(f"every cell needs a child, a finite mean and {predictor}, and an se of 0 or more")
    if cells["child"].nunique() < _MIN_CHILDREN or cells.groupby("child")[predictor].nunique().max() < 2:
        raise InputError(f"a slope needs {_MIN_CHILDREN} children, and one with two values of {predictor}")
    if cells["mean"].nunique() == 1:
        raise InputError("every cell has the same value")


def _compute_loadings(
    data: GrowthData, intercept_sd: torch.Tensor, slope_sd: torch.Tensor, correlation_share: torch.Tensor
) -> torch.Tensor:
    """By cell: the weights of independent standard normal variables, for α, β and two for each child."""
    correlation = 2 * correlation_share[..., None] - 1
    slope_weights = slope_sd[..., None].clamp(max=_MAX_SCALE) * data.predictor
    shared_weights = intercept_sd[..., None].clamp(max=_MAX_SCALE) + correlation * slope_weights
    own_weights = (1 - correlation**2).sqrt() * slope_weights
    group_weights = _COEFFICIENT_SD * torch.stack([torch.ones_like(data.predictor), data.predictor], -1)
    child_weights = [weights[..., None] * data.membership for weights in (shared_weights, own_weights)]
    return torch.cat([group_weights.expand(*shared_weights.shape, 2), *child_weights], -1)


def _compute_variances(data: GrowthData, residual_sd: torch.Tensor) -> torch.Tensor:
    return data.standard_errors**2 + residual_sd[..., None] ** 2 + _MIN_VARIANCE


def _sample_coefficients(data: GrowthData, scales: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """By chain and draw: the variables of `_compute_loadings`, from their conditional Normal(A⁻¹WᵀD⁻¹y, A⁻¹).

    W holds the loadings, D the variances, and A = I + WᵀD⁻¹W.
    """
    shape = scales["residual_sd"].shape
    points = torch.tensor(np.stack([scales[name].ravel() for name in _SCALES]))
    batches = []
    for intercept_sd, slope_sd, correlation_share, residual_sd in points.split(_BATCH_SIZE, dim=1):
        loadings = _compute_loadings(data, intercept_sd, slope_sd, correlation_share)
        weighted = loadings.mT / _compute_variances(data, residual_sd)[:, None]
        cholesky = torch.linalg.cholesky(weighted @ loadings + torch.eye(loadings.shape[-1]))
        mean = torch.cholesky_solve(weighted @ data.values[:, None], cholesky)
        noise = torch.tensor(rng.standard_normal(mean.shape))
        batches.append(mean + torch.linalg.solve_triangular(cholesky.mT, noise, upper=True))
    return torch.cat(batches).reshape(*shape, -1).numpy()

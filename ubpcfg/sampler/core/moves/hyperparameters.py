"""The move that learns the hyperparameters that all categories share."""

import math
from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg.model.problem import Problem
from ubpcfg.sampler.core.interface import compute_log_level, set_hyperparameter
from ubpcfg.sampler.core.metropolis import accept_log_ratio, count_proposal, draw_index, round_randomly

# The step size is log-uniform, so that some steps suit a small corpus and others a large one.
_MAX_LOG_STEP_SIZE = 0.5
_LOG_STEP_SIZE_RANGE = 4.0
_DISCOUNT_STEP_FACTOR = 0.25
_MIN_DISCOUNT = 1e-300  # a chain may start from a discount of 0, whose log is infinite


class Hyperprior(NamedTuple):
    """`Problem.hyperpriors`, for compiled code."""

    parameters: np.ndarray  # [hyperparameter, 2]. In the paper's family, row 0 is for the categories' concentrations
    learned_indices: np.ndarray


def create_hyperprior(problem: Problem) -> Hyperprior:
    is_learned = [name in problem.settings.learned_hyperparameters for name in problem.hyperparameters]
    names = list(problem.hyperparameters)
    parameters = np.ones((len(names), 2))
    for name, hyperprior in problem.hyperpriors.items():
        parameters[0 if name == "concentrations" else names.index(name)] = hyperprior.parameters
    return Hyperprior(parameters, np.flatnonzero(is_learned))


@inner
def resample_hyperparameters(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Make `rate` proposals, each for a random hyperparameter h.

    Target: p(h) · p(trees, tables | h). A concentration's prior is log-normal, and a discount's is a beta.
    Proposal: a normal step, on the log scale for a concentration.
    Ratio: that of the targets.
    """
    learned_indices = state.hyperprior.learned_indices
    if len(learned_indices) == 0:
        return
    for _ in range(round_randomly(state.counts.rng, rate)):
        index = learned_indices[draw_index(state.counts.rng, len(learned_indices))]
        count_proposal(acceptance_counts, _propose_value(state.counts, index, state.hyperprior.parameters[index]))


@inline
def _propose_value(counts: Any, index: int, parameters: np.ndarray) -> bool:
    rng = counts.rng
    old_value = counts.hyperparameters[index]
    step = rng.standard_normal() * math.exp(_MAX_LOG_STEP_SIZE - _LOG_STEP_SIZE_RANGE * rng.random())
    if index % 2 == 0:
        new_value = old_value * math.exp(step)
        log_ratio = _compute_concentration_log_prior(new_value, parameters)
        log_ratio -= _compute_concentration_log_prior(old_value, parameters)
    else:
        new_value = old_value + _DISCOUNT_STEP_FACTOR * step
        if not 0 < new_value < 1:
            return False
        log_ratio = _compute_discount_log_prior(new_value, parameters)
        log_ratio -= _compute_discount_log_prior(old_value, parameters)
    log_ratio -= compute_log_level(counts, index // 2)
    set_hyperparameter(counts, index, new_value)
    if accept_log_ratio(rng, log_ratio + compute_log_level(counts, index // 2)):
        return True
    set_hyperparameter(counts, index, old_value)
    return False


@inline
def _compute_concentration_log_prior(concentration: float, parameters: np.ndarray) -> float:
    """Return the log prior density of log(concentration), up to a constant."""
    return -0.5 * ((math.log(concentration) - parameters[0]) / parameters[1]) ** 2


@inline
def _compute_discount_log_prior(discount: float, parameters: np.ndarray) -> float:
    """Return the log density of a beta distribution, up to a constant."""
    return (parameters[0] - 1) * math.log(max(discount, _MIN_DISCOUNT)) + (parameters[1] - 1) * math.log(1 - discount)

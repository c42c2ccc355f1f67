"""The probability of a draw's trees as a function of P0, with Φ integrated out."""

import numpy as np
from scipy.special import digamma, gammaln

from ubpcfg.grammar.anchored.estimation import list_customers
from ubpcfg.model.anchored import FRAME
from ubpcfg.model.base import normalize_log_weights
from ubpcfg.model.draw import EMPTY, Draw
from ubpcfg.model.problem import Problem

_SHARED_LEVEL_OPENS = 2  # `Draw.opens` of a use that opens a table at both levels of a Pitman-Yor prior


class BaseLikelihood:
    """Under a Dirichlet prior: ∏ Γ(a + n) / Γ(a) over the dishes, where a = α · P0(sign) and n counts the uses.

    Under a Pitman-Yor prior: ∏ P0(sign) over the tables of the level that draws from P0.

    Parameters
    ----------
    problem, draw
        The model, and the state that is conditioned on.
    groups
        As from `assign_base_groups`.
    """

    def __init__(self, problem: Problem, draw: Draw, groups: np.ndarray) -> None:
        sign_count = len(problem.inventory)
        self._groups = groups
        self._repeated_signs = np.zeros(0, np.int64)  # by dish of two or more uses, like the next two
        self._use_counts: np.ndarray = np.zeros(0)
        self._concentrations = np.zeros(0)
        if problem.settings.anchored:
            customers = list_customers(problem, draw)[FRAME]
            factor_signs = customers.item[customers.opens]
        elif problem.settings.prior == "pitman-yor":
            factor_signs = draw.sign[(draw.sign != EMPTY) & (draw.opens == _SHARED_LEVEL_OPENS)]
        else:
            nodes = np.flatnonzero(draw.sign != EMPTY)
            keys = draw.category[nodes].astype(np.int64) * sign_count + draw.sign[nodes]
            dishes, use_counts = np.unique(keys, return_counts=True)
            categories, factor_signs = np.divmod(dishes, sign_count)
            concentrations = draw.concentrations[categories] * problem.base_mass[problem.inventory.slots[factor_signs]]
            self._repeated_signs = factor_signs[use_counts > 1]
            self._use_counts = use_counts[use_counts > 1]
            self._concentrations = concentrations[use_counts > 1]
        # A dish's first use contributes the factor a, which is kept as a log because it may underflow.
        self._exponents = np.bincount(factor_signs, minlength=sign_count).astype(float)

    def evaluate(self, log_weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the log likelihood, up to a constant, and its gradient by the unnormalised log P0."""
        groups = self._groups
        log_base = normalize_log_weights(log_weights, groups)
        base = np.exp(log_base)
        pseudo_counts = self._concentrations * base[self._repeated_signs]
        totals = pseudo_counts + self._use_counts
        log_likelihood = (self._exponents * log_base).sum() + (gammaln(totals) - gammaln(pseudo_counts + 1)).sum()
        dish_gradients = pseudo_counts * (digamma(totals) - digamma(pseudo_counts + 1))
        gradient = self._exponents + np.bincount(self._repeated_signs, dish_gradients, len(base))
        return float(log_likelihood), gradient - base * np.bincount(groups, gradient)[groups]

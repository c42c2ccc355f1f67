"""Whether chains agree: rank-normalised R-hat, effective sample sizes, and a verdict for each quantity."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ubpcfg.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MIN_DRAWS = 4
"""Split R-hat needs a variance in each half of a chain."""

_STATISTICS = ["mean", "sd", "r_hat", "ess_bulk", "ess_tail", "mcse"]
_PASSING_VERDICTS = ("ok", "constant")
_RELATIVE_TOLERANCE = 1e-12  # values this close differ only by the order of a sum
_TAIL_PROBABILITIES = (0.055, 0.945)  # as in `az.summary`, whose default interval is the central 89%


def summarize_draws(draws: Mapping[str, np.ndarray], max_r_hat: float = 1.01, min_ess: float = 400) -> pd.DataFrame:
    """Diagnose the draws of each quantity.

    The mean and sd leave out NaN draws. The diagnostics use the last n finite draws of each chain, n being the most
    that all chains have. Chains that disagree about how often a quantity is finite have not converged.

    Parameters
    ----------
    draws
        By quantity: an array of shape (chain, draw).
    max_r_hat, min_ess
        The thresholds on R-hat and bulk ESS.

    Returns
    -------
    pandas.DataFrame
        By quantity: `mean`, `sd`, `r_hat`, `ess_bulk`, `ess_tail`, `mcse` (of the mean), `verdict` and `passed`. A
        statistic that does not exist is NaN. One chain has no `mcse`, and that of a quantity that has not passed is
        at least the standard error of its chains' means. The verdicts:

        - `ok`: R-hat and bulk ESS meet their thresholds. Passes.
        - `constant`: every chain holds the same constant. Passes.
        - `stuck`: every chain holds a constant, but not the same one.
        - `not converged`: R-hat or bulk ESS misses its threshold.
        - `too short`: there is one chain, or a chain has fewer than `MIN_DRAWS` finite draws.
    """
    import pandas as pd

    # ArviZ and NumPy warn about degenerate draws, which the verdicts report instead.
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        rows = [_summarize_quantity(_validate_draws(*item), max_r_hat, min_ess) for item in draws.items()]
    table = pd.DataFrame(rows, index=pd.Index(list(draws), name="quantity"), columns=[*_STATISTICS, "verdict"])
    table["passed"] = table["verdict"].isin(_PASSING_VERDICTS)
    return table.astype(dict.fromkeys(_STATISTICS, float))


def compute_between_chain_error(chain_means: np.ndarray) -> float:
    """Return the standard error of the mean of independent chains' estimates, or NaN for one chain."""
    if len(chain_means) < 2:
        return math.nan
    return math.sqrt(chain_means.var(ddof=1) / len(chain_means))


def supports_intervals(shape: tuple[int, ...]) -> bool:
    """Return whether draws of shape (chain, draw) give an interval. One chain or one draw a chain does not."""
    return min(shape) > 1


def _validate_draws(name: str, values: np.ndarray) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    if values.ndim != 2 or not len(values):
        raise InputError(f"the draws of {name} must have shape (chain, draw), not {values.shape}")
    return values


def _summarize_quantity(values: np.ndarray, max_r_hat: float, min_ess: float) -> dict[str, float | str]:
    moments = {"mean": float(np.nanmean(values)), "sd": float(np.nanstd(values, ddof=1))}
    is_finite = np.isfinite(values)
    draw_count = is_finite.sum(axis=1).min()
    if draw_count < MIN_DRAWS:
        return {**moments, "verdict": "too short"}
    usable = np.stack([chain[mask][-draw_count:] for chain, mask in zip(values, is_finite, strict=True)])
    statistics, verdict = _diagnose_finite_draws(usable, _is_constant(values[is_finite]), max_r_hat, min_ess)
    if verdict in _PASSING_VERDICTS and not is_finite.all() and not _compute_r_hat(is_finite) <= max_r_hat:
        verdict = "not converged"
    if verdict not in _PASSING_VERDICTS:
        # The ESS assumes that all chains sample one distribution, and understates the error when they do not.
        between_chain_error = compute_between_chain_error(values.mean(axis=1, where=is_finite))
        statistics["mcse"] = float(np.maximum(statistics.get("mcse", 0.0), between_chain_error))
    return {**moments, **statistics, "verdict": verdict}


def _diagnose_finite_draws(
    values: np.ndarray, is_constant: bool, max_r_hat: float, min_ess: float
) -> tuple[dict[str, float], str]:
    """Return statistics and a verdict. ArviZ gives constant chains a full ESS, so it never sees them."""
    is_each_chain_constant = all(_is_constant(chain) for chain in values)
    if len(values) == 1:
        return ({} if is_each_chain_constant else _compute_precision(values)), "too short"
    if is_constant:
        return {"mcse": 0.0}, "constant"
    if is_each_chain_constant:
        return {}, "stuck"
    statistics = {"r_hat": _compute_r_hat(values), **_compute_precision(values)}
    passed = statistics["r_hat"] <= max_r_hat and statistics["ess_bulk"] >= min_ess
    return statistics, "ok" if passed else "not converged"


def _is_constant(values: np.ndarray) -> bool:
    return bool(np.ptp(values) <= _RELATIVE_TOLERANCE * np.abs(values).max())


def _compute_r_hat(values: np.ndarray) -> float:
    return _call_arviz("rhat", values.astype(float), method="rank")


def _compute_precision(values: np.ndarray) -> dict[str, float]:
    return {
        "ess_bulk": _call_arviz("ess", values, method="bulk"),
        "ess_tail": _call_arviz("ess", values, method="tail", prob=_TAIL_PROBABILITIES),
        "mcse": _call_arviz("mcse", values, method="mean"),
    }


def _call_arviz(function: str, values: np.ndarray, **options: object) -> float:
    import arviz_stats  # `arviz` would import its plots too

    return float(getattr(arviz_stats, function)(values, **options))

"""The growth model, against a dense implementation and on simulated slopes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.growth import simulate_cells
from ubpcfg import InputError, fit_growth

STANDARD_ERRORS = 4


def sample_by_importance(cells, rng, size=40_000):
    """Return log weights of prior draws of the scales, and the slope's conditional mean and variance under each."""
    scale = np.sqrt(cells["mean"].var(ddof=0) + (cells["se"] ** 2).mean())
    y = ((cells["mean"] - cells["mean"].mean()) / scale).to_numpy()
    x = stats.zscore(cells["age_months"].to_numpy())
    intercept_sd, slope_sd, residual_sd = np.abs(rng.standard_normal((3, size, 1, 1)))
    correlation = 2 * rng.beta(2, 2, (size, 1, 1)) - 1
    within_child = intercept_sd**2 + correlation * intercept_sd * slope_sd * np.add.outer(x, x)
    within_child += slope_sd**2 * np.outer(x, x)
    covariance = 25 * (1 + np.outer(x, x)) + np.equal.outer(*[cells["child"].to_numpy()] * 2) * within_child
    covariance += np.diag((cells["se"] / scale) ** 2) + residual_sd**2 * np.eye(len(x))
    solved_y, solved_x = np.linalg.solve(covariance, np.column_stack([y, x])).transpose(2, 0, 1)
    log_weights = -0.5 * (solved_y @ y + np.linalg.slogdet(covariance)[1])
    unit = scale / cells["age_months"].std(ddof=0)
    return log_weights, unit * 25 * solved_y @ x, unit**2 * (25 - 625 * solved_x @ x)


def test_the_posterior_of_the_slope_equals_that_of_a_dense_implementation():
    rng = np.random.default_rng(0)
    cells = simulate_cells(0.01, 0.01, 4, rng)
    log_weights, means, variances = sample_by_importance(cells, rng)
    weights = np.exp(log_weights - log_weights.max())
    expected_mean = np.average(means, weights=weights)
    expected_sd = np.sqrt(np.average(variances + (means - expected_mean) ** 2, weights=weights))
    growth = fit_growth(cells)
    relative_error = STANDARD_ERRORS / np.sqrt(growth.summary.loc["slope", "ess_bulk"])
    assert growth.converged
    assert growth.slope.mean == pytest.approx(expected_mean, abs=relative_error * expected_sd)
    assert growth.draws["slope"].std() == pytest.approx(expected_sd, rel=relative_error)


def test_each_childs_slope_is_recovered_and_an_uncertain_cell_counts_little():
    months = np.tile(np.arange(24.0, 30), 3)
    slopes = np.repeat([1.0, 2.0, 3.0], 6)
    cells = pd.DataFrame({"child": np.repeat(list("abc"), 6), "age_months": months, "mean": slopes * (months - 20)})
    cells["se"] = 0.1
    cells.loc[5, ["mean", "se"]] = (40, 30)
    growth = fit_growth(cells)
    assert [draws.mean() for draws in growth.child_slopes.values()] == pytest.approx([1, 2, 3], abs=0.1)
    line = growth.predict([26]).iloc[0]
    assert line["band_low"] < line["low"] < 12 < line["high"] < line["band_high"]


@pytest.mark.slow
def test_slopes_are_recovered_and_none_is_found_where_ages_are_permuted():
    """With 95% intervals, three or more misses in five have a probability of 0.001."""
    rng = np.random.default_rng(1)
    tables = [simulate_cells(0.02, 0.005, 6, rng) for _ in range(5)]
    slopes = [fit_growth(cells).slope for cells in tables]
    assert all(slope.low > 0 for slope in slopes)
    assert sum(not slope.low < 0.02 < slope.high for slope in slopes) < 3
    slopes = [fit_growth(cells.assign(age_months=rng.permutation(cells["age_months"]))).slope for cells in tables]
    assert sum(not slope.low < 0 < slope.high for slope in slopes) < 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"child": "a"}, "needs 2 children"),
        ({"age_months": 24}, "two values of age_months"),
        ({"mean": 1}, "the same value"),
        ({"se": np.nan}, "every cell needs"),
        ({"speaker": ["CHI", "MOT"] * 3}, "more than one speaker"),
    ],
)
def test_cells_that_cannot_show_a_slope_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        fit_growth(simulate_cells(0, 0, 2, np.random.default_rng(0)).assign(**columns))

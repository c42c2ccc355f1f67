import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal, stats

from ubpcfg.convergence import summarize_draws
from ubpcfg.errors import InputError


def draw_noise(chains=4, draws=1000):
    return np.random.default_rng(0).normal(size=(chains, draws))


def summarize_one(values, max_r_hat=1.01, min_ess=400):
    return summarize_draws({"x": values}, max_r_hat, min_ess).loc["x"]


def insert_gaps(values, where, filler=np.nan):
    values[where] = filler
    return values


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        (draw_noise(), "ok"),
        (draw_noise() > 0, "ok"),
        (draw_noise() * 1e-30, "ok"),
        (draw_noise() + [[0], [0], [0], [1]], "not converged"),
        (draw_noise() * [[1], [1], [1], [4]], "not converged"),
        ((draw_noise() > 0) * [[1], [1], [1], [0]], "not converged"),
        (draw_noise() + np.linspace(0, 2, 1000), "not converged"),
        (np.full((4, 100), 3), "constant"),
        (np.zeros((2, 4)), "constant"),
        (np.repeat([[0.3], [0.1 + 0.2]], 100, axis=1), "constant"),
        (np.repeat([[3], [3], [6]], 100, axis=1), "stuck"),
        (draw_noise(chains=1), "too short"),
        (np.ones((1, 100)), "too short"),
        (draw_noise(draws=3), "too short"),
        (np.empty((4, 0)), "too short"),
        (np.full((4, 100), np.nan), "too short"),
        (insert_gaps(draw_noise(), np.s_[0]), "too short"),
        (insert_gaps(draw_noise(), np.s_[0, 5]), "ok"),
        (insert_gaps(draw_noise(), np.s_[0, ::2]), "not converged"),
        (insert_gaps(draw_noise(), np.s_[0, ::2], -np.inf), "not converged"),
    ],
)
def test_verdicts(values, verdict):
    result = summarize_one(values)
    assert (result.verdict, result.passed) == (verdict, verdict in ("ok", "constant"))


def test_each_limit_can_fail_alone():
    result = summarize_one(draw_noise())
    assert summarize_one(draw_noise(), result.r_hat, result.ess_bulk).passed
    assert not summarize_one(draw_noise(), result.r_hat - 1e-6, result.ess_bulk).passed
    assert not summarize_one(draw_noise(), result.r_hat, result.ess_bulk + 1).passed


def test_r_hat_is_the_split_r_hat_of_normal_scores():
    values = np.exp(draw_noise() + [[0], [0], [1], [2]])
    halves = values.reshape(8, 500)
    scores = stats.norm.ppf((stats.rankdata(halves).reshape(8, 500) - 3 / 8) / (4000 + 1 / 4))
    within = scores.var(axis=1, ddof=1).mean()
    assert summarize_one(values).r_hat == pytest.approx(np.sqrt(499 / 500 + scores.mean(axis=1).var(ddof=1) / within))


def test_ess_and_mcse_match_an_autoregressive_process():
    replicates = signal.lfilter([1], [1, -0.5], draw_noise(80, 5000)).reshape(20, 4, 5000)
    table = summarize_draws({str(index): values for index, values in enumerate(replicates)})
    ess = 20_000 * (1 - 0.5) / (1 + 0.5)
    for column, expected in [("ess_bulk", ess), ("mcse", np.sqrt(1 / (1 - 0.5**2) / ess))]:
        assert abs(table[column].mean() - expected) < 4 * table[column].sem()


def test_moments_skip_nan_but_not_infinity():
    values = np.array([[1, 2, np.nan], [3, np.nan, np.nan]])
    assert summarize_one(values)[["mean", "sd"]].tolist() == [2, 1]
    assert summarize_one(insert_gaps(values, np.s_[0, 0], np.inf))["mean"] == np.inf


@pytest.mark.filterwarnings("error")
@given(
    arrays(float, st.tuples(st.integers(1, 3), st.integers(0, 12)), elements=st.sampled_from([0, 1, 2, np.nan, np.inf]))
)
def test_the_order_of_chains_never_matters(values):
    table = summarize_draws({"forward": values, "backward": values[::-1]}, 1.2, 5)
    assert table.verdict["forward"] == table.verdict["backward"]
    assert table.r_hat["forward"] == pytest.approx(table.r_hat["backward"], nan_ok=True)


def test_no_quantities_give_an_empty_table():
    table = summarize_draws({})
    assert table.empty
    assert list(table) == ["mean", "sd", "r_hat", "ess_bulk", "ess_tail", "mcse", "verdict", "passed"]


def test_a_flat_array_is_refused():
    with pytest.raises(InputError, match=r"x must have shape \(chain, draw\)"):
        summarize_one(np.zeros(10))


@pytest.mark.slow
def test_a_fresh_process_prints_nothing():
    script = "import ubpcfg.convergence as c; c.summarize_draws({'a': [[1, 2, 3, 4]], 'b': [[0, 1, 0, 1]] * 5})"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout + result.stderr == ""


@pytest.mark.parametrize(
    "values",
    [
        draw_noise() + [[0], [0], [3], [3]],
        draw_noise(chains=2) + [[0], [30]],
        draw_noise() + [[0], [0], [0], [0.4]],
        np.repeat([[3], [3], [6]], 100, axis=1),
    ],
)
def test_chains_that_disagree_have_at_least_the_standard_error_of_their_means(values):
    result = summarize_one(values)
    assert not result.passed
    assert result.mcse >= stats.sem(values.mean(axis=1)) * (1 - 1e-12)


def test_one_chain_has_no_standard_error():
    assert np.isnan(summarize_one(draw_noise(chains=1)).mcse)

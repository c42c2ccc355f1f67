"""ArviZ's own functions on a run file as it is."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest

import ubpcfg
from tests.run.runs import short_fit


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """With one category, two of the quantities are constant."""
    path = tmp_path_factory.mktemp("arviz") / "run.nc"
    short_fit(output=path, max_categories=1, draws=40)
    return path


def test_the_figures_are_those_of_az_summary(path):
    run = ubpcfg.load(path)
    actual = run.diagnose().quantities.query("verdict != 'constant'").rename(columns={"mcse": "mcse_mean"})
    expected = az.summary(az.from_netcdf(path), round_to="none").loc[actual.index]
    columns = ["mean", "sd", "r_hat", "ess_bulk", "ess_tail"]
    np.testing.assert_allclose(actual[columns], expected[columns])
    intervals = az.summary(az.from_netcdf(path), kind="stats", ci_prob=0.95, round_to="none")
    np.testing.assert_allclose(run.summary()[["low", "high"]], intervals[["eti95_lb", "eti95_ub"]])


def test_the_groups_hold_the_runs_data_and_scores(path):
    run = ubpcfg.load(path)
    data = az.from_netcdf(path)
    assert data.observed_data["word_count"].values.tolist() == list(map(len, run.train.sentences))
    assert data.posterior_predictive["word_count"].shape == (2, 30, len(run.train))
    assert data.sample_stats["lp"].equals(data.posterior["log_joint"])
    expected = run.grammar(1, 7).log_prob(run.test.sentences)
    np.testing.assert_allclose(data.held_out["log_prob"][1, 7], expected, rtol=1e-6)
    np.testing.assert_array_equal(run.test_log_prob, data.held_out["log_prob"])
    with pytest.raises(TypeError, match="log likelihood not found"):
        az.loo(data)


@pytest.mark.slow
@pytest.mark.parametrize("plot", ["plot_trace", "plot_rank", "plot_ppc_rootogram"])
def test_arviz_plots_the_file(path, plot):
    plt.switch_backend("agg")
    getattr(az, plot)(az.from_netcdf(path))
    assert any(ax.has_data() for ax in plt.gcf().axes)
    plt.close("all")

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from tests.run.runs import short_fit
from ubpcfg import InputError
from ubpcfg.diagnostics.agreement import compute_sign_traces, find_frequent_signs
from ubpcfg.diagnostics.plots import compute_rank_shares
from ubpcfg.diagnostics.predictive import compute_statistics
from ubpcfg.model.draw import EMPTY
from ubpcfg.storage.draw_store import DrawStore, pack_draw


def replace_draws(run, chains):
    return replace(
        run,
        store=DrawStore.create_empty(run.draw(), len(chains)).append_draws([map(pack_draw, draws) for draws in chains]),
    )


def test_constant_and_stuck_quantities_get_different_verdicts(run):
    quantities = {"same": np.full((2, 12), 3), "apart": np.repeat([[3], [6]], 12, 1)}
    diagnosis = replace(run, quantities=quantities).diagnose()
    assert diagnosis.quantities["verdict"].to_dict() == {"same": "constant", "apart": "stuck"}
    assert diagnosis.verdict.failed == ("apart",)
    assert json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))["quantities"]["apart"]["r_hat"] is None


def test_thresholds_are_options(run):
    assert run.diagnose().verdict == run.verdict
    assert run.diagnose(max_r_hat=100, min_ess=0).converged
    with pytest.raises(InputError, match="above 1"):
        run.diagnose(max_r_hat=float("nan"))


@pytest.mark.slow
def test_acceptance_counts_cover_the_sweeps_after_the_warm_up():
    short, long = (short_fit(warmup=warmup, draws=50).diagnose().moves for warmup in (0, 1000))
    assert long.loc["resample_trees", "proposed"] == pytest.approx(short.loc["resample_trees", "proposed"], rel=0.3)
    assert (long["accepted"] <= long["proposed"]).all()


def test_sign_quantities_match_their_definitions_under_any_labels(run):
    signs = find_frequent_signs(run, 8)
    traces = compute_sign_traces(run, signs)
    for position, draw in zip(run.positions(), run.draws(), strict=True):
        slots = draw.category[draw.category > 0]
        for column, sign in enumerate(signs):
            own = draw.category[(draw.sign == sign) & (draw.category > 0)]
            assert traces["uses"][position][column] == np.sum(draw.sign == sign)
            assert traces["company"][position][column] == pytest.approx(
                np.mean(own[:, None] == slots) if len(own) else 0
            )
    labels = np.append(0, np.random.default_rng(0).permutation(299) + 1).astype(np.int16)
    draws = [[run.draw(chain, number) for number in range(12)] for chain in range(2)]
    relabelled = replace_draws(run, [[d._replace(category=labels[d.category]) for d in chain] for chain in draws])
    np.testing.assert_allclose(compute_sign_traces(relabelled, signs)["company"], traces["company"])


def test_the_sign_that_the_chains_disagree_about_comes_first(run):
    draw = run.draw()
    (sign, uses), *_ = Counter(draw.sign[draw.sign != EMPTY].tolist()).most_common()
    other = np.setdiff1d(np.arange(len(run.problem.inventory)), draw.sign)[0]
    changed = draw._replace(sign=np.where(draw.sign == sign, other, draw.sign).astype(np.int32))
    table = replace_draws(run, [[draw] * 12, [changed] * 12]).diagnose().signs
    failed = table[~table["passed"]]
    assert set(failed["sign"]) == {run.problem.inventory.text(number) for number in (sign, other)}
    assert list(failed.index) == list(range(len(failed))) and set(failed["verdict"]) == {"stuck"}
    assert failed.query("quantity == 'uses'")[["lowest_chain", "highest_chain"]].values.tolist() == [[0, uses]] * 2


def test_words_stay_text_in_a_page():
    run = short_fit(["<i> a", "<i> b", "a", "b <i>", "<i>"] * 3, None)
    assert "&lt;i&gt;" in run.diagnose()._repr_html_() and "<i>" not in run.diagnose()._repr_html_()


def test_rank_histograms():
    np.testing.assert_allclose(compute_rank_shares(np.array([[1, 2, 3, 4], [5, 6, 7, np.nan]]), 2), [[1, 0], [0, 1]])
    np.testing.assert_allclose(compute_rank_shares(np.array([[3, 3, 3, 4], [4, 3, 3, 3]]), 5), 0.2)
    np.testing.assert_allclose(compute_rank_shares(np.full((2, 6), 3), 4), 0.25)


def test_plots_draw_on_the_axes_given(run):
    diagnosis, (left, right) = run.diagnose(), Figure().subplots(1, 2)
    assert diagnosis.plot_trace("signs", left) is left and diagnosis.plot_rank("signs", right) is right
    np.testing.assert_array_equal([line.get_ydata() for line in left.lines], run.posterior["signs"])
    assert len(right.patches) == 2
    figure = Figure()
    assert diagnosis.plot(figure).shape == (9, 2) and "NOT CONVERGED" in figure.get_suptitle()
    with pytest.raises(InputError, match="choose from signs"):
        diagnosis.plot_trace("sign")


def test_predictive_statistics_by_hand():
    values = compute_statistics([tuple(line) for line in ["ab", "a", "ab", "cdefghi"]])
    assert values["length", "mean words"] == 3
    assert [values["length", f"share of {n}"] for n in (1, 2, 3, "6 or more")] == [0.25, 0.5, 0, 0.25]
    assert [values["vocabulary", f"word types in {n} utterances"] for n in (2, 4)] == [2, 9]
    assert values["new utterances", "share not said before"] == 0.75


def test_predictive_checks_pass_what_the_model_can_fit_and_flag_what_it_cannot():
    """The model knows no order, so it cannot see that the second half brings new words."""
    lines = [word for words in ("abcde", "vwxyz") for word in words * 20]
    table = short_fit(lines, None).predictive_checks().droplevel("check")
    assert table.loc["mean words", ["observed", "mean", "p_value"]].tolist() == [1, 1, 0.5]
    assert table.loc["word types in 100 utterances", ["observed", "p_value"]].tolist() == [5, 1]
    probability = 1 - 0.9**20  # that a given word is among 20 utterances
    error = np.sqrt(10 * probability * (1 - probability) / 24)
    assert table.loc["word types in 20 utterances", "mean"] == pytest.approx(10 * probability, abs=4 * error)

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import special, stats

import ubpcfg
from tests.study.studies import MARKUP, Page
from ubpcfg import InputError
from ubpcfg.baselines.ngram import choose_ngram
from ubpcfg.cli import main
from ubpcfg.comparison.ranking import Comparison, Entry
from ubpcfg.storage.verdict import Verdict


@pytest.fixture
def runs(results):
    return lambda *names: [str(results.folder / "runs" / f"{name}.nc") for name in names]


def fit_briefly(train, test=None):
    return ubpcfg.fit(train, test, chains=1, warmup=0, draws=2, jobs=1, progress=False)


def test_models_are_ranked_on_what_all_can_score():
    narrow, broad = np.array([-2, -4, -9, -math.inf]), np.array([-3, -4.5, -5, -50])
    table = Comparison({"narrow": Entry(narrow), "broad": Entry(broad)}, [("a", "b")] * 3 + [("c",) * 9]).table
    assert table["model"].tolist() == ["broad", "narrow"]
    assert table["scores"].tolist() == [1, 0.75]
    assert table["perplexity"].tolist() == pytest.approx([math.exp(12.5 / 6), math.exp(15 / 6)])
    assert table["difference"].tolist() == [0, -2.5]
    assert table["difference"][1] / table["se"][1] == pytest.approx(stats.ttest_rel(narrow[:3], broad[:3]).statistic)
    with pytest.raises(InputError, match="can be scored by every model"):
        Comparison({"a": Entry(narrow[3:]), "b": Entry(broad[3:])}, [("a", "b")])


@pytest.mark.slow
def test_the_command_gives_predictive_scores_and_a_plot(runs, tmp_path):
    (path,) = runs("young.paper")
    result = CliRunner().invoke(main, ["compare", path, "--baselines", "ngram", "--json", "--plot", tmp_path / "a.pdf"])
    models = {row["model"]: row for row in json.loads(result.stdout)["models"]}
    run = ubpcfg.load(path)
    predictive = run.evaluate().predictive
    ngram = choose_ngram(run.train.sentences).log_prob(run.test.sentences, given_two_or_more=True)
    assert models[path]["perplexity"] == pytest.approx(predictive.perplexity)
    assert models["n-gram"]["log_prob"] == pytest.approx(ngram[np.isfinite(predictive.log_prob)].sum())
    assert (models[path]["converged"], models["n-gram"]["converged"]) == (False, None)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_runs_of_other_tokens_or_test_data_are_refused():
    train = ["a b", "a c", "d b"]
    one = fit_briefly(train, ["a b"])
    with pytest.raises(InputError, match='fitted to different utterances.*"a b"'):
        ubpcfg.compare([one, fit_briefly([*train, "a b"], ["a b"])])
    with pytest.raises(InputError, match="different test data"):
        ubpcfg.compare([one, fit_briefly(train, ["a c"])])
    with pytest.raises(InputError, match="no test set"):
        ubpcfg.compare([one, fit_briefly(train)])
    with pytest.raises(InputError, match="no baseline 'chunks' for the task 'prediction'"):
        ubpcfg.compare(one, baselines="chunks")
    with pytest.raises(InputError, match="nothing to compare"):
        ubpcfg.compare(one, baselines="none")
    comparison = ubpcfg.compare([one, fit_briefly(train)], iter(["d b", "d b", "a"]), baselines=())
    assert comparison.table["model"].tolist() == ["paper", "paper (2)"] and len(comparison.common) == 1


@pytest.mark.slow
def test_training_transcripts_are_refused_as_test_data(runs, transcripts):
    with pytest.raises(InputError, match="both the training and the test"):
        ubpcfg.compare(runs("young.paper"), ubpcfg.read(transcripts / "Sim"))


@pytest.mark.slow
def test_the_page_of_a_run_keeps_markup_as_text(runs, tmp_path):
    arguments = ["report", *runs("odd.paper"), "-o", str(tmp_path / "a.html"), "--cite", "<i>Someone</i>"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    page = Page((tmp_path / "a.html").read_text())
    assert MARKUP in page.text and "<i>Someone</i>" in page.text and "NOT CONVERGED" in page.text
    assert not page.tags & {"script", "i", "link"}
    assert f"{ubpcfg.load(*runs('odd.paper')).evaluate().perplexity.mean:.1f}" in page.text
    assert "the file exists" in CliRunner().invoke(main, arguments).stderr
    assert "the run itself" in CliRunner().invoke(main, [*arguments[:3], arguments[1], "--overwrite"]).stderr


@pytest.mark.parametrize(("test", "text"), [(None, "no test set"), (["x y"], "0.0%")])
def test_a_page_without_anything_to_score(test, text, monkeypatch):
    monkeypatch.setattr("ubpcfg.presentation.style.render_figure", lambda *_, **__: b"")
    assert text in Page(ubpcfg.report(fit_briefly(["a b", "a c"], test))).text


def test_chains_that_disagree_widen_the_standard_error():
    chain_log_prob = np.array([[-1.0, -2, -3], [-11, -12, -13], [-2, -2, -5]])
    log_prob = special.logsumexp(chain_log_prob, axis=0) - math.log(3)
    baseline = Entry(np.array([-2.0, -4, -4]))
    errors = {}
    for failed in ((), ("signs",)):
        entry = Entry(log_prob, verdict=Verdict(failed, 1.01, 400), chain_log_prob=chain_log_prob)
        errors[failed] = Comparison({"run": entry, "baseline": baseline}, [("a", "b")] * 3).pairs()["se"][0]
    assert errors[()] == pytest.approx(3 * stats.sem(log_prob - baseline.log_prob))
    assert errors["signs",] == pytest.approx(math.hypot(errors[()], stats.sem(chain_log_prob.sum(axis=1))))


def test_a_comparison_has_each_runs_verdict_and_no_error_for_one_chain():
    run = fit_briefly(["a b", "a c", "d b"], ["a b", "d c", "a c"])
    comparison = ubpcfg.compare({"short": run}, baselines="ngram")
    assert str(run.verdict).startswith("NOT CONVERGED") and str(run.verdict) in str(comparison).splitlines()
    assert "NOT CONVERGED" in comparison._repr_html_()
    assert "signs" in comparison.to_frame().set_index("model").loc["short", "not_converged"]
    content = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    assert content["converged"] is False and [pair["se"] for pair in content["pairs"]] == [None, None]


@pytest.mark.slow
def test_the_page_of_a_run_has_the_rivals_and_on_request_order_and_gold(runs, transcripts, tmp_path, monkeypatch):
    monkeypatch.setattr("ubpcfg.presentation.style.render_figure", lambda *_, **__: b"")
    run = ubpcfg.load(*runs("odd.paper"))
    text = Page(ubpcfg.report(run)).text
    assert "modified Kneser-Ney" in text and "--order" in text and "Gold trees" not in text
    assert "Production by the Chunk-Based Learner" in text and "Traced when reversed" in text
    options = ["--order", "--gold", str(transcripts / "trees/odd.trees"), "--baselines", "traceback"]
    assert CliRunner().invoke(main, ["report", *runs("odd.paper"), "-o", tmp_path / "a.html", *options]).exit_code == 0
    text = Page((tmp_path / "a.html").read_text()).text
    accuracy = ubpcfg.compare(run, task="order", baselines="none").table["accuracy"][0]
    assert f"this run †{accuracy:.1%}" in text and "right-branching †" in text and "Kneser-Ney" not in text
    with pytest.raises(InputError, match="--gold"):
        ubpcfg.report(run, child="Ada")


@pytest.mark.slow
def test_workers_do_not_change_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr("ubpcfg.reporting.run_page.MIN_BACKGROUND_DRAWS", 1)
    run = fit_briefly(["want juice", "want milk", "more milk"] * 2, ["more juice", "want more milk"])
    run.save(tmp_path / "run.nc")
    options = {"title": "A run", "baselines": "none"}
    assert ubpcfg.report(tmp_path / "run.nc", jobs=2, **options) == ubpcfg.report(run, **options)

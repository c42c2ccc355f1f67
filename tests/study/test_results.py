"""A study's numbers, each beside the same number reached another way."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ubpcfg
from tests.study.studies import MARKUP, Page
from ubpcfg.baselines.abstract import choose_abstract
from ubpcfg.reporting import rivals
from ubpcfg.studies.figures import FIGURES, draw_experiment2
from ubpcfg.studies.scoring import ScoredFit, summarize_sampling
from ubpcfg.studies.sections import list_alerts
from ubpcfg.studies.tables import TABLE_NAMES

pytestmark = pytest.mark.slow  # the shared study takes long


def load_run(results, name):
    return ubpcfg.load(results.folder / "runs" / f"{name}.nc")


def get_row(results, table, **where):
    rows = results.tables[table]
    (found,) = rows[(rows[list(where)] == pd.Series(where)).all(axis=1)].to_dict("records")
    return found


def test_every_output_is_written(results):
    files = {path.relative_to(results.folder).as_posix() for path in results.folder.rglob("*")}
    assert {f"tables/{name}.csv" for name in TABLE_NAMES} <= files
    assert {f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")} <= files
    saved = json.loads((results.folder / "results.json").read_text(), parse_constant=pytest.fail)
    assert saved["coverage"] == results.coverage and saved["converged"] is False
    assert MARKUP not in json.dumps(saved)
    assert pd.read_csv(results.folder / "tables/experiment2.csv")["mean"].tolist() == pytest.approx(
        results.tables["experiment2"]["mean"].tolist(), nan_ok=True
    )


def test_every_grammar_on_every_test_set_is_as_evaluate_gives(results):
    runs = {name: load_run(results, f"{name}.paper") for name in ("young", "old", "odd")}
    for grammar, run in runs.items():
        for test, other in runs.items():
            expected = run.evaluate(other.test)
            assert results.coverage[grammar][test] == pytest.approx(expected.coverage.mean)
            found = get_row(results, "experiment2", sample=grammar, variant="paper", test=test, measure="perplexity")
            assert (found["mean"], found["low"], found["high"]) == pytest.approx(expected.perplexity, nan_ok=True)
    assert results.coverage["young"]["old"] < results.coverage["old"]["young"]


def test_the_heat_map_has_grammars_in_columns(results):
    shown = draw_experiment2(results.tables["experiment2"]).axes[0].images[0].get_array()
    assert shown[1, 0] == results.coverage["young"]["old"]


def test_supports_and_outcomes(results):
    run = load_run(results, "old.by-sign")
    assert (run.settings.children, run.shape) == ("sign", (1, 6))
    for support in ("rules", "candidates"):
        found = get_row(results, "experiment1", sample="old", variant="by-sign", measure=f"coverage_{support}")
        assert found["mean"] == pytest.approx(run.evaluate(support=support).coverage.mean)
    assert results.tables["inserts"].groupby(["sample", "variant"])["share"].sum().tolist() == pytest.approx([1] * 6)


def test_the_abstract_pcfg_is_scored_on_the_utterances_that_each_draw_parses(results):
    run = load_run(results, "young.paper")
    sentences = run.test.sentences
    abstract_log_prob = (
        choose_abstract(run.train.sentences, by_draw=True).log_prob(sentences).reshape(-1, len(sentences))
    )
    lengths, values = np.array(list(map(len, sentences))), []
    for position, group in zip(run.positions(), np.split(abstract_log_prob, 10), strict=True):
        parsed = np.isfinite(run.grammar(*position).log_prob(sentences))
        values += list(np.exp(-group[:, parsed].sum(1) / lengths[parsed].sum()))
    same, whole = (
        get_row(results, "perplexity", sample="young", variant="paper", model=f"abstract, {kind}")
        for kind in ("same", "all")
    )
    assert same["mean"] == pytest.approx(np.mean(values))
    assert same["mean"] != pytest.approx(whole["mean"])


def test_replacing_classes_keeps_every_utterance(results):
    plain, replaced = load_run(results, "old.paper"), load_run(results, "old.paper.noun+propn+verb")
    assert replaced.test.sentences == plain.test.replace_classes("noun propn verb").sentences
    assert len(set(replaced.test.sentences)) < len(replaced.test) == len(plain.test)
    assert len(replaced.train) == len(plain.train)
    means = [
        get_row(results, "experiment3", condition=condition, measure=measure)["mean"]
        for condition, measure in [("none", "coverage"), ("noun+propn", "gain"), ("noun+propn+verb", "gain")]
    ]
    assert sum(means) == pytest.approx(replaced.evaluate().coverage.mean)
    assert not results.tables["experiment3"]["measure"].str.contains("perplexity").any()


def test_each_transcript_is_held_out_once_and_whole(results, transcripts):
    whole = ubpcfg.read(transcripts / "Sim", age="2;8-2;11").transcripts
    folds = [load_run(results, f"old.paper.fold-{number}") for number in (1, 2, 3)]
    tested = [transcript for fold in folds for transcript in fold.test.transcripts]
    assert [t.sentences for t in tested] == [ubpcfg.Corpus([t]).test_sentences for t in whole]
    for fold in folds:
        held = {transcript.name for transcript in fold.test.transcripts}
        assert fold.train.sentences == [words for t in whole if t.name not in held for words in t.sentences]
    values = [fold.evaluate().perplexity.mean for fold in folds]
    found = get_row(results, "cross_validation", measure="perplexity")
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_windows_are_equal_in_size_and_tested_on_what_follows(results, transcripts):
    whole = ubpcfg.read(transcripts / "Sim")
    for number, cut in ((1, 240), (3, 1320)):
        run = load_run(results, f"sim.paper.window-{number}")
        assert run.train.sentences == whole.sentences[cut - 200 : cut]
        assert run.test.sentences == whole.slice(cut, cut + 100).test_sentences
    months = results.tables["development"]["months"].unique()
    assert months[1] == pytest.approx((months[0] + months[2]) / 2, abs=0.3)


def test_curves_and_grids(results):
    main = load_run(results, "young.paper")
    assert results.tables["learning_curves"]["utterances"].unique().tolist() == [100, len(main.train)]
    assert load_run(results, "young.paper.size-100").train.sentences == main.train.sentences[-100:]
    point = load_run(results, "young.paper.concentration=10")
    assert point.settings.concentration == 10
    assert get_row(results, "grid", concentration=10, measure="signs")["mean"] == point.quantities["signs"].mean()
    points = results.tables["grid"].drop_duplicates("condition")
    assert points["learn"].tolist() == [True, False, False]
    np.testing.assert_array_equal(points["concentration"], [np.nan, 10, 100])  # the main fit has no fixed value


def test_the_ranking_is_that_of_compare(results):
    runs = {name: load_run(results, f"young.{name}") for name in ("paper", "by-sign")}
    ranking = results.tables["ranking"].query("sample == 'young'")
    expected = ubpcfg.compare(runs).table
    assert ranking["model"].tolist() == expected["model"].tolist()
    assert ranking["se"].tolist() == pytest.approx(expected["se"].tolist(), nan_ok=True)


def test_the_report_stands_alone_and_keeps_markup_as_text(results):
    page = Page((results.folder / "report.html").read_text())
    assert MARKUP in page.text and "<b>Costs $5^$</b>" in page.text and "{{7*7}}" in page.text
    assert not page.tags & {"script", "b", "link"}
    assert all(address.startswith(("#", "data:image/png")) for address in page.addresses)
    for fact in ("Someone (2020).", "MacWhinney", "not the annotation that the paper used", "6 of the 6 main fits"):
        assert fact in page.text


def test_a_formula_stays_text_in_a_spreadsheet(results):
    cells = [
        cell
        for path in results.folder.glob("tables/*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    ]
    assert "'=1+1 ball" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]


def test_a_fit_with_one_chain_has_no_intervals(results):
    for name in ("experiment1", "experiment2", "perplexity"):
        table = results.tables[name].query("variant == 'by-sign'")
        measure = table["measure" if "measure" in table else "model"]
        sampled = table[~measure.isin(["ceiling", "repeats", "ngram_perplexity", "abstract, all"])]
        assert len(sampled) and sampled[["low", "high", "wide_low", "wide_high"]].isna().all(axis=None)
    assert get_row(results, "experiment1", sample="old", variant="paper", measure="coverage")["wide_low"] > 0
    assert results.tables["differences"].query("model == 'by-sign'")["se"].isna().all()


def test_the_order_task_is_that_of_compare(results):
    runs = {name: load_run(results, f"young.{name}") for name in ("paper", "by-sign")}
    expected = ubpcfg.compare(runs, task="order").table
    found = results.tables["order"].query("sample == 'young'")
    assert {"traceback", "Chunk-Based Learner", "modified Kneser-Ney"} < set(found["model"])
    assert found[["model", "accuracy"]].to_numpy().tolist() == expected[["model", "accuracy"]].to_numpy().tolist()


def test_the_rival_accounts_are_those_of_their_commands(results, transcripts):
    train, test = ubpcfg.read(transcripts / "Sim", age="2;8-2;11").hold_out(0.2)
    for slots in ("free", "pos"):
        found = get_row(results, "traceback", sample="old", slots=slots, measure="traced when reversed")
        assert (found["share"], found["se"]) == ubpcfg.trace_back(train, test, slots=slots).reversed_coverage
    found = get_row(results, "chunk_scores", sample="old", phase="held out", subset="all")
    assert found["accuracy"] == ubpcfg.learn_chunks(train, test=test).held_out_accuracy.mean
    assert results.tables["traceback"].query("sample == 'odd'")["slots"].unique().tolist() == ["free"]


def test_gold_scores_are_those_of_validate(results, transcripts):
    expected = ubpcfg.validate(load_run(results, "odd.paper"), transcripts / "trees/odd.trees").to_dict()
    for parser in ("model", "right_branching"):
        found = get_row(results, "gold_brackets", sample="odd", variant="paper", parser=parser, whole_utterance=True)
        assert found["f1"] == pytest.approx(expected[parser]["with_whole_utterance"]["f1"])
    assert any(remark.startswith("young.paper is not validated") for remark in results.remarks)


def test_every_table_of_a_fit_marks_it_as_not_converged(results):
    independent_of_fits = {"samples", "exclusions", "diagnostics", *rivals.TABLE_NAMES}
    for name in results.tables.keys() - independent_of_fits:
        assert results.tables[name]["converged"].eq(False).any(), name
    assert list(results.to_dict()["not_converged"]) == results.tables["fits"]["fit"].tolist()
    assert "NOT CONVERGED" in str(results)


def test_a_measure_that_fails_is_marked_although_its_fit_converged(results, monkeypatch):
    run = load_run(results, "young.paper")
    monkeypatch.setattr(ubpcfg.Run, "failed", ())
    monkeypatch.setattr(ubpcfg.Run, "converged", True)
    by_draw = {"reversed": np.repeat([0.2, 0.6], run.shape[1]), "scrambled": np.full(2 * run.shape[1], 0.5)}
    summary, diagnostics = summarize_sampling(run, by_draw)
    assert diagnostics["verdict"][["reversed", "scrambled"]].tolist() == ["stuck", "constant"]
    scored = ScoredFit(*[None] * len(ScoredFit._fields))._replace(sampling_summary=summary, entry=run)
    assert [scored.has_converged(name) for name in by_draw] == [False, True]
    (alert,) = list_alerts({"fits": pd.DataFrame([summary | {"analysis": "grid"}])}, quick=False)
    assert alert.text.startswith("NOT CONVERGED") and "1 measure of fits" in alert.text

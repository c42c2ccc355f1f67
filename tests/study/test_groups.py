"""Groups of children: their cells, their results, and running them anywhere."""

import json
import logging
import shutil

import pandas as pd
import pytest

import ubpcfg
from tests.run.runs import assert_same_run
from tests.study.studies import SHORT, SMALL, Page
from ubpcfg import InputError
from ubpcfg.presentation import style
from ubpcfg.simulated.group import write_group
from ubpcfg.studies import running, storage
from ubpcfg.studies.groups import tasks
from ubpcfg.studies.groups.measures import CellMeasure
from ubpcfg.studies.groups.tables import compute_standard_error
from ubpcfg.studies.study import prepare_study

AGES = 'ages = ["2;0-2;5", "2;6-2;11"]'
GROUP = f"""
{SHORT}
[groups.sim]
path = "Sim"
speakers = ["MOT", "CHI"]
{AGES}
words = 300
splits = 2
fit_words = 200
growth = ["category_gain", "coverage"]
frames = ["det0|det1|det2|det3|det4 _", "det5|det6|det7|det8|det9 _"]
"""


@pytest.fixture(scope="module")
def group_data(tmp_path_factory):
    """Child03 has one transcript before 2;6, with too little speech, and none later."""
    directory = tmp_path_factory.mktemp("groups")
    write_group(directory / "Sim", 3, utterances=80)
    for path in sorted((directory / "Sim/Child03").iterdir())[1:]:
        path.unlink()
    (directory / "Sim/notes").mkdir()
    return directory


@pytest.fixture(scope="module")
def group_results(group_data):
    (group_data / "study.toml").write_text(GROUP)
    return ubpcfg.study(group_data / "study.toml", group_data / "out", jobs=1, progress=False)


def test_cells_are_matched_and_small_ones_are_named(write, group_data, caplog):
    plan = prepare_study(write(GROUP), group_data).groups
    assert len(plan.fits) == 8 and {cell.child for cell in plan.left_out} == {"Child03"}
    assert "left out Child03, CHI, 2;6-2;11: no speech" in caplog.text and "of 300 training words" in caplog.text
    assert all(cell.is_child == (cell.speaker == "CHI") for cell in plan.fits)
    assert all(195 < fit.train.n_words <= 200 for fit in plan.fits.values())
    splits = [split for cell_tasks in plan.tasks.values() for split in cell_tasks[1].arguments[1]]
    assert len({tuple(sorted(len(token.words) for token in split.train)) for split in splits}) == 1


def test_a_zip_gives_the_same_cells(write, group_data, tmp_path):
    shutil.make_archive(tmp_path / "Sim", "zip", group_data, "Sim")
    plans = [prepare_study(write(GROUP), directory).groups for directory in (group_data, tmp_path)]
    first, second = ([task.file_name for each in plan.tasks.values() for task in each] for plan in plans)
    assert first == second


def test_a_band_of_mlu_holds_the_same_transcripts_for_all_speakers(write, group_data):
    plan = prepare_study(write(GROUP.replace(AGES, 'mlu = ["-3.05", "3.05-"]')), group_data).groups
    assert {cell.band for cell in plan.fits} == {"0-3.05", "3.05-"}
    for cell in plan.fits:
        child_rows = cell.child_corpus.summary()
        assert ((child_rows["mlu"] >= 3.05) == (cell.band == "3.05-")).all()
        assert cell.corpus.summary()["transcript"].equals(child_rows["transcript"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2;0-2;5", "2;0-2;6", "overlap"),
        (AGES, 'mlu = ["1-2.5", "2-3"]', "overlap"),
        (AGES, "mlu = [1.5, 2]", "FROM-TO"),
        (AGES, "", "give either ages"),
        ('"MOT", "CHI"', '"MOT"', "the target child"),
        ('"MOT"', '"MUM"', "no transcript has the speaker MUM"),
        ('"MOT"', '"chi"', "CHI is given twice"),
        ("words = 300", "words = 30000", "no child's cell has enough speech"),
        ("splits = 2", 'children = ["Ada"]', "no child 'Ada'"),
        ('"coverage"', '"height"', "choose measures from"),
        ("det5|", "det0|", "match the same words"),
        ("[groups.sim]", "[grid]\nconcentration = 1\n[groups.sim]", "samples is missing"),
    ],
)
def test_a_wrong_group_gets_one_message(write, group_data, old, new, message):
    with pytest.raises(InputError, match=message):
        prepare_study(write(GROUP.replace(old, new)), group_data)


@pytest.mark.slow
def test_the_results_are_tidy_and_mark_what_has_not_converged(group_results):
    measures = pd.read_csv(group_results.folder / "tables/cell_measures.csv")
    assert measures[["child", "speaker", "age_months", "mlu", "words", "mean"]].notna().all(axis=None)
    assert {"category_gain", "order_gain", "overlap", "inserts", "mlu_morphemes"} < set(measures["measure"])
    assert not measures.query("measure == 'coverage'")["converged"].any()
    content = json.loads((group_results.folder / "results.json").read_text())
    gain, coverage = (content["growth"]["sim"][name]["slope"] for name in ("category_gain", "coverage"))
    assert gain["low"] < gain["mean"] < gain["high"] and gain["converged"]
    assert not coverage["converged"] and not content["converged"] and "input_frames" not in content["tables"]
    expected = ubpcfg.fit_growth(group_results.tables["cell_measures"].query("is_child and measure == 'category_gain'"))
    assert gain["mean"] == expected.slope.mean
    text = Page((group_results.folder / "report.html").read_text()).text
    assert "8 of the 8 cells' fits" in text and "Child03 CHI 2;6-2;11" in text and "best + input" in text
    assert len(list((group_results.folder / "figures").iterdir())) == 4


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_results(group_results, group_data, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    plan = prepare_study(group_data / "study.toml").groups
    cells = list(plan.tasks)[1:2]  # a child, who has every kind of task
    selected = {cell: plan.tasks[cell] for cell in cells}
    local_directory = group_results.folder / "runs"
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "_complete_task", None)  # all results are there already
        expected = tasks.run_tasks(selected, local_directory, 1, None)

    complete_task = tasks._complete_task
    closed_workers = []

    def close_worker_once(task, directory):
        if not closed_workers:
            closed_workers.append(distributed.get_worker())
            closed_workers[0].loop.add_callback(closed_workers[0].close, executor_wait=False)
        complete_task(task, directory)

    monkeypatch.setattr(tasks, "_complete_task", close_worker_once)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=2, processes=False, silence_logs=logging.CRITICAL, **options) as cluster:
        actual = tasks.run_tasks(selected, tmp_path, 1, cluster.scheduler_address)
        assert len(cluster.scheduler.workers) == 1
    for cell in cells:
        for results in (actual, expected):
            del results[cell][0]["run_digest"]
        assert actual[cell] == expected[cell]
        paths = (storage.get_run_path(plan.fits[cell], directory) for directory in (tmp_path, local_directory))
        assert_same_run(*map(ubpcfg.load, paths))


def test_a_share_at_its_bound_is_not_taken_for_certain():
    assert compute_standard_error("ceiling", CellMeasure(300, 1, 1, 1), 96) == pytest.approx(0.014, abs=0.001)
    assert compute_standard_error("ceiling", CellMeasure(300, 0.5, 0.402, 0.598), 96) == pytest.approx(0.05, abs=0.001)


def test_identical_fits_run_once(write, transcripts, tmp_path, monkeypatch):
    fits = prepare_study(write(f"{SMALL}\n[learning_curves]\nsizes = [100]\n{SHORT}"), transcripts).fits
    complete_fit = storage.complete_fit
    names = []

    def record_fit(fit, *arguments, **options):
        names.append(fit.name)
        complete_fit(fit, *arguments, **options)

    monkeypatch.setattr(storage, "complete_fit", record_fit)
    running.run_fits(fits, tmp_path, 1, None, progress=False)
    assert len(fits) == 3 and names == [fit.name for fit in fits[:2]]
    assert all(storage.is_finished(fit, tmp_path) for fit in fits)


def test_twelve_series_differ_in_colour_and_marker():
    styles = pd.DataFrame(map(style.choose_series_style, range(144)))
    assert styles.head(12).nunique().tolist() == [12, 12] and not styles.duplicated().any()


def test_characters_that_the_font_lacks_give_one_message(caplog, recwarn):
    with style.use_style():
        for name in ("小明", "आशा"):
            figure = style.create_figure(1)
            figure.suptitle(name)
            style.render_figure(figure, dpi=30)
    assert len(caplog.records) == 1 and "小" in caplog.text and "आ" in caplog.text and not recwarn

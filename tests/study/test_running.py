"""Reusing runs, continuing after an interruption, and giving the same results anywhere."""

import json
import logging

import pytest
from click.testing import CliRunner

import ubpcfg
from tests.run.runs import assert_same_run
from tests.study.studies import SAMPLE, SHORT, SMALL
from ubpcfg import InputError
from ubpcfg.cli import main
from ubpcfg.fitting import worker
from ubpcfg.presentation import style
from ubpcfg.studies import figures, running, storage
from ubpcfg.studies.study import prepare_study

FOLDS = f"{SMALL}\n[cross_validation]\nfolds = 2\n{SHORT}"


@pytest.fixture
def fit_all(write, transcripts, tmp_path):
    """Do a study's fits, and give the path of the first."""

    def fit_all(text, directory="runs", jobs=1, scheduler=None):
        (tmp_path / directory).mkdir(exist_ok=True)
        fits = prepare_study(write(text), transcripts).fits
        running.run_fits(fits, tmp_path / directory, jobs, scheduler, progress=False)
        return storage.get_run_path(fits[0], tmp_path / directory)

    return fit_all


@pytest.fixture
def study(write, transcripts, tmp_path, monkeypatch):
    """Run a whole study with blank figures, to save time."""
    monkeypatch.setattr(
        figures, "draw_figures", lambda tables: ((name, figures.Figure((1, 1))) for name in figures.FIGURES)
    )
    monkeypatch.setattr(style, "render_figure", lambda *arguments, **options: b"")
    return lambda text, **options: ubpcfg.study(
        write(text), tmp_path / "out", data=transcripts, progress=False, **{"jobs": 1} | options
    )


@pytest.mark.slow
def test_a_second_run_fits_nothing_and_gives_the_same_results(study, monkeypatch):
    text = SMALL.replace('"none"', '"quick"')
    first = study(text).to_dict()
    monkeypatch.setattr(worker, "sample_segment", None)
    monkeypatch.setattr("ubpcfg.studies.abstract.choose_abstract", None)
    assert study(text).to_dict() == first


@pytest.mark.slow
def test_a_run_of_the_fit_command_is_reused(fit_all, transcripts, tmp_path):
    path = tmp_path / "young.paper.nc"
    options = "--age 2;0-2;3 --hold-out 1 --chains 2 --max-r-hat 9 --min-ess 0 --warmup 5 --jobs 1"
    assert CliRunner().invoke(main, ["fit", str(transcripts / "Sim"), "-o", str(path), *options.split()]).exit_code == 0
    before = path.stat().st_mtime_ns
    assert fit_all("sampling = { chains = 2, max_r_hat = 9, min_ess = 0, warmup = 5 }" + SAMPLE, ".") == path
    assert path.stat().st_mtime_ns == before


@pytest.mark.parametrize(
    "changed",
    [
        "seed = 1\n" + SMALL,
        SMALL.replace("2;0-", "2;1-"),
        SMALL.replace("draws = 5", "draws = 4"),
        SMALL.replace("warmup = 5", "warmup = 6"),
    ],
)
def test_a_changed_fit_is_made_again_and_the_old_one_kept(fit_all, changed):
    old = fit_all(SMALL).read_bytes()
    path = fit_all(changed)
    assert_same_run(ubpcfg.load(path), ubpcfg.load(fit_all(changed, "fresh")))
    assert (path.parent / "superseded" / "1.young.paper.nc").read_bytes() == old


def test_a_damaged_run_is_made_again_and_a_short_one_extended(fit_all):
    path = fit_all(SMALL)
    path.write_bytes(path.read_bytes()[:2000])
    assert ubpcfg.load(fit_all(SMALL)).shape == (2, 5)
    longer = SMALL.replace("draws = 5", "draws = 9")
    assert_same_run(ubpcfg.load(fit_all(longer)), ubpcfg.load(fit_all(longer, "fresh")))
    assert len(list((path.parent / "superseded").iterdir())) == 1


@pytest.mark.slow
def test_an_interrupted_study_continues(fit_all, monkeypatch, tmp_path):
    sample_segment = worker.sample_segment
    calls = []

    def count_and_sample(*arguments):
        calls.append(arguments)
        if len(calls) == 7:  # two chains of two segments a fit: the second fit has finished its warm-up
            raise KeyboardInterrupt
        return sample_segment(*arguments)

    monkeypatch.setattr(worker, "sample_segment", count_and_sample)
    with pytest.raises(KeyboardInterrupt):
        fit_all(FOLDS)
    fit_all(FOLDS)
    assert len(calls) == 3 * 4 + 1
    fit_all(FOLDS, "fresh")
    assert_same_runs(tmp_path / "runs", tmp_path / "fresh")


def assert_same_runs(directory, other):
    names = sorted(path.name for path in directory.iterdir())
    assert len(names) == 3 and names == sorted(path.name for path in other.iterdir())
    for name in names:
        assert_same_run(ubpcfg.load(directory / name), ubpcfg.load(other / name))


@pytest.mark.slow
def test_processes_do_not_change_the_results(study, tmp_path):
    serial = study(FOLDS).to_dict()
    (tmp_path / "out").rename(tmp_path / "serial")
    assert study(FOLDS, jobs=2).to_dict() == serial


@pytest.mark.slow
def test_a_cluster_gives_the_same_runs(fit_all, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=2, processes=False, silence_logs=logging.CRITICAL, **options) as cluster:
        fit_all(FOLDS, "cluster", scheduler=cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 3 * 6
    fit_all(FOLDS)
    assert_same_runs(tmp_path / "runs", tmp_path / "cluster")


@pytest.mark.slow
def test_a_quick_study_replaces_nothing_of_a_full_one(study):
    directory = study(FOLDS).folder
    contents = {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
    quick = study(SMALL, quick=True)
    assert "quick run" in repr(quick) and quick.folder == directory / "quick"
    assert json.loads((quick.folder / "results.json").read_text())["quick"]
    assert {path: path.read_bytes() for path in contents} == contents


@pytest.mark.slow
def test_a_full_study_replaces_a_quick_one_and_leaves_no_stale_table(study):
    directory = study(FOLDS, quick=True).folder
    assert (directory / "tables/folds.csv").exists()
    assert study(SMALL).folder == directory
    assert not json.loads((directory / "results.json").read_text())["quick"]
    assert not (directory / "tables/folds.csv").exists()


def test_a_second_study_is_refused_while_one_runs(study, monkeypatch):
    monkeypatch.setattr(running, "run_fits", lambda *arguments: study(SMALL, quick=True))
    with pytest.raises(InputError, match="another fit or study is writing"):
        study(SMALL)


def test_files_of_others_are_not_replaced(study, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    with pytest.raises(InputError, match="a study did not write this"):
        study(SMALL)
    assert (tmp_path / "out/report.html").read_text() == "mine"


def test_a_grammar_is_not_tested_on_what_it_learned_from(study):
    coverage = study(SMALL + SAMPLE.replace("young", "longer").replace("2;3", "2;5")).coverage
    assert coverage["longer"]["young"] is None and coverage["young"]["longer"] > 0


@pytest.mark.slow
def test_the_variant_best_is_scored_like_any_other(study):
    results = study('variants = ["best", "paper"]\n' + SMALL)
    run = ubpcfg.load(results.folder / "runs/young.best.nc")
    assert run.settings == ubpcfg.Settings.of("best")
    assert results.coverage["young"]["young"] == pytest.approx(run.evaluate().coverage.mean)
    assert set(results.tables["ranking"]["model"]) == {"best", "paper", "n-gram"}

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ubpcfg
from tests.run.runs import TRAIN, assert_same_draws, short_fit, simulate_corpus
from ubpcfg import InputError
from ubpcfg.evaluation.scoring import Scorer
from ubpcfg.fitting import planning, worker
from ubpcfg.fitting.sampling import predict_next_check
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.storage import schedule


@pytest.mark.slow
def test_a_seed_gives_the_same_draws_whatever_the_jobs():
    serial = short_fit(chains=3, seed=3)
    assert_same_draws(short_fit(chains=3, seed=3, jobs=2), serial)
    traces = np.vstack([serial.quantities["log_joint"], short_fit(chains=3, seed=4).quantities["log_joint"]])
    assert len(np.unique(traces, axis=0)) == 6


def test_the_starts_are_dispersed():
    states = worker.initialize_chains(Problem.of(TRAIN.sentences, Settings()), 4, 0)
    sizes = [(np.sum(state.draw.sign >= 0), len(set(state.draw.category)) - 1) for state in states]
    (few, one), (most, many), (few_too, _), (most_too, one_too) = sizes
    assert few == few_too < most == most_too and max(one, one_too) == 1 and many > 4


@pytest.mark.slow
def test_segments_do_not_change_the_posterior(monkeypatch):
    """A chain rebuilt after every sweep against one that is hardly ever rebuilt."""
    tables = []
    for sweeps in (1, 1000):
        monkeypatch.setattr(schedule, "choose_segment_sweeps", lambda words, sweeps=sweeps: sweeps)
        run = short_fit(["a b", "a c", "d b", "a b c", "b", "c"], None, warmup=20, draws=600, thin=1, concentration=3)
        tables.append(run.diagnose().quantities)
    assert (abs(tables[0]["mean"] - tables[1]["mean"]) <= 4 * np.hypot(tables[0]["mcse"], tables[1]["mcse"])).all()


@given(st.integers(0, 30), st.integers(1, 7), st.none() | st.integers(1, 300), st.integers(1, 40), st.integers(0, 9000))
def test_segments_end_exactly_at_every_possible_stop(warmup, thin, draws, size, extra):
    limit = {"draws": draws} if draws else {"max_sweeps": 600 * thin + extra}
    plan = planning.plan_new_run(100, Settings(), {"warmup": warmup, "thin": thin, "segment_sweeps": 10 * size} | limit)
    completed_sweeps = 0
    draw_sweeps = np.zeros(0, int)
    stops = []
    while completed_sweeps < warmup + plan.max_length:
        segment = plan.plan_segment(completed_sweeps)
        if segment.thin:
            assert segment.sweeps % segment.thin == 0 and segment.sweeps // segment.thin <= plan.segment_draws
            new_sweeps = np.arange(0, segment.sweeps, segment.thin) + segment.thin + completed_sweeps - warmup
            draw_sweeps = np.append(draw_sweeps, new_sweeps)
            draw_sweeps = draw_sweeps[plan.mask_kept_draws(draw_sweeps)]
        completed_sweeps += segment.sweeps
        length = completed_sweeps - warmup
        if length > 0 and length == plan.find_next_stop(length - 1):
            stops.append(length)
            assert len(draw_sweeps) in ([draws] if draws else [300, 360, 420, 480])
            assert draw_sweeps[-1] == length and len(set(np.diff(draw_sweeps))) <= 1
    possible = [600, *(base * 2**doublings for doublings in range(9) for base in (750, 900, 1050, 1200))]
    budgeted = [length * thin for length in possible if length * thin <= 600 * thin + extra]
    assert stops == ([draws * thin] if draws else budgeted)


@pytest.mark.parametrize(
    ("length", "ess", "expected"),
    [(600, 320, 750), (600, 319, 900), (600, 900, 750), (600, 5, 1200), (600, np.nan, 1200), (1050, 250, 1800)],
)
def test_the_next_check_is_where_the_ess_should_reach_its_threshold(length, ess, expected):
    assert predict_next_check(planning.plan_new_run(100, Settings(), {}), length, ess) == expected


def test_only_the_kept_draws_are_scored_and_each_once(early_checks, monkeypatch, tmp_path):
    score_draws = worker.score_draws
    batch_sizes = []

    def count_and_score(job, draws, dtypes):
        batch_sizes.append(len(draws))
        return score_draws(job, draws, dtypes)

    monkeypatch.setattr(worker, "score_draws", count_and_score)
    run = short_fit(draws=None, thin=1, max_sweeps=80)
    assert sum(batch_sizes) == np.prod(run.shape) == 16
    expected = Scorer(run.problem, run.test.sentences).score_draws(run.draws()).perplexity
    assert run.quantities["perplexity"].ravel().tolist() == expected.tolist()
    batch_sizes.clear()
    for draws in (5, 9):
        short_fit(draws=draws, output=tmp_path / "run.nc", resume=True)
    assert sum(batch_sizes) == 2 * 9


def test_a_fit_continues_while_only_a_test_quantity_has_not_converged(early_checks, monkeypatch):
    options = {"draws": None, "thin": 1, "max_sweeps": 40, "max_r_hat": 100, "min_ess": 0}
    assert short_fit(["a b"], ["a b", "b a"], **options).length == 10
    chain_scores = itertools.cycle([0.0, 1.0])

    def score_by_chain(job, draws, dtypes):
        return [worker.HeldOutScores(np.full(2, next(chain_scores)), np.zeros(2))] * len(draws)

    monkeypatch.setattr(worker, "score_draws", score_by_chain)
    run = short_fit(["a b"], ["a b", "b a"], **options)
    assert (run.length, run.failed) == (40, ("coverage", "perplexity"))


@pytest.mark.slow
def test_a_default_fit_runs_until_it_converges(monkeypatch):
    monkeypatch.undo()
    run = ubpcfg.fit(["a b", "a c", "d b", "b", "c"], ["d c"], jobs=1, progress=False)
    table = run.diagnose().quantities
    assert run.converged and run.shape[0] == 4 and "stopped when the diagnostics passed" in str(run)
    assert not (table["r_hat"] > 1.01).any() and not (table["ess_bulk"] < 400).any()


def test_a_fit_stops_at_its_budget_or_at_the_first_check_that_passes(early_checks):
    run = short_fit(draws=None, thin=1, max_sweeps=79)
    assert not run.converged and run.draw_sweeps.tolist() == list(range(16, 73, 8))
    assert "8 sweeps apart" in str(run) and "within the budget of 79" in str(run)
    permissive = short_fit(["a"], None, draws=None, thin=1, max_sweeps=79, max_r_hat=2, min_ess=0)
    assert permissive.converged and permissive.length == 10 and "R-hat <= 2 and bulk ESS >= 0" in str(permissive)


@pytest.mark.slow
def test_memory_does_not_grow_in_step_with_the_draws(monkeypatch, tmp_path):
    monkeypatch.setattr(schedule, "choose_segment_sweeps", lambda words: 20)
    train = simulate_corpus(3000, 0)
    peaks = []
    for draws in (1, 40, 240):
        tracemalloc.start()
        run = short_fit(train, None, chains=1, draws=draws, thin=1, output=tmp_path / f"{draws}.nc")
        sum(block.sign.size for block in ubpcfg.load(tmp_path / f"{draws}.nc").blocks(10))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    compressed = sum(size for _, size in run.store.entries[0][0].locations)
    assert (peaks[2] - peaks[1]) / 200 < compressed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"chains": 0}, "chains = 0"),
        ({"draws": 2.5}, "draws = 2.5"),
        ({"seed": -1}, "seed = -1"),
        ({"jobs": 0}, "jobs must be"),
        ({"max_r_hat": 0.99}, "max_r_hat = 0.99"),
        ({"max_sweeps": 5000}, "not both"),
        ({"draws": None, "chains": 1}, "one chain"),
        ({"draws": None, "max_sweeps": 100}, "first check comes after 1,200"),
        ({"resume": True}, "needs output"),
        ({"concentraton": 1}, "no setting 'concentraton'"),
        ({"train": "corpus.txt"}, "ubpcfg.read"),
        ({"train": []}, "no training utterances"),
        ({"test": ["cup"]}, "two or more words"),
        ({"test": TRAIN}, "both the training and the test"),
    ],
)
def test_bad_requests_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        short_fit(**options)


def test_the_output_is_checked_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(Problem, "of", None)
    (tmp_path / "old.nc").write_text("old")
    (tmp_path / "begun.nc.checkpoint").write_text("begun")
    causes = {"old.nc": "exists", "begun.nc": "unfinished", "no/run.nc": "does not exist", ".": "not a regular file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            short_fit(output=tmp_path / name)
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["begun", "old"]

import itertools

import pytest

import ubpcfg
from tests.run.runs import TEST, TRAIN, assert_same_draws, assert_same_run, short_fit, simulate_corpus
from ubpcfg import InputError
from ubpcfg.fitting import fit, worker
from ubpcfg.fitting.output import RunOutput
from ubpcfg.storage import schedule


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.nc"


def interrupt_fit(calls, **options):
    """Press Ctrl-C after so many segments of single chains."""
    sample_segment = worker.sample_segment
    counter = itertools.count()

    def sample_or_interrupt(*arguments):
        if next(counter) == calls:
            raise KeyboardInterrupt
        return sample_segment(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(worker, "sample_segment", sample_or_interrupt)
        short_fit(**options)


@pytest.mark.parametrize("calls", [1, 2, 5, 7, 15])
def test_an_interrupted_fit_resumes_exactly(path, calls):
    interrupt_fit(calls, output=path)
    assert not path.exists()
    short_fit(output=path, resume=True)
    assert_same_run(ubpcfg.load(path), short_fit())
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_an_open_ended_fit_resumes_exactly_however_often_it_is_interrupted(path, early_checks):
    options = {"draws": None, "thin": 1, "max_sweeps": 40, "prior": "pitman-yor", "learn": True}
    for _ in range(5):
        interrupt_fit(5, output=path, resume=True, **options)
    assert_same_run(short_fit(output=path, resume=True, **options), short_fit(**options))


@pytest.mark.parametrize("draws", [1, 4, 7, 12])
def test_a_finished_run_extends_to_the_draws_of_a_longer_one(path, draws):
    short_fit(draws=draws, output=path)
    assert_same_run(short_fit(output=path, resume=True), short_fit())


def test_an_unconverged_run_doubles_by_default_with_its_own_options(path, early_checks):
    for length, doubled in (({"draws": 5}, {"draws": 10}), ({"draws": None}, {"draws": None, "max_sweeps": 40})):
        short_fit(output=path, overwrite=True, seed=9, **length)
        assert_same_run(ubpcfg.fit(TRAIN, TEST, output=path, resume=True, jobs=1), short_fit(seed=9, **doubled))


def test_a_converged_run_continues_only_under_stricter_thresholds(path, early_checks):
    options = {"draws": None, "thin": 1, "output": path, "resume": True}
    run = short_fit(max_r_hat=100, min_ess=0, **options)
    assert run.converged
    assert_same_draws(short_fit(**options), run)
    assert short_fit(min_ess=400, **options).length > run.length


def test_new_defaults_do_not_disturb_a_resumed_run(path, monkeypatch):
    expected = short_fit()
    interrupt_fit(7, output=path)
    monkeypatch.setattr(schedule, "choose_segment_sweeps", lambda words: 11)
    assert_same_run(short_fit(output=path, resume=True), expected)


def test_a_finished_file_stays_whole_while_it_is_extended_or_replaced(path):
    short_fit(draws=4, output=path)
    content = path.read_bytes()
    interrupt_fit(4, output=path, resume=True)
    with pytest.raises(InputError, match="unfinished fit"):
        ubpcfg.load(f"{path}.checkpoint")
    interrupt_fit(4, output=path, overwrite=True, seed=1)
    assert path.read_bytes() == content
    assert_same_run(short_fit(output=path, resume=True, seed=1), short_fit(seed=1))


def test_other_data_or_settings_are_refused(path, monkeypatch):
    short_fit(output=path)
    content = path.read_bytes()
    for options, cause in [
        ({"train": simulate_corpus(60, 2)}, "other utterances"),
        ({"test": None}, "another test set"),
        ({"test": simulate_corpus(20, 2)}, "another test set"),
        ({"concentration": 10}, "its model is 'paper', not 'paper concentration=10.0'"),
        ({"seed": 1}, "seed = 0, not 1"),
        ({"chains": 3}, "chains = 2, not 3"),
        ({"warmup": 8}, "warmup = 7, not 8"),
        ({"thin": 1}, "thin = 2, not 1"),
        ({"draws": 11}, "already longer"),
        ({"draws": None, "max_sweeps": 5000}, "fixed length"),
        ({"overwrite": True}, "not both"),
    ]:
        with pytest.raises(InputError, match=cause):
            short_fit(output=path, resume=True, **options)
    monkeypatch.setattr(fit, "version", lambda name: "9.0")
    with pytest.raises(InputError, match="sampler may differ"):
        short_fit(output=path, resume=True)
    assert path.read_bytes() == content and list(path.parent.iterdir()) == [path]


def test_resuming_never_replaces_a_file_that_is_no_run(path):
    path.write_text("my notes")
    with pytest.raises(InputError, match="not a run file"):
        short_fit(output=path, resume=True)
    assert path.read_text() == "my notes"


@pytest.mark.parametrize("max_sweeps", [10, 14, 28])
def test_a_larger_budget_gives_the_run_that_it_would_have_from_the_start(path, early_checks, max_sweeps):
    options = {"draws": None, "thin": 1, "min_ess": 22}
    short_fit(output=path, max_sweeps=max_sweeps, **options)
    assert_same_run(short_fit(output=path, resume=True, max_sweeps=60, **options), short_fit(max_sweeps=60, **options))


def test_looser_thresholds_are_checked_before_any_sampling(path, early_checks):
    options = {"draws": None, "thin": 1, "output": path, "resume": True}
    run = short_fit(max_sweeps=14, **options)
    resumed = short_fit(max_r_hat=100, min_ess=0, **options)
    assert resumed.converged and not run.converged
    assert_same_draws(resumed, run)


def test_a_checkpoint_never_replaces_a_run_that_was_saved_after_it(path):
    interrupt_fit(4, output=path, seed=1)
    short_fit(seed=2).save(path)
    content = path.read_bytes()
    with pytest.raises(InputError, match="resuming that fit would replace it"):
        short_fit(output=path, resume=True, seed=1)
    assert path.read_bytes() == content


def run_during_fit(action, monkeypatch):
    """Call `action` once, between two segments of the next fit."""

    def call_action(self, run):
        monkeypatch.setattr(RunOutput, "write_checkpoint_if_due", lambda self, run: None)
        action()

    monkeypatch.setattr(RunOutput, "write_checkpoint_if_due", call_action)


@pytest.mark.parametrize("options", [{}, {"overwrite": True}, {"resume": True}])
def test_a_second_writer_is_refused_while_a_fit_runs(path, monkeypatch, options):
    other = short_fit(seed=1)

    def write_again():
        with pytest.raises(InputError, match="another fit or study is writing"):
            short_fit(output=path.parent / "." / path.name, seed=1, **options)
        with pytest.raises(InputError, match="another fit or study is writing"):
            other.save(path, overwrite=True)

    run_during_fit(write_again, monkeypatch)
    short_fit(output=path)
    assert ubpcfg.load(path).plan.seed == 0
    assert list(path.parent.iterdir()) == [path]


def test_a_file_that_appears_during_a_fit_is_kept_and_so_is_the_fit(path, monkeypatch):
    run_during_fit(lambda: path.write_text("copied here"), monkeypatch)
    with pytest.raises(InputError, match="another program wrote this file"):
        short_fit(output=path, resume=True)
    assert path.read_text() == "copied here"
    path.unlink()
    assert_same_run(short_fit(output=path, resume=True), short_fit())

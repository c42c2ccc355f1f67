"""Real signals and real write errors, in a process of their own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ubpcfg
from tests.run.runs import TRAIN, assert_same_run, short_fit
from ubpcfg import InputError
from ubpcfg.fitting.signals import interrupt_on_termination
from ubpcfg.storage.run_file import read_run_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "jobs", "code", "message"),
    [
        ("send_sigint", 2, 1, "repeat the fit with --resume"),
        ("send_sigterm", 1, 1, "repeat the fit with --resume"),
        ("send_sighup", 2, 1, "repeat the fit with --resume"),
        ("kill_process", 2, -signal.SIGKILL, ""),
        ("kill_while_writing", 1, -signal.SIGKILL, ""),
        ("kill_worker", 2, 1, "a worker process died"),
        ("fill_disk", 1, 1, "cannot write the file: File too large"),
    ],
)
def test_a_fit_resumes_exactly_and_the_earlier_file_is_whole(tmp_path, fault, jobs, code, message):
    text, path = tmp_path / "train.txt", tmp_path / "run.nc"
    text.write_text("".join(" ".join(words) + "\n" for words in TRAIN.sentences), encoding="utf-8")
    train = ubpcfg.read(text)
    short_fit(train, None, draws=1, output=path)
    earlier = path.read_bytes()
    command = [sys.executable, Path(__file__).with_name("fault_injection.py"), fault, "fit", text, "-o", path]
    # The pipes close only when the workers have gone too, so one that lingers makes this time out.
    result = subprocess.run(
        [*command, "--resume", "--draws", "40", "--jobs", str(jobs)],
        capture_output=True,
        text=True,
        timeout=120,
        start_new_session=True,
    )
    assert result.returncode == code and message in result.stderr and "Traceback" not in result.stderr, result.stderr
    assert path.read_bytes() == earlier
    assert read_run_file(tmp_path / "run.nc.checkpoint").completed_sweeps >= 15
    assert_same_run(short_fit(train, None, draws=40, output=path, resume=True), short_fit(train, None, draws=40))
    assert sorted(tmp_path.iterdir()) == [path, text]


@pytest.mark.slow
def test_a_write_that_fails_at_any_point_loses_nothing(tmp_path):
    import resource

    run, path = short_fit(), tmp_path / "run.nc"
    run.save(path)
    earlier, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in (*range(0, len(earlier), len(earlier) // 12), len(earlier) - 1):
        with pytest.raises(InputError, match=r"run\.nc: cannot write the file: File too large"):
            try:
                resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
                run.save(path, overwrite=True)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert path.read_bytes() == earlier and list(tmp_path.iterdir()) == [path]


def test_an_ignored_sighup_stays_ignored_and_handlers_are_restored():
    previous_sigterm = signal.getsignal(signal.SIGTERM)
    previous_sighup = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as nohup does
    try:
        with interrupt_on_termination():
            assert signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        assert signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        assert signal.getsignal(signal.SIGTERM) is previous_sigterm
    finally:
        signal.signal(signal.SIGHUP, previous_sighup)

"""Runs the command line, with a fault at a fixed point. Usage: fault_injection.py FAULT ARGUMENTS..."""

import multiprocessing
import os
import resource
import signal
import sys
import threading

from ubpcfg.cli import main
from ubpcfg.fitting import fit, output
from ubpcfg.storage import run_file, schedule

FAULT_SWEEP = 15  # sweeps: 7 of warm-up and two segments of 4


def send_sigint():
    """A terminal signals the whole process group, workers included."""
    os.killpg(0, signal.SIGINT)
    threading.Event().wait(60)


def kill_process():
    os.kill(os.getpid(), signal.SIGKILL)


def send_sigterm():
    os.kill(os.getpid(), signal.SIGTERM)
    threading.Event().wait(60)


def send_sighup():
    """A terminal that closes signals the whole process group."""
    os.killpg(0, signal.SIGHUP)
    threading.Event().wait(60)


def kill_while_writing():
    run_file._write_trees = lambda *arguments: kill_process()


def kill_worker():
    os.kill(multiprocessing.active_children()[0].pid, signal.SIGKILL)


def fill_disk():
    """Writes past the limit fail as they do on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


def write_checkpoint_and_fail(self, run, write_checkpoint=output.RunOutput.write_checkpoint_if_due):
    if not sys.argv[1].startswith("send_"):  # a signal that can be handled must write the only checkpoint
        self._checkpoint_deadline = 0
    write_checkpoint(self, run)
    if run.completed_sweeps == FAULT_SWEEP:
        globals()[sys.argv[1]]()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background inherits "ignore"
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # likewise under nohup
    fit._DIAGNOSTICS_MODULES = ()  # the fit never reaches a check, and importing them takes seconds
    schedule.choose_segment_sweeps = lambda words: 5
    output.RunOutput.write_checkpoint_if_due = write_checkpoint_and_fail
    main(sys.argv[2:])

"""Running tasks in this process, or in other processes on this machine."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from numbers import Integral
from typing import Any

import joblib

from ubpcfg.errors import InputError
from ubpcfg.fitting.signals import defer_hangup

Pool = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]
"""Calls a function with each tuple of arguments, and returns the results in order."""

_ALL_CORES = -1
_PARENT_POLL_SECONDS = 0.5


def count_processes(jobs: int | None) -> int:
    """Validate the option `jobs`, and return the number of processes that it allows."""
    if jobs is None or jobs == _ALL_CORES:
        return joblib.cpu_count()
    if not (isinstance(jobs, Integral) and jobs >= 1):
        raise InputError(f"jobs must be at least 1, or {_ALL_CORES} for all cores, not {jobs}")
    return jobs


@contextmanager
def open_local_pool(process_count: int, preload: Sequence[str] = ()) -> Iterator[Pool]:
    """Open a pool of new processes, never forks of this one. For one process, tasks run in this one.

    Parameters
    ----------
    process_count
        The number of processes.
    preload
        Modules that this process needs later, and imports while it would otherwise only wait for the workers.
    """
    pending_imports = list(preload) if process_count > 1 else []
    with _open_parallel(process_count) as parallel:

        def run_tasks(function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
            with ThreadPoolExecutor(1) as thread:
                while pending_imports:
                    thread.submit(import_module, pending_imports.pop())
                with _report_dead_worker():
                    return parallel(joblib.delayed(function)(*arguments) for arguments in calls)

        yield run_tasks


@contextmanager
def start_in_background(calls: Sequence[Callable[[], Any]], process_count: int) -> Iterator[Iterator[Any]]:
    """Start calls in other processes, and give their results in order. With one process, each runs on demand."""
    with _open_parallel(process_count, return_as="generator") as parallel, _report_dead_worker():
        yield parallel(joblib.delayed(call)() for call in calls)


@contextmanager
def _open_parallel(process_count: int, return_as: str = "list") -> Iterator[joblib.Parallel]:
    # Without max_nbytes, joblib would send large arrays as read-only maps of temporary files.
    options = {"batch_size": 1, "pre_dispatch": "all", "max_nbytes": None, "initargs": (os.getpid(),)}
    with ExitStack() as stack:
        with defer_hangup():  # this starts loky's resource tracker, which survives SIGINT and SIGTERM but not SIGHUP
            parallel = joblib.Parallel(process_count, "loky", return_as, initializer=_initialize_worker, **options)
            stack.enter_context(parallel)
        yield parallel


@contextmanager
def _report_dead_worker() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise InputError("a worker process died; if memory ran out, use fewer --jobs") from None


def _initialize_worker(parent_pid: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it, even if it is killed."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere, an orphan is not given a new parent
        threading.Thread(target=exit_with_parent, daemon=True).start()

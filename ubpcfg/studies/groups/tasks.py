"""Running the cells' tasks, here or on a Dask cluster. Each result is saved as soon as it exists."""

import json
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ubpcfg.corpus.messages import format_count
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.fitting import worker
from ubpcfg.fitting.output import get_checkpoint_path
from ubpcfg.fitting.pools import Pool, open_local_pool
from ubpcfg.productivity.models import CATEGORICAL
from ubpcfg.productivity.serialization import convert_for_json
from ubpcfg.storage.atomic_writes import write_atomically
from ubpcfg.storage.chunk_file import detach_readers
from ubpcfg.studies import storage
from ubpcfg.studies.fits import FitSpec
from ubpcfg.studies.groups.cells import Cell

_CACHE_FORMAT = 1  # part of the cache key, so that a file of another layout is never read
_KEY_LENGTH = 12  # hexadecimal digits in the file's name
_MAX_SUBMITTED_TASKS = 256  # each takes a thread here, and its input takes memory on the scheduler

# Pyro's effect handlers are global, and the sampler holds the GIL, so a worker's threads would gain nothing.
_worker_lock = threading.Lock()
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """A call whose result is cached under `inputs`. If it has a `fit`, it gets the run directory as first argument."""

    name: str
    function: Callable[..., dict[str, Any]]
    arguments: tuple[Any, ...]
    inputs: tuple[object, ...]  # their `repr` determines the result
    fit: FitSpec | None = None

    @cached_property
    def file_name(self) -> str:
        key = compute_fingerprint(map(repr, [_CACHE_FORMAT, version("ubpcfg"), *self.inputs]))
        return f"{self.name}-{key[:_KEY_LENGTH]}.json"


def run_tasks(
    tasks: dict[Cell, list[Task]], directory: Path, process_count: int, scheduler: str | None
) -> dict[Cell, list[dict[str, Any]]]:
    """Return each cell's results, from `directory` if they are there. They do not depend on where a task runs."""
    all_tasks = [task for cell_tasks in tasks.values() for task in cell_tasks]
    pending = [task for task in all_tasks if not _is_complete(task, directory)]
    reused_count = len(all_tasks) - len(pending)
    _log.info(f"The cells have {format_count(len(all_tasks), 'task')}, of which {reused_count:,} can be reused.")
    pending.sort(key=lambda task: task.fit is None)  # the fits take longest
    if pending and scheduler is not None:
        _run_on_cluster(pending, directory, scheduler)
    elif pending:
        if process_count > 1:
            for settings in {CATEGORICAL, *(task.fit.settings for task in pending if task.fit)}:
                worker.compile_for_workers(settings, has_test_set=True)
        with open_local_pool(process_count) as pool:
            pool(_complete_task, [(task, directory) for task in pending])
    return {cell: [_read_result(task, directory) for task in cell_tasks] for cell, cell_tasks in tasks.items()}


def _read_result(task: Task, directory: Path) -> dict[str, Any]:
    return json.loads((directory / task.file_name).read_bytes())


def _is_complete(task: Task, directory: Path) -> bool:
    if task.fit and not storage.is_finished(task.fit, directory):
        return False
    try:
        result = _read_result(task, directory)
    except FileNotFoundError, ValueError:  # the latter if it is damaged, as by an unfinished copy
        return False
    return not task.fit or result["run_digest"] == storage.hash_run_file(task.fit, directory)


def _complete_task(task: Task, directory: Path) -> None:
    if task.fit:
        result = task.function(directory, *task.arguments)
        result["run_digest"] = storage.hash_run_file(task.fit, directory)  # the user may extend the run later
    else:
        result = task.function(*task.arguments)
    _write_files({task.file_name: json.dumps(convert_for_json(result)).encode()}, directory)


def _run_on_cluster(tasks: list[Task], directory: Path, scheduler: str) -> None:
    """A task holds all its input, so Dask repeats it on another worker if its own is lost."""
    from ubpcfg.fitting.cluster import open_cluster_pool

    # The pool closes first, which ends the threads that still wait for it.
    with ThreadPoolExecutor(_MAX_SUBMITTED_TASKS) as executor, open_cluster_pool(scheduler) as pool:
        futures = [executor.submit(_complete_remotely, task, directory, pool) for task in tasks]
        try:
            for future in as_completed(futures):
                future.result()
        finally:
            executor.shutdown(wait=False, cancel_futures=True)


def _complete_remotely(task: Task, directory: Path, pool: Pool) -> None:
    """Send any run file or checkpoint that the task can continue, and save the files that come back."""
    run_paths = []
    if task.fit:
        run_path = storage.get_run_path(task.fit, directory)
        run_paths = [run_path, get_checkpoint_path(run_path)]
    inputs = {path.name: path.read_bytes() for path in run_paths if path.exists()}
    (outputs,) = pool(_complete_in_temporary_directory, [(task, inputs)])
    _write_files(outputs, directory)
    for name in inputs.keys() - outputs.keys():
        (directory / name).unlink()


def _complete_in_temporary_directory(task: Task, files: dict[str, bytes]) -> dict[str, bytes]:
    with _worker_lock, TemporaryDirectory(prefix="ubpcfg-") as name:
        directory = Path(name)
        _write_files(files, directory)
        _complete_task(task, directory)
        run_paths = [storage.get_run_path(task.fit, directory)] if task.fit else []
        return {path.name: path.read_bytes() for path in [*run_paths, directory / task.file_name]}


def _write_files(files: dict[str, bytes], directory: Path) -> None:
    for name, content in files.items():
        detach_readers(directory / name)
        with write_atomically(directory / name, overwrite=True) as temporary_path:
            temporary_path.write_bytes(content)

"""A fit's output file, and the checkpoint that lies beside it until the fit is finished."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ubpcfg.diagnostics.replicates import build_predictive_groups
from ubpcfg.errors import InputError
from ubpcfg.fitting import defaults
from ubpcfg.fitting.signals import interrupt_on_termination
from ubpcfg.storage.atomic_writes import check_writable, remove_partial_files
from ubpcfg.storage.locks import lock_output
from ubpcfg.storage.run_data import RunData
from ubpcfg.storage.run_file import read_run_file, write_run_file

_MAX_CHECKPOINT_TIME_SHARE = 0.05  # of a fit's time, however large its checkpoints are
_log = logging.getLogger(__name__)


def get_checkpoint_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.checkpoint")


@contextmanager
def open_output(path: Path, overwrite: bool, resume: bool) -> Iterator[RunOutput]:
    """Lock a fit's output, and refuse at once a path that could not, or must not, be written at the end."""
    if overwrite and resume:
        raise InputError("give --resume to continue a run or --overwrite to start again, not both")
    check_writable(path, overwrite=True)
    with lock_output(path), interrupt_on_termination():
        output = RunOutput(path)
        if not (overwrite or resume):
            output.check_unused()
        yield output


class RunOutput:
    """Replaces no file but the one that was at `path` when the user asked to overwrite or resume it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.directory = path.resolve().parent
        self.checkpoint_path = get_checkpoint_path(path)
        self._initial_digest = _hash_file(path)
        self._checkpoint_deadline = time.monotonic() + defaults.CHECKPOINT_SECONDS

    def check_unused(self) -> None:
        if self.path.exists():
            raise InputError(f"{self.path}: the file exists; extend it with --resume, or replace it with --overwrite")
        if self.checkpoint_path.exists():
            raise InputError(
                f"{self.checkpoint_path}: an unfinished fit is here; continue it with --resume, "
                "or start again with --overwrite"
            )

    def read_previous_run(self) -> tuple[Path, RunData] | None:
        """Return the file to resume from with its contents, or None if there is none."""
        if not self.checkpoint_path.exists():
            return (self.path, read_run_file(self.path)) if self.path.exists() else None
        run = read_run_file(self.checkpoint_path)
        if self._initial_digest not in ("", run.replaces):
            raise InputError(
                f"{self.path}: this file was written after the fit in {self.checkpoint_path.name} began, and "
                "resuming that fit would replace it; move the file away, or delete the checkpoint"
            )
        return self.checkpoint_path, replace(run, replaces="")

    def write_checkpoint_if_due(self, run: RunData) -> None:
        start = time.monotonic()
        if start < self._checkpoint_deadline:
            return
        self._write_checkpoint(run)
        end = time.monotonic()
        self._checkpoint_deadline = end + max(defaults.CHECKPOINT_SECONDS, (end - start) / _MAX_CHECKPOINT_TIME_SHARE)

    def write_recovery_checkpoint(self, run: RunData) -> None:
        """Save a fit that is failing, without hiding the exception that ends it."""
        try:
            self._write_checkpoint(run)
        except InputError as error:
            _log.warning(error)
        if self.checkpoint_path.exists():
            _log.warning(f"The work so far is in {self.checkpoint_path}. To continue, repeat the fit with --resume.")

    def write_finished_run(self, run: RunData) -> None:
        predictive_groups = build_predictive_groups(run)
        if _hash_file(self.path) not in ("", self._initial_digest):
            raise InputError(f"{self.path}: another program wrote this file during the fit; move it away")
        write_run_file(run, self.path, overwrite=True, predictive_groups=predictive_groups)
        self.checkpoint_path.unlink(missing_ok=True)
        remove_partial_files(self.path)
        remove_partial_files(self.checkpoint_path)

    def _write_checkpoint(self, run: RunData) -> None:
        write_run_file(replace(run, verdict=None, replaces=self._initial_digest), self.checkpoint_path, overwrite=True)


def _hash_file(path: Path) -> str:
    """Return the file's SHA-256, or an empty string if there is no file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

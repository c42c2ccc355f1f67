"""A study's run files: reusing those that still fit the study, and losing none that do not."""

import hashlib
import logging
import shutil
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from ubpcfg.errors import InputError
from ubpcfg.fitting import planning
from ubpcfg.fitting.fit import fit as fit_run
from ubpcfg.fitting.output import get_checkpoint_path
from ubpcfg.model.custom import restore_priors
from ubpcfg.storage.atomic_writes import write_atomically
from ubpcfg.storage.chunk_file import detach_readers
from ubpcfg.storage.locks import lock_output
from ubpcfg.storage.run_data import RunData
from ubpcfg.storage.run_file import read_run_file
from ubpcfg.studies.fits import FitSpec
from ubpcfg.studies.reading import prefix_errors

_MATCHED_OPTIONS = (*planning.IMMUTABLE_OPTIONS, "max_r_hat", "min_ess")
_log = logging.getLogger(__name__)


def get_run_path(fit: FitSpec, directory: Path) -> Path:
    return directory / f"{fit.name}.nc"


def hash_run_file(fit: FitSpec, directory: Path) -> str:
    with get_run_path(fit, directory).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_finished(fit: FitSpec, directory: Path) -> bool:
    """Return whether the fit's file can be used as it is. A file or checkpoint of another fit is superseded."""
    path = get_run_path(fit, directory)
    with lock_output(path):
        if _check_or_supersede(path, fit):
            return True
        _check_or_supersede(get_checkpoint_path(path), fit)
    return False


def complete_fit(
    fit: FitSpec, directory: Path, jobs: int = 1, scheduler: str | None = None, progress: bool = False
) -> None:
    """Fit, or continue from where `is_finished` left a checkpoint or a shorter run."""
    path = get_run_path(fit, directory)
    resume = path.exists() or get_checkpoint_path(path).exists()
    plan = planning.plan_new_run(fit.train.n_words, fit.settings, fit.options)
    options: dict[str, Any] = fit.options | ({} if plan.draws else {"max_sweeps": plan.max_sweeps})
    with prefix_errors(fit.name):
        fit_run(
            fit.train,
            fit.test,
            variant=fit.settings,
            sign_prior=fit.sign_prior,
            distinct=False,
            read_options=fit.read_options,
            jobs=jobs,
            scheduler=scheduler,
            output=path,
            resume=resume,
            progress=progress,
            **options,
        )


def copy_run(source: FitSpec, target: FitSpec, directory: Path) -> None:
    """Finish `target` with the file of the identical, finished fit `source`."""
    path = get_run_path(target, directory)
    with lock_output(path):
        detach_readers(path)
        with write_atomically(path, overwrite=True) as temporary_path:
            shutil.copyfile(get_run_path(source, directory), temporary_path)
        get_checkpoint_path(path).unlink(missing_ok=True)


def _check_or_supersede(path: Path, fit: FitSpec) -> bool:
    """Return whether the file is this fit's and long enough. Move it to `superseded/` if it is another fit's."""
    if not path.exists():
        return False
    try:
        run = read_run_file(path)
        run.store.file.close()
        return _is_long_enough(run, fit)
    except InputError as error:
        superseded_directory = path.parent / "superseded"
        superseded_directory.mkdir(exist_ok=True)
        candidates = (superseded_directory / f"{number}.{path.name}" for number in count(1))
        target = next(candidate for candidate in candidates if not candidate.exists())
        detach_readers(path)
        path.rename(target)
        _log.warning(f"Cannot reuse {path}: {str(error).removeprefix(f'{path}: ')}. Moved it to {target}.")
        return False


def _is_long_enough(run: RunData, fit: FitSpec) -> bool:
    """Raise `InputError` if the run differs in more than being shorter."""
    planning.check_same_inputs(run, fit.train, fit.test, fit.settings, version("ubpcfg"))
    restore_priors(run.problem, fit.sign_prior)
    plan = planning.plan_new_run(fit.train.n_words, fit.settings, fit.options)
    planning.check_same_options(run.plan, plan, _MATCHED_OPTIONS)
    if bool(run.plan.draws) != bool(plan.draws):
        raise InputError("it has a fixed length" if run.plan.draws else "it has no fixed length")
    if run.length > plan.max_length and (plan.draws or run.verdict is None):
        raise InputError("it is longer than the study asks")
    if run.verdict is None:
        return False
    return run.length >= plan.max_length or (run.verdict.converged and not plan.draws)

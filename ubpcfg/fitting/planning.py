"""From the user's options to a schedule: for a new run, or for continuing an earlier one."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from ubpcfg.corpus import Corpus
from ubpcfg.errors import InputError
from ubpcfg.fitting import defaults
from ubpcfg.model.settings import Settings
from ubpcfg.storage import schedule
from ubpcfg.storage.run_data import RunData
from ubpcfg.storage.schedule import SamplingSchedule

IMMUTABLE_OPTIONS = ("chains", "seed", "warmup", "thin")
"""The options that resuming cannot change."""

_STOPS_PER_DOUBLING = 4  # so that rounding a length up to a possible stop adds at most a quarter


def plan_new_run(word_count: int, settings: Settings, options: dict[str, Any]) -> SamplingSchedule:
    """Complete `options`, which holds only those that the user gave, with the defaults for a corpus and family."""
    default_options = {
        "chains": defaults.CHAINS,
        "seed": defaults.SEED,
        "warmup": defaults.warmup(settings.anchored),
        "thin": 1,
        "draws": None,
        "max_sweeps": None,
        "max_r_hat": defaults.MAX_R_HAT,
        "min_ess": defaults.MIN_ESS,
        "grid": defaults.GRID,
        "dropped": defaults.DROPPED,
        "stops_per_doubling": _STOPS_PER_DOUBLING,
        "segment_sweeps": schedule.choose_segment_sweeps(word_count),
        "segment_draws": schedule.SEGMENT_DRAWS,
    }
    plan = _validate_schedule(default_options | options)
    if plan.draws or plan.max_sweeps:
        return plan
    max_sweeps = max(defaults.max_sweeps(word_count, settings.anchored), plan.min_length)
    return plan.model_copy(update={"max_sweeps": max_sweeps})


def plan_resumed_run(run: RunData, options: dict[str, Any]) -> SamplingSchedule:
    """Return the run's own schedule with a new length or thresholds. By default a finished run may double."""
    if run.plan.draws and "max_sweeps" in options:
        raise InputError("it has a fixed length; extend it with a larger --draws")
    if not run.plan.draws and "draws" in options:
        raise InputError("it runs until it converges; extend it with a larger --max-sweeps")
    plan = _validate_schedule(run.plan.model_dump() | options)
    check_same_options(run.plan, plan, IMMUTABLE_OPTIONS)
    if run.verdict and not options.keys() & {"draws", "max_sweeps"}:
        if plan.draws and not run.verdict.converged:
            plan = plan.model_copy(update={"draws": 2 * plan.draws})
        elif plan.max_sweeps:
            plan = plan.model_copy(update={"max_sweeps": max(plan.max_sweeps, 2 * run.length)})
    if plan.max_length < run.length:
        raise InputError(f"it is already longer than that, with {run.length:,} sweeps after its warm-up")
    return plan


def check_same_options(stored: SamplingSchedule, requested: SamplingSchedule, names: Iterable[str]) -> None:
    """Raise `InputError` if the schedules differ in one of the named options."""
    for name in names:
        if getattr(stored, name) != getattr(requested, name):
            raise InputError(f"it has {name} = {getattr(stored, name)}, not {getattr(requested, name)}")


def check_same_inputs(run: RunData, train: Corpus, test: Corpus | None, settings: Settings, version: str) -> None:
    """Raise `InputError` unless these are the data, model and package version that `run` began with."""
    if run.train.digest != train.digest:
        raise InputError(f"it was fitted to other utterances ({run.train})")
    if (run.test and run.test.digest) != (test and test.digest):
        raise InputError(f"it has another test set ({run.test})" if run.test else "it has no test set")
    if run.problem.settings != settings:
        raise InputError(f"its model is '{run.problem.settings}', not '{settings}'")
    if run.version != version:
        raise InputError(f"it was made by ubpcfg {run.version}, whose sampler may differ from that of {version}")


def _validate_schedule(values: dict[str, Any]) -> SamplingSchedule:
    try:
        plan = SamplingSchedule.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} = {first['input']}: {first['msg']}") from None
    if plan.draws and plan.max_sweeps:
        raise InputError("give --draws for a fixed length or --max-sweeps for a budget, not both")
    if not plan.draws and plan.chains == 1:
        raise InputError("one chain cannot show that it has converged; give --draws, or use more chains")
    if plan.max_sweeps and plan.max_sweeps < plan.min_length:
        raise InputError(f"the first check comes after {plan.min_length:,} sweeps; for a shorter run give --draws")
    return plan

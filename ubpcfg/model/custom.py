"""Giving a problem a user's own priors. PyTorch is imported only for a sign prior."""

import runpy
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ubpcfg.errors import InputError
from ubpcfg.model.priors import read_hyperpriors
from ubpcfg.model.problem import Problem

SignPriorSource = Callable[[Any], Any] | str
"""A Pyro function, or `FILE.py:FUNCTION`."""

_RESERVED_NAMES = (  # the dimensions and quantities of a run, and the sites and plates of the Pyro model
    *("chain", "draw", "signs", "categories", "major_categories", "inserts", "log_joint", "root_concentration"),
    *("coverage", "perplexity", "concentrations", "sticks", "log_sigma", "log_pi", "log_phi", "log_shared"),
    *("log_anchors", "log_frames", "log_fillers", "utterances", "tokens", "parents", "contexts"),
)


def load_function(reference: str, directory: Path | None = None) -> Callable[[Any], Any]:
    """Run a Python file and return one of its functions.

    Parameters
    ----------
    reference
        `FILE.py:FUNCTION`.
    directory
        What a relative FILE is relative to; by default, the working directory.

    Returns
    -------
    callable
    """
    file_name, _, function_name = reference.rpartition(":")
    if not (file_name.endswith(".py") and function_name.isidentifier()):
        raise InputError(f"the sign prior {reference!r} is not FILE.py:FUNCTION, as in priors.py:length_prior")
    path = (directory or Path()) / Path(file_name).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    try:
        namespace = runpy.run_path(str(path))
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"{path}: {type(error).__name__}: {error}") from error
    if not callable(namespace.get(function_name)):
        raise InputError(f"{path}: the file defines no function {function_name!r}")
    return namespace[function_name]


def apply_priors(
    problem: Problem, sign_prior: SignPriorSource | None = None, hyperpriors: Mapping[str, Any] | None = None
) -> Problem:
    """Return a problem with a user's priors, which the Pyro model and `GibbsKernel` then both use.

    Parameters
    ----------
    problem
        The model and its data.
    sign_prior
        A Pyro function from `Signs` to log P0 up to a constant, or `FILE.py:FUNCTION`.
    hyperpriors
        Pyro distributions that replace some of `problem.hyperpriors`.

    Returns
    -------
    Problem
    """
    if hyperpriors:
        problem = replace(problem, custom_hyperpriors=read_hyperpriors(hyperpriors, problem.hyperpriors))
    if sign_prior is None:
        return problem
    function = load_function(sign_prior) if isinstance(sign_prior, str) else sign_prior
    if not callable(function):
        raise InputError(f"sign_prior must be a function or FILE.py:FUNCTION, not {sign_prior!r}")
    from ubpcfg.model.sign_program import inspect_sign_prior

    slot_counts = range(problem.settings.max_slots + 1)
    numbered_names = (f"{name}_{slot_count}" for name in ("log_phi", "log_shared") for slot_count in slot_counts)
    reserved_names = {*_RESERVED_NAMES, *problem.hyperparameters, *numbered_names}
    prior, log_base = inspect_sign_prior(problem, function, reserved_names)
    return replace(problem, sign_prior=prior, log_base=problem.log_base if prior.site_shapes else log_base)


def restore_priors(
    stored: Problem, sign_prior: SignPriorSource | None = None, hyperpriors: Mapping[str, Any] | None = None
) -> Problem:
    """Give a run's problem the code of its priors again, or raise `InputError` if it was fitted with others.

    Parameters
    ----------
    stored
        The problem of a loaded run.
    sign_prior, hyperpriors
        As for `apply_priors`.

    Returns
    -------
    Problem
    """
    requested = apply_priors(replace(stored, sign_prior=None, custom_hyperpriors={}), sign_prior, hyperpriors)
    has_same_hyperpriors = stored.custom_hyperpriors == requested.custom_hyperpriors
    if not has_same_hyperpriors or bool(stored.sign_prior) != bool(requested.sign_prior):
        raise InputError(f"its model is '{stored.description}', not '{requested.description}'")
    if stored.sign_prior and requested.sign_prior and not stored.sign_prior.matches(requested.sign_prior):
        raise InputError(f"its sign prior, {stored.sign_prior.name}, had other sites or values than the given function")
    return replace(stored, sign_prior=requested.sign_prior)

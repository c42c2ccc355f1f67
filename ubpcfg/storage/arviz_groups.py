"""The groups of a run file that follow ArviZ's conventions."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ubpcfg.model.quantities import stack_sites
from ubpcfg.storage.run_data import RunData

POSTERIOR = "/posterior"
SAMPLE_STATS = "/sample_stats"
OBSERVED_DATA = "/observed_data"
POSTERIOR_PREDICTIVE = "/posterior_predictive"
HELD_OUT = "/held_out"  # not `log_likelihood`, which `az.loo` would take for that of the training data

SAMPLE_DIMENSIONS = ("chain", "draw")


class Variable(NamedTuple):
    dimensions: tuple[str, ...]
    values: np.ndarray


Groups = dict[str, dict[str, Variable]]
"""Variables by the path of their group and by name."""


def add_coordinates(variables: Mapping[str, Variable], **coordinates: np.ndarray) -> dict[str, Variable]:
    """Return the variables with a coordinate for each dimension: the given one, or else a range."""
    ranges = {
        dimension: np.arange(size)
        for dimensions, values in variables.values()
        for dimension, size in zip(dimensions, values.shape, strict=True)
    }
    return dict(variables) | {name: Variable((name,), values) for name, values in (ranges | coordinates).items()}


def build_posterior_variables(run: RunData) -> dict[str, Variable]:
    """Return the variables of the posterior group, coordinates included."""
    variables = {}
    if run.quantities:  # a checkpoint of the warm-up has none
        for name, values in stack_sites(run.quantities, run.problem.site_shapes).items():
            site_dimensions = (f"{name}_dim_{axis}" for axis in range(values.ndim - len(SAMPLE_DIMENSIONS)))
            variables[name] = Variable((*SAMPLE_DIMENSIONS, *site_dimensions), values)
    chain_count, draw_count = run.store.shape
    return add_coordinates(variables, chain=np.arange(chain_count), draw=np.arange(draw_count))


def build_posterior_attributes(run: RunData) -> dict[str, str]:
    """Return the attributes of the posterior group."""
    return {"inference_library": "ubpcfg", "inference_library_version": run.version, "verdict": str(run.verdict)}


def build_draw_groups(run: RunData) -> Groups:
    """Return the groups that have a value for every draw."""
    groups = {POSTERIOR: build_posterior_variables(run)}
    if "log_joint" in run.quantities:
        statistics = {"lp": run.quantities["log_joint"]} | run.nuts_statistics
        variables = {name: Variable(SAMPLE_DIMENSIONS, values) for name, values in statistics.items()}
        groups[SAMPLE_STATS] = add_coordinates(variables)
    if run.test_log_prob is not None:
        log_prob = Variable((*SAMPLE_DIMENSIONS, "test_utterance"), run.test_log_prob)
        groups[HELD_OUT] = add_coordinates({"log_prob": log_prob})
    return groups

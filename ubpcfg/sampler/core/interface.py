"""The compiled operations that a model family implements on its counts, and that the shared moves call.

A family registers each with `@operation.register(ItsCounts)`. Its counts are a named tuple with at least `signs` (SIGN
by sign), `hyperparameters`, `pitman_yor` and `rng`.

Adding to the counts returns the predictive probability just before, and removing returns that just after. So the ratio
of the joint probabilities of two states is the product of what was added over the product of what was removed. With
`undo`, an operation reverts the latest opposite one exactly, tables included, and its result has no meaning.
"""

from typing import Any

import numpy as np

from ubpcfg._numba.dispatch import compiled_singledispatch
from ubpcfg.sampler.core.trees import Trees


@compiled_singledispatch
def add_tree(counts: Any, nodes: np.ndarray, root_index: int, node_count: int, undo: bool) -> float:
    """Count the tree whose preorder starts at `root_index`."""
    raise NotImplementedError


@compiled_singledispatch
def remove_tree(counts: Any, nodes: np.ndarray, root_index: int, node_count: int, undo: bool) -> float:
    """The inverse of `add_tree`."""
    raise NotImplementedError


@compiled_singledispatch
def add_outer_node(counts: Any, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    """Count the factors that depend on the sign of a node, which keeps its category."""
    raise NotImplementedError


@compiled_singledispatch
def remove_outer_node(counts: Any, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    """The inverse of `add_outer_node`."""
    raise NotImplementedError


@compiled_singledispatch
def add_inner_node(counts: Any, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    """Count the other factors of a new child of an outer node.

    If that draws a category for the node, the result is divided by the probability of the draw.
    """
    raise NotImplementedError


@compiled_singledispatch
def remove_inner_node(counts: Any, nodes: np.ndarray, node_index: int, undo: bool) -> float:
    """The inverse of `add_inner_node`."""
    raise NotImplementedError


@compiled_singledispatch
def compute_inside_weights(counts: Any, chart: Any, utterance: int) -> float:
    """Fill the chart for an utterance, and return the total proposal weight of its trees."""
    raise NotImplementedError


@compiled_singledispatch
def draw_tree(counts: Any, chart: Any, trees: Trees, utterance: int, token: int) -> int:
    """Draw a proposal for a token from the filled chart, write it at the proposal index, and return its node count."""
    raise NotImplementedError


@compiled_singledispatch
def compute_proposal_weight(counts: Any, chart: Any, nodes: np.ndarray, root_index: int, node_count: int) -> float:
    """Return the weight with which `draw_tree` proposes a tree."""
    raise NotImplementedError


@compiled_singledispatch
def compute_log_level(counts: Any, level: int) -> float:
    """Return the terms of the log joint that depend on the hyperparameters 2 · level and 2 · level + 1."""
    raise NotImplementedError


@compiled_singledispatch
def set_hyperparameter(counts: Any, index: int, value: float) -> None:
    """Set one of `Settings.hyperparameters`: a concentration at an even index, or a discount at an odd one."""
    raise NotImplementedError

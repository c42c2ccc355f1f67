"""The anchored family, as a chain sees it."""

import numpy as np

from ubpcfg.model.anchored import (
    CATEGORY,
    CATEGORY_SHIFT,
    FILLER,
    FRAME,
    NEIGHBOUR,
    ROOT_BACKOFF_CATEGORY,
    SHARED,
    build_anchors,
)
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.model.problem import Problem
from ubpcfg.sampler.anchored.state import create_state
from ubpcfg.sampler.anchored.sweep import MOVES, run_sweeps
from ubpcfg.sampler.anchored.warmup import plan_warmup
from ubpcfg.sampler.core.family import ModelFamily


def create_initial_opens(problem: Problem, signs: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Every filler has a table of its own in its slot and after its neighbour. Further up, each dish has one table."""
    nodes = problem.first_token_nodes[signs[problem.first_token_nodes] != EMPTY]
    words = build_anchors(problem.inventory).word[signs[nodes]]
    is_filler = categories[nodes] != ROOT
    table_categories = np.where(is_filler, categories[nodes], ROOT_BACKOFF_CATEGORY)
    opens = np.zeros(len(signs), np.int16)
    opens[nodes] = table_categories << CATEGORY_SHIFT | 1 << FILLER | is_filler << NEIGHBOUR
    for level, dishes in {
        FRAME: signs[nodes],
        CATEGORY: words << CATEGORY_SHIFT | table_categories,
        SHARED: words,
    }.items():
        opens[nodes[np.unique(dishes, return_index=True)[1]]] |= 1 << level
    return opens


ANCHORED_FAMILY = ModelFamily(MOVES, create_state, run_sweeps, create_initial_opens, plan_warmup)

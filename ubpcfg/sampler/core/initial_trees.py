"""Trees to start from: those with the fewest or the most signs, with random categories."""

import numpy as np

from ubpcfg._numba import jit
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.model.problem import Problem
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.ragged import get_row_indices


def decode_extreme_trees(problem: Problem, split: bool, rng: np.random.Generator) -> np.ndarray:
    """Return the `sign` array of a draw whose trees have the most signs, if `split`, or else the fewest."""
    tie_breakers = rng.random(len(problem.forests.signs)) / MAX_WORDS
    edge_costs = (-1 if split else 1) + tie_breakers
    signs = np.full(problem.starts[-1], EMPTY, np.int32)
    utterances = get_row_indices(np.cumsum([0, *problem.types.values()]))
    _write_trees(problem.forests, edge_costs, utterances, problem.starts, signs)
    return signs


def draw_sign_categories(
    problem: Problem, signs: np.ndarray, last_category: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the `category` array of a draw in which all the fillers of a sign have one random slot category."""
    sign_categories = rng.integers(problem.settings.first_slot_category, last_category + 1, len(problem.inventory))
    categories = np.where(signs == EMPTY, ROOT, sign_categories[signs]).astype(np.int16)
    categories[problem.starts[:-1]] = ROOT
    return categories


@jit
def _write_trees(
    forests: Forests, edge_costs: np.ndarray, utterances: np.ndarray, root_indices: np.ndarray, signs: np.ndarray
) -> None:
    """Write each token's tree of least cost into `signs`. `utterances` and `root_indices` are by token."""
    cell_costs = np.empty(len(forests.edges))
    best_edges = np.empty(len(forests.edges), np.int64)
    for utterance in range(len(forests.cells) - 1):
        first_cell = forests.cells[utterance]
        for cell in range(first_cell, forests.cells[utterance + 1]):
            cell_costs[cell] = np.inf
            for edge in range(forests.edges[cell], forests.edges[cell + 1]):
                cost = edge_costs[edge]
                for child in forests.children[edge]:
                    if child >= 0:
                        cost += cell_costs[first_cell + child]
                if cost < cell_costs[cell]:
                    cell_costs[cell] = cost
                    best_edges[cell] = edge
    stack = np.empty(MAX_WORDS, np.int64)
    for token, utterance in enumerate(utterances):
        stack[0] = forests.cells[utterance + 1] - 1
        depth = 1
        node_index = root_indices[token]
        while depth > 0:
            depth -= 1
            edge = best_edges[stack[depth]]
            signs[node_index] = forests.signs[edge]
            node_index += 1
            for child in forests.children[edge][::-1]:
                if child >= 0:
                    stack[depth] = forests.cells[utterance] + child
                    depth += 1

"""A draw's anchored grammar: the posterior means of all levels, given its trees and tables, on a support."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import jit
from ubpcfg.grammar.anchored.grammar import AnchoredGrammar
from ubpcfg.grammar.anchored.tables import AnchoredTables, Level, build_tables, compute_log_fillers
from ubpcfg.model.anchored import (
    CATEGORY,
    CATEGORY_SHIFT,
    FILLER,
    FRAME,
    MIXTURE,
    NEIGHBOUR,
    ROOT_SLOT,
    SHARED,
    build_anchors,
)
from ubpcfg.model.draw import EMPTY, Draw
from ubpcfg.model.problem import Problem
from ubpcfg.signs.ragged import compute_offsets, get_row_indices

RECALL_DISCOUNT = 0.9

_get_anchors = lru_cache(1)(build_anchors)  # the draws of a run share them


class Customers(NamedTuple):
    """The customers of one level."""

    context: np.ndarray
    item: np.ndarray
    opens: np.ndarray  # whether each opens a table


def build_anchored_grammars(problem: Problem, draw: Draw, supports: Sequence[str]) -> list[AnchoredGrammar]:
    """`signs` keeps the signs that the trees use, and `rules` the pairs of slot and sign. `candidates` adds recall."""
    tables = _compute_posterior_means(problem, draw)
    restrictions = {"signs": _restrict_to_used_signs, "rules": _restrict_to_used_pairs}
    supported_tables = (
        restrictions[name](tables) if name in restrictions else _add_recall(problem, tables) for name in supports
    )
    return [AnchoredGrammar(problem.inventory, np.arange(len(draw.beta)), values) for values in supported_tables]


def list_customers(problem: Problem, draw: Draw) -> dict[int, Customers]:
    """By level. Categories count from 0. At MIXTURE, the items are the categories of the tables at NEIGHBOUR."""
    anchors = _get_anchors(problem.inventory)
    nodes = problem.first_token_nodes
    nodes = nodes.compress(draw.sign[nodes] != EMPTY)
    sign = draw.sign[nodes].astype(np.int64)
    opens = draw.opens[nodes]
    slot = np.empty(len(nodes), np.int64)
    _find_slots(sign, anchors.first_slot, slot, np.empty(len(nodes), np.int64))
    word = anchors.word[sign]
    neighbour = anchors.neighbour[slot]
    category = (opens >> CATEGORY_SHIFT).astype(np.int64) - 1

    def opens_table(level: int) -> np.ndarray:
        return (opens >> level & 1) > 0

    def select_customers(level: int, context: np.ndarray, item: np.ndarray, mask: np.ndarray) -> Customers:
        indices = np.flatnonzero(mask)  # a mask this irregular is several times slower than indices
        return Customers(context[indices], item[indices], opens_table(level)[indices])

    return {
        FILLER: Customers(slot, sign, opens_table(FILLER)),
        FRAME: select_customers(FRAME, word, sign, opens_table(FILLER)),
        NEIGHBOUR: select_customers(NEIGHBOUR, neighbour, word, opens_table(FILLER) & (slot != ROOT_SLOT)),
        MIXTURE: select_customers(MIXTURE, neighbour, category, opens_table(NEIGHBOUR)),
        CATEGORY: select_customers(CATEGORY, category, word, category >= 0),
        SHARED: select_customers(SHARED, 0 * word, word, opens_table(CATEGORY)),
    }


@jit(_nrt=False)
def _find_slots(signs: np.ndarray, first_slot: np.ndarray, slots: np.ndarray, stack: np.ndarray) -> None:
    """The slot that each node fills, for trees in preorder."""
    depth = 0
    for node, sign in enumerate(signs):
        slots[node] = stack[depth - 1] if depth > 0 else ROOT_SLOT
        depth = max(depth - 1, 0)
        for slot in range(first_slot[sign + 1] - 1, first_slot[sign] - 1, -1):
            stack[depth], depth = slot, depth + 1


def count_dirichlet_observations(
    problem: Problem, customers: dict[int, Customers], size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The counts behind π, by neighbour and slot category, and those behind σ."""
    mixture_customers = customers[MIXTURE]
    frames = customers[FRAME]
    words = len(problem.inventory.words)
    pairs = mixture_customers.context * size + mixture_customers.item
    schemas = problem.inventory.slots[frames.item.compress(frames.opens)] > 0
    category_counts = np.bincount(pairs, minlength=words * size).reshape(-1, size)
    return category_counts[:, problem.settings.first_slot_category - 1 :], np.bincount(schemas, minlength=2)


def _compute_posterior_means(problem: Problem, draw: Draw) -> AnchoredTables:
    anchors = _get_anchors(problem.inventory)
    words = len(problem.inventory.words)
    size = len(draw.beta) - 1
    customers = list_customers(problem, draw)

    def estimate_level(level_index: int, contexts: int) -> Level:
        return _estimate_level(
            customers[level_index], contexts, *draw.hyperparameters[2 * level_index : 2 * level_index + 2]
        )

    phi = _densify_level(
        estimate_level(CATEGORY, size), _densify_level(estimate_level(SHARED, 1), np.full(words, 1 / words))[0]
    )
    rows, sigma_counts = count_dirichlet_observations(problem, customers, size)
    pi = rows + draw.hyperparameters[-1] / rows.shape[1]
    sigma = (sigma_counts + 1) / (sigma_counts.sum() + 2)
    frames = estimate_level(FRAME, words)
    log_frame = np.log(frames.backoff)[anchors.word] + np.log(sigma)[np.minimum(problem.inventory.slots, 1)]
    log_frame += problem.log_base
    log_frame[frames.items] = np.logaddexp(log_frame[frames.items], np.log(frames.own))
    fillers = estimate_level(FILLER, len(anchors.neighbour))
    followers = estimate_level(NEIGHBOUR, words)
    return build_tables(anchors, fillers, followers, pi / pi.sum(1)[:, None], phi, log_frame)


def _estimate_level(customers: Customers, contexts: int, concentration: float, discount: float) -> Level:
    """own = (n − d·t) / (N + θ) and backoff = (θ + d·T) / (N + θ)."""
    totals = np.bincount(customers.context, minlength=contexts) + concentration
    backoff = (concentration + discount * np.bincount(customers.context, customers.opens, contexts)) / totals
    # With `opens` in the last bit a plain sort will do, which is several times faster than one that gives the order.
    keys = np.sort((customers.context.astype(np.int64) << 32 | customers.item) << 1 | customers.opens)
    dish_starts = np.flatnonzero(np.diff(keys >> 1, prepend=-1) > 0)
    context = keys[dish_starts] >> 33
    item = keys[dish_starts] >> 1 & 0xFFFFFFFF
    own = np.add.reduceat(1 - discount * (keys & 1), dish_starts) / totals[context]
    return Level(compute_offsets(np.bincount(context, minlength=contexts)), item, own, backoff)


def _densify_level(level: Level, above: np.ndarray) -> np.ndarray:
    """By context and item."""
    values = np.outer(level.backoff, above)
    values[get_row_indices(level.starts), level.items] += level.own
    return values


def _add_recall(problem: Problem, tables: AnchoredTables) -> AnchoredTables:
    """The root repeats a training utterance u whole with probability recall · (n_u − 0.9) / N."""
    fillers = tables.fillers
    tokens = np.array(list(problem.types.values()))
    recalled = problem.settings.recall * (tokens - RECALL_DISCOUNT) / tokens.sum()
    rest = 1 - recalled.sum()
    end = fillers.starts[ROOT_SLOT + 1]
    signs = np.append(fillers.items[:end], problem.whole_signs)
    weights = np.append(rest * fillers.own[:end], recalled)
    items, item = np.unique(signs, return_inverse=True)
    starts = np.append(0, fillers.starts[1:] + len(items) - end)
    rows = np.append(items, fillers.items[end:]), np.append(np.bincount(item, weights), fillers.own[end:])
    return tables._replace(fillers=Level(starts, *rows, np.append(rest * fillers.backoff[0], fillers.backoff[1:])))


def _restrict_to_used_signs(tables: AnchoredTables) -> AnchoredTables:
    """Condition each G_x on the signs in use. Each level is weighted by the mass that is left above it."""
    anchors = tables.anchors
    log_frame = np.full_like(tables.log_frame, -np.inf)
    used = np.flatnonzero(np.bincount(tables.fillers.items))
    by_word = np.bincount(anchors.word[used], np.exp(tables.log_frame[used]), len(tables.words))
    log_frame[used] = tables.log_frame[used] - np.log(by_word[anchors.word[used]])
    words = tables.words * by_word[:, None]
    mixture = tables.mixture * words.sum(0)
    followers, by_neighbour = _renormalize_level(tables.followers, by_word[tables.followers.items], mixture.sum(1))
    fillers, _ = _renormalize_level(tables.fillers, 1.0, by_neighbour[anchors.neighbour])
    mixture = mixture / mixture.sum(1)[:, None]
    words = words / words.sum(0)
    return AnchoredTables(anchors, fillers, followers, mixture, words, log_frame)


def _renormalize_level(
    level: Level, own_share: np.ndarray | float, backoff_share: np.ndarray
) -> tuple[Level, np.ndarray]:
    """The level renormalised after its parts are cut to these shares, and the mass that was left in each context."""
    context = get_row_indices(level.starts)
    own = level.own * own_share
    backoff = level.backoff * backoff_share
    totals = np.bincount(context, own, len(backoff)) + backoff
    return level._replace(own=own / totals[context], backoff=backoff / totals), totals


def _restrict_to_used_pairs(tables: AnchoredTables) -> AnchoredTables:
    """Condition each G_x on the signs that the trees put in that very slot."""
    fillers = tables.fillers
    slots = get_row_indices(tables.fillers.starts)
    own = np.exp(compute_log_fillers(tables, slots, fillers.items))
    fillers = fillers._replace(own=own / np.bincount(slots, own)[slots], backoff=0 * fillers.backoff)
    return _restrict_to_used_signs(tables)._replace(fillers=fillers)

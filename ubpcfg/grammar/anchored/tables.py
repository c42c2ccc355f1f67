"""An anchored grammar's probabilities. Every level is normalised over the grammar's support.

G_x(s) = own(x, s) + backoff(x) · A_v(w) · F(s)         v is the neighbour of x, and w the anchor of s
A_v(w) = own(v, w) + backoff(v) · Σ_c π_v(c) Φ_c(w)
"""

import math
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import borrow, inline, inner, jit
from ubpcfg.model.anchored import ROOT_BACKOFF_CATEGORY, Anchors


class Level(NamedTuple):
    """Context x has weights of its own for items[starts[x] : starts[x + 1]], which are in increasing order."""

    starts: np.ndarray
    items: np.ndarray
    own: np.ndarray
    backoff: np.ndarray  # by context


class AnchoredTables(NamedTuple):
    anchors: Anchors
    fillers: Level  # signs by slot
    followers: Level  # anchors by neighbour
    mixture: np.ndarray  # π by neighbour and category, from 0
    words: np.ndarray  # Φ by word and category, from 0
    log_frame: np.ndarray  # log F by sign; -inf outside the support


def build_tables(
    anchors: Anchors, fillers: Level, followers: Level, pi: np.ndarray, phi: np.ndarray, log_frame: np.ndarray
) -> AnchoredTables:
    """`followers` and `pi` are by word. The root's neighbour is added, as one that always falls back on Φ_1.

    The columns of `pi` are the slot categories, which are the last rows of `phi`.
    """
    starts = np.append(followers.starts, followers.starts[-1])
    backoff = np.append(followers.backoff, 1.0)
    pi = np.pad(pi, [(0, 0), (len(phi) - pi.shape[1], 0)])
    mixture = np.vstack([pi, np.eye(len(phi))[ROOT_BACKOFF_CATEGORY - 1]])
    return AnchoredTables(
        anchors, fillers, followers._replace(starts=starts, backoff=backoff), mixture, phi.T.copy(), log_frame
    )


def compute_log_fillers(tables: AnchoredTables, slots: np.ndarray | int, signs: np.ndarray) -> np.ndarray:
    """log G_x(s) for pairs of a slot and a sign."""
    log_probs = np.empty(len(signs))
    _fill_log_fillers(tables, np.full(len(signs), slots, np.int64), signs.astype(np.int64), log_probs)
    return log_probs


@jit(_nrt=False)
def _fill_log_fillers(
    tables_tuple: AnchoredTables, slots: np.ndarray, signs: np.ndarray, log_probs: np.ndarray
) -> None:
    tables = borrow(tables_tuple)
    for pair, sign in enumerate(signs):
        log_probs[pair] = compute_log_filler(
            tables, slots[pair], sign, compute_log_backoff(tables, slots[pair], tables.anchors.word[sign])
        )


@inner
def compute_log_backoff(tables: AnchoredTables, slot: int, word: int) -> float:
    """log backoff(x) · A_v(w)."""
    neighbour = tables.anchors.neighbour[slot]
    mixed = 0.0
    for category in range(tables.words.shape[1]):
        mixed += tables.mixture[neighbour, category] * tables.words[word, category]
    anchor = _find_own_weight(tables.followers, neighbour, word) + tables.followers.backoff[neighbour] * mixed
    return np.log(tables.fillers.backoff[slot] * anchor)


@inner
def compute_log_filler(tables: AnchoredTables, slot: int, sign: int, backoff: float) -> float:
    """log G_x(s), given the result of `compute_log_backoff`."""
    own = _find_own_weight(tables.fillers, slot, sign)
    log_backoff_term = backoff + tables.log_frame[sign]
    return math.log(own + math.exp(log_backoff_term)) if own > 0 else log_backoff_term


@inline
def _find_own_weight(level: Level, context: int, item: int) -> float:
    low = level.starts[context]
    high = level.starts[context + 1]
    while low < high:
        middle = (low + high) // 2
        if level.items[middle] == item:
            return level.own[middle]
        if level.items[middle] < item:
            low = middle + 1
        else:
            high = middle
    return 0.0

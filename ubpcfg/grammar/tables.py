"""A grammar's probabilities, in the form that the chart reads.

Categories are columns, with the root in column 0.
"""

from typing import NamedTuple

import numpy as np

from ubpcfg.signs.ragged import compute_offsets

OUTSIDE = -1  # the entry of a sign that is outside the support


class Lexicon(NamedTuple):
    """σ_k(n) · Φ_{k,n}(s) = weight[e, k] · exp(log_scale[e, min(k, 1)] + log_share[s] if e < pooled), e = entry[s].

    The root has a scale of its own, since a long sign that only the root uses may be 1e-300 times as likely in a slot.
    """

    entry: np.ndarray  # by sign
    weight: np.ndarray
    log_scale: np.ndarray
    pooled: int  # each of the first entries stands for many signs, in proportion to their shares
    log_share: np.ndarray  # by sign


class Contexts(NamedTuple):
    """π as an automaton that reads the categories of a sign's slots from left to right.

    A family is what the first slot's context is: the parent's category, or the sign. A state is a context of one
    family at one slot. Except for its few `special` categories, a state gives category c the probability
    `backoff · beta[c]` and goes on to `next[state, 0]`.
    """

    family: np.ndarray  # by entry of the lexicon; empty if the families are the categories
    layers: np.ndarray  # family f has the states layers[slot, f] to layers[slot, f + 1] - 1, and starts in state f
    prob: np.ndarray  # by state and category
    next: np.ndarray  # by state and category
    beta: np.ndarray
    backoff: np.ndarray  # by state
    special: np.ndarray  # state x has the categories special[starts[x]] to special[starts[x + 1] - 1]
    starts: np.ndarray


class Tables(NamedTuple):
    """All the probabilities of a grammar of the paper's family."""

    lexicon: Lexicon
    contexts: Contexts


class Layer(NamedTuple):
    """The states at one slot, in the order of their families."""

    family: np.ndarray  # by state
    weights: np.ndarray  # by state and category: the weight that does not come from β
    next: np.ndarray  # by state and category: a state of the next layer, counted from its first


def assign_schema_families(slot_counts: np.ndarray) -> np.ndarray:
    """Return the families for `children = sign`: an index from 1 for each schema, and 0 for all the other signs."""
    is_schema = slot_counts > 0
    return np.cumsum(is_schema) * is_schema


def build_contexts(layers: list[Layer], beta: np.ndarray, families: np.ndarray) -> Contexts:
    """Return the automaton in which a state's probabilities are proportional to its `weights` plus `beta`."""
    layer_starts = compute_offsets(np.array([len(layer.family) for layer in layers]))
    family_bounds = np.arange(len(layers[0].family) + 1)
    family_starts = np.array([layer.family.searchsorted(family_bounds) for layer in layers]) + layer_starts[:-1, None]
    transitions = [layer.next + start for layer, start in zip(layers[:-1], layer_starts[1:], strict=False)]
    next_states = np.concatenate([*transitions, np.zeros_like(layers[-1].next)], dtype=np.int32)
    weights = np.concatenate([layer.weights for layer in layers], dtype=float)
    is_special = (weights > 0) | (next_states != next_states[:, :1])
    special_states, special_categories = np.divmod(np.flatnonzero(is_special), len(beta))
    totals = weights.sum(1) + beta.sum()
    backoff = 1 / np.where(totals > 0, totals, 1)
    return Contexts(
        family=families.astype(np.int32),
        layers=family_starts,
        prob=(weights + beta) * backoff[:, None],
        next=next_states,
        beta=beta,
        backoff=backoff,
        special=special_categories,
        starts=compute_offsets(np.bincount(special_states, minlength=len(weights))),
    )

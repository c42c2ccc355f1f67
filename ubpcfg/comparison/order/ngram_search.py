"""An n-gram model's most probable orders of a bag, by dynamic programming over subsets (Held-Karp)."""

from collections import Counter

import numpy as np

from ubpcfg.baselines.ngram import NgramModel
from ubpcfg.baselines.ngram_counts import BOUNDARY
from ubpcfg.comparison.order.search import TIE_TOLERANCE, Bag
from ubpcfg.signs.inventory import Sentence

_MAX_PREFIXES = 200_000  # only ties make so many, as when the model tells none of the words apart


def find_best_ngram_orders(model: NgramModel, bag: Bag) -> list[Sentence] | None:
    """Return all the orders that are tied for the highest probability, or None if the ties are too many to list.

    Prefixes with the same remaining words and the same longest known history have the same continuations, so only
    the most probable of them are extended.
    """
    word_counts = Counter(bag)
    words = {model.vocabulary[word] + 1: word for word in word_counts}
    symbols = np.array(list(words))
    remaining = np.array([list(word_counts.values())])
    state_shape = remaining[0] + 1
    prefixes = np.full((1, model.order), BOUNDARY)  # the latest symbol first, as in a window
    log_probs = np.zeros(1)
    for _ in bag:
        parents, choices = np.nonzero(remaining)
        prefixes = np.column_stack([symbols[choices], prefixes[parents]])
        remaining = remaining[parents] - np.eye(len(symbols), dtype=int)[choices]
        log_probs = log_probs[parents] + np.log(model.compute_window_probs(prefixes[:, : model.order]))
        end_windows = np.column_stack([np.full(len(prefixes), BOUNDARY), prefixes[:, : model.order - 1]])
        histories = model.counts.identify_longest_histories(end_windows)
        is_best = _mark_best(log_probs, histories * state_shape.prod() + np.ravel_multi_index(remaining.T, state_shape))
        if is_best.sum() > _MAX_PREFIXES:
            return None
        prefixes = prefixes[is_best]
        remaining = remaining[is_best]
        log_probs = log_probs[is_best]
    log_probs += np.log(model.compute_window_probs(end_windows[is_best]))
    best = prefixes[log_probs > log_probs.max() - TIE_TOLERANCE, : len(bag)]
    return [tuple(words[symbol] for symbol in reversed(row)) for row in best.tolist()]


def _mark_best(log_probs: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Return by prefix whether it is tied for the highest probability among those with its state."""
    distinct_states, groups = np.unique(states, return_inverse=True)
    maxima = np.full(len(distinct_states), -np.inf)
    np.maximum.at(maxima, groups, log_probs)
    return log_probs > maxima[groups] - TIE_TOLERANCE

"""Runs and baselines as entries of a word-order comparison. Every model's result is scored by the same rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ubpcfg.baselines.ngram import NgramModel
from ubpcfg.baselines.recall import ModelWithRecall
from ubpcfg.comparison.order.ngram_search import find_best_ngram_orders
from ubpcfg.comparison.order.search import TIE_TOLERANCE, Bag, OrderModel, find_best_orders
from ubpcfg.fitting.variational import VariationalFit
from ubpcfg.grammar import grammar_of
from ubpcfg.rivals.scores import count_orders
from ubpcfg.run import Run
from ubpcfg.signs.inventory import Sentence
from ubpcfg.storage.verdict import Verdict

if TYPE_CHECKING:
    from ubpcfg.baselines.abstract import AbstractPCFG
    from ubpcfg.baselines.lstm import LSTM

MAX_ORDER_WORDS = 12
"""A longer utterance is not searched. It scores chance for every model."""

DRAW_COUNT = 64
"""A run's probability is the mean over at most this many draws, spread over its chains."""

_ABSTRACT_DRAW_COUNT = 32  # its draws cost more, and those of one chain differ little

# The most orders of a bag that are enumerated. The lower limit is for models that are slow to score.
_SIX_WORD_ORDERS = 720
_SEVEN_WORD_ORDERS = 5040
_THOROUGH_FACTOR = 8  # one more word


class OrderEntry(NamedTuple):
    """One model's results. The arrays are by test utterance."""

    accuracy: np.ndarray  # the probability of producing the true order, with ties broken at random
    exact: np.ndarray  # whether `accuracy` comes from an exact search
    undecided: np.ndarray  # whether an exact search could change it: none was made, and no order beat the true one
    description: str = ""
    verdict: Verdict | None = None  # None for a model that is not sampled


def compute_chance(sentences: Sequence[Sentence]) -> np.ndarray:
    """Return by utterance the probability that a random order of its words is the true one."""
    return np.array([1 / count_orders(sentence) for sentence in sentences])


def make_search_entry(
    model: OrderModel, vocabulary: Collection[str], test: Sequence[Sentence], effort: str = "quick"
) -> OrderEntry:
    """Search the bags of `test`, and then compare the results with the true orders.

    Parameters
    ----------
    model
        From one of this module's `build_` functions.
    vocabulary
        The training words.
    test
        The test utterances.
    effort
        "thorough" enumerates bags with eight times as many orders as "quick" does.

    Returns
    -------
    OrderEntry
    """
    if effort == "thorough":
        model = model._replace(max_enumerated=_THOROUGH_FACTOR * model.max_enumerated)
    entry, indices = _initialize_entry(vocabulary, test)
    results = find_best_orders(model, [tuple(sorted(test[index])) for index in indices])
    log_probs = model.score_orders([test[index] for index in indices]) if indices else np.zeros(0)
    for index, log_prob in zip(indices, log_probs, strict=True):
        best = results[tuple(sorted(test[index]))]
        if best.orders:
            entry.accuracy[index] = (test[index] in best.orders) / len(best.orders)
        is_beaten = test[index] not in best.orders and best.log_prob > log_prob + TIE_TOLERANCE
        entry.exact[index] = best.exact
        entry.undecided[index] = not (best.exact or is_beaten)
    return entry


def make_production_entry(
    compute_order_probability: Callable[[Sentence], float], vocabulary: Collection[str], test: Sequence[Sentence]
) -> OrderEntry:
    """Make the entry of a model that produces orders by a procedure, from its probability of producing each one."""
    entry, indices = _initialize_entry(vocabulary, test)
    entry.accuracy[indices] = [compute_order_probability(test[index]) for index in indices]
    return entry


def make_run_order_entry(
    fit: Run | VariationalFit, test: Sequence[Sentence], effort: str = "quick", draw_count: int = DRAW_COUNT
) -> OrderEntry:
    """Make the entry of a run or a variational fit, from at most `draw_count` draws."""
    entry = make_search_entry(build_run_model(fit, draw_count), fit.problem.inventory.word_indices, test, effort)
    return entry._replace(description=fit.description, verdict=fit.verdict)


def build_run_model(fit: Run | VariationalFit, draw_count: int = DRAW_COUNT) -> OrderModel:
    """Score orders by the predictive probability, which uses all candidate signs."""
    if isinstance(fit, Run):
        grammars = [grammar_of(fit.problem, draw, "candidates") for draw in fit.draws(draw_count)]
    else:
        grammars = fit.grammars[:draw_count]

    def score_orders(orders: list[Sentence]) -> np.ndarray:
        forests = fit.problem.inventory.forests(orders)
        return np.logaddexp.reduce([grammar.score_forests(forests) for grammar in grammars])

    return OrderModel(score_orders, _SEVEN_WORD_ORDERS if fit.problem.settings.anchored else _SIX_WORD_ORDERS)


def build_ngram_model(model: NgramModel) -> OrderModel:
    return OrderModel(model.log_prob, _SIX_WORD_ORDERS, partial(find_best_ngram_orders, model))


def build_recall_ngram_model[Ngram: NgramModel](model: ModelWithRecall[Ngram]) -> OrderModel:
    """Recall only raises the training utterances, so the best order is one of those or one of the n-gram's best."""
    recalled = defaultdict(list)
    for sentence in model.recall.probs:
        recalled[tuple(sorted(sentence))].append(sentence)

    def list_candidates(bag: Bag) -> list[Sentence] | None:
        orders = find_best_ngram_orders(model.model, bag)
        return orders and sorted({*orders, *recalled[bag]})

    return OrderModel(model.log_prob, _SIX_WORD_ORDERS, list_candidates)


def build_lstm_model(model: ModelWithRecall[LSTM]) -> OrderModel:
    return OrderModel(model.log_prob, _SEVEN_WORD_ORDERS)


def build_abstract_model(model: AbstractPCFG) -> OrderModel:
    draws_per_chain = max(_ABSTRACT_DRAW_COUNT // len(model.counts), 1)
    thinned = replace(model, counts=[draws[-draws_per_chain:] for draws in model.counts])
    return OrderModel(thinned.predictive_log_prob, _SIX_WORD_ORDERS)


def _initialize_entry(vocabulary: Collection[str], test: Sequence[Sentence]) -> tuple[OrderEntry, list[int]]:
    """Return an entry at chance, and the indices of the utterances that a model is asked to order."""
    is_known = np.array([all(word in vocabulary for word in sentence) for sentence in test])
    is_long = np.array([len(sentence) > MAX_ORDER_WORDS for sentence in test])
    is_skipped = is_known & is_long
    return OrderEntry(compute_chance(test), ~is_skipped, is_skipped), np.flatnonzero(is_known & ~is_long).tolist()

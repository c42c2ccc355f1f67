"""The baselines of a comparison: their names, and how each is fitted and takes each task."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from ubpcfg.baselines.modified_ngram import choose_modified_ngram
from ubpcfg.baselines.ngram import choose_ngram
from ubpcfg.baselines.sentences import build_vocabulary
from ubpcfg.comparison.entries import (
    ABSTRACT,
    NGRAM,
    describe_abstract,
    describe_ngram,
    judge_abstract,
    make_abstract_entry,
)
from ubpcfg.comparison.order import entries as order_entries
from ubpcfg.comparison.order.entries import OrderEntry
from ubpcfg.comparison.order.search import OrderModel
from ubpcfg.comparison.ranking import Entry
from ubpcfg.corpus.filters import split_list
from ubpcfg.errors import InputError
from ubpcfg.signs.inventory import Sentence

if TYPE_CHECKING:
    from ubpcfg.baselines.abstract import AbstractPCFG

MODIFIED_NGRAM = "modified Kneser-Ney"
LSTM = "LSTM"
CHUNKS = "Chunk-Based Learner"
TRACEBACK = "traceback"

PREDICTIVE_BASELINES = {"ngram": NGRAM, "kneser-ney": MODIFIED_NGRAM, "abstract": ABSTRACT, "lstm": LSTM}
BASELINES = PREDICTIVE_BASELINES | {"chunks": CHUNKS, "traceback": TRACEBACK}
"""By the key that selects it, each baseline's name in results. The last two give no probabilities."""

DEFAULT_BASELINES = {
    "prediction": ("ngram", "kneser-ney", "abstract"),
    "order": ("ngram", "kneser-ney", "chunks", "traceback"),
}
"""By task. Each of the others takes a minute or so."""


class FittedBaseline(NamedTuple):
    """A fitted baseline's functions from the test utterances to its entry for each task."""

    make_entry: Callable[[Sequence[Sentence]], Entry]
    make_order_entry: Callable[[Sequence[Sentence]], OrderEntry]


class _PredictiveModel(Protocol):
    def log_prob(self, sentences: Sequence[Sentence], given_two_or_more: bool) -> np.ndarray: ...


def select_baselines(names: str | Iterable[str] | None, task: str) -> list[str]:
    """Return keys of `BASELINES` from a list of them, "all", "none", or None for the default of `task`."""
    if names is None:
        return list(DEFAULT_BASELINES[task])
    requested = {name.lower().replace("-", ""): name for name in split_list(names)}
    available = BASELINES if task == "order" else PREDICTIVE_BASELINES
    keys = {key.replace("-", ""): key for key in available}
    if unknown := requested.keys() - {*keys, "all", "none"}:
        raise InputError(
            f"there is no baseline {requested[min(unknown)]!r} for the task {task!r}; "
            f"choose from {', '.join(available)}, all or none"
        )
    return [key for spelling, key in keys.items() if spelling in requested or "all" in requested]


def fit_baseline(key: str, train: Sequence[Sentence], effort: str = "quick", seed: int = 0) -> FittedBaseline:
    """Choose and fit one of `BASELINES` on `train`. `effort` and `seed` are as in `ubpcfg.compare`."""
    vocabulary = build_vocabulary(train)

    def wrap_model(model: _PredictiveModel, order_model: OrderModel, description: str) -> FittedBaseline:
        return FittedBaseline(
            lambda test: Entry(model.log_prob(test, given_two_or_more=True), description),
            lambda test: order_entries.make_search_entry(order_model, vocabulary, test, effort)._replace(
                description=description
            ),
        )

    def wrap_producer(compute_order_probability: Callable[[Sentence], float]) -> FittedBaseline:
        def refuse_prediction(test: Sequence[Sentence]) -> Entry:
            raise InputError(f"the baseline {key!r} gives no probabilities; it takes only the task 'order'")

        return FittedBaseline(
            refuse_prediction,
            lambda test: order_entries.make_production_entry(compute_order_probability, vocabulary, test),
        )

    match key:
        case "ngram":
            ngram = choose_ngram(train)
            return wrap_model(ngram, order_entries.build_ngram_model(ngram), describe_ngram(ngram))
        case "kneser-ney":
            modified = choose_modified_ngram(train)
            description = f"order {modified.model.order}, on distinct utterances, with recall"
            return wrap_model(modified, order_entries.build_recall_ngram_model(modified), description)
        case "lstm":
            from ubpcfg.baselines.lstm import HIDDEN_SIZE, choose_lstm

            lstm = choose_lstm(train, seed)
            description = f"{HIDDEN_SIZE} units, {lstm.model.epochs} epochs, on distinct utterances, with recall"
            return wrap_model(lstm, order_entries.build_lstm_model(lstm), description)
        case "abstract":
            from ubpcfg.baselines.abstract import choose_abstract

            return wrap_abstract(choose_abstract(train, effort, seed=seed), effort)
        case "chunks":
            from ubpcfg.rivals.chunks.learner import ChunkLearner

            return wrap_producer(ChunkLearner(train).compute_order_probability)
        case "traceback":
            from ubpcfg.rivals.traceback.ordering import TracebackOrderer

            return wrap_producer(TracebackOrderer(train).compute_order_probability)
    raise InputError(f"there is no baseline {key!r}; choose from {', '.join(BASELINES)}")


def wrap_abstract(model: AbstractPCFG, effort: str = "quick") -> FittedBaseline:
    """Return the functions that make a fitted abstract PCFG's entries."""
    description = describe_abstract(model)

    def make_entry(test: Sequence[Sentence]) -> Entry:
        log_prob = model.log_prob(test, given_two_or_more=True)
        return make_abstract_entry(log_prob, description, judge_abstract(model.diagnose(test)))

    def make_order_entry(test: Sequence[Sentence]) -> OrderEntry:
        order_model = order_entries.build_abstract_model(model)
        entry = order_entries.make_search_entry(order_model, model.vocabulary, test, effort)
        return entry._replace(description=description, verdict=judge_abstract(model.diagnose(test)))

    return FittedBaseline(make_entry, make_order_entry)

"""Models ranked by accuracy on the word-order task, with paired standard errors."""

from __future__ import annotations

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ubpcfg.comparison.base import Ranking
from ubpcfg.comparison.order.entries import MAX_ORDER_WORDS, OrderEntry, compute_chance
from ubpcfg.corpus.messages import format_count
from ubpcfg.diagnostics.display import convert_to_records
from ubpcfg.presentation.formats import format_cells
from ubpcfg.signs.inventory import Sentence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REPEATED, NEW, UNKNOWN_WORD = KINDS = ("repeated", "new", "unknown word")
_POOLED_LENGTH = 7  # the printed table has one column for this length and all above it


class OrderComparison(Ranking[OrderEntry]):
    """The models, best first, on all the test utterances.

    An utterance scores 1 / k if its order is among the model's k most probable ones, and otherwise 0. With an unknown
    word, with no order that has a probability, or with more than 12 words, it scores chance.

    `table` has a row for each model: its `accuracy`, with the standard error `se` over utterances; the `difference`
    from the best model's, with the paired `difference_se`; the accuracy on utterances that are `repeated` from the
    training data, and on `new` ones of known words; the share of utterances whose search was `exact`; and how many of
    the others are `undecided`, in that an exact search could change their score. `chance` is the accuracy of random
    orders.
    """

    def __init__(self, entries: Mapping[str, OrderEntry], test: Sequence[Sentence], train: Sequence[Sentence]) -> None:
        super().__init__(entries)
        self._sentences = list(test)
        self._lengths = np.array([len(sentence) for sentence in test])
        self._kinds = _classify_utterances(test, train)
        self._chance = compute_chance(test)
        self.chance = float(self._chance.mean())
        names = sorted(entries, key=lambda name: -entries[name].accuracy.sum())
        self.table = pd.DataFrame([self._summarize_model(name, names[0]) for name in names])

    def difference(self, model: str, other: str) -> dict[str, float]:
        """Compare two models' accuracies.

        Parameters
        ----------
        model, other
            Names in `table`.

        Returns
        -------
        dict
            The mean `difference` of their scores on each utterance, and its standard error `se`.
        """
        differences = self._entries[model].accuracy - self._entries[other].accuracy
        return {"difference": _compute_mean(differences), "se": _compute_standard_error(differences)}

    def by_kind(self) -> pd.DataFrame:
        """Tabulate `accuracy`, `se` and `chance` by `model` and `kind`: repeated, new or unknown word."""
        return self._tabulate_groups("kind", self._kinds, KINDS)

    def by_length(self) -> pd.DataFrame:
        """Tabulate `accuracy`, `se` and `chance` by `model` and number of `words`."""
        return self._tabulate_groups("words", self._lengths, np.unique(self._lengths).tolist())

    def by_utterance(self) -> pd.DataFrame:
        """Return a row for each model and test utterance."""
        utterances = {
            "utterance": [" ".join(sentence) for sentence in self._sentences],
            "words": self._lengths,
            "kind": self._kinds,
            "chance": self._chance,
        }
        tables = []
        for name in self.table["model"]:
            entry = self._entries[name]
            scores = {"accuracy": entry.accuracy, "exact": entry.exact, "undecided": entry.undecided}
            tables.append(pd.DataFrame({"model": name, **utterances, **scores}))
        return self._mark_unconverged(pd.concat(tables, ignore_index=True))

    def to_dict(self) -> dict[str, Any]:
        """Return each model's accuracy under `order`, and all the tables, for strict JSON."""
        return {
            "order": dict(zip(self.table["model"], self.table["accuracy"].tolist(), strict=True)),
            "chance": self.chance,
            "test_utterances": len(self._sentences),
            **super().to_dict(),
            "by_kind": convert_to_records(self.by_kind()),
            "by_length": convert_to_records(self.by_length()),
        }

    @property
    def caption(self) -> str:
        return (
            f"Word order: the percentage of {format_count(len(self._sentences), 'test utterance')} put in their true "
            f"order, ± one standard error. Chance is {self.chance:.1%}."
        )

    def __repr__(self) -> str:
        tables = [table.to_string() for table in self._format_tables()]
        notes = "\n".join([*self._list_search_notes(), *self._list_description_lines()])
        return "\n\n".join([self.caption, *tables, notes])

    def _repr_html_(self) -> str:
        tables = [table.to_html(border=0) for table in self._format_tables()]
        caption, *notes = (f"<p>{html.escape(text)}</p>" for text in [self.caption, *self._list_search_notes()])
        return "".join([caption, *tables, *notes, self._format_verdicts_as_html()])

    def _plot_differences(self, ax: Axes) -> Axes:
        from ubpcfg.comparison.plots import plot_order_ranking

        return plot_order_ranking(self.table, ax)

    def _summarize_model(self, name: str, best_name: str) -> dict[str, Any]:
        entry = self._entries[name]
        difference = self.difference(name, best_name)
        return {
            "model": name,
            "accuracy": _compute_mean(entry.accuracy),
            "se": _compute_standard_error(entry.accuracy),
            "difference": difference["difference"],
            "difference_se": difference["se"],
            "repeated": _compute_mean(entry.accuracy[self._kinds == REPEATED]),
            "new": _compute_mean(entry.accuracy[self._kinds == NEW]),
            "exact": _compute_mean(entry.exact),
            "undecided": int(entry.undecided.sum()),
            "converged": entry.verdict.converged if entry.verdict else None,
            "description": entry.description,
        }

    def _tabulate_groups(self, column: str, keys: np.ndarray, groups: Iterable[Any]) -> pd.DataFrame:
        """Return a row for each model and each of `groups` that occurs in `keys`, which is by utterance."""
        masks = {group: keys == group for group in groups if group in keys}
        rows = [
            {
                "model": name,
                column: group,
                "utterances": int(mask.sum()),
                "accuracy": _compute_mean(self._entries[name].accuracy[mask]),
                "se": _compute_standard_error(self._entries[name].accuracy[mask]),
                "chance": _compute_mean(self._chance[mask]),
                "exact": _compute_mean(self._entries[name].exact[mask]),
            }
            for name in self.table["model"]
            for group, mask in masks.items()
        ]
        return self._mark_unconverged(pd.DataFrame(rows))

    def _format_tables(self) -> list[pd.DataFrame]:
        table = self.table
        ranking = {
            "accuracy": list(map(_format_estimate, table["accuracy"], table["se"], strict=True)),
            "difference": list(map(_format_estimate, table["difference"], table["difference_se"], strict=True)),
            "converged": format_cells(table[["converged"]])["converged"].tolist(),
        }
        lengths = np.minimum(self._lengths, _POOLED_LENGTH)
        by_length = _format_groups(self._tabulate_groups("words", lengths, np.unique(lengths).tolist()), "words")
        return [
            pd.DataFrame(ranking, table["model"].tolist()),
            _format_groups(self.by_kind(), "kind"),
            by_length.rename(columns=lambda length: f"{length}{'+' * (length == _POOLED_LENGTH)} words"),
        ]

    def _list_search_notes(self) -> list[str]:
        notes = []
        is_long = (self._lengths > MAX_ORDER_WORDS) & (self._kinds != UNKNOWN_WORD)
        if is_long.any():
            utterances = format_count(int(is_long.sum()), "utterance")
            notes.append(f"Not searched, and scored at chance: {utterances} of more than {MAX_ORDER_WORDS} words.")
        for name in self.table["model"]:
            entry = self._entries[name]
            is_inexact = ~entry.exact & ~is_long
            if is_inexact.any():
                notes.append(
                    f"The search for {name} is not exact on {format_count(int(is_inexact.sum()), 'utterance')} of "
                    f"{self._lengths[is_inexact].min()} or more words. An exact search could change the score of "
                    f"{entry.undecided[is_inexact].sum():,} of them."
                )
        return notes or ["Every search is exact."]


def _classify_utterances(test: Sequence[Sentence], train: Sequence[Sentence]) -> np.ndarray:
    distinct = set(train)
    vocabulary = {word for sentence in distinct for word in sentence}
    return np.array(
        [REPEATED if words in distinct else NEW if vocabulary.issuperset(words) else UNKNOWN_WORD for words in test]
    )


def _compute_mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else math.nan


def _compute_standard_error(values: np.ndarray) -> float:
    return math.sqrt(values.var(ddof=1) / len(values)) if len(values) > 1 else math.nan


def _format_estimate(share: float, standard_error: float) -> str:
    return f"{100 * share:z.1f}" + ("" if math.isnan(standard_error) else f" ± {100 * standard_error:.1f}")


def _format_groups(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a column for each group, with a row for each model, for chance and for the number of utterances."""
    columns = {
        group: [
            *map(_format_estimate, rows["accuracy"], rows["se"], strict=True),
            f"{100 * rows['chance'].iloc[0]:.1f}",
            f"{rows['utterances'].iloc[0]:,}",
        ]
        for group, rows in table.groupby(column, sort=False)
    }
    return pd.DataFrame(columns, [*table["model"].unique(), "chance", "utterances"])

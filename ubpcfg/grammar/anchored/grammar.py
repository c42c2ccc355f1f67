"""A grammar in which each slot of each sign has a distribution of its own over the signs that fill it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ubpcfg.grammar.anchored import chart
from ubpcfg.grammar.anchored.export import generate_layered_productions
from ubpcfg.grammar.anchored.tables import AnchoredTables, Level, compute_log_fillers
from ubpcfg.grammar.chart import Parses
from ubpcfg.grammar.export import Production
from ubpcfg.grammar.grammar import Grammar, sample_index
from ubpcfg.model.anchored import ROOT_SLOT
from ubpcfg.model.draw import ROOT
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.ragged import Ragged, get_row_indices, group_by_key

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class AnchoredGrammar(Grammar):
    """A category is one of first words: in `rules`, it gives a sign with probability Φ(anchor) · F(sign).

    The most probable parse is the best tree of signs, with the categories summed out.
    """

    tables: AnchoredTables  # type: ignore[assignment]

    @cached_property
    def signs(self) -> np.ndarray:
        return np.flatnonzero(self.tables.log_frame > -np.inf)

    def fillers(self) -> pd.DataFrame:
        """A row for each slot and each sign that it has been filled with, likeliest first. The root is slot 0."""
        import pandas as pd

        slot = get_row_indices(self.tables.fillers.starts)
        sign = self.tables.fillers.items
        first_slot = self.tables.anchors.first_slot
        text = self.inventory.text
        schema = np.searchsorted(first_slot, slot, "right") - 1
        table = {
            "schema": ["ROOT" if index < 0 else text(index) for index in schema],
            "slot": np.where(slot == ROOT_SLOT, 0, slot - first_slot[schema] + 1),
            "sign": [text(index) for index in sign],
            "probability": np.exp(compute_log_fillers(self.tables, slot, sign)),
        }
        return pd.DataFrame(table).iloc[np.lexsort((-np.asarray(table["probability"]), slot))].reset_index(drop=True)

    def generate_productions(self) -> Iterator[Production]:
        """The same distribution over utterances. A tree has several derivations there, so best parses may differ."""
        return generate_layered_productions(self.tables, self.inventory, self.signs_by_anchor, self._category_names)

    def parse_forests(self, forests: Forests, best: bool, uniforms: np.ndarray) -> Parses:
        return chart.parse_forests(self.tables, forests, best, uniforms)

    def _expand_slot(self, slot: int, rng: np.random.Generator) -> tuple[int, int, list[int]]:
        """An open slot is identified by its index in `Anchors`."""
        tables = self.tables
        neighbour = tables.anchors.neighbour[slot]
        if (sign := _sample_own_item(tables.fillers, slot, rng)) is None:
            if (word := _sample_own_item(tables.followers, neighbour, rng)) is None:
                word = sample_index(self._cumulative_words[sample_index(tables.mixture[neighbour].cumsum(), rng)], rng)
            signs = self.signs_by_anchor.values[
                self.signs_by_anchor.starts[word] : self.signs_by_anchor.starts[word + 1]
            ]
            sign = int(signs[sample_index(np.exp(tables.log_frame[signs]).cumsum(), rng)])
        odds = tables.mixture[neighbour] * tables.words[tables.anchors.word[sign]]
        category = ROOT if slot == ROOT_SLOT else 1 + sample_index(odds.cumsum(), rng)
        return sign, category, list(range(*tables.anchors.first_slot[sign : sign + 2]))

    def _compute_log_weights(self, signs: np.ndarray, columns: int | None = None) -> np.ndarray:
        tables = self.tables
        log_words = np.log(tables.words[tables.anchors.word[signs], : (columns or len(self.categories)) - 1])
        return np.column_stack(
            [compute_log_fillers(tables, ROOT_SLOT, signs), log_words + tables.log_frame[signs, None]]
        )

    @cached_property
    def signs_by_anchor(self) -> Ragged:
        return group_by_key(self.tables.anchors.word[self.signs], self.signs, len(self.inventory.words))

    @cached_property
    def _cumulative_words(self) -> np.ndarray:
        return np.ascontiguousarray(self.tables.words.cumsum(0).T)


def _sample_own_item(level: Level, context: int, rng: np.random.Generator) -> int | None:
    """One of the context's own items, or None to back off."""
    if rng.random() < level.backoff[context]:
        return None
    start, end = level.starts[context : context + 2]
    return int(level.items[start + sample_index(level.own[start:end].cumsum(), rng)])

"""The paper's Lexical Analysis Unit: one meaning for each string, and one string for each meaning."""

from collections import defaultdict
from functools import lru_cache

from staged.core.pairs import Event, Pair, collect_values
from staged.core.strings import index_substrings
from staged.lexical.items import LexicalItem, Lexicon, merge_identifiers
from staged.lexical.store import Store

_collect_values_cached = lru_cache(maxsize=1 << 14)(collect_values)

Rank = tuple[float, int, int, list[str]]
"""The sort key of mutual exclusivity; the smallest wins."""


class PaperUnit:
    """Derives lexical items from training pairs, as the paper does.

    A training pair can change the meanings of its own substrings only, so only those are recomputed.
    """

    def __init__(self) -> None:
        self.store = Store()
        self._epoch = 0
        self._epochs_with_string: dict[str, int] = defaultdict(int)  # bitsets over epochs
        self._epochs_with_value: dict[str, int] = defaultdict(int)
        self._ranked_items: dict[str, tuple[Rank, LexicalItem]] = {}
        self._stale_strings: set[str] = set()

    def add_pair(self, pair: Pair) -> None:
        """Analyse one training pair."""
        if pair.event:
            self.store.add_pair(pair)
        epoch_bit = 1 << self._epoch
        self._epoch += 1
        for value, _ in pair.event:
            self._epochs_with_value[value] |= epoch_bit
        for string in index_substrings(pair.description):
            self._epochs_with_string[string] |= epoch_bit
            if self.store.has_string(string):
                self._stale_strings.add(string)

    def build_lexicon(self) -> Lexicon:
        """Apply mutual exclusivity: of the strings that selected the same values, keep the first by rank."""
        for string in self._stale_strings:
            item = self._select_meaning(string)
            rank = (-item.score, -item.cooccurrences, string.count(" "), string.split())
            self._ranked_items[string] = rank, item
        self._stale_strings.clear()
        best: dict[frozenset[str], tuple[Rank, LexicalItem]] = {}
        for rank, item in self._ranked_items.values():
            if item.values not in best or rank < best[item.values][0]:
                best[item.values] = rank, item
        return dict(sorted((item.string, item) for _, item in best.values()))

    def _select_meaning(self, string: str) -> LexicalItem:
        """Select the stored values that co-occur most with `string`; ties go to more values, then alphabetically."""
        variants: dict[frozenset[str], list[Event]] = defaultdict(list)
        for event in self.store.get_events(string):
            variants[_collect_values_cached(event)].append(event)
        epochs = self._epochs_with_string[string]
        scores = {values: (self._count_cooccurrences(epochs, values), len(values)) for values in variants}
        best_score = max(scores.values())
        values = min((values for values in scores if scores[values] == best_score), key=sorted)
        meaning = merge_identifiers(frozenset().union(*variants[values]))
        return LexicalItem(string, meaning, values, cooccurrences=best_score[0], occurrences=epochs.bit_count())

    def _count_cooccurrences(self, epochs: int, values: frozenset[str]) -> int:
        for value in values:
            epochs &= self._epochs_with_value[value]
        return epochs.bit_count()

"""Lexical items from the posterior over names: words, and the phrases from which rules are derived."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from staged.core.pairs import Pair
from staged.core.strings import list_splits
from staged.lexical.items import Associations, LexicalItem, Lexicon, merge_identifiers
from staged.lexical.robust.corpus import MIN_OCCURRENCES, IndexedCorpus
from staged.lexical.robust.evidence import compute_evidence
from staged.lexical.robust.posterior import infer_names
from staged.lexical.robust.segmentation import COHESION_THRESHOLD, select_words
from staged.lexical.robust.settings import DEFAULT_SETTINGS, Settings

MAX_ITEM_SYLLABLES = 10
"""The longest word or phrase. A bound on it keeps the time linear in the length of the corpus."""
DECISION_THRESHOLD = 0.5
"""A word enters the lexicon when it is more probably a name of a value than not."""
_VALUE_RELIABILITY = 0.9
"""The assumed probability that a further value of a word's meaning is present when the word is used."""
_FURTHER_VALUE_ODDS = 0.1
"""The prior odds that a word's meaning has a further value."""


class RobustUnit:
    """Derives lexical items from all the pairs so far. As in the paper's unit, nothing else persists between epochs."""

    def __init__(self) -> None:
        self._pairs: list[Pair] = []

    def add_pair(self, pair: Pair) -> None:
        """Record one training pair."""
        self._pairs.append(pair)

    def build_lexicon(self) -> Lexicon:
        """Build the words, and each repeated phrase of two words."""
        if not any(pair.event for pair in self._pairs):
            return {}
        analysis = _Analysis(self._pairs, MAX_ITEM_SYLLABLES, DEFAULT_SETTINGS)
        words = dict(analysis.iterate_words())
        items = [*words.values(), *analysis.iterate_phrases(words)]
        return dict(sorted((item.string, item) for item in items))


def learn_robust(pairs: Sequence[Pair], max_syllables: int = 1, settings: Settings = DEFAULT_SETTINGS) -> Associations:
    """Score each string of up to `max_syllables` and each value by the posterior probability that it is a name."""
    if not any(pair.event for pair in pairs):
        return Associations({}, frozenset())
    analysis = _Analysis(pairs, min(max_syllables, MAX_ITEM_SYLLABLES), settings)
    corpus = analysis.corpus
    edges = analysis.posterior.tocoo()
    strings = {index: corpus.decode_string(index) for index in np.unique(edges.row).tolist()}
    rows = zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
    scores = {(strings[row], corpus.values[column]): probability for row, column, probability in rows}
    accepted = {
        (item.string, value): item.probability or 0 for _, item in analysis.iterate_words() for value in item.values
    }
    return Associations(scores | accepted, frozenset(accepted))


class _Analysis:
    """The posterior for one list of pairs, and the indices that turn it into lexical items."""

    def __init__(self, pairs: Sequence[Pair], max_syllables: int, settings: Settings) -> None:
        self.corpus = corpus = IndexedCorpus(pairs, max_syllables)
        evidence = compute_evidence(corpus, settings)
        self.posterior = infer_names(corpus, evidence, select_words(corpus, evidence), settings)
        self._occurrences = corpus.build_occurrence_matrix(evidence.occurrence_weights)
        self._value_cooccurrences = (corpus.presence.T @ corpus.presence).tocsr()
        self._pairs_with_value: dict[str, set[int]] = defaultdict(set)
        self._pairs_with_tuple: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        self._ambiguous_pairs: dict[str, set[int]] = defaultdict(set)  # where the value has several identifiers
        for index, pair in enumerate(pairs):
            for value, identifier in pair.event:
                if index in self._pairs_with_value[value]:
                    self._ambiguous_pairs[value].add(index)
                self._pairs_with_value[value].add(index)
                self._pairs_with_tuple[value][identifier].add(index)

    def iterate_words(self) -> Iterator[tuple[int, LexicalItem]]:
        """Yield the string index and the item of each word that passes `DECISION_THRESHOLD`."""
        edges = self.posterior.tocoo()
        for edge in np.flatnonzero(edges.data > DECISION_THRESHOLD):
            string_index = int(edges.row[edge])
            values = self._complete_meaning(string_index, edges.col[edge])
            yield string_index, self._build_item(string_index, values)._replace(probability=float(edges.data[edge]))

    def iterate_phrases(self, words: dict[int, LexicalItem]) -> Iterator[LexicalItem]:
        """Yield each string that joins two words, if it occurs repeatedly and mostly with the values of both."""
        corpus = self.corpus
        starts_with_word = np.isin(np.arange(len(corpus.counts)), list(words))
        ends_with_word = starts_with_word.copy()
        for length in range(2, MAX_ITEM_SYLLABLES + 1):
            strings = np.flatnonzero(corpus.lengths == length)
            starts_with_word[strings] |= starts_with_word[corpus.prefixes[strings]]
            ends_with_word[strings] |= ends_with_word[corpus.suffixes[strings]]
        word_values = {item.string: item.values for item in words.values()}
        for string_index in np.flatnonzero(starts_with_word & ends_with_word).tolist():
            if string_index in words:
                continue
            for left, right in list_splits(corpus.decode_string(string_index)):
                if left in word_values and right in word_values and word_values[left].isdisjoint(word_values[right]):
                    item = self._build_item(string_index, word_values[left] | word_values[right])
                    if item.cooccurrences >= MIN_OCCURRENCES and item.score > DECISION_THRESHOLD:
                        yield item
                        break

    def _get_occurrences(self, string_index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the pair indices and the weights of a string's occurrences."""
        start, end = self._occurrences.indptr[string_index : string_index + 2]
        return self._occurrences.indices[start:end], self._occurrences.data[start:end]

    def _complete_meaning(self, string_index: int, value_index: int) -> frozenset[str]:
        """Add each value that accompanies the word far more reliably than it accompanies the named value elsewhere."""
        values = self.corpus.values
        pair_indices, weights = self._get_occurrences(string_index)
        has_value = np.array([index in self._pairs_with_value[values[value_index]] for index in pair_indices.tolist()])
        events = self.corpus.presence[pair_indices[has_value]]
        counts_elsewhere = self._value_cooccurrences[[value_index]].toarray()[0] - events.sum(axis=0)
        shares_elsewhere = (counts_elsewhere + 1) / (counts_elsewhere[value_index] + 2)  # Laplace's rule
        present_weights = weights[has_value] @ events
        absent_weights = weights[has_value].sum() - present_weights
        log_odds = np.log(_FURTHER_VALUE_ODDS / len(values))
        log_odds += present_weights * np.log(_VALUE_RELIABILITY / shares_elsewhere)
        log_odds += absent_weights * np.log((1 - _VALUE_RELIABILITY) / (1 - shares_elsewhere))
        is_reliable = present_weights >= COHESION_THRESHOLD * (present_weights + absent_weights)
        is_added = is_reliable & (log_odds > 0) & (shares_elsewhere < DECISION_THRESHOLD)
        return frozenset(values[index] for index in (value_index, *np.flatnonzero(is_added)))

    def _build_item(self, string_index: int, values: frozenset[str]) -> LexicalItem:
        """A value takes its identifiers from the pairs with the string, preferring those where it has only one."""
        pair_indices = set(self._get_occurrences(string_index)[0].tolist())
        support = pair_indices.intersection(*(self._pairs_with_value[value] for value in values))
        feature_tuples = []
        for value in values:
            informative = (support - self._ambiguous_pairs[value]) or support
            for identifier, pairs_with_tuple in self._pairs_with_tuple[value].items():
                if not informative.isdisjoint(pairs_with_tuple):
                    feature_tuples.append((value, identifier))
        string = self.corpus.decode_string(string_index)
        return LexicalItem(string, merge_identifiers(feature_tuples), values, len(support), len(pair_indices))

"""The features of the candidate signs, of which a base measure is a function."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ubpcfg.signs.forest import index_utterances_by_sign
from ubpcfg.signs.inventory import Inventory, Sentence
from ubpcfg.signs.ragged import Ragged, get_row_indices, pack_rows
from ubpcfg.signs.trie import SLOT

BIGRAM_DISCOUNT = 0.75  # the usual value for absolute discounting


@dataclass(frozen=True, eq=False)
class SignFeatures:
    """Arrays by candidate sign, each computed on first use. f(w) is a word's relative frequency."""

    inventory: Inventory
    distinct_sentences: Sequence[Sentence]

    @cached_property
    def slot_count(self) -> np.ndarray:
        return self.inventory.slots

    @cached_property
    def word_count(self) -> np.ndarray:
        return np.diff(self.inventory.signs.starts) - self.slot_count

    @cached_property
    def log_frequency(self) -> np.ndarray:
        """The sum of log f(w) over the sign's words."""
        return self.inventory.sum_over_words(np.log(self._word_frequencies))

    @cached_property
    def log_first_word_frequency(self) -> np.ndarray:
        """log f(w) of the sign's first word."""
        signs = self.inventory.signs
        word_positions = np.flatnonzero(signs.values != SLOT)
        first_words = signs.values[word_positions[np.searchsorted(word_positions, signs.starts[:-1])]]
        return np.log(self._word_frequencies[first_words])

    @cached_property
    def log_bigram_gain(self) -> np.ndarray:
        """The sum of log P(w | v) / f(w) over the sign's adjacent words v, w, where P is absolutely discounted."""
        frequencies = self._word_frequencies
        word_count = len(frequencies)
        _, corpus_keys = _list_bigrams(self._corpus, word_count)
        distinct_keys, bigram_counts = np.unique(corpus_keys, return_counts=True)
        context_counts = np.bincount(distinct_keys // word_count, bigram_counts, word_count)
        follower_counts = np.bincount(distinct_keys // word_count, minlength=word_count)

        sign_indices, sign_keys = _list_bigrams(self.inventory.signs, word_count)  # the corpus has all of these
        left_words, right_words = np.divmod(sign_keys, word_count)
        discounted_counts = bigram_counts[np.searchsorted(distinct_keys, sign_keys)] - BIGRAM_DISCOUNT
        backoff_counts = BIGRAM_DISCOUNT * follower_counts[left_words]
        gains = (discounted_counts / frequencies[right_words] + backoff_counts) / context_counts[left_words]
        return np.bincount(sign_indices, np.log(gains), len(self.inventory))

    @cached_property
    def utterance_count(self) -> np.ndarray:
        """The number of distinct training utterances that have a tree with the sign."""
        forests = self.inventory.forests(self.distinct_sentences)
        return np.diff(index_utterances_by_sign(forests, len(self.inventory)).starts)

    @cached_property
    def _corpus(self) -> Ragged:
        return pack_rows(self.inventory.encode_sentences(self.distinct_sentences))

    @cached_property
    def _word_frequencies(self) -> np.ndarray:
        return np.bincount(self._corpus.values, minlength=len(self.inventory.words)) / len(self._corpus.values)


def _list_bigrams(rows: Ragged, word_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the row index of each pair of adjacent words v, w, and its key v · word_count + w."""
    row_indices = get_row_indices(rows.starts)
    values = rows.values.astype(np.int64)
    is_bigram = (row_indices[:-1] == row_indices[1:]) & (values[:-1] != SLOT) & (values[1:] != SLOT)
    keys = values[:-1] * word_count + values[1:]
    return row_indices[1:][is_bigram], keys[is_bigram]

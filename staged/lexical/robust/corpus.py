"""Training pairs as arrays: the values of each event, and the occurrences of each syllable and repeated string."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from staged.core.pairs import Pair, collect_values

BOUNDARY = 0
"""The token before and after each description."""
NO_STRING = -1
MIN_OCCURRENCES = 2
"""As in the paper, a string of several syllables is found by comparing two descriptions."""


class IndexedCorpus:
    """All syllables, and all repeated strings of up to `max_syllables`. Strings are numbered by increasing length.

    Attributes
    ----------
    values
        The distinct values, sorted.
    presence
        A sparse 0/1 matrix of pairs by values.
    tokens, token_pairs
        The concatenated descriptions with boundaries, and the pair index of each position.
    lengths, first_positions, prefixes, suffixes
        By string: its length, its first position in `tokens`, and the string without its last or first syllable.
    occurrence_strings, occurrence_positions
        The first occurrence of each string in each description, sorted by string and then by position.
    counts
        By string: the number of descriptions that contain it.
    """

    def __init__(self, pairs: Sequence[Pair], max_syllables: int) -> None:
        events = [collect_values(pair.event) for pair in pairs]
        self.values = sorted(frozenset().union(*events))
        value_indices = {value: index for index, value in enumerate(self.values)}
        columns = [value_indices[value] for event in events for value in sorted(event)]
        row_starts = np.cumsum([0, *map(len, events)])
        self.presence = sparse.csr_array((np.ones(len(columns)), columns, row_starts), (len(pairs), len(self.values)))

        descriptions = [[*pair.description.split(), ""] for pair in pairs]
        self.syllables = sorted(set().union(*descriptions))  # "" sorts first, so its index is BOUNDARY
        token_indices = {syllable: index for index, syllable in enumerate(self.syllables)}
        self.tokens = np.array(
            [BOUNDARY, *(token_indices[syllable] for syllables in descriptions for syllable in syllables)]
        )
        self.description_lengths = np.array([len(syllables) - 1 for syllables in descriptions])
        self.token_pairs = np.concatenate([[0], np.repeat(np.arange(len(pairs)), self.description_lengths + 1)])
        self._index_strings(max_syllables)
        self.occurrence_pairs = self.token_pairs[self.occurrence_positions]
        self.counts = np.bincount(self.occurrence_strings)

    def decode_string(self, string_index: int) -> str:
        """Return the text of a string."""
        start = self.first_positions[string_index]
        return " ".join(self.syllables[token] for token in self.tokens[start : start + self.lengths[string_index]])

    def build_occurrence_matrix(self, weights: np.ndarray) -> sparse.csr_array:
        """Build a sparse matrix of strings by pairs, with one entry of `weights` for each occurrence."""
        row_starts = np.concatenate([[0], np.cumsum(self.counts)])
        return sparse.csr_array(
            (weights, self.occurrence_pairs, row_starts), (len(self.counts), self.presence.shape[0])
        )

    def _index_strings(self, max_syllables: int) -> None:
        """Extend the repeated strings of each length by one syllable, as in the Apriori algorithm."""
        positions = np.flatnonzero(self.tokens != BOUNDARY)
        string_at = np.full(len(self.tokens), NO_STRING)  # by position, the string of the previous length
        string_count = 0
        levels = []
        for length in range(1, max_syllables + 1):
            positions = positions[self.tokens[positions + length - 1] != BOUNDARY]
            keys = string_at[positions] * len(self.syllables) + self.tokens[positions + length - 1]
            if length > 1:
                _, key_indices, key_counts = np.unique(keys, return_inverse=True, return_counts=True)
                is_repeated = key_counts[key_indices] >= MIN_OCCURRENCES
                positions = positions[is_repeated]
                keys = keys[is_repeated]
            _, first_indices, local_strings = np.unique(keys, return_index=True, return_inverse=True)
            first_positions = positions[first_indices]
            strings = string_count + local_strings
            _, distinct = np.unique(strings * len(self.tokens) + self.token_pairs[positions], return_index=True)
            lengths = np.full(len(first_positions), length)
            parents = string_at[first_positions], string_at[first_positions + 1]
            levels.append((lengths, first_positions, *parents, strings[distinct], positions[distinct]))
            string_at[positions] = strings
            string_count += len(first_positions)
        (
            self.lengths,
            self.first_positions,
            self.prefixes,
            self.suffixes,
            self.occurrence_strings,
            self.occurrence_positions,
        ) = map(np.concatenate, zip(*levels, strict=True))

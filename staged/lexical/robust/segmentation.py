"""Word boundaries: a version of the paper's longest common strings that tolerates noise."""

import numpy as np

from staged.lexical.robust.corpus import NO_STRING, IndexedCorpus
from staged.lexical.robust.evidence import Evidence, find_group_maxima

COHESION_THRESHOLD = 0.75
"""The share of uses at which a neighbour is part of a word: midway between always and as often as not."""
_MIN_COMPLETION_SHARE = 1 / 3
"""The share of a fragment's uses that lie in the whole word; noise in each other syllable lowers it."""


def select_words(corpus: IndexedCorpus, evidence: Evidence) -> np.ndarray:
    """Select the strings that are neither fragments nor redundant.

    Each string is judged with the value for which it has most evidence. It is a fragment ("cir") if, where that value
    is present, it nearly always has the same neighbour. It is redundant ("the red") if it contains a string with at
    least as much evidence for the same value, other than a fragment that it completes.

    Returns
    -------
    numpy.ndarray
        A Boolean mask over strings.
    """
    string_count = len(corpus.counts)
    best_edges = find_group_maxima(evidence.strings, evidence.log_name_ratios)
    best_values = np.zeros(string_count, dtype=int)
    best_values[evidence.strings[best_edges]] = evidence.values[best_edges]
    log_ratios = np.full(string_count, -np.inf)
    log_ratios[evidence.strings[best_edges]] = evidence.log_name_ratios[best_edges]

    is_word = np.ones(string_count, dtype=bool)
    extensions = np.flatnonzero(corpus.lengths > 1)
    if not len(extensions):
        return is_word
    cooccurrences = corpus.build_occurrence_matrix(np.ones(len(corpus.occurrence_pairs))) @ corpus.presence
    cooccurrences.sort_indices()
    supports = cooccurrences[np.arange(string_count), best_values]
    for parents in (corpus.prefixes[extensions], corpus.suffixes[extensions]):
        is_cohesive = cooccurrences[extensions, best_values[parents]] >= COHESION_THRESHOLD * supports[parents]
        is_word[parents[is_cohesive]] = False

    is_redundant = np.zeros(string_count, dtype=bool)
    strings = extensions[is_word[extensions]]
    substrings = strings[np.newaxis]  # a column for each string: its substrings of the current length
    while len(strings):
        substrings = np.vstack([corpus.prefixes[substrings], corpus.suffixes[substrings[-1:]]])
        is_stronger = (best_values[substrings] == best_values[strings]) & (
            log_ratios[substrings] >= log_ratios[strings]
        )
        is_completed = ~is_word[substrings] & (supports[strings] >= _MIN_COMPLETION_SHARE * supports[substrings])
        is_redundant[strings] |= (is_stronger & ~is_completed).any(axis=0)
        is_divisible = corpus.prefixes[substrings[0]] != NO_STRING
        strings = strings[is_divisible]
        substrings = substrings[:, is_divisible]
    return is_word & ~is_redundant

"""Cues to whether a word is a name, from its neighbours and its form. Both use the names found so far."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from staged.lexical.robust.corpus import IndexedCorpus
from staged.lexical.robust.settings import Settings

_MIN_STEM_LENGTH = 3
"""Letters. Shorter stems are shared mostly by coincidence."""
_CONTEXT_SMOOTHING = 30.0
"""The pseudo-count, from the distribution of all words, that is added to the neighbours of names."""
_MAX_CONTEXT_WEIGHT = 5.0
"""Each word has neighbours of its own, so its occurrences count as at most this many independent observations."""


class ContextCue:
    """Names tend to share their neighbours, such as a determiner on the left and a boundary on the right."""

    def __init__(self, corpus: IndexedCorpus, occurrence_weights: np.ndarray, is_word: np.ndarray) -> None:
        strings = corpus.occurrence_strings
        totals = np.bincount(strings, occurrence_weights)
        scales = is_word / (1 + (totals - 1) / _MAX_CONTEXT_WEIGHT)
        self._totals = totals * scales
        self._neighbour_counts = []
        for offsets in (-1, corpus.lengths[strings]):
            neighbours = corpus.tokens[corpus.occurrence_positions + offsets]
            counts = sparse.coo_array((occurrence_weights * scales[strings], (strings, neighbours)))
            counts.sum_duplicates()
            counts.eliminate_zeros()
            self._neighbour_counts.append(counts)

    def compute_ratios(self, name_probabilities: np.ndarray, settings: Settings) -> np.ndarray:
        """Compute each string's likelihood ratio, name against non-name, by leave-one-out naive Bayes."""
        log_ratios = np.zeros(len(self._totals))
        name_totals = name_probabilities @ self._totals - name_probabilities * self._totals
        for counts in self._neighbour_counts:
            own_name_counts = name_probabilities[counts.row] * counts.data
            name_counts = np.bincount(counts.col, own_name_counts)[counts.col] - own_name_counts
            base_shares = np.bincount(counts.col, counts.data)[counts.col] / self._totals.sum()
            name_shares = (name_counts + _CONTEXT_SMOOTHING * base_shares) / (
                name_totals[counts.row] + _CONTEXT_SMOOTHING
            )
            log_ratios += np.bincount(counts.row, counts.data * np.log(name_shares / base_shares), len(log_ratios))
        inverse_ratios = np.exp(-settings.context_weight * log_ratios)
        noun_ratios = 1 / (settings.noun_share + (1 - settings.noun_share) * inverse_ratios)
        return settings.atypical_name_share + (1 - settings.atypical_name_share) * noun_ratios


def find_variants(corpus: IndexedCorpus) -> sparse.csr_array:
    """Find the one-token strings of which one is an affixed form of the other: "pig" and "piggies".

    Returns
    -------
    scipy.sparse.csr_array
        A symmetric 0/1 matrix of strings by strings.
    """
    forms = {form: index for index, form in enumerate(corpus.syllables[1:])}
    stems: dict[str, list[int]] = {}
    for form, index in forms.items():
        stems.setdefault(form, []).append(index)
        if len(form) > _MIN_STEM_LENGTH + 1:
            stems.setdefault(form[:-1], []).append(index)  # a suffix can replace the last letter: "bunny", "bunnies"
    links = {
        (index, other)
        for form, index in forms.items()
        for stem in _iterate_stems(form)
        for other in stems.get(stem, ())
        if other != index
    }
    rows, columns = np.array(sorted(links | {link[::-1] for link in links}), dtype=int).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(corpus.counts),) * 2)


def _iterate_stems(form: str) -> Iterator[str]:
    """Yield the proper prefixes and suffixes of `form`. Numbered stimuli, such as "word12", have no morphology."""
    if form.isalpha():
        for length in range(_MIN_STEM_LENGTH, len(form)):
            yield form[:length]
            yield form[-length:]

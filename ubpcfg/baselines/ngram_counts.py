"""The counts of a Kneser-Ney model, and the interpolation of their levels. Level k has histories of k symbols."""

from typing import NamedTuple

import numpy as np

from ubpcfg.baselines.sentences import Sentences

BOUNDARY = 0
"""The symbol before an utterance's first word and after its last. Word w of the vocabulary is the symbol w + 1."""

COUNT_CLASSES = 3
"""N-grams with counts of 1, of 2, and of 3 or more each have their own discount."""

_UNSEEN = -1  # the index of the last row of a level's tables, which is all zeros


class NgramStatistics(NamedTuple):
    """What the probabilities of some n-grams (h, w) depend on, by level and n-gram."""

    counts: np.ndarray  # c(h, w)
    totals: np.ndarray  # Σ_v c(h, v)
    class_sizes: np.ndarray  # on a third axis: the numbers of v for which c(h, v) is 1, 2, and 3 or more


class _Level(NamedTuple):
    history_keys: np.ndarray  # sorted: (index of the history without its oldest symbol) · symbol_count + that symbol
    ngram_keys: np.ndarray  # sorted: (index of the history) · symbol_count + the predicted symbol
    counts: np.ndarray  # by n-gram
    totals: np.ndarray  # by history
    class_sizes: np.ndarray  # by history and count class


def build_windows(sentences: Sentences, vocabulary: dict[str, int], order: int) -> np.ndarray:
    """Return a row for each word and each end: its symbol, and then the `order − 1` before it, the latest first."""
    lengths = np.array([len(sentence) + 1 for sentence in sentences], np.int64)
    ends = lengths.cumsum()
    windows = np.full((lengths.sum(), order), BOUNDARY)
    windows[np.delete(np.arange(len(windows)), ends - 1), 0] = [
        vocabulary[word] + 1 for sentence in sentences for word in sentence
    ]
    positions = np.arange(len(windows)) - np.repeat(ends - lengths, lengths)
    for distance in range(1, order):
        windows[:, distance] = np.where(positions >= distance, np.roll(windows[:, 0], distance), BOUNDARY)
    return windows


def find_first_windows(sentences: Sentences) -> np.ndarray:
    """Return by sentence the index of its first row in `build_windows`."""
    return np.cumsum([0, *(len(sentence) + 1 for sentence in sentences)])[:-1]


class NgramCounts:
    """An n-gram's longest history counts tokens. A shorter one counts the distinct symbols seen before it.

    Parameters
    ----------
    windows
        The training data, from `build_windows`.
    symbol_count
        The size of the vocabulary, plus one for the boundary.
    padded
        Whether a history may have several start symbols. Otherwise it ends at the first, and counts tokens there.
    """

    def __init__(self, windows: np.ndarray, symbol_count: int, padded: bool) -> None:
        self.symbol_count = symbol_count
        self.levels: list[_Level] = []
        order = windows.shape[1]
        histories = np.zeros(len(windows), np.int64)
        for level in range(order):
            history_keys, histories = np.unique(self._extend_histories(histories, windows, level), return_inverse=True)
            ngram_keys, ngrams = np.unique(histories * symbol_count + windows[:, 0], return_inverse=True)
            is_extended = np.full(len(windows), level + 1 < order)
            if level > 0 and not padded:
                is_extended &= windows[:, level] != BOUNDARY
            windows = windows[is_extended]
            histories = histories[is_extended]
            extensions = np.unique(ngrams[is_extended] * symbol_count + windows[:, min(level + 1, order - 1)])
            counted = np.append(ngrams[~is_extended], extensions // symbol_count)
            counts = np.bincount(counted, minlength=len(ngram_keys) + 1)
            ngram_histories = ngram_keys // symbol_count
            totals = np.bincount(ngram_histories, counts[:-1], len(history_keys) + 1)
            classes = ngram_histories * COUNT_CLASSES + np.minimum(counts[:-1], COUNT_CLASSES) - 1
            class_sizes = np.bincount(classes, minlength=len(totals) * COUNT_CLASSES).reshape(-1, COUNT_CLASSES)
            self.levels.append(_Level(history_keys, ngram_keys, counts, totals, class_sizes.astype(float)))

    def find_histories(self, windows: np.ndarray) -> np.ndarray:
        """Return by level and window the index of its history, or −1 if the training data lack it."""
        histories = [np.zeros(len(windows), np.int64)]
        for level, table in enumerate(self.levels):
            histories.append(_find_keys(table.history_keys, self._extend_histories(histories[-1], windows, level)))
        return np.array(histories[1:])

    def identify_longest_histories(self, windows: np.ndarray) -> np.ndarray:
        """Return by window an integer that identifies its longest history in the training data."""
        histories = self.find_histories(windows)
        levels = np.count_nonzero(histories != _UNSEEN, axis=0) - 1
        return histories[levels, np.arange(len(windows))] * len(self.levels) + levels

    def collect_statistics(self, windows: np.ndarray) -> NgramStatistics:
        """Look up each window at every level."""
        rows = []
        for table, histories in zip(self.levels, self.find_histories(windows), strict=True):
            ngrams = _find_keys(table.ngram_keys, histories * self.symbol_count + windows[:, 0])
            rows.append((table.counts[ngrams], table.totals[histories], table.class_sizes[histories]))
        return NgramStatistics(*map(np.array, zip(*rows, strict=True)))

    def interpolate_levels(self, statistics: NgramStatistics, discounts: np.ndarray) -> np.ndarray:
        """Return P(w | h) by n-gram, for `discounts` by level and count class."""
        probs = np.full(statistics.counts.shape[1], 1 / self.symbol_count)
        for counts, totals, class_sizes, level_discounts in zip(*statistics, discounts, strict=True):
            discounted_counts = counts - np.append(0, level_discounts).take(counts, mode="clip")
            np.divide(discounted_counts + class_sizes @ level_discounts * probs, totals, out=probs, where=totals > 0)
        return probs

    def _extend_histories(self, histories: np.ndarray, windows: np.ndarray, level: int) -> np.ndarray:
        """Return the keys at `level` from the indices one level below. That of an unseen history is negative."""
        return histories * self.symbol_count + windows[:, level] if level else histories


def _find_keys(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    indices = np.searchsorted(sorted_keys, keys)
    is_found = np.searchsorted(sorted_keys, keys, "right") > indices
    return np.where(is_found, indices, _UNSEEN)

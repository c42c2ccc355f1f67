"""Word classes for a class bigram model, by the exchange algorithm. Chains are initialized from them."""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner, jit
from ubpcfg.baselines.sentences import Sentences
from ubpcfg.signs.ragged import Ragged, group_by_key

_PASS_COUNT = 8  # over the vocabulary; the classes are only an initial state, so they need not converge
_PRECEDING = 0
_FOLLOWING = 1


class _Clustering(NamedTuple):
    classes: np.ndarray
    """(word,)"""
    bigram_counts: np.ndarray
    """(2, class, class) The bigram counts and their transpose."""
    class_counts: np.ndarray
    """(class,)"""
    neighbor_counts: np.ndarray
    """(2, class) How often each class precedes and follows the current word, not counting the word itself."""
    gains: np.ndarray
    """(class,) The increase in log likelihood if the current word joins the class."""
    n_log_n: np.ndarray


def build_word_stream(train: Sentences, vocabulary: dict[str, int]) -> np.ndarray:
    """Concatenate the distinct utterances as word indices, with a boundary symbol before, between and after them."""
    boundary = len(vocabulary)
    stream = [boundary]
    for sentence in sorted(set(train)):
        stream.extend(vocabulary[word] for word in sentence)
        stream.append(boundary)
    return np.array(stream)


def cluster_words(stream: np.ndarray, class_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return each word's class. From random classes, each word in turn moves to the class of highest likelihood.

    The log likelihood of the stream is Σ_{c,d} f(n(c, d)) − 2 Σ_c f(n(c)) with f(n) = n log n, where n counts bigrams
    and words by class. The boundary symbol is alone in the class ``class_count``.
    """
    vocabulary_size = int(stream[0])
    first_words = stream[:-1]
    second_words = stream[1:]
    classes = np.append(rng.integers(class_count, size=vocabulary_size), class_count)
    bigram_counts = np.zeros((class_count + 1, class_count + 1), dtype=np.int64)
    np.add.at(bigram_counts, (classes[first_words], classes[second_words]), 1)
    possible_counts = np.arange(2 * len(stream))
    clustering = _Clustering(
        classes=classes,
        bigram_counts=np.array([bigram_counts, bigram_counts.T]),
        class_counts=bigram_counts.sum(axis=1),
        neighbor_counts=np.zeros((2, class_count + 1), dtype=np.int64),
        gains=np.zeros(class_count),
        n_log_n=possible_counts * np.log(np.maximum(possible_counts, 1)),
    )
    order = np.concatenate([rng.permutation(vocabulary_size) for _ in range(_PASS_COUNT)])
    predecessors = group_by_key(second_words, first_words, vocabulary_size + 1)
    successors = group_by_key(first_words, second_words, vocabulary_size + 1)
    _reassign_words(clustering, order, predecessors, successors)
    return classes[:-1]


@jit(_nrt=False)
def _reassign_words(clustering: _Clustering, order: np.ndarray, predecessors: Ragged, successors: Ragged) -> None:
    for word in order:
        token_count = successors.starts[word + 1] - successors.starts[word]
        repeat_count = 0  # of the bigram (word, word)
        for class_index in range(len(clustering.class_counts)):
            clustering.neighbor_counts[_PRECEDING, class_index] = 0
            clustering.neighbor_counts[_FOLLOWING, class_index] = 0
        for token in range(token_count):
            predecessor = predecessors.values[predecessors.starts[word] + token]
            successor = successors.values[successors.starts[word] + token]
            clustering.neighbor_counts[_PRECEDING, clustering.classes[predecessor]] += predecessor != word
            clustering.neighbor_counts[_FOLLOWING, clustering.classes[successor]] += successor != word
            repeat_count += successor == word
        _update_counts(clustering, clustering.classes[word], token_count, repeat_count, -1)
        clustering.classes[word] = _find_best_class(clustering, token_count, repeat_count)
        _update_counts(clustering, clustering.classes[word], token_count, repeat_count, 1)


@inline
def _update_counts(clustering: _Clustering, word_class: int, token_count: int, repeat_count: int, delta: int) -> None:
    """Add the current word to a class (``delta`` 1), or remove it (−1)."""
    clustering.class_counts[word_class] += delta * token_count
    for side in range(2):
        clustering.bigram_counts[side, word_class, word_class] += delta * repeat_count
        for other_class in range(len(clustering.class_counts)):
            change = delta * clustering.neighbor_counts[side, other_class]
            clustering.bigram_counts[side, other_class, word_class] += change
            clustering.bigram_counts[1 - side, word_class, other_class] += change


@inner
def _find_best_class(clustering: _Clustering, token_count: int, repeat_count: int) -> int:
    n_log_n = clustering.n_log_n
    gains = clustering.gains
    neighbor_counts = clustering.neighbor_counts
    for candidate in range(len(gains)):
        within_count = clustering.bigram_counts[0, candidate, candidate]
        added_count = neighbor_counts[_PRECEDING, candidate] + neighbor_counts[_FOLLOWING, candidate] + repeat_count
        class_count = clustering.class_counts[candidate]
        bigram_gain = n_log_n[within_count + added_count] - n_log_n[within_count]
        unigram_gain = n_log_n[class_count + token_count] - n_log_n[class_count]
        gains[candidate] = bigram_gain - 2 * unigram_gain
    for side in range(2):
        for other_class in range(len(clustering.class_counts)):
            added_count = neighbor_counts[side, other_class]
            if added_count == 0:
                continue
            counts = clustering.bigram_counts[side, other_class]
            for candidate in range(len(gains)):
                if candidate != other_class:
                    gains[candidate] += n_log_n[counts[candidate] + added_count] - n_log_n[counts[candidate]]
    best_class = 0
    for candidate in range(len(gains)):
        if gains[candidate] > gains[best_class]:
            best_class = candidate
    return best_class

"""The distinct substrings of a corpus, so that a chart cell is computed once however often its words recur."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ubpcfg.baselines.sentences import Sentences
from ubpcfg.signs.limits import check_lengths


class Spans(NamedTuple):
    """Distinct substrings, shortest first. Span w is word w of the vocabulary."""

    length: np.ndarray
    """(span,) The number of words. A span has ``length − 1`` splits."""
    first_split: np.ndarray
    """(span,) Where the span's splits start in ``left`` and ``right``."""
    left: np.ndarray
    """(split,) The span before the split."""
    right: np.ndarray
    """(split,) The span after the split."""
    utterance: np.ndarray
    """(utterance,) The span that is the whole utterance."""


def index_spans(sentences: Sentences, vocabulary: dict[str, int]) -> Spans:
    """Index utterances whose words are all in ``vocabulary``."""
    check_lengths(sentences)
    span_indices: dict[tuple[str, ...], int] = {(word,): index for word, index in vocabulary.items()}
    left: list[int] = []
    right: list[int] = []
    distinct = list(dict.fromkeys(sentences))
    for span_length in range(2, max(map(len, distinct), default=0) + 1):
        distinct = [sentence for sentence in distinct if len(sentence) >= span_length]
        for words in _iterate_substrings(distinct, span_length):
            if words not in span_indices:
                span_indices[words] = len(span_indices)
                left.extend(span_indices[words[:split]] for split in range(1, span_length))
                right.extend(span_indices[words[split:]] for split in range(1, span_length))
    length = np.array([len(words) for words in span_indices], dtype=np.int64)
    return Spans(
        length=length,
        first_split=np.cumsum(length - 1) - (length - 1),
        left=np.array(left, dtype=np.int64),
        right=np.array(right, dtype=np.int64),
        utterance=np.array([span_indices[sentence] for sentence in sentences], dtype=np.int64),
    )


def _iterate_substrings(sentences: Sentences, length: int) -> Iterator[tuple[str, ...]]:
    return (words[start : start + length] for words in sentences for start in range(len(words) - length + 1))

"""Seeded random samples of utterances, matched on size, on utterance lengths or on vocabulary size."""

from bisect import bisect_left
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ubpcfg.corpus.records import Sentence
from ubpcfg.errors import InputError


class SampleLimits(NamedTuple):
    """Upper bounds on a sample. None is no bound."""

    utterances: int | None = None
    words: int | None = None
    length_counts: np.ndarray | None = None  # by utterance length
    vocabulary: int | None = None


def count_lengths(sentences: Sequence[Sentence], max_length: int = 0) -> np.ndarray:
    """By length, from 0 to at least `max_length`: the number of sentences."""
    return np.bincount(np.array([len(sentence) for sentence in sentences], int), minlength=max_length + 1)


def count_words(length_counts: np.ndarray) -> int:
    """The number of words in utterances with these counts by length."""
    return int(length_counts @ np.arange(len(length_counts)))


def apportion_lengths(weights: np.ndarray, capacity: np.ndarray, size: int, unit: str = "words") -> np.ndarray:
    """Counts by length, as nearly proportional to `weights` as `capacity` allows, that total at most `size` units.

    This is Webster's method: utterance k of a length has the priority (k + ½) / weight, and the lowest are taken. So
    the counts for one size never exceed those for a larger one. `unit` is "words" or "utterances".
    """
    lengths = np.repeat(np.arange(len(capacity)), capacity)
    ranks = np.arange(len(lengths)) - np.searchsorted(lengths, lengths)
    with np.errstate(divide="ignore"):
        priorities = (ranks + 0.5) / weights[lengths]
    lengths = lengths[np.lexsort((ranks, priorities))]
    totals = np.cumsum(lengths if unit == "words" else np.ones_like(lengths))
    return np.bincount(lengths[totals <= size], minlength=len(capacity))


def select_within_limits(sentences: Sequence[Sentence], limits: SampleLimits) -> list[int]:
    """Go through `sentences` in order, and return the index of each that can be added without exceeding `limits`."""
    selected: list[int] = []
    vocabulary: set[str] = set()
    word_count = 0
    remaining = None if limits.length_counts is None else dict(enumerate(limits.length_counts.tolist()))
    for index, sentence in enumerate(sentences):
        if len(selected) == limits.utterances or word_count == limits.words:
            break
        if limits.words is not None and word_count + len(sentence) > limits.words:
            continue
        if remaining is not None and not remaining.get(len(sentence)):
            continue
        if limits.vocabulary is not None:
            new_words = set(sentence) - vocabulary
            if len(vocabulary) + len(new_words) > limits.vocabulary:
                continue
            vocabulary |= new_words
        if remaining is not None:
            remaining[len(sentence)] -= 1
        word_count += len(sentence)
        selected.append(index)
    return selected


def sample_indices(
    sentences: Sequence[Sentence],
    *,
    utterances: int | None = None,
    words: int | None = None,
    lengths: Sequence[Sentence] | None = None,
    vocabulary: int | None = None,
    seed: int = 0,
) -> list[int]:
    """Draw a matched sample without replacement. `Corpus.sample` documents the parameters.

    Returns
    -------
    list of int
        Indices into `sentences`, in increasing order.
    """
    for name, value in {"utterances": utterances, "words": words, "vocabulary": vocabulary}.items():
        if value is not None:
            check_count(name, value)
    check_count("seed", seed, 0)
    if utterances is not None and words is not None:
        raise InputError("give a sample's size in utterances or in words, not both")
    if lengths is not None and not lengths:
        raise InputError("the corpus whose lengths are to be matched has no utterances")
    unit = "utterances" if words is None else "words"
    size = words or utterances or len(lengths or ())
    if not size:
        raise InputError("give the sample's size in utterances or in words")

    order = np.random.default_rng(seed).permutation(len(sentences))
    shuffled = [sentences[index] for index in order]
    available = sum(map(len, sentences)) if unit == "words" else len(sentences)
    weights = None if lengths is None else count_lengths(lengths)

    def select(requested: int) -> list[int] | None:
        """None if the corpus cannot supply so many."""
        if requested > available:
            return None
        if weights is not None:
            capacity = np.where(weights > 0, requested, 0)
            counts = apportion_lengths(weights, capacity, requested, unit)
            selected = select_within_limits(shuffled, SampleLimits(length_counts=counts, vocabulary=vocabulary))
            return selected if len(selected) == counts.sum() else None
        if unit == "utterances":
            selected = select_within_limits(shuffled, SampleLimits(utterances=requested, vocabulary=vocabulary))
            return selected if len(selected) == requested else None
        selected = select_within_limits(shuffled, SampleLimits(words=requested, vocabulary=vocabulary))
        shortfall = requested - sum(len(shuffled[index]) for index in selected)
        return selected if shortfall < max(map(len, sentences)) else None

    selected = select(size)
    if selected is None:
        largest = bisect_left(range(1, min(size, available + 1)), True, key=lambda smaller: select(smaller) is None)
        conditions = " with these utterance lengths" if lengths else ""
        conditions += f" within a vocabulary of {vocabulary:,} words" if vocabulary else ""
        raise InputError(f"cannot sample {size:,} {unit}{conditions}; the corpus allows a sample of {largest:,} {unit}")
    if not selected:
        raise InputError(f"no utterance fits in a sample of {size:,} {unit}; give a larger size")
    type_count = len({word for index in selected for word in shuffled[index]})
    if vocabulary is not None and type_count < vocabulary:
        raise InputError(
            f"a sample of {size:,} {unit} has a vocabulary of only {type_count:,} words, not {vocabulary:,}; "
            f"give a larger size, or a vocabulary of at most {type_count:,}"
        )
    return sorted(order[selected].tolist())


def check_count(name: str, value: int, minimum: int = 1) -> None:
    """Raise InputError unless `value` is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum:,}, not {value!r}")

"""The data of the baselines: checking, splitting and scoring utterances."""

import math
from collections.abc import Sequence

import numpy as np

from ubpcfg.errors import InputError

Sentences = Sequence[tuple[str, ...]]

_VALIDATION_SHARE = 0.1


def check_sentences(sentences: Sentences) -> None:
    """Refuse empty utterances, and strings, whose letters would silently be taken for words."""
    for number, sentence in enumerate(sentences, start=1):
        if not isinstance(sentence, tuple) or not sentence:
            raise InputError(f"utterance {number} must be a tuple of one or more words, not {sentence!r}")


def build_vocabulary(train: Sentences) -> dict[str, int]:
    """Index the words of the training data in alphabetical order."""
    if not train:
        raise InputError("there are no training utterances")
    check_sentences(train)
    return {word: index for index, word in enumerate(sorted({word for sentence in train for word in sentence}))}


def split_validation_set(train: Sentences) -> tuple[Sentences, Sentences]:
    """Return the first nine tenths of the training utterances, and a test set made from the last tenth.

    That test set has the distinct utterances of two or more words whose words are all in the first part. Taking it
    from the end keeps a transcript's repetitions on one side, as holding out transcripts does.
    """
    check_sentences(train)
    split_index = len(train) - math.ceil(len(train) * _VALIDATION_SHARE)
    vocabulary = {word for sentence in train[:split_index] for word in sentence}
    held_out = [
        sentence
        for sentence in dict.fromkeys(train[split_index:])
        if len(sentence) > 1 and vocabulary.issuperset(sentence)
    ]
    return train[:split_index], held_out


def perplexity(log_probs: np.ndarray, sentences: Sentences) -> float:
    """Compute the perplexity per word.

    Parameters
    ----------
    log_probs : numpy.ndarray
        log P(u) of each utterance.
    sentences : sequence of tuple of str
        The utterances.

    Returns
    -------
    float
        exp(−Σ log P(u) / Σ words of u).
    """
    return math.exp(-log_probs.sum() / sum(map(len, sentences)))


def condition_on_multiword(
    log_probs: np.ndarray, log_prob_multiword: np.ndarray | float, sentences: Sentences
) -> np.ndarray:
    """Return log P(u | two or more words) from log P(u), with utterances on the last axis, and log P(two or more)."""
    return np.where([len(sentence) > 1 for sentence in sentences], log_probs - log_prob_multiword, -np.inf)

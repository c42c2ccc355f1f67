"""Interpolated Kneser-Ney n-gram models of utterances."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from ubpcfg.baselines.ngram_counts import COUNT_CLASSES, NgramCounts, build_windows, find_first_windows
from ubpcfg.baselines.sentences import (
    Sentences,
    build_vocabulary,
    check_sentences,
    condition_on_multiword,
    perplexity,
    split_validation_set,
)
from ubpcfg.errors import InputError


class NgramModel:
    """What the Kneser-Ney models share. A subclass sets `discounts`, by level and count class."""

    discounts: np.ndarray

    def __init__(self, train: Sentences, order: int, padded: bool) -> None:
        if not isinstance(order, int | np.integer) or order < 1:
            raise InputError(f"the order of an n-gram must be an integer of at least 1, not {order!r}")
        self.order = order
        self.vocabulary = build_vocabulary(train)
        self.counts = NgramCounts(build_windows(train, self.vocabulary, order), len(self.vocabulary) + 1, padded)

    def log_prob(self, sentences: Sentences, given_two_or_more: bool = False) -> np.ndarray:
        """Score utterances.

        Parameters
        ----------
        sentences : sequence of tuple of str
            The utterances to score.
        given_two_or_more : bool
            Condition on the utterance having two or more words.

        Returns
        -------
        numpy.ndarray
            log P(u) by utterance; −inf if u has an unknown word.
        """
        check_sentences(sentences)
        is_known = np.array([all(word in self.vocabulary for word in sentence) for sentence in sentences], bool)
        known = list(compress(sentences, is_known))
        log_probs = np.full(len(sentences), -np.inf)
        log_probs[is_known] = np.add.reduceat(np.log(self.compute_conditional_probs(known)), find_first_windows(known))
        if not given_two_or_more:
            return log_probs
        return condition_on_multiword(log_probs, math.log(self.prob_multiword), sentences)

    def compute_conditional_probs(self, sentences: Sentences) -> np.ndarray:
        """Predict utterances word by word.

        Parameters
        ----------
        sentences : sequence of tuple of str
            Utterances whose words are all in the training data.

        Returns
        -------
        numpy.ndarray
            For each utterance in turn, the probability of each word and then of the end, given the words before it.
        """
        return self.compute_window_probs(build_windows(sentences, self.vocabulary, self.order))

    def compute_window_probs(self, windows: np.ndarray) -> np.ndarray:
        """Return P(w | h) for each row of `windows`, which are as in `build_windows`."""
        return self.counts.interpolate_levels(self.counts.collect_statistics(windows), self.discounts)

    @cached_property
    def prob_empty(self) -> float:
        """The probability that an utterance ends before its first word, which smoothing keeps above zero."""
        return float(self.compute_conditional_probs([()])[0])

    @cached_property
    def prob_one_word(self) -> float:
        """The probability that an utterance has exactly one word."""
        return float(np.exp(self.log_prob([(word,) for word in self.vocabulary])).sum())

    @property
    def prob_multiword(self) -> float:
        """The probability that an utterance has two or more words."""
        return 1 - self.prob_empty - self.prob_one_word


class KneserNey(NgramModel):
    """A distribution over all strings of the training words, the empty one included.

    An utterance is padded with ``order − 1`` start symbols and one end symbol, which is predicted like a word:

        P(w | h) = [max(c(h, w) − D, 0) + D · |{v : c(h, v) > 0}| · P(w | h without its first symbol)] / Σ_v c(h, v)

    At the highest order c counts tokens; below, it counts the distinct symbols seen before (h, w). An unseen history
    backs off to the shorter one, and the empty history to the uniform distribution over the words and the end.

    Parameters
    ----------
    train : sequence of tuple of str
        The training utterances, repeats included.
    order : int
        The n of the n-grams.
    discount : float
        D, above 0 and at most 1.
    """

    def __init__(self, train: Sentences, order: int, discount: float = 0.75) -> None:
        if not 0 < discount <= 1:
            raise InputError(f"the discount must be above 0 and at most 1, not {discount!r}")
        super().__init__(train, order, padded=True)
        self.discount = discount
        self.discounts = np.full((order, COUNT_CLASSES), discount)


def choose_ngram(train: Sentences, orders: Sequence[int] = (2, 3, 4)) -> KneserNey:
    """Choose the order that best predicts the last tenth of ``train`` from the rest, and fit it to all of it.

    Parameters
    ----------
    train : sequence of tuple of str
        The training utterances, repeats included.
    orders : sequence of int
        The candidates. The first is used if nothing in the last tenth can be scored.

    Returns
    -------
    KneserNey
        The fitted model.
    """
    if not orders:
        raise InputError("there are no n-gram orders to choose from")
    fitting_part, held_out = split_validation_set(train)

    def compute_validation_perplexity(order: int) -> float:
        return perplexity(KneserNey(fitting_part, order).log_prob(held_out, given_two_or_more=True), held_out)

    return KneserNey(train, min(orders, key=compute_validation_perplexity) if held_out else orders[0])

"""The recall of whole training utterances that the variant `best` has, for any model of utterances."""

import math
from collections import Counter
from typing import Protocol

import numpy as np

from ubpcfg.baselines.sentences import Sentences, condition_on_multiword
from ubpcfg.grammar.anchored.estimation import RECALL_DISCOUNT
from ubpcfg.model.settings import Settings


class UtteranceModel(Protocol):
    """A distribution over strings of the training words."""

    @property
    def prob_multiword(self) -> float:
        """The probability of two or more words."""

    def log_prob(self, sentences: Sentences) -> np.ndarray:
        """Return log P(u) by utterance; −inf if u has an unknown word."""


class Recall:
    """An utterance with n of the N training tokens is repeated with probability recall · (n − 0.9) / N.

    Parameters
    ----------
    train : sequence of tuple of str
        The training utterances, repeats included.
    """

    def __init__(self, train: Sentences) -> None:
        weight = Settings.of("best").recall / len(train)
        self.probs = {sentence: weight * (count - RECALL_DISCOUNT) for sentence, count in Counter(train).items()}
        self.model_weight = 1 - math.fsum(self.probs.values())
        self.prob_multiword = math.fsum(prob for sentence, prob in self.probs.items() if len(sentence) > 1)

    def mix_log_probs(self, log_probs: np.ndarray, sentences: Sentences) -> np.ndarray:
        """Return log P(u) with recall from a model's `log_probs`, which have `sentences` on the last axis."""
        with np.errstate(divide="ignore"):
            log_recall = np.log([self.probs.get(sentence, 0.0) for sentence in sentences])
        return np.logaddexp(log_recall, math.log(self.model_weight) + log_probs)

    def mix_prob_multiword(self, prob_multiword: float) -> float:
        """Return P(two or more words) with recall from a model's."""
        return self.prob_multiword + self.model_weight * prob_multiword


class ModelWithRecall[Model: UtteranceModel]:
    """The mixture of `recall` and a `model` of the distinct training utterances."""

    def __init__(self, model: Model, recall: Recall) -> None:
        self.model = model
        self.recall = recall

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
        log_probs = self.recall.mix_log_probs(self.model.log_prob(sentences), sentences)
        if not given_two_or_more:
            return log_probs
        prob_multiword = self.recall.mix_prob_multiword(self.model.prob_multiword)
        return condition_on_multiword(log_probs, math.log(prob_multiword), sentences)

"""Word-by-word predictions of `best` and of a Kneser-Ney n-gram, given two or more words, and their interpolation."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

from ubpcfg.baselines.ngram import KneserNey
from ubpcfg.grammar.anchored.prefixes import compute_prefix_probabilities
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.productivity.models import sample_grammars
from ubpcfg.signs.inventory import Sentence

Predictor = Callable[[Sequence[Sentence]], np.ndarray]
"""For each word of each sentence and then its end: the probability given the words before. All must be known."""


def fit_best(train: Sequence[Sentence], rng: np.random.Generator) -> Predictor:
    """Predict with the mean of the distributions of the draws of one short chain of `best`."""
    grammars, _ = sample_grammars(Problem.of(train, Settings.of("best")), rng)
    words = grammars[0].inventory.words
    forests = grammars[0].inventory.forests([(word,) for word in words])
    probabilities = np.mean([np.exp(grammar.score_forests(forests)) for grammar in grammars], axis=0)
    one_word = dict(zip(words, probabilities.tolist(), strict=True))

    def predict(sentences: Sequence[Sentence]) -> np.ndarray:
        results = [compute_prefix_probabilities(grammar, sentences) for grammar in grammars]
        prefix = np.mean([result.prefix for result in results], axis=0)
        complete = np.mean([result.complete for result in results], axis=0)
        ends = np.cumsum([len(sentence) for sentence in sentences])
        return _condition_on_multiword(np.insert(prefix, ends, complete), sentences, one_word, 0.0)

    return predict


def fit_ngram(train: Sequence[Sentence], order: int) -> Predictor:
    ngram = KneserNey(train, order)
    probabilities = np.exp(ngram.log_prob([(word,) for word in ngram.vocabulary]))
    one_word = dict(zip(ngram.vocabulary, probabilities.tolist(), strict=True))

    def predict(sentences: Sequence[Sentence]) -> np.ndarray:
        by_sentence = np.split(ngram.compute_conditional_probs(sentences), find_starts(sentences)[1:])
        cumulative = np.concatenate([probs.cumprod() for probs in by_sentence])
        return _condition_on_multiword(cumulative, sentences, one_word, ngram.prob_empty)

    return predict


def find_starts(sentences: Sequence[Sentence]) -> np.ndarray:
    """By sentence: the index of its first word in a `Predictor`'s result."""
    return np.cumsum([0, *(len(sentence) + 1 for sentence in sentences[:-1])])


def interpolate(own: np.ndarray, pooled: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * own + weight * pooled


def learn_weight(own: np.ndarray, pooled: np.ndarray) -> float:
    """Return the weight that maximizes the likelihood of `interpolate`, which is log-concave."""
    result = optimize.minimize_scalar(lambda weight: -np.log(interpolate(own, pooled, weight)).sum(), bounds=(0, 1))
    return float(result.x)


def _condition_on_multiword(
    cumulative: np.ndarray, sentences: Sequence[Sentence], one_word: dict[str, float], empty: float
) -> np.ndarray:
    """From the probabilities of each prefix and of each complete sentence, to those of each step."""
    starts = find_starts(sentences)
    cumulative[starts] -= [one_word[sentence[0]] for sentence in sentences]
    previous = np.roll(cumulative, 1)
    previous[starts] = 1 - empty - sum(one_word.values())
    return cumulative / previous

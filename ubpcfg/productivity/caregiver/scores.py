"""How well grammars of the child, of the input and of both predict each speaker's later utterances."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ubpcfg.baselines.sentences import perplexity
from ubpcfg.corpus import Corpus
from ubpcfg.errors import InputError
from ubpcfg.evaluation.intervals import CENTRAL_QUANTILES
from ubpcfg.grammar.anchored.prefixes import MAX_PREFIX_WORDS
from ubpcfg.productivity.caregiver import predictors
from ubpcfg.productivity.caregiver.predictors import Predictor
from ubpcfg.productivity.caregiver.timeline import split_in_time
from ubpcfg.productivity.defaults import MIN_WORDS
from ubpcfg.productivity.splits import MIN_TEST_UTTERANCES
from ubpcfg.signs.inventory import Sentence

_HELD_OUT_SHARE = 0.15
_MAX_TEST_UTTERANCES = 2000  # a ratio of perplexities then has a standard error of about 1%
_NGRAM_ORDERS = (2, 3, 4)
_COMPARISONS = (
    ("best + input", "n-gram + input"),
    ("best + input", "best"),
    ("n-gram + input", "n-gram"),
    ("best", "n-gram"),
    ("n-gram", None),
)

_Trainer = Callable[[Sequence[Sentence]], Predictor]


class _Data(NamedTuple):
    child: Corpus
    input: Corpus
    child_test: list[Sentence]  # distinct, of two or more words
    input_test: list[Sentence]


class _Choice(NamedTuple):
    """What the validation data choose for one family of models."""

    alone: _Trainer
    with_input: _Trainer
    weight: float


def score_models(
    child: Corpus, caregiver: Corpus, words: int, input_words: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables `scores` and `models`, which `ubpcfg.compare_with_input` documents."""
    rng = np.random.default_rng(seed)
    child_earlier, _, input_earlier, _ = parts = split_in_time(child, caregiver, _HELD_OUT_SHARE)
    data = _sample_data(parts, words, input_words, seed)
    validation = _sample_data(split_in_time(child_earlier, input_earlier, _HELD_OUT_SHARE), words, input_words, seed)
    fit_best = partial(predictors.fit_best, rng=rng)
    ngram_trainers = [partial(_fit_ngram, order, distinct) for order, distinct in product(_NGRAM_ORDERS, (False, True))]
    choices = {"best": _choose_models([fit_best], validation), "n-gram": _choose_models(ngram_trainers, validation)}
    return _score_across_speakers(fit_best, data, seed), _compare_models(choices, data)


def _fit_ngram(order: int, distinct: bool, train: Sequence[Sentence]) -> Predictor:
    """Counting each utterance once often predicts distinct utterances better."""
    return predictors.fit_ngram(list(dict.fromkeys(train)) if distinct else train, order)


def _sample_data(parts: tuple[Corpus, Corpus, Corpus, Corpus], words: int, input_words: int, seed: int) -> _Data:
    child, child_later, caregiver, caregiver_later = parts
    for name, corpus in (("child", child), ("caregiver", caregiver)):
        if corpus.n_words < MIN_WORDS:
            raise InputError(f"the {name} has only {corpus.n_words} words to train on, of {MIN_WORDS} needed")
    tests = (
        [sentence for sentence in later.test_sentences if len(sentence) <= MAX_PREFIX_WORDS][:_MAX_TEST_UTTERANCES]
        for later in (child_later, caregiver_later)
    )
    return _Data(_limit_words(child, words, seed), _limit_words(caregiver, input_words, seed), *tests)


def _limit_words(corpus: Corpus, words: int, seed: int) -> Corpus:
    """Sample at most `words` words, from the utterances that are short enough to be scored."""
    short = Corpus(
        transcript.keep_utterances(each for each in transcript.utterances if len(each.words) <= MAX_PREFIX_WORDS)
        for transcript in corpus.transcripts
    )
    return short.sample(words=words, seed=seed) if short.n_words > words else short


def _select_known(sentences: Sequence[Sentence], *corpora: Corpus) -> list[Sentence]:
    """Return the sentences whose words every corpus has."""
    vocabulary = set.intersection(*({word for each in corpus.sentences for word in each} for corpus in corpora))
    return list(filter(vocabulary.issuperset, sentences))


def _select_child_test(data: _Data) -> list[Sentence]:
    test = _select_known(data.child_test, data.child)
    if len(test) < MIN_TEST_UTTERANCES:
        raise InputError(
            f"the child has only {len(test)} held-out multiword utterances of known words, "
            f"of {MIN_TEST_UTTERANCES} needed"
        )
    return test


def _choose_models(trainers: Sequence[_Trainer], validation: _Data) -> _Choice:
    test = _select_child_test(validation)
    alone_scores = []
    pooled_scores = []
    weights = []
    for train in trainers:
        own = train(validation.child.sentences)(test)
        pooled = train(validation.child.sentences + validation.input.sentences)(test)
        weights.append(predictors.learn_weight(own, pooled))
        alone_scores.append(np.log(own).sum())
        pooled_scores.append(np.log(predictors.interpolate(own, pooled, weights[-1])).sum())
    best_index = int(np.argmax(pooled_scores))
    return _Choice(trainers[int(np.argmax(alone_scores))], trainers[best_index], weights[best_index])


def _compare_models(choices: dict[str, _Choice], data: _Data) -> pd.DataFrame:
    test = _select_child_test(data)
    lengths = np.array([len(sentence) for sentence in test])
    log_probs = {}
    columns: dict[str, dict[str, float]] = {}
    for name, choice in choices.items():
        alone = choice.alone(data.child.sentences)(test)
        own = alone if choice.with_input is choice.alone else choice.with_input(data.child.sentences)(test)
        pooled = choice.with_input(data.child.sentences + data.input.sentences)(test)
        log_probs[name] = _sum_log_probs(alone, test)
        log_probs[f"{name} + input"] = _sum_log_probs(predictors.interpolate(own, pooled, choice.weight), test)
        columns[name] = {"input_words": 0, "input_weight": 0.0}
        columns[f"{name} + input"] = {"input_words": data.input.n_words, "input_weight": choice.weight}
    return pd.DataFrame(
        {"model": name, "words": data.child.n_words, **columns[name], "utterances": len(test)}
        | {"perplexity": perplexity(log_probs[name], test), "baseline": baseline}
        | (_estimate_ratio(log_probs[name] - log_probs[baseline], lengths) if baseline else {})
        for name, baseline in _COMPARISONS
    )


def _score_across_speakers(train: _Trainer, data: _Data, seed: int) -> pd.DataFrame:
    """Both grammars learn from equally many words, and are scored on the same utterances."""
    words = min(data.child.n_words, data.input.n_words)
    corpora = {"child": _limit_words(data.child, words, seed), "input": _limit_words(data.input, words, seed)}
    rows = []
    for name, corpus in corpora.items():
        predict = train(corpus.sentences)
        for test_name, held_out in (("child", data.child_test), ("input", data.input_test)):
            test = _select_known(held_out, *corpora.values())
            ceiling = len(_select_known(held_out, corpus)) / len(held_out) if held_out else math.nan
            score = perplexity(_sum_log_probs(predict(test), test), test) if test else math.nan
            rows.append((name, test_name, corpus.n_words, ceiling, len(test), score))
    return pd.DataFrame(rows, columns=["grammar", "test", "words", "ceiling", "utterances", "perplexity"])


def _sum_log_probs(probabilities: np.ndarray, sentences: Sequence[Sentence]) -> np.ndarray:
    return np.add.reduceat(np.log(probabilities), predictors.find_starts(sentences))


def _estimate_ratio(differences: np.ndarray, lengths: np.ndarray) -> dict[str, float]:
    """Estimate a ratio of perplexities from the differences of log probability, with a t interval over utterances."""
    rate = differences.sum() / lengths.sum()
    standard_error = stats.sem(differences - rate * lengths) / lengths.mean()
    margin = stats.t.ppf(CENTRAL_QUANTILES[1], len(lengths) - 1) * standard_error
    return {"ratio": math.exp(-rate), "low": math.exp(-rate - margin), "high": math.exp(-rate + margin)}

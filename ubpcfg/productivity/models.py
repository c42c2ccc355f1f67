"""The three nested models, and the log probabilities that they give to new utterances of two or more known words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ubpcfg.grammar.anchored.estimation import build_anchored_grammars
from ubpcfg.grammar.anchored.grammar import AnchoredGrammar
from ubpcfg.grammar.anchored.prefixes import MAX_PREFIX_WORDS, compute_prefix_probabilities
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import Start, create_initial_draw
from ubpcfg.signs.inventory import Sentence
from ubpcfg.signs.ragged import compute_offsets

# No test utterance is a training utterance, so recall has no use.
CATEGORICAL = Settings.of("best", max_categories=24, recall=0)
ITEM_BASED = Settings.of(CATEGORICAL, max_categories=2, exclusive_root_category=True, learn=True)

_INHERITED_LEVELS = ("shared", "slot", "neighbour", "frame")
"""The item-based model learns these levels' hyperparameters, and the categorical model is given them.

Otherwise its extra level would gain by repairing smoothing that does not suit the speaker, even if no slots share
their fillers.
"""

# Predictions settle long before the choice of multiword signs does, so the chains are short and make few such moves.
_MOVE_RATES = {"resample_phrase_type": 0.3, "toggle_sign": 0.0, "resample_hyperparameters": 8.0}
_WARMUP_SWEEPS = 60
_DRAW_COUNT = 8
_SWEEPS_PER_DRAW = 5


class LogProbabilities(NamedTuple):
    """In bits, given that the utterance has two or more words and is not a training utterance."""

    by_utterance: np.ndarray  # log₂ P(utterance)
    by_word: np.ndarray  # log₂ P(word | the words before it), for the words of all utterances in order


class Gains(NamedTuple):
    """Differences of log probabilities, in bits."""

    order: np.ndarray  # by utterance: item-based less unordered
    category: np.ndarray  # by utterance: categorical less item-based
    category_by_word: np.ndarray


def compute_gains(train: Sequence[Sentence], test: Sequence[Sentence], seed: np.random.SeedSequence) -> Gains:
    """Fit the three models to distinct multiword utterances, and compare them on others whose words `train` has."""
    rng = np.random.default_rng(seed)
    problem = Problem.of(train, ITEM_BASED)
    grammars, hyperparameters = sample_grammars(problem, rng)
    item_based = score_with_grammars(grammars, train, test)

    inherited = {name: value for name, value in hyperparameters.items() if name.startswith(_INHERITED_LEVELS)}
    grammars, _ = sample_grammars(replace(problem, settings=CATEGORICAL.model_copy(update=inherited)), rng)
    categorical = score_with_grammars(grammars, train, test)
    return Gains(
        order=item_based.by_utterance - score_without_order(train, test),
        category=categorical.by_utterance - item_based.by_utterance,
        category_by_word=categorical.by_word - item_based.by_word,
    )


def sample_grammars(problem: Problem, rng: np.random.Generator) -> tuple[list[AnchoredGrammar], dict[str, float]]:
    """Run one short chain. Return each draw's grammar over all candidates, and the hyperparameters' medians."""
    chain = Chain(
        SamplerTables(problem), create_initial_draw(problem, Start(split=True, many=True), rng), rng, _MOVE_RATES
    )
    chain.run(1, _WARMUP_SWEEPS)
    trace = chain.run(_DRAW_COUNT, _SWEEPS_PER_DRAW)
    grammars = [
        build_anchored_grammars(problem, get_draw(trace, index), ["candidates"])[0] for index in range(_DRAW_COUNT)
    ]
    medians = np.median(trace.hyperparameters, axis=0).tolist()
    return grammars, dict(zip(problem.settings.hyperparameters, medians, strict=True))


def score_with_grammars(
    grammars: Sequence[AnchoredGrammar], train: Sequence[Sentence], test: Sequence[Sentence]
) -> LogProbabilities:
    """Score `test` under the mean of the grammars' distributions, given a multiword utterance that `train` lacks."""
    words = [(word,) for word in grammars[0].inventory.words]
    excluded = [*words, *train]
    forests = grammars[0].inventory.forests(excluded)
    excluded_probabilities = np.mean([np.exp(grammar.score_forests(forests)) for grammar in grammars], axis=0)
    excluded_mass: defaultdict[Sentence, float] = defaultdict(float)
    for sentence, probability in zip(excluded, excluded_probabilities.tolist(), strict=True):
        for end in range(len(sentence) + 1):
            excluded_mass[sentence[:end]] += probability

    results = [compute_prefix_probabilities(grammar, test) for grammar in grammars]
    prefix = np.mean([result.prefix for result in results], axis=0)
    prefix -= [excluded_mass[sentence[: index + 1]] for sentence in test for index in range(len(sentence))]
    log_total = np.log2(1 - excluded_mass[()])
    log_prefix = np.log2(prefix) - log_total
    first_indices = compute_offsets(np.array([len(sentence) for sentence in test]))[:-1]
    by_word = np.diff(log_prefix, prepend=0)
    by_word[first_indices] = log_prefix[first_indices]
    log_complete = np.log2(np.mean([result.complete for result in results], axis=0))
    return LogProbabilities(log_complete - log_total, by_word)


def score_without_order(train: Sequence[Sentence], test: Sequence[Sentence]) -> np.ndarray:
    """By test utterance: log₂ of P(length) · ∏ P(word), given an utterance that `train` lacks.

    Both factors are relative frequencies in `train`. The lengths share one pseudo-count, so that each is possible.
    """
    word_counts = Counter(word for sentence in train for word in sentence)
    log_word = dict(zip(word_counts, np.log2(np.array(list(word_counts.values())) / word_counts.total()), strict=True))
    length_counts = np.bincount([len(sentence) for sentence in train], minlength=MAX_PREFIX_WORDS + 1)
    log_length = np.log2((length_counts + 1 / (MAX_PREFIX_WORDS - 1)) / (len(train) + 1))

    def score_sentences(sentences: Sequence[Sentence]) -> np.ndarray:
        return np.array([log_length[len(words)] + sum(log_word[word] for word in words) for words in sentences])

    return score_sentences(test) - np.log2(1 - np.exp2(score_sentences(train)).sum())

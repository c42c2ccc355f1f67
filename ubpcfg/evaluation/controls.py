"""Controls for coverage, which on its own rewards a grammar that accepts anything."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ubpcfg.evaluation.estimates import Estimate, estimate_share, estimate_statistic
from ubpcfg.evaluation.scoring import Scorer, compute_perplexity
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.signs.inventory import Sentence

_TIE_TOLERANCE = 1e-12  # log probabilities this close, relative to their size, differ only by rounding


class Controls(NamedTuple):
    log_prob: np.ndarray  # by draw and utterance, with the words in their real order
    measures: dict[str, Estimate]
    by_draw: dict[str, np.ndarray]  # the measures of word order


def scramble_words(sentence: Sentence, rng: np.random.Generator) -> Sentence:
    """Return the same words in a random order other than their own, if there is one."""
    while True:
        shuffled = tuple(sentence[index] for index in rng.permutation(len(sentence)))
        if shuffled != sentence or len(set(sentence)) == 1:
            return shuffled


def compute_controls(
    problem: Problem, draws: Iterable[Draw], sentences: Sequence[Sentence], seed: int = 0, intervals: bool = True
) -> Controls:
    """Measure coverage and perplexity beside their controls.

    Parameters
    ----------
    problem, draws
        The model with its training data, and draws from its posterior.
    sentences
        The test utterances.
    seed
        Of the scrambling and the bootstrap.
    intervals
        False if the draws give no interval.

    Returns
    -------
    Controls
        Its measures are `coverage`, `perplexity` and:

        - `ceiling`: the share of utterances whose words are all known, which no grammar can exceed.
        - `repeats`: the share that the training data hold word for word.
        - `in_order`, `reversed`, `scrambled`: coverage with the words so arranged. These leave out palindromes, such
          as "no no", which would count as parsed without having been changed.
        - `prefers_order`: of those parsed in order, the share more probable so than reversed. Ties count half.
    """
    rng = np.random.default_rng(seed)
    is_reversible = np.array([sentence != sentence[::-1] for sentence in sentences])
    reversible = [sentence for sentence in sentences if sentence != sentence[::-1]]
    reversals = [sentence[::-1] for sentence in reversible]
    scrambles = [scramble_words(sentence, rng) for sentence in reversible]
    scores = Scorer(problem, [*sentences, *reversals, *scrambles]).score_draws(draws)
    boundaries = [len(sentences), len(sentences) + len(reversals)]
    log_prob, log_reversed, log_scrambled = np.split(scores.log_prob, boundaries, axis=1)
    log_in_order = log_prob[:, is_reversible]
    is_known = np.array([all(word in problem.inventory.word_indices for word in words) for words in sentences])
    is_repeat = np.array([sentence in problem.types for sentence in sentences])
    lengths = scores.lengths[: len(sentences)]
    measures = {
        "coverage": estimate_share(np.isfinite(log_prob), seed, intervals),
        "ceiling": estimate_share(is_known, seed),
        "repeats": estimate_share(is_repeat, seed),
        "in_order": estimate_share(np.isfinite(log_in_order), seed, intervals),
        "reversed": estimate_share(np.isfinite(log_reversed), seed, intervals),
        "scrambled": estimate_share(np.isfinite(log_scrambled), seed, intervals),
        "prefers_order": estimate_statistic(
            _compute_preference, log_in_order, log_reversed, seed=seed, intervals=intervals
        ),
        "perplexity": estimate_statistic(compute_perplexity, log_prob, lengths, seed=seed, intervals=intervals),
    }
    log_probs = {"in_order": log_in_order, "reversed": log_reversed, "scrambled": log_scrambled}
    with np.errstate(invalid="ignore"):  # NaN if no utterance is reversible
        by_draw = {name: np.isfinite(values).sum(-1) / len(reversible) for name, values in log_probs.items()}
    return Controls(log_prob, measures, by_draw | {"prefers_order": _compute_preference(log_in_order, log_reversed)})


def _compute_preference(log_prob: np.ndarray, log_alternative: np.ndarray) -> np.ndarray:
    is_parsed = np.isfinite(log_prob)
    wins = np.where(np.isclose(log_prob, log_alternative, rtol=_TIE_TOLERANCE), 0.5, log_prob > log_alternative)
    with np.errstate(invalid="ignore"):
        return wins.sum(-1, where=is_parsed) / is_parsed.sum(-1)

"""Scoring a fixed set of utterances under many grammars."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ubpcfg.errors import InputError
from ubpcfg.grammar.estimation import build_grammars, check_support
from ubpcfg.grammar.grammar import Grammar, convert_to_sentences
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.signs.inventory import Sentence


def compute_coverage(log_prob: np.ndarray) -> np.ndarray:
    """Return the share of the utterances, which are on the last axis, that have a parse."""
    return np.isfinite(log_prob).mean(-1)


def compute_perplexity(log_prob: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return exp(−Σ log P(u) / Σ words of u) over the utterances that have a parse; NaN if none has."""
    parsed = np.isfinite(log_prob)
    with np.errstate(invalid="ignore"):
        return np.exp(-log_prob.sum(-1, where=parsed) / (parsed * lengths).sum(-1))


@dataclass(frozen=True, eq=False)
class Scores:
    log_prob: np.ndarray  # by draw and utterance; -inf without a parse
    inserts: np.ndarray | None  # by draw and utterance: filled slots in the most probable parse; -1 without a parse
    lengths: np.ndarray  # by utterance: words

    @property
    def coverage(self) -> np.ndarray:
        """By draw."""
        return compute_coverage(self.log_prob)

    @property
    def perplexity(self) -> np.ndarray:
        """By draw; NaN for a draw that parses nothing."""
        return compute_perplexity(self.log_prob, self.lengths)


class Scorer:
    """Utterances with their forests, which are built once."""

    def __init__(self, problem: Problem, sentences: Sequence[Sentence | str], support: str = "signs") -> None:
        check_support(support)
        self.problem = problem
        self.support = support
        self.sentences = convert_to_sentences(sentences)
        if not self.sentences:
            raise InputError("there are no utterances to score")
        self.lengths = np.array([len(sentence) for sentence in self.sentences])
        self.forests = problem.inventory.forests(self.sentences)

    def build_grammars(self, draw: Draw | Grammar, *supports: str) -> list[Grammar]:
        """Return a draw's grammar on each support. A Grammar is taken as it is, whatever the support."""
        if not isinstance(draw, Grammar):
            return build_grammars(self.problem, draw, list(supports))
        expected = self.problem.inventory
        actual = draw.inventory
        same_signs = map(np.array_equal, actual.signs, expected.signs, strict=True)
        if not (actual is expected or (actual.words == expected.words and all(same_signs))):
            raise InputError("the grammar has other candidate signs than the problem that it is scored with")
        return [draw] * len(supports)

    def score_draws(self, draws: Iterable[Draw | Grammar], inserts: bool = False) -> Scores:
        """Score the utterances under each draw.

        Parameters
        ----------
        draws
            Draws or grammars, which are taken one at a time and not kept.
        inserts
            Whether to count the insert operations of the most probable parses too.

        Returns
        -------
        Scores
        """
        log_probs = []
        counts = []
        for draw in draws:
            (grammar,) = self.build_grammars(draw, self.support)
            log_probs.append(grammar.score_forests(self.forests))
            if inserts:
                counts.append(grammar.count_inserts(self.forests).astype(np.int8))
        shape = (-1, len(self.sentences))
        insert_counts = np.array(counts, np.int8).reshape(shape) if inserts else None
        return Scores(np.array(log_probs).reshape(shape), insert_counts, self.lengths)

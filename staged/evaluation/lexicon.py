"""Precision, recall and F of a learned lexicon against a gold one. Every (word, object) pair not in it is an error."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from staged.core.gold import GoldEntry
from staged.core.pairs import Pair
from staged.errors import InputError
from staged.evaluation.learners import find_unattested, get_max_syllables, learn_associations, prepare_input
from staged.lexical.items import Associations

if TYPE_CHECKING:
    import pandas as pd

MAX_CURVE_POINTS = 200
"""Each point runs the learner again."""


class LexiconScores(NamedTuple):
    """Scores at the learner's own decision, and at the threshold that maximises F.

    That threshold is selected with the gold lexicon, so the `best_threshold` scores are an upper bound. The precision
    of an empty lexicon is None.
    """

    precision: float | None
    recall: float
    f1: float
    best_threshold_precision: float | None
    best_threshold_recall: float
    best_threshold_f1: float
    best_threshold: float | None


class LexiconEvaluation(NamedTuple):
    """The result of `evaluate_lexicon`."""

    scores: LexiconScores
    associations: Associations
    gold: frozenset[tuple[str, str]]
    unattested: list[tuple[str, str]]
    """The gold pairs that never co-occur. They count against recall."""

    def __repr__(self) -> str:
        return repr(self.scores)

    def build_table(self) -> pd.DataFrame:
        """Tabulate the pairs that are accepted, in the gold lexicon, or at or above the best threshold.

        Returns
        -------
        pandas.DataFrame
            The columns `word`, `object`, `score`, `accepted` and `gold`, by decreasing score.
        """
        import pandas as pd

        scores, accepted = self.associations
        threshold = self.scores.best_threshold
        selected = {edge for edge, score in scores.items() if threshold is not None and score >= threshold}
        edges = sorted(selected | accepted | self.gold, key=lambda edge: (-scores.get(edge, 0), edge))
        rows = [(*edge, scores.get(edge, 0.0), edge in accepted, edge in self.gold) for edge in edges]
        return pd.DataFrame(rows, columns=["word", "object", "score", "accepted", "gold"])


def evaluate_lexicon(
    pairs: Iterable[Pair], gold: Iterable[Sequence], lexical_unit: str = "paper", seed: int = 0
) -> LexiconEvaluation:
    """Learn a lexicon, and score its strings up to the length of the longest gold word.

    Parameters
    ----------
    pairs
        The training pairs, as from `read_pairs`.
    gold
        (word, object) entries, as from `read_gold`.
    lexical_unit
        "paper", "robust", or a baseline: "cooccurrence", "g2", "fazly" or "pursuit".
    seed
        The seed of Pursuit's random choices.

    Returns
    -------
    LexiconEvaluation
    """
    pairs, entries = prepare_input(pairs, gold, lexical_unit)
    associations = learn_associations(pairs, lexical_unit, get_max_syllables(entries), seed)
    edges = _collect_edges(entries)
    return LexiconEvaluation(score_lexicon(associations, edges), associations, edges, find_unattested(entries, pairs))


def compute_learning_curve(
    pairs: Iterable[Pair], gold: Iterable[Sequence], lexical_unit: str = "paper", seed: int = 0, point_count: int = 10
) -> pd.DataFrame:
    """Score the lexicon after evenly spaced numbers of pairs, always against the whole gold lexicon.

    Parameters
    ----------
    pairs, gold, lexical_unit, seed
        As for `evaluate_lexicon`.
    point_count
        The number of epochs that are scored. The last one has all pairs.

    Returns
    -------
    pandas.DataFrame
        `epoch` and the fields of `LexiconScores`.
    """
    import pandas as pd

    if not 1 <= point_count <= MAX_CURVE_POINTS:
        raise InputError(f"point_count must be from 1 to {MAX_CURVE_POINTS}, not {point_count}")
    pairs, entries = prepare_input(pairs, gold, lexical_unit)
    rows = []
    for epoch in sorted({len(pairs) * point // point_count for point in range(1, point_count + 1)} - {0}):
        associations = learn_associations(pairs[:epoch], lexical_unit, get_max_syllables(entries), seed)
        rows.append((epoch, *score_lexicon(associations, _collect_edges(entries))))
    return pd.DataFrame(rows, columns=["epoch", *LexiconScores._fields], dtype=float).astype({"epoch": int})


def score_lexicon(associations: Associations, gold: frozenset[tuple[str, str]]) -> LexiconScores:
    """Score `associations` against `gold`. A threshold takes all pairs with equal scores, or none of them."""
    scores, accepted = associations
    selected_counts = Counter(scores.values())
    correct_counts = Counter(scores[edge] for edge in gold if edge in scores)
    best = _compute_precision_recall(0, 0, len(gold))
    best_threshold = None
    selected_count = correct_count = 0
    for threshold in sorted(selected_counts, reverse=True):
        selected_count += selected_counts[threshold]
        if threshold in correct_counts:  # F can rise only where a gold pair is added
            correct_count += correct_counts[threshold]
            candidate = _compute_precision_recall(correct_count, selected_count, len(gold))
            if candidate[-1] > best[-1]:
                best = candidate
                best_threshold = threshold
    own = _compute_precision_recall(len(accepted & gold), len(accepted), len(gold))
    return LexiconScores(*own, *best, best_threshold)


def _compute_precision_recall(correct: int, selected: int, gold_size: int) -> tuple[float | None, float, float]:
    """Compute precision, recall and F from counts of pairs."""
    return correct / selected if selected else None, correct / gold_size, 2 * correct / (selected + gold_size)


def _collect_edges(entries: Iterable[GoldEntry]) -> frozenset[tuple[str, str]]:
    return frozenset((entry.word, entry.object) for entry in entries)

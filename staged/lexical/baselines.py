"""Standard cross-situational word learners. They take each token for a word, and ignore identifiers."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

from staged.core.pairs import Pair, collect_values
from staged.lexical.items import Associations

_COOCCURRENCE_THRESHOLD = 0.5
_FAZLY_OBJECT_COUNT = 8_500
"""β, the assumed upper bound on the number of meanings."""
_FAZLY_THRESHOLD = 0.7
_PURSUIT_THRESHOLD = 0.79
_G2_THRESHOLD = 10.83
"""The chi-squared quantile for p = 0.001."""


def learn_cooccurrence(pairs: Sequence[Pair]) -> Associations:
    """Score a word and an object by their share of all the word's co-occurrences with objects."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for words, objects in _iterate_trials(pairs):
        for word in words:
            counts[word].update(objects)
    totals = {word: row.total() for word, row in counts.items()}
    scores = {(word, label): count / totals[word] for word, row in counts.items() for label, count in row.items()}
    return _apply_threshold(scores, _COOCCURRENCE_THRESHOLD)


def learn_g2(pairs: Sequence[Pair]) -> Associations:
    """Score each word with its best object by the log-likelihood ratio G² of their 2 × 2 table, if they attract."""
    trials = list(_iterate_trials(pairs))
    word_counts = Counter(word for words, _ in trials for word in words)
    object_counts = Counter(label for _, objects in trials for label in objects)
    best: dict[str, tuple[float, str]] = {}
    for (word, label), count in Counter(edge for trial in trials for edge in product(*trial)).items():
        rows = word_counts[word], len(trials) - word_counts[word]
        columns = object_counts[label], len(trials) - object_counts[label]
        if count * len(trials) > rows[0] * columns[0]:
            observed = count, rows[0] - count, columns[0] - count, rows[1] - columns[0] + count
            expected = [row * column / len(trials) for row, column in product(rows, columns)]
            g2 = 2 * sum(cell * math.log(cell / mean) for cell, mean in zip(observed, expected, strict=True) if cell)
            best[word] = max(best.get(word, (0, "")), (g2, label))
    return _apply_threshold({(word, label): g2 for word, (g2, label) in best.items()}, _G2_THRESHOLD)


def learn_fazly(pairs: Sequence[Pair], smoothing: float = 1e-5) -> Associations:
    """Learn as Fazly, Alishahi and Stevenson (2010) do, with `smoothing` as λ.

    Each object is shared among the utterance's words in proportion to p(object | word), and the shares are added to A.
    The score is p(o | w) = (A[w, o] + λ) / (Σ A[w, ·] + βλ).
    """
    strengths: dict[tuple[str, str], float] = defaultdict(float)
    totals: dict[str, float] = defaultdict(float)

    def compute_probability(word: str, label: str) -> float:
        return (strengths[word, label] + smoothing) / (totals[word] + _FAZLY_OBJECT_COUNT * smoothing)

    for words, objects in _iterate_trials(pairs):
        probabilities = {label: [compute_probability(word, label) for word in words] for label in objects}
        for label, column in probabilities.items():
            column_total = sum(column)
            for word, probability in zip(words, column, strict=True):
                strengths[word, label] += probability / column_total
                totals[word] += probability / column_total
    return _apply_threshold({edge: compute_probability(*edge) for edge in strengths}, _FAZLY_THRESHOLD)


def learn_pursuit(
    pairs: Sequence[Pair], seed: int | str = 0, learning_rate: float = 0.02, smoothing: float = 0.001
) -> Associations:
    """Learn by Pursuit (Stevens, Gleitman, Trueswell and Yang, 2017), with `learning_rate` as γ and `smoothing` as λ.

    A new word takes the least claimed object present, with weight γ. If a known word's best meaning is present, its
    weight A grows by γ(1 - A). Otherwise it is multiplied by 1 - γ, and a random object that is present is rewarded.
    The score is p(o | w) = (A[w, o] + λ) / (Σ A[w, ·] + Nλ), for N objects.
    """
    random = Random(f"pursuit {seed}")
    weights: dict[str, dict[str, float]] = {}
    claims: dict[str, dict[str, float]] = defaultdict(dict)  # the same weights, by object

    def choose_highest(scores: dict[str, float]) -> str:
        highest = max(scores.values())
        tied = [label for label, score in scores.items() if score == highest]
        return tied[int(random.random() * len(tied))]

    def update_weight(word: str, label: str, target: float) -> None:
        weight = weights[word].get(label, 0)
        weights[word][label] = claims[label][word] = weight + learning_rate * (target - weight)

    for words, objects in _iterate_trials(pairs):
        for word in words:
            if word not in weights:
                weights[word] = {}
                label = choose_highest({label: -max(claims[label].values(), default=0) for label in objects})
            elif (label := choose_highest(weights[word])) not in objects:
                update_weight(word, label, target=0)
                label = choose_highest(dict.fromkeys(objects, 0))
            update_weight(word, label, target=1)
    object_count = len({value for pair in pairs for value, _ in pair.event})
    totals = {word: sum(row.values()) + object_count * smoothing for word, row in weights.items()}
    scores = {(word, label): (row[label] + smoothing) / totals[word] for word, row in weights.items() for label in row}
    return _apply_threshold(scores, _PURSUIT_THRESHOLD)


def _iterate_trials(pairs: Sequence[Pair]) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the distinct words and objects of each pair that has objects."""
    for event, description in pairs:
        if event:
            yield list(dict.fromkeys(description.split())), sorted(collect_values(event))


def _apply_threshold(scores: dict[tuple[str, str], float], threshold: float) -> Associations:
    return Associations(scores, frozenset(edge for edge, score in scores.items() if score > threshold))

"""Forced-choice tests, as in experiments on people. The limits on memory act on the input, so any learner has them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING

from staged.core.gold import GoldEntry
from staged.core.pairs import Pair
from staged.errors import InputError
from staged.evaluation.learners import check_single_tokens, get_max_syllables, learn_associations, prepare_input
from staged.lexical.items import Associations

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Memory:
    """What a simulated participant retains of the training trials. By default, everything.

    Parameters
    ----------
    capacity
        A word is stored together with the n objects of its trial, with probability capacity / n.
    half_life
        The number of later trials after which a trial is retained with probability one half.
    """

    capacity: float = math.inf
    half_life: float = math.inf

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0:
                raise InputError(f"{name} must be greater than 0, not {value}")

    def sample_retained(self, pairs: Sequence[Pair], random: Random) -> list[Pair]:
        """Sample the part of `pairs` that is retained at the time of the test."""
        retained = []
        for index, (event, description) in enumerate(pairs):
            age = len(pairs) - 1 - index
            if random.random() < 0.5 ** (age / self.half_life):
                words = [word for word in description.split() if random.random() * len(event) < self.capacity]
                if words:
                    retained.append(Pair(event, " ".join(words)))
        return retained


UNLIMITED_MEMORY = Memory()


def simulate_forced_choice(
    pairs: Iterable[Pair],
    gold: Iterable[Sequence],
    lexical_unit: str = "paper",
    seed: int = 0,
    memory: Memory = UNLIMITED_MEMORY,
    participant_count: int = 50,
    choice_exponent: float = 1.0,
) -> pd.DataFrame:
    """Train simulated participants, and test each gold word with its object among foils.

    A participant retrieves one of the word's objects in proportion to its score, or none, in proportion to what the
    scores lack of 1. If the result is not among the alternatives, the participant guesses.

    Parameters
    ----------
    pairs, lexical_unit
        As for `evaluate_lexicon`.
    gold
        The test items: (word, object), or (word, object, foils). The default foils are all the objects of `pairs`
        that the gold lexicon does not pair with the word.
    seed
        The seed of the participants' memories.
    memory
        The limits on what a participant retains.
    participant_count
        The number of simulated participants.
    choice_exponent
        The power to which scores are raised; a larger one makes retrieval closer to the highest score.

    Returns
    -------
    pandas.DataFrame
        For each item: `word`, `object`, the number of `alternatives`, mean `accuracy`, and its standard error.
    """
    import pandas as pd

    if participant_count < 1:
        raise InputError(f"participant_count must be at least 1, not {participant_count}")
    if not 0 < choice_exponent < math.inf:
        raise InputError(f"choice_exponent must be finite and greater than 0, not {choice_exponent}")
    pairs, entries = prepare_input(pairs, gold, lexical_unit)
    items = complete_foils(entries, pairs)
    max_syllables = get_max_syllables(items)
    if memory.capacity < math.inf:
        check_single_tokens(items, "capacity")
    is_deterministic = memory == UNLIMITED_MEMORY and lexical_unit != "pursuit"
    accuracies = []
    for participant in range(1 if is_deterministic else participant_count):
        associations = simulate_participant(pairs, lexical_unit, memory, f"{seed}/{participant}", max_syllables)
        accuracies.append(compute_accuracies(associations, items, choice_exponent))
    by_participant = pd.DataFrame(accuracies)
    rows = [(item.word, item.object, 1 + len(item.foils)) for item in items]
    table = pd.DataFrame(rows, columns=["word", "object", "alternatives"])
    return table.assign(accuracy=by_participant.mean(), accuracy_se=0.0 if is_deterministic else by_participant.sem())


def complete_foils(entries: Sequence[GoldEntry], pairs: Sequence[Pair]) -> list[GoldEntry]:
    """Give each entry distinct foils: its own, or else all the objects that its word does not name."""
    objects = sorted({value for pair in pairs for value, _ in pair.event})
    named = {entry[:2] for entry in entries}
    items = []
    for word, label, foils in entries:
        candidates = foils or [other for other in objects if (word, other) not in named]
        items.append(GoldEntry(word, label, tuple(other for other in dict.fromkeys(candidates) if other != label)))
    return items


def simulate_participant(
    pairs: Sequence[Pair], lexical_unit: str, memory: Memory, seed: str, max_syllables: int = 1
) -> Associations:
    """Learn from the part of `pairs` that one participant retains."""
    retained = memory.sample_retained(pairs, Random(f"memory {seed}"))
    return learn_associations(retained, lexical_unit, max_syllables, seed)


def compute_accuracies(associations: Associations, items: Sequence[GoldEntry], choice_exponent: float) -> list[float]:
    """Compute each item's probability of a correct choice, by retrieval or else by guessing."""
    scores_by_word: dict[str, dict[str | None, float]] = {item.word: {} for item in items}
    for (word, label), score in associations.scores.items():
        if word in scores_by_word:
            scores_by_word[word][label] = score
    accuracies = []
    for item in items:
        scores = scores_by_word[item.word] | {None: max(0, 1 - sum(scores_by_word[item.word].values()))}
        highest = max(scores.values())  # scaling by it prevents overflow and underflow
        weights = {label: (score / highest) ** choice_exponent for label, score in scores.items()}
        alternatives = {item.object, *item.foils}
        guess_weight = sum(weight for label, weight in weights.items() if label not in alternatives)
        accuracies.append((weights.get(item.object, 0) + guess_weight / len(alternatives)) / sum(weights.values()))
    return accuracies

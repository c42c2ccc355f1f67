"""Lexical items, the output of every Lexical Analysis Unit."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from staged.core.meanings import Identifiers, Meaning
from staged.core.pairs import FeatureTuple, Pair


class LexicalItem(NamedTuple):
    """A string and its meaning, with the evidence for it."""

    string: str
    meaning: Meaning
    values: frozenset[str]
    cooccurrences: int
    """Training pairs whose description contains the string and whose event contains the values."""
    occurrences: int
    """Training pairs whose description contains the string."""
    probability: float | None = None
    """For a word of the robust unit, the posterior probability that it is a name."""

    @property
    def score(self) -> float:
        return self.cooccurrences / self.occurrences


Lexicon = dict[str, LexicalItem]


class LexicalUnit(Protocol):
    """A Lexical Analysis Unit. Its lexicon is a function of the pairs added so far."""

    def add_pair(self, pair: Pair) -> None: ...

    def build_lexicon(self) -> Lexicon: ...


class Associations(NamedTuple):
    """What a word learner reports for evaluation, by (word, value)."""

    scores: dict[tuple[str, str], float]
    """Non-negative; an absent entry scores 0."""
    accepted: frozenset[tuple[str, str]]
    """The learner's own decision."""


def merge_identifiers(feature_tuples: Iterable[FeatureTuple]) -> Meaning:
    """Merge distinct feature tuples by value: <red, (1)> and <red, (2)> give <red, (1, 2)>."""
    identifiers: dict[str, Identifiers] = defaultdict(tuple)
    for value, identifier in sorted(feature_tuples):
        identifiers[value] += (identifier,)
    return frozenset(identifiers.items())

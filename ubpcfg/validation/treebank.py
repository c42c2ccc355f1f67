"""Gold annotation, in the form that all formats share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from ubpcfg.exploration.consensus import Span
from ubpcfg.signs.inventory import Sentence


class GoldTree(NamedTuple):
    """One annotated utterance."""

    words: Sentence
    tags: tuple[str, ...]  # by word; "" where there is none
    spans: frozenset[Span]  # the constituents, except single words and the whole utterance

    @classmethod
    def from_constituents(
        cls, words: Sequence[str], tags: Sequence[str], constituents: Iterable[Iterable[int]], is_word: Sequence[bool]
    ) -> GoldTree:
        """Build a tree from constituents, each given as the indices of its tokens.

        The tokens for which `is_word` is false, such as punctuation and clitics, are deleted from the constituents. A
        constituent that is then not contiguous has no span.
        """
        word_indices = list(accumulate(is_word, initial=0))
        spans = set()
        for tokens in constituents:
            indices = [word_indices[token] for token in tokens if is_word[token]]
            if 1 < len(indices) < len(words) and max(indices) - min(indices) + 1 == len(indices):
                spans.add((min(indices), max(indices) + 1))
        return cls(tuple(words), tuple(tags), frozenset(spans))


@dataclass(frozen=True)
class Treebank:
    """The selected utterances of a gold standard.

    Parameters
    ----------
    name
        The input's name, for messages.
    annotation
        `dependency`, `phrase structure`, or `%gra`.
    trees
        One for each utterance, repeats included.
    excluded
        By reason: the number of selected utterances that are not in `trees`.
    """

    name: str
    annotation: str
    trees: list[GoldTree] = field(repr=False)
    excluded: dict[str, int] = field(default_factory=dict)

    @property
    def is_automatic(self) -> bool:
        """Whether the trees are a parser's output, as `%gra` tiers are."""
        return self.annotation == "%gra"

    @property
    def sentences(self) -> list[Sentence]:
        """The words of each tree, as `ubpcfg.fit` takes them."""
        return [tree.words for tree in self.trees]

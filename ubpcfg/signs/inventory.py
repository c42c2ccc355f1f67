"""The inventory: the words and candidate signs of a training corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ubpcfg.errors import InputError
from ubpcfg.signs.alignment import find_candidate_signs
from ubpcfg.signs.forest import Forests, build_forests, has_too_many_edges
from ubpcfg.signs.limits import (
    MAX_SHORT_WORDS,
    AmbiguityError,
    BudgetError,
    check_lengths,
    create_budget_error,
    create_limit_error,
)
from ubpcfg.signs.ragged import Ragged, pack_rows, unpack_rows
from ubpcfg.signs.trie import SLOT, UNKNOWN, Trie, build_trie

Sentence = tuple[str, ...]

_TOO_MANY_ANALYSES = "has too many analyses"


@dataclass(frozen=True, eq=False)
class Inventory:
    """The words and candidate signs of a training corpus, in an order that does not depend on that of the corpus.

    Parameters
    ----------
    words : tuple of str
        The vocabulary, in alphabetical order.
    signs : Ragged
        The signs, shortest first, as word indices and SLOT.
    """

    words: tuple[str, ...]
    signs: Ragged  # word indices and SLOT

    @classmethod
    def aligned(cls, sentences: Sequence[Sentence], max_slots: int = 3, *, refuse_early: bool = False) -> Inventory:
        """Find the candidate signs by recursive alignment.

        Parameters
        ----------
        sentences : sequence of tuple of str
            The training utterances, repeats included.
        max_slots : int
            The most slots in a sign.
        refuse_early : bool
            Stop at a long utterance to which the signs found so far already give too many analyses. It must be False
            for an inventory that will lose signs, as in `anchored`.

        Returns
        -------
        Inventory
            The words and signs.
        """
        if not sentences:
            raise InputError("there are no training utterances")
        counts = Counter(sentences)
        distinct = sorted(counts, key=lambda words: (len(words), words) if len(words) > MAX_SHORT_WORDS else ())
        check_lengths(distinct)
        words = tuple(sorted({word for sentence in distinct for word in sentence}))
        encoded = cls(words, pack_rows([])).encode_sentences(distinct)

        def check_edge_count(index: int, partial_trie: Trie) -> None:
            if has_too_many_edges(partial_trie, encoded[index], max(max_slots, 1)):
                raise create_limit_error(distinct[index], _TOO_MANY_ANALYSES)

        on_long_utterance = check_edge_count if refuse_early else None
        try:
            signs = find_candidate_signs(
                encoded, np.array([counts[each] for each in distinct]), max_slots, on_long_utterance
            )
        except AmbiguityError as error:
            raise create_limit_error(
                distinct[error.utterance_index], "repeats its words so often that it has too many alignments"
            ) from None
        except BudgetError:
            raise create_budget_error(distinct) from None
        return cls(words, _sort_and_pack(signs))

    def add_single_word_signs(self) -> Inventory:
        """Add `w`, `w _` and `_ w` for every word w, so that any string of known words has a derivation."""
        added_signs = [sign for word in range(len(self.words)) for sign in ((word,), (word, SLOT), (SLOT, word))]
        return Inventory(self.words, _sort_and_pack({*unpack_rows(self.signs), *added_signs}))

    def restrict_to_anchored(self, sentences: Iterable[Sentence]) -> Inventory:
        """Keep the signs that start with a word; add `w` and `w _` for every word w, and each whole sentence."""
        signs = {*unpack_rows(self.add_single_word_signs().signs), *self.encode_sentences(sentences)}
        return Inventory(self.words, _sort_and_pack(sign for sign in signs if sign[0] != SLOT))

    def __len__(self) -> int:
        return len(self.signs.starts) - 1

    @cached_property
    def slots(self) -> np.ndarray:
        """The number of slots of each sign."""
        return np.add.reduceat((self.signs.values == SLOT).astype(np.int32), self.signs.starts[:-1])

    @property
    def max_slots(self) -> int:
        """The width of every table by slot: the most slots in a sign, and at least one."""
        return max(int(self.slots.max()), 1)

    @cached_property
    def trie(self) -> Trie:
        """The signs as a prefix tree."""
        return build_trie(self.signs)

    @cached_property
    def word_indices(self) -> dict[str, int]:
        """The index of each word."""
        return {word: index for index, word in enumerate(self.words)}

    def encode_sentences(self, sentences: Iterable[Sentence]) -> list[tuple[int, ...]]:
        """Return the sentences as word indices, with UNKNOWN for a word that is not in `words`."""
        return [tuple([self.word_indices.get(word, UNKNOWN) for word in sentence]) for sentence in sentences]

    def sum_over_words(self, values: np.ndarray) -> np.ndarray:
        """Return, for each sign, the sum over its words of `values`, which is given by word."""
        return np.add.reduceat(np.append(values, 0)[self.signs.values], self.signs.starts[:-1])

    def get_symbols(self, sign: int) -> tuple[str | None, ...]:
        """Return the sign's words, with None for each slot."""
        symbols = self.signs.values[self.signs.starts[sign] : self.signs.starts[sign + 1]]
        return tuple(None if symbol == SLOT else self.words[symbol] for symbol in symbols.tolist())

    def text(self, sign: int) -> str:
        r"""Format a sign with `_` for each slot. The word `_` is written `\_`, and `\_` is written `\\_`.

        Parameters
        ----------
        sign : int
            The sign's index.

        Returns
        -------
        str
            Its symbols, with spaces between them.
        """
        return " ".join(map(_format_symbol, self.get_symbols(sign)))

    def forests(self, sentences: Sequence[Sentence]) -> Forests:
        """Parse utterances into packed forests.

        Parameters
        ----------
        sentences : sequence of tuple of str
            The utterances.

        Returns
        -------
        Forests
            All the derivations of each utterance.
        """
        check_lengths(sentences)
        try:
            return build_forests(self.trie, self.encode_sentences(sentences), self.max_slots)
        except AmbiguityError as error:
            raise create_limit_error(sentences[error.utterance_index], _TOO_MANY_ANALYSES) from None


def _format_symbol(word: str | None) -> str:
    if word is None:
        return "_"
    return "\\" + word if word.lstrip("\\") == "_" else word


def _sort_and_pack(signs: Iterable[tuple[int, ...]]) -> Ragged:
    return pack_rows(sorted(sorted(signs), key=len))

"""From what a user types to words and signs."""

import re
from collections.abc import Sequence

import numpy as np

from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.words import normalize_token, split_tokens
from ubpcfg.errors import InputError
from ubpcfg.signs.inventory import Inventory, Sentence

_SUGGESTED_SIGNS = 5  # in the message for a sign that is no candidate


def parse_words(inventory: Inventory, text: str | Sequence[str]) -> Sentence:
    """Typed text in the corpus's spelling. A word that the corpus has as typed, such as NOUN, is not changed."""
    if not isinstance(text, str):
        words = tuple(text)
    elif all(token in inventory.word_indices for token in text.split()):
        words = tuple(text.split())
    else:
        words = tuple(filter(None, (_normalise_token(inventory, token) for token in split_tokens(text))))
    if not words:
        raise InputError(f"there are no words in {text!r}")
    return words


def match_pattern(inventory: Inventory, pattern: str | None) -> np.ndarray:
    """By sign: whether it contains the pattern.

    `_` is a slot and `*` any letters within a word. `^` ties the pattern to the sign's start, and `$` to its end.
    """
    if pattern is None:
        return np.ones(len(inventory), bool)
    pattern = pattern.strip()
    words = parse_words(inventory, pattern.removeprefix("^").removesuffix("$"))
    masks = [_match_word(inventory, word, wildcards=True) for word in words]
    return _match_sequence(inventory, masks, at_start=pattern.startswith("^"), at_end=pattern.endswith("$"))


def find_sign(inventory: Inventory, text: str) -> int:
    """The index of the sign that is written as `text`."""
    words = parse_words(inventory, text)
    masks = [_match_word(inventory, word, wildcards=False) for word in words]
    equal = np.flatnonzero(_match_sequence(inventory, masks, at_start=True, at_end=True))
    if len(equal):
        return int(equal[0])
    unknown = [repr(word) for word, mask in zip(words, masks, strict=True) if not mask.any()]
    similar = np.flatnonzero(_match_sequence(inventory, masks, at_start=False, at_end=False))[:_SUGGESTED_SIGNS]
    if unknown:
        cause = f"the training data never have {format_names(unknown)} (a slot is written _)"
    elif len(similar):
        cause = f"it is not a candidate sign, unlike {format_names([repr(inventory.text(sign)) for sign in similar])}"
    else:
        cause = "it is not a candidate sign, since no alignment of the training utterances gives it"
    raise InputError(f"{text!r} does not appear in any draw of this run: {cause}")


def check_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}")


def _normalise_token(inventory: Inventory, token: str) -> str:
    return next(
        (form for form in (token, token.rstrip(".?!")) if form in inventory.word_indices), normalize_token(token)
    )


def _match_word(inventory: Inventory, word: str, wildcards: bool) -> np.ndarray:
    """By word index, with a last element for the slot: whether it matches this word of a pattern."""
    mask = np.zeros(len(inventory.words) + 1, bool)
    literal = word[1:] if word.lstrip("\\") == "_" else word
    if set(word) == {"_"}:
        mask[-1] = True
    elif wildcards and "*" in word:
        expression = re.compile(".*".join(map(re.escape, re.split(r"\*+", word))))
        mask[:-1] = [bool(expression.fullmatch(known)) for known in inventory.words]
    elif literal in inventory.word_indices:
        mask[inventory.word_indices[literal]] = True
    return mask


def _match_sequence(inventory: Inventory, masks: list[np.ndarray], at_start: bool, at_end: bool) -> np.ndarray:
    """By sign: whether adjacent symbols of it match `masks`. SLOT is -1, which indexes a mask's last element."""
    symbols, starts = inventory.signs
    positions = np.flatnonzero(masks[0][symbols])
    signs = np.searchsorted(starts, positions, "right") - 1
    trailing_counts = starts[signs + 1] - positions - len(masks)
    is_match = trailing_counts == 0 if at_end else trailing_counts >= 0
    if at_start:
        is_match &= positions == starts[signs]
    for offset, mask in enumerate(masks):
        is_match &= mask[symbols.take(positions + offset, mode="clip")]
    return np.bincount(signs[is_match], minlength=len(inventory)) > 0

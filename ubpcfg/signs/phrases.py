"""Phrases: candidate signs that recur, each with the ways to build it from one sign or from two."""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, jit
from ubpcfg._numba.records import define_record
from ubpcfg.signs.forest import Forests, index_utterances_by_sign
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import Ragged, compute_offsets, get_row_indices
from ubpcfg.signs.trie import ABSENT, ROOT_NODE, SLOT, Trie, find_child

# The sign `outer` with the sign `inner` in one of its slots. A phrase's first form is itself, with no inner sign.
FORM = define_record(outer="i4", slot="i4", inner="i4")

_MIN_RECURRING_TOKENS = 2


class Phrases(NamedTuple):
    recurring: np.ndarray  # the signs that are in the forests of two or more utterance tokens
    signs: np.ndarray  # those of them that have several forms: the phrases
    forms: np.ndarray
    starts: np.ndarray  # the sign s has the forms starts[s] to starts[s + 1] - 1
    types: Ragged  # by sign: the utterance types whose forests contain it
    tokens: np.ndarray  # by sign: the number of tokens of those
    cohesion: np.ndarray  # by sign: `tokens` over the count of its least frequent word; 0 if it has only one word
    slot_extensions: np.ndarray  # by recurring sign: the sign that has a further slot at its end, or ABSENT


def find_phrases(
    inventory: Inventory, forests: Forests, utterance_counts: np.ndarray, word_counts: np.ndarray
) -> Phrases:
    """Find the phrases of a corpus.

    Parameters
    ----------
    inventory : Inventory
        The candidate signs.
    forests : Forests
        The forest of each utterance type.
    utterance_counts : numpy.ndarray
        The number of tokens of each utterance type.
    word_counts : numpy.ndarray
        The number of tokens of each word.

    Returns
    -------
    Phrases
        The recurring signs, and the forms of those that have several.
    """
    types = index_utterances_by_sign(forests, len(inventory))
    tokens = np.bincount(get_row_indices(types.starts), utterance_counts[types.values], len(inventory))
    recurring = np.flatnonzero(tokens >= _MIN_RECURRING_TOKENS)
    lengths = np.diff(inventory.signs.starts)[recurring]
    substring_count = (lengths * (lengths + 1) // 2).sum()
    forms = np.zeros(substring_count, FORM)
    form_counts = np.zeros(len(inventory), np.int64)
    _write_forms(inventory.trie, inventory.signs, recurring, forms, form_counts)
    slot_extensions = np.full(len(inventory), ABSENT)
    _write_slot_extensions(inventory.trie, inventory.signs, recurring, slot_extensions)
    return Phrases(
        recurring=recurring,
        signs=np.flatnonzero(form_counts),
        forms=forms[: form_counts.sum()].copy(),
        starts=compute_offsets(form_counts),
        types=types,
        tokens=tokens,
        cohesion=_compute_cohesion(inventory, tokens, word_counts),
        slot_extensions=slot_extensions,
    )


def _compute_cohesion(inventory: Inventory, tokens: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    symbols, starts = inventory.signs
    min_word_counts = np.minimum.reduceat(np.where(symbols == SLOT, np.inf, word_counts[symbols]), starts[:-1])
    has_several_words = np.diff(starts) - inventory.slots > 1
    return tokens / np.maximum(min_word_counts, 1) * has_several_words


@jit(_nrt=False)
def _write_forms(trie: Trie, signs: Ragged, recurring: np.ndarray, forms: np.ndarray, form_counts: np.ndarray) -> None:
    """Write the forms of each recurring sign that has several. Each substring is a possible inner sign."""
    first_form = 0
    for sign in recurring:
        symbols = signs.values[signs.starts[sign] : signs.starts[sign + 1]]
        _write_form(forms, first_form, sign, ABSENT, ABSENT)
        form_count = 1
        prefix_node = ROOT_NODE
        slot = 0
        for start in range(len(symbols)):
            slot_node = find_child(trie, prefix_node, SLOT)
            if slot_node != ABSENT:
                for end in range(start + 1, len(symbols) + 1):
                    outer = _find_sign(trie, slot_node, symbols[end:])
                    inner = _find_sign(trie, ROOT_NODE, symbols[start:end])
                    if outer != ABSENT and inner != ABSENT:
                        _write_form(forms, first_form + form_count, outer, slot, inner)
                        form_count += 1
            prefix_node = find_child(trie, prefix_node, symbols[start])
            if symbols[start] == SLOT:
                slot += 1
        if form_count > 1:
            form_counts[sign] = form_count
            first_form += form_count


@inline
def _write_form(forms: np.ndarray, index: int, outer: int, slot: int, inner: int) -> None:
    form = forms[index]
    form.outer = outer
    form.slot = slot
    form.inner = inner


@jit(_nrt=False)
def _write_slot_extensions(trie: Trie, signs: Ragged, recurring: np.ndarray, slot_extensions: np.ndarray) -> None:
    for sign in recurring:
        sign_node = _find_descendant(trie, ROOT_NODE, signs.values[signs.starts[sign] : signs.starts[sign + 1]])
        slot_node = find_child(trie, sign_node, SLOT)
        slot_extensions[sign] = ABSENT if slot_node == ABSENT else trie.nodes[slot_node].sign


@inline
def _find_sign(trie: Trie, node: int, symbols: np.ndarray) -> int:
    """Return the sign that is the prefix of `node` followed by `symbols`, or ABSENT."""
    node = _find_descendant(trie, node, symbols)
    return ABSENT if node == ABSENT else trie.nodes[node].sign


@inline
def _find_descendant(trie: Trie, node: int, symbols: np.ndarray) -> int:
    for symbol in symbols:
        node = find_child(trie, node, symbol)
        if node == ABSENT:
            break
    return node

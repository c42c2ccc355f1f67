"""Prefix probabilities under an anchored grammar whose signs have at most one slot.

They factor an utterance's probability into one term a word, whichever trees it has. A sign is `head`, or `head _ tail`.
For a sign that starts at word i of an utterance, and each end index k:

    complete[i, sign, k] = P(its yield is words[i:k])          prefix[i, sign, k] = P(its yield starts with words[i:k])

Both are filled from the last word to the first. A slot's values are the sums over signs, weighted by G_x(sign).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import borrow, inline, inner, jit
from ubpcfg.errors import InputError
from ubpcfg.grammar.anchored.grammar import AnchoredGrammar
from ubpcfg.grammar.anchored.tables import AnchoredTables, compute_log_backoff
from ubpcfg.model.anchored import ROOT_SLOT
from ubpcfg.signs.inventory import Sentence
from ubpcfg.signs.ragged import Ragged, get_row_indices, pack_rows
from ubpcfg.signs.trie import SLOT, UNKNOWN

MAX_PREFIX_WORDS = 30
"""Probabilities are not in logs. At this length they stay normal doubles down to 1e-10 a word."""

_PREFIX, _COMPLETE = range(2)


class PrefixProbabilities(NamedTuple):
    prefix: np.ndarray  # by word of all the sentences: P(an utterance starts with the sentence's words up to this one)
    complete: np.ndarray  # by sentence: its probability


class _Chart(NamedTuple):
    tables: AnchoredTables
    symbols: Ragged  # by sign
    signs_by_anchor: Ragged
    sign_ranks: np.ndarray  # by sign: its index in its anchor's row
    frame_probabilities: np.ndarray  # F by sign
    sign_values: np.ndarray  # [start index, sign rank, _PREFIX or _COMPLETE, end index]
    anchor_values: np.ndarray  # [start index, _PREFIX or _COMPLETE, end index]: Σ F(sign) · sign_values
    slot_values: np.ndarray  # [_PREFIX or _COMPLETE, end index]: the result of `_compute_slot_values`


def compute_prefix_probabilities(grammar: AnchoredGrammar, sentences: Sequence[Sentence]) -> PrefixProbabilities:
    """Compute the probability of every prefix of each sentence, and of the complete sentence.

    Parameters
    ----------
    grammar
        A grammar with `max_slots = 1`.
    sentences
        Each has from 1 to `MAX_PREFIX_WORDS` words, all of them in the grammar's vocabulary.

    Returns
    -------
    PrefixProbabilities
    """
    inventory = grammar.inventory
    encoded = pack_rows(inventory.encode_sentences(sentences))
    max_length = int(np.diff(encoded.starts).max())
    if inventory.max_slots > 1 or max_length > MAX_PREFIX_WORDS or UNKNOWN in encoded.values:
        raise InputError(f"prefix probabilities need max_slots = 1 and at most {MAX_PREFIX_WORDS} words, all known")
    signs_by_anchor = grammar.signs_by_anchor
    ranks = np.arange(len(signs_by_anchor.values)) - signs_by_anchor.starts[get_row_indices(signs_by_anchor.starts)]
    sign_ranks = np.zeros(len(inventory), np.int64)
    sign_ranks[signs_by_anchor.values] = ranks
    chart = _Chart(
        tables=grammar.tables,
        symbols=inventory.signs,
        signs_by_anchor=signs_by_anchor,
        sign_ranks=sign_ranks,
        frame_probabilities=np.exp(grammar.tables.log_frame),
        sign_values=np.empty((max_length, ranks.max() + 1, 2, max_length + 1)),
        anchor_values=np.empty((max_length, 2, max_length + 1)),
        slot_values=np.empty((2, max_length + 1)),
    )
    result = PrefixProbabilities(np.empty(len(encoded.values)), np.empty(len(sentences)))
    _score_sentences(chart, encoded, result)
    return result


@jit(_nrt=False)
def _score_sentences(owned_chart: _Chart, sentences: Ragged, result: PrefixProbabilities) -> None:
    chart = borrow(owned_chart)
    for sentence_index in range(len(result.complete)):
        offset = sentences.starts[sentence_index]
        words = sentences.values[offset : sentences.starts[sentence_index + 1]]
        for start in range(len(words) - 1, -1, -1):
            _compute_anchor_values(chart, words, start)
        _compute_slot_values(chart, words, 0, ROOT_SLOT)
        for index in range(len(words)):
            result.prefix[offset + index] = chart.slot_values[_PREFIX, index + 1]
        result.complete[sentence_index] = chart.slot_values[_COMPLETE, len(words)]


@inner
def _compute_anchor_values(chart: _Chart, words: np.ndarray, start: int) -> None:
    """Fill `sign_values[start]` and `anchor_values[start]`."""
    totals = chart.anchor_values[start]
    _clear_values(totals, len(words))
    rows = chart.signs_by_anchor
    for sign in rows.values[rows.starts[words[start]] : rows.starts[words[start] + 1]]:
        if _matches_anchor_only(chart, words, start, sign):
            totals[_PREFIX, start + 1] += chart.frame_probabilities[sign]
            continue
        values = chart.sign_values[start, chart.sign_ranks[sign]]
        _clear_values(values, len(words))
        _compute_sign_values(chart, words, start, sign, values)
        _add_values(totals, values, chart.frame_probabilities[sign], start, len(words))


@inline
def _matches_anchor_only(chart: _Chart, words: np.ndarray, start: int, sign: int) -> bool:
    """Whether the sign has a second symbol that cannot match. Most have, and they get no `sign_values`."""
    second_index = chart.symbols.starts[sign] + 1
    if second_index == chart.symbols.starts[sign + 1]:
        return False
    if start + 1 == len(words):
        return True
    second = chart.symbols.values[second_index]
    return second != SLOT and second != words[start + 1]


@inner
def _compute_sign_values(chart: _Chart, words: np.ndarray, start: int, sign: int, values: np.ndarray) -> None:
    symbols = chart.symbols.values[chart.symbols.starts[sign] : chart.symbols.starts[sign + 1]]
    matched_count = _match_symbols(symbols, words, start, 1.0, values)
    slot_start = start + matched_count
    if matched_count == len(symbols) or slot_start == len(words) or symbols[matched_count] != SLOT:
        return
    _compute_slot_values(chart, words, slot_start, chart.tables.anchors.first_slot[sign])
    tail = symbols[matched_count + 1 :]
    for slot_end in range(slot_start + 1, len(words) + 1):
        values[_PREFIX, slot_end] += chart.slot_values[_PREFIX, slot_end]
        _match_symbols(tail, words, slot_end, chart.slot_values[_COMPLETE, slot_end], values)


@inline
def _match_symbols(symbols: np.ndarray, words: np.ndarray, start: int, weight: float, values: np.ndarray) -> int:
    """Add `weight` to each prefix that ends in the leading `symbols` that match words[start:]. Return their number."""
    matched_count = 0
    limit = min(len(symbols), len(words) - start)
    while matched_count < limit and symbols[matched_count] == words[start + matched_count]:
        matched_count += 1
        values[_PREFIX, start + matched_count] += weight
    if matched_count == len(symbols):
        values[_COMPLETE, start + matched_count] += weight
    return matched_count


@inner
def _compute_slot_values(chart: _Chart, words: np.ndarray, start: int, slot: int) -> None:
    """Fill `slot_values` for a slot whose filler starts at words[start]."""
    anchor = words[start]
    fillers = chart.tables.fillers
    _clear_values(chart.slot_values, len(words))
    backoff = math.exp(compute_log_backoff(chart.tables, slot, anchor))
    _add_values(chart.slot_values, chart.anchor_values[start], backoff, start, len(words))
    for index in range(fillers.starts[slot], fillers.starts[slot + 1]):
        sign = fillers.items[index]
        if chart.tables.anchors.word[sign] != anchor:
            continue
        if _matches_anchor_only(chart, words, start, sign):
            chart.slot_values[_PREFIX, start + 1] += fillers.own[index]
        else:
            values = chart.sign_values[start, chart.sign_ranks[sign]]
            _add_values(chart.slot_values, values, fillers.own[index], start, len(words))


@inline
def _clear_values(values: np.ndarray, word_count: int) -> None:
    for end in range(word_count + 1):
        values[_PREFIX, end] = 0.0
        values[_COMPLETE, end] = 0.0


@inline
def _add_values(totals: np.ndarray, values: np.ndarray, weight: float, start: int, word_count: int) -> None:
    for end in range(start + 1, word_count + 1):
        totals[_PREFIX, end] += weight * values[_PREFIX, end]
        totals[_COMPLETE, end] += weight * values[_COMPLETE, end]

"""The filled slots of a block of draws, and the words in them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import jit
from ubpcfg.model.problem import Problem
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.ragged import compute_offsets
from ubpcfg.signs.trie import SLOT


class FilledSlots(NamedTuple):
    """By filled slot. Nodes and words are indexed through the whole corpus, as in a `Draw`."""

    draw: np.ndarray  # within the block
    frame: np.ndarray  # the sign that has the slot
    slot: np.ndarray  # from 0
    node: np.ndarray  # the filler's top node
    start: np.ndarray  # the filler's first word
    length: np.ndarray


_FIELD_COUNT = len(FilledSlots._fields)


def find_filled_slots(
    problem: Problem, block: np.ndarray, is_selected: np.ndarray, token_starts: np.ndarray | None = None
) -> FilledSlots:
    """Read the trees of a block of signs. `is_selected` says by sign whether to report its slots.

    `token_starts` replaces `problem.starts`, for trees of other utterances than the training corpus.
    """
    token_starts = problem.starts if token_starts is None else token_starts
    signs = problem.inventory.signs
    fields = _traverse_trees(block, token_starts, signs.values, signs.starts, problem.inventory.slots, is_selected)
    return FilledSlots(*fields)


@jit
def _traverse_trees(
    block: np.ndarray,
    token_starts: np.ndarray,
    symbols: np.ndarray,
    symbol_starts: np.ndarray,
    slot_counts: np.ndarray,
    is_selected: np.ndarray,
) -> np.ndarray:
    fields = np.empty((_FIELD_COUNT, block.size), np.int32)
    found_count = 0
    signs, cursors, opened_slots, first_words, nodes = np.empty((5, MAX_WORDS + 1), np.int64)  # stacks, by depth
    for draw in range(len(block)):
        for token_start in token_starts[:-1]:
            if slot_counts[block[draw, token_start]] == 0:
                continue
            word = token_start
            node = token_start
            depth = 0
            signs[0] = block[draw, node]
            cursors[0] = symbol_starts[signs[0]]
            opened_slots[0] = 0
            while depth >= 0:
                if cursors[depth] == symbol_starts[signs[depth] + 1]:  # this sign is complete
                    depth -= 1
                    if depth >= 0 and is_selected[signs[depth]]:
                        fields[0, found_count] = draw
                        fields[1, found_count] = signs[depth]
                        fields[2, found_count] = opened_slots[depth] - 1
                        fields[3, found_count] = nodes[depth + 1]
                        fields[4, found_count] = first_words[depth + 1]
                        fields[5, found_count] = word - first_words[depth + 1]
                        found_count += 1
                    continue
                cursors[depth] += 1
                if symbols[cursors[depth] - 1] != SLOT:
                    word += 1
                    continue
                opened_slots[depth] += 1
                depth += 1
                node += 1
                signs[depth] = block[draw, node]
                cursors[depth] = symbol_starts[signs[depth]]
                opened_slots[depth] = 0
                first_words[depth] = word
                nodes[depth] = node
    return fields[:, :found_count]


@dataclass(frozen=True, eq=False)
class SubstringIndex:
    """An id for each distinct sequence of adjacent words within an utterance."""

    words: list[str]  # of the corpus
    id_offsets: np.ndarray  # by word: where the substrings that start with it begin in `ids`
    ids: np.ndarray
    spans: np.ndarray  # by id: the start and length of one occurrence

    @classmethod
    def from_problem(cls, problem: Problem) -> SubstringIndex:
        words = [word for token in problem.order.tolist() for word in problem.sentences[token]]
        word_ids = np.array(problem.inventory.encode_sentences([tuple(words)])[0])
        max_lengths = np.repeat(problem.starts[1:], np.diff(problem.starts)) - np.arange(len(words))
        id_offsets = compute_offsets(max_lengths)
        ids = np.empty(id_offsets[-1], np.int64)
        spans = []
        id_count = 0
        starts = np.arange(len(words))
        ranks = np.zeros(len(words), np.int64)  # by start: the substring's rank among those of the previous length
        for length in range(1, max_lengths.max() + 1):
            can_extend = max_lengths[starts] >= length
            starts = starts[can_extend]
            keys = ranks[can_extend] * len(problem.inventory.words) + word_ids[starts + length - 1]
            _, examples, ranks = np.unique(keys, return_index=True, return_inverse=True)
            ids[id_offsets[starts] + length - 1] = id_count + ranks
            spans.append(np.column_stack([starts[examples], np.full(len(examples), length)]))
            id_count += len(examples)
        return cls(words, id_offsets, ids, np.concatenate(spans))

    def __len__(self) -> int:
        return len(self.spans)

    def get_ids(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self.ids[self.id_offsets[starts] + lengths - 1]

    def get_texts(self, ids: np.ndarray) -> list[str]:
        return [" ".join(self.words[start : start + length]) for start, length in self.spans[ids].tolist()]

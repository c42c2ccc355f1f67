"""The tables at the level NEIGHBOUR, grouped by word."""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inner
from ubpcfg._numba.records import define_record
from ubpcfg.model.anchored import NEIGHBOUR
from ubpcfg.sampler.anchored.counts import AnchoredCounts, get_level_dishes


class WordTables(NamedTuple):
    entries: np.ndarray  # each table and its neighbour; those of one word and neighbour are adjacent
    ends: np.ndarray  # by word: where its entries end
    selected: np.ndarray  # scratch space for some of the entries
    denominators: np.ndarray  # scratch space, by category


def allocate_word_tables(node_count: int, word_count: int, category_capacity: int) -> WordTables:
    entries, selected = np.zeros((2, node_count + 1), define_record(table="i4", neighbour="i4"))
    return WordTables(entries, np.zeros(word_count, np.int64), selected, np.zeros(category_capacity))


@inner
def list_word_tables(counts: AnchoredCounts, word_tables: WordTables) -> None:
    """Fill `entries` and `ends`, which stay valid for as long as only categories change."""
    ends = word_tables.ends
    dishes = get_level_dishes(counts, NEIGHBOUR)
    for word in range(len(ends)):
        ends[word] = 0
    for dish in dishes:
        ends[dish.outcome] += dish.table_count
    offset = 0
    for word in range(len(ends)):
        table_count = ends[word]
        ends[word] = offset
        offset += table_count
    for dish_index, dish in enumerate(dishes):
        table = counts.first_tables[dish_index]
        for _ in range(dish.table_count):
            entry = word_tables.entries[ends[dish.outcome]]
            entry.table = table
            entry.neighbour = dish.context
            ends[dish.outcome] += 1
            table = counts.tables[table].next

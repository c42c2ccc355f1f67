"""Traceback on the word-order task: of all orders of some words, it prefers those with the cheapest derivation.

The search is dynamic programming over sub-multisets of the words. Slots are free, because unordered words have no
tags. ADD can then be ignored: each addition costs the same as a frame with one slot at an edge.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from ubpcfg.corpus.records import Sentence, Utterance
from ubpcfg.errors import InputError
from ubpcfg.rivals.scores import compute_chance
from ubpcfg.rivals.traceback.derivation import OPERATION_COST, compute_unit_cost
from ubpcfg.rivals.traceback.search import find_derivation
from ubpcfg.rivals.traceback.units import MIN_COUNT, Frame, StringNode, Unit, UnitIndex

MAX_ORDER_WORDS = 12  # the search takes time in proportion to 3 to this power
_MAX_TIES = 100_000  # more tied orders than this are not listed, and each has probability 0
_INFINITE_COST = 1 << 60  # the sum of two still fits in int64


class _TooManyTiesError(Exception):
    pass


class TracebackOrderer:
    """Orders words by their cheapest traceback derivation.

    Parameters
    ----------
    sentences : iterable of tuples of str
        The main corpus.
    min_count : int
        The number of earlier utterances that make a unit.
    """

    def __init__(self, sentences: Iterable[Sentence], min_count: int = MIN_COUNT) -> None:
        self._units = UnitIndex(map(Utterance, sentences), min_count, uses_tags=False)

    def compute_order_probability(self, sentence: Sentence) -> float:
        """Return the probability of choosing `sentence` among the orders of its words, with ties at random.

        Parameters
        ----------
        sentence : tuple of str
            At most `MAX_ORDER_WORDS` words. If no order of them has a derivation, all orders are tied.

        Returns
        -------
        float
            It sums to 1 over the distinct orders of the words.
        """
        if len(sentence) > MAX_ORDER_WORDS:
            raise InputError(f"traceback orders at most {MAX_ORDER_WORDS} words, not {len(sentence)}")
        search = _OrderSearch(self._units, Counter(sentence))
        if search.best_cost is None:
            return compute_chance(sentence)
        derivation = find_derivation(self._units, Utterance(sentence))
        if derivation is None or derivation.cost > search.best_cost:
            return 0.0
        try:
            return 1 / search.count_best_orders()
        except _TooManyTiesError:
            return 0.0


class _OrderSearch:
    """A sub-multiset is a mixed-radix integer, whose digits count the distinct words. Subtraction is set difference."""

    def __init__(self, units: UnitIndex, words: Counter[str]) -> None:
        self._units = units
        self._words = words
        self._radices = [count + 1 for count in words.values()]
        self._strides = dict(zip(words, np.cumprod([1, *self._radices[:-1]]).tolist(), strict=True))
        self._full = self._encode_words(words.elements())
        # By number of slots and sub-multiset: the least cost of a unit with those words, and the units that have it.
        self._unit_costs = np.full((3, self._full + 1), _INFINITE_COST)
        self._best_units = defaultdict[tuple[int, int], list[Frame]](list)
        for unit in self._iterate_units():
            self._add_unit(unit)
        # The same for so many derivations that together have those words, which is what the slots of a unit need.
        self._filler_costs = np.full((3, self._full + 1), _INFINITE_COST)
        self._filler_costs[0, 0] = 0
        for subset in range(1, self._full + 1):
            parts = self._list_parts(subset)
            self._filler_costs[1, subset] = self._sum_unit_costs(subset, parts).min()
            self._filler_costs[2, subset] = self._sum_pair_costs(subset, parts).min()
        self._orders: dict[int, set[Sentence]] = {}

    @property
    def best_cost(self) -> int | None:
        cost = int(self._filler_costs[1, self._full])
        return cost if cost < _INFINITE_COST else None

    def count_best_orders(self) -> int:
        return len(self._list_best_orders(self._full))

    def _encode_words(self, words: Iterable[str]) -> int:
        return sum(self._strides[word] for word in words)

    def _list_parts(self, subset: int) -> np.ndarray:
        parts = np.zeros(1, dtype=np.int64)
        for stride, radix in zip(self._strides.values(), self._radices, strict=True):
            if count := subset // stride % radix:
                parts = np.add.outer(stride * np.arange(count + 1), parts).ravel()
        return parts

    def _sum_unit_costs(self, subset: int, parts: np.ndarray) -> np.ndarray:
        """By number of slots and part: the cost of a unit of that part whose fillers have the other words."""
        return _add_costs(self._unit_costs[:, parts], self._filler_costs[:, subset - parts])

    def _sum_pair_costs(self, subset: int, parts: np.ndarray) -> np.ndarray:
        return _add_costs(self._filler_costs[1, parts], self._filler_costs[1, subset - parts])

    def _iterate_strings(self, node: StringNode, words: Counter[str]) -> Iterator[StringNode]:
        for word in words:
            if child := self._units.extend_string(node, word):
                yield child
                yield from self._iterate_strings(child, words - Counter([word]))

    def _iterate_units(self) -> Iterator[Unit]:
        """Yield every fixed string and frame whose words are among the given ones."""
        root = self._units.root
        strings = list(self._iterate_strings(root, self._words))
        yield from (node.unit for node in strings)
        for first, last in product([root, *strings], repeat=2):
            edge_matches = self._units.find_edge_matches(first, last)
            if len(edge_matches) < self._units.min_count or not Counter(first.words + last.words) <= self._words:
                continue
            if first.words or last.words:
                yield from self._units.find_frames([first, last], edge_matches).values()
            for middle in self._iterate_strings(root, self._words - Counter(first.words + last.words)):
                yield from self._units.find_frames([first, middle, last], edge_matches).values()

    def _add_unit(self, unit: Unit) -> None:
        words = sum(unit.segments, ())
        slot_count = len(unit.segments) - 1
        key = (slot_count, self._encode_words(words))
        cost = slot_count * OPERATION_COST + compute_unit_cost(len(words), unit.utterance_count)
        if cost < self._unit_costs[key]:
            self._unit_costs[key] = cost
            self._best_units[key].clear()
        if cost == self._unit_costs[key]:
            self._best_units[key].append(unit.segments)

    def _list_best_orders(self, subset: int) -> set[Sentence]:
        if subset not in self._orders:
            parts = self._list_parts(subset)
            orders = set()
            for slot_count, index in np.argwhere(self._sum_unit_costs(subset, parts) == self._filler_costs[1, subset]):
                part = int(parts[index])
                for fillers in self._iterate_best_fillers(slot_count, subset - part):
                    for first, *segments in self._best_units[slot_count, part]:
                        orders.add(sum(map(tuple.__add__, fillers, segments, strict=True), first))
                    if len(orders) > _MAX_TIES:
                        raise _TooManyTiesError
            self._orders[subset] = orders
        return self._orders[subset]

    def _iterate_best_fillers(self, slot_count: int, subset: int) -> Iterator[tuple[Sentence, ...]]:
        if slot_count < 2:
            yield from zip(self._list_best_orders(subset), strict=True) if slot_count else [()]
            return
        parts = self._list_parts(subset)
        for part in parts[self._sum_pair_costs(subset, parts) == self._filler_costs[2, subset]].tolist():
            yield from product(self._list_best_orders(part), self._list_best_orders(subset - part))


def _add_costs(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.where(np.maximum(left, right) < _INFINITE_COST, left + right, _INFINITE_COST)

"""Finite sets of strings as minimal acyclic automata, so that billions of strings are counted without being listed.

A set is a numbered state: whether it holds the empty string, and for each first syllable the set of what can follow.
Equal sets get the same number, so each operation on a state is done once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, reduce

from staged.errors import InputError

MAX_ARCS = 2_000_000

State = int
EMPTY_SET = 0
EMPTY_STRING = 1
_MEMOISED_METHODS = (
    "_unite_distinct",
    "_concatenate_pair",
    "intersect_sets",
    "build_prefixes",
    "limit_length",
    "count_strings",
    "get_max_length",
)


class Automata:
    """A family of sets that share their states."""

    def __init__(self) -> None:
        self._states: list[tuple[bool, dict[str, State]]] = [(False, {}), (True, {})]
        self._state_indices: dict[tuple, State] = {(False, frozenset()): EMPTY_SET, (True, frozenset()): EMPTY_STRING}
        self._arc_count = 0
        for name in _MEMOISED_METHODS:
            setattr(self, name, cache(getattr(self, name)))

    def from_strings(self, strings: Iterable[str]) -> State:
        """The set of these strings."""
        return self.unite_sets(
            reduce(
                lambda successor, syllable: self._intern_state(False, {syllable: successor}),
                string.split()[::-1],
                EMPTY_STRING,
            )
            for string in strings
        )

    def unite_sets(self, states: Iterable[State]) -> State:
        distinct = frozenset(states) - {EMPTY_SET}
        return self._unite_distinct(distinct) if len(distinct) > 1 else max(distinct, default=EMPTY_SET)

    def concatenate_sets(self, states: Iterable[State]) -> State:
        """One string from each set, in order."""
        return reduce(
            lambda successor, state: self._concatenate_pair(state, successor), list(states)[::-1], EMPTY_STRING
        )

    def intersect_sets(self, state: State, other: State) -> State:
        (is_final, arcs), (other_is_final, other_arcs) = self._states[state], self._states[other]
        shared = {
            syllable: self.intersect_sets(arcs[syllable], other_arcs[syllable])
            for syllable in arcs
            if syllable in other_arcs
        }
        return self._intern_state(is_final and other_is_final, shared)

    def build_prefixes(self, state: State) -> State:
        """Build the set of all prefixes, the empty string included."""
        return self._intern_state(
            True, {syllable: self.build_prefixes(successor) for syllable, successor in self._states[state][1].items()}
        )

    def build_substrings(self, state: State) -> State:
        """Build the set of all non-empty substrings."""
        reached = {state}
        frontier = {state}
        while (
            frontier := {successor for source in frontier for successor in self._states[source][1].values()} - reached
        ):
            reached |= frontier
        return self._intern_state(False, self._states[self.unite_sets(map(self.build_prefixes, reached))][1])

    def limit_length(self, state: State, length: int) -> State:
        """The strings of at most this many syllables."""
        is_final, arcs = self._states[state]
        return self._intern_state(
            is_final,
            {syllable: self.limit_length(successor, length - 1) for syllable, successor in arcs.items() if length},
        )

    def count_strings(self, state: State) -> int:
        is_final, arcs = self._states[state]
        return is_final + sum(map(self.count_strings, arcs.values()))

    def get_max_length(self, state: State) -> int:
        """The number of syllables in the longest string."""
        return 1 + max(map(self.get_max_length, self._states[state][1].values()), default=-1)

    def iterate_strings(self, state: State, without: State = EMPTY_SET) -> Iterator[str]:
        """The strings of one set that are not in another, alphabetically."""
        (is_final, arcs), (other_is_final, other_arcs) = self._states[state], self._states[without]
        if is_final and not other_is_final:
            yield ""
        for syllable in sorted(arcs) if self.intersect_sets(state, without) != state else ():
            for successor in self.iterate_strings(arcs[syllable], other_arcs.get(syllable, EMPTY_SET)):
                yield f"{syllable} {successor}".rstrip()

    def _unite_distinct(self, states: frozenset[State]) -> State:
        successors: dict[str, list[State]] = defaultdict(list)
        for state in states:
            for syllable, successor in self._states[state][1].items():
                successors[syllable].append(successor)
        is_final = any(self._states[state][0] for state in states)
        return self._intern_state(
            is_final, {syllable: self.unite_sets(successors[syllable]) for syllable in successors}
        )

    def _concatenate_pair(self, state: State, other: State) -> State:
        if other in (EMPTY_SET, EMPTY_STRING):
            return state if other == EMPTY_STRING else EMPTY_SET
        is_final, arcs = self._states[state]
        longer = self._intern_state(
            False, {syllable: self._concatenate_pair(successor, other) for syllable, successor in arcs.items()}
        )
        return self.unite_sets([longer, other]) if is_final else longer

    def _intern_state(self, is_final: bool, arcs: dict[str, State]) -> State:
        self._arc_count += len(arcs)
        if self._arc_count > MAX_ARCS:
            raise InputError("the grammar's strings are too varied to count; use a smaller --max-syllables")
        arcs = {syllable: successor for syllable, successor in arcs.items() if successor != EMPTY_SET}
        state_index = self._state_indices.setdefault((is_final, frozenset(arcs.items())), len(self._states))
        if state_index == len(self._states):
            self._states.append((is_final, arcs))
        return state_index

"""The cheapest derivation of one utterance, by dynamic programming over its spans."""

import sys
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from ubpcfg.corpus.records import Sentence, Utterance
from ubpcfg.rivals.traceback.derivation import OPERATION_COST, Derivation, compute_unit_cost
from ubpcfg.rivals.traceback.units import Ranks, StringNode, UnitIndex, classify_fillers, rank_tags
from ubpcfg.signs.limits import create_limit_error

Span = tuple[int, int]

_ADDABLE_TAGS = frozenset({"propn", "intj", "adv", "conj"})  # vocatives, and words that attach to a whole clause
_MAX_CANDIDATES = 2_000_000  # frames tried on one utterance: about ten seconds


class _Candidate(NamedTuple):
    """A frame that fits a span of the target, and may be a unit."""

    segments: list[StringNode]
    slot_spans: list[Span]
    edge_matches: frozenset[int]


def find_derivation(units: UnitIndex, target: Utterance) -> Derivation | None:
    """Return the cheapest derivation of `target`, or None if it has none."""
    if not all(units.extend_string(units.root, word) for word in target.words):
        return None
    return _Chart(units, target).derive_with_additions(0, len(target.words))


class _Chart:
    def __init__(self, units: UnitIndex, target: Utterance) -> None:
        self._units = units
        self._words = target.words
        self._tags = target.tags or () if units.uses_tags else ()
        self._ranks = rank_tags(self._tags)
        positions = range(len(target.words) + 1)
        self._strings_from = [list(units.iterate_prefixes(target.words[start:])) for start in positions]
        self._strings_to: list[list[StringNode]] = [[] for _ in positions]
        for start in reversed(positions):
            for node in self._strings_from[start]:
                self._strings_to[start + len(node.words)].append(node)
        self._derivations: dict[tuple[Sentence, Ranks], Derivation | None] = {}
        self._candidate_count = 0
        self._with_additions: dict[Span, Derivation | None] = {}

    def derive_with_additions(self, start: int, stop: int) -> Derivation | None:
        """Return the cheapest derivation of a span that may end with ADD operations, which win a tie."""
        if (start, stop) not in self._with_additions:
            candidates = filter(None, [*self._iterate_additions(start, stop), self._derive_span(start, stop)])
            self._with_additions[start, stop] = min(candidates, key=lambda each: each.cost, default=None)
        return self._with_additions[start, stop]

    def _iterate_additions(self, start: int, stop: int) -> Iterator[Derivation]:
        for is_initial, nodes in ((True, self._strings_from[start]), (False, self._strings_to[stop])):
            for length, node in enumerate(nodes[: stop - start - 1], 1):
                tags = self._tags[start : start + length] if is_initial else self._tags[stop - length : stop]
                unit = self._units.find_addition(node, is_initial) if _ADDABLE_TAGS.issuperset(tags) else None
                host_span = (start + length, stop) if is_initial else (start, stop - length)
                if unit and (host := self.derive_with_additions(*host_span)):
                    cost = host.cost + OPERATION_COST + compute_unit_cost(length, unit.utterance_count)
                    if is_initial:
                        yield host._replace(cost=cost, added_before=(unit, *host.added_before))
                    else:
                        yield host._replace(cost=cost, added_after=(*host.added_after, unit))

    def _derive_span(self, start: int, stop: int) -> Derivation | None:
        """Return the cheapest derivation of a span by SUBSTITUTE alone."""
        key = (self._words[start:stop], self._ranks[start:stop])  # not the span, since children repeat words
        if key not in self._derivations:
            length = stop - start
            if length <= len(self._strings_from[start]):
                unit = self._strings_from[start][length - 1].unit
                best: Derivation | None = Derivation(compute_unit_cost(length, unit.utterance_count), unit)
            else:
                edges = list(self._iterate_edges(start, stop))
                best = self._choose_frame(_iterate_one_slot_frames(edges), None)
                if best is None or best.operation_count > 1:
                    best = self._choose_frame(self._iterate_two_slot_frames(edges), best)
            self._derivations[key] = best
        return self._derivations[key]

    def _choose_frame(self, candidates: Iterable[_Candidate], best: Derivation | None) -> Derivation | None:
        """Return the cheapest of `best` and the derivations that start from one of `candidates`."""
        for segments, spans, edge_matches in candidates:
            self._candidate_count += 1
            if self._candidate_count > _MAX_CANDIDATES:
                raise create_limit_error(self._words, "has too many possible frames to trace back")
            fillers = [filler for span in spans if (filler := self._derive_span(*span))]
            if len(fillers) < len(spans):
                continue
            word_count = sum(len(segment.words) for segment in segments)
            filler_cost = sum(OPERATION_COST + filler.cost for filler in fillers)
            # Matching a frame is the expensive step, so first check that some frequency could make it the best.
            if best and filler_cost + compute_unit_cost(word_count, sys.maxsize) >= best.cost:
                continue
            if unit := self._units.find_frames(segments, edge_matches).get(classify_fillers(self._ranks, spans)):
                cost = filler_cost + compute_unit_cost(word_count, unit.utterance_count)
                if best is None or cost < best.cost:
                    best = Derivation(cost, unit, tuple(fillers))
        return best

    def _iterate_edges(self, start: int, stop: int) -> Iterator[_Candidate]:
        """Yield each first and last segment that enough utterances have, longest first. Both may be empty."""
        root = self._units.root
        for first, last in product([*self._strings_from[start][::-1], root], [*self._strings_to[stop][::-1], root]):
            inner_start = start + len(first.words)
            inner_stop = stop - len(last.words)
            if inner_start < inner_stop:
                edge_matches = self._units.find_edge_matches(first, last)
                if len(edge_matches) >= self._units.min_count:
                    yield _Candidate([first, last], [(inner_start, inner_stop)], edge_matches)

    def _iterate_two_slot_frames(self, edges: Iterable[_Candidate]) -> Iterator[_Candidate]:
        for (first, last), [(start, stop)], edge_matches in edges:
            for split in range(start + 1, stop - 1):
                for length, middle in enumerate(self._strings_from[split][: stop - split - 1], 1):
                    yield _Candidate([first, middle, last], [(start, split), (split + length, stop)], edge_matches)


def _iterate_one_slot_frames(edges: Iterable[_Candidate]) -> Iterator[_Candidate]:
    return (edge for edge in edges if any(segment.words for segment in edge.segments))

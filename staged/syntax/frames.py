"""Sentence frames: an extension, not in the paper, for comprehending and producing whole descriptions.

Syllables such as "a" and "the" mean nothing by themselves, so the paper's rules seldom span a description. A frame
keeps them as literals between slots for lexical items.

- Each training description is covered with lexical items by `find_best_cover`.
- The syllables left over are literals. Each item makes a slot, which maps its identifiers to the event's.
- Frames with equal literals and mappings merge their fillers.
- A slot also takes the members of any phrasal category, or other slot, that holds all its fillers. This admits
  ungrammatical strings too, such as "a red star to the low er a bove the red star".
- Comprehension matches a frame. Production chooses fillers that exactly cover the event.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from staged.core.meanings import (
    Identifiers,
    Meaning,
    Transformation,
    collect_identifiers,
    derive_transformation,
    event_to_meaning,
    transform_meaning,
)
from staged.core.pairs import MAX_TUPLES, FeatureTuple, Pair, collect_values, make_event, make_string
from staged.core.strings import list_splits
from staged.errors import InputError
from staged.lexical.items import Lexicon
from staged.syntax.interpretation import Interpretation
from staged.syntax.notation import format_strings, format_transformation
from staged.syntax.rules import Category

MAX_MATCHES = 10_000
_MIN_SLOTS = 2
"""A frame with one slot would only restate a lexical item."""


class Slot(NamedTuple):
    """A position in a frame that a lexical item fills."""

    transformation: Transformation
    fillers: dict[str, Meaning]
    """Each string that the slot takes, with its meaning in this slot."""

    def __str__(self) -> str:
        return format_strings(self.fillers) + format_transformation(self.transformation)


class Frame(NamedTuple):
    """Literal syllables and slots, in order."""

    name: str
    parts: tuple[str | Slot, ...]
    descriptions: int
    """How many training descriptions had this frame."""

    def __str__(self) -> str:
        return " ".join(f'"{part}"' if isinstance(part, str) else str(part) for part in self.parts)


Cover = tuple[str | tuple[str, Transformation], ...]
"""A description as left-over syllables and lexical items, each item with its transformation into the event."""
Match = tuple[str, ...]
"""A string for each part of a frame."""


class Frames:
    """The frames of the training pairs, under one lexicon."""

    def __init__(self, pairs: Iterable[Pair], lexicon: Lexicon, categories: list[Category]) -> None:
        self._lexicon = lexicon
        merged: dict[tuple, list[Cover]] = defaultdict(list)
        for pair in pairs:
            if cover := find_best_cover(pair, lexicon):
                merged[tuple(part if isinstance(part, str) else part[1] for part in cover)].append(cover)
        columns = [column for covers in merged.values() for column in zip(*covers, strict=True)]
        self._categories = [category.strings for category in categories]
        self._categories += [_collect_fillers(column) for column in columns if not isinstance(column[0], str)]
        self.frames = [
            Frame(f"F{number}", tuple(map(self._merge_column, zip(*covers, strict=True))), len(covers))
            for number, covers in enumerate(sorted(merged.values(), key=len, reverse=True), start=1)
        ]

    def __iter__(self) -> Iterator[Frame]:
        return iter(self.frames)

    def comprehend(self, string: str) -> list[Interpretation]:
        """Interpret a whole description.

        Parameters
        ----------
        string
            Syllables separated by white space.

        Returns
        -------
        list of Interpretation
            One for each meaning that a frame gives the string.
        """
        remainder = make_string(string) + " "
        interpretations = (
            self._interpret_match(frame, match)
            for frame in self
            for match in _find_matches(frame, remainder, _consume_string)
        )
        return _deduplicate_by(interpretations, "meaning")

    def produce(self, event: str | Iterable[FeatureTuple]) -> list[Interpretation]:
        """Describe an event.

        Parameters
        ----------
        event
            Feature tuples, or text such as `red:1 circle:1`.

        Returns
        -------
        list of Interpretation
            One for each string whose fillers exactly cover the event.
        """
        meaning = event_to_meaning(make_event(event))
        interpretations = (
            self._interpret_match(frame, match)
            for frame in self
            for match in _find_matches(frame, meaning, _consume_meaning)
        )
        return _deduplicate_by(interpretations, "string")

    def _merge_column(self, column: tuple) -> str | Slot:
        """A slot takes its attested fillers, and the members of each phrasal category or slot that holds them all."""
        if isinstance(column[0], str):
            return column[0]
        transformation = column[0][1]
        mapping = dict(transformation)
        attested = _collect_fillers(column)
        strings = attested.union(*(category for category in self._categories if attested <= category))
        meanings = ((string, self._lexicon[string].meaning) for string in sorted(strings))
        fillers = {
            string: transform_meaning(meaning, mapping)
            for string, meaning in meanings
            if collect_identifiers(meaning) <= mapping.keys()
        }
        return Slot(transformation, fillers)

    def _interpret_match(self, frame: Frame, match: Match) -> Interpretation:
        filled = [(part, string) for part, string in zip(frame.parts, match, strict=True) if isinstance(part, Slot)]
        meaning: Meaning = frozenset().union(*(slot.fillers[string] for slot, string in filled))
        items = tuple(Interpretation(string, self._lexicon[string].meaning) for _, string in filled)
        return Interpretation(" ".join(match), meaning, frame.name, items)


def _collect_fillers(column: tuple) -> frozenset[str]:
    return frozenset(string for string, _ in column)


def find_best_cover(pair: Pair, lexicon: Lexicon) -> Cover | None:
    """The most lexical items (two or more) whose disjoint values are the event's; then the fewest syllables left over.

    There is none if objects share a value, since an item could then belong to either, or if the event is too large.
    """
    identifiers: dict[str, Identifiers] = {value: (identifier,) for value, identifier in pair.event}
    if len(identifiers) < len(pair.event) or len(pair.event) > MAX_TUPLES:
        return None

    @cache
    def collect_reachable_values(string: str) -> frozenset[str]:
        """The values of all the items in the rest of the description."""
        heads = [*list_splits(string), (string, "")]
        items = (lexicon[head].values for head, _ in heads if head in lexicon)
        return collect_reachable_values(heads[0][1]).union(*items) if string else frozenset()

    @cache
    def search_covers(string: str, values: frozenset[str]) -> tuple[int, int, Cover] | None:
        """(items, -syllables left over, cover) for the rest of the description and the values still to cover."""
        if not values <= collect_reachable_values(string):
            return None
        if not string:
            return 0, 0, ()
        options: list[tuple[int, int, Cover]] = []
        for head, tail in (*list_splits(string), (string, "")):
            if " " not in head and (remainder := search_covers(tail, values)):
                item_count, literal_score, parts = remainder
                options.append((item_count, literal_score - 1, (head, *parts)))
            item = lexicon.get(head)
            if item and item.values <= values and (remainder := search_covers(tail, values - item.values)):
                transformation = derive_transformation(item.meaning, identifiers)
                if len(dict(transformation)) == len(transformation):  # one end point for each start point
                    item_count, literal_score, parts = remainder
                    options.append((item_count + 1, literal_score, ((head, transformation), *parts)))
        return max(options, key=lambda option: option[:2], default=None)

    best = search_covers(pair.description, collect_values(pair.event))
    return best[2] if best and best[0] >= _MIN_SLOTS else None


def _find_matches[T: (str, Meaning)](
    frame: Frame, target: T, consume: Callable[[T, str, Meaning], T | None]
) -> Iterator[Match]:
    """Yield each way in which the parts of `frame` consume `target`. `consume` returns the remainder, or None."""
    failed_states: set[tuple[int, T]] = set()

    def extend_match(position: int, remainder: T) -> Iterator[Match]:
        match: Match
        if position == len(frame.parts):
            yield from () if remainder else [()]
        elif (position, remainder) not in failed_states:
            failed_states.add((position, remainder))
            part = frame.parts[position]
            for string, meaning in [(part, frozenset())] if isinstance(part, str) else part.fillers.items():
                if (next_remainder := consume(remainder, string, meaning)) is not None:
                    for match in extend_match(position + 1, next_remainder):
                        failed_states.discard((position, remainder))
                        yield string, *match

    return extend_match(0, target)


def _consume_string(remainder: str, string: str, meaning: Meaning) -> str | None:
    """Every syllable of `remainder` is followed by a space."""
    return remainder[len(string) + 1 :] if remainder.startswith(string + " ") else None


def _consume_meaning(remainder: Meaning, string: str, meaning: Meaning) -> Meaning | None:
    return remainder - meaning if meaning <= remainder else None


def _deduplicate_by(interpretations: Iterator[Interpretation], field: str) -> list[Interpretation]:
    distinct: dict[object, Interpretation] = {}
    for interpretation in islice(interpretations, MAX_MATCHES):
        distinct.setdefault(getattr(interpretation, field), interpretation)
    if next(interpretations, None):
        raise InputError(f"too ambiguous: the frames match in over {MAX_MATCHES:,} ways")
    return list(distinct.values())

"""<event, description> pairs, the learner's only input.

A string is its syllables joined by single spaces. An event is a set of feature tuples.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from staged.errors import InputError

FeatureTuple = tuple[str, int]
"""A value and its object identifier: ("red", 1). Relations between objects have identifier 0."""
Event = frozenset[FeatureTuple]

MAX_SYLLABLES = 100
MAX_TUPLES = 16
"""For the paper's unit and for frames, whose time is exponential in the size of an event."""
MAX_ROBUST_TUPLES = 100
EMPTY_EVENT = "{}"
"""The text of an event in which nothing is present."""
_MAX_EVENT_LENGTH = 3_200
"""Characters; bounds the time that the regular expression takes on an invalid event."""

_VALUE = r"[^\s:,;<>{}()]+"
_TUPLE = re.compile(rf"({_VALUE})\s*:\s*([0-9]{{1,3}})(?![^\s,;}}])|<\s*({_VALUE})\s*,\s*\(\s*([0-9]{{1,3}})\s*\)\s*>")


class Pair(NamedTuple):
    """Feature tuples and a string: a training pair, or a regularity derived from two pairs."""

    event: Event
    description: str


def make_pair(event: str | Iterable[FeatureTuple], description: str, max_tuples: int = MAX_ROBUST_TUPLES) -> Pair:
    """Validate and normalize an event and its description.

    Parameters
    ----------
    event
        Feature tuples, or text such as `red:1 circle:1` or `{<red, (1)>, <circle, (1)>}`.
    description
        Syllables separated by white space.
    max_tuples
        The largest event that is accepted.

    Returns
    -------
    Pair
        The event as a frozen set, and the description with single spaces.
    """
    return Pair(make_event(event, max_tuples), make_string(description))


def make_string(text: str) -> str:
    """Check a string, and put one space between its syllables."""
    if not isinstance(text, str):
        raise InputError(f"expected a string of syllables, not {text!r}")
    syllables = unicodedata.normalize("NFC", text).split()
    if not syllables:
        raise InputError("the string has no syllables")
    if len(syllables) > MAX_SYLLABLES:
        raise InputError(f"the string has {len(syllables)} syllables; the limit is {MAX_SYLLABLES}")
    return " ".join(syllables)


def make_event(event: str | Iterable[FeatureTuple], max_tuples: int = MAX_TUPLES) -> Event:
    """Check an event given as feature tuples, as `red:1 circle:1`, or as `{<red, (1)>, <circle, (1)>}`."""
    if not isinstance(event, str):
        event = " ".join(map(_format_tuple, event if isinstance(event, Iterable) else [event])) or EMPTY_EVENT
    text = unicodedata.normalize("NFC", event)
    if len(text) > _MAX_EVENT_LENGTH:
        raise InputError(f"the event is {len(text)} characters long; the limit is {_MAX_EVENT_LENGTH}")
    if unparsed := re.sub(r"[,;{}]", " ", _TUPLE.sub(" ", text)).split():
        raise InputError(
            f"cannot read {unparsed[0]!r} in the event: write each feature tuple as value:identifier (red:1)"
        )
    tuples = frozenset((match[1] or match[3], int(match[2] or match[4])) for match in _TUPLE.finditer(text))
    if not tuples and text.strip() != EMPTY_EVENT:
        raise InputError("the event has no feature tuples")
    if len(tuples) > max_tuples:
        raise InputError(f"the event has {len(tuples)} feature tuples; the limit is {max_tuples}")
    return tuples


def _format_tuple(feature_tuple: object) -> str:
    match feature_tuple:
        case (str(value), identifier):
            return f"{make_value(value)}:{identifier}"
    raise InputError(f"expected a feature tuple such as ('red', 1), not {feature_tuple!r}")


def make_value(text: str) -> str:
    """Check the name of a feature value."""
    if not re.fullmatch(_VALUE, text):
        raise InputError(f"the value {text!r} must be one word without any of : , ; < > {{ }} ( )")
    return unicodedata.normalize("NFC", text)


def format_event(event: Event) -> str:
    """Format an event as `above:0 circle:1 red:1`."""
    ordered = sorted(event, key=lambda item: item[::-1])
    return " ".join(f"{value}:{identifier}" for value, identifier in ordered) or EMPTY_EVENT


def collect_values(tuples: Iterable[tuple[str, object]]) -> frozenset[str]:
    """Collect the values of feature tuples, without their identifiers."""
    return frozenset([value for value, _ in tuples])

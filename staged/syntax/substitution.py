"""Which phrasal categories substitute for one another. Only their sets of strings matter."""

import operator
from collections.abc import Callable, Iterable

from staged.errors import InputError

Strings = frozenset[str]


def _are_nested(first: Strings, second: Strings) -> bool:
    return first <= second or second <= first


def _are_overlapping(first: Strings, second: Strings) -> bool:
    return not first.isdisjoint(second)


LEVELS: dict[str, tuple[Callable[[Strings, Strings], bool], bool]] = {
    # level: (the relation between two categories, whether its transitive closure is taken)
    "none": (operator.eq, False),
    "one-step": (_are_nested, False),
    "chains": (_are_nested, True),
    "overlap": (_are_overlapping, True),
}
DEFAULT_LEVEL = "chains"


def check_level(level: str) -> str:
    """Return `level`, or raise `InputError` if it is unknown."""
    if level not in LEVELS:
        raise InputError(f"substitution must be one of {', '.join(LEVELS)}, not {level!r}")
    return level


def find_substitutes(categories: Iterable[Strings], level: str) -> dict[Strings, frozenset[Strings]]:
    """For each category's strings, those of the categories that substitute for it, itself included."""
    are_linked, is_transitive = LEVELS[level]
    distinct = set(categories)
    if not is_transitive:
        return {first: frozenset([second for second in distinct if are_linked(first, second)]) for first in distinct}
    groups: dict[Strings, frozenset[Strings]] = {}
    while distinct:
        group = [distinct.pop()]
        for member in group:  # breadth-first search: the list grows during iteration
            reached = [second for second in distinct if are_linked(member, second)]
            distinct.difference_update(reached)
            group += reached
        groups.update(dict.fromkeys(group, frozenset(group)))
    return groups

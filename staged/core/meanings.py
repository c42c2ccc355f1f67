"""Meanings, and the transformations that change their identifiers."""

from collections.abc import Iterable

Identifiers = tuple[int, ...]
"""One symbol: (1,) is the first object, and (1, 2) is either object."""
Meaning = frozenset[tuple[str, Identifiers]]
Transformation = tuple[tuple[Identifiers, Identifiers], ...]
"""Sorted (start point, end point) pairs."""
Mapping = dict[Identifiers, Identifiers]


def event_to_meaning(event: Iterable[tuple[str, int]]) -> Meaning:
    """Convert an event to the meaning with exactly its feature tuples."""
    return frozenset((value, (identifier,)) for value, identifier in event)


def collect_identifiers(meaning: Meaning) -> frozenset[Identifiers]:
    """Collect the identifier symbols that `meaning` uses."""
    return frozenset([identifiers for _, identifiers in meaning])


def derive_transformation(child: Meaning, parent: dict[str, Identifiers]) -> Transformation:
    """Derive the (child identifiers, parent identifiers) pairs over the values of `child`."""
    return tuple(sorted({(identifiers, parent[value]) for value, identifiers in child}))


def build_mapping(transformation: Transformation) -> Mapping:
    """Map each start point to the union of its end points: (1) and (2) give (1, 2)."""
    mapping: Mapping = {}
    for start, end in transformation:
        mapping[start] = tuple(sorted({*mapping[start], *end})) if start in mapping else end
    return mapping


def transform_meaning(meaning: Meaning, mapping: Mapping) -> Meaning:
    """Replace each identifier symbol of `meaning`, which must be a key of `mapping`, by its end point."""
    return frozenset([(value, mapping[identifiers]) for value, identifiers in meaning])

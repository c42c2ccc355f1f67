"""The Syntactic Analysis Unit: rules and phrasal categories from triumvirates of lexical items."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from staged.core.meanings import Identifiers, Transformation, derive_transformation
from staged.core.strings import list_splits
from staged.lexical.items import LexicalItem, Lexicon


class Category(NamedTuple):
    """A phrasal category, <{string}, (identifier)>."""

    name: str
    strings: frozenset[str]
    identifiers: tuple[Identifiers, ...]


class Rule(NamedTuple):
    """root = left(left transformation) right(right transformation)."""

    name: str
    root: Category
    left: Category
    right: Category
    left_transformation: Transformation
    right_transformation: Transformation


class Triumvirate(NamedTuple):
    """Three lexical items, the first of which is the concatenation and the union of the other two."""

    root: LexicalItem
    left: LexicalItem
    right: LexicalItem


def find_triumvirates(lexicon: Lexicon) -> Iterator[Triumvirate]:
    """All cases of string1 + string2 = string3 with values1 ∪ values2 = values3."""
    for string, root in lexicon.items():
        for left, right in list_splits(string):
            if left in lexicon and right in lexicon and lexicon[left].values | lexicon[right].values == root.values:
                yield Triumvirate(root, lexicon[left], lexicon[right])


def derive_rules(lexicon: Lexicon) -> list[Rule]:
    """One rule for each pair of transformations, merged from all the triumvirates that have them."""
    merged: dict[tuple[Transformation, Transformation], list[Triumvirate]] = defaultdict(list)
    for triumvirate in find_triumvirates(lexicon):
        root = dict(triumvirate.root.meaning)
        left, right = (derive_transformation(child.meaning, root) for child in (triumvirate.left, triumvirate.right))
        merged[left, right].append(triumvirate)
    return [_build_rule(rule_index, *key, merged[key]) for rule_index, key in enumerate(sorted(merged))]


def list_categories(rules: Iterable[Rule]) -> list[Category]:
    """The phrasal categories of rules, in order."""
    return [category for rule in rules for category in (rule.root, rule.left, rule.right)]


def _build_rule(rule_index: int, left: Transformation, right: Transformation, members: list[Triumvirate]) -> Rule:
    """The children take their transformations' start points, and the root takes the end points of both."""
    points = [[end for _, end in left + right], [start for start, _ in left], [start for start, _ in right]]
    root, left_child, right_child = (
        Category(
            f"PC{len(points) * rule_index + role + 1}", frozenset([item.string for item in items]), tuple(points[role])
        )
        for role, items in enumerate(zip(*members, strict=True))
    )
    return Rule(f"R{rule_index + 1}", root, left_child, right_child, left, right)

"""The paper's notation."""

from collections.abc import Iterable

from staged.core.meanings import Identifiers, Meaning, Transformation
from staged.lexical.items import LexicalItem
from staged.syntax.rules import Category, Rule


def format_identifiers(identifiers: Identifiers) -> str:
    """(1, 2)"""
    return f"({', '.join(map(str, identifiers))})"


def format_meaning(meaning: Meaning) -> str:
    """{<circle, (1, 2)>, <red, (1, 2)>}"""
    ordered = sorted(meaning, key=lambda item: item[::-1])
    return "{" + ", ".join(f"<{value}, {format_identifiers(identifiers)}>" for value, identifiers in ordered) + "}"


def format_strings(strings: Iterable[str]) -> str:
    """{"blue", "red"}"""
    return "{" + ", ".join(f'"{string}"' for string in sorted(strings)) + "}"


def format_transformation(transformation: Transformation) -> str:
    """((1, 2) -> (1, 2))"""
    arrows = (f"{format_identifiers(start)} -> {format_identifiers(end)}" for start, end in transformation)
    return f"({', '.join(arrows)})"


def format_item(item: LexicalItem) -> str:
    """As the paper's (9) to (11)."""
    return f'<{format_meaning(item.meaning)}, "{item.string}">'


def format_category(category: Category) -> str:
    """As the paper's (17) to (19)."""
    return f"<{format_strings(category.strings)}, ({', '.join(map(format_identifiers, category.identifiers))})>"


def format_rule(rule: Rule) -> str:
    """The paper's short-hand, as (13) to (16)."""
    children = (rule.left, rule.left_transformation), (rule.right, rule.right_transformation)
    return ", ".join(
        format_strings(child.strings) + format_transformation(transformation) for child, transformation in children
    )

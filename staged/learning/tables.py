"""A grammar's parts as data frames."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from staged.syntax.notation import format_identifiers, format_meaning, format_strings, format_transformation

if TYPE_CHECKING:
    from staged.learning.grammar import Grammar


def build_lexicon_table(grammar: Grammar) -> pd.DataFrame:
    """One row for each lexical item."""
    rows = [
        (item.string, format_meaning(item.meaning), item.score, item.cooccurrences, item.occurrences)
        for item in grammar.lexicon.values()
    ]
    table = pd.DataFrame(rows, columns=["string", "meaning", "score", "cooccurrences", "occurrences"])
    probabilities = [item.probability for item in grammar.lexicon.values()]
    return table.assign(probability=probabilities) if any(probabilities) else table


def build_rules_table(grammar: Grammar) -> pd.DataFrame:
    """One row for each rule."""
    rows = [
        (
            rule.name,
            *(category.name for category in (rule.root, rule.left, rule.right)),
            *map(format_transformation, (rule.left_transformation, rule.right_transformation)),
            *map(format_strings, (rule.left.strings, rule.right.strings)),
        )
        for rule in grammar.rules
    ]
    sides = [f"{side}{suffix}" for suffix in ("", "_transformation", "_strings") for side in ("left", "right")]
    return pd.DataFrame(rows, columns=["rule", "root", *sides])


def build_categories_table(grammar: Grammar) -> pd.DataFrame:
    """One row for each phrasal category, with the others that substitute for it."""
    rows = []
    for category in grammar.categories:
        group = grammar.comprehender.substitutes[category.strings]
        others = [other.name for other in grammar.categories if other.strings in group and other is not category]
        identifiers = ", ".join(map(format_identifiers, category.identifiers))
        rows.append(
            (category.name, len(category.strings), format_strings(category.strings), identifiers, " ".join(others))
        )
    return pd.DataFrame(rows, columns=["category", "size", "strings", "identifiers", "substitutes"])


def build_frames_table(grammar: Grammar) -> pd.DataFrame:
    """One row for each literal or slot of each frame."""
    rows = []
    for frame in grammar.frames:
        for position, part in enumerate(frame.parts, start=1):
            if isinstance(part, str):
                content: tuple = (part, None, None)
            else:
                content = (None, format_transformation(part.transformation), format_strings(part.fillers))
            rows.append((frame.name, frame.descriptions, position, *content))
    return pd.DataFrame(rows, columns=["frame", "descriptions", "position", "literal", "transformation", "fillers"])


TABLE_BUILDERS = {
    "lexicon": build_lexicon_table,
    "rules": build_rules_table,
    "categories": build_categories_table,
    "frames": build_frames_table,
}

"""What a learner knows at one epoch."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from staged.core.pairs import Pair, make_string
from staged.errors import InputError
from staged.lexical.items import Lexicon
from staged.syntax.comprehension import Comprehender, StringPart
from staged.syntax.frames import Frames
from staged.syntax.interpretation import Interpretation
from staged.syntax.notation import format_category, format_item, format_rule
from staged.syntax.rules import derive_rules, list_categories
from staged.syntax.substitution import DEFAULT_LEVEL, check_level

if TYPE_CHECKING:
    import pandas as pd

PARTS = ("lexicon", "rules", "categories", "frames")


class Grammar:
    """Lexical items, and the rules, phrasal categories and frames that follow from them.

    Parameters
    ----------
    lexicon
        The lexical items, by string.
    pairs
        The training pairs, from which frames are derived.
    substitution
        "none", "one-step", "chains" or "overlap".
    """

    def __init__(self, lexicon: Lexicon, pairs: Iterable[Pair] = (), substitution: str = DEFAULT_LEVEL) -> None:
        self.lexicon = lexicon
        self.pairs = tuple(pairs)
        self.substitution = check_level(substitution)
        self.rules = derive_rules(lexicon)
        self.categories = list_categories(self.rules)

    def __repr__(self) -> str:
        return (
            f"Grammar at epoch {len(self.pairs)}: {len(self.lexicon)} lexical items, {len(self.rules)} rules, "
            f"{len(self.categories)} phrasal categories, substitution: {self.substitution}"
        )

    @cached_property
    def comprehender(self) -> Comprehender:
        return Comprehender(self.lexicon, self.rules, self.substitution)

    @cached_property
    def frames(self) -> Frames:
        """The extension for whole descriptions: see its `comprehend` and `produce`."""
        return Frames(self.pairs, self.lexicon, self.categories)

    def comprehend(self, string: str) -> list[Interpretation]:
        """Interpret a string by the paper's comprehension.

        Parameters
        ----------
        string
            Syllables separated by white space.

        Returns
        -------
        list of Interpretation
            The string's lexical item, if it is one, then each meaning that rules derive.
        """
        return self.comprehender.comprehend(make_string(string)).interpretations

    def find_known_parts(self, string: str) -> list[StringPart]:
        """Divide a string into the parts that have interpretations and those that have none.

        Parameters
        ----------
        string
            Syllables separated by white space.

        Returns
        -------
        list of StringPart
            In order. Known parts cover as many syllables as possible, and are as few as possible.
        """
        return self.comprehender.find_known_parts(make_string(string))

    def show(self, part: str) -> str:
        """Format a part of the grammar in the paper's notation.

        Parameters
        ----------
        part
            "lexicon", "rules", "categories" or "frames".

        Returns
        -------
        str
            One line for each entry.
        """
        _check_part(part)
        if part == "lexicon":
            return "\n".join(map(format_item, self.lexicon.values()))
        if part == "rules":
            return "\n".join(f"{rule.name}: {rule.root.name} = {format_rule(rule)}" for rule in self.rules)
        if part == "categories":
            return "\n".join(f"{category.name} = {format_category(category)}" for category in self.categories)
        return "\n".join(f"{frame.name}: {frame}" for frame in self.frames)

    def table(self, part: str) -> pd.DataFrame:
        """Tabulate a part of the grammar.

        Parameters
        ----------
        part
            "lexicon", "rules", "categories" or "frames".

        Returns
        -------
        pandas.DataFrame
            One row for each entry, or for each position of a frame.
        """
        from staged.learning.tables import TABLE_BUILDERS

        _check_part(part)
        return TABLE_BUILDERS[part](self)


def _check_part(part: str) -> None:
    if part not in PARTS:
        raise InputError(f"a grammar's parts are {', '.join(PARTS)}; there is no {part!r}")

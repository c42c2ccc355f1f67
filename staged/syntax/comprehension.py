"""Comprehension: a string's lexical item, and whatever rules make of its dissections, recursively."""

from collections import defaultdict
from typing import NamedTuple

from staged.core.meanings import Meaning, build_mapping, collect_identifiers, transform_meaning
from staged.core.strings import list_splits
from staged.errors import InputError
from staged.lexical.items import Lexicon
from staged.syntax.interpretation import Interpretation
from staged.syntax.rules import Rule, list_categories
from staged.syntax.substitution import Strings, find_substitutes

MAX_COMBINATIONS = 500_000
_MAX_PART_SYLLABLES = 16
"""The longest known part that is searched for; it keeps the search linear in the length of the string."""

RuleSet = int
"""A bitset over rules."""


class Analysis(NamedTuple):
    """A result for part of a string, with the rules that take it as their left or right child."""

    interpretation: Interpretation
    as_left: RuleSet
    as_right: RuleSet


class ComprehensionResult(NamedTuple):
    """The distinct interpretations of a string, and the work behind them."""

    interpretations: list[Interpretation]
    derivations: int
    analyses: int
    """Results for the string and its substrings: the counterpart of a chart parser's edges."""


class StringPart(NamedTuple):
    """Consecutive syllables of a string, with their interpretations; an unknown part has none."""

    string: str
    interpretations: list[Interpretation]


Cell = list[tuple[Analysis, int]]
"""The analyses of a substring, each with its number of derivations."""


class Comprehender:
    """A lexicon and rules, indexed so that the rules for two parts are found in one step."""

    def __init__(self, lexicon: Lexicon, rules: list[Rule], substitution: str) -> None:
        self.lexicon = lexicon
        self.rules = rules
        self.substitutes = find_substitutes((category.strings for category in list_categories(rules)), substitution)
        self._mappings = [
            (build_mapping(rule.left_transformation), build_mapping(rule.right_transformation)) for rule in rules
        ]
        self._by_category = self._index_categories()
        self._by_string: dict[str, tuple[RuleSet, RuleSet]] = {}
        for strings, (left, right) in self._by_category.items():
            for string in strings:
                as_left, as_right = self._by_string.get(string, (0, 0))
                self._by_string[string] = as_left | left, as_right | right
        self._by_identifiers: dict[frozenset, tuple[RuleSet, RuleSet]] = {}
        self._item_analyses: dict[str, Analysis] = {}

    def comprehend(self, string: str) -> ComprehensionResult:
        """All interpretations of a string, the non-formulaic one first."""
        chart = _Chart(self)
        cell = chart.compute_cell(string)
        distinct: dict[tuple[bool, Meaning], Interpretation] = {}
        for (interpretation, _, _), _ in cell:
            distinct.setdefault((interpretation.formulaic, interpretation.meaning), interpretation)
        derivation_count = sum(count for _, count in cell)
        analysis_count = sum(map(len, chart.cells.values()))
        return ComprehensionResult(list(distinct.values()), derivation_count, analysis_count)

    def find_known_parts(self, string: str) -> list[StringPart]:
        """Segment `string` with the fewest syllables in unknown parts, then with the fewest known parts."""
        syllables = string.split()
        best: list[tuple[int, int, list[StringPart]]] = [(0, 0, [])]  # by prefix: unknown syllables, known parts, parts
        for end, syllable in enumerate(syllables, start=1):
            unknown_count, known_count, parts = best[-1]
            if parts and not parts[-1].interpretations:
                parts = [*parts[:-1], StringPart(f"{parts[-1].string} {syllable}", [])]
            else:
                parts = [*parts, StringPart(syllable, [])]
            options = [(unknown_count + 1, known_count, parts)]
            earliest_start = max(0, end - _MAX_PART_SYLLABLES)
            for start in range(earliest_start, end):
                substring = " ".join(syllables[start:end])
                if interpretations := self.comprehend(substring).interpretations:
                    unknown_count, known_count, parts = best[start]
                    options.append((unknown_count, known_count + 1, [*parts, StringPart(substring, interpretations)]))
            best.append(min(options, key=lambda option: option[:2]))
        return best[-1][2]

    def analyse_item(self, string: str) -> Analysis:
        """A lexical item has the phrasal categories that hold it."""
        if string not in self._item_analyses:
            interpretation = Interpretation(string, self.lexicon[string].meaning)
            self._item_analyses[string] = self._build_analysis(interpretation, self._by_string.get(string, (0, 0)))
        return self._item_analyses[string]

    def compose_meaning(self, rule_index: int, left: Meaning, right: Meaning) -> Meaning:
        """The union of two children's meanings, each transformed by the rule."""
        left_mapping, right_mapping = self._mappings[rule_index]
        return transform_meaning(left, left_mapping) | transform_meaning(right, right_mapping)

    def analyse_phrase(
        self, string: str, meaning: Meaning, rule_index: int, parts: tuple[Interpretation, ...]
    ) -> Analysis:
        """A derived part has its rule's root category."""
        rule = self.rules[rule_index]
        return self._build_analysis(
            Interpretation(string, meaning, rule.name, parts), self._by_category[rule.root.strings]
        )

    def _build_analysis(self, interpretation: Interpretation, by_category: tuple[RuleSet, RuleSet]) -> Analysis:
        """A rule takes a part that substitutes for its child, if each identifier is one of its start points."""
        identifiers = collect_identifiers(interpretation.meaning)
        if identifiers not in self._by_identifiers:
            left, right = (
                sum(
                    1 << rule_index
                    for rule_index, pair in enumerate(self._mappings)
                    if identifiers <= pair[side].keys()
                )
                for side in (0, 1)
            )
            self._by_identifiers[identifiers] = left, right
        left, right = self._by_identifiers[identifiers]
        return Analysis(interpretation, by_category[0] & left, by_category[1] & right)

    def _index_categories(self) -> dict[Strings, tuple[RuleSet, RuleSet]]:
        """For each category, the rules for whose left and right child it substitutes."""
        left: dict[frozenset[Strings], RuleSet] = defaultdict(int)
        right: dict[frozenset[Strings], RuleSet] = defaultdict(int)
        for rule_index, rule in enumerate(self.rules):
            left[self.substitutes[rule.left.strings]] |= 1 << rule_index
            right[self.substitutes[rule.right.strings]] |= 1 << rule_index
        return {
            strings: (
                sum(rules for group, rules in left.items() if strings in group),
                sum(rules for group, rules in right.items() if strings in group),
            )
            for strings in self.substitutes
        }


class _Chart:
    """The analyses of one string's substrings, memoised."""

    def __init__(self, comprehender: Comprehender) -> None:
        self.comprehender = comprehender
        self.cells: dict[str, Cell] = {}
        self.combination_count = 0

    def compute_cell(self, string: str) -> Cell:
        if string in self.cells:
            return self.cells[string]
        derived: dict[tuple[int, Meaning], tuple[Analysis, int]] = {}
        for left, right in list_splits(string):
            if (left_cell := self.compute_cell(left)) and (right_cell := self.compute_cell(right)):
                self._apply_rules(string, left_cell, right_cell, derived)
        cell = [(self.comprehender.analyse_item(string), 1)] if string in self.comprehender.lexicon else []
        cell += derived.values()
        self.cells[string] = cell
        return cell

    def _apply_rules(self, string: str, left_cell: Cell, right_cell: Cell, derived: dict) -> None:
        """Apply every rule that takes one analysis from each side."""
        self.combination_count += len(left_cell) * len(right_cell)
        if self.combination_count > MAX_COMBINATIONS:
            raise InputError(f"the string is too ambiguous: over {MAX_COMBINATIONS:,} combinations of parts")
        for (left, as_left, _), left_count in left_cell:
            for (right, _, as_right), right_count in right_cell:
                rules = as_left & as_right
                while rules:
                    rule_index = (rules & -rules).bit_length() - 1  # the lowest set bit
                    rules &= rules - 1
                    meaning = self.comprehender.compose_meaning(rule_index, left.meaning, right.meaning)
                    analysis, count = derived.get((rule_index, meaning), (None, 0))
                    analysis = analysis or self.comprehender.analyse_phrase(string, meaning, rule_index, (left, right))
                    derived[rule_index, meaning] = analysis, count + left_count * right_count

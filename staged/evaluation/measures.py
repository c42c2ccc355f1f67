"""How well one grammar knows the true language. "Formulaic" means derived by a rule."""

import math
from collections.abc import Iterable
from statistics import fmean

from staged.core.meanings import Meaning, event_to_meaning
from staged.learning.grammar import Grammar
from staged.scenes import Scene
from staged.world.language import Language

EITHER_OBJECT = (1, 2)


class ComprehensionTest:
    """The paper's test: every word, and every phrase for an object (20 and 100 strings in the paper's world).

    A string is correct when one of its results has exactly the right values, each with identifiers (1, 2).
    """

    def __init__(self, language: Language) -> None:
        self.words = {value: (word, _build_expected_meaning([value])) for value, word in language.words().items()}
        self.phrases = {
            values: (language.phrase(values), _build_expected_meaning(values)) for values in language.objects()
        }

    def score_grammar(self, grammar: Grammar) -> dict[str, float]:
        """The measures of the paper's Figures 2 and 3, and of islands.

        non_formulaic, formulaic   test strings that are correct by a lexical item, and by a rule
        words_percent              words that are correct by a lexical item
        formulaic_percent          phrases that are correct by a rule
        island_percent             of the phrases whose words are all correct, those that no rule gets right
        """
        words, words_by_rule = _find_correct(grammar, self.words)
        phrases, phrases_by_rule = _find_correct(grammar, self.phrases)
        with_known_words = {values for values in self.phrases if words.issuperset(values)}
        return {
            "non_formulaic": len(words) + len(phrases),
            "formulaic": len(words_by_rule) + len(phrases_by_rule),
            "words_percent": 100 * len(words) / len(self.words),
            "formulaic_percent": 100 * len(phrases_by_rule) / len(self.phrases),
            "island_percent": _compute_percentage(values not in phrases_by_rule for values in with_known_words),
        }


def score_descriptions(grammar: Grammar, language: Language, scenes: Iterable[Scene]) -> dict[str, float]:
    """Of the scenes that were not in training, the percentage with exactly one result, the right one.

    rules_percent   comprehension by the paper's model
    comprehension_percent, production_percent, both_percent   by frames, an extension
    """
    events = {pair.event for pair in grammar.pairs}
    descriptions = {pair.description for pair in grammar.pairs}
    rules = []
    understood = []
    produced = []
    for scene in scenes:
        event = scene.build_event()
        description = scene.description(language)
        if event not in events and description not in descriptions:
            expected = {event_to_meaning(event)}
            rules.append({result.meaning for result in grammar.comprehend(description)} == expected)
            understood.append({result.meaning for result in grammar.frames.comprehend(description)} == expected)
            produced.append({result.string for result in grammar.frames.produce(event)} == {description})
    return {
        "rules_percent": _compute_percentage(rules),
        "comprehension_percent": _compute_percentage(understood),
        "production_percent": _compute_percentage(produced),
        "both_percent": _compute_percentage(map(all, zip(understood, produced, strict=True))),
    }


def _build_expected_meaning(values: Iterable[str]) -> Meaning:
    return frozenset((value, EITHER_OBJECT) for value in values)


def _find_correct(grammar: Grammar, tests: dict) -> tuple[set, set]:
    """The tests passed by a lexical item, and those passed by a rule."""
    passed: tuple[set, set] = set(), set()
    for key, (string, meaning) in tests.items():
        for result in grammar.comprehender.comprehend(string).interpretations:
            if result.meaning == meaning:
                passed[result.formulaic].add(key)
    return passed


def _compute_percentage(outcomes: Iterable[bool]) -> float:
    return 100 * fmean(list(outcomes) or [math.nan])

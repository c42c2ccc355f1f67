"""A learned grammar against the true language, by precision and recall over strings. Meanings play no part.

The learned rules can be recursive, so their strings are counted up to a length. All counts are exact.
"""

import math
from functools import cache
from itertools import islice

import pandas as pd
from nltk import CFG, Nonterminal

from staged.core.pairs import MAX_SYLLABLES
from staged.errors import InputError
from staged.evaluation.automata import EMPTY_SET, Automata, State
from staged.export import to_nltk
from staged.learning.grammar import Grammar
from staged.world.language import Language, parse_placeholder


class _TrueLanguage:
    """The strings of the scene language."""

    def __init__(self, language: Language) -> None:
        self.automata = automata = Automata()
        words = {name: automata.from_strings(words.values()) for name, words in language.features.items()}
        self.phrases = self._expand_template(language.object, words)
        relations = automata.from_strings(language.relations.values())
        placeholders = {"object1": self.phrases, "object2": self.phrases, "relation": relations}
        self.descriptions = self._expand_template(language.description, placeholders)
        self.constituents = automata.unite_sets([*words.values(), self.phrases, relations, self.descriptions])
        self.stretches = automata.build_substrings(self.descriptions)

    def resolve_max_length(self, max_syllables: int | None) -> int:
        max_length = self.automata.get_max_length(self.phrases) if max_syllables is None else max_syllables
        if not 1 <= max_length <= MAX_SYLLABLES:
            raise InputError(f"the length must be from 1 to {MAX_SYLLABLES} syllables, not {max_length}")
        return max_length

    def score_strings(self, learned: str, generated: State, truth: str, max_length: int) -> dict[str, object]:
        true = self.automata.limit_length(getattr(self, truth), max_length)
        generated_count = self.automata.count_strings(generated)
        true_count = self.automata.count_strings(true)
        both = self.automata.count_strings(self.automata.intersect_sets(generated, true))
        counts = {"max_syllables": max_length, "generated": generated_count, "true": true_count, "both": both}
        shares = {
            "precision": both / generated_count if generated_count else math.nan,
            "recall": both / true_count if true_count else math.nan,
        }
        return {"learned": learned, "truth": truth, **counts, **shares}

    def _expand_template(self, template: tuple[str, ...], placeholders: dict[str, State]) -> State:
        parts = (
            placeholders[placeholder]
            if (placeholder := parse_placeholder(part))
            else self.automata.from_strings([part])
            for part in template
        )
        return self.automata.concatenate_sets(parts)


def rules_against_truth(grammar: Grammar, language: Language, max_syllables: int | None = None) -> pd.DataFrame:
    """Score the strings of the lexicon and rules against the true language.

    Parameters
    ----------
    grammar
        A learned grammar.
    language
        The true language.
    max_syllables
        The length up to which strings are counted; by default that of the longest phrase for an object.

    Returns
    -------
    pandas.DataFrame
        Counts, precision and recall against the true "constituents" (words, objects, relations and descriptions), and
        against "stretches", the substrings of descriptions.
    """
    truth = _TrueLanguage(language)
    max_length = truth.resolve_max_length(max_syllables)
    generated = _build_generated_set(truth.automata, to_nltk(grammar), max_length)
    return pd.DataFrame(
        [truth.score_strings("rules", generated, name, max_length) for name in ("constituents", "stretches")]
    )


def frames_against_truth(grammar: Grammar, language: Language) -> pd.DataFrame:
    """Score the strings of the frames (an extension) against the true descriptions.

    Parameters
    ----------
    grammar
        A learned grammar.
    language
        The true language.

    Returns
    -------
    pandas.DataFrame
        One row of counts, precision and recall.
    """
    truth = _TrueLanguage(language)
    automata = truth.automata
    generated = automata.unite_sets(
        automata.concatenate_sets(
            automata.from_strings([part] if isinstance(part, str) else part.fillers) for part in frame.parts
        )
        for frame in grammar.frames
    )
    max_length = max(map(automata.get_max_length, (generated, truth.descriptions)))
    return pd.DataFrame([truth.score_strings("frames", generated, "descriptions", max_length)])


def overgenerated(grammar: Grammar, language: Language, max_syllables: int | None = None, count: int = 10) -> list[str]:
    """List strings that the lexicon and rules accept and that no true description contains.

    Parameters
    ----------
    grammar
        A learned grammar.
    language
        The true language.
    max_syllables
        The length up to which strings are counted; by default that of the longest phrase for an object.
    count
        The maximum number of strings.

    Returns
    -------
    list of str
        The first such strings, alphabetically.
    """
    truth = _TrueLanguage(language)
    generated = _build_generated_set(truth.automata, to_nltk(grammar), truth.resolve_max_length(max_syllables))
    return list(islice(truth.automata.iterate_strings(generated, without=truth.stretches), count))


def _build_generated_set(automata: Automata, cfg: CFG, max_length: int) -> State:
    """Every string of an exported grammar up to a length. A production has syllables only, or one or two symbols."""

    @cache
    def expand_symbol(symbol: Nonterminal, length: int) -> State:
        return automata.unite_sets(
            expand_sequence(production.rhs(), length) for production in cfg.productions(lhs=symbol)
        )

    def expand_sequence(symbols: tuple, length: int) -> State:
        if isinstance(symbols[0], str):
            return automata.from_strings([" ".join(symbols)]) if len(symbols) == length else EMPTY_SET
        if len(symbols) == 1:
            return expand_symbol(symbols[0], length)
        left, right = symbols
        return automata.unite_sets(
            automata.concatenate_sets([expand_symbol(left, left_length), expand_symbol(right, length - left_length)])
            for left_length in range(1, length)
        )

    return automata.unite_sets(expand_symbol(cfg.start(), length) for length in range(1, max_length + 1))

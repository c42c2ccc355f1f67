"""Productions as an `nltk.PCFG`."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import override

import nltk

from ubpcfg.grammar.export import Production


class PCFG(nltk.PCFG):
    """Computes its left corners on first use. Of NLTK's parsers, only the left-corner one uses them.

    Their number grows with the square of the nonterminals, and for a child's grammar they take over a gigabyte.
    """

    @classmethod
    def from_productions(cls, productions: Iterable[Production]) -> PCFG:
        """Convert productions, of which the first has the start symbol on its left."""
        convert_symbol = cache(lambda symbol: symbol if isinstance(symbol, str) else nltk.Nonterminal(symbol.name))
        rules = [
            nltk.ProbabilisticProduction(convert_symbol(left), tuple(map(convert_symbol, right)), prob=prob)
            for left, right, prob in productions
        ]
        return cls(rules[0].lhs(), rules, calculate_leftcorners=False)

    @override
    def leftcorners(self, cat: nltk.Nonterminal) -> set[nltk.Nonterminal]:
        return self._left_corner_grammar.leftcorners(cat)

    @override
    def leftcorner_parents(self, cat: nltk.Nonterminal) -> set[nltk.Nonterminal]:
        return self._left_corner_grammar.leftcorner_parents(cat)

    @override
    def is_leftcorner(self, cat: nltk.Nonterminal, left: nltk.Nonterminal | str) -> bool:
        return self._left_corner_grammar.is_leftcorner(cat, left)

    @cached_property
    def _left_corner_grammar(self) -> nltk.CFG:
        return nltk.CFG(self.start(), self.productions())

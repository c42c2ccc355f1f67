"""A learned grammar as an NLTK context-free grammar, with one tree for each of the model's derivations.

Whether a rule takes a part depends on the part's phrasal categories and on the identifiers in its meaning, so
nonterminals carry both. `1_2` is the identifier symbol (1, 2), and `0-1_2` is (0) together with (1, 2).

    S          → any lexical item or rule
    W7         → 'cir' 'cle'              a lexical item
    PC5/1_2    → W7 | R2/1_2 | ...        whatever substitutes for PC5 and has these identifiers
    R2/1_2     → PC5/1_2 PC6/1_2          a rule, with the identifiers of its result
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from nltk import CFG, Nonterminal, Production

from staged.core.meanings import Identifiers, Transformation, build_mapping, collect_identifiers
from staged.errors import InputError
from staged.learning.grammar import Grammar
from staged.lexical.items import LexicalItem
from staged.syntax.rules import Category, Rule
from staged.syntax.substitution import Strings

START = Nonterminal("S")

Signature = frozenset[Identifiers]


class ExportedGrammar(NamedTuple):
    """The NLTK grammar, and the lexical item or rule behind each W and R nonterminal."""

    cfg: CFG
    items: dict[Nonterminal, LexicalItem]
    rules: dict[Nonterminal, Rule]


def to_nltk(grammar: Grammar) -> CFG:
    """Export the lexicon and rules. Frames are not included.

    Parameters
    ----------
    grammar
        A learned grammar.

    Returns
    -------
    nltk.CFG
        A grammar of the strings that the paper's comprehension interprets.
    """
    return export_grammar(grammar).cfg


def format_cfg(cfg: CFG) -> str:
    """Text for `nltk.CFG.fromstring`, which has no escapes: a syllable is put in the quotation marks that it lacks."""

    def format_symbol(symbol: Nonterminal | str) -> str:
        if isinstance(symbol, Nonterminal):
            return str(symbol)
        if "'" in symbol and '"' in symbol:
            raise InputError(f"NLTK's text format cannot hold the syllable {symbol}, with both kinds of quotation mark")
        return f'"{symbol}"' if "'" in symbol else f"'{symbol}'"

    return "".join(f"{rule.lhs()} -> {' '.join(map(format_symbol, rule.rhs()))}\n" for rule in cfg.productions())


def export_grammar(grammar: Grammar) -> ExportedGrammar:
    """Build the productions from the lexicon upwards, so that every nonterminal is of use."""
    if not grammar.lexicon:
        raise InputError("the grammar is empty, since the learner has had no training pairs")
    items = {Nonterminal(f"W{number}"): item for number, item in enumerate(grammar.lexicon.values(), start=1)}
    category_symbols = _CategorySymbols(grammar)
    for symbol, item in items.items():
        categories = {category.strings for category in grammar.categories if item.string in category.strings}
        category_symbols.register_part(symbol, categories, collect_identifiers(item.meaning))
    rules, binary = _apply_rules(grammar.rules, category_symbols)
    used = {child for production in binary for child in production.rhs()}
    productions = [Production(START, [symbol]) for symbol in [*rules, *items]] + binary
    productions += [
        Production(category_symbol, [part])
        for category_symbol, parts in category_symbols.parts.items()
        if category_symbol in used
        for part in parts
    ]
    productions += [Production(symbol, item.string.split()) for symbol, item in items.items()]
    return ExportedGrammar(CFG(START, productions), items, rules)


class _CategorySymbols:
    """The PC nonterminals. Child categories with the same substitutes share them, under the name of the first."""

    def __init__(self, grammar: Grammar) -> None:
        self._substitutes = grammar.comprehender.substitutes
        self._names: dict[frozenset[Strings], str] = {}
        for rule in grammar.rules:
            for child in (rule.left, rule.right):
                self._names.setdefault(self._substitutes[child.strings], child.name)
        self._symbols: dict[str, dict[Signature, Nonterminal]] = defaultdict(dict)
        self.parts: dict[Nonterminal, list[Nonterminal]] = defaultdict(list)

    def register_part(self, part: Nonterminal, categories: set[Strings], signature: Signature) -> None:
        """Add `part` to every PC nonterminal for which one of `categories` substitutes."""
        for group, name in self._names.items():
            if not group.isdisjoint(categories):
                self.parts[self._symbols[name].setdefault(signature, _make_symbol(name, signature))].append(part)

    def iterate_children(
        self, child: Category, transformation: Transformation
    ) -> Iterator[tuple[Nonterminal, Signature]]:
        """The nonterminals that can be this child, each with its identifiers once transformed."""
        mapping = build_mapping(transformation)
        for signature, symbol in self._symbols[self._names[self._substitutes[child.strings]]].items():
            if signature <= mapping.keys():
                yield symbol, frozenset(mapping[start] for start in signature)


def _apply_rules(
    rules: list[Rule], category_symbols: _CategorySymbols
) -> tuple[dict[Nonterminal, Rule], list[Production]]:
    """Apply the rules to their possible children until the set of result symbols reaches a fixed point."""
    results: dict[Nonterminal, Rule] = {}
    while True:
        previous_count = len(results)
        productions = []
        for rule in rules:
            lefts = category_symbols.iterate_children(rule.left, rule.left_transformation)
            rights = category_symbols.iterate_children(rule.right, rule.right_transformation)
            for (left, left_ends), (right, right_ends) in product(lefts, rights):
                symbol = _make_symbol(rule.name, left_ends | right_ends)
                productions.append(Production(symbol, [left, right]))
                if symbol not in results:
                    results[symbol] = rule
                    category_symbols.register_part(symbol, {rule.root.strings}, left_ends | right_ends)
        if len(results) == previous_count:
            return results, productions


def _make_symbol(name: str, signature: Signature) -> Nonterminal:
    return Nonterminal(f"{name}/" + "-".join("_".join(map(str, identifiers)) for identifiers in sorted(signature)))

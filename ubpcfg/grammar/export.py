"""A grammar as the productions of a plain PCFG.

Multiplied out, a sign with three slots has K³ rules in each category. So the choice of the child categories gets
nonterminals of its own, which signs share: `S7` is a slot in state 7 of the automaton, and `S7-2` is a span of a
sign, from a slot in that state to the sign's last slot. Each labelled tree has exactly one derivation, so both total
and best-parse probabilities are kept.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ubpcfg.grammar.tables import Contexts

Symbols = tuple[str | None, ...]


class Nonterminal(NamedTuple):
    name: str


class Production(NamedTuple):
    left: Nonterminal
    right: tuple[str | Nonterminal, ...]
    prob: float


def generate_factored_productions(
    rules: Iterable[tuple[int, Symbols, int, float]], contexts: Contexts, names: list[str]
) -> Iterator[Production]:
    """`rules` gives each rule's category, sign, first state and probability, and `names` the categories' names."""
    categories = [Nonterminal(name) for name in names]
    productions: list[Production] = []
    span_nonterminals: dict[tuple[Symbols, int], Nonterminal] = {}
    is_independent = (contexts.next == contexts.next[:, :1]).all(1)

    def expand_symbols(symbols: Symbols, state: int) -> tuple[str | Nonterminal, ...]:
        if None not in symbols:
            return symbols  # type: ignore[return-value]
        slots = [index for index, word in enumerate(symbols) if word is None]
        start = slots[0]
        end = (start if is_independent[state] else slots[-1]) + 1
        after = expand_symbols(symbols[end:], int(contexts.next[state, 0]))
        return (*symbols[:start], define_span(symbols[start:end], state), *after)  # type: ignore[arg-type]

    def define_span(symbols: Symbols, state: int) -> Nonterminal:
        if (symbols, state) not in span_nonterminals:
            suffix = f"-{len(span_nonterminals)}" if len(symbols) > 1 else ""
            name = Nonterminal(f"S{state}{suffix}")
            span_nonterminals[symbols, state] = name
            for child in np.flatnonzero(contexts.prob[state]):
                right = categories[child], *expand_symbols(symbols[1:], int(contexts.next[state, child]))
                productions.append(Production(name, right, float(contexts.prob[state, child])))
        return span_nonterminals[symbols, state]

    for category, symbols, state, prob in rules:
        yield Production(categories[category], expand_symbols(symbols, state), prob)
    yield from productions

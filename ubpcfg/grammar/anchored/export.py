"""An anchored grammar as the productions of a plain PCFG, with a nonterminal for each context of each level.

Multiplied out, every slot would have a rule for every sign. Instead a slot `S7` gives its own signs or `A3`, the
anchors after word 3. That gives its own anchors or a category, which gives an anchor `W5`, which gives its signs.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ubpcfg.grammar.anchored.tables import AnchoredTables, Level
from ubpcfg.grammar.export import Nonterminal, Production
from ubpcfg.model.anchored import ROOT_SLOT
from ubpcfg.model.draw import ROOT
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import Ragged

_Symbol = str | tuple[str, int]  # a word, or a kind of nonterminal and its number


def generate_layered_productions(
    tables: AnchoredTables, inventory: Inventory, by_anchor: Ragged, names: list[str]
) -> Iterator[Production]:
    """Yield the productions that the root can reach. `names` are those of the root and the categories."""
    root = ("S", ROOT_SLOT)
    nonterminals = {root: Nonterminal(names[ROOT])}
    queue = [root]

    def resolve_symbol(symbol: _Symbol) -> str | Nonterminal:
        if isinstance(symbol, str):
            return symbol
        if symbol not in nonterminals:
            kind, number = symbol
            nonterminals[symbol] = Nonterminal(names[number + 1] if kind == "C" else f"{kind}{number}")
            queue.append(symbol)
        return nonterminals[symbol]

    for left in queue:
        for right, prob in _list_rules(tables, inventory, by_anchor, *left):
            if prob > 0:
                yield Production(nonterminals[left], tuple(map(resolve_symbol, right)), float(prob))


def _list_rules(
    tables: AnchoredTables, inventory: Inventory, by_anchor: Ragged, kind: str, number: int
) -> Iterator[tuple[Sequence[_Symbol], float]]:
    def spell_sign(sign: int) -> list[_Symbol]:
        slots = iter(range(*tables.anchors.first_slot[sign : sign + 2]))
        return [("S", next(slots)) if word is None else word for word in inventory.get_symbols(sign)]

    if kind == "S":
        yield from ((spell_sign(sign), prob) for sign, prob in _list_own_items(tables.fillers, number))
        yield [("A", int(tables.anchors.neighbour[number]))], tables.fillers.backoff[number]
    elif kind == "A":
        yield from (([("W", word)], prob) for word, prob in _list_own_items(tables.followers, number))
        mixture = tables.followers.backoff[number] * tables.mixture[number]
        yield from (([("C", category)], prob) for category, prob in enumerate(mixture))
    elif kind == "C":
        yield from (([("W", word)], prob) for word, prob in enumerate(tables.words[:, number]))
    else:
        signs = by_anchor.values[by_anchor.starts[number] : by_anchor.starts[number + 1]]
        yield from ((spell_sign(sign), np.exp(tables.log_frame[sign])) for sign in signs)


def _list_own_items(level: Level, context: int) -> Iterator[tuple[int, float]]:
    rows = slice(*level.starts[context : context + 2])
    return zip(level.items[rows].tolist(), level.own[rows].tolist(), strict=True)

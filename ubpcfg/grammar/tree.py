"""Labelled trees of signs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from ubpcfg.grammar.drawing import render_svg
from ubpcfg.model.draw import EMPTY, ROOT, Draw
from ubpcfg.model.problem import Problem
from ubpcfg.signs.inventory import Inventory, Sentence

if TYPE_CHECKING:
    import nltk


def format_category(category: int) -> str:
    """Return ROOT, C1, C2 and so on. EMPTY stands for all the categories that a draw does not use."""
    return {ROOT: "ROOT", EMPTY: "EMPTY"}.get(category, f"C{category}")


@dataclass(frozen=True, slots=True, repr=False)
class Tree:
    """A sign in a category, with a tree for each of its slots."""

    sign: str  # with `_` for each slot
    sign_index: int  # in the inventory
    category: int
    children: tuple[Tree, ...]
    symbols: tuple[str | None, ...] = field(compare=False)  # the sign's words, with None for each slot

    @property
    def label(self) -> str:
        """The name of the category."""
        return format_category(self.category)

    @property
    def parts(self) -> list[str | Tree]:
        """The sign's words and fillers, from left to right."""
        fillers = iter(self.children)
        return [next(fillers) if word is None else word for word in self.symbols]

    @property
    def words(self) -> Sentence:
        """The words of the whole tree."""
        return tuple(word for part in self.parts for word in ([part] if isinstance(part, str) else part.words))

    @property
    def inserts(self) -> int:
        """The number of filled slots."""
        return sum(1 + child.inserts for child in self.children)

    def iter_nodes(self) -> Iterator[Tree]:
        """Yield this tree and all its subtrees, in preorder."""
        yield self
        for child in self.children:
            yield from child.iter_nodes()

    def bracketed(self, categories: bool = True) -> str:
        """Return `[ROOT i want [C2 it]]`, or without `categories` `i want [it]`."""
        if categories:
            return f"[{self.label} {' '.join(map(str, self.parts))}]"
        return " ".join(part if isinstance(part, str) else f"[{part.bracketed(False)}]" for part in self.parts)

    def to_nltk(self) -> nltk.Tree:
        """Return the same tree as an `nltk.Tree`."""
        import nltk

        parts = [part if isinstance(part, str) else part.to_nltk() for part in self.parts]
        return nltk.Tree(self.label, parts)

    def __repr__(self) -> str:
        return self.bracketed()

    def _repr_svg_(self) -> str:
        return render_svg(self)


def read_trees(inventory: Inventory, signs: Iterable[int], categories: Iterable[int]) -> list[Tree]:
    """Return the trees whose nodes are listed in preorder, one tree after another. EMPTY signs are skipped."""
    nodes = (node for node in zip(signs, categories, strict=True) if node[0] != EMPTY)
    describe_sign = cache(lambda sign: (inventory.text(sign), inventory.get_symbols(sign)))

    def read_subtree(sign: int, category: int) -> Tree:
        text, symbols = describe_sign(sign)
        children = [read_subtree(*next(nodes)) for word in symbols if word is None]
        return Tree(text, sign, category, tuple(children), symbols)

    return [read_subtree(*root) for root in nodes]


def read_training_trees(problem: Problem, draw: Draw) -> list[Tree]:
    """Return the draw's tree for each of `problem.sentences`, in their order."""
    trees = read_trees(problem.inventory, draw.sign.tolist(), draw.category.tolist())
    return [trees[token] for token in problem.order.argsort().tolist()]

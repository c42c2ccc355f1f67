"""Trees without category labels, which mean the same in every draw."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ubpcfg.grammar import Tree
from ubpcfg.grammar.drawing import render_svg

if TYPE_CHECKING:
    import nltk
    from matplotlib.axes import Axes


@dataclass(frozen=True, slots=True, repr=False)
class Analysis:
    """A sign with an analysis for each of its slots."""

    sign: str
    parts: tuple[str | Analysis, ...]  # its words and fillers, from left to right
    label = "X"  # of every slot, as in the paper

    @classmethod
    def from_tree(cls, tree: Tree) -> Analysis:
        return cls(tree.sign, tuple(part if isinstance(part, str) else cls.from_tree(part) for part in tree.parts))

    @property
    def children(self) -> list[Analysis]:
        return [part for part in self.parts if not isinstance(part, str)]

    @property
    def inserts(self) -> int:
        return sum(1 + child.inserts for child in self.children)

    def list_signs(self) -> list[str]:
        """The signs of all nodes, in preorder."""
        return [self.sign, *(sign for child in self.children for sign in child.list_signs())]

    def to_nltk(self, label: str = "ROOT") -> nltk.Tree:
        """Slots are labelled X, as in the paper."""
        import nltk

        return nltk.Tree(label, [part if isinstance(part, str) else part.to_nltk(part.label) for part in self.parts])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the tree on `ax` or a new figure, and return the axes."""
        from ubpcfg.exploration.plots import plot_tree

        return plot_tree(self, ax)

    def format_outline(self) -> list[str]:
        """Lines of text, with each filler below its frame."""
        lines = [self.sign]
        for position, child in enumerate(self.children, start=1):
            first, *rest = child.format_outline()
            is_last = position == len(self.children)
            branch = "└─ " if is_last else "├─ "
            indent = "   " if is_last else "│  "
            lines += [branch + first, *(indent + line for line in rest)]
        return lines

    def __repr__(self) -> str:
        return " ".join(part if isinstance(part, str) else f"[{part}]" for part in self.parts)

    def _repr_svg_(self) -> str:
        return render_svg(self)

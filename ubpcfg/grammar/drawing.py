"""The layout of a tree in a picture like the paper's Figure 1."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple, Protocol

_ROOT_LABEL = "UTTERANCE"
_ROOT_HALF_WIDTH = 6  # in letters: half of _ROOT_LABEL, with a margin
_WORD_MARGIN = 1  # in letters, on each side

# In the pixels of an SVG.
_LETTER_WIDTH = 8.5
_ROW_HEIGHT = 44
_TEXT_HEIGHT = 24
_BASELINE = 16  # from the top of a row
_GAP_BELOW_TEXT = 5  # from a baseline to the start of a branch
_GAP_ABOVE_TEXT = 14  # from the end of a branch to the next baseline


class Drawable(Protocol):
    """A draw's `Tree`, or an `Analysis`, which has no categories."""

    @property
    def label(self) -> str: ...
    @property
    def parts(self) -> Sequence[str | Drawable]: ...


class Label(NamedTuple):
    text: str
    x: float  # in letters
    depth: int
    is_word: bool
    parent_x: float | None


def compute_layout(tree: Drawable) -> tuple[list[Label], float]:
    """Return the labels, and the width in letters. A sign's words and slots are in one row, under the parent's slot."""
    labels: list[Label] = []

    def position_part(part: str | Drawable, left: float, depth: int) -> tuple[Label, float]:
        """Add the labels below `part`, and return its own label and its right edge."""
        if isinstance(part, str):
            centre = left + _WORD_MARGIN + len(part) / 2
            return Label(part, centre, depth, True, None), left + len(part) + 2 * _WORD_MARGIN
        row = []
        for child in part.parts:
            label, left = position_part(child, left, depth + 1)
            row.append(label)
        centre = (row[0].x + row[-1].x) / 2
        labels.extend(label._replace(parent_x=centre) for label in row)
        return Label(_ROOT_LABEL if depth == 0 else part.label, centre, depth, False, None), left

    root, width = position_part(tree, 0, 0)
    shift = max(0, _ROOT_HALF_WIDTH - root.x)
    shifted_labels = [
        label._replace(x=label.x + shift, parent_x=None if label.parent_x is None else label.parent_x + shift)
        for label in [root, *labels]
    ]
    return shifted_labels, max(width, root.x + _ROOT_HALF_WIDTH) + shift


def render_svg(tree: Drawable) -> str:
    """Return a picture of the tree as an SVG element."""
    labels, width = compute_layout(tree)
    height = _ROW_HEIGHT * max(label.depth for label in labels) + _TEXT_HEIGHT
    elements = "".join(_generate_elements(labels))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * _LETTER_WIDTH:.0f}" height="{height}" '
        f'fill="currentColor" font-family="sans-serif" font-size="14" text-anchor="middle">{elements}</svg>'
    )


def _generate_elements(labels: list[Label]) -> Iterator[str]:
    for label in labels:
        x = label.x * _LETTER_WIDTH
        y = label.depth * _ROW_HEIGHT + _BASELINE
        style = 'font-style="italic"' if label.is_word else 'font-weight="bold"'
        yield f'<text x="{x:.0f}" y="{y}" {style}>{escape(label.text)}</text>'
        if label.parent_x is not None:
            start = f"{label.parent_x * _LETTER_WIDTH:.0f} {y - _ROW_HEIGHT + _GAP_BELOW_TEXT}"
            yield f'<path d="M{start}L{x:.0f} {y - _GAP_ABOVE_TEXT}" stroke="gray"/>'

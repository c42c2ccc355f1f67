"""Plots. Each function draws on the axes that it is given, or on a new figure, and returns them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ubpcfg.errors import InputError
from ubpcfg.grammar.drawing import Drawable, compute_layout

if TYPE_CHECKING:
    from ubpcfg.storage.verdict import Verdict

_LETTER_INCHES = 0.1
_ROW_INCHES = 0.5
_LABEL_MARGIN = 0.22  # rows between a label's centre and the end of its branch
_DEFAULT_TREE_COUNT = 3
_LITERAL = {"parse_math": False}  # a word with two dollar signs is no formula


def plot_tree(tree: Drawable, ax: Axes | None = None) -> Axes:
    """Draw an analysis, or a draw's tree with its categories.

    Parameters
    ----------
    tree
        One of `run.parse(...)` or of `run.trees()`.
    ax
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    labels, width = compute_layout(tree)
    depth = max(label.depth for label in labels)
    ax = ax or _create_axes(width * _LETTER_INCHES + 0.2, (depth + 1) * _ROW_INCHES)
    for label in labels:
        style = {"style": "italic"} if label.is_word else {"weight": "bold", "color": "C0"}
        ax.text(label.x, label.depth, label.text, ha="center", va="center", size=11, **style, **_LITERAL)  # type: ignore[arg-type]
        if label.parent_x is not None:
            depths = [label.depth - 1 + _LABEL_MARGIN, label.depth - _LABEL_MARGIN]
            ax.plot([label.parent_x, label.x], depths, color="gray", linewidth=1)
    ax.set(xlim=(0, width), ylim=(depth + 0.3, -0.3))
    ax.set_axis_off()
    return ax


def plot_trees(
    trees: Sequence[Drawable], probabilities: Sequence[float], verdict: Verdict, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    labels, widths = zip(*map(compute_layout, trees[: _DEFAULT_TREE_COUNT if axes is None else len(axes)]), strict=True)
    depth = max(label.depth for tree in labels for label in tree)
    if axes is None:
        size = (sum(widths) * _LETTER_INCHES + 0.4 * len(widths), (depth + 1.6) * _ROW_INCHES)
        _, grid = plt.subplots(1, len(widths), figsize=size, width_ratios=widths, squeeze=False, layout="constrained")
        axes = grid[0]
    for ax, tree, probability in zip(axes, trees, probabilities, strict=False):
        plot_tree(tree, ax).set_ylim(depth + 0.3, -0.3)
        _set_title(ax, f"probability {probability:.3f}", verdict)
    return list(axes)


def plot_coassignment(
    together: np.ndarray, signs: list[str], groups: np.ndarray, verdict: Verdict, ax: Axes | None = None
) -> Axes:
    side = 2 + 0.115 * min(len(signs), 100)
    ax = ax or _create_axes(side + 1, side)
    image = ax.imshow(together, vmin=0, vmax=1, cmap="Blues", interpolation="nearest")
    ax.set_xticks(range(len(signs)), signs, rotation=90, size=7.5, **_LITERAL)
    ax.set_yticks(range(len(signs)), signs, size=7.5, **_LITERAL)
    for edge in np.flatnonzero(np.diff(groups)) + 0.5:
        ax.axhline(edge, color="C1", linewidth=0.8)
        ax.axvline(edge, color="C1", linewidth=0.8)
    ax.figure.colorbar(image, ax=ax, shrink=0.6, label="probability of the same category")
    _set_title(ax, "Signs that fill slots", verdict)
    return ax


def plot_timeline(table: pd.DataFrame, sign: str, verdict: Verdict, ax: Axes | None = None) -> Axes:
    """Uses per 1,000 utterances in each transcript, with 95% intervals. Call it again on the axes to add a sign."""
    table = table.dropna(subset="months")
    if table.empty:
        raise InputError("the transcripts have no ages to plot")
    ax = ax or _create_axes(7, 3.2)
    low, high = (1000 * table[f"uses_{end}"] / table["utterances"] for end in ("low", "high"))
    label = " " + sign.replace("$", r"\$")  # a legend would leave out a label that starts with _
    (line,) = ax.plot(table["months"], table["per_1000"], marker="o", markersize=4, label=label)
    ax.fill_between(table["months"], low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set(xlabel="age in months", ylabel="uses per 1,000 utterances")
    ax.legend(frameon=False)
    _set_title(ax, "", verdict)
    return ax


def _set_title(ax: Axes, text: str, verdict: Verdict) -> None:
    ax.set_title(text if verdict.converged else f"{text}\n(run not converged)".strip(), size="medium")


def _create_axes(width: float, height: float) -> Axes:
    return plt.subplots(figsize=(width, height), layout="constrained")[1]

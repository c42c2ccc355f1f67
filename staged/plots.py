"""Figures."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import CSS4_COLORS
from matplotlib.ticker import MaxNLocator

from staged.core.pairs import FeatureTuple, make_event
from staged.errors import InputError

if TYPE_CHECKING:
    from staged.experiments import Replication

_LEXICAL_COLOUR = "#0072b2"
_FORMULAIC_COLOUR = "#d55e00"
_MARKERS: dict[str, Any] = {
    "circle": "o",
    "cross": "P",
    "diamond": "d",
    "pentagon": "p",
    "square": "s",
    "triangle": "^",
    "hexagon": "h",
    "star": "*",
    "heart": "$♥$",
    "rectangle": [(-2, -1), (2, -1), (2, 1), (-2, 1), (-2, -1)],
    "oval": [(3 * math.cos(step * math.pi / 20), 2 * math.sin(step * math.pi / 20)) for step in range(41)],
    "trapezium": [(-2, -1), (2, -1), (1, 1), (-1, 1), (-2, -1)],
}


def developmental_shift(replication: Replication, ax: Axes | None = None, epochs: int = 30) -> Axes:
    """Draw the paper's Figure 2: correct interpretations in the first epochs, with the onsets of the mean curves.

    Parameters
    ----------
    replication
        The result of `experiments.replicate`.
    ax
        The axes to draw on; by default new ones.
    epochs
        The last epoch shown.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = _draw_curves(replication, "non_formulaic", "formulaic", epochs, ax)
    for onset, colour in zip(
        replication.onsets()["mean_curve"].fillna(0), (_LEXICAL_COLOUR, _FORMULAIC_COLOUR), strict=True
    ):
        if 0 < onset <= epochs:
            ax.axvline(onset, color=colour, linestyle=":", ymax=0.62)
            ax.text(onset, 0.63, f"onset: {onset}", color=colour, ha="center", transform=ax.get_xaxis_transform())
    ax.set(title="Developmental shift", ylabel="Correct interpretations")
    return ax


def expressivity(replication: Replication, ax: Axes | None = None) -> Axes:
    """Draw the paper's Figure 3: words correct by lexical item, and phrases correct by rule.

    Parameters
    ----------
    replication
        The result of `experiments.replicate`.
    ax
        The axes to draw on; by default new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = _draw_curves(replication, "words_percent", "formulaic_percent", replication.scores["epoch"].max(), ax)
    ax.set(title="Model expressivity", ylabel="Correct words or phrases (%)", ylim=(0, 102))
    return ax


def scene(event: str | Iterable[FeatureTuple], description: str = "", ax: Axes | None = None) -> Axes:
    """Draw objects 1 and 2. An unknown colour is drawn gray, and an unknown shape as an octagon.

    Parameters
    ----------
    event
        Feature tuples, or text such as `red:1 circle:1`.
    description
        The title.
    ax
        The axes to draw on; by default new ones.

    Returns
    -------
    matplotlib.axes.Axes
    """
    tuples = sorted(make_event(event))
    if any(identifier > 2 for _, identifier in tuples):
        raise InputError("only objects 1 and 2, and their relation 0, can be drawn")
    relation, *objects = ([value for value, owner in tuples if owner == identifier] for identifier in range(3))
    x = ("right" in relation) - ("left" in relation)
    y = ("above" in relation) - ("below" in relation)
    x = 1 if x == y == 0 else x
    ax = ax or plt.subplots(figsize=(4.5, 4), layout="constrained")[1]
    for identifier, (values, side) in enumerate(zip(objects, (-0.5, 0.5), strict=True), start=1):
        if values:
            _draw_object(ax, values, identifier, side * x, side * y)
    ax.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1), aspect="equal", xticks=[], yticks=[], facecolor="#f2f2f2")
    ax.set_title(description, fontsize=9, wrap=True, parse_math=False)
    ax.set_xlabel(", ".join(relation), parse_math=False)
    return ax


def _draw_object(ax: Axes, values: list[str], identifier: int, x: float, y: float) -> None:
    colour = next((value for value in values if value in CSS4_COLORS), "lightgray")
    marker = next((_MARKERS[value] for value in values if value in _MARKERS), "8")
    ax.plot(x, y, marker=marker, markersize=42, color=colour, markeredgecolor="black")
    ax.text(x, y - 0.42, f"{identifier}: {', '.join(values)}", ha="center", fontsize=9, parse_math=False)


def _draw_curves(replication: Replication, lexical: str, formulaic: str, epochs: int, ax: Axes | None) -> Axes:
    ax = ax or plt.subplots(figsize=(6.4, 4.2), layout="constrained")[1]
    curves = replication.compute_curves()
    curves = curves[curves["epoch"] <= epochs]
    lines = (
        (lexical, "Non-formulaic (lexical item)", _LEXICAL_COLOUR),
        (formulaic, "Formulaic (by rule)", _FORMULAIC_COLOUR),
    )
    for measure, label, colour in lines:
        ax.plot(curves["epoch"], curves[measure], color=colour, label=label)
        ax.fill_between(
            curves["epoch"], curves[f"{measure}_low"], curves[f"{measure}_high"], color=colour, alpha=0.18, lw=0
        )
    title = f"Mean and middle 80% of {replication.scores['set'].nunique()} sets"
    ax.legend(title=title, loc="best", frameon=False, alignment="left", fontsize=9, title_fontsize=9)
    ax.set(xlabel="Training pairs (epochs)", xlim=(0, curves["epoch"].max()), ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    return ax

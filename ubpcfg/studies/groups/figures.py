"""Each group's trajectories: the children's cells and growth line, against the caregivers' band."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from ubpcfg.presentation import formats, style
from ubpcfg.presentation.formats import DAGGER, SHARES, mark_unconverged

LABELS = formats.LABELS | {"mlu": "Words per utterance (MLU)"}
FIGURE_PREFIX = "group-"
PREDICTOR_NAMES = {"age_months": "age", "child_mlu": "mlu"}

# In rows of three. `inserts` follows MLU, and `coverage` the share of utterances with only known words.
_PANELS = ("category_gain", "order_gain", "overlap", "inserts", "mlu", "signs", "coverage", "ceiling", "perplexity")
_COLUMN_COUNT = 3
_LEGEND_COLUMNS = 6
_MAX_NAMED_CHILDREN = 24  # a longer legend would crowd out the panels
_BAND_STYLE: dict[str, Any] = {"color": style.GREY, "alpha": 0.25, "linewidth": 0}


def get_figure_name(group: str, predictor: str) -> str:
    return f"{FIGURE_PREFIX}{group}-{PREDICTOR_NAMES[predictor]}"


def draw_group_figures(tables: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, Figure]]:
    """Call this inside `style.use_style()`."""
    if "cell_measures" not in tables:
        return
    lines = tables.get("trajectories", pd.DataFrame(columns=["group", "predictor", "measure", "speaker", "is_child"]))
    for group, cells in tables["cell_measures"].groupby("group", sort=False):
        for predictor in PREDICTOR_NAMES:
            if cells[predictor].notna().any():
                group_lines = lines[(lines["group"] == group) & (lines["predictor"] == predictor)]
                yield get_figure_name(str(group), predictor), draw_trajectories(cells, group_lines, predictor)


def draw_trajectories(cells: pd.DataFrame, lines: pd.DataFrame, predictor: str) -> Figure:
    """Draw a panel for each measure of one group, from its rows of `cell_measures` and `trajectories`."""
    children = list(cells.loc[cells["is_child"], "child"].unique())
    handles = _build_legend_handles(cells, children, has_lines=not lines.empty)
    row_count = math.ceil(len(_PANELS) / _COLUMN_COUNT)
    figure = style.create_figure(0.3 + 2.1 * row_count + 0.18 * math.ceil(len(handles) / _LEGEND_COLUMNS))
    for index, measure in enumerate(_PANELS, start=1):
        rows = cells[cells["measure"] == measure]
        if rows.empty:
            continue
        ax = figure.add_subplot(row_count, _COLUMN_COUNT, index)
        measure_lines = lines[lines["measure"] == measure]
        _draw_panel(ax, rows, measure_lines, children, predictor)
        converged = rows["converged"].all() and all(measure_lines.get("converged", ()))
        ax.set_title(mark_unconverged(LABELS[measure], converged))
        if measure in SHARES:
            ax.yaxis.set_major_formatter(PercentFormatter(1))
        if predictor == "age_months":
            style.format_age_axis(ax)
        if index > len(_PANELS) - _COLUMN_COUNT:
            ax.set_xlabel("Child's age" if predictor == "age_months" else "Child's MLU")
    figure.legend(handles=handles, loc="outside upper center", ncols=_LEGEND_COLUMNS, columnspacing=1.2)
    style.note_unconverged(figure, [*cells["converged"], *lines.get("converged", ())])
    return figure


def _draw_panel(ax: Axes, cells: pd.DataFrame, lines: pd.DataFrame, children: list[str], predictor: str) -> None:
    for (_, is_child), line in lines.groupby(["speaker", "is_child"]):
        if is_child:
            ax.plot(line["x"], line["mean"], color="black", linewidth=2, zorder=4)
            ax.plot(line["x"], line[["low", "high"]], color="black", linewidth=0.7, linestyle="--", zorder=4)
        else:
            ax.fill_between(line["x"], line["band_low"], line["band_high"], **_BAND_STYLE)
    _draw_points(ax, cells[~cells["is_child"]], predictor, style.GREY, ".")
    for index, child in enumerate(children):
        rows = cells[cells["is_child"] & (cells["child"] == child)].sort_values(predictor)
        series_style = style.choose_series_style(index)
        ax.plot(rows[predictor], rows["mean"], color=series_style["color"], linewidth=0.8)
        ax.vlines(rows[predictor], rows["low"], rows["high"], color=series_style["color"], linewidth=0.5, alpha=0.5)
        _draw_points(ax, rows, predictor, series_style["color"], series_style["marker"])


def _draw_points(ax: Axes, cells: pd.DataFrame, predictor: str, color: str, marker: str) -> None:
    """The marker of a cell that has not converged is hollow."""
    face_colors = [color if converged else "white" for converged in cells["converged"]]
    ax.scatter(
        cells[predictor], cells["mean"], 14, face_colors, marker=marker, edgecolors=color, linewidths=0.7, zorder=3
    )


def _build_legend_handles(cells: pd.DataFrame, children: list[str], has_lines: bool) -> list[Line2D | Patch]:
    handles: list[Line2D | Patch] = []
    if len(children) <= _MAX_NAMED_CHILDREN:
        handles += [Line2D([], [], label=child, **style.choose_series_style(i)) for i, child in enumerate(children)]
    if has_lines:
        handles.append(Line2D([], [], color="black", linewidth=2, label="All children"))
    if speakers := list(cells.loc[~cells["is_child"], "speaker"].unique()):
        handles.append(Patch(label=", ".join(speakers), **_BAND_STYLE))
    if not cells["converged"].all():
        handles.append(Line2D([], [], color="black", marker="o", markerfacecolor="white", linestyle="", label=DAGGER))
    return handles

"""The plots of comparisons. The thick bar is one standard error, and the thin one two."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ubpcfg.presentation.formats import mark_unconverged
from ubpcfg.presentation.style import BLUE, GREY

_LINE_WIDTHS = {2: 1, 1: 3}  # in points, by the number of standard errors that the bar spans


def plot_ranking(table: pd.DataFrame, ax: Axes) -> Axes:
    """Draw `Comparison.table` on `ax`."""
    labels = [f"{mark_unconverged(row.model, row.converged)} ({row.perplexity:,.1f})" for row in table.itertuples()]
    _plot_differences(table["difference"], table["se"], labels, ax)
    ax.set(xlabel="Log probability less the best model's", ylabel="Model (perplexity)")
    return ax


def plot_order_ranking(table: pd.DataFrame, ax: Axes) -> Axes:
    """Draw `OrderComparison.table` on `ax`."""
    labels = [f"{mark_unconverged(row.model, row.converged)} ({row.accuracy:.1%})" for row in table.itertuples()]
    _plot_differences(100 * table["difference"], 100 * table["difference_se"], labels, ax)
    ax.set(xlabel="Word-order accuracy less the best model's, in points", ylabel="Model (accuracy)")
    return ax


def _plot_differences(differences: pd.Series, errors: pd.Series, labels: list[str], ax: Axes) -> None:
    positions = np.arange(len(labels))
    ax.axvline(0, color=GREY, linestyle="--", linewidth=0.8)
    for multiple, width in _LINE_WIDTHS.items():
        ax.hlines(positions, differences - multiple * errors, differences + multiple * errors, BLUE, linewidth=width)
    ax.plot(differences, positions, "o", color=BLUE, markerfacecolor="white", markersize=5)
    ax.set_yticks(positions, labels, parse_math=False)
    ax.set_ylim(len(labels) - 0.5, -0.5)

"""The plot that a run's page and a study share."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ubpcfg.presentation.style import BLACK

_MIN_LABELLED_SHARE = 0.03  # a narrower bar cannot hold its label


def plot_outcomes(shares: pd.DataFrame, ax: Axes) -> Axes:
    """The paper's Figure 4, from a row for each grammar and the columns of `outcomes`."""
    colours = [*colormaps["viridis"](np.linspace(0.98, 0.2, shares.shape[1] - 2)), (0.7, 0.7, 0.7), (0.1, 0.1, 0.1)]
    positions = np.arange(len(shares))
    start = np.zeros(len(shares))
    for (name, values), colour in zip(shares.items(), colours, strict=True):
        bars = ax.barh(positions, values, 0.7, start, color=colour, edgecolor="white", linewidth=0.5, label=name)
        texts = [f"{100 * value:.0f}" if value >= _MIN_LABELLED_SHARE else "" for value in values]
        ax.bar_label(bars, texts, label_type="center", fontsize="small", color=BLACK if colour[1] > 0.6 else "white")
        start += values.to_numpy()
    ax.set_yticks(positions, shares.index)
    ax.set(xlim=(0, 1), ylim=(len(shares) - 0.5, -0.5), xlabel="Test utterances")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.figure.legend(loc="outside upper center", ncols=4, columnspacing=1.2, handlelength=1.2)
    return ax

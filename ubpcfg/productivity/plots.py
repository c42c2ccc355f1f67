"""A gain over age."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

_DODGE = 0.012  # of the axis, between speakers, so that their intervals do not hide each other


def plot_gain(table: pd.DataFrame, gain: str, label: str, ax: Axes | None = None) -> Axes:
    """Plot the columns of `gain` from `Productivity.to_frame`. Samples without ages stand side by side."""
    ax = ax or plt.subplots(figsize=(6.5, 3.6), layout="constrained")[1]
    table = table.dropna(subset=gain)
    is_by_age = table["months"].notna().all() and table["age"].nunique() > 1
    table = table.assign(position=table["months"] if is_by_age else np.arange(len(table)))
    dodge = _DODGE * np.ptp(table["position"]) if is_by_age else 0
    for index, (speaker, rows) in enumerate(table.groupby("speaker", sort=False)):
        rows = rows.sort_values("position")
        positions = rows["position"] + index * dodge
        errors = [rows[gain] - rows[f"{gain}_low"], rows[f"{gain}_high"] - rows[gain]]
        name = " " + str(speaker).replace("$", r"\$")  # a legend omits a label that starts with an underscore
        color = f"C{index}"
        ax.errorbar(positions, rows[gain], errors, color=color, marker="o", markersize=4, capsize=2, label=name)
        ax.plot(positions, rows[f"{gain}_null"], color=color, marker="x", linestyle=":", label=f"{name}, shuffled")
    ax.axhline(0, color="gray", linewidth=0.6, zorder=0)
    ax.set_ylabel(f"{label}, bits per word")
    if is_by_age:
        ax.set_xlabel("Age in months")
    else:
        ax.set_xticks(table["position"], table["speaker"], parse_math=False)
        ax.set_xlim(-0.5, len(table) - 0.5)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax

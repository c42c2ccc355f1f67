"""Trace and rank plots. Each function draws on the axes that it is given, or on a new figure, and returns them."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.stats import rankdata

from ubpcfg.storage.verdict import Verdict

_TITLE_INCHES = 0.6
_ROW_INCHES = 1.7
_LABEL_INCHES = 0.55  # of a row, below its axes
_RANK_BIN_COUNT = 20
_MAX_BAR_HEIGHT = 0.9  # of the distance between two chains' histograms


def plot_trace(values: np.ndarray, sweeps: np.ndarray, name: str, ax: Axes | None = None) -> Axes:
    """Draw a line for each chain. Chains that agree cover the same band, and none drifts."""
    ax = ax or _create_axes()
    for chain, trace in enumerate(values):
        ax.plot(sweeps, trace, color=f"C{chain}", linewidth=0.7, alpha=0.75, label=f"chain {chain}")
    if values.dtype.kind == "i":
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.ticklabel_format(useOffset=False)
    ax.set(xlabel="sweeps after the warm-up", ylabel=name)
    return ax


def plot_rank(values: np.ndarray, name: str, ax: Axes | None = None) -> Axes:
    """Draw a histogram of each chain's draws' ranks among all draws. Chains that agree follow the dashed lines."""
    ax = ax or _create_axes()
    shares = compute_rank_shares(values, _RANK_BIN_COUNT)
    scale = _MAX_BAR_HEIGHT / max(shares.max(), 2 / _RANK_BIN_COUNT)
    edges = np.linspace(0, 1, _RANK_BIN_COUNT + 1)
    for chain, share in enumerate(shares):
        ax.stairs(chain + scale * share, edges, baseline=chain, fill=True, color=f"C{chain}", alpha=0.75)
        ax.axhline(chain + scale / _RANK_BIN_COUNT, color="black", linestyle="--", linewidth=0.6)
    ax.set(xlabel=f"rank of {name}", ylabel="chain", xlim=(0, 1), ylim=(0, len(shares)))
    ax.set_yticks(np.arange(len(shares)) + 0.4, map(str, range(len(shares))))
    return ax


def compute_rank_shares(values: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the share of each chain's draws in each bin of ranks.

    Tied draws are spread evenly over the ranks that they share. Otherwise a count with few values would show spikes
    however well its chains agreed. Draws without a value rank last.
    """
    filled = np.where(np.isnan(values), np.inf, values)
    low, high = (rankdata(filled, method).reshape(*values.shape, 1) for method in ("min", "max"))
    below = np.clip((np.linspace(0, values.size, bin_count + 1) - low + 1) / (high - low + 1), 0, 1)
    return np.diff(below.mean(1))


def plot_quantities(
    quantities: Mapping[str, np.ndarray], sweeps: np.ndarray, verdict: Verdict, figure: Figure | None = None
) -> np.ndarray:
    """Draw a row for each quantity, with its trace plot and its rank plot."""
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure()
    height = _TITLE_INCHES + _ROW_INCHES * len(quantities)
    figure.set_size_inches(11, height)
    figure.set_layout_engine("none")  # a layout engine would draw all the axes once more
    margins = {"left": 0.09, "right": 0.985, "top": 1 - _TITLE_INCHES / height, "bottom": _LABEL_INCHES / height}
    spacing = {"wspace": 0.12, "hspace": _LABEL_INCHES / (_ROW_INCHES - _LABEL_INCHES)}
    axes = figure.subplots(len(quantities), 2, squeeze=False, width_ratios=(2, 1), gridspec_kw=margins | spacing)
    for (trace, rank), (name, values) in zip(axes, quantities.items(), strict=True):
        plot_trace(values, sweeps, name, trace)
        plot_rank(values, name, rank)
    figure.suptitle(fill(str(verdict), 120), fontsize="medium", y=1 - 0.08 / height)
    return axes


def _create_axes() -> Axes:
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(7, 3), layout="constrained")[1]

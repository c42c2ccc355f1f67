"""A study's figures, each drawn from one of its tables. A dagger marks what has not converged."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from ubpcfg.comparison.plots import plot_order_ranking, plot_ranking
from ubpcfg.presentation import style
from ubpcfg.presentation.formats import DAGGER, LABELS, SHARES, format_number, mark_unconverged
from ubpcfg.reporting.plots import plot_outcomes
from ubpcfg.studies.tables import ABSTRACT_ALL, ABSTRACT_SAME, RATIO, USAGE_BASED

MODELS = {
    USAGE_BASED: "UB-PCFG",
    ABSTRACT_ALL: "Abstract, all it parses",
    ABSTRACT_SAME: "Abstract, same utterances",
}
_CONTROLS = ("ceiling", "coverage", "scrambled", "reversed", "repeats")
_PANELS = {
    "Test utterances": ("ceiling", "coverage", "repeats"),
    "Coverage by word order": ("in_order", "scrambled", "reversed"),
    "Predictive perplexity": ("predictive_perplexity", "ngram_perplexity"),
    "Per utterance": ("test_inserts", "mlu"),
    "Signs": ("signs",),
    "Categories": ("categories",),
}
_AXIS_CHARACTERS = 80  # that fit along an axis of nearly the full width
_HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx")
_DAGGER_BOX = {"facecolor": "white", "linewidth": 0, "pad": 1}
_LINE_LABELS = LABELS | {"predictive_perplexity": "UB-PCFG", "ngram_perplexity": "n-gram"}
_LINE_LABELS |= {"test_inserts": "Inserts, if parsed", "mlu": "Training words (MLU)"}


def draw_inserts(table: pd.DataFrame) -> Figure:
    names = _label_grammars(table)
    figure = style.create_figure(1.2 + 0.33 * names.nunique())
    shares = table.pivot_table("share", names, "outcome", sort=False)
    plot_outcomes(shares, figure.subplots())
    return figure


def draw_perplexity(table: pd.DataFrame) -> Figure:
    table = table[table["model"] != RATIO]
    groups = _label_grammars(table.assign(converged=True), "\n")
    return _draw_bars(table, groups, table["model"].map(MODELS), "Perplexity per word")


def draw_experiment2(table: pd.DataFrame) -> Figure:
    """A heat map for each variant, with grammars in columns as in the paper's Table 2."""
    size = table["sample"].nunique()
    variants = table.groupby("variant", sort=False)
    font_size = "medium" if size <= 8 else "x-small"
    figure = style.create_figure(len(variants) * (1.2 + 0.45 * size))
    for ax, (variant, rows) in zip(figure.subplots(len(variants), squeeze=False).flat, variants, strict=True):
        covered, perplexities = (rows[rows["measure"] == name] for name in ("coverage", "perplexity"))
        shares, values = (part["mean"].to_numpy().reshape(size, size).T for part in (covered, perplexities))
        image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            text = "-" if np.isnan(share) else f"{share:.0%}\n({format_number(values[row, column], 'signs')})"
            ax.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                color="white" if share > 0.6 else style.BLACK,
                size=font_size,
            )
        grammars = covered.drop_duplicates("sample")
        labels = map(mark_unconverged, grammars["sample"], grammars["converged"], strict=True)
        _label_x_ticks(ax, list(labels))
        ax.set_yticks(range(size), grammars["sample"])
        ax.set(title=f"Coverage (perplexity) of the variant {variant}", xlabel="Grammar", ylabel="Test set")
        figure.colorbar(image, ax=ax, format=PercentFormatter(1), label="Coverage")
    return figure


def draw_experiment3(table: pd.DataFrame) -> Figure:
    rows, ceilings = (table[table["measure"] == name] for name in ("coverage", "ceiling"))
    return _draw_bars(rows, rows["sample"], rows["condition"].str.upper().replace("NONE", "None"), "Coverage", ceilings)


def draw_controls(table: pd.DataFrame) -> Figure:
    rows = pd.concat([table[table["measure"] == name] for name in _CONTROLS])
    rows = rows.assign(converged=rows["converged"] | rows["measure"].isin(["ceiling", "repeats"]))
    groups = _label_grammars(rows.assign(converged=True), "\n")
    rows = rows.assign(low=rows["wide_low"], high=rows["wide_high"])
    return _draw_bars(rows, groups, rows["measure"].map(LABELS), "Test utterances")


def draw_ranking(table: pd.DataFrame) -> Figure:
    return _draw_rankings(table, plot_ranking, "Log probability less the best")


def draw_order(table: pd.DataFrame) -> Figure:
    return _draw_rankings(table, plot_order_ranking, "Points less the best")


def _draw_rankings(table: pd.DataFrame, plot: Callable[[pd.DataFrame, Axes], Axes], x_label: str) -> Figure:
    samples = table.groupby("sample", sort=False)
    row_count = math.ceil(len(samples) / 2)
    figure = style.create_figure(0.3 + row_count * (0.9 + 0.25 * samples.size().max()))
    for index, (sample, rows) in enumerate(samples, start=1):
        ax = plot(rows, figure.add_subplot(row_count, min(len(samples), 2), index))
        ax.set(title=sample, ylabel="", xlabel=x_label)
    return figure


def draw_grid(table: pd.DataFrame) -> Figure:
    conditions = table["condition"].unique()
    samples = table["sample"].unique()
    figure = style.create_figure(1.2 + len(conditions) * max(0.3, 0.12 * len(samples)))
    for ax, measure in zip(figure.subplots(1, 2, sharey=True), ("coverage", "predictive_perplexity"), strict=True):
        for index, sample in enumerate(samples):
            rows = table[(table["measure"] == measure) & (table["sample"] == sample)]
            positions = pd.Index(conditions).get_indexer(rows["condition"]) + 0.6 * ((index + 0.5) / len(samples) - 0.5)
            series_style = style.choose_series_style(index)
            ax.hlines(positions, rows["wide_low"], rows["wide_high"], color=series_style["color"], linewidth=0.8)
            label = mark_unconverged(sample, rows["converged"].all()) if measure == "coverage" else None
            ax.plot(rows["mean"], positions, linestyle="none", label=label, **series_style)
        ax.set_yticks(range(len(conditions)), conditions)
        ax.set(xlabel=LABELS[measure], ylim=(len(conditions) - 0.5, -0.5))
        if measure in SHARES:
            ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def draw_development(table: pd.DataFrame) -> Figure:
    """Six panels for each series."""
    series = table.groupby("sample", sort=False)
    figure = style.create_figure(4.6 * len(series))
    for axes, (name, rows) in zip(figure.subplots(2 * len(series), 3).reshape(-1, 6), series, strict=True):
        for ax, (title, measures) in zip(axes, _PANELS.items(), strict=True):
            for index, measure in enumerate(measures):
                _draw_line(ax, rows[rows["measure"] == measure], "months", _LINE_LABELS[measure], index)
            _format_y_axis(ax, measures[0])
            ax.set(ylabel=title, xlabel=mark_unconverged(f"Age ({name})", rows["converged"].all()))
            style.format_age_axis(ax)
            if len(measures) > 1:
                ax.legend(loc="lower left", bbox_to_anchor=(0, 1), fontsize="small", labelspacing=0.2, borderpad=0)
    return figure


def draw_learning_curves(table: pd.DataFrame) -> Figure:
    figure = style.create_figure(2.8)
    sizes = table["utterances"]
    for ax, measure in zip(figure.subplots(1, 3), ("coverage", "ceiling", "signs"), strict=True):
        for index, (sample, rows) in enumerate(table[table["measure"] == measure].groupby("sample", sort=False)):
            _draw_line(ax, rows, "utterances", mark_unconverged(sample, rows["converged"].all()), index)
        _format_y_axis(ax, measure)
        ax.set(xscale="log", xlabel="Training utterances", ylabel=LABELS[measure])
        ticks = sizes.min() * 4 ** np.arange(1 + int(math.log(sizes.max() / sizes.min(), 4)))
        ax.set_xticks(ticks if len(ticks) > 1 else sizes.unique())
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.xaxis.set_minor_locator(NullLocator())
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


FIGURES = {
    "inserts": (draw_inserts, "inserts"),
    "perplexity": (draw_perplexity, "perplexity"),
    "experiment2": (draw_experiment2, "experiment2"),
    "experiment3": (draw_experiment3, "experiment3"),
    "controls": (draw_controls, "experiment1"),
    "ranking": (draw_ranking, "ranking"),
    "order": (draw_order, "order"),
    "grid": (draw_grid, "grid"),
    "development": (draw_development, "development"),
    "learning_curves": (draw_learning_curves, "learning_curves"),
}
"""By the figure's name: its function and its table."""


def draw_figures(tables: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, Figure]]:
    """Call this inside `style.styled()`."""
    for name, (draw, source) in FIGURES.items():
        if source in tables:
            figure = draw(tables[source])
            style.note_unconverged(figure, tables[source]["converged"])
            yield name, figure


def _label_grammars(table: pd.DataFrame, separator: str = " ") -> pd.Series:
    names = table["sample"] + (separator + "(" + table["variant"] + ")" if table["variant"].nunique() > 1 else "")
    return pd.Series(map(mark_unconverged, names, table["converged"], strict=True), table.index)


def _label_x_ticks(ax: Axes, labels: Sequence[str]) -> None:
    """Slant the labels if they would not fit side by side."""
    width = max(len(line) for label in labels for line in label.splitlines())
    if len(labels) * (width + 1) <= _AXIS_CHARACTERS:
        ax.set_xticks(range(len(labels)), labels)
    else:
        single_lines = [label.replace("\n", " ") for label in labels]
        ax.set_xticks(range(len(labels)), single_lines, rotation=50, ha="right", rotation_mode="anchor")


def _draw_bars(
    table: pd.DataFrame, groups: pd.Series, kinds: pd.Series, title: str, ceilings: pd.DataFrame | None = None
) -> Figure:
    """A group of bars for each grammar, with intervals. `ceilings` has a row for each bar, drawn as a line above it."""
    figure = style.create_figure(3 if groups.nunique() <= 4 else 3.8)
    ax = figure.subplots()
    group, group_names = pd.factorize(groups)
    kind, kind_names = pd.factorize(kinds)
    width = 0.8 / len(kind_names)
    positions = group + width * (kind + 0.5) - 0.4
    for index, name in enumerate(kind_names):
        series_style = {
            "color": style.choose_series_style(index)["color"],
            "edgecolor": "white",
            "hatch": _HATCHES[index % len(_HATCHES)],
        }
        ax.bar(
            positions[kind == index],
            table["mean"][kind == index],
            0.94 * width,
            label=name,
            linewidth=0,
            **series_style,
        )
    ax.vlines(positions, table["low"], table["high"], color=style.BLACK, linewidth=1)
    for position in positions[~table["converged"]]:
        ax.text(position, 0.02, DAGGER, transform=ax.get_xaxis_transform(), ha="center", va="bottom", bbox=_DAGGER_BOX)
    if ceilings is not None:
        ends = positions - 0.47 * width, positions + 0.47 * width
        ax.hlines(ceilings["mean"], *ends, color=style.BLACK, linestyle=":", linewidth=1, label=LABELS["ceiling"])
    _label_x_ticks(ax, list(group_names))
    ax.set_ylabel(title)
    _format_y_axis(ax, "coverage" if "measure" in table else "perplexity")
    figure.legend(loc="outside upper center", ncols=5, columnspacing=1.2)
    return figure


def _draw_line(ax: Axes, rows: pd.DataFrame, x_column: str, label: str, index: int) -> None:
    """With the wide interval as a band or, for what does not depend on the test set, that of the draws."""
    low, high = (rows[f"wide_{end}"].fillna(rows[end]) for end in ("low", "high"))
    ax.fill_between(rows[x_column], low, high, color=style.choose_series_style(index)["color"], alpha=0.18, linewidth=0)
    ax.plot(rows[x_column], rows["mean"], label=label, markersize=3, **style.choose_series_style(index))


def _format_y_axis(ax: Axes, measure: str) -> None:
    ax.set_ylim(0, 1.02 if measure in SHARES else None)
    ax.yaxis.set_major_formatter(PercentFormatter(1) if measure in SHARES else StrMethodFormatter("{x:,g}"))

"""A study's tidy tables, laid out for reading."""

from collections.abc import Sequence

import pandas as pd

from ubpcfg.presentation.formats import LABELS, format_with_interval, mark_unconverged


def pivot_measures(
    table: pd.DataFrame,
    rows: Sequence[str],
    measures: Sequence[str],
    interval: str | None = "draws",
    by: str = "measure",
) -> pd.DataFrame:
    """Make a row for each combination of `rows`, and a column for each measure with its `interval`.

    That is "draws", "wide" or None. A row is marked if any of its figures has not converged. The variant is shown only
    if there are several.
    """
    keys = [key for key in rows if key != "variant" or table["variant"].nunique() > 1]
    lines = []
    for values, group in table[table[by].isin(measures)].groupby(keys, sort=False):
        line = dict(zip([key.replace("_", " ").capitalize() for key in keys], values, strict=True))
        first = next(iter(line))
        line[first] = mark_unconverged(str(line[first]), group["converged"].all())
        cells = {row[by]: format_cell(row, row.get("measure", row[by]), interval) for _, row in group.iterrows()}
        lines.append(line | {LABELS.get(name, name): cells.get(name, "-") for name in measures})
    return pd.DataFrame(lines)


def format_cell(row: pd.Series, measure: str, interval: str | None) -> str:
    ends = {"draws": ("low", "high"), "wide": ("wide_low", "wide_high"), None: ("mean", "mean")}[interval]
    return format_with_interval(row["mean"], row[ends[0]], row[ends[1]], measure)


def pivot_test_sets(table: pd.DataFrame) -> pd.DataFrame:
    """Make the paper's Table 2, for one variant: coverage and, in brackets, perplexity."""
    lines: dict[str, dict[str, str]] = {}
    for (grammar, test), group in table.groupby(["sample", "test"], sort=False):
        covered, perplexity = (format_cell(row, row["measure"], None) for _, row in group.iterrows())
        column = mark_unconverged(f"{grammar} grammar", group["converged"].all())
        lines.setdefault(test, {"Test set": test})[column] = (
            covered if perplexity == "-" else f"{covered} ({perplexity})"
        )
    return pd.DataFrame(lines.values())

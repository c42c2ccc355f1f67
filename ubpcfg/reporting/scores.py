"""Tidy tables of scores with standard errors, laid out for a page. A study's have a column `sample`; a run's do not."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ubpcfg.presentation.formats import format_heading, format_number, mark_unconverged


def format_with_error(share: float, standard_error: float) -> str:
    """`81.6% ± 2.4`, or the share alone if there is no standard error."""
    return format_number(share, "share") + (f" ± {100 * standard_error:.1f}" if standard_error > 0 else "")


def pivot_scores(table: pd.DataFrame, rows: Sequence[str], column: str, score: str) -> pd.DataFrame:
    """Make a row for each sample and combination of `rows`, and a column for each value of `column`.

    A cell has `score` and `se`. The last key of a row is marked if `converged` is False for any of its cells.
    """
    keys = ["sample", *rows] if "sample" in table else list(rows)
    table = table.assign(heading=table[column].astype(str).str.capitalize())
    lines = []
    for values, group in table.groupby(keys, sort=False):
        line = dict(zip(map(format_heading, keys), values, strict=True))
        last_key = format_heading(keys[-1])
        line[last_key] = mark_unconverged(line[last_key], all(group.get("converged", pd.Series()).dropna()))
        cells = map(format_with_error, group[score], group["se"], strict=True)
        lines.append(line | dict(zip(group["heading"], cells, strict=True)))
    return pd.DataFrame(lines, columns=[*map(format_heading, keys), *table["heading"].unique()])


def stack_tables(key: str, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Concatenate tables, with their keys in a first column named `key`."""
    return pd.concat(tables, names=[key]).reset_index(key).reset_index(drop=True)


def mark_pairs(pairs: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """Add `converged` to a table of each `model` and `other`: whether neither fails in `ranking`."""
    failed = ranking.loc[ranking["converged"].eq(False), "model"]
    return pairs.assign(converged=~(pairs["model"].isin(failed) | pairs["other"].isin(failed)))

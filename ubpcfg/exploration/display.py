"""Tables as text or HTML: each interval stands beside its mean, and the convergence verdict once below."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from ubpcfg.storage.verdict import Verdict


def format_as_text(table: pd.DataFrame, verdict: Verdict) -> str:
    """Text columns are aligned to the left and numbers to the right."""
    columns = []
    for name, cells in _format_columns(table).items():
        width = max(map(len, [name, *cells]))
        align = str.rjust if pd.api.types.is_numeric_dtype(table[name]) else str.ljust
        columns.append([align(cell, width) for cell in [name, *cells]])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    return "\n".join(lines if verdict.converged else [*lines, "", str(verdict)])


def format_concordance(table: pd.DataFrame, verdict: Verdict) -> str:
    """Format the rows of `Run.examples`, each as a heading, the preceding turns, and its own line after `>`."""
    blocks = []
    for row in table.astype(object).where(table.notna(), None).to_dict("records"):
        details = [row["file"] or row["transcript"], row["line"] and f"line {row['line']}", row["age"]]
        heading = f"{row['utterance']}  (probability {row['probability']:.2f}; {', '.join(filter(None, details))})"
        preceding = [f"  {turn}" for turn in (row["preceding"] or "").splitlines()]
        blocks.append("\n".join([heading, *preceding, *([f"> {row['original']}"] if row["original"] else [])]))
    return "\n\n".join(blocks if verdict.converged else [*blocks, str(verdict)])


def format_as_html(table: pd.DataFrame, verdict: Verdict) -> str:
    text = pd.DataFrame(_format_columns(table)).to_html(index=False, border=0)
    return text if verdict.converged else text + verdict._repr_html_()


def _format_columns(table: pd.DataFrame) -> dict[str, list[str]]:
    columns = {}
    for name in table.columns.drop("not_converged", errors="ignore"):
        if name.endswith(("_low", "_high")):
            continue
        is_proportion = table[name].dtype.kind == "f" and not table[name].max() > 1
        cells = [_format_cell(value, is_proportion) for value in table[name]]
        if f"{name}_low" in table:
            for index, (low, high) in enumerate(zip(table[f"{name}_low"], table[f"{name}_high"], strict=True)):
                if pd.notna(low):
                    cells[index] += f" ({_format_cell(low, is_proportion)}-{_format_cell(high, is_proportion)})"
        columns[name] = cells
    return columns


def _format_cell(value: object, is_proportion: bool) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if is_proportion:
        needs_third_decimal = 0.0005 < min(value, 1 - value) < 0.005  # two would round it to 0 or 1
        return f"{value:.3f}" if needs_third_decimal else f"{value:.2f}"
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}" if value >= 1 else f"{value:.2g}"

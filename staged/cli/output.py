"""Printing tables and JSON, and writing figures."""

from __future__ import annotations

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from staged.io.files import write_atomically

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FORMULAIC_NOTE = '"Formulaic" means derived by a rule, the reverse of the usual sense.'


def table_to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows for JSON, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def echo_json(content: object) -> None:
    click.echo(json.dumps(content, allow_nan=False, ensure_ascii=False))


def echo_table(table: pd.DataFrame, style: str = ".1f") -> None:
    click.echo(table.to_string(index=False, na_rep="-", float_format=lambda number: format(number, style)))


def write_figure(ax: Axes, path: Path, overwrite: bool) -> None:
    """Write the figure in the format that the file's extension names."""
    import matplotlib.pyplot as plt

    image = io.BytesIO()
    plt.sca(ax)
    plt.savefig(image, format=path.suffix[1:].lower(), dpi=150)
    plt.close()
    write_atomically(image.getvalue(), path, overwrite)

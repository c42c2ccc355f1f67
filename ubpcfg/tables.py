"""Tables as CSV that R, pandas and spreadsheets all open safely."""

import re
from pathlib import Path

import pandas as pd

from ubpcfg.storage.atomic_writes import write_atomically

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")


def format_csv(frame: pd.DataFrame) -> str:
    """Format a table as CSV, with its index if that has a name. Missing values are empty, and booleans TRUE or FALSE.

    Text that a spreadsheet would take for a formula, such as `=1+1` or `-ing`, gets an apostrophe in front. So does
    such text that already has apostrophes there, which makes removing one the exact inverse. Numbers never change.
    """
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    columns = [
        column if column.dtype.kind in "iuf" else column.astype(object).map(_escape_cell, na_action="ignore")
        for _, column in frame.items()
    ]
    header = [_escape_cell(str(name)) for name in frame.columns]
    return pd.concat(columns, axis=1).to_csv(index=False, header=header, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: str | Path, overwrite: bool = True) -> None:
    """Write a table atomically as UTF-8 CSV, in which text that looks like a formula stays text.

    Parameters
    ----------
    frame
        The table. Its index is written if it has a name.
    path
        The file to write.
    overwrite
        Whether to replace an existing file.
    """
    with write_atomically(Path(path), overwrite) as temporary_path:
        temporary_path.write_bytes(format_csv(frame).encode())


def _escape_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        text = "'" + value if _FORMULA.match(value) else value
        return re.sub("\r\n?", "\n", text)  # a bare carriage return would end the row, since it is not quoted
    return value

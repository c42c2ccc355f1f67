"""pandas data frames."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ubpcfg.corpus.tabular.columns import ColumnMapping
from ubpcfg.corpus.tabular.table import Table, TableOrigin, build_table, format_cell
from ubpcfg.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

DATA_FRAME_LABEL = "data frame"


def is_data_frame(source: object) -> bool:
    """Test by attributes, so that pandas is not imported to read a file."""
    return hasattr(source, "columns") and hasattr(source, "itertuples")


def read_data_frame(frame: pd.DataFrame, mapping: ColumnMapping) -> Table:
    if any(frame.index.names):
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    header = list(map(str, frame.columns))
    if "utterance" not in mapping.match_columns(header):
        raise InputError(
            f"the data frame has no column 'gloss' or 'utterance', only: {', '.join(header)}; "
            "name it with columns={'utterance': NAME}"
        )
    columns = [map(format_cell, cells.astype(object).where(cells.notna(), "").tolist()) for _, cells in frame.items()]
    origin = TableOrigin(DATA_FRAME_LABEL, DATA_FRAME_LABEL, "", "row")
    return build_table(origin, header, enumerate(zip(*columns, strict=True)), mapping)

"""Excel workbooks, read by python-calamine. Each visible sheet with a header is a table."""

import io

from ubpcfg.corpus.files import InputFile
from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.tabular.columns import ColumnMapping
from ubpcfg.corpus.tabular.table import (
    MAX_TITLE_ROWS,
    NO_HEADER_MESSAGE,
    Table,
    TableOrigin,
    build_table,
    find_header,
    format_cell,
)
from ubpcfg.errors import InputError

SUFFIXES = (".xlsx", ".xlsm")

_Records = list[tuple[int, list[str]]]


def read_workbook(file: InputFile, mapping: ColumnMapping) -> list[Table]:
    sheets, hidden_names = _load_sheets(file)
    tables = {}
    for name, records in sheets.items():
        index = find_header([cells for _, cells in records[:MAX_TITLE_ROWS]], mapping)
        if index is not None:
            header = records[index][1]
            origin = TableOrigin(file.name, file.label, file.directory, f"sheet {name!r}, row")
            body = [record for record in records[index + 1 :] if record[1] != header]
            tables[name] = build_table(origin, header, body, mapping)
    if not tables:
        raise InputError(f"{file.label}: {NO_HEADER_MESSAGE}")
    tables = {name: table for name, table in tables.items() if table.rows} or tables
    unread_names = [name for name, records in sheets.items() if records and name not in tables] + hidden_names
    note = (
        f"Did not read the sheets {format_names(unread_names)} of {file.name}: they are hidden or have no utterances."
    )
    return [
        (_qualify_origin(table, name) if len(tables) > 1 else table)._replace(notes=(note,) if unread_names else ())
        for name, table in tables.items()
    ]


def _load_sheets(file: InputFile) -> tuple[dict[str, _Records], list[str]]:
    """Return the numbered, non-blank rows of each visible sheet, and the names of the hidden sheets."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    hidden_names = []
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        for sheet in workbook.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                hidden_names.append(sheet.name)
                continue
            values = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
            rows = (list(map(format_cell, row)) for row in values)
            sheets[sheet.name] = [(number, cells) for number, cells in enumerate(rows, 1) if "".join(cells).strip()]
    except CalamineError as error:
        raise InputError(f"{file.label}: cannot be read as a workbook ({error}); save it again as .xlsx") from error
    return sheets, hidden_names


def _qualify_origin(table: Table, sheet_name: str) -> Table:
    """Name one of several sheets. Unless a column names the child, each sheet is treated as a directory."""
    origin = table.origin
    has_children = "child" in table.columns or "child_id" in table.columns
    directory = origin.directory if has_children else f"{origin.directory}/{sheet_name}"
    return table._replace(
        origin=TableOrigin(f"{origin.name}:{sheet_name}", f"{origin.label}:{sheet_name}", directory, "row")
    )

"""Tables as text: those that users type or save from a spreadsheet, and CSV that is safe to open in one."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from staged.errors import InputError

_MAX_HEADER_LINE = 50
_SEPARATORS = ",\t;|"
_FORMULA = re.compile(r"'*[=+\-@]")


class Row(NamedTuple):
    """A row that is neither blank nor a repeated header. `cells` omits the columns after the end of a short row."""

    location: str
    cells: dict[str, str]


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Format CSV, with an apostrophe before each text cell that a spreadsheet would evaluate as a formula."""
    text = io.StringIO()
    escaped = ([f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(escaped)
    return text.getvalue()


def parse_table(text: str, layouts: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], Iterator[Row]]:
    """Find the first line that names both columns of one of `layouts`. Return that layout and the rows after it."""
    lines = text.split("\n")
    for line_number, line in enumerate(lines[:_MAX_HEADER_LINE], start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
            header = [cell.strip().lower() for cell in cells]
            for layout in layouts:
                if set(layout) <= set(header):
                    if any(header.count(name) > 1 for name in layout):
                        raise InputError(f"line {line_number}: the header names {' or '.join(layout)} twice")
                    return layout, _read_rows(lines[line_number:], line_number, separator, header)
    expected = ", or ".join(" and ".join(layout) for layout in layouts)
    raise InputError(f"found no header with the columns {expected}, separated by a comma, semicolon or tab")


def _read_rows(lines: list[str], offset: int, separator: str, header: list[str]) -> Iterator[Row]:
    trimmed = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    column_count = 1 + max(index for index, name in enumerate(header) if name)
    location = f"line {offset + 1}"
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            if any(cells[column_count:]):
                hint = "put quotation marks round a cell with a separator"
                raise InputError(f"{location}: the row has more cells than the header; {hint}")
            if any(cells) and [cell.lower() for cell in cells[:column_count]] != header[:column_count]:
                yield Row(location, dict(zip(header, map(_unescape_cell, cells), strict=False)))
            location = f"line {offset + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{location}: cannot read this row; check its quotation marks ({error})") from None


def _unescape_cell(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell

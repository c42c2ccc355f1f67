"""Tables separated by commas, tabs, semicolons or bars."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ubpcfg.corpus.files import Document
from ubpcfg.corpus.tabular.columns import ColumnMapping
from ubpcfg.corpus.tabular.table import MAX_TITLE_ROWS, NO_HEADER_MESSAGE, Table, TableOrigin, build_table, find_header
from ubpcfg.errors import InputError

SUFFIXES = (".csv", ".tsv")

_SEPARATORS = ",\t;|"
_HEADER_SEARCH_LENGTH = 100_000  # the first characters of a file; below the csv module's limit for one cell
# Column names that are not also words of everyday speech, as "text", "name" and "who" are.
_TECHNICAL_NAME = re.compile(r"_|\t|gloss|utt|speaker|transcri", re.IGNORECASE)


class _Header(NamedTuple):
    line_number: int
    separator: str
    cells: list[str]


def is_delimited_table(text: str, mapping: ColumnMapping) -> bool:
    """Test a file of another extension for a table's header. The utterance "text, please" is not one."""
    header = _find_header_line(text, mapping)
    if not header:
        return False
    line = header.separator.join(header.cells)
    if "utterance" in mapping.names or (header.line_number == 1 and line.strip().lower() in ("gloss", "utterance")):
        return True
    is_unspaced = f"{header.separator} " not in text.split("\n", header.line_number)[header.line_number - 1]
    return len(mapping.match_columns(header.cells)) > 1 and (is_unspaced or bool(_TECHNICAL_NAME.search(line)))


def read_delimited_table(document: Document, mapping: ColumnMapping) -> Table:
    header = _find_header_line(document.text, mapping)
    if not header:
        raise InputError(f"{document.label}: {NO_HEADER_MESSAGE}")
    origin = TableOrigin(document.name, document.label, document.directory, "line")
    return build_table(origin, header.cells, _iterate_records(document, header), mapping)


def _iterate_lines(text: str) -> Iterator[str]:
    """Yield lines. Unlike `io.StringIO`, this makes no second copy of a large table."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _find_header_line(text: str, mapping: ColumnMapping) -> _Header | None:
    lines = (
        (number, line) for number, line in enumerate(_iterate_lines(text[:_HEADER_SEARCH_LENGTH]), 1) if line.strip()
    )
    candidates = [
        _Header(number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in islice(lines, MAX_TITLE_ROWS)
        for separator in _SEPARATORS
    ]
    candidates.sort(key=lambda candidate: (candidate.line_number, -len(candidate.cells)))
    index = find_header([candidate.cells for candidate in candidates], mapping)
    return None if index is None else candidates[index]


def _iterate_records(document: Document, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows below the header, each with the number of the line on which it starts."""
    lines = islice(_iterate_lines(document.text), header.line_number, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    width = max(index + 1 for index, name in enumerate(header.cells) if name.strip())
    line_number = header.line_number + 1
    try:
        for cells in reader:
            content = "".join(cells)
            # A cell may hold a line break, but not what looks like further rows.
            if "\n" in content and any("\n" in cell and cell.count(header.separator) >= width - 1 for cell in cells):
                cause = "a quotation mark is not closed, so that one cell includes the rows below it"
                raise document.create_error(line_number, cause)
            if content.strip() and cells != header.cells:
                if len(cells) < width or "".join(cells[len(header.cells) :]).strip():
                    advice = f"each row needs them all, and any {header.separator!r} in quotes"
                    raise document.create_error(
                        line_number, f"{len(cells)} cells where the header has {width}; {advice}"
                    )
                yield line_number, cells + [""] * (len(header.cells) - len(cells))
            line_number = header.line_number + reader.line_num + 1
    except csv.Error as error:
        cause = f"cannot be read as a table ({error}); is a quotation mark not closed?"
        raise document.create_error(line_number, cause) from error

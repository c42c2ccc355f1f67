"""A header and rows of cells, from any tabular format, to a `Table` of known fields."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import NamedTuple

from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.tabular.columns import FIELDS, ColumnMapping, normalize_name
from ubpcfg.errors import InputError

MAX_TITLE_ROWS = 20
NO_HEADER_MESSAGE = (
    f"no header row with a column 'gloss' or 'utterance' in the first {MAX_TITLE_ROWS} rows; "
    "if it has another name, give --column utterance=NAME"
)
_CACHED_ROWS = 1024  # nearby rows often have the same ignored cells, and then share one tuple
_MISSING_VALUES = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"})


class Row(NamedTuple):
    """One utterance: its line or row number, each of `FIELDS`, and the ignored cells. A missing value is empty."""

    number: int
    utterance: str
    speaker: str
    role: str
    age: str
    transcript: str
    order: str
    type: str
    tags: str
    corpus: str
    child: str
    child_id: str
    id: str
    language: str
    word_count: str
    ignored_cells: tuple[str, ...]


class TableOrigin(NamedTuple):
    """Where a table is. `row_unit` is what `Row.number` counts, such as "line"."""

    name: str
    label: str
    directory: str
    row_unit: str


class Table(NamedTuple):
    """The rows of one table. `columns` maps the fields that it has to its names for them."""

    origin: TableOrigin
    columns: dict[str, str]
    ignored_columns: list[str]  # the names of `Row.ignored_cells`
    age_unit: str
    rows: list[Row]
    notes: tuple[str, ...] = ()
    is_tokenized: bool = False  # the utterances are words with spaces between them, and have no CHAT codes

    def create_error(self, row: Row, cause: str) -> InputError:
        return InputError(f"{self.origin.label}, {self.origin.row_unit} {row.number}: {cause}")


def find_header(candidates: Sequence[Sequence[str]], mapping: ColumnMapping) -> int | None:
    """Return the index of the first candidate row that names the most fields, if any names the utterance."""
    matches = [mapping.match_columns(cells) for cells in candidates]
    indices = [index for index, match in enumerate(matches) if "utterance" in match]
    return max(indices, key=lambda index: len(matches[index]), default=None)


def format_cell(value: object) -> str:
    """Convert a value of a workbook or data frame to text."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")  # one missing value turns a column of ids into floats
    if isinstance(value, (str, int)) or not isinstance(value, Iterable):
        return str(value)
    return " ".join(map(str, value))


def build_table(
    origin: TableOrigin, header: Sequence[str], records: Iterable[tuple[int, Sequence[str]]], mapping: ColumnMapping
) -> Table:
    """Build a table from `records`: each row's number, and at least as many cells as `header` has."""
    indices = mapping.match_columns(header)
    _check_header(origin.label, header, indices, mapping)
    ignored_indices = [
        index
        for index, name in enumerate(header)
        if index not in indices.values() and normalize_name(name) not in mapping.ignored_names - {""}
    ]
    utterance_index = indices["utterance"]
    # Index -1 is an empty cell appended to each row, for the fields without a column.
    get_cells = itemgetter(*(indices.get(field, -1) for field in FIELDS[1:]))
    get_ignored_cells = itemgetter(*ignored_indices, -1, -1)  # two more, so that it always returns a tuple
    clean_cell = cache(_clean_cell)
    clean_cells = lru_cache(maxsize=_CACHED_ROWS)(lambda cells: tuple(map(clean_cell, cells)))
    rows = []
    for number, cells in records:
        padded_cells = (*cells, "")
        ignored_cells = clean_cells(get_ignored_cells(padded_cells)[:-2])
        row = Row._make(
            (number, cells[utterance_index].strip(), *map(clean_cell, get_cells(padded_cells)), ignored_cells)
        )
        if row.utterance in ("NA", "NULL") and "word_count" in indices and row.word_count in ("", "0", "0.0"):
            row = row._replace(utterance="")  # R's missing value, which only the word count distinguishes from a word
        if any(row[1:-1]):
            rows.append(row)
    columns = {field: header[index].strip() for field, index in indices.items()}
    ignored_columns = [header[index].strip() or f"column {index + 1}" for index in ignored_indices]
    return Table(origin, columns, ignored_columns, mapping.get_age_unit(columns.get("age", "")), rows)


def _check_header(label: str, header: Sequence[str], indices: dict[str, int], mapping: ColumnMapping) -> None:
    for field, column in mapping.names.items():
        if field not in indices:
            raise InputError(
                f"{label}: no column {column!r} for the {field}; the columns are {format_names(header, 40)}"
            )
    names = list(map(normalize_name, header))
    if "tokenorder" in names:
        raise InputError(f"{label}: a table of single words; export utterances instead (get_utterances)")
    for index in indices.values():
        if names.count(names[index]) > 1:
            raise InputError(f"{label}: two columns are named {header[index]!r}")


def _clean_cell(cell: str) -> str:
    """Normalize a cell other than the utterance, so that `ＣＨＩ` and `CHI.` are the label `CHI`."""
    text = unicodedata.normalize("NFKC", cell).strip().removesuffix(".")
    return "" if text.lower() in _MISSING_VALUES else text

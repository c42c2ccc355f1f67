"""Tables of training pairs, and of gold lexicons."""

import logging
import re
from collections.abc import Iterable, Iterator

from staged.core.gold import GoldEntry, make_gold_entry
from staged.core.pairs import Pair, make_pair
from staged.core.spelling import SpellingChecker, check_spelling, normalize_spelling
from staged.errors import InputError, prefix_errors
from staged.io.tabular import Row, parse_table
from staged.learning.learner import MAX_PAIRS

EVENT_COLUMNS = ("event", "description")
WORD_COLUMNS = ("words", "objects")
GOLD_COLUMNS = ("word", "object")
_SPELLING_HINT = "use --spelling plain if they are the same, or --spelling exact if they are not"
_LIST_SEPARATOR = re.compile(r"[,;|]")
_MISSING_VALUES = ("NA", "N/A", "n/a", "#N/A", "NaN", "NULL")
"""What R, pandas, spreadsheets and databases write for an empty cell."""
_OBJECT_IDENTIFIER = 1

_logger = logging.getLogger(__name__)


def parse_pairs(text: str, spelling: str | None = None) -> list[Pair]:
    """Parse a table of events and descriptions, or of words and objects. See `read_pairs` for `spelling`."""
    check_spelling(spelling)
    layout, rows = parse_table(text, [EVENT_COLUMNS, WORD_COLUMNS])
    parse_rows = _parse_event_rows if layout == EVENT_COLUMNS else _parse_word_rows
    pairs = list(parse_rows(_limit_rows(rows), spelling))
    if not pairs:
        raise InputError("there are no pairs under the header")
    return pairs


def parse_gold(text: str) -> list[GoldEntry]:
    """Parse a table with the columns `word`, `object` and, optionally, `foils`."""
    entries = []
    for row in _limit_rows(parse_table(text, [GOLD_COLUMNS])[1]):
        with prefix_errors(row.location):
            word, label = _get_required_cells(row, GOLD_COLUMNS)
            if _LIST_SEPARATOR.search(word.rstrip(",;")):
                raise InputError(f"{word!r} is a list; give each word its own row")
            if label in _MISSING_VALUES:
                raise InputError(f"the object of {word!r} is {label}; omit words that name no object")
            entries.append(make_gold_entry((word, label, _split_list(row.cells.get("foils", "")))))
    if not entries:
        raise InputError("there are no entries under the header")
    return entries


def _limit_rows(rows: Iterable[Row]) -> list[Row]:
    """Check the number of rows before any is validated, so that an oversized table is refused quickly."""
    limited: list[Row] = []
    for row in rows:
        if len(limited) == MAX_PAIRS["robust"]:
            raise InputError(f"{row.location}: a table has at most {MAX_PAIRS['robust']:,} rows")
        limited.append(row)
    return limited


def _get_required_cells(row: Row, columns: tuple[str, str]) -> list[str]:
    if empty := [name for name in columns if not row.cells.get(name)]:
        raise InputError(f"the {empty[0]} is missing")
    return [row.cells[name] for name in columns]


def _parse_event_rows(rows: list[Row], spelling: str | None) -> Iterator[Pair]:
    values = SpellingChecker(_SPELLING_HINT)
    syllables = SpellingChecker(_SPELLING_HINT)
    for row in rows:
        with prefix_errors(row.location):
            event, description = _get_required_cells(row, EVENT_COLUMNS)
            pair = make_pair(event, description)
            if spelling is None:
                for value, _ in sorted(pair.event):
                    values.check_form(value, row.location)
                for syllable in pair.description.split():
                    syllables.check_form(syllable, row.location)
            elif spelling == "plain":
                tuples = [(normalize_spelling(value) or value, identifier) for value, identifier in pair.event]
                pair = make_pair(tuples, " ".join(map(normalize_spelling, pair.description.split())))
        yield pair


def _parse_word_rows(rows: list[Row], spelling: str | None) -> Iterator[Pair]:
    _check_object_separators(rows)
    without_words = []
    without_objects = []
    for row in rows:
        with prefix_errors(row.location):
            if absent := [name for name in WORD_COLUMNS if name not in row.cells]:
                raise InputError(f"the row ends before the column {absent[0]}")
            words, objects = (_split_list(row.cells[name]) for name in WORD_COLUMNS)
            if spelling != "exact":
                words = list(filter(None, map(normalize_spelling, words)))
                objects = list(filter(None, map(normalize_spelling, objects)))
            if not words:
                without_words.append(row.location)
                continue
            if not objects:
                without_objects.append(row.location)
            pair = make_pair([(label, _OBJECT_IDENTIFIER) for label in objects], " ".join(words))
        yield pair
    if rows and len(without_words) == len(rows):
        raise InputError("the column words is empty")
    if rows and len(without_words) + len(without_objects) == len(rows):
        raise InputError("no row has both words and objects")
    for locations, message in (
        (without_words, "Rows without words are skipped"),
        (without_objects, "Rows without objects are read as speech with no object present"),
    ):
        if locations:
            _logger.warning("%s: %d, the first at %s.", message, len(locations), locations[0])


def _split_list(cell: str) -> list[str]:
    return [] if cell in _MISSING_VALUES else _LIST_SEPARATOR.sub(" ", cell).split()


def _check_object_separators(rows: list[Row]) -> None:
    """Where objects are listed with commas, "teddy bear" could be one object or two."""
    cells = {row.location: row.cells.get("objects", "") for row in rows}
    list_location = next((location for location, cell in cells.items() if _LIST_SEPARATOR.search(cell)), None)
    if list_location is None:
        return
    for location, cell in cells.items():
        for element in _LIST_SEPARATOR.split(cell):
            if len(element.split()) > 1:
                raise InputError(
                    f"{location}: {element.strip()!r} could be one object or several, since {list_location} separates "
                    "objects by punctuation; use one separator throughout, and _ inside a name"
                )

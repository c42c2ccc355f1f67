"""Refusing tables that would be misread: speakers or children in an ignored column, one row a word, blank cells."""

import re
from collections import Counter
from itertools import pairwise

from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.speaker_labels import SPEAKER_WORDS, find_speaker_label
from ubpcfg.corpus.tabular.columns import normalize_name
from ubpcfg.corpus.tabular.table import Table
from ubpcfg.corpus.words import split_words
from ubpcfg.errors import InputError

# Patterns for normalized column names.
_METADATA_NAME = re.compile(
    "sex|gender|age$|^age|birth|date|time|start|end$|onset|offset|duration|media|note|comment|remark|activity|context|"
    "situation|setting|location|place|topic|task|condition|coder|transcriber|annotat|collection|stem|lemma|translation|"
    "speechact|addressee|^num|count$|length|mlu|toks|originalsentid"
)
_SPEAKER_NAME = re.compile("speak|spk|talker|role|tier|person|interloc|voice|saidby|sprecher|locuteur|hablante|spreker")
_CHILD_NAME = re.compile("child|subj|particip|kid|infant|baby|toddler|learner|family|dyad|^p?id$|^kind$|enfant|niño")
_WORD_NAME = re.compile("^(w|word|tok|token|morpheme)(nr|no|num|number|id|idx|index|order|pos|position|form)?$")

_PERSONAL_NAME = re.compile(r"[^\W\d_a-z][^\W\d_]*(?: [^\W\d_a-z][^\W\d_]*)?")
_PARTICIPANT_CODE = re.compile(r"[A-Za-z]{1,8}[-_ ]?\d{1,3}")
_BOOLEAN_VALUES = frozenset({"true", "false", "yes", "no", "y", "n", "t", "f"})
_MIN_SPEAKER_WORD_SHARE = 0.25  # of the rows; the other rows may give the child's name


def validate_table(table: Table) -> None:
    """Raise `InputError` if reading the table as it is would miscount or misattribute utterances."""
    if not table.rows:
        raise InputError(f"{table.origin.label}: the table has no rows")
    _check_one_row_per_utterance(table)
    _check_utterance_ids(table)
    _check_blank_cells(table)
    has_speakers = any(row.speaker or row.role for row in table.rows)
    has_children = any(row.child or row.child_id for row in table.rows)
    if not has_speakers and not table.is_tokenized:
        _check_speaker_labels(table)
    for index, column in enumerate(table.ignored_columns):
        if (has_speakers and has_children) or _METADATA_NAME.search(normalize_name(column)):
            continue
        counts = Counter(row.ignored_cells[index] for row in table.rows)
        if fields := _infer_fields(column, counts, has_speakers, has_children):
            raise _create_column_error(table, column, [value for value in counts if value], fields)


def _infer_fields(column: str, counts: Counter[str], has_speakers: bool, has_children: bool) -> list[str]:
    """Return which of the missing fields `speaker` and `child` an ignored column could be."""
    name = normalize_name(column)
    values = [value for value in counts if value]
    speaker_word_count = sum(counts[value] for value in values if normalize_name(value) in SPEAKER_WORDS)
    if speaker_word_count >= _MIN_SPEAKER_WORD_SHARE * counts.total():
        return [] if has_speakers else ["speaker"]
    if len(values) < 2:
        return []
    if _SPEAKER_NAME.search(name):
        return [] if has_speakers else ["speaker"]
    missing_fields = [
        field for field, is_present in (("speaker", has_speakers), ("child", has_children)) if not is_present
    ]
    if _CHILD_NAME.search(name):
        return missing_fields
    if "" in counts or _BOOLEAN_VALUES.issuperset(map(str.lower, values)):
        return []
    has_repeats = len(values) < counts.total()
    are_codes = has_repeats and all(map(_PARTICIPANT_CODE.fullmatch, values))
    return missing_fields if are_codes or all(map(_PERSONAL_NAME.fullmatch, values)) else []


def _create_column_error(table: Table, column: str, values: list[str], fields: list[str]) -> InputError:
    contents = " or ".join({"speaker": "speakers", "child": "children"}[field] for field in fields)
    options = " or ".join(f"--column '{field}={column}'" for field in fields)
    return InputError(
        f"{table.origin.label}: the column {column!r} looks like {contents} ({format_names(values, 4)}); "
        f"give {options} to use it, or --column 'ignore={column}'"
    )


def _check_one_row_per_utterance(table: Table) -> None:
    """Refuse a table that repeats the whole utterance beside each of its words."""
    for previous, row in pairwise(table.rows):
        if row.utterance != previous.utterance or " " not in row.utterance:
            continue
        words = split_words(row.utterance)
        for column, *cells in zip(table.ignored_columns, previous.ignored_cells, row.ignored_cells, strict=True):
            are_words = all(cell.lower() in words for cell in cells)
            if cells[0] != cells[1] and (are_words or _WORD_NAME.match(normalize_name(column))):
                cause = f"the table has one row a word (column {column!r}), so each utterance would count several times"
                raise table.create_error(row, f"{cause}; keep one row an utterance")


def _check_utterance_ids(table: Table) -> None:
    """Refuse an id column that identifies something else, since rows with equal ids and words are counted once."""
    if "id" not in table.columns or table.is_tokenized:
        return
    utterances: dict[tuple[str, ...], str] = {}
    for row in table.rows:
        key = (row.id, row.transcript, row.age, row.speaker, row.corpus, row.child, row.child_id)
        if row.id and utterances.setdefault(key, row.utterance) != row.utterance:
            column = table.columns["id"]
            raise table.create_error(
                row,
                f"different utterances have the {column} {row.id!r}; if the column identifies children, give "
                f"--column 'child={column}'; if rows are single words, join them; otherwise --column 'ignore={column}'",
            )


def _check_blank_cells(table: Table) -> None:
    """Refuse a blank among filled cells, as merged cells leave, which would silently move or drop an utterance."""
    for field in ("transcript", "speaker" if "speaker" in table.columns else "role"):
        blank_rows = [row for row in table.rows if not getattr(row, field)]
        if 0 < len(blank_rows) < len(table.rows):
            raise table.create_error(blank_rows[0], f"the {field} is missing")


def _check_speaker_labels(table: Table) -> None:
    rows = [row for row in table.rows if row.utterance]
    if label := find_speaker_label([row.utterance for row in rows]):
        cause = f"{label[1]!r} looks like a speaker label; put the speakers in a column 'speaker'"
        raise table.create_error(rows[label[0]], cause)

"""Dividing a table's rows into recordings."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cache, partial
from operator import attrgetter

from ubpcfg.corpus.age import Age
from ubpcfg.corpus.files import get_natural_sort_key
from ubpcfg.corpus.filters import ParsedUtterance
from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.recording import (
    AGE_FROM_FILE_NAME_NOTE,
    Child,
    Content,
    Recording,
    Speakers,
    find_focal_children,
    find_target_children,
)
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.corpus.tabular.ages import parse_ages
from ubpcfg.corpus.tabular.table import Row, Table
from ubpcfg.corpus.tabular.validation import validate_table
from ubpcfg.corpus.tags import TagStyle
from ubpcfg.corpus.text_utterances import TextUtteranceParser

_NO_POSTCODES_NOTE = "There are no postcodes in {names}, so imitations, routines and self-repetitions are not left out."
_NO_TYPE_NOTE = "There is no column 'type' for {names}, so incomplete utterances are not left out."
_AGES_IN_DAYS_NOTE = "The table's ages are read as days."
_REPEATED_ID_NOTE = "Rows that repeat an utterance's id are counted once, in {names}."
GLOSS_NOTE = (
    "A childes-db gloss keeps retracings and spoken forms, which are dropped or replaced in CHAT files, "
    "so results from the two differ."
)

_CHILD_FIELDS = ("corpus", "child", "child_id")
_get_child_key = attrgetter("transcript", *_CHILD_FIELDS)
_INCOMPLETE_TYPE = re.compile("trail[ _]off|interruption", re.IGNORECASE)
_INCOMPLETE_TERMINATOR = re.compile(r"\+[./]")


class TableReader:
    """Reads one table as recordings: one a transcript, or one for each child and age if it names no transcripts."""

    def __init__(self, table: Table, speakers: Speakers, parser: TextUtteranceParser) -> None:
        validate_table(table)
        self._table = table
        self._speakers = speakers
        self._parser = parser
        self._ages, self._age_unit = parse_ages(table)
        self._style = _detect_tag_style(table)
        self._notes = self._list_notes()

    def list_recordings(self) -> list[Recording]:
        groups: dict[tuple[str, Child, Age | None], list[Row]] = {}
        children = _identify_children(self._table)
        for row in self._table.rows:
            age = None if row.transcript else self._ages[row.age]
            groups.setdefault((row.transcript, children[_get_child_key(row)], age), []).append(row)
        keys = sorted(groups, key=lambda key: get_natural_sort_key(key[0]) if key[0].isdecimal() else [])
        return [self._build_recording(groups[key], key[1]) for key in keys]

    def _list_notes(self) -> tuple[str, ...]:
        table = self._table
        filters = self._parser.filters
        text = "\n".join([row.utterance for row in table.rows])
        marks_incomplete = "type" in table.columns or bool(_INCOMPLETE_TERMINATOR.search(text))
        ignored_columns = [
            column
            for index, column in enumerate(table.ignored_columns)
            if not column.startswith("column ") or any(row.ignored_cells[index] for row in table.rows)
        ]
        notes = {
            _NO_POSTCODES_NOTE: bool(filters.postcodes) and "[+" not in text,
            _NO_TYPE_NOTE: not marks_incomplete and not filters.keep_incomplete,
            _AGES_IN_DAYS_NOTE: self._age_unit == "days",
            GLOSS_NOTE: table.columns["utterance"].lower() == "gloss",
            f"Ignored the columns {', '.join(ignored_columns)} of {table.origin.name}.": bool(ignored_columns),
        }
        applicable_notes = (note for note, applies in notes.items() if applies)
        return (*(note.replace("{names}", table.origin.name) for note in applicable_notes), *table.notes)

    def _build_recording(self, rows: list[Row], child: Child) -> Recording:
        origin = self._table.origin
        roles = _collect_roles(rows, child)
        age = self._get_age(rows, roles)
        transcript = rows[0].transcript
        name = f"{origin.name}:{transcript or age}" if transcript or age else origin.name
        notes = self._notes
        if not age and not transcript and (age := Age.from_file_name(origin.name)):
            notes += (AGE_FROM_FILE_NAME_NOTE,)
        unique_rows = {(row.id, row.order, row.speaker, row.utterance) if row.id else row: row for row in rows}
        if len(unique_rows) < len(rows):
            notes += (_REPEATED_ID_NOTE,)
        sorted_rows = self._sort_rows(list(unique_rows.values()))
        identity = f"{age} {child.corpus} {child.name} {child.id} {transcript}".lower()
        return Recording(
            name,
            origin.label.removesuffix(origin.name) + name,
            age,
            child,
            roles or None,
            partial(self._load_content, sorted_rows, identity),
            lambda: [f"{row.speaker or row.role}:\t{row.utterance}".removeprefix(":\t") for row in sorted_rows],
            language=Counter([_parse_language(row.language) for row in rows]).most_common(1)[0][0],
            speaker_column=self._table.columns.get("speaker", ""),
            notes=notes,
        )

    def _get_age(self, rows: list[Row], roles: dict[str, str]) -> Age | None:
        child_codes = find_focal_children(roles, self._speakers)
        child_rows = [row for row in rows if _get_speaker_code(row) in child_codes] or rows
        dated_rows = [row for row in child_rows if row.age]
        if not dated_rows:
            return None
        age = self._ages[dated_rows[0].age]
        for row in dated_rows:
            if row.age != dated_rows[0].age and self._ages[row.age] != age:
                cause = f"transcript {row.transcript} has two ages, {age} and {self._ages[row.age]}"
                raise self._table.create_error(row, cause)
        return age

    def _sort_rows(self, rows: list[Row]) -> list[Row]:
        def parse_order(row: Row) -> float:
            try:
                return float(row.order.replace(",", ""))
            except ValueError:
                raise self._table.create_error(row, f"the utterance order {row.order!r} is not a number") from None

        return sorted(rows, key=parse_order) if rows[0].transcript and any(row.order for row in rows) else rows

    def _load_content(self, rows: list[Row], identity: str, codes: Collection[str]) -> Content:
        rows_by_turn = {turn: row for turn, row in enumerate(rows, 1) if not codes or _get_speaker_code(row) in codes}
        selected = list(rows_by_turn.values())
        if self._table.is_tokenized:
            utterances = [self._parser.parse_plain_text(row.utterance, row.tags, self._style) for row in selected]
        else:
            utterances = self._parser.parse_coded_texts(
                [(row.utterance, row.tags) for row in selected],
                self._style,
                lambda index, cause: self._table.create_error(selected[index], cause),
            )
        source = compute_fingerprint([identity, *(f"{_get_speaker_code(row)} {row.utterance}" for row in rows)])
        positions = [(turn, row.number) for turn, row in rows_by_turn.items()]
        return Content(list(map(self._apply_row_fields, utterances, selected, strict=True)), source, positions)

    def _apply_row_fields(self, parsed: ParsedUtterance, row: Row) -> ParsedUtterance:
        """Apply the row's type and language to its parsed text."""
        reason = parsed.exclusion_reason
        if _is_incomplete_type(row.type) and not self._parser.filters.keep_incomplete and reason != "unintelligible":
            reason = "incomplete"
        language = parsed.language or _parse_language(row.language)
        return ParsedUtterance(parsed.utterance, reason, parsed.target_form_count, language)


@cache
def _is_incomplete_type(utterance_type: str) -> bool:
    return bool(_INCOMPLETE_TYPE.search(utterance_type))


@cache
def _parse_language(cell: str) -> str:
    """Return the first language: childes-db lists all those of the transcript, the main one first."""
    return re.split(r"[\s,;]", cell.lower(), maxsplit=1)[0]


@cache
def _normalize_code(speaker: str) -> str:
    return "_".join(speaker.strip("*:").upper().split())


def _get_speaker_code(row: Row) -> str:
    return _normalize_code(row.speaker or row.role)


def _collect_roles(rows: list[Row], child: Child) -> dict[str, str]:
    """Return the roles by speaker code. Without roles, a speaker with the child's name is the target child."""
    distinct_rows = {(row.speaker, row.role): row for row in rows}.values()
    roles = {_get_speaker_code(row): row.role for row in sorted(distinct_rows, key=lambda row: bool(row.role))}
    roles.pop("", None)
    child_code = _normalize_code(child.name)
    if roles.get(child_code) == "" and not find_target_children(roles):
        roles[child_code] = "Target_Child"
    return roles


def _identify_children(table: Table) -> dict[tuple[str, ...], Child]:
    """Return the child of each row. Within a transcript case is ignored, and a blank takes the one value given."""
    rows_by_transcript: dict[str, list[Row]] = {}
    for row in {_get_child_key(row): row for row in reversed(table.rows)}.values():
        rows_by_transcript.setdefault(row.transcript, []).append(row)
    return {
        _get_child_key(row): Child(
            table.origin.directory, *(_resolve_field(table, rows, row, field) for field in _CHILD_FIELDS)
        )
        for rows in rows_by_transcript.values()
        for row in rows
    }


def _resolve_field(table: Table, transcript_rows: list[Row], row: Row, field: str) -> str:
    values = {value.lower(): value for other in transcript_rows if (value := getattr(other, field))}
    if own_value := getattr(row, field):
        return values[own_value.lower()]
    if len(values) > 1:
        cause = f"the {field.replace('_', ' ')} is missing, and could be {format_names(sorted(values.values()))}"
        raise table.create_error(row, cause)
    return next(iter(values.values()), "")


def _detect_tag_style(table: Table) -> TagStyle:
    """A table may capitalize the start of a sentence, so only its tags mark proper nouns."""
    tags = {tag for cell in {row.tags for row in table.rows} for tag in cell.lower().split()}
    style = TagStyle.detect_style("| ".join([*tags, ""]), is_german=False)
    return TagStyle(is_universal=style.is_universal or table.is_tokenized, capitals_mark_names=False)

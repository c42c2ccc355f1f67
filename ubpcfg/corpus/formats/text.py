"""Plain text, one utterance a line. A file is plain text only if its lines hold nothing but words."""

import re
from collections import Counter

from ubpcfg.corpus.age import Age
from ubpcfg.corpus.files import Document
from ubpcfg.corpus.formats.unsupported import SALT
from ubpcfg.corpus.recording import AGE_FROM_FILE_NAME_NOTE, Child, Content, Recording
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.corpus.speaker_labels import MIN_BARE_LABEL_SHARE, SAMPLE_LINE_COUNT, find_speaker_label
from ubpcfg.corpus.tags import TagStyle
from ubpcfg.corpus.text_utterances import UNAMBIGUOUS_CHAT_CODE, TextUtteranceParser
from ubpcfg.errors import InputError

SUFFIXES = (".txt",)

_ADVICE = "give only the words, one utterance a line, or a table with a header and speaker and utterance columns"
_CHAT_TIER = re.compile(r"(\*\w{2,7}|%[a-z]{3,5}):\s")
_START_MARKER = re.compile(r"[#*•>$^]+\s*")
_COMMENT_LINE = re.compile(r"(#+|//) ?\w")
_CONTROL_CHARACTER = re.compile("[\\x01-\\x08\\x0e-\\x14\\x16-\\x1b]")
_MARKUP_HINT = re.compile("[*%#/\\x01-\\x1b]")
_SALT_LABEL = re.compile(r"([A-Z])[ \t]+.*[a-z]")
_ONE_LETTER_WORDS = frozenset("AIOUY")
_BRACKETED_TEXT = re.compile(r"[(\[{]\w[^\n()\[\]{}]*[)\]}]")

# What a file is, if most of its lines match. Speech has such lines too, but never as its majority.
_LINE_PATTERNS = {
    "time stamps": re.compile(r"^\W*\d+[:.]\d\d\b.*[^\W\d]|\d:\d\d[\d:.,]*\W*$|\b\d+_\d+\W*$"),
    "line numbers or counts": re.compile(r"^[(\[]?\d+(?:[.):\]]\s*|[\s,;|]+)\W*[^\W\d]"),
    "part-of-speech tags": re.compile(r"^(?:(?:\S*[a-z\W][/_][A-Z][A-Z$]+|[a-z:]+\|\S+|\S+/[A-Z.]|[.?!,])(?:\s+|$))+$"),
    "markup or program code": re.compile(r"^<(?!s>)\w[^<>]*>.*</\w+>$|^[\w.]+ ?(?:=|<-|-->|->) ?\S|[{}]$"),
}
_MIN_MATCHING_LINES = 2
_MIN_MATCHING_SHARE = 0.6
_COLUMN_SEPARATOR = re.compile(r"\t| {3,}|(?<=\S)[,;|](?=[^\s\d])|(?<=\D)[,;|](?=\d)| \| ")

_CHAT_CODES_NOTE = "CHAT codes in {names} are interpreted."
_BRACKETS_NOTE = "Text in brackets in {names} is read as words: remove it if it is a comment."


def read_text(document: Document, parser: TextUtteranceParser) -> Recording:
    """Read a text file as one transcript of one speaker."""
    stripped_lines = (line.strip() for line in document.text.splitlines())
    lines_by_number = {number: line for number, line in enumerate(stripped_lines, 1) if line}
    line_numbers = list(lines_by_number)
    lines = list(lines_by_number.values())

    def create_error(index: int, cause: str) -> InputError:
        return document.create_error(line_numbers[index], cause)

    if all(_START_MARKER.match(line) and not _CHAT_TIER.match(line) for line in lines):
        lines = [_START_MARKER.sub("", line, count=1) or line for line in lines]
    if _has_salt_labels(lines[:SAMPLE_LINE_COUNT]):
        raise SALT.create_error(document.label)
    if violation := _find_non_speech(lines):
        raise create_error(*violation)
    style = TagStyle(is_universal=True, capitals_mark_names=False)
    has_chat_codes = bool(UNAMBIGUOUS_CHAT_CODE.search(document.text))
    if has_chat_codes:
        utterances = parser.parse_coded_texts([(line, "") for line in lines], style, create_error)
    else:
        parsed = {line: parser.parse_plain_text(line, "", style) for line in set(lines)}
        utterances = [parsed[line] for line in lines]
    age = Age.from_file_name(document.name)
    source = compute_fingerprint([str(age), *(" ".join(u.utterance.words) for u in utterances)])
    content = Content(utterances, source, list(enumerate(line_numbers, 1)))
    notes = {
        AGE_FROM_FILE_NAME_NOTE: bool(age),
        _CHAT_CODES_NOTE: has_chat_codes,
        _BRACKETS_NOTE: not has_chat_codes and bool(_BRACKETED_TEXT.search(document.text)),
    }
    applicable_notes = tuple(note for note, applies in notes.items() if applies)
    child = Child(document.directory)
    return Recording(
        document.name,
        document.label,
        age,
        child,
        None,
        lambda _: content,
        lambda: list(lines_by_number.values()),
        notes=applicable_notes,
    )


def _has_salt_labels(lines: list[str]) -> bool:
    """Test for a one-letter speaker label on nearly every line, as in `C more juice.`"""
    labels = [match[1] for match in map(_SALT_LABEL.match, lines) if match]
    return len(labels) >= max(2, MIN_BARE_LABEL_SHARE * len(lines)) and not _ONE_LETTER_WORDS.issuperset(labels)


def _find_non_speech(lines: list[str]) -> tuple[int, str] | None:
    """Return the index of a line that shows the file not to be plain text, and the cause."""
    for index, line in enumerate(lines):
        if not _MARKUP_HINT.search(line):
            continue
        if _CHAT_TIER.match(line):
            return (
                index,
                "a CHAT tier in a plain text file; give the whole CHAT file, with its headers, or only the words",
            )
        if _CONTROL_CHARACTER.search(line):
            return index, "not plain text, as it has a control character, such as a terminal's color code"
        if _COMMENT_LINE.match(line):
            return index, f"{line.split()[0]!r} starts this line but not all, so it may be a comment; {_ADVICE}"
    if label := find_speaker_label(lines):
        return label[0], f"{label[1]!r} looks like a speaker label; {_ADVICE}"
    return _find_structure(lines[:SAMPLE_LINE_COUNT])


def _find_structure(lines: list[str]) -> tuple[int, str] | None:
    """Detect what most lines have besides words."""
    min_line_count = max(_MIN_MATCHING_LINES, _MIN_MATCHING_SHARE * len(lines))
    for description, pattern in _LINE_PATTERNS.items():
        indices = [index for index, line in enumerate(lines) if pattern.search(line)]
        if len(indices) >= min_line_count:
            return indices[0], f"not plain text, as most lines have {description}; {_ADVICE}"
    return _find_columns(lines, min_line_count)


def _find_columns(lines: list[str], min_line_count: float) -> tuple[int, str] | None:
    """Detect a table without a known header. If no cell has a space, the separator is taken to divide words."""
    rows = [_COLUMN_SEPARATOR.split(line.rstrip(",;|")) for line in lines]
    width, row_count = Counter(map(len, rows)).most_common(1)[0]
    if width == 1 or row_count < min_line_count:
        return None
    indices = [index for index, cells in enumerate(rows) if len(cells) == width]
    has_phrases = any(" " in cell.strip() for index in indices for cell in rows[index])
    is_conll = width > 2 and all(rows[index][0].isdecimal() and "\t" in lines[index] for index in indices)
    if has_phrases or is_conll:
        return indices[0], f"not plain text, as most lines have {width} columns; {_ADVICE}"
    return None

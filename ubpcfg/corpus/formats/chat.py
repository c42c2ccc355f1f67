"""CHAT transcripts: the headers, and the division of the body into utterances."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

from ubpcfg.corpus.age import Age
from ubpcfg.corpus.chat_utterances import ChatUtteranceParser, Dialect, parse_chat
from ubpcfg.corpus.files import Document
from ubpcfg.corpus.recording import AGE_FROM_FILE_NAME_NOTE, Child, Content, Recording, Speakers, find_focal_children
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.corpus.tags import TagStyle
from ubpcfg.errors import InputError

if TYPE_CHECKING:
    from pylangacq import Headers, Participant

SUFFIXES = (".cha", ".chat", ".cex")

_FIRST_HEADER = re.compile(r"\s*@(UTF8|Begin|Font|PID|Languages|Participants)\b", re.IGNORECASE)
_HEADER_NAMES = {
    name.lower(): name for name in ("@Participants", "@ID", "@Languages", "@Date", "@Age of", "@Birth of", "@Options")
}
_HEADER_NAME = re.compile("|".join(_HEADER_NAMES), re.IGNORECASE)
_CONVERSATION_ANALYSIS = re.compile(r"\b(CA|heritage)\b", re.IGNORECASE)
_INDENTED_TIER = re.compile(r"\n[ \t]+(?=[*%]\w+:|@[A-Z])")
_INVALID_LINE = re.compile(r"\n(?:(?![@%\s]|\*[^\s:]+:|\Z)|@Begin\b)")
_MAIN_LINE = re.compile(r"\n\*[^\n]*")
_WHOLE_MAIN_LINE = re.compile(r"\n\*[^\n]*(?:\n[ \t][^\n]*)*")
_CONTINUATION = re.compile(r"\s*\n\s*")
_MOR_TIER = re.compile(r"\n%(?:mor|MOR):[^\n]*(?:\n[ \t][^\n]*)*")
_TIME_MARK = re.compile(" ?\x15[^\x15\n]*\x15")
_END_SEARCH_LENGTH = 200  # the last characters of a file, which hold @End and any blank lines after it

_UNDECLARED_SPEAKER_NOTE = "Speakers who are not in @Participants speak in {names}: check for mistyped codes."
_MISSING_END_NOTE = "There is no @End line in {names}: check that nothing was cut off."


def is_chat(text: str) -> bool:
    return bool(_FIRST_HEADER.match(text))


def read_chat(document: Document, speakers: Speakers, parser: ChatUtteranceParser) -> Recording:
    """Parse the headers. The utterances are parsed only if the recording is selected."""
    header_text = _INDENTED_TIER.sub("\n", "\n" + document.text.partition("\n*")[0]).partition("\n*")[0]
    headers = parse_chat(_HEADER_NAME.sub(lambda name: _HEADER_NAMES[name[0].lower()], header_text)).headers()[0]
    declared_roles = {participant.code.upper(): participant.role for participant in headers.participants}
    roles = _find_undeclared_speakers(document.text, declared_roles) | declared_roles
    if not roles:
        raise InputError(f"{document.label}: not a CHAT transcript, as it has no @Participants and no *speaker")
    child_codes = find_focal_children(roles, speakers)
    children = [participant for participant in headers.participants if participant.code.upper() in child_codes]
    ages = {_parse_age(document, headers, child) or _compute_age(headers, child) for child in children}
    header_age = ages.pop() if len(ages) == 1 else None
    age = header_age or Age.from_file_name(document.name)
    notes = {
        AGE_FROM_FILE_NAME_NOTE: bool(age and not header_age),
        _UNDECLARED_SPEAKER_NOTE: len(roles) > len(declared_roles),
        _MISSING_END_NOTE: "@end" not in document.text[-_END_SEARCH_LENGTH:].lower(),
    }
    child = _identify_child(document, headers, children)
    date = str(headers.date or "")
    identity = f"{age} {date} {child.corpus} {child.name}".lower()
    languages = re.findall(r"[\w-]+", " ".join(headers.languages).lower())
    is_conversation_analysis = bool(_CONVERSATION_ANALYSIS.search(headers.options or ""))
    return Recording(
        document.name,
        document.label,
        age,
        child,
        roles,
        partial(_load_content, document, parser, identity, languages, is_conversation_analysis),
        partial(_list_turns, document),
        has_mor_tiers=True,
        date=date,
        language=languages[0] if languages else "",
        notes=tuple(note for note, applies in notes.items() if applies),
    )


def _load_content(
    document: Document,
    parser: ChatUtteranceParser,
    identity: str,
    languages: list[str],
    is_conversation_analysis: bool,
    codes: Collection[str],
) -> Content:
    text = _INDENTED_TIER.sub("\n", "\n" + document.text)
    if "\n%umor:" in text and not _MOR_TIER.search(text):
        text = text.replace("\n%umor:", "\n%mor:")
    document = document._replace(text=text[1:])
    body = "".join(text.partition("\n*")[1:])
    _check_lines(document, body)
    selected_speaker = re.compile(f"(?:{'|'.join(map(re.escape, codes))}):", re.IGNORECASE)
    all_blocks = _TIME_MARK.sub("", body).split("\n*")  # the first is empty, so an index is a turn's number
    header_line_count = text.count("\n", 0, len(text) - len(body))
    lines = list(accumulate((block.count("\n") + 1 for block in all_blocks), initial=header_line_count))
    turns = [turn for turn, block in enumerate(all_blocks) if codes and selected_speaker.match(block)]
    blocks = [all_blocks[turn] for turn in turns]
    style = TagStyle.detect_style("".join(_MOR_TIER.findall(body)), is_german="deu" in languages)
    dialect = Dialect(is_conversation_analysis, is_english=languages[:1] in ([], ["eng"], ["en"]), has_mor_tiers=True)
    utterances = parser.parse_blocks(blocks, style, partial(_create_block_error, document), dialect)
    speech = unicodedata.normalize("NFC", "".join(_MAIN_LINE.findall(body)))
    source = compute_fingerprint([identity, speech.replace(" ", "").replace("\t", "")])
    return Content(utterances, source, [(turn, lines[turn]) for turn in turns])


def _list_turns(document: Document) -> list[str]:
    """Return each main line, with its continuation lines joined and without time marks."""
    text = _TIME_MARK.sub("", _INDENTED_TIER.sub("\n", "\n" + document.text))
    return [_CONTINUATION.sub(" ", line).strip() for line in _WHOLE_MAIN_LINE.findall(text)]


def _find_undeclared_speakers(text: str, declared_codes: Collection[str]) -> dict[str, str]:
    declared = "|".join(map(re.escape, declared_codes))
    return dict.fromkeys(map(str.upper, re.findall(rf"\n\*(?!(?:{declared}):)([^\s:]+):", "\n" + text)), "")


def _parse_age(document: Document, headers: Headers, child: Participant) -> Age | None:
    """Parse the age in the child's @ID line, or in the @Age line of older files."""
    text = str(child.age) if child.age else headers.other.get(f"Age of {child.code}", "")
    try:
        return Age.parse(text) if ";" in text else None
    except InputError as error:
        header = re.search(rf"\|{re.escape(child.code)}\||@Age of", document.text, re.IGNORECASE)
        raise document.create_error(document.get_line_number(header.start() if header else 0), str(error)) from None


def _compute_age(headers: Headers, child: Participant) -> Age | None:
    """Compute the age from @Birth and @Date."""
    if not child.birth or not headers.date:
        return None
    birth_date = parse_chat(f"@Date:\t{child.birth}").headers()[0].date  # pylangacq parses only this header as a date
    return Age.from_dates(birth_date, headers.date) if birth_date and birth_date <= headers.date else None


def _identify_child(document: Document, headers: Headers, children: list[Participant]) -> Child:
    corpus = next((person.corpus for person in (*children, *headers.participants) if person.corpus), "")
    names = [child.name for child in children if child.name.lower() not in ("", "child", "target_child")]
    return Child(document.directory, corpus, " and ".join(names))


def _check_lines(document: Document, body: str) -> None:
    """Refuse a line that pylangacq would silently drop, or join to the previous line."""
    if invalid := _INVALID_LINE.search(body):
        line_number = document.get_line_number(len(document.text) - len(body) + invalid.start() + 1)
        if "@" in invalid[0]:
            raise document.create_error(line_number, "a second @Begin; keep each transcript in a file of its own")
        raise document.create_error(line_number, "a CHAT line must start with *CODE:, %tier:, @header or a tab")


def _create_block_error(document: Document, block: str, cause: str) -> InputError:
    text = "\n" + _TIME_MARK.sub("", document.text)
    return document.create_error(text.count("\n", 0, text.index("\n*" + block)) + 1, cause)

"""CoNLL-U treebanks, parsed by rustling. A sentence is a row, and its `# key = value` comments are the columns."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ubpcfg.corpus.files import Document
from ubpcfg.corpus.tabular.columns import ColumnMapping
from ubpcfg.corpus.tabular.recordings import GLOSS_NOTE
from ubpcfg.corpus.tabular.table import Table, TableOrigin, build_table
from ubpcfg.corpus.words import split_words

if TYPE_CHECKING:
    from rustling.conllu import Sentence, Token

SUFFIXES = (".conllu", ".conll")

_FIELD_COUNT = 10
_FIRST_TOKEN_LINE = re.compile(rf"(?:\s*#[^\n]*\n)*\s*1(?:-\d+)?(?:\t[^\t\n]*){{{_FIELD_COUNT - 1}}}\t*(?:\n|\Z)")
_TOKEN_ID = re.compile(r"\d+(?:[-.]\d+)?")
_ENGLISH_CLITIC = re.compile(r"n['’]t|['’](?:s|d|ll|m|re|ve)", re.IGNORECASE)
_SPEAKER_ATTRIBUTE = re.compile(r"(?:^|\|)speaker(?:_?id)?=([^|]+)", re.IGNORECASE)
_COLUMN_NAMES = {"child_age": "age_months"}
# Comments that repeat the words or mark the structure of a document.
_REDUNDANT_COMMENT = re.compile(r"text|childes_toks|translit|newpar.*|global\..*|utterance|gloss|sentence")


def is_conllu(text: str) -> bool:
    return bool(_FIRST_TOKEN_LINE.match(text))


def read_conllu(document: Document, mapping: ColumnMapping) -> Table:
    from rustling.conllu import CoNLLU

    line_numbers = _validate_lines(document)
    sentences = [
        sentence for sentence in CoNLLU.from_strs([document.text], parallel=False).sentences() if sentence.tokens()
    ]
    rows = list(_iterate_rows(sentences))
    header = list(dict.fromkeys(["utterance", *(key for row in rows for key in row)]))
    records = zip(line_numbers, ([row.get(key, "") for key in header] for row in rows), strict=True)
    origin = TableOrigin(document.name, document.label, document.directory, "line")
    notes = (GLOSS_NOTE,) if "childes_toks" in document.text else ()
    return build_table(origin, header, records, mapping)._replace(is_tokenized=True, notes=notes)


def _validate_lines(document: Document) -> list[int]:
    """Return the line of each sentence's first token. Refuse what rustling would merge or reject unlocated."""
    line_numbers = []
    word_count = 0
    is_in_sentence = False
    for number, line in enumerate(map(str.strip, document.text.split("\n")), 1):
        if not line:
            is_in_sentence = False
        if not line or line.startswith("#"):
            continue
        fields = line.split("\t")
        if len(fields) != _FIELD_COUNT or not _TOKEN_ID.fullmatch(fields[0]):
            cause = f"a CoNLL-U line needs {_FIELD_COUNT} fields with tabs between them, the first a token's number"
            raise document.create_error(number, cause)
        if not is_in_sentence:
            line_numbers.append(number)
            word_count = 0
            is_in_sentence = True
        if fields[0].isdecimal():
            word_count += 1
            if int(fields[0]) != word_count:
                cause = f"token {fields[0]} where {word_count} is expected; blank lines belong between sentences"
                raise document.create_error(number, cause)
    return line_numbers


def _iterate_rows(sentences: list[Sentence]) -> Iterator[dict[str, str]]:
    document_id = ""
    for sentence in sentences:
        tokens = sentence.tokens()
        row = {}
        for comment in sentence.comments or ():
            key, separator, value = map(str.strip, comment.partition("="))
            key = key.lower()
            if key == "newdoc id":
                document_id = value
            elif separator and not _REDUNDANT_COMMENT.fullmatch(key):
                row[_COLUMN_NAMES.get(key, key)] = value
        if document_id:
            row.setdefault("transcript", document_id)
        if speaker := _SPEAKER_ATTRIBUTE.search("|".join(token.misc for token in tokens)):
            row.setdefault("speaker", speaker[1])
        words = group_words(tokens)
        is_tagged = all(token.upos != "_" for _, parts in words for token in parts)
        row["utterance"] = " ".join(form for form, _ in words)
        row["tags"] = " ".join(_format_mor_item(parts) for _, parts in words) if is_tagged else ""
        yield row


def group_words(tokens: list[Token]) -> list[tuple[str, list[Token]]]:
    """Return each written word with its syntactic words. A clitic stays on its host, as in CHAT."""
    words: list[tuple[str, list[Token]]] = []
    remaining = (token for token in tokens if "." not in token.id)  # an empty node such as 2.1 was not spoken
    for token in remaining:
        first, _, last = token.id.partition("-")
        parts = list(islice(remaining, max(int(last) - int(first) + 1, 0))) if last else [token]
        parts = [part for part in parts if part.upos.upper() != "PUNCT"]
        form = "_".join(token.form.split())
        if not parts or not split_words(form):
            continue
        if words and (_ENGLISH_CLITIC.fullmatch(form) or _is_elided(words[-1][1][-1])):
            host_form, host_parts = words.pop()
            words.append((host_form + form, host_parts + parts))
        else:
            words.append((form, parts))
    return words


def _is_elided(token: Token) -> bool:
    """Test for a word such as French l', which is written as a part of the next."""
    return token.form.endswith(("'", "’")) and "SpaceAfter=No" in token.misc


def _format_mor_item(parts: list[Token]) -> str:
    lemmas = ("_".join((part.form if part.lemma == "_" else part.lemma).split()) for part in parts)
    return "~".join(f"{part.upos.lower()}|{lemma}" for part, lemma in zip(parts, lemmas, strict=True))

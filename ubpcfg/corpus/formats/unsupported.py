"""Formats that are not read: how each is recognized, and how to convert it."""

import re
from typing import NamedTuple

from ubpcfg.errors import InputError

_SIGNATURE_SEARCH_LENGTH = 20_000  # the first characters of a file
_TO_TABLE = "convert it to a CSV table with speaker and utterance columns"
_TO_TEXT = "save it as plain text in UTF-8, with one utterance a line and nothing else"


class UnsupportedFormat(NamedTuple):
    """`signature` is a regular expression for the content; a format without one is known by its suffixes alone."""

    name: str
    advice: str
    suffixes: str = ""
    signature: str = ""

    def create_error(self, label: str) -> InputError:
        return InputError(f"{label}: {self.name} is not a supported format; {self.advice}")


SALT = UnsupportedFormat(
    "SALT",
    "convert it to CHAT with CLAN's SALTIN command (SALT2CHAT)",
    ".slt",
    r"\A\s*\$ ?\w+ *,|^\+ ?(?i:ca|dob|doe|name|gender|language|context) ?:|^- ?\d+:\d\d *\n[A-Z] ",
)
_FORMATS = (
    UnsupportedFormat(
        "TalkBank XML",
        "download the CHAT edition (.cha) of the corpus, or convert the file with TalkBank's Chatter",
        signature=r"<CHAT\s[^>]*(talkbank|Corpus=)|<u who=[^>]*uID=",
    ),
    UnsupportedFormat("HTML", _TO_TEXT, ".html .htm", r"(?i:\A\s*<(!doctype html|html\b))"),
    UnsupportedFormat(
        "XML",
        f"{_TO_TABLE}, or to CHAT",
        ".xml .trs .exb .exs .tei .flextext",
        r"\A\s*<(\?xml|!DOCTYPE|!--|(?!s>)([\w:]+)[^<>]*>\s*(<\w|[^<]*</\2>\s*(<|\Z)))",
    ),
    SALT,
    UnsupportedFormat(
        "Praat TextGrid",
        "import it into ELAN and save it as .eaf, or convert it with CLAN's PRAAT2CHAT",
        ".textgrid",
        r'\A\s*(File type = )?"ooTextFile',
    ),
    UnsupportedFormat(
        "a subtitle file (SRT or WebVTT)",
        f"convert it with CLAN's SRT2CHAT, or {_TO_TABLE}",
        ".srt .vtt .ass .sbv",
        r"\A\s*WEBVTT|^[\d:.,]+ *--> *[\d:.,]+",
    ),
    UnsupportedFormat("RTF", _TO_TEXT, ".rtf", r"\A\s*\{\\rtf"),
    UnsupportedFormat(
        "JSON", _TO_TABLE, ".json .jsonl .ndjson .ipynb", r"""\A\s*(\[\s*)*(\{\s*["']|\[\s*["'][^\n]*["']\s*[,\]])"""
    ),
    UnsupportedFormat("YAML or TOML", _TO_TABLE, ".yaml .yml .toml"),
    UnsupportedFormat("LaTeX or Toolbox markup", _TO_TEXT, ".tex", r"^\\[a-z_]+[ {\[].*\n+\\[a-z_]+"),
    UnsupportedFormat("Markdown", f"{_TO_TEXT}, or {_TO_TABLE}", ".md", r"^\|? *:?-{3,}:? *\|"),
    UnsupportedFormat(
        "a bracketed treebank", _TO_TEXT, ".mrg .ptb .trees .psd", r"\A\s*(\(\s*)+[A-Z][\w$-]*\s*\([A-Z]"
    ),
    UnsupportedFormat("a word processor document", _TO_TEXT, ".doc .docx .odt .pages"),
    UnsupportedFormat("PDF", _TO_TEXT, ".pdf", r"\A%PDF"),
    UnsupportedFormat("a workbook other than .xlsx", "save it as .xlsx or CSV", ".xls .xlsb .ods .numbers"),
    UnsupportedFormat(
        "a binary data file", _TO_TABLE, ".rds .rda .rdata .sav .dta .parquet .feather .pkl .sqlite .db .nc"
    ),
    UnsupportedFormat("an archive other than .zip", "unpack it first", ".gz .tgz .tar .bz2 .xz .7z .rar"),
)

# Suffixes that mark a file in a directory as a transcript, so that it is named and not ignored.
TRANSCRIPT_SUFFIXES = (".xml", ".slt", ".textgrid", ".trs", ".exb", ".srt", ".vtt", ".xls", ".ods", ".docx", ".rtf")


def check_binary_suffix(label: str, suffix: str) -> None:
    """Refuse a file of a format that has no signature, before it is decoded."""
    for file_format in _FORMATS:
        if suffix in file_format.suffixes.split() and (not file_format.signature or suffix == ".pdf"):
            raise file_format.create_error(label)


def check_text_format(label: str, suffix: str, text: str) -> None:
    """Refuse a text file of a known unsupported format. The content identifies it better than the suffix."""
    start = text[:_SIGNATURE_SEARCH_LENGTH]
    for file_format in _FORMATS:
        if file_format.signature and re.search(file_format.signature, start, re.MULTILINE):
            raise file_format.create_error(label)
    for file_format in _FORMATS:
        if suffix in file_format.suffixes.split():
            raise file_format.create_error(label)

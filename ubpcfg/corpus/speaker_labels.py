"""Finding speaker labels in text that should hold only words."""

import re
from collections import Counter
from collections.abc import Sequence

# Words that name a speaker, as the values of a column or at the start of a line.
SPEAKER_WORDS = frozenset(
    re.findall(
        r"\w+",
        """chi mot fat inv exa sis bro adu gma child targetchild target_child kid mother father mum mom mummy mommy dad
        daddy adult parent caregiver investigator examiner experimenter interviewer teacher sibling""",
    )
)

_PUNCTUATION = re.compile(r"[^\w '.?!]")
# No utterance starts like this, so one line suffices.
_CERTAIN_LABEL = re.compile(
    r"(\*\w{2,7}:(?=\s)|[A-Z]{3}:|(?i:chi|mot|fat|child|mother|father|adult|speaker ?\w+):|(?:CHI|MOT|FAT)[\t,;])"
)
# `Mum:`, `Aunt May (off camera):`, `[Mum]`, `(Mum)`, `<Mum>`, `Mum>` and `Mum - `, with speech after them.
_NAME = r"[^\W\d][\w.'’-]*(?: [\w.'’-]+){0,2}"
_PUNCTUATED_LABEL = re.compile(
    rf"[\"*_•-]* ?({_NAME}(?: ?[(\[][^()\[\]]*[)\]])? ?[:：](?!:)|\[{_NAME}\]|\({_NAME}\)(?= )|<(?!s>){_NAME}>(?= )"
    rf"|{_NAME} ?>(?= )|[A-Z]\w* [-–—=](?= ))"
)
_SPEAKER_CODE = re.compile(r"[A-Z]{3}|[A-Z]{1,3}\d{1,2}|SPEAKER_?\d+")

# A label may start only the first line of a turn, so a minority of lines suffices. Speech has few such lines.
_MIN_PUNCTUATED_SHARE = 0.3
# A capitalized label that recurs this often is a speaker even among long turns.
_MIN_RECURRENCES = 3
_MIN_RECURRING_SHARE = 0.05
# Labels without punctuation resemble words, so nearly every line must have one.
MIN_BARE_LABEL_SHARE = 0.8
# What most lines of a file have in common is evident from its first lines.
SAMPLE_LINE_COUNT = 1000


def find_speaker_label(lines: Sequence[str]) -> tuple[int, str] | None:
    """Return the index of the first labelled line and its label, if `lines`, stripped and not blank, are dialogue."""
    candidates = [(index, line) for index, line in enumerate(lines) if _PUNCTUATION.search(line)]
    for index, line in candidates:
        if match := _CERTAIN_LABEL.match(line):
            return index, match[1].strip()
    labels = [(index, match[1]) for index, line in candidates if (match := _PUNCTUATED_LABEL.match(line))]
    if len(labels) >= max(2, _MIN_PUNCTUATED_SHARE * len(lines)):
        return labels[0]
    counts = Counter(label for _, label in labels if not label.islower())
    for index, label in labels:
        if counts[label] >= max(_MIN_RECURRENCES, _MIN_RECURRING_SHARE * len(lines)):
            return index, label
    return _find_bare_label(lines[:SAMPLE_LINE_COUNT])


def _find_bare_label(lines: Sequence[str]) -> tuple[int, str] | None:
    labels = []
    for index, line in enumerate(lines):
        first_word = line.split(maxsplit=1)[0].rstrip(",;.")
        is_code = bool(_SPEAKER_CODE.fullmatch(first_word)) and not line.isupper()
        if is_code or first_word.lower() in SPEAKER_WORDS:
            labels.append((index, first_word))
    # "mummy look" and "daddy go" are speech, unless the child has a label too.
    has_label = any(label.lower() in ("chi", "child") or _SPEAKER_CODE.fullmatch(label) for _, label in labels)
    return labels[0] if has_label and len(labels) >= max(2, MIN_BARE_LABEL_SHARE * len(lines)) else None

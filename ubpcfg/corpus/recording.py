"""What every format's reader returns: the metadata to select a transcript by, and a function that loads it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from ubpcfg.corpus.age import Age
from ubpcfg.corpus.filters import ParsedUtterance
from ubpcfg.corpus.records import Origin

AGE_FROM_FILE_NAME_NOTE = "The age is taken from the file name for {names}."

# The codes that the user chose, in upper case; ALL_SPEAKERS; or None for the target child.
Speakers = frozenset[str] | None
ALL_SPEAKERS = frozenset("*")

_TARGET_CHILD_CODES = ("CHI", "TARGET_CHILD", "CHILD")


class Child(NamedTuple):
    """What distinguishes children. A field that the input does not give is empty."""

    directory: str = ""
    corpus: str = ""
    name: str = ""
    id: str = ""


class Content(NamedTuple):
    """The selected speakers' utterances, and a fingerprint of the whole recording."""

    utterances: list[ParsedUtterance]
    source: str
    positions: list[tuple[int, int]]  # by utterance: its `turn` and `line`


@dataclass(frozen=True)
class Recording:
    """A transcript whose utterances are not parsed yet."""

    name: str
    label: str  # its path, for messages
    age: Age | None
    child: Child
    roles: dict[str, str] | None  # by upper-case speaker code; None if the input marks no speakers
    load_content: Callable[[Collection[str]], Content]  # takes the codes of the selected speakers
    list_turns: Callable[[], list[str]]  # the utterances of all speakers, as the file has them
    origin: Origin | None = None
    has_mor_tiers: bool = False  # whether the format can have them
    date: str = ""
    language: str = ""  # of the utterances that have none of their own
    speaker_column: str = ""  # of a table, for messages
    notes: tuple[str, ...] = ()  # shown if the recording is selected, with `{names}` replaced by the recordings' names


def find_target_children(roles: dict[str, str]) -> list[str]:
    """Return the codes whose role is Target_Child, or else a code such as CHI that has no role."""
    codes = [code for code, role in roles.items() if role.lower().replace(" ", "_") == "target_child"]
    return codes or [code for code in _TARGET_CHILD_CODES if roles.get(code) == ""][:1]


def find_focal_children(roles: dict[str, str], speakers: Speakers) -> list[str]:
    """Return the codes of the children whose age and name are the recording's."""
    children = [code for code, role in roles.items() if "child" in role.lower() or code == "CHI"]
    candidates = find_target_children(roles) or children
    return [code for code in candidates if speakers and code in speakers] or candidates

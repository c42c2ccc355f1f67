"""The rules by which utterances are excluded."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ubpcfg.corpus.records import Sentence, Utterance
from ubpcfg.errors import InputError

DEFAULT_POSTCODES = ("I", "IMIT", "SR", "R", "PI", "IN", "EXC")
FORMS = ("target", "spoken")
TOKENS = ("words", "morphemes", "lemmas")
NO_MOR_REASON = "no usable %mor tier"


class ParsedUtterance(NamedTuple):
    """An utterance as read. `language` is empty unless the utterance has its own, such as a CHAT precode."""

    utterance: Utterance
    exclusion_reason: str | None = None
    target_form_count: int = 0
    language: str = ""


@dataclass(frozen=True)
class Filters:
    """The utterance filters. Each field is the parameter of `ubpcfg.read` that has its name."""

    keep_unintelligible: bool = False
    keep_incomplete: bool = False
    postcodes: frozenset[str] = frozenset(DEFAULT_POSTCODES)
    forms: str = "target"
    max_words: int | None = None
    tokens: str = "words"

    def __post_init__(self) -> None:
        if self.forms not in FORMS:
            raise InputError(f"forms must be 'target' or 'spoken', not {self.forms!r}")
        if self.tokens not in TOKENS:
            raise InputError(f"tokens must be 'words', 'morphemes' or 'lemmas', not {self.tokens!r}")
        if self.max_words is not None and self.max_words < 1:
            raise InputError(f"max_words must be at least 1, not {self.max_words}")

    def get_exclusion_reason(
        self, words: Sentence, *, unintelligible: bool, incomplete: bool = False, postcodes: Iterable[str] = ()
    ) -> str | None:
        """Return the first reason to exclude an utterance, so that each is counted once, or None to keep it."""
        if unintelligible and not self.keep_unintelligible:
            return "unintelligible"
        if incomplete and not self.keep_incomplete:
            return "incomplete"
        if not self.postcodes.isdisjoint(postcodes):
            return "postcode"
        if not words:
            return "no words"
        if self.max_words is not None and len(words) > self.max_words:
            return "too long"
        return None


def split_list(names: str | Iterable[str]) -> list[str]:
    """Return the items of `"a, b"` or `["a", "b"]`."""
    joined = names if isinstance(names, str) else ",".join(names)
    return joined.replace(",", " ").split()


def parse_postcodes(postcodes: str | Iterable[str]) -> frozenset[str]:
    """Return postcodes in upper case, from `"I,sr"`, `["[+ I]"]` or `"none"`."""
    return frozenset(code.strip("[+]").upper() for code in split_list(postcodes)) - {"", "NONE"}

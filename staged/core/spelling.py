"""Letter case and punctuation in the files that users write.

`Red` and `red.` are `red` in ordinary spelling but not in a phonetic alphabet, so where it matters the user says which.
"""

import unicodedata
from functools import lru_cache

from staged.errors import InputError

SPELLINGS = ("plain", "exact")


def check_spelling(spelling: object) -> None:
    """Refuse a setting that is not "plain", "exact" or None."""
    if spelling not in (None, *SPELLINGS):
        raise InputError(f"spelling must be {' or '.join(SPELLINGS)}, not {spelling!r}")


@lru_cache(maxsize=1 << 16)
def normalize_spelling(syllable: str) -> str:
    """Convert `syllable` to lower case and straight apostrophes, and strip punctuation from both ends."""
    punctuation = "".join(character for character in syllable if unicodedata.category(character).startswith("P"))
    return syllable.strip(punctuation).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


class SpellingChecker:
    """Detects two forms that differ only in letter case or punctuation."""

    def __init__(self, hint: str) -> None:
        self._hint = hint
        self._first_forms: dict[str, tuple[str, str]] = {}

    def check_form(self, form: str, location: str) -> None:
        """Record `form` and its first `location`, or raise `InputError` if it conflicts with an earlier form."""
        other, other_location = self._first_forms.setdefault(normalize_spelling(form) or form, (form, location))
        if other != form:
            raise InputError(
                f"{form!r} and {other!r} ({other_location}) differ only in letter case or punctuation: {self._hint}"
            )

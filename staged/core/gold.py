"""The gold lexicon against which a learner is evaluated."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from staged.core.pairs import Pair, make_string, make_value
from staged.core.spelling import normalize_spelling
from staged.errors import InputError


class GoldEntry(NamedTuple):
    """A word and an object that it names."""

    word: str
    object: str
    foils: tuple[str, ...] = ()
    """The other alternatives of a forced-choice test; by default all other objects."""


def make_gold_entry(entry: object) -> GoldEntry:
    """Validate and normalize (word, object) or (word, object, foils)."""
    match entry:
        case (str(word), str(label)):
            return GoldEntry(make_string(word), make_value(label))
        case (str(word), str(label), [*foils]) if all(isinstance(foil, str) for foil in foils):
            return GoldEntry(make_string(word), make_value(label), tuple(make_value(str(foil)) for foil in foils))
    raise InputError(f"expected a gold entry such as ('dog', 'DOG'), not {entry!r}")


def align_gold(gold: Iterable[Sequence], pairs: Sequence[Pair]) -> list[GoldEntry]:
    """Validate `gold`, and respell it where it differs from `pairs` in letter case or punctuation only."""
    syllables = _index_forms({syllable for pair in pairs for syllable in pair.description.split()})
    values = _index_forms({value for pair in pairs for value, _ in pair.event})
    entries = []
    for word, label, foils in map(make_gold_entry, gold):
        aligned_word = " ".join(_match_form(syllable, syllables) for syllable in word.split())
        aligned_foils = tuple(_match_form(foil, values) for foil in foils)
        entries.append(GoldEntry(aligned_word, _match_form(label, values), aligned_foils))
    if not entries:
        raise InputError("the gold lexicon is empty")
    return entries


def _index_forms(forms: set[str]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for form in sorted(forms):
        index[normalize_spelling(form) or form].append(form)
    return index


def _match_form(form: str, index: dict[str, list[str]]) -> str:
    matches = index.get(normalize_spelling(form) or form, [])
    return matches[0] if len(matches) == 1 else form

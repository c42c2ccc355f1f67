"""The language of the scene game. The learner never sees it."""

import math
import re
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from staged.core.pairs import MAX_SYLLABLES, MAX_TUPLES, make_string, make_value
from staged.core.spelling import SpellingChecker
from staged.errors import InputError, prefix_errors

MAX_OBJECTS = 10_000
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_KEYS = ("description", "object", "features", "relations")

Object = tuple[str, ...]
"""One value for each feature, in the language's order of features."""
Relation = tuple[str, ...]


@dataclass(frozen=True)
class Language:
    """Words and word orders. A template is a sequence of syllables and of placeholders in braces."""

    description: tuple[str, ...]
    """A template with {object1}, {object2} and {relation}."""
    object: tuple[str, ...]
    """A template with a placeholder for each feature."""
    features: dict[str, dict[str, str]]
    """feature → value → its word"""
    relations: dict[Relation, str]

    def objects(self) -> list[Object]:
        """List every object that can appear.

        Returns
        -------
        list of tuple
            One value for each feature, in the order of `features`.
        """
        return list(product(*self.features.values()))

    def words(self) -> dict[str, str]:
        """List the words for the values of objects.

        Returns
        -------
        dict
            The syllables of each value.
        """
        return {value: word for words in self.features.values() for value, word in words.items()}

    def phrase(self, values: Object) -> str:
        """Describe an object.

        Parameters
        ----------
        values
            One value for each feature.

        Returns
        -------
        str
            A string such as "red cir cle".
        """
        words = {name: self.features[name][value] for name, value in zip(self.features, values, strict=True)}
        return fill_template(self.object, words)

    def list_syllables(self) -> list[str]:
        """List the distinct syllables."""
        literals = [part for part in self.description + self.object if not parse_placeholder(part)]
        return list(dict.fromkeys(" ".join([*literals, *self.words().values(), *self.relations.values()]).split()))

    def resize_features(self, size: int | None) -> Language:
        """A world with `size` values for each feature: the first ones, then synthetic words of one syllable."""
        if size is None:
            return self
        if size < 1:
            raise InputError(f"the size of the world must be at least 1, not {size}")
        _check_object_count(size ** len(self.features))
        features = {}
        for name, words in self.features.items():
            synthetic = [f"{name}#{index + 1}" for index in range(len(words), size)]
            features[name] = dict(islice(words.items(), size)) | {value: value for value in synthetic}
        return replace(self, features=features)


def parse_placeholder(part: str) -> str | None:
    """Return the name of a template's placeholder, or None for a syllable."""
    return part[1:-1] if part.startswith("{") else None


def fill_template(template: tuple[str, ...], strings: dict[str, str]) -> str:
    """Replace each placeholder of `template` by its entry in `strings`."""
    return " ".join(strings[placeholder] if (placeholder := parse_placeholder(part)) else part for part in template)


def make_language(data: dict[str, Any]) -> Language:
    """Check the contents of a language file."""
    if not data:
        raise InputError("the language is empty; `staged language` prints one to start from")
    data = _normalize_keys(data)
    spelling = data.pop("spelling", None)
    if spelling not in (None, "exact"):
        raise InputError(f'spelling can only be "exact", not {spelling!r}')
    if invalid_keys := data.keys() ^ set(_KEYS):
        key = min(invalid_keys, key=lambda key: (key in _KEYS, key))  # an unknown key often explains a missing one
        problem = "is missing" if key in _KEYS else "is unknown"
        raise InputError(f"{key!r} {problem}: a language has description and object, then features and relations")
    features = _parse_features(data["features"])
    relations = _parse_relations(data["relations"])
    with prefix_errors("description"):
        description = _parse_template(data["description"], ["object1", "object2", "relation"])
    with prefix_errors("object"):
        language = Language(description, _parse_template(data["object"], list(features)), features, relations)
    _check_limits_and_values(language)
    if spelling is None:
        _check_spelling(language)
    return language


def _parse_table(data: Any) -> dict[str, Any]:
    if not isinstance(data, dict) or not data:
        raise InputError("expected a [table] with at least one entry")
    return data


def _parse_string(data: Any) -> str:
    if not isinstance(data, str):
        raise InputError(f"expected syllables in quotes, not {data!r}")
    return make_string(data)


def _normalize_name(text: str) -> str:
    return make_string(text).replace(" ", "").lower() if text.strip() else ""


def _normalize_keys(data: Any) -> dict[str, Any]:
    """A table whose keys are names, in which letter case and spaces do not matter."""
    named = {_normalize_name(key): value for key, value in _parse_table(data).items()}
    if len(named) < len(data):
        raise InputError(f"two of {', '.join(data)} are the same name")
    return named


def _parse_features(data: Any) -> dict[str, dict[str, str]]:
    features: dict[str, dict[str, str]] = {}
    with prefix_errors("features"):
        for name, words in _normalize_keys(data).items():
            with prefix_errors(name):
                features[make_value(name)] = {}
                for value, word in _parse_table(words).items():
                    with prefix_errors(value):
                        if make_value(value) in features[name]:
                            raise InputError("this value is given twice")
                        features[name][make_value(value)] = _parse_string(word)
        if len(features) < 2:
            raise InputError("objects need at least two features, such as [features.colour] and [features.shape]")
    return features


def _parse_relations(data: Any) -> dict[Relation, str]:
    relations: dict[Relation, str] = {}
    with prefix_errors("relations"):
        for key, string in _parse_table(data).items():
            with prefix_errors(key):
                values = tuple(sorted(set(map(make_value, key.replace(",", " ").split() or [key]))))
                if values in relations:
                    raise InputError("this relation is given twice")
                relations[values] = _parse_string(string)
    return relations


def _parse_template(data: Any, placeholders: list[str]) -> tuple[str, ...]:
    parts = _PLACEHOLDER.sub(lambda match: f" {{{_normalize_name(match[1])}}} ", _parse_string(data)).split()
    expected = [f"{{{placeholder}}}" for placeholder in placeholders]
    if sorted(part for part in parts if "{" in part or "}" in part) != sorted(expected):
        raise InputError(f"{data!r} must have each of {', '.join(expected)} once, and no other braces")
    return tuple(parts)


def _check_spelling(language: Language) -> None:
    hint = 'spell them alike, or put spelling = "exact" on the first line if they are different'
    values = SpellingChecker(hint)
    syllables = SpellingChecker(hint)
    entries = [((), "description", " ".join(language.description)), ((), "object", " ".join(language.object))]
    words = [((value,), value, word) for value, word in language.words().items()]
    relations = [(relation, " ".join(relation), string) for relation, string in language.relations.items()]
    for names, location, string in [*entries, *words, *relations]:
        with prefix_errors(location):
            for value in names:
                values.check_form(value, f"in {location}")
            for syllable in string.split():
                if not parse_placeholder(syllable):
                    syllables.check_form(syllable, f"in {location}")


def _check_object_count(count: int) -> None:
    if count > MAX_OBJECTS:
        raise InputError(f"the features make {count:,} different objects; the limit is {MAX_OBJECTS:,}")


def _check_limits_and_values(language: Language) -> None:
    _check_object_count(math.prod(map(len, language.features.values())))
    seen = {value for relation in language.relations for value in relation}
    for name, words in language.features.items():
        if repeated := seen & words.keys():
            raise InputError(f"features: {name}: {min(repeated)!r} is also a value of another feature or a relation")
        seen |= words.keys()
    if 2 * len(language.features) + max(map(len, language.relations)) > MAX_TUPLES:
        raise InputError(f"an event could have over {MAX_TUPLES} feature tuples, which is the limit")
    longest = max(map(language.phrase, language.objects()), key=lambda string: string.count(" "))
    for relation in language.relations.values():
        description = fill_template(
            language.description, {"object1": longest, "object2": longest, "relation": relation}
        )
        if description.count(" ") >= MAX_SYLLABLES:
            raise InputError(f"a description could have over {MAX_SYLLABLES} syllables, which is the limit")

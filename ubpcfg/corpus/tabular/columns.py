"""Which column of a table holds which field."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from ubpcfg.errors import InputError

_CHILD = "(?:target)?(?:child|chi|subject|subj|participant|kid|infant)"
_AGE_UNIT = "(?:in)?(?:months?|mos?|mths?|m|days?|d|weeks?|wks?|years?|yrs?|y|ymd)"

# Patterns of each field's column names, best first. Names are compared in lower case, without spaces or punctuation.
# A column holds one field: the first here that claims it.
_NAME_PATTERNS = {
    "utterance": "gloss utterance sentence text utterances utt utterancetext transcription orthography speech",
    "speaker": "speakercode speaker spkr?(?:code|id)? talker who participantcode speakerlabel speakername speakerid "
    "participant",
    "role": "speakerrole role participantrole speakertype",
    "age": f"targetchildage age (?:{_CHILD}s?)?age(?:{_AGE_UNIT})? months chronologicalage ageat(?:recording|session)",
    "transcript": "transcriptid transcript filename file session "
    "(?:file|session|recording|visit)(?:id|name|no|number)?",
    "order": "utteranceorder order",
    "type": "type utterancetype",
    "tags": "partofspeech tags pos upos mor",
    "corpus": "corpusname corpus corpusid",
    "child": f"targetchildname child childname {_CHILD}s?name targetchild kid infant name",
    "child_id": f"targetchildid childid {_CHILD}(?:id|code|no|nr|num|number) subject subj participant",
    "id": "id utteranceid uttid sentid",
    "language": "language lang",
    "word_count": "numtokens",
}
FIELDS = tuple(_NAME_PATTERNS)
# The fields that `columns` can name. Those with a unit are `age`; `ignore` names columns that are not to be used.
_AGE_FIELDS = {"age_months": "months", "age_days": "days", "age_weeks": "weeks", "age_years": "years"}
_OPTION_FIELDS = (*FIELDS[:-1], *_AGE_FIELDS, "ignore")
_AGE_UNIT_PATTERNS = {
    "months": "months?$|age(in)?(mos?|mths?|m)$",
    "days": "days?$|age(in)?d$",
    "weeks": "weeks?$|wks?$",
    "years": "years?$|yrs?$|age(in)?y$",
}

ColumnOption = Mapping[str, str | Sequence[str]] | str | Iterable[str] | None


@cache
def normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@dataclass(frozen=True)
class ColumnMapping:
    """The user's `columns` option: column names by field, the unit of ages, and the columns to ignore."""

    names: dict[str, str] = field(default_factory=dict)
    age_unit: str = ""
    ignored_names: frozenset[str] = frozenset()
    assignments: tuple[str, ...] = ()  # from which `from_option` gives this mapping again

    @classmethod
    def from_option(cls, option: ColumnOption) -> ColumnMapping:
        """Parse `{"speaker": "who"}`, `"speaker=who"` or a list of such strings."""
        names: dict[str, str] = {}
        age_unit = ""
        ignored_names: set[str] = set()
        assignments = list(_list_assignments(option))
        for field_name, column in assignments:
            if field_name not in _OPTION_FIELDS or not column:
                raise InputError(
                    f"cannot use the column mapping '{field_name}={column}': write FIELD=COLUMN, where FIELD is one of "
                    + ", ".join(_OPTION_FIELDS)
                )
            if field_name == "ignore":
                ignored_names.update(map(normalize_name, [column, *column.split(",")]))
            elif field_name in _AGE_FIELDS:
                names["age"] = column
                age_unit = _AGE_FIELDS[field_name]
            else:
                names[field_name] = column
        return cls(names, age_unit, frozenset(ignored_names), tuple(map("=".join, assignments)))

    def match_columns(self, header: Sequence[str]) -> dict[str, int]:
        """Return the index in `header` of each field that has a column."""
        names = list(map(normalize_name, header))
        mapped_names = {field_name: normalize_name(column) for field_name, column in self.names.items()}
        indices = {field_name: names.index(name) for field_name, name in mapped_names.items() if name in names}
        available = [name for name in names if name not in self.ignored_names and name not in mapped_names.values()]
        for field_name in FIELDS:
            matches = (
                name for pattern in _compile_patterns(field_name) for name in filter(pattern.fullmatch, available)
            )
            if field_name not in mapped_names and (name := next(matches, None)):
                indices[field_name] = names.index(name)
                available = [other for other in available if other != name]
        return indices

    def get_age_unit(self, column: str) -> str:
        """Return the unit that the option or the age column's name gives, or an empty string."""
        units = (unit for unit, pattern in _AGE_UNIT_PATTERNS.items() if re.search(pattern, normalize_name(column)))
        return self.age_unit or next(units, "")


@cache
def _compile_patterns(field_name: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in _NAME_PATTERNS[field_name].split()]


def _list_assignments(option: ColumnOption) -> list[tuple[str, str]]:
    if isinstance(option, Mapping):
        pairs = [(key, value if isinstance(value, str) else ",".join(value)) for key, value in option.items()]
    else:
        pairs = [text.partition("=")[::2] for text in ([option] if isinstance(option, str) else option or [])]
    return [(field_name.strip().lower().replace("-", "_"), column.strip()) for field_name, column in pairs]

"""The text of a saved learner. Learning is deterministic, so its pairs and settings are all of its state."""

import json

from staged.core.pairs import format_event
from staged.errors import InputError
from staged.learning.learner import Learner

KIND = "staged learner"
FORMAT = 2
"""Format 2 adds `lexical_unit`. A learner with the paper's unit is written in format 1, which every release reads."""


def serialize_learner(learner: Learner) -> str:
    """ASCII JSON that names its kind first, so that a truncated file can be told from a foreign one."""
    pairs = [{"event": format_event(event), "description": description} for event, description in learner.pairs]
    header = (
        {"format": 1} if learner.lexical_unit == "paper" else {"format": FORMAT, "lexical_unit": learner.lexical_unit}
    )
    content = {"kind": KIND, **header, "substitution": learner.substitution, "pairs": pairs}
    return json.dumps(content, indent=1) + "\n"


def parse_learner(text: str) -> Learner:
    """The learner that `serialize_learner` wrote."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        if KIND in text[:100] or serialize_learner(Learner()).startswith(text.strip()):
            raise InputError(f"the saved learner is truncated or damaged ({error})") from None
        content = None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise InputError("this is not a saved learner; `staged train` makes one")
    match content:
        case {"format": int(version)} if version > FORMAT:
            raise InputError(f"the learner has format {version} and this release reads up to {FORMAT}: upgrade ubpcfg")
        case {"format": 1, "substitution": str(substitution), "pairs": list(pairs)}:
            return Learner(map(_parse_pair, pairs), substitution)
        case {"format": 2, "lexical_unit": str(lexical_unit), "substitution": str(substitution), "pairs": list(pairs)}:
            return Learner(map(_parse_pair, pairs), substitution, lexical_unit)
    raise InputError("the saved learner is damaged: its format, settings or pairs are missing")


def _parse_pair(entry: object) -> tuple[str, str]:
    match entry:
        case {"event": str(event), "description": str(description)}:
            return event, description
    raise InputError("the saved learner is damaged: a pair lacks its event or description")

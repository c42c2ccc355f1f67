"""The simulated child's grammar, which the paper's model can express exactly at every age.

In that model a slot's category depends on the parent's category and on the earlier slots, but not on the sign. So all
the schemas of a category take the same fillers here.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ubpcfg.corpus import Age
from ubpcfg.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FIRST_MONTH = 24  # 2;0
LAST_MONTH = 35  # 2;11

SLOT_CATEGORIES = {"ROOT": ("THING", "ACTION"), "THING": ("THING",), "ACTION": ("THING",)}
"""By category: the categories of its signs' first and second slots."""

_NOUNS = (
    "ball car dog train book cat bus apple hat duck shoe cup bear truck biscuit spoon fish boat cow sock egg box "
    "bird cake horse brick bike frog pig drum kite plum lion owl crayon snail tractor ladder rocket whale"
)
_VERBS = (
    "jump sleep swim sing play run dance fly eat climb hide walk drink read draw sit ride help talk cry wave hop "
    "crawl paint laugh cook count splash slide clap dig whistle"
)
# The 21 commonest nouns are known from the start, and three more each month.
_NOUN_ONSETS = [FIRST_MONTH + max(0, rank - 18) // 3 for rank in range(len(_NOUNS.split()))]

# By category: sign, weight, and onset in months. The weights of nouns and verbs follow Zipf-Mandelbrot laws.
_SIGNS: dict[str, list[tuple[str, float, int]]] = {
    "ROOT": [
        ("no", 7, 24),
        ("yes", 5, 24),
        ("all done", 4, 24),
        ("oh dear", 3, 24),
        ("night night", 2, 24),
        ("what's this", 3, 25),
        ("thank you", 2, 27),
        ("more _", 7, 24),
        ("where's _", 10, 24),
        ("_ gone", 6, 24),
        ("_ fell down", 4, 25),
        ("look at _", 6, 26),
        ("i want _", 13, 28),
        ("put _ there", 5, 30),
        ("_ wanna _", 9, 25),
        ("_ can _", 10, 26),
        ("_ can't _", 8, 27),
        ("_ gonna _", 8, 29),
        ("_ will _", 8, 31),
    ],
    "THING": [
        ("mummy", 6, 24),
        ("daddy", 5, 24),
        ("teddy", 3, 24),
        ("grandma", 2, 26),
        ("big _", 12, 24),
        ("little _", 10, 26),
        *((noun, 40 / (rank + 6), _NOUN_ONSETS[rank]) for rank, noun in enumerate(_NOUNS.split())),
    ],
    "ACTION": [
        ("go home", 2, 28),
        ("push _", 7, 28),
        ("find _", 6, 30),
        *((verb, 50 / (rank + 15), 25 + max(0, rank - 22) // 2) for rank, verb in enumerate(_VERBS.split())),
    ],
}

_WORDS_BY_TAG = {
    "noun": _NOUNS + " night home",
    "propn": "mummy daddy teddy grandma",
    "verb": _VERBS + " done gone thank fell look want put wanna gonna go push find",
    "aux": "can can't will",
    "adj": "big little more",
    "pron": "what's this you i",
    "adv": "all where's down there",
    "adp": "at",
    "intj": "no yes oh dear",
}
TAGS = {word: tag for tag, words in _WORDS_BY_TAG.items() for word in words.split()}


class Rule(NamedTuple):
    sign: str
    probability: float  # within its category
    onset: int  # in months


def list_rules(month: int) -> dict[str, list[Rule]]:
    """Return by category the signs that the child has at an age. The root's schemas gain weight month by month."""
    if not FIRST_MONTH <= month <= LAST_MONTH:
        raise InputError(f"the simulated child is 2;0 to 2;11 old, not {Age(*divmod(month, 12))}")
    growth = 1 + (month - FIRST_MONTH) / 12  # the weights double in a year
    rules = {}
    for category, signs in _SIGNS.items():
        known = [
            (sign, weight * (growth if category == "ROOT" and "_" in sign else 1), onset)
            for sign, weight, onset in signs
            if onset <= month
        ]
        total = sum(weight for _, weight, _ in known)
        rules[category] = [Rule(sign, weight / total, onset) for sign, weight, onset in known]
    return rules


def true_grammar(age: str | float = "2;11") -> pd.DataFrame:
    """Tabulate the simulated child's grammar.

    Parameters
    ----------
    age
        An age from 2;0 to 2;11.

    Returns
    -------
    pandas.DataFrame
        A row for each sign: its `category`, the categories of its `slots`, its `probability` within its category, and
        its `onset`.
    """
    import pandas as pd

    rows = [
        (
            category,
            sign,
            " ".join(SLOT_CATEGORIES[category][: sign.count("_")]),
            probability,
            str(Age(*divmod(onset, 12))),
        )
        for category, rules in list_rules(int(Age.parse(str(age)).months)).items()
        for sign, probability, onset in sorted(rules, key=lambda rule: -rule.probability)
    ]
    return pd.DataFrame(rows, columns=["category", "sign", "slots", "probability", "onset"])

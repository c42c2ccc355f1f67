"""One interface to the lexical units and the baselines, and the validation of their input."""

from collections.abc import Iterable, Sequence
from os import PathLike

from staged.core.gold import GoldEntry, align_gold
from staged.core.pairs import Pair, collect_values
from staged.errors import InputError
from staged.learning.learner import LEXICAL_UNITS, Learner
from staged.lexical.baselines import learn_cooccurrence, learn_fazly, learn_g2, learn_pursuit
from staged.lexical.items import Associations

_DETERMINISTIC_BASELINES = {"cooccurrence": learn_cooccurrence, "g2": learn_g2, "fazly": learn_fazly}
LEARNERS = (*LEXICAL_UNITS, *_DETERMINISTIC_BASELINES, "pursuit")


def prepare_input(
    pairs: Iterable[Pair], gold: Iterable[Sequence], lexical_unit: str
) -> tuple[tuple[Pair, ...], list[GoldEntry]]:
    """Validate `pairs` against the limits of `lexical_unit`, and align the spelling of `gold` with them."""
    if lexical_unit not in LEARNERS:
        raise InputError(f"lexical_unit must be one of {', '.join(LEARNERS)}, not {lexical_unit!r}")
    if isinstance(gold, str | PathLike):
        raise InputError("gold takes entries, not a file: use read_gold(path)")
    valid_pairs = Learner(pairs, lexical_unit="paper" if lexical_unit == "paper" else "robust").pairs
    entries = align_gold(gold, valid_pairs)
    if len(find_unattested(entries, valid_pairs)) == len({entry[:2] for entry in entries}):
        example = f"the first is {entries[0].word!r} with {entries[0].object!r}"
        raise InputError(f"no entry of the gold lexicon occurs in the pairs ({example}); check the files and columns")
    if lexical_unit not in LEXICAL_UNITS:
        check_single_tokens(entries, lexical_unit)
    return valid_pairs, entries


def check_single_tokens(gold: Sequence[GoldEntry], requirer: str) -> None:
    """Raise `InputError` if a gold word has several tokens, which `requirer` does not support."""
    if word := next((entry.word for entry in gold if " " in entry.word), None):
        raise InputError(f"{requirer} takes each token for a word, but the gold word {word!r} has several tokens")


def find_unattested(gold: Sequence[GoldEntry], pairs: Sequence[Pair]) -> list[tuple[str, str]]:
    """List the distinct gold pairs whose word never occurs with its object. No learner can acquire them."""
    descriptions: dict[str, list[str]] = {entry.object: [] for entry in gold}
    for pair in pairs:
        for value in collect_values(pair.event) & descriptions.keys():
            descriptions[value].append(f" {pair.description} ")
    texts = {value: "\n".join(lines) for value, lines in descriptions.items()}
    return sorted({(word, label) for word, label, _ in gold if f" {word} " not in texts[label]})


def get_max_syllables(gold: Sequence[GoldEntry]) -> int:
    """Return the length of the longest gold word. Longer strings are phrases, and are not scored."""
    return max(len(entry.word.split()) for entry in gold)


def learn_associations(
    pairs: Sequence[Pair], lexical_unit: str, max_syllables: int = 1, seed: int | str = 0
) -> Associations:
    """Run the learner `lexical_unit` on `pairs`, for words of up to `max_syllables`. Only Pursuit uses `seed`."""
    if lexical_unit == "paper":
        return _learn_paper(pairs, max_syllables)
    if lexical_unit == "robust":
        from staged.lexical.robust.unit import learn_robust  # imports NumPy and SciPy

        return learn_robust(pairs, max_syllables)
    if lexical_unit == "pursuit":
        return learn_pursuit(pairs, seed)
    return _DETERMINISTIC_BASELINES[lexical_unit](pairs)


def _learn_paper(pairs: Sequence[Pair], max_syllables: int) -> Associations:
    items = [item for item in Learner(pairs).grammar().lexicon.values() if len(item.string.split()) <= max_syllables]
    scores = {(item.string, value): item.score for item in items for value in sorted(item.values)}
    return Associations(scores, frozenset(scores))

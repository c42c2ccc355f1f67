"""Limits on the time and memory spent on long utterances. Input past a limit is refused, and quoted."""

from collections.abc import Sequence

from ubpcfg.errors import InputError

MAX_WORDS = 100  # cell indices fit in 16 bits, and the tables by span stay small
MAX_ALIGNMENT_STEPS = 30_000_000  # a few seconds
MAX_EDGES = 5_000_000  # 120 MB of workspace with three slots

# Aligning an utterance takes time that grows as the cube of its length, so the long ones have a joint budget of
# operations. It is the greater of a fixed number, which takes about ten seconds, and a multiple of the others' cost.
MAX_SHORT_WORDS = 30
MIN_OPERATION_BUDGET = 1_000_000_000
BUDGET_MULTIPLE = 4

_MAX_QUOTED_WORDS = 12


class AmbiguityError(Exception):
    """An utterance has too many alignments or analyses."""

    def __init__(self, utterance_index: int) -> None:
        self.utterance_index = utterance_index


class BudgetError(Exception):
    """Aligning the long utterances would exceed their budget of operations."""


def create_budget_error(sentences: Sequence[Sequence[str]]) -> InputError:
    long_sentences = [words for words in sentences if len(words) > MAX_SHORT_WORDS]
    longest = max(long_sentences, key=len)
    return InputError(
        f"aligning the utterances of over {MAX_SHORT_WORDS} words would take too long: there are "
        f'{len(long_sentences):,}, up to "{_quote_words(longest)}" ({len(longest)} words). Leave them out with '
        f"--max-words {MAX_SHORT_WORDS} (max_words= in Python), or split them."
    )


def _quote_words(words: Sequence[str]) -> str:
    return " ".join(words[:_MAX_QUOTED_WORDS]) + (" ..." if len(words) > _MAX_QUOTED_WORDS else "")


def create_limit_error(words: Sequence[str], cause: str) -> InputError:
    return InputError(
        f'the utterance "{_quote_words(words)}" ({len(words)} words) {cause}. Leave out long utterances with '
        f"--max-words {min(len(words) - 1, MAX_WORDS)} or less (max_words= in Python)."
    )


def check_lengths(sentences: Sequence[Sequence[str]]) -> None:
    """Raise `InputError` if a sentence is empty or has more than `MAX_WORDS` words."""
    for words in sentences:
        if not words:
            raise InputError("an utterance has no words")
        if len(words) > MAX_WORDS:
            raise create_limit_error(words, f"is longer than the limit of {MAX_WORDS} words")

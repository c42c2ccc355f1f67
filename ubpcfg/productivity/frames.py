"""Counting the words that fill the slot of a frame, in utterances as they were said."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.words import normalize_token, split_tokens
from ubpcfg.errors import InputError


class Frame(NamedTuple):
    """Adjacent words around one slot."""

    slot_index: int
    alternatives: tuple[frozenset[str], ...]  # by index: the words that match there; empty at `slot_index`

    def __str__(self) -> str:
        return " ".join("|".join(sorted(words)) or "_" for words in self.alternatives)


def parse_frame(text: str) -> Frame:
    """Read a frame such as `the _`, `_ gone` or, with alternatives, `a|an _`, in the spelling of a corpus."""
    tokens = [token for token in split_tokens(text) if token.strip(".?!")]
    slot_indices = [index for index, token in enumerate(tokens) if set(token.rstrip(".?!")) == {"_"}]
    alternatives = tuple(
        frozenset() if index in slot_indices else frozenset(filter(None, map(normalize_token, token.split("|"))))
        for index, token in enumerate(tokens)
    )
    if len(slot_indices) != 1 or len(tokens) < 2 or alternatives.count(frozenset()) != 1:
        raise InputError(f"{text!r} is not a frame: give one or more words and exactly one slot, as in 'the _'")
    return Frame(slot_indices[0], alternatives)


def parse_frame_pair(texts: Sequence[str]) -> tuple[Frame, Frame]:
    """Read exactly two frames, which no string may match alike."""
    if isinstance(texts, str) or len(texts) != 2:
        raise InputError("give exactly two frames, such as 'a _' and 'the _'")
    first, second = map(parse_frame, texts)
    if first.slot_index == second.slot_index and _match_same_words(first, second):
        raise InputError(f"the frames '{first}' and '{second}' match the same words; give two different frames")
    return first, second


def _match_same_words(first: Frame, second: Frame) -> bool:
    """Whether some string matches both frames at every index."""
    if len(first.alternatives) != len(second.alternatives):
        return False
    return all(ours & theirs for ours, theirs in zip(first.alternatives, second.alternatives, strict=True) if ours)


def find_fillers(words: Sequence[str], frame: Frame) -> Iterator[int]:
    """Yield the index of each word that is in the frame's slot. The frame may be anywhere in the utterance."""
    conditions = [(offset, alternatives) for offset, alternatives in enumerate(frame.alternatives) if alternatives]
    for start in range(len(words) - len(frame.alternatives) + 1):
        if all(words[start + offset] in alternatives for offset, alternatives in conditions):
            yield start + frame.slot_index


def count_fillers(corpus: Corpus, frame: Frame) -> Counter[tuple[str, str | None]]:
    """By word and tag: the tokens in the frame's slot."""
    first_words = next(filter(None, frame.alternatives))
    return Counter(
        (utterance.words[index], utterance.tags[index] if utterance.tags else None)
        for utterance in corpus.utterances
        if not first_words.isdisjoint(utterance.words)
        for index in find_fillers(utterance.words, frame)
    )

"""The immutable records of a corpus: utterances and transcripts."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ubpcfg.corpus.age import Age

Sentence = tuple[str, ...]

_FINGERPRINT_LENGTH = 20  # hexadecimal digits: 80 bits make a collision negligible


@dataclass(frozen=True, slots=True)
class Utterance:
    """The words of one utterance.

    Parameters
    ----------
    words : tuple of str
        The normalized words.
    tags : tuple of str, optional
        One of `CLASSES` for each word; None in a transcript without parts of speech.
    clitics : tuple of str
        Empty unless a word has a clitic, and then a pattern for each word with `|` for the host: `|'s` for "Mummy's".
    has_guessed_tags : bool
        Whether the tags are those of the same words in other utterances.
    morpheme_count : int
        By the `%mor` tier of a CHAT file; 0 if unknown.
    turn, line : int
        The utterance's number among those of all speakers in its recording, and its line or row, both from 1; 0 if
        unknown. Like `morpheme_count`, they play no part in equality.
    """

    words: Sentence
    tags: tuple[str, ...] | None = None
    clitics: tuple[str, ...] = ()
    has_guessed_tags: bool = field(default=False, repr=False)
    morpheme_count: int = field(default=0, repr=False, compare=False)
    turn: int = field(default=0, repr=False, compare=False)
    line: int = field(default=0, repr=False, compare=False)

    def locate(self, turn: int, line: int) -> Utterance:
        """Return the utterance at a position. This is several times as fast as `dataclasses.replace`."""
        return Utterance(self.words, self.tags, self.clitics, self.has_guessed_tags, self.morpheme_count, turn, line)


class Origin(NamedTuple):
    """The file that a transcript was read from. A member of a zip has the zip's path and its own."""

    path: str  # absolute; in a stored corpus, masked by `locations.mask_path`
    digest: str  # of the file's content
    recording_index: int  # among those of a table
    columns: tuple[str, ...]  # the option `columns` of `ubpcfg.read`


@dataclass(frozen=True, slots=True)
class Transcript:
    """The selected speakers' usable utterances in one recording.

    Parameters
    ----------
    name : str
        The file's name, with the transcript's for a table.
    age : Age or None
        The target child's age.
    utterances : tuple of Utterance
        The utterances that the filters keep, in order.
    excluded : tuple of (str, int)
        The number of excluded utterances, by reason.
    replaced : int
        The number of words replaced by their target form.
    guessed : int
        The number of utterances with guessed tags.
    source : str
        A fingerprint of the whole recording, with all its speakers.
    span : (int, int), optional
        The range of the recording's utterances that these are, if they are a slice.
    speakers : tuple of str
        The sorted codes of the selected speakers; empty if unknown.
    tokens : {"words", "morphemes", "lemmas"}
        What the utterances' `words` are.
    origin : Origin, optional
        The file, which plays no part in equality.
    """

    name: str
    age: Age | None
    utterances: tuple[Utterance, ...] = field(repr=False)
    excluded: tuple[tuple[str, int], ...] = field(default=(), repr=False)
    replaced: int = field(default=0, repr=False)
    guessed: int = field(default=0, repr=False)
    source: str = field(default="", repr=False)
    span: tuple[int, int] | None = None
    speakers: tuple[str, ...] = field(default=(), repr=False)
    tokens: str = field(default="words", repr=False)
    origin: Origin | None = field(default=None, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.utterances)

    @property
    def sentences(self) -> list[Sentence]:
        """The words of every utterance, in order."""
        return [utterance.words for utterance in self.utterances]

    def keep_utterances(self, utterances: Iterable[Utterance]) -> Transcript:
        """Return the transcript with a subset of its utterances, and `guessed` counted over the subset."""
        subset = tuple(utterances)
        guessed = sum(utterance.has_guessed_tags for utterance in subset)
        if self.guessed and self.utterances and not any(utterance.has_guessed_tags for utterance in self.utterances):
            guessed = round(self.guessed * len(subset) / len(self))  # a stored corpus may have only the total
        return replace(self, utterances=subset, guessed=guessed)

    def slice_utterances(self, start: int, stop: int) -> Transcript:
        """Return the utterances from `start` up to `stop`. The first slice has all of `excluded` and `replaced`."""
        if start <= 0 and stop >= len(self):
            return self
        start = max(start, 0)
        stop = min(stop, len(self))
        offset = self.span[0] if self.span else 0
        part = replace(self.keep_utterances(self.utterances[start:stop]), span=(offset + start, offset + stop))
        return replace(part, excluded=(), replaced=0) if start else part


def compute_file_digest(content: bytes) -> str:
    """Return a short hash of a file's content."""
    return hashlib.sha256(content).hexdigest()[:_FINGERPRINT_LENGTH]


def compute_fingerprint(parts: Iterable[str]) -> str:
    """Return a short hash of some lines of text."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:_FINGERPRINT_LENGTH]

"""The utterances that contain a sign's words, whatever trees a model gives them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ubpcfg.corpus import Corpus


class Matches(NamedTuple):
    """By matching utterance, for its first match."""

    transcripts: np.ndarray
    fillers: list[tuple[str, ...]]  # by slot: the filler's first word, or its last if the sign opens with the slot


class UtteranceIndex:
    """An inverted index of a corpus, for finding signs in it."""

    def __init__(self, corpus: Corpus) -> None:
        self.transcript_sizes = np.array([len(transcript) for transcript in corpus.transcripts])
        self._transcripts = np.repeat(np.arange(len(self.transcript_sizes)), self.transcript_sizes)
        sentences = corpus.sentences
        self._texts = [" " + " ".join(sentence) + " " for sentence in sentences]
        self._utterances_by_word: defaultdict[str, set[int]] = defaultdict(set)
        for index, sentence in enumerate(sentences):
            for word in sentence:
                self._utterances_by_word[word].add(index)

    def find_candidates(self, symbols: Sequence[str | None]) -> set[int]:
        """The utterances that have all the sign's words, in any order."""
        return set.intersection(*(self._utterances_by_word[word] for word in symbols if word is not None))

    def find_matches(self, symbols: Sequence[str | None]) -> Matches:
        """A slot, which is None in `symbols`, matches one or more words."""
        parts = [r"(\S+)(?: \S+)*?" if word is None else re.escape(word) for word in symbols]
        if symbols[0] is None:
            parts[0] = r"(\S+)"
        pattern = re.compile(" " + " ".join(parts) + " ")
        candidates = sorted(self.find_candidates(symbols))
        found = {index: match.groups() for index in candidates if (match := pattern.search(self._texts[index]))}
        return Matches(self._transcripts[list(found)], list(found.values()))

"""Which sequences of morphemes keep every affix and clitic on a host."""

from collections import defaultdict
from itertools import pairwise

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.morphemes import needs_host_after, needs_host_before
from ubpcfg.corpus.records import Sentence


class AffixConstraint:
    """A bound token's neighbour must be of a word class that has carried it, or a bound token that it has been on."""

    def __init__(self, corpus: Corpus) -> None:
        self._classes: defaultdict[str, set[str]] = defaultdict(set)
        self._attested_pairs: set[tuple[str, str]] = set()
        for utterance in corpus.utterances:
            tagged = list(zip(utterance.words, utterance.tags or utterance.words, strict=True))
            classes = [word if needs_host_before(word) or needs_host_after(word) else tag for word, tag in tagged]
            self._attested_pairs.update(pairwise(classes))
            for word, word_class in zip(utterance.words, classes, strict=True):
                self._classes[word].add(word_class)

    def allows(self, sentence: Sentence) -> bool:
        if needs_host_before(sentence[0]) or needs_host_after(sentence[-1]):
            return False
        return all(
            any(
                (left, right) in self._attested_pairs
                for left in self._classes[first]
                for right in self._classes[second]
            )
            for first, second in pairwise(sentence)
            if needs_host_after(first) or needs_host_before(second)
        )

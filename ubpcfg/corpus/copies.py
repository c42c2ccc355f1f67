"""Finding transcripts that repeat others, whatever their names, ages and formats.

Transcripts are compared by their anchors, as in patience diff: the utterances that occur exactly once in each. A child
repeats many utterances from one session to the next, but not in the same order.

A transcript is a copy of another if it has

- the same utterances in the same order, four or more of them distinct;
- half of the shorter one's anchors in the same order, or a quarter in unbroken runs, as a corrected edition or an
  excerpt has; or
- three quarters of them in any order.

A tenth or more in the same order, beyond chance, is reported as shared speech.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto
from itertools import chain, groupby
from typing import NamedTuple

from ubpcfg.corpus.records import Sentence, Transcript

# Fewer distinct utterances than this can recur in the same order by chance.
_MIN_DISTINCT_UTTERANCES = 4
# The bound on the probability that unrelated transcripts have as many anchors in the same order.
_MAX_LOG_PROBABILITY = math.log(1e-6)
# Shares of the smaller transcript's anchors. Distinct sessions of one child have a few per cent in the same order.
_MIN_OVERLAP_SHARE = 0.1
_MIN_COPY_SHARE = 0.5
_MIN_VERBATIM_SHARE = 0.25  # in runs of `_RUN_LENGTH` anchors, which a second transcriber rarely reproduces
# The share of each transcript's anchors that makes a copy in any order. Under Poisson counts chance gives under 1/e.
_MIN_NEAR_COPY_SHARE = 0.75
_MIN_REORDERED_ANCHORS = 15
# Where under this share of the utterances are anchors, runs of consecutive utterances are anchors too.
_MIN_ANCHOR_SHARE = 0.1
_RUN_LENGTH = 8
# An anchor of more transcripts than this is a common phrase, and following it would take quadratic time.
_MAX_TRANSCRIPTS_PER_ANCHOR = 20
# A transcript with under this share of another's utterances is an excerpt, and the longer one is kept.
_MAX_EXCERPT_SHARE = 0.8

_Anchors = dict[Hashable, int]  # the rank of each anchor in its transcript


class _Relation(Enum):
    UNRELATED = auto()
    OVERLAP = auto()
    COPY = auto()


class Repetitions(NamedTuple):
    """Transcripts that repeat others, by index."""

    copies: dict[int, int]  # each transcript to skip, and the transcript that it repeats
    overlaps: list[tuple[int, int]]  # kept transcripts that share some speech, as two transcriptions of one session do


def find_repetitions(transcripts: Sequence[Transcript]) -> Repetitions:
    """Find the copies among the transcripts of one input.

    Of two copies the one kept is the longer if the other is an excerpt, else the one with an age, else the first.
    """
    copies: dict[int, int] = {}
    overlaps = []
    inverted_index = _InvertedIndex()
    kept_by_source: dict[str, int] = {}
    for index in sorted(range(len(transcripts)), key=lambda index: not transcripts[index].age):
        transcript = transcripts[index]
        if (original := kept_by_source.setdefault(transcript.source, index)) != index:
            copies[index] = original
            continue
        features = _extract_features(transcript)
        relations = [pair for pair in inverted_index.iterate_relations(features) if pair[0] not in copies]
        matches = [other for other, relation in relations if relation is _Relation.COPY]
        complete = [other for other in matches if len(transcripts[other]) >= _MAX_EXCERPT_SHARE * len(transcript)]
        if complete:
            copies[index] = complete[0]
            continue
        copies |= dict.fromkeys(matches, index)
        overlaps += [(other, index) for other, _ in relations]
        inverted_index.add_transcript(index, features)
    return Repetitions(dict(sorted(copies.items())), [pair for pair in overlaps if copies.keys().isdisjoint(pair)])


def find_shared_speech(transcripts: Sequence[Transcript], others: Sequence[Transcript]) -> list[tuple[int, int]]:
    """Return the pairs of an index into `transcripts` and one into `others` that are copies or overlap."""
    inverted_index = _InvertedIndex()
    for index, transcript in enumerate(transcripts):
        inverted_index.add_transcript(index, _extract_features(transcript))
    return [
        (index, other_index)
        for other_index, other in enumerate(others)
        for index in dict(inverted_index.iterate_relations(_extract_features(other)))
    ]


class _Features(NamedTuple):
    sentences: tuple[Sentence, ...]
    anchors: _Anchors
    has_age: bool


def _extract_features(transcript: Transcript) -> _Features:
    sentences = tuple(transcript.sentences)
    anchors: list[Hashable] = [sentence for sentence, count in Counter(sentences).items() if count == 1]
    if len(anchors) < _MIN_ANCHOR_SHARE * len(sentences):
        runs = Counter(zip(*(sentences[start:] for start in range(_RUN_LENGTH)), strict=False))
        anchors += [run for run, count in runs.items() if count == 1 and len(set(run)) >= _MIN_DISTINCT_UTTERANCES]
    return _Features(sentences, {anchor: rank for rank, anchor in enumerate(anchors)}, transcript.age is not None)


class _InvertedIndex:
    """Transcripts by their whole text and by each of their anchors."""

    def __init__(self) -> None:
        self._features: dict[int, _Features] = {}
        self._indices_by_text: dict[tuple[Sentence, ...], list[int]] = defaultdict(list)
        self._indices_by_anchor: dict[Hashable, list[int]] = defaultdict(list)

    def add_transcript(self, index: int, features: _Features) -> None:
        self._features[index] = features
        self._indices_by_text[features.sentences].append(index)
        for anchor in features.anchors:
            self._indices_by_anchor[anchor].append(index)

    def iterate_relations(self, features: _Features) -> Iterator[tuple[int, _Relation]]:
        """Yield the added transcripts that are related to the one with these features."""
        if not features.sentences:
            return
        for index in self._indices_by_text.get(features.sentences, ()):
            has_lost_age = self._features[index].has_age and not features.has_age  # as an export or a renamed file has
            if has_lost_age or len(set(features.sentences)) >= _MIN_DISTINCT_UTTERANCES:
                yield index, _Relation.COPY
        postings = filter(None, map(self._indices_by_anchor.get, features.anchors))
        rare_postings = (indices for indices in postings if len(indices) <= _MAX_TRANSCRIPTS_PER_ANCHOR)
        for index, shared_count in sorted(Counter(chain.from_iterable(rare_postings)).items()):
            anchors = self._features[index].anchors
            if shared_count >= _MIN_OVERLAP_SHARE * min(len(anchors), len(features.anchors)):
                relation = _compare_anchors(features.anchors, anchors)
                if relation is not _Relation.UNRELATED:
                    yield index, relation


def _compare_anchors(anchors: _Anchors, other_anchors: _Anchors) -> _Relation:
    rank_pairs = [(rank, other_anchors[anchor]) for anchor, rank in anchors.items() if anchor in other_anchors]
    shared_count = len(rank_pairs)
    ordered_count = _count_longest_increasing([other_rank for _, other_rank in rank_pairs])
    smaller_count, larger_count = sorted((len(anchors), len(other_anchors)))
    near_copy_count = _MIN_NEAR_COPY_SHARE * larger_count
    if ordered_count >= max(_MIN_DISTINCT_UTTERANCES, near_copy_count):
        return _Relation.COPY
    if shared_count >= max(_MIN_REORDERED_ANCHORS, near_copy_count):
        return _Relation.COPY
    # A random order of n anchors has k in increasing order with probability at most C(n, k) / k!.
    log_probability = math.log(math.comb(shared_count, ordered_count)) - math.lgamma(ordered_count + 1)
    if log_probability > _MAX_LOG_PROBABILITY or ordered_count < _MIN_OVERLAP_SHARE * smaller_count:
        return _Relation.UNRELATED
    if ordered_count >= _MIN_COPY_SHARE * smaller_count:
        return _Relation.COPY
    is_verbatim = _count_verbatim_anchors(rank_pairs) >= _MIN_VERBATIM_SHARE * smaller_count
    return _Relation.COPY if is_verbatim else _Relation.OVERLAP


def _count_longest_increasing(values: list[int]) -> int:
    """Return the length of the longest increasing subsequence."""
    smallest_ends: list[int] = []
    for value in values:
        index = bisect_left(smallest_ends, value)
        smallest_ends[index : index + 1] = [value]
    return len(smallest_ends)


def _count_verbatim_anchors(rank_pairs: list[tuple[int, int]]) -> int:
    """Count the shared anchors in runs that are consecutive in both transcripts."""
    offsets = ((rank - index, other_rank - index) for index, (rank, other_rank) in enumerate(rank_pairs))
    run_lengths = (len(list(run)) for _, run in groupby(offsets))
    return sum(length for length in run_lengths if length >= _RUN_LENGTH)

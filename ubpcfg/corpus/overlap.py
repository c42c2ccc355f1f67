"""Detecting test data that are also training data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from ubpcfg.corpus.copies import find_shared_speech
from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.records import Sentence, Transcript
from ubpcfg.errors import InputError

if TYPE_CHECKING:
    from ubpcfg.corpus.collection import Corpus

_MIN_SORTED_SHARE = 0.9  # of adjacent utterances in ascending order: about 0.5 in speech, and 1 but for collation rules
_MAX_IMITATED_SHARE = 0.4  # of the distinct multiword utterances; mothers and children share up to a third
_MIN_MATCHED_SINGLETONS = 20  # fewer are too little evidence of a reordered copy
_MAX_NOVELTY_RATIO = 0.25  # observed over expected new utterances: about 1 for new speech, and 0 for an exact copy


def check_disjoint(train: Corpus, test: Corpus) -> None:
    """Refuse test data that are also training data, under any name or age, and in any format, edition or order.

    Other speakers or other parts of a training transcript are no overlap, and neither are utterances that recur as
    often as they do in any speech.

    Parameters
    ----------
    train, test
        The corpora.

    Raises
    ------
    InputError
        Naming the transcripts that are in both.

    Notes
    -----
    A reordered excerpt is recognized by having under a quarter of the new utterances that the Good-Turing estimate
    predicts, and only if it matches 20 utterances that `train` has once.
    """
    names = (
        _name_pairs(_find_identical_transcripts(train, test))
        or _name_pairs(_find_edited_copies(train, test))
        or [transcript.name for transcript in _find_reordered_copies(train, test)]
    )
    if names:
        raise InputError(
            f"{format_names(names)}: in both the training and the test data; test on other transcripts or hold some out"
        )


def compute_repeat_share(train: Collection[Sentence], test: Sequence[Sentence]) -> float:
    """Return the share of the `test` utterances that `train` holds word for word."""
    train_types = set(train)
    return sum(sentence in train_types for sentence in test) / len(test)


def _name_pairs(pairs: Iterator[tuple[Transcript, Transcript]]) -> list[str]:
    return [
        first.name if first.name == second.name else f"{first.name} (also as {second.name})" for first, second in pairs
    ]


def _have_same_source(first: Transcript, second: Transcript) -> bool:
    return bool(first.source) and first.source == second.source


def _find_identical_transcripts(train: Corpus, test: Corpus) -> Iterator[tuple[Transcript, Transcript]]:
    for test_transcript in test.transcripts:
        for train_transcript in train.transcripts:
            same_source = _have_same_source(train_transcript, test_transcript)
            predicate = _have_common_part if same_source else _have_same_utterances
            if predicate(train_transcript, test_transcript):
                yield train_transcript, test_transcript


def _have_common_part(first: Transcript, second: Transcript) -> bool:
    """Return whether two selections from one recording intersect."""
    if first.speakers and second.speakers:
        if first.speakers != second.speakers:
            return not set(first.speakers).isdisjoint(second.speakers)
    elif first.speakers or second.speakers:
        # A run file of format 1 has no speakers. One speaker's selections share most utterances, and two speakers' few.
        smaller, larger = sorted((set(first.sentences), set(second.sentences)), key=len)
        if 2 * len(smaller & larger) <= len(smaller):
            return False
    if first.span and second.span:
        return max(first.span[0], second.span[0]) < min(first.span[1], second.span[1])
    return True


def _have_same_utterances(first: Transcript, second: Transcript) -> bool:
    """Return whether two recordings have the same utterances, in any order, and could be of one age."""
    if len(first) != len(second) or sorted(first.sentences) != sorted(second.sentences):
        return False
    return not first.age or not second.age or first.age.overlaps(second.age)


def _count_multiword_utterances(sentences: Sequence[Sentence]) -> Counter[Sentence]:
    return Counter(sentence for sentence in sentences if len(sentence) > 1)


def _find_edited_copies(train: Corpus, test: Corpus) -> Iterator[tuple[Transcript, Transcript]]:
    """Yield the pairs of different recordings that share speech. A common order is no evidence if both are sorted."""
    for train_index, test_index in find_shared_speech(train.transcripts, test.transcripts):
        pair = test.transcripts[test_index], train.transcripts[train_index]
        if not (_have_same_source(*pair) or all(map(_is_sorted, pair)) or _could_be_dialogue(*pair)):
            yield pair


def _could_be_dialogue(first: Transcript, second: Transcript) -> bool:
    """Return whether these could be two speakers of one session, who repeat each other's utterances in order."""
    if not set(first.speakers).isdisjoint(second.speakers):
        return False
    first_types = _count_multiword_utterances(first.sentences).keys()
    second_types = _count_multiword_utterances(second.sentences).keys()
    return len(first_types & second_types) < _MAX_IMITATED_SHARE * min(len(first_types), len(second_types))


def _is_sorted(transcript: Transcript) -> bool:
    ascending_count = sum(first <= second for first, second in pairwise(transcript.sentences))
    return ascending_count >= _MIN_SORTED_SHARE * (len(transcript) - 1)


def _find_reordered_copies(train: Corpus, test: Corpus) -> list[Transcript]:
    """Return the test transcripts that are taken from the training data or, failing that, the converse."""
    train_counts = _count_multiword_utterances(train.sentences)
    test_counts = _count_multiword_utterances(test.sentences)
    copies = list(_find_subsamples(test.transcripts, train_counts))
    is_test_deduplicated = test_counts.total() == len(test_counts)  # its counts then predict nothing
    return copies if copies or is_test_deduplicated else list(_find_subsamples(train.transcripts, test_counts))


def _find_subsamples(candidates: Sequence[Transcript], reference_counts: Counter[Sentence]) -> Iterator[Transcript]:
    """Yield the candidates that have far too few new utterances to be independent of a reference corpus.

    A singleton is an utterance that the reference has once. In independent speech the share of new utterances is about
    the singletons' share of the reference (the Good-Turing estimate), and exceeds the share that match singletons. A
    subsample of the reference has no new utterances but those that were edited, and matches many singletons.
    """
    singletons = {sentence for sentence, frequency in reference_counts.items() if frequency == 1}
    for candidate in candidates:
        counts = _count_multiword_utterances(candidate.sentences)
        matched_singleton_count = len(singletons & counts.keys())
        if matched_singleton_count < _MIN_MATCHED_SINGLETONS:
            continue
        new_count = sum(frequency for sentence, frequency in counts.items() if sentence not in reference_counts)
        expected_new_count = counts.total() * len(singletons) / reference_counts.total()
        if new_count <= _MAX_NOVELTY_RATIO * min(expected_new_count, matched_singleton_count):
            yield candidate

"""Random splits of several samples into training and test utterances, matched between the samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.sampling import SampleLimits, apportion_lengths, count_lengths, count_words, select_within_limits
from ubpcfg.errors import InputError
from ubpcfg.grammar.anchored.prefixes import MAX_PREFIX_WORDS
from ubpcfg.signs.inventory import Sentence

MAX_TRAINING_SHARE = 0.8
"""Of a sample's words. The rest are needed for testing."""

MIN_TEST_UTTERANCES = 10
"""With fewer, the variance between utterances cannot be estimated."""

_MAX_SUBSTITUTED_SHARE = 0.05
"""Few long utterances lie within a matched vocabulary. Others may replace them, up to this share of the words."""

_MIN_CLUSTERS = 10  # with fewer transcripts, their variance is too uncertain, and utterances are the sampling units


class Token(NamedTuple):
    """One occurrence of an utterance."""

    words: Sentence
    tags: tuple[str, ...] | None
    unit: int  # the sampling unit that it belongs to


class Split(NamedTuple):
    """No two of these utterances are the same, and every word of `test` occurs in `train`."""

    train: list[Token]
    test: list[Token]


class LengthQuota(NamedTuple):
    """Numbers of utterances, by length."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Sample:
    """One speaker's speech at one range of ages."""

    speaker: str
    age: str | None
    corpus: Corpus
    is_caregiver: bool = False
    recorded_input: Corpus | None = None

    @property
    def label(self) -> str:
        return f"{self.speaker} at {self.age}" if self.age else self.speaker

    @cached_property
    def tokens(self) -> list[Token]:
        """The utterances of 2 to `MAX_PREFIX_WORDS` words, repeats included."""
        is_clustered = len(self.corpus.transcripts) >= _MIN_CLUSTERS
        has_tags = self.corpus.has_reliable_tags
        type_indices: dict[Sentence, int] = {}
        tokens = []
        for transcript_index, transcript in enumerate(self.corpus.transcripts):
            for utterance in transcript.utterances:
                if 2 <= len(utterance.words) <= MAX_PREFIX_WORDS:
                    type_index = type_indices.setdefault(utterance.words, len(type_indices))
                    unit = transcript_index if is_clustered else type_index
                    tokens.append(Token(utterance.words, utterance.tags if has_tags else None, unit))
        return tokens

    @cached_property
    def length_counts(self) -> np.ndarray:
        """By length: the number of distinct utterances."""
        return count_lengths(list({token.words for token in self.tokens}), MAX_PREFIX_WORDS)

    def shuffle_distinct(self, rng: np.random.Generator) -> list[Token]:
        """The first token of each distinct utterance, in a random order of all tokens.

        A prefix is what a shorter recording would have held, so it does not depend on how much was recorded.
        """
        first_tokens: dict[Sentence, Token] = {}
        for index in rng.permutation(len(self.tokens)).tolist():
            first_tokens.setdefault(self.tokens[index].words, self.tokens[index])
        return list(first_tokens.values())


def compute_capacities(samples: Sequence[Sample], match_lengths: bool) -> list[np.ndarray]:
    """For each sample, by length: the distinct utterances that a split may use."""
    counts = [sample.length_counts for sample in samples]
    return [np.min(counts, axis=0)] * len(samples) if match_lengths else counts


def compute_max_training_words(samples: Sequence[Sample], match_lengths: bool) -> int:
    return int(MAX_TRAINING_SHARE * min(map(count_words, compute_capacities(samples, match_lengths))))


def plan_length_quotas(
    samples: Sequence[Sample], words: int, match_lengths: bool, rng: np.random.Generator
) -> list[LengthQuota]:
    """For each sample: `words` training words, and up to as many test words, with one distribution of lengths.

    With `match_lengths` it is that of the sample with the shortest utterances, as far as all the others can supply it.
    """
    references = []
    for sample in samples:
        sentences = [token.words for token in sample.shuffle_distinct(rng)]
        selected = select_within_limits(sentences, SampleLimits(words=2 * words))
        references.append(count_lengths([sentences[index] for index in selected], MAX_PREFIX_WORDS))
    if match_lengths:
        references = [min(references, key=lambda counts: count_words(counts) / counts.sum())] * len(samples)
    quotas = []
    for reference, capacity in zip(references, compute_capacities(samples, match_lengths), strict=True):
        total = apportion_lengths(reference, capacity, 2 * words)
        train = apportion_lengths(total, total, words)
        quotas.append(LengthQuota(train, total - train))
    return quotas


def draw_splits(
    samples: Sequence[Sample], quotas: Sequence[LengthQuota], match_vocabulary: bool, rng: np.random.Generator
) -> list[Split]:
    """One split of each sample. With `match_vocabulary`, all have the training vocabulary size of the smallest."""
    arguments = [(sample, sample.shuffle_distinct(rng), quota) for sample, quota in zip(samples, quotas, strict=True)]
    splits = [_split_tokens(*each, None) for each in arguments]
    if match_vocabulary:
        vocabulary_size = min(len(collect_vocabulary(split.train)) for split in splits)
        splits = [_split_tokens(*each, vocabulary_size) for each in arguments]
    return splits


def collect_vocabulary(tokens: Sequence[Token]) -> set[str]:
    return {word for token in tokens for word in token.words}


def _split_tokens(sample: Sample, tokens: list[Token], quota: LengthQuota, vocabulary_size: int | None) -> Split:
    limits = SampleLimits(length_counts=quota.train, vocabulary=vocabulary_size)
    train = [tokens[index] for index in select_within_limits([token.words for token in tokens], limits)]
    vocabulary = collect_vocabulary(train)
    used = {token.words for token in train}
    candidates = [token for token in tokens if token.words not in used and vocabulary.issuperset(token.words)]
    word_count = count_words(quota.train)
    if shortfall := word_count - sum(len(token.words) for token in train):
        substitutes = select_within_limits([token.words for token in candidates], SampleLimits(words=shortfall))
        if shortfall > _MAX_SUBSTITUTED_SHARE * word_count:
            raise InputError(
                f"{sample.label}: only {word_count - shortfall:,} of the {word_count:,} training words can be drawn "
                f"within a vocabulary of {vocabulary_size:,}; give a smaller --words, or do not match the vocabulary"
            )
        train += [candidates.pop(index) for index in reversed(substitutes)]
    selected = select_within_limits([token.words for token in candidates], SampleLimits(length_counts=quota.test))
    if len(selected) < MIN_TEST_UTTERANCES:
        raise InputError(
            f"{sample.label}: a split has only {len(selected)} test utterances whose words are all in its training "
            f"utterances, and needs {MIN_TEST_UTTERANCES}; give more transcripts, or a larger --words"
        )
    return Split(train, [candidates[index] for index in selected])


def shuffle_words(split: Split, rng: np.random.Generator) -> Split:
    """Permute the words of each utterance uniformly, given that all the utterances stay distinct.

    Speech without word order is then distributed exactly as its shuffled copy is.
    """
    used: set[Sentence] = set()

    def shuffle_token(token: Token) -> Token:
        while True:  # it ends, since the utterances of the same words were distinct orders before
            order = rng.permutation(len(token.words)).tolist()
            words = tuple(token.words[index] for index in order)
            if words not in used:
                used.add(words)
                return Token(words, token.tags and tuple(token.tags[index] for index in order), token.unit)

    return Split([shuffle_token(token) for token in split.train], [shuffle_token(token) for token in split.test])

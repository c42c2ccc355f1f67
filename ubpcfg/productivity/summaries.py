"""One sample's gains, in total and by group of words, from its scored splits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ubpcfg.productivity.estimates import Gain, estimate_gain
from ubpcfg.productivity.models import Gains
from ubpcfg.productivity.splits import Sample, Split, collect_vocabulary

_MIN_GROUP_USES = 20  # scored words a split; the normal approximation fails for rarer frames and parts of speech


class ScoredSplit(NamedTuple):
    split_index: int
    shuffled: bool
    split: Split
    gains: Gains


@dataclass(frozen=True, eq=False)
class SampleSummary:
    """The results for one speaker at one range of ages. Sizes are means over the splits."""

    speaker: str
    age: str | None
    is_caregiver: bool
    months: float  # the mean age over utterances
    mlu: float  # words per utterance in the whole sample
    training_length: float  # words per training utterance
    vocabulary: float  # distinct training words
    test_words: float
    order_gain: Gain
    category_gain: Gain
    beyond_input_gain: Gain  # the category gain on words that never follow the previous word in the recorded input
    beyond_input_share: float  # the share of non-initial test words that those are
    by_part_of_speech: pd.DataFrame
    by_frame: pd.DataFrame


def summarise_sample(sample: Sample, scored_splits: Sequence[ScoredSplit]) -> SampleSummary:
    utterance_scores = pd.concat(map(_tabulate_utterances, scored_splits), ignore_index=True)
    word_scores = pd.concat(map(_tabulate_words, scored_splits), ignore_index=True)
    real_splits = [scored.split for scored in scored_splits if not scored.shuffled]

    beyond_input = pd.Series(False, word_scores.index)
    beyond_input_share = math.nan
    if sample.recorded_input:
        heard = {pair for sentence in sample.recorded_input.sentences for pair in pairwise(sentence)}
        beyond_input[:] = [pair not in heard for pair in word_scores["pair"]]
        beyond_input_share = float(beyond_input[~word_scores["shuffled"]].mean())

    months = [each.age.months for each in sample.corpus.transcripts if each.age for _ in each.utterances]
    return SampleSummary(
        speaker=sample.speaker,
        age=sample.age,
        is_caregiver=sample.is_caregiver,
        months=float(np.mean(months)) if months else math.nan,
        mlu=sample.corpus.n_words / len(sample.corpus),
        training_length=float(np.mean([len(token.words) for split in real_splits for token in split.train])),
        vocabulary=float(np.mean([len(collect_vocabulary(split.train)) for split in real_splits])),
        test_words=sum(len(token.words) for split in real_splits for token in split.test) / len(real_splits),
        order_gain=estimate_gain(utterance_scores, "order"),
        category_gain=estimate_gain(utterance_scores, "category"),
        beyond_input_gain=estimate_gain(word_scores[beyond_input], "category"),
        beyond_input_share=beyond_input_share,
        by_part_of_speech=_estimate_by_group(word_scores, "part_of_speech"),
        by_frame=_estimate_by_group(word_scores, "frame"),
    )


def _tabulate_utterances(scored: ScoredSplit) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "split": scored.split_index,
            "shuffled": scored.shuffled,
            "unit": [token.unit for token in scored.split.test],
            "words": [len(token.words) for token in scored.split.test],
            "order": scored.gains.order,
            "category": scored.gains.category,
        }
    )


def _tabulate_words(scored: ScoredSplit) -> pd.DataFrame:
    """A row for each test word but the first of an utterance, which fills no slot."""
    positions = [(token, index) for token in scored.split.test for index in range(len(token.words))]
    is_filler = np.array([index > 0 for _, index in positions])
    fillers = [(token, index) for token, index in positions if index > 0]
    return pd.DataFrame(
        {
            "split": scored.split_index,
            "shuffled": scored.shuffled,
            "unit": [token.unit for token, _ in fillers],
            "words": 1,
            "pair": [token.words[index - 1 : index + 1] for token, index in fillers],
            "frame": [f"{token.words[index - 1]} _" for token, index in fillers],
            "part_of_speech": [token.tags and token.tags[index] for token, index in fillers],
            "category": scored.gains.category_by_word[is_filler],
        }
    )


def _estimate_by_group(word_scores: pd.DataFrame, key: str) -> pd.DataFrame:
    """The category gain of each frequent value of the column `key`, most frequent first."""
    uses = word_scores.loc[~word_scores["shuffled"], key].value_counts() / word_scores["split"].nunique()
    groups = word_scores.groupby(key)
    rows = [
        (value, count, *estimate_gain(groups.get_group(value), "category"))
        for value, count in uses[uses >= _MIN_GROUP_USES].items()
    ]
    return pd.DataFrame(rows, columns=[key, "uses", *Gain._fields]).astype(
        dict.fromkeys(["uses", *Gain._fields], float)
    )

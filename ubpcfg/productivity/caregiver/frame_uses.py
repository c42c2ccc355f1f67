"""Each of a child's frames in the input: its frequency, its fillers, who used it first, and how often it is an echo."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ubpcfg.corpus import Corpus
from ubpcfg.productivity.caregiver.timeline import rank_shared_recordings
from ubpcfg.productivity.frames import Frame, find_fillers

_COLUMNS = (
    *("frame", "uses", "input_uses", "per_1000", "input_per_1000", "fillers", "input_fillers", "shared_fillers"),
    *("child_first", "child_first_chance", "echo", "echo_chance"),
)


class _Use(NamedTuple):
    recording: int | None  # the index in time, if both speakers are in it
    turn: int
    filler: str


def list_frequent_frames(corpus: Corpus, min_uses: int) -> list[Frame]:
    """Return each word that another follows at least `min_uses` times, as the frame `word _`, most frequent first."""
    counts = Counter(word for sentence in corpus.sentences for word, _ in pairwise(sentence))
    return [Frame(1, (frozenset([word]), frozenset())) for word, count in counts.most_common() if count >= min_uses]


def tabulate_frames(child: Corpus, caregiver: Corpus, frames: Sequence[Frame], window: int) -> pd.DataFrame:
    """Return a row for each frame. `ubpcfg.compare_with_input` documents the columns."""
    ranks = rank_shared_recordings(child, caregiver)
    child_turns: defaultdict[int, list[int]] = defaultdict(list)
    for transcript in child.transcripts:
        if transcript.source in ranks:
            child_turns[ranks[transcript.source]] += (utterance.turn for utterance in transcript.utterances)
    turn_arrays = {recording: np.array(turns) for recording, turns in child_turns.items()}
    word_counts = (child.n_words, caregiver.n_words)
    rows = []
    for frame, *uses in zip(
        frames, _find_uses(child, frames, ranks), _find_uses(caregiver, frames, ranks), strict=True
    ):
        fillers, input_fillers = ({use.filler for use in speaker_uses} for speaker_uses in uses)
        timed_uses, timed_input = ([use for use in each if use.recording is not None] for each in uses)
        rows.append(
            (
                str(frame),
                *map(len, uses),
                *(1000 * len(each) / word_count for each, word_count in zip(uses, word_counts, strict=True)),
                len(fillers),
                len(input_fillers),
                len(fillers & input_fillers) / len(fillers) if fillers else math.nan,
                *_compare_first_uses(timed_uses, timed_input),
                *_compute_echo_rates(timed_uses, timed_input, turn_arrays, window),
            )
        )
    return pd.DataFrame(rows, columns=list(_COLUMNS))


def summarize_frames(table: pd.DataFrame) -> dict[str, Any]:
    """Summarize the rows of `tabulate_frames`. Echoes are a share of the uses, and the rest are means over frames."""
    has_variation = min(table["uses"].nunique(), table["input_uses"].nunique()) > 1
    correlation = table["uses"].corr(table["input_uses"], method="spearman") if has_variation else math.nan
    timed = table.dropna(subset="echo")
    return {
        "frames": len(table),
        "frequency_correlation": correlation,
        **table[["shared_fillers", "child_first", "child_first_chance"]].mean(),
        **{
            name: np.average(timed[name], weights=timed["uses"]) if len(timed) else math.nan
            for name in ("echo", "echo_chance")
        },
    }


def _find_uses(corpus: Corpus, frames: Sequence[Frame], ranks: dict[str, int]) -> list[list[_Use]]:
    """By frame: its uses. An utterance is searched only for the frames that share a word with it."""
    indices_by_word = defaultdict(list)
    for index, frame in enumerate(frames):
        for word in next(filter(None, frame.alternatives)):
            indices_by_word[word].append(index)
    uses: list[list[_Use]] = [[] for _ in frames]
    for transcript in corpus.transcripts:
        recording = ranks.get(transcript.source)
        for utterance in transcript.utterances:
            words = utterance.words
            for index in {index for word in words for index in indices_by_word.get(word, ())}:
                uses[index] += (_Use(recording, utterance.turn, words[i]) for i in find_fillers(words, frames[index]))
    return uses


def _compare_first_uses(uses: list[_Use], input_uses: list[_Use]) -> tuple[float, float]:
    """Return 1 if the child's use came first and 0 if not, and the probability of that if the order were random.

    An utterance counts once, since its uses cannot be ordered independently.
    """
    times, input_times = ({(use.recording or 0, use.turn) for use in each} for each in (uses, input_uses))
    if not times:
        return math.nan, math.nan
    return float(min(times | input_times) in times), len(times) / len(times | input_times)


def _compute_echo_rates(
    uses: list[_Use], input_uses: list[_Use], child_turns: dict[int, np.ndarray], window: int
) -> tuple[float, float]:
    """Return the share of uses that echo, and its mean if each were moved to a random turn of the child's recording."""
    if not uses:
        return math.nan, math.nan
    input_turns = defaultdict(list)
    for use in input_uses:
        input_turns[use.recording, use.filler].append(use.turn)
    echo_count = 0
    expected_count = 0.0
    for use in uses:
        if turns := input_turns.get((use.recording, use.filler)):
            echo_count += any(0 < use.turn - turn <= window for turn in turns)
            distances = child_turns[use.recording or 0][:, None] - np.array(turns)
            expected_count += ((distances > 0) & (distances <= window)).any(1).mean()
    return echo_count / len(uses), expected_count / len(uses)

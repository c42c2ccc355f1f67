"""The result of running the Chunk-Based Learner, as tables, text and JSON."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from ubpcfg.corpus import Transcript
from ubpcfg.diagnostics.display import convert_to_records
from ubpcfg.rivals.chunks.learner import Chunk, ChunkLearner
from ubpcfg.rivals.scores import MeanScore, estimate_mean, format_scores

_SHOWN_CHUNK_COUNT = 15


class Attempt(NamedTuple):
    """The production of one utterance from its chunks."""

    chunks: tuple[Chunk, ...]
    score: float  # the probability of the exact order
    chance: float  # the same for a random order of the chunks
    transcript: Transcript | None  # None for a held-out utterance


@dataclass(frozen=True, repr=False)
class ChunkSimulation:
    """What `ubpcfg.learn_chunks` returns.

    Attributes
    ----------
    learner : ChunkLearner
        The learner at the end.
    attempts, held_out_attempts : list of Attempt
        One for each multiword utterance of the child while learning, and for each distinct one of the test data.
    child_word_count, caregiver_word_count : int
        The words that it learned from.
    """

    learner: ChunkLearner
    attempts: list[Attempt]
    held_out_attempts: list[Attempt]
    child_word_count: int
    caregiver_word_count: int

    @property
    def accuracy(self) -> MeanScore:
        """The model's published measure: the share of the child's multiword utterances produced while learning."""
        return _estimate_accuracy(self.attempts)

    @property
    def held_out_accuracy(self) -> MeanScore:
        """The share of the distinct multiword test utterances produced after learning; NaN without test data."""
        return _estimate_accuracy(self.held_out_attempts)

    @property
    def caption(self) -> str:
        return (
            f"The Chunk-Based Learner, after {self.child_word_count:,} words of the child and "
            f"{self.caregiver_word_count:,} of other speakers. It puts the chunks of a multiword utterance in order, "
            "so an utterance that is one known chunk is always right."
        )

    def summary(self) -> pd.DataFrame:
        """Tabulate the production scores with their standard errors and chance levels."""
        rows = []
        for phase, attempts in (("while learning", self.attempts), ("held out", self.held_out_attempts)):
            if attempts:
                divided = [attempt for attempt in attempts if len(attempt.chunks) > 1]
                rows.append({"phase": phase, "subset": "all", **_summarize_attempts(attempts)})
                rows.append({"phase": phase, "subset": "two or more chunks", **_summarize_attempts(divided)})
        return pd.DataFrame(rows)

    def by_transcript(self) -> pd.DataFrame:
        """Tabulate the production score while learning, with one row for each transcript."""
        rows = [
            {"transcript": transcript.name, "months": transcript.age and transcript.age.months}
            | _summarize_attempts(list(attempts))
            for transcript, attempts in groupby(self.attempts, lambda attempt: attempt.transcript)
            if transcript
        ]
        return pd.DataFrame(rows)

    def chunks(self, min_words: int = 1) -> pd.DataFrame:
        """Tabulate the chunk inventory, from the most frequent chunk.

        Parameters
        ----------
        min_words : int
            Leave out shorter chunks.

        Returns
        -------
        pandas.DataFrame
            One row a chunk: its text, its number of words, and how often it was formed.
        """
        counts = self.learner.chunk_counts.most_common()
        rows = [(" ".join(chunk), len(chunk), count) for chunk, count in counts if len(chunk) >= min_words]
        return pd.DataFrame(rows, columns=["chunk", "words", "count"])

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the attempts, one a row, with `|` between chunks. A held-out one has no transcript."""
        rows = [
            (transcript and transcript.name, " | ".join(map(" ".join, chunks)), score, chance)
            for chunks, score, chance, transcript in self.attempts + self.held_out_attempts
        ]
        return pd.DataFrame(rows, columns=["transcript", "chunks", "score", "chance"])

    def to_dict(self) -> dict[str, Any]:
        """Return the scores, the size of the inventory and its most frequent multiword chunks, for strict JSON."""
        multiword = self.chunks(min_words=2)
        return {
            **self.accuracy.to_fields("accuracy"),
            **self.held_out_accuracy.to_fields("held_out_accuracy"),
            "child_words": self.child_word_count,
            "caregiver_words": self.caregiver_word_count,
            "chunks": len(self.learner.chunk_counts),
            "multiword_chunks": len(multiword),
            "scores": convert_to_records(self.summary()),
            "transcripts": convert_to_records(self.by_transcript()),
            "frequent_chunks": convert_to_records(multiword.head(_SHOWN_CHUNK_COUNT)),
        }

    def describe_inventory(self) -> str:
        """Return a sentence on the size of the inventory, with its most frequent multiword chunks."""
        multiword = self.chunks(min_words=2)
        frequent = ", ".join(f"{text} ({count:,})" for text, _, count in multiword.head(_SHOWN_CHUNK_COUNT).to_numpy())
        sizes = f"Chunks: {len(self.learner.chunk_counts):,}, of which {len(multiword):,} have two or more words."
        return f"{sizes} The most frequent of those: {frequent}." if frequent else sizes

    def __repr__(self) -> str:
        table = format_scores(self.summary()).to_string(index=False)
        return "\n\n".join([self.caption, table, self.describe_inventory()])

    def _repr_html_(self) -> str:
        table = format_scores(self.summary()).to_html(index=False, border=0)
        return f"<p>{html.escape(self.caption)}</p>{table}<p>{html.escape(self.describe_inventory())}</p>"


def _estimate_accuracy(attempts: Sequence[Attempt]) -> MeanScore:
    """The repetitions of an utterance tend to succeed or fail together, so they form a cluster."""
    return estimate_mean([attempt.score for attempt in attempts], [sum(attempt.chunks, ()) for attempt in attempts])


def _summarize_attempts(attempts: Sequence[Attempt]) -> dict[str, float]:
    accuracy = _estimate_accuracy(attempts)
    chance = estimate_mean([attempt.chance for attempt in attempts]).mean
    return {"utterances": len(attempts), "accuracy": accuracy.mean, "se": accuracy.se, "chance": chance}

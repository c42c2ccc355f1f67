"""Consensus trees: one unlabelled tree that summarizes the span probabilities of all draws."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from ubpcfg.signs.inventory import Sentence

Span = tuple[int, int]  # the index of the first word, and the index after the last

MAJORITY_SPAN_COST = 0.5
"""With this cost the consensus tree has the spans of more than half of the trees, which cannot cross."""


@dataclass(frozen=True, repr=False)
class ConsensusTree:
    """Nested spans of an utterance. Single words and the whole utterance are not listed.

    Parameters
    ----------
    words
        The utterance.
    spans
        By span, as the start and stop of a slice of `words`: the posterior probability that it fills a slot.
    """

    words: Sentence
    spans: dict[Span, float]

    @classmethod
    def from_probabilities(
        cls, words: Sentence, probabilities: Mapping[Span, float], span_cost: float = MAJORITY_SPAN_COST
    ) -> ConsensusTree:
        """Find, by CKY, the spans that do not cross and that maximize the sum of `probability - span_cost`.

        Parameters
        ----------
        words
            The utterance.
        probabilities
            By span.
        span_cost
            From 0 to 1. With 0, the tree maximizes the expected recall of a draw's spans.

        Returns
        -------
        ConsensusTree
        """
        stops_by_start = defaultdict(list)
        for (start, stop), probability in sorted(probabilities.items()):
            if probability > span_cost and 1 < stop - start < len(words):
                stops_by_start[start].append(stop)

        @cache
        def select_spans(start: int, stop: int, max_first_stop: int) -> tuple[float, tuple[Span, ...]]:
            """Return the best score and spans from `start` to `stop`. Those at `start` end by `max_first_stop`."""
            if stop - start < 2:
                return 0.0, ()
            best = select_spans(start + 1, stop, stop)
            for split in stops_by_start[start]:
                if split <= max_first_stop:
                    inner_score, inner_spans = select_spans(start, split, split - 1)
                    right_score, right_spans = select_spans(split, stop, stop)
                    score = probabilities[start, split] - span_cost + inner_score + right_score
                    if score > best[0]:
                        best = score, ((start, split), *inner_spans, *right_spans)
            return best

        _, spans = select_spans(0, len(words), len(words))
        return cls(words, {span: probabilities[span] for span in spans})

    def binarize_constituents(self, probabilities: Mapping[Span, float]) -> ConsensusTree:
        """Return the binary tree in which the children of each constituent are grouped from the right.

        Parameters
        ----------
        probabilities
            By span, for the added ones; 0 where absent.

        Returns
        -------
        ConsensusTree
        """
        spans = set(self.spans)
        for first, stop in [*self.spans, (0, len(self.words))]:
            inner_spans = [
                span for span in self.spans if first <= span[0] and span[1] <= stop and span != (first, stop)
            ]
            spans.update(
                (start, stop)
                for start in range(first + 1, stop - 1)
                if not any(inner_start < start < inner_stop for inner_start, inner_stop in inner_spans)
            )
        return ConsensusTree(self.words, {span: probabilities.get(span, 0.0) for span in sorted(spans)})

    def to_dict(self) -> dict[str, Any]:
        """Return the bracketed text and the spans, for strict JSON."""
        spans = [{"start": start, "stop": stop, "probability": value} for (start, stop), value in self.spans.items()]
        return {"tree": str(self), "spans": spans}

    def __repr__(self) -> str:
        start_counts = Counter(start for start, _ in self.spans)
        stop_counts = Counter(stop for _, stop in self.spans)
        return " ".join(
            "[" * start_counts[index] + word + "]" * stop_counts[index + 1] for index, word in enumerate(self.words)
        )

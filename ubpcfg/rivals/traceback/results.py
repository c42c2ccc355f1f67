"""The result of a traceback, as tables, text and JSON."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ubpcfg.corpus.messages import format_count
from ubpcfg.corpus.records import Sentence
from ubpcfg.rivals.scores import estimate_mean, format_scores
from ubpcfg.rivals.traceback.derivation import Derivation

_OPERATION_LABELS = ("fixed string", "1 operation", "2 operations", "3 operations", "4 or more operations")
_FAILURE_LABELS = {
    "unseen_word": "lexical failure: unseen word",
    "rare_word": "lexical failure: rare word",
    "no_frame": "syntactic failure: no frame",
    "wrong_class": "syntactic failure: wrong class",
}


class Failure(NamedTuple):
    """Why a target has no derivation.

    The `kind` is "unseen_word" or "rare_word" if some `words` are not units. Otherwise it is "wrong_class" if free
    slots would give a derivation, and else "no_frame".
    """

    kind: str
    words: Sentence = ()

    def __str__(self) -> str:
        return _FAILURE_LABELS[self.kind] + (f" ({', '.join(self.words)})" if self.words else "")


class Target(NamedTuple):
    """A test utterance, with either its derivation or its failure."""

    words: Sentence
    derivation: Derivation | None
    failure: Failure | None
    is_repeat: bool  # whether the main corpus has it as a whole utterance, even once
    is_reversal_traced: bool | None  # None for a palindrome, which reversal does not change

    @property
    def outcome(self) -> str:
        """The label of its row in `Traceback.outcomes`."""
        if self.derivation:
            return _OPERATION_LABELS[min(self.derivation.operation_count, len(_OPERATION_LABELS) - 1)]
        return _FAILURE_LABELS[self.failure.kind] if self.failure else ""

    def to_dict(self) -> dict[str, Any]:
        """Return its row of `Traceback.to_frame`."""
        return {
            "utterance": " ".join(self.words),
            "derivation": self.derivation and str(self.derivation),
            "operations": self.derivation and self.derivation.operation_count,
            "failure": self.failure and self.failure.kind,
            "missing_words": self.failure and " ".join(self.failure.words) or None,
            "repeat": self.is_repeat,
            "reversal_traced": self.is_reversal_traced,
        }

    def explain(self) -> str:
        """Return the utterance, and under it the steps of its derivation or the kind of its failure."""
        details = self.derivation.explain() if self.derivation else str(self.failure)
        return f"{' '.join(self.words)}\n{textwrap.indent(details, '    ')}"


class Traceback:
    """What `ubpcfg.trace_back` returns.

    Attributes
    ----------
    targets : list of Target
        The distinct multiword test utterances, in order.
    coverage, reversed_coverage : MeanScore
        The shares of targets traced, and traced with their words reversed. The second leaves out palindromes.
    order_difference : MeanScore
        The first share less the second, paired, on the targets that are not palindromes.
    repeats : MeanScore
        The share that the main corpus holds as whole utterances.
    """

    def __init__(self, targets: Sequence[Target], slots: str, min_count: int) -> None:
        self.targets = list(targets)
        self.slots = slots
        self.min_count = min_count
        self.coverage = estimate_mean([bool(target.derivation) for target in targets])
        self.repeats = estimate_mean([target.is_repeat for target in targets])
        pairs = [(bool(t.derivation), t.is_reversal_traced) for t in targets if t.is_reversal_traced is not None]
        self.reversed_coverage = estimate_mean([is_reversal_traced for _, is_reversal_traced in pairs])
        self.order_difference = estimate_mean([forward - backward for forward, backward in pairs])

    @property
    def caption(self) -> str:
        slots = "free slots" if self.slots == "free" else "slots constrained by part of speech"
        return (
            f"Traceback of {format_count(len(self.targets), 'distinct multiword utterance')}, with {slots}. "
            f"A unit needs {format_count(self.min_count, 'earlier utterance')}."
        )

    def summary(self) -> pd.DataFrame:
        """Tabulate the shares traced, in order and reversed, with their standard errors."""
        rows = [
            ("traced", *self.coverage),
            ("traced when reversed", *self.reversed_coverage),
            ("paired difference", *self.order_difference),
            ("verbatim repeats", *self.repeats),
        ]
        return pd.DataFrame(rows, columns=["measure", "share", "se"])

    def outcomes(self) -> pd.DataFrame:
        """Tabulate the targets by number of operations and by kind of failure."""
        failure_labels = [
            text for kind, text in _FAILURE_LABELS.items() if kind != "wrong_class" or self.slots == "pos"
        ]
        outcomes = [target.outcome for target in self.targets]
        rows = [
            (label, outcomes.count(label), *estimate_mean([outcome == label for outcome in outcomes]))
            for label in [*_OPERATION_LABELS, *failure_labels]
        ]
        return pd.DataFrame(rows, columns=["outcome", "targets", "share", "se"])

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the targets, one a row, with their derivations or failures."""
        frame = pd.DataFrame([target.to_dict() for target in self.targets])
        return frame.astype({"operations": "Int64", "reversal_traced": "boolean"})

    def format_derivations(self) -> str:
        """Return one line a target: the utterance, and its derivation or failure."""
        texts = [" ".join(target.words) for target in self.targets]
        width = sorted(map(len, texts))[len(texts) * 9 // 10]  # so that a few long utterances do not widen every line
        lines = (f"{text:<{width}}  {t.derivation or t.failure}" for text, t in zip(texts, self.targets, strict=True))
        return "\n".join(lines)

    def explain(self) -> str:
        """Return every target's steps, with the earlier utterances that attest each unit."""
        return "\n\n".join(target.explain() for target in self.targets)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings, the shares, the counts of outcomes and every target, for strict JSON."""
        outcomes = self.outcomes()
        return {
            "slots": self.slots,
            "min_count": self.min_count,
            "targets": len(self.targets),
            **self.coverage.to_fields("coverage"),
            **self.reversed_coverage.to_fields("reversed_coverage"),
            **self.order_difference.to_fields("order_difference"),
            **self.repeats.to_fields("repeats"),
            "outcomes": dict(zip(outcomes["outcome"], outcomes["targets"].tolist(), strict=True)),
            "derivations": [target.to_dict() for target in self.targets],
        }

    def __repr__(self) -> str:
        tables = (format_scores(table).to_string(index=False) for table in (self.summary(), self.outcomes()))
        return "\n\n".join([self.caption, *tables])

    def _repr_html_(self) -> str:
        tables = (format_scores(table).to_html(index=False, border=0) for table in (self.summary(), self.outcomes()))
        return f"<p>{html.escape(self.caption)}</p>{''.join(tables)}"

"""The measures of a posterior on held-out utterances."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from ubpcfg.convergence import supports_intervals
from ubpcfg.corpus.messages import format_count
from ubpcfg.corpus.overlap import compute_repeat_share
from ubpcfg.errors import InputError
from ubpcfg.evaluation.intervals import Interval
from ubpcfg.evaluation.scoring import Scorer, compute_coverage, compute_perplexity
from ubpcfg.grammar.grammar import Grammar
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.signs.inventory import Sentence

if TYPE_CHECKING:
    import pandas as pd


_PREDICTIVE_SUPPORTS = ("candidates", "as given")  # their scores are the predictive ones too


@dataclass(frozen=True, eq=False)
class Predictive:
    """All candidates, averaged over draws, given two or more words. Utterances of one word do not count."""

    log_prob: np.ndarray  # by utterance: log mean P(u) − log mean P(two or more words); -inf for one word or no parse
    coverage: float
    perplexity: float
    chain_log_prob: np.ndarray  # by chain and utterance: `log_prob` from that chain's draws alone


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Shares are of all the utterances, so coverage, unknown words and new combinations add up to 1."""

    sentences: list[Sentence]
    support: str
    draws: int
    coverage: Interval
    perplexity: Interval  # per word, over the parsed utterances
    inserts: Interval  # insert operations in the most probable parse, per parsed utterance
    insert_shares: list[Interval]  # by number of insert operations: the utterances whose most probable parse has it
    unknown_words: Interval  # the utterances with a word that the training data lack
    new_combinations: Interval  # those of known words that have no parse
    repeats: float  # the share that the training data hold word for word
    predictive: Predictive
    parsed: np.ndarray  # by utterance: the share of draws that parse it
    known: np.ndarray  # by utterance: whether all its words are known

    def to_dict(self) -> dict[str, Any]:
        """Return the measures for strict JSON, in which a value that does not exist is None."""
        return {
            "utterances": len(self.sentences),
            "draws": self.draws,
            "support": self.support,
            "coverage": _replace_nonfinite(**self.coverage._asdict()),
            "perplexity": _replace_nonfinite(**self.perplexity._asdict()),
            "inserts": _replace_nonfinite(**self.inserts._asdict()),
            "insert_shares": [_replace_nonfinite(**share._asdict()) for share in self.insert_shares],
            "failures": {
                "unknown_words": _replace_nonfinite(**self.unknown_words._asdict()),
                "new_combinations": _replace_nonfinite(**self.new_combinations._asdict()),
            },
            "repeats": self.repeats,
            "predictive": _replace_nonfinite(coverage=self.predictive.coverage, perplexity=self.predictive.perplexity),
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each measure, with `mean`, `low` and `high`."""
        import pandas as pd

        return pd.DataFrame({name: value._asdict() for name, value, _ in self._list_measures()}).T.rename_axis(
            "measure"
        )

    def by_utterance(self) -> pd.DataFrame:
        """Return a row for each utterance."""
        import pandas as pd

        return pd.DataFrame(
            {
                "utterance": [" ".join(sentence) for sentence in self.sentences],
                "words": [len(sentence) for sentence in self.sentences],
                "known": self.known,
                "parsed": self.parsed,
                "predictive_log_prob": self.predictive.log_prob,
            }
        )

    def __repr__(self) -> str:
        rows = (f"{name:<28}{mean:>8}  {interval}".rstrip() for name, mean, interval in self._format_rows())
        return "\n".join([self._title, *rows])

    def _repr_html_(self) -> str:
        rows = "".join("<tr><th>{}</th><td>{}</td><td>{}</td></tr>".format(*cells) for cells in self._format_rows())
        return f"<table><caption>{escape(self._title)}</caption>{rows}</table>"

    @property
    def _title(self) -> str:
        heading = "Mean (95% interval):" if self.coverage.low <= self.coverage.high else "Mean (no interval):"
        return f"Utterances: {len(self.sentences):,}. Draws: {self.draws:,}. Support: {self.support}. {heading}"

    def _list_measures(self) -> list[tuple[str, Interval, str]]:
        """Return each measure's name, value and format."""
        return [
            ("coverage", self.coverage, ".1%"),
            ("perplexity", self.perplexity, ".1f"),
            ("no parse: unknown word", self.unknown_words, ".1%"),
            ("no parse: new combination", self.new_combinations, ".1%"),
            ("insert operations", self.inserts, ".2f"),
            *((f"parsed with {format_count(n, 'insert')}", share, ".1%") for n, share in enumerate(self.insert_shares)),
            ("verbatim repeats", Interval(self.repeats), ".1%"),
            ("predictive coverage", Interval(self.predictive.coverage), ".1%"),
            ("predictive perplexity", Interval(self.predictive.perplexity), ".1f"),
        ]

    def _format_rows(self) -> list[tuple[str, str, str]]:
        rows = []
        for name, (mean, low, high), spec in self._list_measures():
            mean_text = "none" if math.isnan(mean) else f"{mean:{spec}}"
            interval_text = "" if math.isnan(low) else f"({low:{spec}} to {high:{spec}})"
            rows.append((name, mean_text, interval_text))
        return rows


def evaluate(
    problem: Problem,
    draws: Iterable[Draw | Grammar],
    sentences: Sequence[Sentence | str],
    support: str = "signs",
    *,
    shape: tuple[int, int] | None = None,
    count_inserts: bool = True,
) -> Evaluation:
    """Score utterances in one pass over the draws.

    Parameters
    ----------
    problem
        The model with its training data.
    draws
        Draws from the posterior, or grammars, which are scored as they are.
    sentences
        The utterances, which are scored exactly as given, repeats included.
    support
        What a draw's grammar keeps: `signs`, `rules` or `candidates`.
    shape
        If `draws` come from Markov chains, one after another: the number of chains, and of draws in each.
    count_inserts
        Whether to find the most probable parses. Without them `inserts` is NaN and `insert_shares` is empty.

    Returns
    -------
    Evaluation
        It has no intervals if there is only one chain or one draw.
    """
    scorer = Scorer(problem, sentences, support)
    utterance_count = len(scorer.sentences)
    chain_count = shape[0] if shape else 1
    perplexities = []
    covered_counts = []
    insert_histograms = []
    parse_counts = np.zeros(utterance_count)
    log_prob_sums = np.full((chain_count, utterance_count), -np.inf)
    multiword_prob_sums = np.zeros(chain_count)
    for index, draw in enumerate(draws):
        grammar, candidate_grammar = scorer.build_grammars(draw, support, "candidates")
        support_used = "as given" if grammar is draw else support
        log_prob = grammar.score_forests(scorer.forests)
        inserts = grammar.count_inserts(scorer.forests) if count_inserts else np.zeros(0, int)
        covered_counts.append(np.isfinite(log_prob).sum())
        perplexities.append(compute_perplexity(log_prob, scorer.lengths))
        insert_histograms.append(np.bincount(inserts[inserts >= 0], minlength=scorer.lengths.max()))
        parse_counts += np.isfinite(log_prob)
        log_predictive = (
            log_prob if support_used in _PREDICTIVE_SUPPORTS else candidate_grammar.score_forests(scorer.forests)
        )
        chain = index // shape[1] if shape else 0
        log_prob_sums[chain] = np.logaddexp(log_prob_sums[chain], log_predictive)
        multiword_prob_sums[chain] += 1 - candidate_grammar.prob_one_word
    if not insert_histograms:
        raise InputError("there are no draws to evaluate")

    histograms = np.array(insert_histograms)
    summarize = partial(Interval.from_draws, intervals=supports_intervals(shape or (len(histograms),)))
    covered = np.array(covered_counts)
    has_inserts = histograms.any(1)
    max_inserts = np.flatnonzero(histograms.any(0)).max(initial=-1)
    insert_totals = histograms @ np.arange(histograms.shape[1])
    known = np.array(
        [all(word in problem.inventory.word_indices for word in sentence) for sentence in scorer.sentences]
    )
    return Evaluation(
        sentences=scorer.sentences,
        support=support_used,
        draws=len(histograms),
        coverage=summarize(covered / utterance_count),
        perplexity=summarize(np.array(perplexities)),
        inserts=summarize(insert_totals[has_inserts] / covered[has_inserts]),
        insert_shares=[summarize(column / utterance_count) for column in histograms.T[: max_inserts + 1]],
        unknown_words=summarize(np.array([np.mean(~known)])),
        new_combinations=summarize((known.sum() - covered) / utterance_count),
        repeats=compute_repeat_share(problem.types, scorer.sentences),
        predictive=_compute_predictive(log_prob_sums, multiword_prob_sums, scorer.lengths),
        parsed=parse_counts / len(histograms),
        known=known,
    )


def _compute_predictive(log_prob_sums: np.ndarray, multiword_prob_sums: np.ndarray, lengths: np.ndarray) -> Predictive:
    """The arguments are each chain's sums over draws: of P(u), as a logarithm, and of P(two or more words)."""
    is_multiword = lengths > 1

    def condition_on_length(log_prob_sum: np.ndarray, multiword_prob_sum: float) -> np.ndarray:
        is_scored = is_multiword & np.isfinite(log_prob_sum)
        log_prob = np.full(len(lengths), -np.inf)
        if is_scored.any():
            log_prob[is_scored] = log_prob_sum[is_scored] - math.log(multiword_prob_sum)
        return log_prob

    log_prob = condition_on_length(np.logaddexp.reduce(log_prob_sums), multiword_prob_sums.sum())
    return Predictive(
        log_prob,
        coverage=float(compute_coverage(log_prob[is_multiword])) if is_multiword.any() else math.nan,
        perplexity=float(compute_perplexity(log_prob, lengths)),
        chain_log_prob=np.array(list(map(condition_on_length, log_prob_sums, multiword_prob_sums, strict=True))),
    )


def _replace_nonfinite(**values: float) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in values.items()}

"""An utterance's analyses across the posterior, or why it has none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from ubpcfg.corpus.messages import format_count
from ubpcfg.corpus.sampling import check_count
from ubpcfg.errors import InputError
from ubpcfg.evaluation.scoring import Scorer
from ubpcfg.exploration.consensus import ConsensusTree, Span
from ubpcfg.exploration.posterior_view import PosteriorView, iterate_blocks
from ubpcfg.exploration.queries import parse_words
from ubpcfg.exploration.unlabelled import Analysis
from ubpcfg.grammar import check_support
from ubpcfg.grammar.drawing import render_svg
from ubpcfg.grammar.tree import read_trees
from ubpcfg.model.draw import EMPTY
from ubpcfg.signs.inventory import Sentence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ubpcfg.storage.verdict import Verdict

SAMPLED_TREES = 4000  # for a new utterance, which puts the standard error of a probability below 0.008
_MAX_PIECE_WORDS = 15  # bounds the number of substrings to parse
_PIECE_DRAWS = 20  # enough to tell whether most draws parse one
_OUTLINE_INDENT = " " * len("0.000  ")

_TreeCounts = Counter[tuple[int, ...]]  # by tree, as its signs in preorder and then EMPTY


@dataclass(frozen=True, eq=False, repr=False)
class Analyses:
    """The most probable analyses of one utterance, summed over categories. `analyses[0]` is the best."""

    words: Sentence
    said: int  # how often the training corpus has it
    parsed: float  # the share of draws that parse it
    support: str  # of those draws' grammars
    trees: list[Analysis]
    probabilities: list[float]  # given that it has a parse
    unused_signs: list[list[str]]  # by tree, with the support `candidates`: its signs that most draws never use
    consensus: ConsensusTree | None  # the multiword fillers of most of the posterior; None without a parse
    unknown: list[str]  # words that the training corpus lacks
    pieces: list[str]  # if most draws do not parse it: the largest substrings that most do
    verdict: Verdict

    def __len__(self) -> int:
        return len(self.trees)

    def __getitem__(self, rank: int) -> Analysis:
        return self.trees[rank]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each analysis."""
        columns = ["analysis", "probability", "inserts", "unused_signs"]
        return self.verdict.mark_table(pd.DataFrame(self._list_rows(), columns=columns))

    def to_dict(self) -> dict[str, Any]:
        """Return everything, for strict JSON."""
        facts = {name: getattr(self, name) for name in ("said", "parsed", "support", "unknown", "pieces")}
        facts["consensus"] = self.consensus.to_dict() if self.consensus else None
        return {"utterance": " ".join(self.words), "analyses": self._list_rows()} | facts | self.verdict.to_dict()

    def plot(self, axes: Sequence[Axes] | None = None) -> list[Axes]:
        """The trees side by side, with their probabilities: as many as there are axes, or the best three."""
        from ubpcfg.exploration.plots import plot_trees

        if not self.trees:
            raise InputError(" ".join(self._format_remarks()))
        return plot_trees(self.trees, self.probabilities, self.verdict, axes)

    def _list_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "analysis": str(tree),
                "probability": probability,
                "inserts": tree.inserts,
                "unused_signs": ", ".join(unused),
            }
            for tree, probability, unused in zip(self.trees, self.probabilities, self.unused_signs, strict=True)
        ]

    def _format_headings(self) -> list[str]:
        """By tree: its probability and brackets, and any unused signs."""
        headings = []
        for row in self._list_rows():
            mark = f"  (needs unused signs: {row['unused_signs']})" if row["unused_signs"] else ""
            headings.append(f"{row['probability']:.3f}  {row['analysis']}{mark}")
        return headings

    def _format_remarks(self) -> list[str]:
        if self.said:
            status = f"said {format_count(self.said, 'time')} in the training data"
        else:
            status = f"new; parsed by {self.parsed:.1%} of the draws" if self.parsed else "no parse"
        remarks = [f'"{" ".join(self.words)}": {status}.']
        if self.unknown:
            remarks.append(f"Not in the training data: {', '.join(self.unknown)}.")
        elif not self.parsed:
            remarks.append("Every word is known, but no signs combine them in this way.")
        elif self.support == "candidates" and not self.said:
            remarks.append("The grammars include the candidate signs that no training tree uses.")
        if self.pieces:
            remarks.append(f"The largest pieces that most draws parse: {' | '.join(self.pieces)}.")
        if self.consensus and len(self.words) > 2:
            remarks.append(f"Consensus tree, with the multiword fillers of probability over 0.5: {self.consensus}")
        return remarks

    def __repr__(self) -> str:
        lines = self._format_remarks()
        for tree, heading in zip(self.trees, self._format_headings(), strict=True):
            lines += ["", heading]
            if tree.children:
                lines += (_OUTLINE_INDENT + line for line in tree.format_outline())
        return "\n".join(lines if self.verdict.converged else [*lines, "", str(self.verdict)])

    def _repr_html_(self) -> str:
        cells = (
            f"<div style='margin-right: 2em'><p>{escape(heading)}</p>{render_svg(tree)}</div>"
            for tree, heading in zip(self.trees, self._format_headings(), strict=True)
        )
        text = (
            f"<p>{'<br>'.join(map(escape, self._format_remarks()))}</p>"
            f"<div style='display: flex; flex-wrap: wrap'>{''.join(cells)}</div>"
        )
        return text if self.verdict.converged else text + self.verdict._repr_html_()


def analyse_utterance(
    run: PosteriorView, utterance: str | Sequence[str], n: int | None, draws: int | None, support: str | None, seed: int
) -> Analyses:
    if n is not None:
        check_count("n", n)
    check_count("seed", seed, 0)
    inventory = run.problem.inventory
    words = parse_words(inventory, utterance)
    unknown = [word for word in dict.fromkeys(words) if word not in inventory.word_indices]
    token_count = run.problem.types.get(words, 0)
    may_widen_support = support is None and run.problem.settings.anchored and not unknown
    support = support or "signs"
    check_support(support)
    if token_count:
        tree_counts = _count_training_trees(run, words)
        parsed = 1.0
    else:
        tree_counts, parsed = _sample_trees(run, words, draws, support, seed)
    if not parsed and may_widen_support:
        support = "candidates"
        tree_counts, parsed = _sample_trees(run, words, draws, support, seed)

    counts = {
        Analysis.from_tree(read_trees(inventory, signs, [0] * len(signs))[0]): tree_count
        for signs, tree_count in tree_counts.items()
    }
    trees = sorted(counts, key=lambda tree: (-counts[tree], str(tree)))[:n]
    is_unrestricted = support == "candidates" and not token_count
    unused = _find_unused_signs(run, tree_counts, draws) if is_unrestricted else set()
    return Analyses(
        words=words,
        said=token_count,
        parsed=parsed,
        support=support,
        trees=trees,
        probabilities=[counts[tree] / tree_counts.total() for tree in trees],
        unused_signs=[[sign for sign in dict.fromkeys(tree.list_signs()) if sign in unused] for tree in trees],
        consensus=ConsensusTree.from_probabilities(words, _compute_span_probabilities(counts)) if counts else None,
        unknown=unknown,
        pieces=_find_parsed_pieces(run, words, support) if parsed < 0.5 else [],
        verdict=run.verdict,
    )


def _compute_span_probabilities(counts: Mapping[Analysis, int]) -> dict[Span, float]:
    span_counts: Counter[Span] = Counter()
    for tree, tree_count in counts.items():
        span_counts.update(dict.fromkeys(_list_spans(tree, 0), tree_count))
    total = sum(counts.values())
    return {span: span_count / total for span, span_count in span_counts.items()}


def _list_spans(tree: Analysis, start: int) -> list[Span]:
    """Return the spans of the tree's nodes in postorder, given the index of its first word."""
    spans: list[Span] = []
    stop = start
    for part in tree.parts:
        if isinstance(part, str):
            stop += 1
        else:
            spans += _list_spans(part, stop)
            stop = spans[-1][1]
    return [*spans, (start, stop)]


def _count_training_trees(run: PosteriorView, words: Sentence) -> _TreeCounts:
    """The trees that the draws themselves give to the tokens of a training utterance."""
    problem = run.problem
    first_token = sum(token_count for other, token_count in problem.types.items() if other < words)
    start, stop = problem.starts[[first_token, first_token + problem.types[words]]]
    tree_counts: _TreeCounts = Counter()
    for block in iterate_blocks(run):
        tree_counts.update(map(tuple, block[:, start:stop].reshape(-1, len(words)).tolist()))
    return tree_counts


def _sample_trees(
    run: PosteriorView, words: Sentence, draws: int | None, support: str, seed: int
) -> tuple[_TreeCounts, float]:
    """Sample P(tree | utterance) ∝ Σ_draws P(tree, utterance | draw). Also return the share of draws with a parse."""
    scorer = Scorer(run.problem, [words], support)
    log_prob = scorer.score_draws(run.draws(draws)).log_prob[:, 0]
    tree_counts: _TreeCounts = Counter()
    if np.isfinite(log_prob).any():
        rng = np.random.default_rng(seed)
        sample_sizes = rng.multinomial(SAMPLED_TREES, softmax(log_prob))
        for position, sample_size in zip(run.positions(draws), sample_sizes, strict=True):
            if sample_size:
                signs = run.grammar(*position, support).sample_signs(scorer.forests, len(words), sample_size, rng)
                tree_counts.update(map(tuple, signs.tolist()))
    return tree_counts, float(np.isfinite(log_prob).mean())


def _find_unused_signs(run: PosteriorView, tree_counts: _TreeCounts, draws: int | None) -> set[str]:
    """The signs of these trees that most draws do not use for any training utterance."""
    signs = np.array(sorted(set().union(*tree_counts) - {EMPTY}), int)
    probabilities = np.mean([np.isin(signs, draw.sign) for draw in run.draws(draws)], axis=0)
    return {run.problem.inventory.text(sign) for sign in signs[probabilities < 0.5]}


def _find_parsed_pieces(run: PosteriorView, words: Sentence, support: str) -> list[str]:
    """The substrings that most draws parse and that lie in no longer such substring, from left to right."""
    spans = [
        (start, stop)
        for start in range(len(words))
        for stop in range(len(words), start, -1)
        if stop - start < len(words) and stop - start <= _MAX_PIECE_WORDS
    ]
    if not spans:
        return []
    scores = Scorer(run.problem, [words[start:stop] for start, stop in spans], support).score_draws(
        run.draws(_PIECE_DRAWS)
    )
    pieces = []
    covered_until = 0
    for (start, stop), parsed in zip(spans, np.isfinite(scores.log_prob).mean(0), strict=True):
        if parsed >= 0.5 and stop > covered_until:
            pieces.append(" ".join(words[start:stop]))
            covered_until = stop
    return pieces

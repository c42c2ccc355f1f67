"""Validating a run."""

from collections import Counter
from dataclasses import replace

import pandas as pd

from ubpcfg.corpus.age import Ages
from ubpcfg.corpus.exclusion import PathLike
from ubpcfg.corpus.messages import format_counts
from ubpcfg.corpus.sampling import check_count
from ubpcfg.errors import InputError
from ubpcfg.exploration.consensus import MAJORITY_SPAN_COST, ConsensusTree
from ubpcfg.exploration.intervals import clear_intervals
from ubpcfg.exploration.mixin import DEFAULT_DRAWS
from ubpcfg.exploration.queries import check_probability
from ubpcfg.grammar import check_support
from ubpcfg.run import Run
from ubpcfg.signs.inventory import Sentence
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.validation.brackets import score_brackets
from ubpcfg.validation.categories import score_categories
from ubpcfg.validation.posterior import summarize_posterior
from ubpcfg.validation.reading import read_gold
from ubpcfg.validation.results import Validation
from ubpcfg.validation.tokenization import Tokenizer
from ubpcfg.validation.treebank import Treebank

# The run's options of `ubpcfg.read` that decide what an utterance's words are, and so apply to gold trees too.
INHERITED_OPTIONS = ("keep_unintelligible", "keep_incomplete", "postcodes", "forms")


def validate(
    run: Run,
    gold: PathLike | Treebank,
    *,
    child: str | None = None,
    speaker: str | list[str] | None = None,
    age: Ages | None = None,
    max_words: int | None = None,
    span_cost: float = MAJORITY_SPAN_COST,
    binarize: bool = False,
    draws: int | None = DEFAULT_DRAWS,
    support: str | None = None,
    seed: int = 0,
) -> Validation:
    """Score a run's consensus trees and categories against gold annotation, beside baselines.

    Parameters
    ----------
    run
        A fit to words, not to morphemes or lemmas.
    gold
        CoNLL-U, bracketed trees, or CHAT with `%gra` tiers; or the result of `read_gold`.
    child, speaker, age, max_words
        Select from a path's utterances, as in `ubpcfg.read`. By default the speaker is the target child.
    span_cost
        A consensus tree maximizes the sum, over its spans, of their posterior probability less this.
    binarize
        Whether to complete each consensus tree with right-branching spans, which are not the model's own.
    draws
        The number of draws, spread evenly over all chains, or None for all.
    support
        What the grammars keep when they parse a new utterance, as in `Run.parse`.
    seed
        Of the sampled trees, the bootstrap and the shuffled tags.

    Returns
    -------
    Validation
    """
    check_probability("span_cost", span_cost)
    check_count("seed", seed, 0)
    check_support(support or "signs")
    if run.train.tokens != "words":
        raise InputError(f"gold trees are over words, but this run was fitted to {run.train.tokens}")
    selection = {"child": child, "speaker": speaker, "age": age, "max_words": max_words}
    if not isinstance(gold, Treebank):
        inherited = {name: value for name, value in run.read_options.items() if name in INHERITED_OPTIONS}
        gold = read_gold(gold, **inherited, **selection)
    elif any(value is not None for value in selection.values()):
        raise InputError(f"{', '.join(selection)} select from a path; for a Treebank, give them to read_gold")

    trees = list(map(Tokenizer(run.problem.types).retokenize_tree, gold.trees))
    reasons = {tree.words: _get_exclusion_reason(run, tree.words) for tree in trees}
    posterior = summarize_posterior(run, [words for words in reasons if not reasons[words]], draws, support, seed)
    excluded = Counter(gold.excluded)
    excluded.update(reasons[tree.words] or "no parse" for tree in trees if tree.words not in posterior)
    scored = [tree for tree in trees if tree.words in posterior]
    if not scored:
        raise InputError(f"{gold.name}: no utterance can be scored with this run (left out: {format_counts(excluded)})")

    consensus = {
        words: ConsensusTree.from_probabilities(words, result.span_probabilities, span_cost)
        for words, result in posterior.items()
    }
    if binarize:
        consensus = {
            words: tree.binarize_constituents(posterior[words].span_probabilities) for words, tree in consensus.items()
        }
    brackets = score_brackets(scored, {words: tree.spans for words, tree in consensus.items()}, seed)
    word_categories = {words: result.categories for words, result in posterior.items()}
    categories, filler_count = score_categories(scored, word_categories, seed)
    if not run.has_intervals:
        categories = categories.assign(**clear_intervals(categories[["low", "high"]]))

    def mark_table(table: pd.DataFrame) -> pd.DataFrame:
        return run.verdict.mark_table(table.assign(annotation="automatic" if gold.is_automatic else "gold"))

    return Validation(
        gold=replace(gold, trees=scored, excluded=dict(excluded)),
        consensus=consensus,
        training_count=sum(tree.words in run.problem.types for tree in scored),
        span_cost=span_cost,
        is_binarized=binarize,
        brackets=mark_table(brackets),
        categories=mark_table(categories),
        filler_count=filler_count,
        verdict=run.verdict,
    )


def _get_exclusion_reason(run: Run, words: Sentence) -> str | None:
    if len(words) == 1:
        return "one word"
    if len(words) > MAX_WORDS:
        return "too long"
    return None if all(word in run.problem.inventory.word_indices for word in words) else "unknown word"

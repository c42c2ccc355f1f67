"""Scoring and generating whole utterances."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.sampling import check_count
from ubpcfg.errors import InputError
from ubpcfg.evaluation.scoring import Scorer
from ubpcfg.exploration.affixes import AffixConstraint
from ubpcfg.exploration.intervals import summarise_draws
from ubpcfg.exploration.posterior_view import PosteriorView
from ubpcfg.exploration.queries import parse_words

MAX_GENERATED = 1_000_000
_MAX_UNBOUND_RATIO = 1000  # rejected utterances for each accepted one, beyond which generating would not end
_GENERATING_DRAWS = 200  # building a draw's grammar costs more than generating from it


def tabulate_surprisal(
    run: PosteriorView, utterances: Corpus | str | Iterable[str | Sequence[str]] | None, draws: int | None, support: str
) -> pd.DataFrame:
    inventory = run.problem.inventory
    given = run.test if utterances is None else utterances
    if given is None:
        raise InputError("the run has no test set of its own, so give the utterances to score")
    if isinstance(given, Corpus):
        sentences = given.sentences
        table = given.to_frame()[["transcript", "age", "months", "utterance"]]
    else:
        sentences = [parse_words(inventory, text) for text in ([given] if isinstance(given, str) else given)]
        table = pd.DataFrame({"utterance": [" ".join(words) for words in sentences]})
    type_indices = {words: index for index, words in enumerate(dict.fromkeys(sentences))}
    scores = Scorer(run.problem, list(type_indices), support).score_draws(run.draws(draws))
    is_parsed = np.isfinite(scores.log_prob)
    bits = summarise_draws("surprisal", np.where(is_parsed, -scores.log_prob / np.log(2), np.nan))
    pooled_bits = (np.log(len(is_parsed)) - logsumexp(scores.log_prob, axis=0)) / np.log(2)
    by_type = pd.DataFrame(
        {
            "words": scores.lengths,
            "attested": [words in run.problem.types for words in type_indices],
            "parsed": is_parsed.mean(0),
            **bits,
            "per_word": bits["surprisal"] / scores.lengths,
            "pooled": np.where(is_parsed.any(0), pooled_bits, np.nan),
            "unknown": [
                " ".join(word for word in words if word not in inventory.word_indices) for words in type_indices
            ],
        }
    )
    return table.join(by_type.iloc[[type_indices[words] for words in sentences]].reset_index(drop=True))


def generate_utterances(run: PosteriorView, n: int, seed: int, max_words: int, support: str) -> pd.DataFrame:
    check_count("n", n)
    check_count("seed", seed, 0)
    check_count("max_words", max_words)
    if n > MAX_GENERATED:
        raise InputError(f"n must be at most {MAX_GENERATED:,}, not {n:,}")
    rng = np.random.default_rng(seed)
    positions = run.positions(_GENERATING_DRAWS)
    constraint = AffixConstraint(run.train) if run.train.tokens == "morphemes" else None
    counts_by_draw = np.bincount(rng.integers(len(positions), size=n))
    rows: list[tuple[str, str, int, str]] = []
    redraw_count = 0
    unbound_count = 0
    for index in np.flatnonzero(counts_by_draw):
        grammar = run.grammar(*positions[index], support)
        row_count = len(rows) + int(counts_by_draw[index])
        while len(rows) < row_count:
            generated = grammar.generate(row_count - len(rows), rng, max_words)
            redraw_count += generated.redraws
            for tree, words in zip(generated.trees, generated.sentences, strict=True):
                if constraint and not constraint.allows(words):
                    unbound_count += 1
                    continue
                token_count = run.problem.types.get(words, 0)
                rows.append((" ".join(words), "attested" if token_count else "new", token_count, tree.bracketed(False)))
            if unbound_count > _MAX_UNBOUND_RATIO * (len(rows) + 1):
                raise InputError(f"nearly every utterance of at most {max_words} morphemes has an affix without a stem")
    table = pd.DataFrame(rows, columns=["utterance", "status", "said", "analysis"]).iloc[rng.permutation(n)]
    table.attrs["redraws"] = redraw_count
    if constraint:
        table.attrs["unbound"] = unbound_count
    return table.reset_index(drop=True)

"""The lengths of observed and generated utterances, for ArviZ's predictive plots."""

from collections.abc import Sequence

import numpy as np

from ubpcfg.grammar import grammar_of
from ubpcfg.model.problem import Problem
from ubpcfg.signs.inventory import Sentence
from ubpcfg.storage.arviz_groups import (
    OBSERVED_DATA,
    POSTERIOR_PREDICTIVE,
    SAMPLE_DIMENSIONS,
    Groups,
    Variable,
    add_coordinates,
)
from ubpcfg.storage.run_data import RunData

_MIN_WORD_LIMIT = 30  # the limit on generation, unless the child said something longer
# These two keep generation, which every save repeats, to a fraction of a second.
_MAX_UTTERANCES = 400
_MAX_DRAWS = 60  # in all chains. ArviZ's plots sample 50 by default


def choose_word_limit(problem: Problem) -> int:
    """Return the length past which a generated utterance is drawn again."""
    return max(_MIN_WORD_LIMIT, *map(len, problem.types))


def select_evenly(item_count: int, limit: int) -> np.ndarray:
    """Return at most `limit` indices below `item_count`, evenly spread."""
    size = min(item_count, limit)
    return np.arange(size) * item_count // size


def build_predictive_groups(run: RunData) -> Groups:
    """Return `observed_data` and `posterior_predictive`, for some training utterances and some draws of each chain."""
    problem = run.problem
    chain_count, draw_count = run.store.shape
    utterance_indices = select_evenly(len(problem.sentences), _MAX_UTTERANCES)
    draw_indices = select_evenly(draw_count, max(_MAX_DRAWS // chain_count, 1))
    word_limit = choose_word_limit(problem)
    rng = np.random.default_rng(run.plan.seed)
    generated = np.empty((chain_count, len(draw_indices), len(utterance_indices)), np.int64)
    for chain, column in np.ndindex(generated.shape[:2]):
        grammar = grammar_of(problem, run.store.read_draw(chain, draw_indices[column]), "candidates")
        generated[chain, column] = _count_words(grammar.generate(len(utterance_indices), rng, word_limit).sentences)
    observed = _count_words([problem.sentences[index] for index in utterance_indices])
    return {
        OBSERVED_DATA: add_coordinates({"word_count": Variable(("utterance",), observed)}, utterance=utterance_indices),
        POSTERIOR_PREDICTIVE: add_coordinates(
            {"word_count": Variable((*SAMPLE_DIMENSIONS, "utterance"), generated)},
            draw=draw_indices,
            utterance=utterance_indices,
        ),
    }


def _count_words(sentences: Sequence[Sentence]) -> np.ndarray:
    return np.array([len(sentence) for sentence in sentences])

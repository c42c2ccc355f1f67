"""Simulated speakers who differ only in how far their slots share categories of fillers.

An utterance is a Markov chain over words: each word opens a slot, which the next word fills. Every transition matrix
here is doubly stochastic, and the first word is uniform. So all speakers have the same vocabulary, expected word
frequencies and distribution of utterance lengths, whatever `shared_share` is.
"""

import numpy as np

from ubpcfg.corpus import Age, Corpus, Transcript, Utterance
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.errors import InputError

CATEGORY_TAGS = ("det", "adj", "noun", "aux", "verb", "adp")
"""A word of one category is followed by a word of the next, and the last category by the first."""

_LENGTHS = (2, 3, 4, 5)
_LENGTH_PROBABILITIES = (0.35, 0.35, 0.2, 0.1)


def simulate_speaker(
    shared_share: float,
    utterances: int = 3000,
    *,
    words_per_category: int = 20,
    age: str = "2;0",
    seed: int = 0,
    grammar_seed: int = 0,
) -> Corpus:
    """Simulate one transcript of a speaker whose productivity is known.

    Parameters
    ----------
    shared_share
        The probability that a filler is drawn from the category that follows the frame's category. Otherwise it is
        drawn from the slot's own fillers, which are as many and unrelated to those of any other slot.
    utterances
        The number of utterances.
    words_per_category
        The size of each of the six categories.
    age
        The transcript's age.
    seed
        Fixes the utterances.
    grammar_seed
        Fixes each slot's own fillers.

    Returns
    -------
    Corpus
        Words are named by their category, as in `noun7`, which is also their tag.
    """
    if not 0 <= shared_share <= 1:
        raise InputError(f"shared_share must be from 0 to 1, not {shared_share}")
    if utterances < 1 or words_per_category < 1:
        raise InputError("utterances and words_per_category must be at least 1")
    tags = [tag for tag in CATEGORY_TAGS for _ in range(words_per_category)]
    names = [f"{tag}{index % words_per_category}" for index, tag in enumerate(tags)]
    grammar_rng = np.random.default_rng(grammar_seed)
    own_fillers = np.array([grammar_rng.permutation(len(tags)) for _ in range(words_per_category)])

    rng = np.random.default_rng(seed)
    columns = [rng.integers(len(tags), size=utterances)]
    for _ in range(max(_LENGTHS) - 1):
        frames = columns[-1]
        choices = rng.integers(words_per_category, size=utterances)
        next_categories = (frames // words_per_category + 1) % len(CATEGORY_TAGS)
        is_shared = rng.random(utterances) < shared_share
        columns.append(
            np.where(is_shared, next_categories * words_per_category + choices, own_fillers[choices, frames])
        )
    lengths = rng.choice(_LENGTHS, utterances, p=_LENGTH_PROBABILITIES)
    rows = [row[:length] for row, length in zip(np.transpose(columns).tolist(), lengths, strict=True)]
    speech = tuple(Utterance(tuple(names[word] for word in row), tuple(tags[word] for word in row)) for row in rows)
    source = compute_fingerprint([age, *(" ".join(utterance.words) for utterance in speech)])
    return Corpus([Transcript(f"simulated {age}", Age.parse(age), speech, source=source)])

"""Fixing the utterances that a run is scored on."""

from collections.abc import Iterable, Sequence

from ubpcfg.corpus import Corpus, check_disjoint
from ubpcfg.errors import InputError
from ubpcfg.signs.limits import check_lengths

Utterances = Corpus | Iterable[str | Sequence[str]]


def convert_to_corpus(utterances: Utterances, name: str) -> Corpus:
    """Return a corpus as it is, and a list of utterances as a corpus of one transcript called `name`."""
    if isinstance(utterances, Corpus):
        return utterances
    if not isinstance(utterances, Iterable) or isinstance(utterances, str | bytes):
        raise InputError(f"{name} must be a corpus or a list of utterances; to read files, use ubpcfg.read(path)")
    return Corpus.from_sentences(utterances, name)


def prepare_test_set(test: Utterances, train: Corpus, distinct: bool) -> Corpus:
    """Validate test data, and select the utterances to score.

    Parameters
    ----------
    test
        The test data.
    train
        The training data, of which `test` must hold no copy.
    distinct
        Whether to keep only the distinct utterances of two or more words, or all of them as they are.

    Returns
    -------
    Corpus
        The utterances to score.
    """
    corpus = convert_to_corpus(test, "test")
    check_disjoint(train, corpus)
    test_set = corpus.distinct() if distinct else corpus
    if not test_set:
        raise InputError("the test data have no utterance of two or more words")
    check_lengths(test_set.sentences)
    return test_set

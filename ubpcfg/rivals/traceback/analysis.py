"""`ubpcfg.trace_back`: the traceback of a test corpus, with its reversed control."""

from collections.abc import Callable
from functools import cache
from numbers import Integral

from ubpcfg.corpus import Corpus, Utterance
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import Utterances, convert_to_corpus, prepare_test_set
from ubpcfg.rivals.traceback.results import Failure, Target, Traceback
from ubpcfg.rivals.traceback.search import find_derivation
from ubpcfg.rivals.traceback.units import MIN_COUNT, UnitIndex


def trace_back(train: Utterances, test: Utterances, *, slots: str = "free", min_count: int = MIN_COUNT) -> Traceback:
    """Derive later utterances from the fixed strings and frames of earlier ones.

    Parameters
    ----------
    train : Corpus or list of str
        The main corpus, which supplies the units.
    test : Corpus or list of str
        Its distinct utterances of two or more words are the targets.
    slots : {"free", "pos"}
        With "pos", a slot takes only fillers of a class that it had before, by their parts of speech, and only names,
        interjections, adverbs and conjunctions are added.
    min_count : int
        The number of earlier utterances that make a unit.

    Returns
    -------
    Traceback
        Each target's cheapest derivation or kind of failure, and the shares of targets traced.

    Raises
    ------
    InputError
        A corpus is empty, the two overlap, or `slots` is "pos" and one has no parts of speech.
    """
    if slots not in ("free", "pos"):
        raise InputError(f"slots must be 'free' or 'pos', not {slots!r}")
    if not isinstance(min_count, Integral) or min_count < 1:
        raise InputError(f"min_count must be a positive integer, not {min_count!r}")
    main_corpus = convert_to_corpus(train, "train")
    if not main_corpus:
        raise InputError("the training data have no utterances")
    test_set = prepare_test_set(test, main_corpus, distinct=True)
    if slots == "pos":
        main_corpus.require_tags()
        test_set.require_tags()
    return derive_targets(main_corpus, test_set, slots, int(min_count))


def derive_targets(main_corpus: Corpus, test_set: Corpus, slots: str, min_count: int = MIN_COUNT) -> Traceback:
    """`trace_back` without its checks, for a test set of distinct multiword utterances."""

    @cache
    def get_units(uses_tags: bool) -> UnitIndex:
        return UnitIndex(main_corpus.utterances, min_count, uses_tags)

    units = get_units(slots == "pos")
    targets = []
    for utterance in test_set.utterances:
        derivation = find_derivation(units, utterance)
        failure = None if derivation else _classify_failure(utterance, units, get_units)
        reversal = Utterance(utterance.words[::-1], utterance.tags and utterance.tags[::-1])
        is_reversal_traced = None if reversal.words == utterance.words else bool(find_derivation(units, reversal))
        targets.append(
            Target(utterance.words, derivation, failure, utterance.words in units.sentences, is_reversal_traced)
        )
    return Traceback(targets, slots, min_count)


def _classify_failure(target: Utterance, units: UnitIndex, get_units: Callable[[bool], UnitIndex]) -> Failure:
    words = dict.fromkeys(target.words)
    if unseen := tuple(word for word in words if word not in units.root.children):
        return Failure("unseen_word", unseen)
    if rare := tuple(word for word in words if not units.extend_string(units.root, word)):
        return Failure("rare_word", rare)
    return Failure("wrong_class" if units.uses_tags and find_derivation(get_units(False), target) else "no_frame")

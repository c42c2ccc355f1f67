"""`ubpcfg.measure_productivity`: order gain and category gain of matched samples."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import joblib
import numpy as np

from ubpcfg.corpus import AgeRange, Corpus
from ubpcfg.corpus.age import Ages
from ubpcfg.corpus.filters import split_list
from ubpcfg.corpus.sampling import check_count, count_words
from ubpcfg.errors import InputError
from ubpcfg.fitting.pools import open_local_pool
from ubpcfg.productivity import defaults
from ubpcfg.productivity.models import compute_gains
from ubpcfg.productivity.results import Productivity
from ubpcfg.productivity.splits import (
    Sample,
    compute_max_training_words,
    draw_splits,
    plan_length_quotas,
    shuffle_words,
)
from ubpcfg.productivity.summaries import ScoredSplit, summarise_sample

_logger = logging.getLogger(__name__)


def measure_productivity(
    speech: Corpus | Mapping[str, Corpus],
    caregiver: Corpus | Mapping[str, Corpus] | None = None,
    *,
    ages: Sequence[Ages] | str | None = None,
    words: int | None = None,
    match: str | Iterable[str] = defaults.MATCH,
    splits: int = defaults.SPLITS,
    seed: int = 0,
    jobs: int | None = None,
) -> Productivity:
    """Measure how much word order, and then shared categories, help to predict a speaker's new utterances.

    Parameters
    ----------
    speech
        One speaker's corpus, or several by name.
    caregiver
        The speech that the speaker heard, or that of several by the speakers' names. It is measured beside the
        speaker's at each age, and all of it counts as the recorded input.
    ages
        Age ranges such as `["2;0-2;3", "2;8-2;11"]`. Each is one sample of each speaker.
    words
        The words in each training sample. By default 8,000, or as many as every sample allows.
    match
        What the samples are matched on: `words` always, and any of `lengths` and `vocabulary`.
    splits
        The number of random splits into training and test utterances.
    seed
        Fixes the result, whatever `jobs` is.
    jobs
        The number of processes. By default, one a core.

    Returns
    -------
    Productivity

    Notes
    -----
    `words` is at most 80% of the words in a sample's distinct multiword utterances. With `lengths`, the utterance
    lengths are those of the sample with the shortest utterances, as far as all can supply them; `vocabulary` gives
    equal numbers of distinct words. A `caregiver` with too little speech is left out, with a note.

    The interval's sampling units are the transcripts if there are ten or more, and otherwise the utterances. More
    `splits` do not reduce the part of the interval that is due to the speech.

    In the breakdowns, each word is predicted from all the words before it in its utterance. `by_part_of_speech` omits
    the first word of an utterance, and its rows need 20 words a split. `beyond_input_share` is the share of the words
    that `beyond_input_gain` covers.
    """
    check_count("splits", splits, 2)
    check_count("seed", seed, 0)
    if jobs is not None:
        check_count("jobs", jobs)
    if words is not None:
        check_count("words", words, defaults.MIN_WORDS)
    criteria = _parse_match(match)
    match_lengths = "lengths" in criteria
    notes: list[str] = []
    samples = _list_samples(speech, caregiver, ages, notes)
    samples = _drop_small_caregivers(samples, words, match_lengths, notes)
    words = _choose_training_words(samples, words, match_lengths, notes)
    for note in notes:
        _logger.warning(note)

    seed_sequence = np.random.SeedSequence(seed)
    rng = np.random.default_rng(seed_sequence.spawn(1)[0])
    quotas = plan_length_quotas(samples, words, match_lengths, rng)
    real_splits = [draw_splits(samples, quotas, "vocabulary" in criteria, rng) for _ in range(splits)]
    keys = list(product(range(len(samples)), range(splits), (False, True)))
    every_split = [
        shuffle_words(real_splits[split_index][sample_index], rng)
        if shuffled
        else real_splits[split_index][sample_index]
        for sample_index, split_index, shuffled in keys
    ]
    calls = [
        ([token.words for token in split.train], [token.words for token in split.test], chain_seed)
        for split, chain_seed in zip(every_split, seed_sequence.spawn(len(keys)), strict=True)
    ]
    _logger.info(f"Fitting {2 * len(calls)} models to {words:,} words each.")
    with open_local_pool(min(jobs or joblib.cpu_count(), len(calls))) as pool:
        gains = pool(compute_gains, calls)

    scored: list[list[ScoredSplit]] = [[] for _ in samples]
    for (sample_index, split_index, shuffled), split, gain in zip(keys, every_split, gains, strict=True):
        scored[sample_index].append(ScoredSplit(split_index, shuffled, split, gain))
    summaries = list(map(summarise_sample, samples, scored, strict=True))
    return Productivity(summaries, words, criteria, splits, seed, notes)


def _parse_match(match: str | Iterable[str]) -> tuple[str, ...]:
    requested = {name.lower() for name in split_list(match)}
    if unknown := requested.difference(defaults.MATCH_CRITERIA):
        raise InputError(f"cannot match on {min(unknown)!r}; choose from {', '.join(defaults.MATCH_CRITERIA)}")
    return tuple(name for name in defaults.MATCH_CRITERIA if name == "words" or name in requested)


def _list_samples(
    speech: Corpus | Mapping[str, Corpus],
    caregiver: Corpus | Mapping[str, Corpus] | None,
    ages: Sequence[Ages] | str | None,
    notes: list[str],
) -> list[Sample]:
    speakers = speech if isinstance(speech, Mapping) else {"speaker" if caregiver is None else "child": speech}
    if caregiver is None or isinstance(caregiver, Mapping):
        caregivers = caregiver or {}
    else:
        caregivers = dict.fromkeys(speakers, caregiver)
    if not speakers or not all(isinstance(corpus, Corpus) for corpus in [*speakers.values(), *caregivers.values()]):
        raise InputError("speech and caregiver must be corpora, or corpora by name; ubpcfg.read(path) gives one")
    if unknown := caregivers.keys() - speakers.keys():
        raise InputError(f"caregiver has the name {min(unknown)!r}, which speech does not have")
    age_ranges = [ages] if isinstance(ages, str) else ages or ()
    age_labels: list[str | None] = list(dict.fromkeys(str(AgeRange.parse(age)) for age in age_ranges))

    caregiver_names = {id(corpus): f"caregiver of {name}" for name, corpus in caregivers.items()}
    if len(caregiver_names) == 1 and len(caregivers) == len(speakers):
        caregiver_names = dict.fromkeys(caregiver_names, "caregiver")
    samples = []
    for age in age_labels or [None]:
        for name, corpus in speakers.items():
            try:
                selected = corpus.select(age=age) if age else corpus
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            samples.append(Sample(name, age, selected, recorded_input=caregivers.get(name)))
        for name, corpus in {caregiver_names[id(corpus)]: corpus for corpus in caregivers.values()}.items():
            try:
                samples.append(Sample(name, age, corpus.select(age=age) if age else corpus, is_caregiver=True))
            except InputError:
                notes.append(f"The {name} has no transcript at {age}.")
    return samples


def _drop_small_caregivers(
    samples: list[Sample], words: int | None, match_lengths: bool, notes: list[str]
) -> list[Sample]:
    """A caregiver may not prevent a given size, nor more than halve the default one."""
    speakers = [sample for sample in samples if not sample.is_caregiver]
    available = compute_max_training_words(speakers, match_lengths)
    required = words or max(min(defaults.WORDS, available) // 2, defaults.MIN_WORDS)
    if available < required:
        return speakers
    kept = list(speakers)
    for sample in samples:
        if not sample.is_caregiver:
            continue
        limit = compute_max_training_words([*kept, sample], match_lengths)
        if limit >= required:
            kept.append(sample)
        else:
            notes.append(
                f"The {sample.label} is not shown: that sample allows only {limit:,} training words (--words)."
            )
    return [sample for sample in samples if sample in kept]


def _choose_training_words(samples: list[Sample], words: int | None, match_lengths: bool, notes: list[str]) -> int:
    limit = compute_max_training_words(samples, match_lengths)
    if limit < (words or defaults.MIN_WORDS):
        smallest = min(samples, key=lambda sample: count_words(sample.length_counts))
        cause = f"{smallest.label} has {count_words(smallest.length_counts):,} words in distinct multiword utterances"
        if limit < compute_max_training_words([smallest], match_lengths):
            cause = "the samples have too few distinct utterances of the same lengths"
        if limit < defaults.MIN_WORDS:
            raise InputError(f"{cause}, which allows {limit} training words; at least {defaults.MIN_WORDS} are needed")
        raise InputError(f"cannot train on {words:,} words and test on others: {cause}; --words {limit} would do")
    if words is None and limit < defaults.WORDS:
        notes.append(
            f"The data allow {limit:,} training words, not the usual {defaults.WORDS:,}. "
            "Gains grow with that number, so compare only results that have the same."
        )
    return words or min(limit, defaults.WORDS)

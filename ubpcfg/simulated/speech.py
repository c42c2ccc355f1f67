"""Transcripts drawn from the simulated child's grammar, as a corpus and as CHAT files."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from ubpcfg.corpus import Age, AgeRange, Corpus, Transcript, Utterance
from ubpcfg.corpus.age import Ages
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.errors import InputError
from ubpcfg.simulated.language import FIRST_MONTH, LAST_MONTH, SLOT_CATEGORIES, TAGS, list_rules
from ubpcfg.storage.atomic_writes import check_writable, make_directory, write_atomically

_DAYS_PER_MONTH = 28  # those that every month has


def corpus(seed: int = 0, age: Ages = "2;0-2;11", per_month: int = 1, utterances: int = 250) -> Corpus:
    """Simulate transcripts of a child whose grammar is `true_grammar`.

    Parameters
    ----------
    seed
        A transcript depends only on the seed and its age, so a narrower range gives some of the same transcripts.
    age
        A range of ages within 2;0 to 2;11.
    per_month
        The number of transcripts a month.
    utterances
        The number of utterances a transcript.

    Returns
    -------
    Corpus
        Its utterances have parts of speech.
    """
    ages = _list_ages(age, per_month, utterances)
    transcripts = [_simulate_transcript(seed, transcript_age, utterances) for transcript_age in ages]
    return Corpus(transcripts, ["These transcripts are simulated."])


def true_uses(seed: int = 0, age: Ages = "2;0-2;11", per_month: int = 1, utterances: int = 250) -> Counter[str]:
    """Count the signs that generated a simulated corpus.

    Parameters
    ----------
    seed, age, per_month, utterances
        The arguments of `corpus`.

    Returns
    -------
    collections.Counter
        The number of uses by sign.
    """
    uses: Counter[str] = Counter()
    for transcript_age in _list_ages(age, per_month, utterances):
        _generate_sentences(seed, transcript_age, utterances, uses)
    return uses


def write_chat(simulated: Corpus, directory: str | Path, overwrite: bool = False) -> list[Path]:
    """Write each transcript of a simulated corpus as a CHAT file with a `%mor` tier.

    Parameters
    ----------
    simulated
        A result of `corpus`.
    directory
        It is created if it does not exist.
    overwrite
        Whether to replace existing files.

    Returns
    -------
    list of pathlib.Path
        The files.
    """
    make_directory(Path(directory))
    paths = [Path(directory, transcript.name) for transcript in simulated.transcripts]
    for path in paths:
        check_writable(path, overwrite)
    for path, transcript in zip(paths, simulated.transcripts, strict=True):
        with write_atomically(path, overwrite) as temporary_path:
            temporary_path.write_text("\n".join(_generate_chat_lines(transcript)) + "\n", encoding="utf-8")
    return paths


def _list_ages(age: Ages, per_month: int, utterance_count: int) -> list[Age]:
    if not 1 <= per_month <= _DAYS_PER_MONTH or utterance_count < 1:
        raise InputError(f"per_month must be from 1 to {_DAYS_PER_MONTH}, and utterances at least 1")
    age_range = AgeRange.parse(age)
    all_ages = [
        Age(*divmod(month, 12), 1 + index * _DAYS_PER_MONTH // per_month)
        for month in range(FIRST_MONTH, LAST_MONTH + 1)
        for index in range(per_month)
    ]
    ages = [candidate for candidate in all_ages if candidate in age_range]
    if not ages:
        raise InputError(f"there is no simulated transcript at {age_range}; they run from 2;0 to 2;11")
    return ages


def _simulate_transcript(seed: int, age: Age, utterance_count: int) -> Transcript:
    utterances = tuple(
        Utterance(words, tuple(TAGS[word] for word in words), _list_clitic_patterns(words))
        for words in _generate_sentences(seed, age, utterance_count, Counter())
    )
    name = "{:02}{:02}{:02}.cha".format(*age.first_day)
    return Transcript(name, age, utterances, source=compute_fingerprint(["simulated", str(seed), str(age)]))


def _generate_sentences(seed: int, age: Age, utterance_count: int, uses: Counter[str]) -> list[tuple[str, ...]]:
    """Return the utterances of one transcript, and add their signs to `uses`."""
    rng = Random(f"{seed} {age}")
    rules = list_rules(int(age.months))

    def generate_words(category: str) -> Iterator[str]:
        (rule,) = rng.choices(rules[category], [rule.probability for rule in rules[category]])
        uses[rule.sign] += 1
        slot_categories = iter(SLOT_CATEGORIES[category])
        for word in rule.sign.split():
            if word == "_":
                yield from generate_words(next(slot_categories))
            else:
                yield word

    return [tuple(generate_words("ROOT")) for _ in range(utterance_count)]


def _list_clitic_patterns(words: tuple[str, ...]) -> tuple[str, ...]:
    """Return each word's pattern, with `|` for the host, or nothing if no word has a clitic."""
    clitics = [next(filter(word.endswith, ("'s", "n't")), "") for word in words]
    return tuple(f"|{clitic}" for clitic in clitics) if any(clitics) else ()


def _generate_chat_lines(transcript: Transcript) -> Iterator[str]:
    yield from ("@UTF8", "@Begin", "@Languages:\teng", "@Participants:\tCHI Target_Child")
    yield "@ID:\teng|Simulated|CHI|{};{:02}.{:02}||||Target_Child|||".format(*(transcript.age or Age(0)).first_day)
    yield "@Comment:\tSimulated by ubpcfg. No child said this."
    for utterance in transcript.utterances:
        tagged_words = list(zip(utterance.words, utterance.tags or (), strict=True))
        words = (word.capitalize() if tag == "propn" or word == "i" else word for word, tag in tagged_words)
        mor_items = (f"{tag}|{word}".replace("'s", "~aux|be") for word, tag in tagged_words)
        yield f"*CHI:\t{' '.join(words)} ."
        yield f"%mor:\t{' '.join(mor_items)} ."
    yield "@End"

"""Word classes: whether a corpus's tags are usable, and words replaced by their classes as in Experiment 3."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from ubpcfg.corpus.filters import split_list
from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.records import Transcript, Utterance
from ubpcfg.corpus.tags import CLASSES, HOST, list_analyses
from ubpcfg.errors import InputError

MAX_GUESSED_SHARE = 0.5


def find_tag_problem(transcripts: Sequence[Transcript]) -> str | None:
    """Return why the transcripts' parts of speech cannot be used, or None if they can."""
    if untagged := [t.name for t in transcripts if any(utterance.tags is None for utterance in t.utterances)]:
        return (
            f"{format_names(untagged)}: no parts of speech "
            "(they come from a %mor tier, a part_of_speech column or the UPOS field of CoNLL-U)"
        )
    guessed_count = sum(transcript.guessed for transcript in transcripts)
    utterance_count = sum(map(len, transcripts))
    if guessed_count > MAX_GUESSED_SHARE * utterance_count:
        names = [transcript.name for transcript in transcripts if transcript.guessed]
        return (
            f"{format_names(names, 3)}: the parts of speech "
            f"of {guessed_count:,} of {utterance_count:,} utterances are guessed, because their tags are missing or "
            "do not align with their words; tag the transcripts again, for example with CLAN's MOR or Batchalign"
        )
    return None


def require_tags(transcripts: Sequence[Transcript]) -> None:
    if problem := find_tag_problem(transcripts):
        raise InputError(problem)


def replace_classes(transcripts: Sequence[Transcript], classes: str | Iterable[str]) -> list[Transcript]:
    """Return the transcripts with each word of the given classes replaced by the class's name in upper case."""
    selected = {name.lower() for name in split_list(classes)}
    if unknown := selected.difference(CLASSES):
        raise InputError(f"no word class {format_names(sorted(unknown))}: choose from {', '.join(CLASSES)}")
    if not selected:
        return list(transcripts)
    require_tags(transcripts)

    @cache
    def list_words(utterance: Utterance) -> tuple[str, ...]:
        analyses = list_analyses(utterance)
        return tuple(pattern.replace(HOST, tag.upper()) if tag in selected else word for word, tag, pattern in analyses)

    def replace_words(utterance: Utterance) -> Utterance:
        return replace(utterance, words=list_words(utterance))

    return [replace(t, utterances=tuple(map(replace_words, t.utterances))) for t in transcripts]

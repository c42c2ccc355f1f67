"""Selecting transcripts by child, speaker and age. Whatever is skipped for lack of information is named."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from ubpcfg.corpus.age import AgeRange, Ages, describe_ages
from ubpcfg.corpus.filters import split_list
from ubpcfg.corpus.messages import format_count, format_names
from ubpcfg.corpus.recording import ALL_SPEAKERS, Child, Recording, Speakers, find_target_children
from ubpcfg.corpus.records import Transcript
from ubpcfg.corpus.words import normalize_word
from ubpcfg.errors import InputError

logger = logging.getLogger(__name__)

_MAX_LISTED_SPEAKERS = 30
_MAX_LISTED_TRANSCRIPTS = 100


class NoSpeechError(InputError):
    """The input can be read, but holds no speech of the selected speakers."""


class Notes:
    """Messages for the user, which are logged and also stored with the corpus."""

    def __init__(self, lines: Iterable[str] = (), is_logged: bool = True) -> None:
        self.lines = list(lines)
        self._is_logged = is_logged

    def add_note(self, line: str) -> None:
        if self._is_logged:
            logger.warning(line)
        self.lines.append(line)

    def add_skipped(self, names: Sequence[str], reason: str) -> None:
        if names:
            self.add_note(
                f"Skipped {format_count(len(names), 'transcript')} {reason}: "
                f"{format_names(names, _MAX_LISTED_TRANSCRIPTS)}."
            )


def select_ages[Dated: (Recording, Transcript)](
    items: Sequence[Dated], ages: Ages, notes: Notes, input_label: str
) -> list[Dated]:
    """Return the transcripts that are certainly in an age range."""
    age_range = AgeRange.parse(ages)
    selected = [item for item in items if item.age and item.age in age_range]
    names_by_reason: dict[str, list[str]] = {}
    for item in items:
        if reason := age_range.describe_ambiguity(item.age):
            names_by_reason.setdefault(reason, []).append(item.name)
    if not selected:
        available = f"the ages are {describe_ages([item.age for item in items])}"
        if recordings := [item for item in items if isinstance(item, Recording)]:
            available = describe_speakers_and_ages(recordings)
        details = [available, *(f"with {reason}: {format_names(names)}" for reason, names in names_by_reason.items())]
        hint = " (a plain number is months)" if isinstance(ages, str) and ";" not in ages else ""
        raise InputError(f"{input_label}: no transcript at age {age_range}{hint}; {'; '.join(details)}")
    for reason, names in names_by_reason.items():
        notes.add_skipped(names, f"with {reason}")
    return selected


def parse_speakers(speaker: str | Iterable[str] | None) -> Speakers:
    """Parse the `speaker` option. Upper-case ALL stays a code, since some corpora have such a participant."""
    codes = [] if speaker is None else split_list(speaker)
    if "all" in codes or "*" in codes:
        return ALL_SPEAKERS
    return frozenset(code.strip("*:").upper() for code in codes) or None


def get_selected_codes(recording: Recording, speakers: Speakers) -> set[str]:
    """Return the codes of the selected speakers who take part in a recording."""
    roles = recording.roles or {}
    if speakers is not None:
        return set(roles) if speakers == ALL_SPEAKERS else roles.keys() & speakers
    children = find_target_children(roles)
    if len(children) > 1:
        raise InputError(f"{recording.label}: {format_names(children)} are all target children; choose with --speaker")
    return set(children)


def select_speakers(
    recordings: Sequence[Recording], speakers: Speakers, notes: Notes, input_label: str
) -> list[Recording]:
    """Return the recordings in which a selected speaker takes part, and those that mark no speakers."""
    selected = []
    skipped_names = []
    for recording in recordings:
        if recording.roles is None or get_selected_codes(recording, speakers):
            selected.append(recording)
        else:
            skipped_names.append(recording.name)
    present_codes = {code for recording in recordings for code in recording.roles or ()}
    requested_codes = (speakers or frozenset()) - ALL_SPEAKERS
    absent_codes = requested_codes - present_codes
    description = " or ".join(sorted(absent_codes or requested_codes)) or "whose role is Target_Child"
    if not selected or (present_codes and absent_codes):
        raise NoSpeechError(f"{input_label}: no speaker {description}; {describe_speakers_and_ages(recordings)}")
    notes.add_skipped(skipped_names, f"with no speaker {description}")
    if requested_codes and (unmarked := [recording.name for recording in recordings if recording.roles is None]):
        notes.add_note(f"No speakers are marked in {format_names(unmarked)}: every utterance there is used.")
    return selected


def describe_speakers_and_ages(recordings: Sequence[Recording]) -> str:
    """Describe what is available, for a selection that matches nothing."""
    roles = {code: role for recording in recordings for code, role in (recording.roles or {}).items()}
    speakers = format_names(
        [f"{code} ({role})" if role else code for code, role in sorted(roles.items())], _MAX_LISTED_SPEAKERS
    )
    column = next((f" in the column {r.speaker_column!r}" for r in recordings if r.speaker_column), "")
    ages = describe_ages([recording.age for recording in recordings])
    return f"the speakers (--speaker){column} are {speakers or 'unmarked'}, and the ages {ages}"


def _list_labels(child: Child) -> list[str]:
    return [label for label in (child.name, PurePath(child.directory).name, child.corpus, child.id) if label]


def _has_label(child: Child, label: str) -> bool:
    return normalize_word(label) in map(normalize_word, _list_labels(child))


def _describe_children(recordings: Sequence[Recording]) -> str:
    """List each child's labels, with one of the child's transcripts."""
    examples = {recording.child: recording.label for recording in reversed(recordings)}
    return format_names(
        [f"{' / '.join(dict.fromkeys(_list_labels(child)))} (as in {path})" for child, path in sorted(examples.items())]
    )


def select_child(recordings: Sequence[Recording], label: str, notes: Notes, input_label: str) -> list[Recording]:
    """Return the recordings of the child whose name, directory, corpus or id is `label`."""
    selected = [recording for recording in recordings if _has_label(recording.child, label)]
    if not selected:
        raise InputError(f"{input_label}: no child {label!r}; found {_describe_children(recordings)}")
    directories = {recording.child.directory for recording in selected}
    unnamed = [r for r in recordings if r.child.directory in directories and not r.child.name and not r.child.id]
    notes.add_skipped([r.name for r in unnamed if not _has_label(r.child, label)], "with no child's name")
    return selected


def check_one_child(recordings: Sequence[Recording], input_label: str) -> None:
    """Refuse recordings that differ in directory, corpus, name or id, where these are given."""
    values_by_field = zip(*(recording.child for recording in recordings), strict=True)
    if all(len({normalize_word(value) for value in values if value}) <= 1 for values in values_by_field):
        return
    directories = {PurePath(recording.child.directory) for recording in recordings}
    subdirectories = sorted(path.name for path in directories if not directories.isdisjoint(path.parents))
    advice = "Give one child's directory, choose one with --child, leave some out with --exclude"
    if subdirectories:
        advice = f"Leave out a subdirectory with --exclude, as in --exclude '{subdirectories[0]}'"
    raise InputError(
        f"{input_label}: there seem to be several children: {_describe_children(recordings)}. "
        f"{advice}, or use --pool to treat them as one"
    )

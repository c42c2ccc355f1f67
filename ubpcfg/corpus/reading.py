"""From a user's input to a corpus: find recordings, select them, then parse and filter their utterances."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from ubpcfg.corpus.age import AgeRange, Ages
from ubpcfg.corpus.classes import MAX_GUESSED_SHARE
from ubpcfg.corpus.collection import Corpus
from ubpcfg.corpus.copies import find_repetitions
from ubpcfg.corpus.exclusion import Exclusions, PathLike, shorten_pattern
from ubpcfg.corpus.files import FileFinder, get_natural_sort_key
from ubpcfg.corpus.filters import DEFAULT_POSTCODES, NO_MOR_REASON, Filters, parse_postcodes
from ubpcfg.corpus.formats.data_frame import DATA_FRAME_LABEL, is_data_frame, read_data_frame
from ubpcfg.corpus.formats.detection import SUFFIX_GROUPS, read_recordings
from ubpcfg.corpus.languages import select_language
from ubpcfg.corpus.messages import format_count, format_names
from ubpcfg.corpus.recording import ALL_SPEAKERS, Content, Recording, Speakers
from ubpcfg.corpus.records import Origin, Transcript, compute_file_digest
from ubpcfg.corpus.selection import (
    NoSpeechError,
    Notes,
    check_one_child,
    describe_speakers_and_ages,
    get_selected_codes,
    parse_speakers,
    select_ages,
    select_child,
    select_speakers,
)
from ubpcfg.corpus.tabular.columns import ColumnMapping, ColumnOption
from ubpcfg.corpus.tabular.recordings import TableReader
from ubpcfg.corpus.tags import guess_missing_tags
from ubpcfg.corpus.text_utterances import TextUtteranceParser
from ubpcfg.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def read(
    source: PathLike | Iterable[PathLike] | pd.DataFrame,
    *,
    speaker: str | Iterable[str] | None = None,
    age: Ages | None = None,
    child: str | None = None,
    pool: bool = False,
    exclude: PathLike | Iterable[PathLike] | None = None,
    language: str | Iterable[str] | None = None,
    columns: ColumnOption = None,
    keep_unintelligible: bool = False,
    keep_incomplete: bool = False,
    postcodes: str | Iterable[str] = DEFAULT_POSTCODES,
    forms: str = "target",
    max_words: int | None = None,
    tokens: str = "words",
) -> Corpus:
    """Read one child's utterances.

    Parameters
    ----------
    source : path, list of paths or pandas.DataFrame
        CHAT, ELAN, CoNLL-U, CSV, Excel or plain text files, directories or zips of them, or a data frame.
    speaker : str or list of str, optional
        Speaker codes, or "all". By default, the participant whose role is Target_Child.
    age : str or pair, optional
        The target child's ages, as "2;0-2;3" or in months, inclusive at the precision given.
    child : str, optional
        Where there are several children, the name, directory, corpus or id of the one to read.
    pool : bool
        Treat several children, or one child's several directories, as one.
    exclude : str or list of str, optional
        Names or glob patterns of files and subdirectories not to read, also inside a zip.
    language : str or list of str, optional
        Language codes such as "spa", or "all". By default, the main language of most transcripts.
    columns : dict, optional
        A table's column for each field, where its name is not recognized: `{"speaker": "who said it"}`.
        The field "ignore" names columns not to use. Strings of the form "FIELD=COLUMN" are accepted too.
    keep_unintelligible : bool
        Keep utterances with xxx, yyy or www, which then count as words.
    keep_incomplete : bool
        Keep utterances that trail off or are interrupted.
    postcodes : str or list of str
        Exclude utterances with any of these postcodes; "none" excludes none.
    forms : {"target", "spoken"}
        "target" reads `wo [: what's]` as "what's", and "spoken" as "wo".
    max_words : int, optional
        Exclude utterances with more words than this.
    tokens : {"words", "morphemes", "lemmas"}
        What an utterance consists of. The last two come from the `%mor` tiers of CHAT files.

    Returns
    -------
    Corpus
        The selected utterances. It is empty, with a warning, if the filters exclude them all.

    Raises
    ------
    InputError
        The input cannot be read, holds several children, or has nothing that matches.

    Notes
    -----
    A directory or zip is searched at every depth, and only the first of these kinds that it holds is read: `.cha`,
    `.eaf`, `.conllu`, `.csv` and `.tsv`, `.xlsx`, `.txt`. Files of the later kinds, and README and licence files, are
    named and not read. `exclude` does not apply to a `source` of one file. Transcripts are ordered by age, then date,
    then file name. One without the speaker, or whose age is too coarse for `age` (2;3 in `2;3.10-2;6`), is skipped and
    named. Of two copies, the longer is kept if the other is an excerpt, else the one with an age, else the earlier.

    CHAT:

    - The age is that of `@ID`, else the time from `@Birth of CHI` to `@Date`, else that of a file name such as
      `020315a.cha`. A transcript without one is placed first or, with `age`, skipped.
    - The default language is the first of `@Languages` in most transcripts. A precode such as `[- spa]` gives an
      utterance its own.
    - `no [x 3]` is one "no". Filled pauses (`um@fp`), and what `@x` and `[e]` exclude, are dropped. So are time marks.
    - `ride [:: rode]` stays "ride": a real word is not corrected. A suffix outlasts its form marker: `b@l-s` is "b-s".
    - Under `@Options: CA`, the angle brackets of tempo, the square brackets of overlaps, `((comments))` and breaths
      are dropped.
    - Unintelligible: `xxx` (also inside a word), `yyy`, `www`, and the older `xx` and `yy`. Incomplete: `+...`,
      `+..?`, `+/.`, `+/?`, `+//.`, `+//?`.

    Tables:

    - Case, spaces and punctuation in column names do not matter, and title rows and blank rows are skipped.
    - The fields of `columns` are `utterance`, `speaker`, `role`, `age` (or `age_months`, `age_days`, `age_weeks`,
      `age_years`), `transcript`, `order` (within a transcript), `child`, `child_id`, `corpus`, `type` (which marks
      incomplete utterances), `tags`, `language` and `id` (by which a repeated row counts once).
    - Without `transcript`, each age is one transcript. Without roles, the target child is the speaker `CHI`, `Child`
      or `Target_Child`, or the one with the child's name.
    - Ages are `2;3`, `2;03.15` or months, unless the column's name gives a unit. The days of childes-db's 2017 exports
      are recognized. Numbers that could be in more than one unit are refused.
    - A cell with CHAT codes is read as a CHAT main line, and any other is split like plain text.
    - childes-db's `part_of_speech` omits retracings and follows target forms, so where the pairing with the words is
      uncertain the tags are guessed.
    - Each visible sheet of a workbook that has a header is read. Without a child column, several sheets count as
      several children: give a sheet's name as `child`, or `pool`.

    CoNLL-U: a sentence is a row, and its `# key = value` comments are the columns, such as `speaker_role`,
    `child_name`, `child_age` (months) and `type` in UD English-CHILDES. `# newdoc id` starts a transcript. A multiword
    token such as "what's" is one word, punctuation and empty nodes are dropped, and the tags are those of UPOS.

    ELAN: a file is one transcript. Each annotation of an independent tier is an utterance, in order of time, and is
    read like a table's cell. The speaker is the tier's participant, or the tier's name if that is a code such as `CHI`
    or the participant has several tiers. A dependent tier `mor@CHI` gives tags. Other dependent tiers, and tiers named
    for comments, gestures, translations and the like, are named and ignored. `columns={"utterance": "TIER,TIER"}`
    chooses the tiers instead.

    Plain text: lines are split at spaces, commas, dashes and ellipses. Sentence punctuation, quotation marks, and a
    marker such as `#` or `<s>` that starts every line are dropped; any other string is a word. Unmistakable CHAT codes
    are interpreted. A file is refused if it has speaker labels or comment lines, or if most lines have columns, line
    numbers, time stamps, tags or markup.
    """
    filters = Filters(keep_unintelligible, keep_incomplete, parse_postcodes(postcodes), forms, max_words, tokens)
    speakers = parse_speakers(speaker)
    notes = Notes()
    recordings, input_label = _select_recordings(source, speakers, age, child, exclude, columns, filters, notes)
    recordings = _sort_recordings(select_speakers(recordings, speakers, notes, input_label))
    code_sets = [get_selected_codes(recording, speakers) for recording in recordings]
    contents = [recording.load_content(codes) for recording, codes in zip(recordings, code_sets, strict=True)]
    contents = select_language(recordings, contents, language, notes, input_label)
    transcripts = list(map(partial(_build_transcript, tokens), recordings, contents, code_sets, strict=True))
    if tokens != "words":
        _check_mor_tiers(recordings, transcripts, tokens, input_label)
    recordings, transcripts = _skip_copies(recordings, transcripts, notes)
    if not pool:
        check_one_child(recordings, input_label)
    if speakers != ALL_SPEAKERS and not any(t.utterances or t.excluded for t in transcripts):
        raise NoSpeechError(f"{input_label}: the chosen speaker says nothing; {describe_speakers_and_ages(recordings)}")
    notes.add_skipped([t.name for t in transcripts if not t and not t.excluded], "in which the speaker says nothing")
    notes.add_skipped([t.name for t in transcripts if not t and t.excluded], "with no usable utterance")
    _add_recording_notes(recordings, notes)
    return Corpus(guess_missing_tags(transcripts), notes.lines)


def list_speakers(
    source: PathLike | Iterable[PathLike] | pd.DataFrame,
    *,
    age: Ages | None = None,
    child: str | None = None,
    exclude: PathLike | Iterable[PathLike] | None = None,
    columns: ColumnOption = None,
    **other_options: Any,
) -> dict[str, str]:
    """List the speakers of an input, without parsing its utterances or logging anything.

    Parameters
    ----------
    source, age, child, exclude, columns
        As for `read`.
    **other_options
        The other keywords of `read`, which do not affect the result.

    Returns
    -------
    dict
        The role of each speaker code, or "" where none is given. It is empty if the input marks no speakers.
    """
    recordings, _ = _select_recordings(source, None, age, child, exclude, columns, Filters(), Notes(is_logged=False))
    roles: dict[str, str] = {}
    for recording in recordings:
        for code, role in (recording.roles or {}).items():
            roles[code] = roles.get(code) or role
    return roles


def list_children(
    source: PathLike, *, exclude: PathLike | Iterable[PathLike] | None = None, columns: ColumnOption = None
) -> list[str]:
    """List the children of an input, without parsing its utterances or logging anything.

    Parameters
    ----------
    source, exclude, columns
        As for `read`.

    Returns
    -------
    list of str
        Values for the `child` of `read`: the directories' names if there are several, or else the children's names or
        ids. It is empty if the input does not tell its children apart.
    """
    recordings, _ = _select_recordings(source, None, None, None, exclude, columns, Filters(), Notes(is_logged=False))
    directories = {PurePath(recording.child.directory).name for recording in recordings}
    names = {recording.child.name or recording.child.id for recording in recordings}
    return sorted((directories if len(directories) > 1 else names) - {""}, key=get_natural_sort_key)


def _select_recordings(
    source: Any,
    speakers: Speakers,
    age: Ages | None,
    child: str | None,
    exclude: PathLike | Iterable[PathLike] | None,
    columns: ColumnOption,
    filters: Filters,
    notes: Notes,
) -> tuple[list[Recording], str]:
    """Return the recordings of the selected child and ages, and the input's name for messages."""
    mapping = ColumnMapping.from_option(columns)
    if age is not None:
        AgeRange.parse(age)  # a mistyped range fails before any file is read
    parser = TextUtteranceParser(filters)
    if is_data_frame(source):
        input_label = DATA_FRAME_LABEL
        recordings = TableReader(read_data_frame(source, mapping), speakers, parser).list_recordings()
    else:
        paths = _list_paths(source)
        input_label = format_names(paths, 3)
        recordings = _find_recordings(paths, Exclusions(exclude), speakers, mapping, parser, notes)
    recordings = _disambiguate_names(recordings)
    if child is not None:
        recordings = select_child(recordings, child, notes, input_label)
    if age is not None:
        recordings = select_ages(recordings, age, notes, input_label)
    return recordings, input_label


def _list_paths(source: Any) -> list[str]:
    paths = [source] if isinstance(source, str | os.PathLike) or not isinstance(source, Iterable) else list(source)
    if not paths or not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in paths):
        raise InputError("give a path, several paths or a data frame to read")
    return [os.fspath(path) for path in paths]


def _find_recordings(
    paths: list[str],
    exclusions: Exclusions,
    speakers: Speakers,
    mapping: ColumnMapping,
    parser: TextUtteranceParser,
    notes: Notes,
) -> list[Recording]:
    finder = FileFinder(SUFFIX_GROUPS, exclusions)
    files = finder.iterate_files([Path(path).expanduser() for path in paths])
    recordings: list[Recording] = []
    for file in files:
        path = str(Path(file.directory, PurePath(file.name).name))
        digest = compute_file_digest(file.content)
        recordings += (
            replace(recording, origin=Origin(path, digest, index, mapping.assignments))
            for index, recording in enumerate(read_recordings(file, speakers, mapping, parser))
        )
    if not recordings:
        raise InputError(f"{format_names(paths, 3)}: --exclude leaves no file to read")
    if names := exclusions.excluded_names:
        notes.add_note(f"Excluded {format_count(len(names), 'file')}: {format_names(names)}.")
    if patterns := exclusions.unmatched_patterns:
        notes.add_note(f"No file is excluded by {format_names([repr(shorten_pattern(each)) for each in patterns])}.")
    if names := finder.unread_names:
        notes.add_note(f"Did not read {format_count(len(names), 'file')} of another kind: {format_names(names)}.")
    return recordings


def _disambiguate_names(recordings: list[Recording]) -> list[Recording]:
    """Prefix the directory's name to files that have the same name in different directories."""
    labels_by_name: dict[str, set[str]] = {}
    for recording in recordings:
        labels_by_name.setdefault(recording.name, set()).add(recording.label)

    def qualify_name(recording: Recording) -> Recording:
        directory_name = PurePath(recording.label.removesuffix(recording.name)).name
        return replace(recording, name=f"{directory_name}/{recording.name}".lstrip("/"))

    return [qualify_name(r) if len(labels_by_name[r.name]) > 1 else r for r in recordings]


def _sort_recordings(recordings: list[Recording]) -> list[Recording]:
    """Sort by age, then date if all have one, then name. Recordings without an age come first, as they were given."""
    all_have_dates = all(recording.date for recording in recordings)

    def get_sort_key(recording: Recording) -> tuple[Any, ...]:
        if not recording.age:
            return ()
        return recording.age.first_day, recording.date if all_have_dates else "", get_natural_sort_key(recording.name)

    return sorted(recordings, key=get_sort_key)


def _check_mor_tiers(recordings: list[Recording], transcripts: list[Transcript], tokens: str, input_label: str) -> None:
    """Refuse an input of which most utterances would be lost, since the others would be no fair sample."""
    if labels := [recording.label for recording in recordings if not recording.has_mor_tiers]:
        raise InputError(
            f"{format_names(labels, 3)}: {tokens} come from the %mor tiers of CHAT files, and this is none"
        )
    lost_count = sum(dict(transcript.excluded).get(NO_MOR_REASON, 0) for transcript in transcripts)
    total = lost_count + sum(map(len, transcripts))
    if lost_count > MAX_GUESSED_SHARE * total:
        raise InputError(
            f"{input_label}: {tokens} come from %mor tiers, and those of {lost_count:,} of {total:,} utterances are "
            "missing or do not align with the words; tag the transcripts, for example with CLAN's MOR or Batchalign"
        )


def _build_transcript(tokens: str, recording: Recording, content: Content, codes: set[str]) -> Transcript:
    located = zip(content.utterances, content.positions, strict=True)
    kept = [(parsed, position) for parsed, position in located if parsed.exclusion_reason is None]
    reasons = Counter([parsed.exclusion_reason for parsed in content.utterances if parsed.exclusion_reason])
    return Transcript(
        recording.name,
        recording.age,
        tuple([parsed.utterance.locate(*position) for parsed, position in kept]),
        excluded=tuple(sorted(reasons.items())),
        replaced=sum([parsed.target_form_count for parsed, _ in kept]),
        source=content.source,
        speakers=tuple(sorted(codes)),
        tokens=tokens,
        origin=recording.origin,
    )


def _skip_copies(
    recordings: Sequence[Recording], transcripts: Sequence[Transcript], notes: Notes
) -> tuple[list[Recording], list[Transcript]]:
    originals, overlaps = find_repetitions(transcripts)
    name_pairs = [(transcripts[copy].name, transcripts[original].name) for copy, original in originals.items()]
    descriptions = [copy if copy == original else f"{copy} (a copy of {original})" for copy, original in name_pairs]
    notes.add_skipped(descriptions, "given twice")
    if overlaps:
        pairs = format_names(
            [f"{transcripts[first].name} and {transcripts[second].name}" for first, second in overlaps]
        )
        notes.add_note(
            f"Some of the same speech is in both {pairs}, as when a session is transcribed twice. "
            "Both are used; to leave one out, give --exclude."
        )
    indices = [index for index in range(len(transcripts)) if index not in originals]
    return [recordings[index] for index in indices], [transcripts[index] for index in indices]


def _add_recording_notes(recordings: list[Recording], notes: Notes) -> None:
    names_by_note: dict[str, list[str]] = {}
    for recording in recordings:
        for note in recording.notes:
            names_by_note.setdefault(note, []).append(recording.name)
    for note, names in names_by_note.items():
        notes.add_note(note.replace("{names}", format_names(names)))
    names_without_age = [recording.name for recording in recordings if not recording.age]
    if 0 < len(names_without_age) < len(recordings):
        notes.add_note(f"No age is given for {', '.join(names_without_age)}: placed before the other transcripts.")

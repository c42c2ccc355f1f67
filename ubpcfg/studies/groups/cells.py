"""A group's cells: one speaker's speech in one child's transcripts of one band of age or MLU."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ubpcfg.corpus import AgeRange, Corpus, list_speakers, read
from ubpcfg.corpus.files import get_natural_sort_key
from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.reading import list_children
from ubpcfg.corpus.recording import find_target_children
from ubpcfg.corpus.selection import NoSpeechError
from ubpcfg.errors import InputError
from ubpcfg.productivity.splits import Sample
from ubpcfg.studies.design import Group, parse_mlu_band
from ubpcfg.studies.reading import find_input


@dataclass(frozen=True, eq=False)
class Cell:
    group: str
    child: str
    speaker: str
    band: str
    is_child: bool
    corpus: Corpus  # empty if the speaker says nothing in the band
    child_corpus: Corpus  # the child's speech in the band
    input_corpus: Corpus  # all other speakers' speech in the band
    recorded_input: Corpus  # the same at all ages
    read_options: dict[str, Any]

    @property
    def name(self) -> str:
        return f"{self.group}.{self.child}.{self.speaker}.{self.band}"

    @property
    def label(self) -> str:
        return f"{self.child}, {self.speaker}, {self.band}"

    @cached_property
    def sample(self) -> Sample:
        recorded_input = self.recorded_input if self.is_child and self.recorded_input else None
        return Sample(f"{self.child}, {self.speaker}", self.band, self.corpus, not self.is_child, recorded_input)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """What identifies the cell in every table. The age is the child's, as a mean over the speaker's utterances."""
        months = [each.age.months for each in self.corpus.transcripts if each.age for _ in each.utterances]
        return {
            "group": self.group,
            "child": self.child,
            "speaker": self.speaker,
            "is_child": self.is_child,
            "band": self.band,
            "age_months": float(np.mean(months)) if months else np.nan,
            "mlu": _compute_mlu(self.corpus),
            "child_mlu": _compute_mlu(self.child_corpus),
        }


class _ChildInput(NamedTuple):
    name: str
    path: Path
    selector: str | None  # the `child` of `ubpcfg.read`, if `path` holds other children too


def read_cells(name: str, group: Group, data: Path, remarks: list[str]) -> list[Cell]:
    """Read every combination of child, band and speaker, and add what reading skipped or assumed to `remarks`."""
    children = _find_children(group, find_input(group.path, data))
    child_speaker = _find_child_speaker(group, children)
    cells = []
    for child in children:
        options = {speaker: group.options | {"child": child.selector, "speaker": speaker} for speaker in group.speakers}
        corpora = {speaker: _read_speaker(child, options[speaker]) for speaker in group.speakers}
        remarks += [f"{name}, {child.name}: {note}" for corpus in corpora.values() for note in corpus.notes]
        remarks += [f"{name}, {child.name}: {note}" for note in _describe_unplaced(group, corpora[child_speaker])]
        other_speakers = [speaker for speaker in group.speakers if speaker != child_speaker]
        recorded_input = _join_corpora([corpora[speaker] for speaker in other_speakers])
        for band in group.ages or group.mlu or ():
            parts = {
                speaker: _select_band(group, band, corpora[speaker], corpora[child_speaker]) for speaker in corpora
            }
            input_corpus = _join_corpora([parts[speaker] for speaker in other_speakers])
            cells += [
                Cell(
                    group=name,
                    child=child.name,
                    speaker=speaker,
                    band=band,
                    is_child=speaker == child_speaker,
                    corpus=corpus,
                    child_corpus=parts[child_speaker],
                    input_corpus=input_corpus,
                    recorded_input=recorded_input,
                    read_options=options[speaker],
                )
                for speaker, corpus in parts.items()
            ]
    return cells


def _find_children(group: Group, path: Path) -> list[_ChildInput]:
    """A child is a subdirectory that holds transcripts or, in a zip or table, a name."""
    labels = list_children(path, exclude=group.exclude, columns=group.columns)
    children = [_ChildInput(label, path, label) for label in labels]
    if path.is_dir():
        subdirectories = [
            entry
            for entry in sorted(path.iterdir(), key=lambda entry: get_natural_sort_key(entry.name))
            if entry.is_dir() and any(each.is_dir() and each.name in labels for each in [entry, *entry.rglob("*")])
        ]
        if len(subdirectories) > 1:
            children = [_ChildInput(entry.name, entry, None) for entry in subdirectories]
    if not children:
        raise InputError(f"{path}: cannot tell the children apart; keep each child's transcripts in a subdirectory")
    if group.children is None:
        return children
    by_name = {child.name.casefold(): child for child in children}
    if unknown := [name for name in group.children if name.casefold() not in by_name]:
        raise InputError(f"{path}: no child {unknown[0]!r}; found {format_names([child.name for child in children])}")
    return list(dict.fromkeys(by_name[name.casefold()] for name in group.children))


def _find_child_speaker(group: Group, children: list[_ChildInput]) -> str:
    """Return the item of `speakers` that is the target child, and refuse a code that no transcript has."""
    roles: dict[str, str] = {}
    for child in children:
        roles = list_speakers(child.path, child=child.selector, **group.options) | roles
    available = format_names(sorted(roles), len(roles)) or "unmarked"
    if unknown := [code for speaker in group.speakers for code in speaker.split(",") if code not in roles]:
        raise InputError(f"speakers: no transcript has the speaker {unknown[0]}; the speakers are {available}")
    target_codes = {*find_target_children(roles), "CHI"}
    matches = [speaker for speaker in group.speakers if target_codes.issuperset(speaker.split(","))]
    if len(matches) != 1:
        raise InputError(f"speakers must have exactly one item that is the target child; the speakers are {available}")
    return matches[0]


def _read_speaker(child: _ChildInput, options: dict[str, Any]) -> Corpus:
    """Of pooled speakers, read those that this child's transcripts have."""
    roles = list_speakers(child.path, **options)
    codes = [code for code in options["speaker"].split(",") if code in roles]
    options = options | {"speaker": codes}
    try:
        return read(child.path, **options) if codes else Corpus([])
    except NoSpeechError:
        return Corpus([])


def _describe_unplaced(group: Group, corpus: Corpus) -> Iterator[str]:
    """Name the transcripts whose age does not say whether they are in a band."""
    age_ranges = [AgeRange.parse(band) for band in group.ages or ()]
    names = [each.name for each in corpus.transcripts if any(band.describe_ambiguity(each.age) for band in age_ranges)]
    if names:
        yield f"The age of {format_names(names)} is missing or too coarse for a range in ages, which leaves it out."


def _select_band(group: Group, band: str, corpus: Corpus, child_corpus: Corpus) -> Corpus:
    """A band of MLU holds the transcripts in which the child, whoever the speaker is, has such an MLU."""
    if group.ages:
        age_range = AgeRange.parse(band)
        return Corpus(each for each in corpus.transcripts if each.age and each.age in age_range)
    low, high = parse_mlu_band(band)
    names = {each.name for each in child_corpus.transcripts if low <= _compute_mlu(Corpus([each])) < high}
    return Corpus(each for each in corpus.transcripts if each.name in names)


def _join_corpora(corpora: list[Corpus]) -> Corpus:
    return Corpus(transcript for corpus in corpora for transcript in corpus.transcripts)


def _compute_mlu(corpus: Corpus) -> float:
    return corpus.n_words / len(corpus) if corpus else np.nan

"""From an utterance back to its transcript: the original line and the turns before it, read again from the file."""

import logging
import zipfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ubpcfg.corpus.files import InputFile
from ubpcfg.corpus.filters import Filters
from ubpcfg.corpus.formats.detection import read_recordings
from ubpcfg.corpus.locations import find_matching_paths, list_zip_members
from ubpcfg.corpus.messages import format_names
from ubpcfg.corpus.records import Origin, Transcript, Utterance, compute_file_digest
from ubpcfg.corpus.tabular.columns import ColumnMapping
from ubpcfg.corpus.text_utterances import TextUtteranceParser
from ubpcfg.errors import InputError

_log = logging.getLogger(__name__)


class Citation(NamedTuple):
    """What is not known is None."""

    file: str | None
    line: int | None
    original: str | None
    preceding: str | None  # one turn a line


def cite_utterances(
    utterances: Sequence[tuple[Transcript, Utterance]], turn_count: int, search_path: str | Path | None = None
) -> list[Citation]:
    """Look utterances up in their files. A file is used only if its content is what was read.

    Parameters
    ----------
    utterances
        Each with its transcript.
    turn_count
        The number of preceding turns, of any speaker.
    search_path
        A file, directory or zip that holds the transcripts now, if they have been moved.

    Returns
    -------
    list of Citation
    """
    moved_paths = [] if search_path is None else _list_files(Path(search_path).expanduser())
    transcripts = {transcript.origin: transcript for transcript, _ in utterances if transcript.origin}
    found = {origin: _read_turns(origin, each.speakers, moved_paths) for origin, each in transcripts.items()}
    if missing := [name for name, turns in found.values() if not turns]:
        _log.warning(
            f"Cannot quote {format_names(list(dict.fromkeys(missing)), 3)}: moved or changed since the fit. "
            "Give the path of the unchanged transcripts with --transcripts."
        )
    citations = []
    for transcript, utterance in utterances:
        path, turns = found[transcript.origin] if transcript.origin else (None, [])
        texts = turns[max(utterance.turn - 1 - turn_count, 0) : utterance.turn]
        quoted = (texts[-1], "\n".join(texts[:-1])) if texts else (None, None)
        citations.append(Citation(path, utterance.line or None, *quoted))
    return citations


def _list_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or directory")
    if path.is_dir():
        return sorted(path.rglob("*", recurse_symlinks=True))
    return list_zip_members(path) or [path]


def _read_turns(origin: Origin, speakers: tuple[str, ...], moved_paths: list[Path]) -> tuple[str, list[str]]:
    """Return the path of the unchanged file and its recording's turns, or the file's name and none."""
    name = Path(origin.path).name
    for path in chain((each for each in moved_paths if each.name == name), find_matching_paths(origin.path)):
        content = _read_content(path)
        if content is not None and compute_file_digest(content) == origin.digest:
            file = InputFile(path.name, str(path), str(path.parent), content)
            mapping = ColumnMapping.from_option(origin.columns)
            recordings = read_recordings(file, frozenset(speakers) or None, mapping, TextUtteranceParser(Filters()))
            return str(path), recordings[origin.recording_index].list_turns()
    return name, []


def _read_content(path: Path) -> bytes | None:
    """Read a regular file or a member of a zip, or return None."""
    try:
        if path.is_file():
            return path.read_bytes()
        archive_path = next(filter(Path.is_file, path.parents))
        with zipfile.ZipFile(archive_path) as archive:
            return archive.read(path.relative_to(archive_path).as_posix())
    except OSError, StopIteration, KeyError, zipfile.BadZipFile:
        return None

"""Finding the input files in paths, directories and zips."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ubpcfg.corpus.exclusion import Exclusions
from ubpcfg.errors import InputError

MAX_FILE_BYTES = 500_000_000
_DOCUMENTATION_FILE = re.compile(r"(^|/)(0*read_?me|licen[cs]e)[^/]*\.txt$", re.IGNORECASE)
_HIDDEN_FILE = re.compile(r"(^|/)(\.[^./]|__MACOSX/|~\$)")


class Document(NamedTuple):
    """The text of an `InputFile`, with line ends as `\\n`."""

    name: str
    label: str
    directory: str
    text: str

    def create_error(self, line_number: int, cause: str) -> InputError:
        return InputError(f"{self.label}, line {line_number}: {cause}")

    def get_line_number(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1


class InputFile(NamedTuple):
    """A file or zip member. `name` is its path inside the directory or zip given, and `label` its path in messages."""

    name: str
    label: str
    directory: str
    content: bytes

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    def decode_text(self) -> Document:
        advice = "not UTF-8 text; save the file as CHAT, CSV or plain text in UTF-8"
        try:
            text = self.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line_number = len((error.object[: error.start] + b".").splitlines())
            raise InputError(f"{self.label}, line {line_number}: {advice}") from error
        if "\0" in text:
            raise InputError(f"{self.label}: {advice}")
        return Document(self.name, self.label, self.directory, text.replace("\r\n", "\n").replace("\r", "\n"))


def get_natural_sort_key(name: str) -> list[tuple[int, str]]:
    """Return a sort key that puts eve2 before eve10."""
    return [(int(digits or -1), other) for digits, other in re.findall(r"(\d{1,30})|(\D)", name.lower())]


class FileFinder:
    """Finds the input files of paths.

    Of a directory or zip, only the files of the first of `suffix_groups` that has any are input, because a corpus's
    metadata and notes are not speech. `unread_names` collects the other files that could be input.
    """

    def __init__(self, suffix_groups: Sequence[tuple[str, ...]], exclusions: Exclusions) -> None:
        self._suffix_groups = suffix_groups
        self._exclusions = exclusions
        self.unread_names: list[str] = []

    def iterate_files(self, paths: Sequence[Path]) -> Iterator[InputFile]:
        for path in paths:
            try:
                if path.is_dir():
                    yield from self._iterate_directory(path)
                elif path.suffix.lower() == ".zip":
                    yield from self._iterate_archive(path)
                # A sole file is always read, so that a file excluded from training can be given as test data.
                elif len(paths) == 1 or not self._exclusions.exclude_file(path.parent, path.name):
                    yield _read_file(path, path.name)
            except FileNotFoundError as error:
                raise InputError(f"{error.filename}: no such file or directory") from error
            except OSError as error:
                raise InputError(f"{error.filename or path}: {error.strerror or error}") from error

    def _iterate_directory(self, directory: Path) -> Iterator[InputFile]:
        names = [path.relative_to(directory).as_posix() for path in _walk_directory(directory, set())]
        for name in self._select_names(names, directory):
            yield _read_file(directory / name, name)

    def _iterate_archive(self, path: Path) -> Iterator[InputFile]:
        try:
            with zipfile.ZipFile(path) as archive:
                members = {member.filename.replace("\\", "/").lstrip("/"): member for member in archive.infolist()}
                for name in self._select_names([name for name in members if not name.endswith("/")], path):
                    label = f"{path}/{name}"
                    _check_size(label, members[name].file_size)
                    directory = (path.resolve() / name).parent
                    yield InputFile(name, label, str(directory), archive.read(members[name]))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{path}: cannot be read as a zip ({error})") from error

    def _select_names(self, names: list[str], root: Path) -> list[str]:
        visible = sorted((name for name in names if not _HIDDEN_FILE.search(name)), key=get_natural_sort_key)
        included = [name for name in visible if not self._exclusions.exclude_file(root, name)]
        self.unread_names.extend(filter(_DOCUMENTATION_FILE.search, included))
        candidates = [name for name in included if not _DOCUMENTATION_FILE.search(name)]
        groups = [[name for name in candidates if name.lower().endswith(suffixes)] for suffixes in self._suffix_groups]
        groups = [group for group in groups if group]
        if not groups and len(included) < len(visible):
            return []
        if not groups:
            raise InputError(f"{root}: holds no .cha, .eaf, .conllu, .csv, .tsv, .xlsx or .txt files")
        self.unread_names.extend(name for group in groups[1:] for name in group)
        self.unread_names.extend(name for name in candidates if name.lower().endswith(".zip"))
        return groups[0]


def _read_file(path: Path, name: str) -> InputFile:
    _check_size(str(path), path.stat().st_size)
    return InputFile(name, str(path), str(path.parent.resolve()), path.read_bytes())


def _walk_directory(directory: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield every file. Unlike `rglob`, this follows symbolic links and raises for an unreadable directory."""
    visited.add(directory.resolve())
    for path in sorted(directory.iterdir()):
        if not path.is_dir():
            yield path
        elif not path.name.startswith(".") and path.resolve() not in visited:
            yield from _walk_directory(path, visited)


def _check_size(label: str, byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise InputError(f"{label}: {byte_count:,} bytes is more than the limit of {MAX_FILE_BYTES:,} for one file")

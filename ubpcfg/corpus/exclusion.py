"""The `exclude` option: glob patterns of files and subdirectories that are not read."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from ubpcfg.corpus.words import normalize_word

PathLike = str | os.PathLike[str]


class Exclusions:
    """Matches files against patterns, and records the files excluded and the patterns that matched none."""

    def __init__(self, patterns: PathLike | Iterable[PathLike] | None) -> None:
        given = [patterns] if isinstance(patterns, str | os.PathLike) else patterns or []
        self._patterns = [os.fspath(pattern) for pattern in given]
        self.unmatched_patterns = list(self._patterns)
        self.excluded_names: list[str] = []

    def exclude_file(self, root: Path, name: str) -> bool:
        """Return whether the file `name`, relative to the directory or zip `root`, is excluded, and record it if so."""
        matched = [pattern for pattern in self._patterns if _matches_pattern(root, name, pattern)]
        if matched:
            self.excluded_names.append(name)
            self.unmatched_patterns = [pattern for pattern in self.unmatched_patterns if pattern not in matched]
        return bool(matched)


def shorten_pattern(pattern: PathLike) -> str:
    """Return the form of a pattern that may be stored: of an absolute path, only the last directory and the name."""
    path = Path(pattern)
    if not path.is_absolute():
        return os.fspath(pattern)
    return path.name if path.parent == Path.home() else Path(*path.parts[1:][-2:]).as_posix()


def _matches_pattern(root: Path, name: str, pattern: str) -> bool:
    """Test the file and each subdirectory above it, with and without the extension, ignoring case.

    Only a pattern with a `/` can match components of `root`, so that `*diary*` does not exclude all of `diary/Ada`.
    """
    pattern = pattern.replace("\\", "/").rstrip("/")
    if not pattern:
        return False
    file_path = PurePosixPath(name)
    candidates = [file_path, file_path.parent / file_path.stem, *file_path.parents[:-1]]
    patterns = [pattern, glob.escape(pattern)]
    if "/" in pattern:
        candidates = [root.resolve().as_posix() / candidate for candidate in candidates]
        patterns.append(Path(pattern).expanduser().resolve().as_posix())
    return any(
        PurePosixPath(normalize_word(str(candidate))).full_match(PurePosixPath("**", normalize_word(alternative)))
        for candidate in candidates
        for alternative in patterns
    )

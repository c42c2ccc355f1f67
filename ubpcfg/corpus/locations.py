"""Storing a file's location without the names of its directories, which can identify a user or a participant.

A masked path has one byte of each directory name's hash: `/home/ada/Eve/a.cha` becomes `/#4e/#fd/#b9/a.cha`. One byte
matches a 256th of all names, so it discloses none, yet it selects few of the entries of a real directory.
"""

import hashlib
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

_MASKED_NAME = re.compile(r"#[0-9a-f]{2}")


def mask_path(path: str) -> str:
    """Mask the directories of an absolute path. A masked path is returned unchanged."""
    anchor, *directories, name = PurePath(path).parts if PurePath(path).anchor else ("", *PurePath(path).parts)
    root = "" if anchor.startswith("\\\\") else anchor  # that of a Windows network share has names of its own
    return str(PurePath(root, *map(_mask_name, directories), name))


def find_matching_paths(path: str) -> Iterator[Path]:
    """Yield the paths on this machine that a masked path can stand for. Any other path stands for itself."""
    parts = PurePath(path).parts
    if mask_path(path) != path or len(parts) < 2:
        yield Path(path)
    else:
        yield from _match_directories(Path(parts[0]), parts[1:-1], parts[-1])


def list_zip_members(path: Path) -> list[Path]:
    """Return a path for each member, which is the zip's path and its own. It is empty if `path` is not a zip."""
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return [path / name for name in archive.namelist()]


def _mask_name(name: str) -> str:
    return name if _MASKED_NAME.fullmatch(name) else "#" + hashlib.sha256(os.fsencode(name)).hexdigest()[:2]


def _match_directories(directory: Path, masked_names: Sequence[str], file_name: str) -> Iterator[Path]:
    try:
        if directory.is_file():
            yield from (member for member in list_zip_members(directory) if member.name == file_name)
        elif not masked_names:
            yield directory / file_name
        else:
            for child in sorted(directory.iterdir()):
                if _mask_name(child.name) == masked_names[0]:
                    yield from _match_directories(child, masked_names[1:], file_name)
    except OSError:  # an unrelated directory with the same hash may be unreadable
        return

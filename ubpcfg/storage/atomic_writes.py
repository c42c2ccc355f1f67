"""Atomic writes: a file is either complete or unchanged."""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ubpcfg.errors import InputError

_TOKEN_LENGTH = 8  # random hexadecimal digits in the name of a temporary file


def check_writable(path: Path, overwrite: bool) -> None:
    """Raise now, before any long work, what `replacing` would raise."""
    directory = path.resolve().parent
    if not directory.is_dir():
        raise InputError(f"{path}: the directory {directory} does not exist")
    if not os.access(directory, os.W_OK):
        raise InputError(f"{path}: the directory {directory} cannot be written to")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: this is not a regular file")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: the file exists; choose another name, or replace it with --overwrite")


def check_image_path(path: Path, overwrite: bool) -> None:
    """`check_writable` for an image, whose name gives its format."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: the name of an image must end in .png, .pdf or .svg")
    check_writable(path, overwrite)


def make_directory(directory: Path) -> None:
    """Make a directory for output, and its parents, unless it exists."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise InputError(f"{directory}: this is a file; the output must be a directory") from None
    except OSError as error:
        raise InputError(f"{directory}: cannot make the directory: {error.strerror}") from None


@contextmanager
def write_atomically(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a temporary path to write to, and rename it to `path` once it is safely on disk."""
    check_writable(path, overwrite)
    target = path.resolve()
    temporary_path = target.with_name(f".{target.name}.{uuid4().hex[:_TOKEN_LENGTH]}.partial")
    try:
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        check_writable(path, overwrite)
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{path}: cannot write the file: {cause}") from None
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_partial_files(path: Path) -> None:
    """Delete the temporary files that killed writers of `path` left. The caller must hold the lock on `path`."""
    target = path.resolve()
    for leftover in target.parent.glob(f".{glob.escape(target.name)}.{'?' * _TOKEN_LENGTH}.partial"):
        leftover.unlink(missing_ok=True)

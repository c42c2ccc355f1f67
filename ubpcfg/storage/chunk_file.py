"""Open files from which compressed chunks are read on demand."""

import os
import shutil
import tempfile
import threading
import weakref
from pathlib import Path
from typing import IO, NamedTuple, Self

from ubpcfg.errors import InputError

_instances: weakref.WeakSet[ChunkFile] = weakref.WeakSet()
_instances_lock = threading.Lock()


class ChunkLocation(NamedTuple):
    offset: int
    size: int


class ChunkFile:
    """A run file or a temporary file. It is closed when nothing refers to it any more.

    Parameters
    ----------
    file
        An open, unbuffered binary file.
    name
        What error messages call it.
    """

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name = name
        self._lock = threading.Lock()
        self._adopt_file(file)
        with _instances_lock:
            _instances.add(self)

    @classmethod
    def create_temporary(cls, directory: Path | None = None) -> Self:
        """Create a nameless file, which the operating system deletes however the process ends."""
        file = tempfile.TemporaryFile(dir=directory, buffering=0)  # noqa: SIM115
        return cls(file, str(directory or tempfile.gettempdir()))

    def read_chunk(self, location: ChunkLocation) -> bytes:
        with self._lock:
            self._file.seek(location.offset)
            return self._file.read(location.size)

    def append_chunk(self, chunk: bytes) -> ChunkLocation:
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            written = 0
            try:
                while written < len(chunk):
                    written += self._file.write(chunk[written:])
            except OSError as error:
                raise InputError(f"{self.name}: cannot store the draws there: {error.strerror}") from None
        return ChunkLocation(offset, len(chunk))

    def close(self) -> None:
        self._finalizer()

    def detach_from(self, path: Path) -> None:
        """If this is the file at `path`, close it and continue with a temporary copy."""
        with self._lock:
            if self._file.closed or not os.path.samestat(os.fstat(self._file.fileno()), path.stat()):
                return
            with tempfile.TemporaryFile(dir=path.resolve().parent) as copy:  # buffered, so that no write is partial
                self._file.seek(0)
                shutil.copyfileobj(self._file, copy)
                copy.flush()
                unbuffered_copy = os.fdopen(os.dup(copy.fileno()), "rb", buffering=0)
            self.close()
            self._adopt_file(unbuffered_copy)

    def _adopt_file(self, file: IO[bytes]) -> None:
        self._file = file
        self._finalizer = weakref.finalize(self, file.close)


def detach_readers(path: Path) -> None:
    """Close this process's handles on a file, as Windows requires before it is replaced, renamed or deleted.

    Runs that were loaded from `path` keep their draws.
    """
    if not path.exists():
        return
    with _instances_lock:
        chunk_files = list(_instances)
    for chunk_file in chunk_files:
        chunk_file.detach_from(path)

"""Keeping write errors away from HDF5, which can crash the process when a write fails."""

import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any


class DeferredErrorFile(io.RawIOBase):
    """A new file whose writes never fail. After an error, which is kept as `error`, they go to memory."""

    def __init__(self, file: io.FileIO) -> None:
        self.error: OSError | None = None
        self._file = file
        self._position = 0
        self._size = 0
        self._unwritten: list[tuple[int, bytes]] = []

    def readable(self) -> bool:
        return True

    writable = seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        start = self._file.seek(self._position)
        size = max(0, min(len(buffer), self._size - start))
        content = bytearray(self._file.read(size).ljust(size, b"\0"))
        for offset, data in self._unwritten:
            low = max(start, offset)
            high = min(start + size, offset + len(data))
            if low < high:
                content[low - start : high - start] = data[low - offset : high - offset]
        memoryview(buffer).cast("B")[:size] = content
        self._position += size
        return size

    def write(self, buffer: Any) -> int:
        data = bytes(buffer)
        start = self._file.seek(self._position)
        written = 0
        try:
            while not self.error and written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            self.error = error
        if self.error:
            self._unwritten.append((start, data))
        self._position = start + len(data)
        self._size = max(self._size, self._position)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        self._size = self._position if size is None else size
        try:
            self._file.truncate(self._size)
        except OSError as error:
            self.error = self.error or error
        return self._size


def write_with_deferred_errors(path: Path, writer: Callable[[DeferredErrorFile], None]) -> None:
    """Raise any write error once HDF5 has finished. In a thread of its own, Ctrl-C cannot break a write either."""
    with io.FileIO(path, "w+") as file, ThreadPoolExecutor(1) as thread:
        deferring_file = DeferredErrorFile(file)
        thread.submit(writer, deferring_file).result()
    if deferring_file.error:
        raise deferring_file.error

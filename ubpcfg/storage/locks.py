"""Keeping two processes from writing the same output."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ubpcfg.errors import InputError


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on an output. The operating system releases it if the process is killed.

    Parameters
    ----------
    path
        An existing directory, or a file, which need not exist, in an existing directory.

    Raises
    ------
    InputError
        If another process or thread holds the lock.
    """
    target = path.resolve()
    lock_path = target / ".ubpcfg.lock" if target.is_dir() else target.with_name(f".{target.name}.lock")
    try:
        lock = filelock.FileLock(lock_path, blocking=False).acquire()
    except filelock.Timeout:
        raise InputError(
            f"{path}: another fit or study is writing to this output; wait for it to end, or choose another output"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot lock the output: {error.strerror}") from None
    with lock:
        try:
            yield
        finally:
            # filelock rejects a lock on a file that has been unlinked. On Windows it removes the file itself.
            with suppress(OSError):
                lock_path.unlink()

"""The one exception that users of `staged` are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, string or setting that cannot be used, and why."""


@contextmanager
def prefix_errors(location: object) -> Iterator[None]:
    """Prefix `location`, such as a file or a line, to the message of any `InputError` raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None

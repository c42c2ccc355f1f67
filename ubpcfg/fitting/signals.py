"""Handling the signals that end a job like Ctrl-C, so that a fit writes its checkpoint."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# A batch system sends SIGTERM, and a terminal that closes sends SIGHUP, which Windows lacks.
_TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGTERM and SIGHUP.

    A signal that is ignored, as SIGHUP is under `nohup`, or that has a handler is left alone. Python allows handlers
    only in the main thread, so in any other this does nothing.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    handled = [
        number for number in _TERMINATION_SIGNALS if is_main_thread and signal.getsignal(number) is signal.SIG_DFL
    ]

    def raise_interrupt(received: int, frame: FrameType | None) -> None:
        for number in handled:  # a shell repeats SIGHUP, which must not interrupt the writing of the checkpoint
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in handled:
        signal.signal(number, raise_interrupt)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def defer_hangup() -> Iterator[None]:
    """Block SIGHUP in this thread until the context ends. A process that it starts meanwhile never receives SIGHUP."""
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)

"""Stop signals as exceptions, so that a driver can end what it has started on a cluster."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from w2v_core.errors import ExitedError

log = logging.getLogger(__name__)

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stop(KeyboardInterrupt):
    """Not an `Exception`, which Beam would catch and retry."""

    def __init__(self, number: int = signal.SIGINT) -> None:
        self.number = number


@contextmanager
def stops_raised() -> Iterator[None]:
    def stop(number: int, _frame: FrameType | None) -> None:
        raise Stop(number)

    try:
        with _handled_by(stop):
            yield
    except Stop as stopped:
        if stopped.number == signal.SIGINT:
            raise
        log.warning("Stopped. Run the same command to go on.")
        raise ExitedError(128 + stopped.number) from None


@contextmanager
def stop_postponed() -> Iterator[None]:
    """The first signal takes effect when the block ends, and a second one at once."""
    received: list[int] = []

    def note(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        if len(received) > 1:
            raise Stop(number)

    try:
        with _handled_by(note):
            yield
    finally:
        if received:
            raise Stop(received[0])


@contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so. Only the main thread gets any."""
    is_main = threading.current_thread() is threading.main_thread()
    heeded = [n for n in STOPS if is_main and signal.getsignal(n) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)

"""How our programs talk to a terminal and end: logs on stderr, and no traceback for a mistake."""

import errno
import io
import logging
import os
import select
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TextIO

from w2v_core.errors import (
    HELD_BACK,
    MISTAKE,
    ExitedError,
    HeldReleaseError,
    StoppedError,
    UserError,
    is_storage_failure,
)
from w2v_core.system.memory import collect_seldom, reuse_memory
from w2v_core.system.terminal import printable_message
from w2v_core.system.urls import masked

_REMEDIES = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EROFS: "Choose a folder that can be written",
    errno.EACCES: "Check its permissions",
}


class _Masking:
    """A stream that shows no URL's secret, whether we write to it, a library or a traceback."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._urls = stream, [word for word in sys.argv if "://" in word]

    def write(self, text: str) -> int:
        self._stream.write(masked(text, self._urls))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable_message(super().format(record))


def run_program(body: Callable[[], None], handler: logging.Handler | None = None) -> NoReturn:
    """Runs `body` as all that this process does, and exits. Logs go to `handler`, or to stderr."""
    collect_seldom()
    reuse_memory()
    # OpenBLAS's idle threads would each spin for 2^28 cycles, on cores that we have work for.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII locale is one that was never set
        encoding = "utf-8" if sys.stdout.encoding == "ascii" else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    sys.stderr = _Masking(sys.stderr)
    if handler is None:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(_Printable())
    for package in ("w2v_core", "pipelines"):
        logger = logging.getLogger(package)
        logger.addHandler(handler)
        logger.propagate = False
        logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    # Importing Beam without its Google extra warns about BigQuery, which nothing here uses.
    logging.getLogger().addFilter(lambda record: "apitools not found" not in str(record.msg))
    status = _status_of(body)
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    sys.stderr.flush()
    # A normal exit would spend half a second unloading torch. Every file is committed by now, so
    # nothing is lost by skipping that.
    os._exit(status)


def _status_of(body: Callable[[], None]) -> int:
    try:
        body()
    except ExitedError as exited:
        return exited.status
    except KeyboardInterrupt:
        return _say("Interrupted. Run the same command to go on.", 128 + signal.SIGINT)
    except StoppedError as stopped:
        return _say(str(stopped), 128 + stopped.signal_number)
    except HeldReleaseError as held:
        return _say(str(held), HELD_BACK)
    except UserError as error:
        return _say(f"error: {error}", MISTAKE)
    except Exception as error:
        if isinstance(error, BrokenPipeError) and _reader_has_left():
            return 0
        if not is_storage_failure(error):
            raise
        remedy = _REMEDIES.get(getattr(error, "errno", 0), "Check that the storage can be reached")
        reason = str(error).rstrip(".")
        return _say(f"error: {reason}. {remedy}, then run the same command again.", MISTAKE)
    return 0


def _reader_has_left() -> bool:
    """Whether stdout is the pipe that broke, as when `head` has seen enough."""
    poll = select.poll()
    poll.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return bool(poll.poll(0))


def _say(message: str, status: int) -> int:
    print(f"w2v: {printable_message(message)}", file=sys.stderr)
    return status

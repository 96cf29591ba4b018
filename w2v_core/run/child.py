"""A function call in a child process, whose log lines and errors reach the parent as its own.

Unlike `multiprocessing`, this starts the child from a module of ours, so the user's script is never
imported again. Messages are JSON, over a socket pair that no other process can reach.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from w2v_core import errors
from w2v_core.errors import ExitedError, HeldReleaseError, StoppedError, UserError
from w2v_core.run.console import run_program
from w2v_core.system.urls import masked

Log = Callable[[str, int, str], None]  # takes a logger's name, a level and a message

STOPS = (signal.SIGINT, signal.SIGTERM)
# The errors that keep their class on the way to the parent, each before its base class.
_KINDS: dict[str, type[BaseException]] = {
    kind.__name__: kind
    for kind in (
        errors.DamagedError, errors.DivergedError, HeldReleaseError, UserError, StoppedError,
        ExitedError, KeyboardInterrupt, MemoryError, OSError, RuntimeError,
    )
}  # fmt: skip


def _log_here(name: str, level: int, message: str) -> None:
    logging.getLogger(name).log(level, "%s", message)


class Child:
    """The parent's side. The child starts at once, so it can load libraries before it is called."""

    def __init__(
        self, module: str, title: str, pass_fds: Sequence[int] = (), **popen_options: Any
    ) -> None:
        """`module` calls `serve` when it is run. `title` is what messages call the process."""
        self._title = title
        self._connection, theirs = Pipe()
        with theirs:
            # -P keeps a file in the working folder from being imported in a library's place.
            command = [sys.executable, "-P", "-m", module, str(theirs.fileno())]
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno(), *pass_fds],
                **popen_options,
            )

    def call(self, argument: Any, log: Log = _log_here) -> Any:
        """Returns what the child's function returns, or raises what it raises. Works once."""
        last_error = ""
        message = self._exchange(argument)
        while message and "log" in message:
            name, level, text = message["log"]
            log(name, level, text)
            last_error = text if level >= logging.ERROR else last_error
            message = self._exchange("shown")
        if not message:
            raise self._cause_of_death(last_error)
        if "error" in message:
            raise _decoded(**message["error"])
        return message["result"]

    def close(self) -> None:
        """Kills the child, unless it has ended."""
        self.process.kill()
        with self.process, self._connection:  # waits for it, and closes its pipes
            pass

    def _exchange(self, message: Any) -> Any:
        """Sends `message`, and returns the child's next one, or None if the child has died."""
        with suppress(ConnectionError):  # it may have sent an error before it ended
            _send(self._connection, message)
        with suppress(EOFError, ConnectionError):
            return _receive(self._connection)
        return None

    def _cause_of_death(self, last_error: str) -> Exception:
        status = self.process.wait()
        if -status in STOPS:
            return ExitedError(128 - status)
        if status < 0:
            return UserError(
                f"The {self._title} was killed by {signal.Signals(-status).name}, perhaps for lack "
                "of memory. Run the same command to resume."
            )
        reason = last_error.removeprefix("w2v: error: ") or "Its output, above, says why."
        return UserError(f"The {self._title} ended with status {status}. {reason}")


def serve(load: Callable[[], Callable[[Any], Any]], orphaned: Callable[[], None]) -> NoReturn:
    """The child's side: answers one call, and exits.

    Args:
        load: Imports and returns the function to call. It runs before the call arrives.
        orphaned: Called, from another thread, if the parent dies.
    """
    connection = Connection(int(sys.argv[1]))
    handler = _ToParent(connection)

    def watch_parent() -> None:
        os.read(0, 1)  # nothing is ever written to stdin, so this returns when the parent is gone
        orphaned()

    def answer() -> None:
        threading.Thread(target=watch_parent, daemon=True).start()
        try:
            function = load()
            reply = {"result": function(_receive(connection))}
        except BaseException as error:
            reply = {"error": _encoded(error)}
        sys.stdout.flush()  # the parent may end this process as soon as it has the reply
        handler.acquire()  # from here on, no other thread writes to the connection
        with suppress(ConnectionError):
            _send(connection, reply)

    run_program(answer, handler)


class _ToParent(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(EOFError, ConnectionError):
            _send(self._connection, {"log": [record.name, record.levelno, self.format(record)]})
            # A progress bar is taken down for a line, and must not be back before it is printed.
            _receive(self._connection)


def _send(connection: Connection, message: Any) -> None:
    connection.send_bytes(json.dumps(message).encode())


def _receive(connection: Connection) -> Any:
    return json.loads(connection.recv_bytes())


def _encoded(error: BaseException) -> dict[str, Any]:
    kind = next((name for name, kind in _KINDS.items() if isinstance(error, kind)), None)
    arguments: list[Any] = [masked(str(error))]
    match error:
        case HeldReleaseError():
            arguments.append(error.release)
        case StoppedError():
            arguments = [error.signal_number]
        case ExitedError():
            arguments = [error.status]
        case OSError(errno=int()):
            name = error.filename and masked(str(error.filename))
            arguments = [error.errno, error.strerror, name]
        case _ if errors.is_storage_failure(error):
            kind = "OSError"
        case _ if kind is None:
            kind, arguments = "RuntimeError", [f"{type(error).__name__}: {arguments[0]}"]
    trace = masked("".join(traceback.format_exception(error))) if kind == "RuntimeError" else ""
    return {"kind": kind, "arguments": arguments, "trace": trace}


def _decoded(kind: str, arguments: list[Any], trace: str) -> BaseException:
    error = _KINDS[kind](*arguments)
    if trace:
        error.add_note(f"In a child process:\n{trace}")
    return error

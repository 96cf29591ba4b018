"""Brings a worker's error to the driver, and the driver's stop to workers, through the run folder.

A runner's own report is only text, and on Flink may name a later error that the first one caused.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from w2v_core.errors import DamagedError, UserError
from w2v_core.store.files import Store
from w2v_core.system.urls import masked

_KINDS = (DamagedError, UserError, OSError)  # what the command line reports, narrowest first


class Relay:
    """One job's place for an error, and for a stop."""

    def __init__(self, store: Store, stoppable: bool = False) -> None:
        """A `stoppable` job costs a request for every step, to look for the stop."""
        self._store, self._stoppable, job = store, stoppable, uuid.uuid4().hex
        self._name, self._stop = f"manifests/error-{job}.json", f"manifests/stop-{job}.json"

    def is_stopped(self) -> bool:
        """If one step skips its work, every later one sees the stop too, and so builds nothing."""
        return self._stoppable and self._store.read_json(self._stop) is not None

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Leaves an error for the driver, and raises it all the same."""
        try:
            yield
        except _KINDS as error:
            kind = [isinstance(error, kind) for kind in _KINDS].index(True)
            arguments: list[Any] = [masked(str(error))]
            if isinstance(error, OSError) and error.errno:
                name = error.filename and masked(str(error.filename))
                arguments = [error.errno, error.strerror, name]
            with suppress(OSError):  # the folder itself may be what failed
                self._store.write_json(self._name, {"kind": kind, "arguments": arguments})
            raise  # or a later step would commit a part that lacks this step's rows

    def stop_workers(self) -> None:
        """They skip all that is left, even if the driver has gone. A failure would be retried."""
        self._store.write_json(self._stop, {})

    def clear(self) -> None:
        """Only once no step can run again, or it would commit a part without the skipped rows."""
        self._store.remove(self._name, self._stop)

    def take(self) -> Exception | None:
        """Removes and returns the last error that a worker left, if any."""
        if not (left := self._store.read_json(self._name)):
            return None
        self._store.remove(self._name)
        return _KINDS[left["kind"]](*left["arguments"])

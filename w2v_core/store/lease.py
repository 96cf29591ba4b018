"""The holder's side of a lease on an object store: renewing it, and writing only while it holds."""

import json
import logging
import math
import os
import posixpath
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from fsspec import AbstractFileSystem

from w2v_core.errors import UserError, is_storage_failure

log = logging.getLogger(__name__)

RENEW_SECONDS = 2.0
LEASE_SECONDS = 20.0
OUTAGE_SECONDS = 120.0  # that a write waits for a store that cannot be reached
FOLDER, FREE = ".leases", b"free"
_HELD = "W2V_LEASES"  # an environment variable, so that the trainer's process knows them too


class LostLeaseError(UserError):
    """Another command has taken the folder over."""


class Lease:
    """Leases are numbered, and the highest number rules. Its holder keeps rewriting it."""

    def __init__(self, fs: AbstractFileSystem, root: str, number: int) -> None:
        self._fs, self._root, self._number = _with_own_connections(fs), root, number
        self._renewed, self._unanswered_since = -math.inf, math.inf
        self.path = f"{root}/{FOLDER}/{number}"

    def renew(self) -> None:
        started = time.time()  # unlike the monotonic clock, it goes on while a laptop sleeps
        self._unanswered_since = min(self._unanswered_since, started)
        self._fs.pipe_file(self.path, uuid.uuid4().hex.encode())
        if max(lease_numbers(self._fs, self._root), default=0) > self._number:
            raise LostLeaseError(
                f"Another w2v command has taken {self._root} over, since this one was out of "
                "reach for too long. Once that has ended, run the same command again."
            )
        self._renewed, self._unanswered_since = started, math.inf

    def confirm(self) -> None:
        """Returns once the lease is known to hold. What is to be written waits out an outage."""
        if 0 <= time.time() - self._renewed < LEASE_SECONDS / 2:
            return
        while True:
            try:
                self.renew()
                return
            except Exception as error:
                is_outage = is_storage_failure(error) and not isinstance(error, PermissionError)
                if not is_outage or time.time() > self._unanswered_since + OUTAGE_SECONDS:
                    raise
                log.warning("Cannot renew the lock on %s (%s). Trying again.", self._root, error)
            time.sleep(RENEW_SECONDS)


def lease_numbers(fs: AbstractFileSystem, root: str) -> set[int]:
    fs.invalidate_cache()
    return {int(posixpath.basename(path)) for path in fs.find(f"{root}/{FOLDER}/")}


@contextmanager
def holding(fs: AbstractFileSystem, root: str, number: int) -> Iterator[Lease]:
    """Meanwhile `confirm_leases` watches over `root`, in this process and in its children."""
    os.environ[_HELD] = json.dumps(_held() | {root: (os.getpid(), number)})
    try:
        yield _lease(fs, root, number)
    finally:
        os.environ[_HELD] = json.dumps({k: held for k, held in _held().items() if k != root})


def confirm_leases(fs: AbstractFileSystem, path: str) -> None:
    """Call it before changing `path`, so that a holder who was cut off disturbs no successor."""
    for root, (holder, number) in _held().items():
        # A pool's workers may have inherited an old lease. They only add parts, under their keys.
        if path.startswith(f"{root}/") and holder in (os.getpid(), os.getppid()):
            _lease(fs, root, number).confirm()


def _held() -> dict[str, tuple[int, int]]:
    return dict(json.loads(os.environ.get(_HELD, "{}")))


_lease = lru_cache(maxsize=8)(Lease)


@lru_cache(maxsize=8)
def _with_own_connections(fs: AbstractFileSystem) -> AbstractFileSystem:
    """The parts of one large upload take all the connections of a client."""
    return type(fs)(*fs.storage_args, **fs.storage_options, skip_instance_cache=True)

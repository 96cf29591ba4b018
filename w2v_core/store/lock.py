"""Keeps a second command out of a folder. A command that is killed leaves nothing to clear."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count

import filelock

from w2v_core.errors import UserError
from w2v_core.store.files import Store

log = logging.getLogger(__name__)

RENEW_SECONDS = 2.0
LEASE_SECONDS = 20.0
_LEASES, _FREE = ".leases", b"free"


def locked(store: Store) -> AbstractContextManager[None]:
    return _file_lock(store) if store.is_local else _lease(store)


def _busy(store: Store) -> UserError:
    return UserError(f"Another w2v command is using {store.url}. Wait for it to end.")


@contextmanager
def _file_lock(store: Store) -> Iterator[None]:
    """The kernel drops this lock when its holder dies."""
    try:
        lock = filelock.FileLock(store.path(".lock")).acquire(timeout=0)
    except filelock.Timeout:
        raise _busy(store) from None
    with lock:
        yield


@contextmanager
def _lease(store: Store) -> Iterator[None]:
    """Object stores have no locks, but let only one writer create an object.

    Leases are numbered, and the highest number rules. Its holder keeps rewriting it. A contender
    watches it stand still for LEASE_SECONDS before creating the next, so clocks need not agree.
    """
    number = max(_lease_numbers(store), default=0)
    if number:
        _wait_until_abandoned(store, f"{_LEASES}/{number}")
    number, released = number + 1, threading.Event()
    try:
        store.fs.pipe_file(store.path(f"{_LEASES}/{number}"), b"0", mode="create")
    except FileExistsError:
        raise _busy(store) from None
    others = _lease_numbers(store) - {number}
    if any(other > number for other in others):  # ours had been used and cleared meanwhile
        raise _busy(store)
    store.remove(*(f"{_LEASES}/{other}" for other in others))
    renewer = threading.Thread(target=_renew, args=(store, number, released), daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        with suppress(OSError):  # it then runs out instead
            store.write(f"{_LEASES}/{number}", _FREE)


def _lease_numbers(store: Store) -> set[int]:
    return {int(name.rpartition("/")[2]) for name in store.sizes(_LEASES)}


def _wait_until_abandoned(store: Store, name: str) -> None:
    def content() -> bytes:
        try:
            return bytes(store.fs.cat_file(store.path(name)))
        except FileNotFoundError:  # another contender has taken over
            raise _busy(store) from None

    first, deadline = content(), time.monotonic() + LEASE_SECONDS
    if first != _FREE:
        log.info("Checking for %.0f s whether another command is still running.", LEASE_SECONDS)
    while (now := content()) != _FREE and time.monotonic() < deadline:
        if now != first:
            raise _busy(store)
        time.sleep(RENEW_SECONDS / 4)


def _renew(store: Store, number: int, released: threading.Event) -> None:
    """Ends the process before its lease can run out, rather than write beside a new holder."""

    def abandon() -> None:
        log.error("w2v: error: Lost the lock on %s. Run the same command again.", store.url)
        os._exit(2)

    for beat in count(1):
        # A timer, since a request that hangs would keep this thread from noticing.
        watchdog = threading.Timer(LEASE_SECONDS - 2 * RENEW_SECONDS, abandon)
        watchdog.start()
        while not released.wait(RENEW_SECONDS):
            with suppress(Exception):  # whatever the store's client raises; the watchdog decides
                store.write(f"{_LEASES}/{number}", str(beat).encode())
                if max(_lease_numbers(store)) > number:
                    abandon()
                break
        watchdog.cancel()
        if released.is_set():
            return

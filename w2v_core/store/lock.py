"""Keeps a second command out of a folder. A command that is killed leaves nothing to clear."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import filelock

from w2v_core.errors import MISTAKE, UserError
from w2v_core.store import lease
from w2v_core.store.files import Store

log = logging.getLogger(__name__)


def locked(store: Store) -> AbstractContextManager[None]:
    return _file_lock(store) if store.is_local else _leased(store)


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
def _leased(store: Store) -> Iterator[None]:
    released = threading.Event()
    with lease.holding(store.fs, store.root, _take_lease(store)) as held:
        renewer = threading.Thread(target=_keep_renewing, args=(held, released), daemon=True)
        renewer.start()
        try:
            yield
        finally:
            released.set()
            renewer.join()
            with suppress(OSError):  # it then runs out instead
                store.fs.pipe_file(held.path, lease.FREE)


def _take_lease(store: Store) -> int:
    """Object stores have no locks, but let only one writer create an object.

    A contender watches the ruling lease stand still before creating the next, so clocks need not
    agree. Returns the number of ours.
    """
    last = max(lease.lease_numbers(store.fs, store.root), default=0)
    abandoned, ours = _wait_until_abandoned(store, last) if last else b"", last + 1
    try:
        store.fs.pipe_file(store.path(_name(ours)), b"0", mode="create")
    except FileExistsError:
        raise _busy(store) from None
    others = lease.lease_numbers(store.fs, store.root) - {ours}
    if any(other > ours for other in others):  # ours had been used and cleared meanwhile
        raise _busy(store)
    if last and _content(store, last) not in (abandoned, lease.FREE):  # its holder is back
        store.remove(_name(ours))
        raise _busy(store)
    store.remove(*map(_name, others))
    return ours


def _wait_until_abandoned(store: Store, number: int) -> bytes:
    first, deadline = _content(store, number), time.monotonic() + lease.LEASE_SECONDS
    if first != lease.FREE:
        log.info("Checking for %.0f s whether another command is running.", lease.LEASE_SECONDS)
    while (now := _content(store, number)) != lease.FREE and time.monotonic() < deadline:
        if now != first:
            raise _busy(store)
        time.sleep(lease.RENEW_SECONDS / 4)
    return first


def _content(store: Store, number: int) -> bytes:
    try:
        return bytes(store.fs.cat_file(store.path(_name(number))))
    except FileNotFoundError:  # another contender has taken over
        raise _busy(store) from None


def _name(number: int) -> str:
    return f"{lease.FOLDER}/{number}"


def _keep_renewing(held: lease.Lease, released: threading.Event) -> None:
    """A late renewal ends nothing, since each write confirms the lease. A successor does."""
    while not released.wait(lease.RENEW_SECONDS):
        with suppress(Exception):  # whatever the store's client raises
            try:
                held.renew()
            except lease.LostLeaseError as error:
                log.error("w2v: error: %s", error)
                os._exit(MISTAKE)  # an upload that is under way must not complete

"""Keeps a second command out of a folder."""

from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from w2v_core.errors import UserError
from w2v_core.store.files import Store


@contextmanager
def locked(store: Store) -> Iterator[None]:
    if not store.is_local:
        yield
        return
    try:
        lock = filelock.FileLock(store.path(".lock")).acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"Another w2v command is using {store.url}. Wait for it to end.") from None
    with lock:
        yield

"""Overlaps the round trips of many small requests, such as one for each file of a corpus."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

THREADS = 32

Item = TypeVar("Item")
Result = TypeVar("Result")


def overlapped(
    work: Callable[[Item], Result], items: Collection[Item], systems: Iterable[AbstractFileSystem]
) -> dict[Item, Result]:
    """The result of `work` for each item, in order. It makes requests to the file `systems`.

    Object stores, HTTP and local disks take many at once. The others are asked in turn: FTP, say,
    would need a connection for each thread, and its servers allow few.
    """
    if len(items) > 1 and all(fs.async_impl or isinstance(fs, LocalFileSystem) for fs in systems):
        with ThreadPoolExecutor(THREADS) as pool:
            return dict(zip(items, pool.map(work, items), strict=True))
    return {item: work(item) for item in items}

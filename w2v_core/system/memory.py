"""Tunes Python's garbage collector and the C allocator for large batches."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def reuse_memory() -> None:
    """Each batch makes and frees arrays of some megabytes. Handing those back to the system, only
    to have it clear new pages for the next batch, takes up to a sixth of the time."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 128 << 20)


def collect_seldom() -> None:
    """Importing torch or Beam makes a million objects. At the usual threshold of 700 new objects,
    the garbage collector would scan them over and over, and find nothing to free."""
    gc.set_threshold(200_000)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Making many objects would have the garbage collector walk the caller's corpus, many times."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

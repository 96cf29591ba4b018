"""Keeps Python's garbage collector from scanning what holds no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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

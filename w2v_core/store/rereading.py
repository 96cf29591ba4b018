"""Reading without a lock, while a writer may be replacing the files."""

from collections.abc import Callable
from typing import Any, TypeVar

from fsspec import AbstractFileSystem

from w2v_core.errors import UserError

Result = TypeVar("Result")
MOST_TRIES = 100


def undisturbed(read: Callable[[], Result], state: Callable[[], object]) -> Result:
    """What `read` returns. Its failure counts only if `state` was the same before and after."""
    before = None  # so that a read that succeeds costs nothing more
    for _ in range(MOST_TRIES):
        try:
            return read()
        except (UserError, OSError):
            if (after := [state()]) == before:
                raise
            before = after
    return read()


def stamp(fs: AbstractFileSystem, path: str) -> dict[str, Any] | None:
    """Changes whenever the file is replaced. None if there is none."""
    try:
        return dict(fs.info(path))
    except OSError:
        return None

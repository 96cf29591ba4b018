"""Numba's disk cache, made to notice changes in other files and to do without a writable disk."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from w2v_core.store.files import checksum, fingerprint

log = logging.getLogger(__name__)


def cached(*sources: str | Path, variant: Any = None, **options: Any) -> Callable[[Any], Any]:
    """Like `njit(cache=True)`, but also compiles again when any file in `sources` changes.

    Numba itself watches only the function's own file, and would miss a change to inlined code. It
    also finds cached code by the function's name, so each closure of a function needs a `variant`.
    """

    def compile_function(function: Any) -> Any:
        # After an upgrade Numba renews its index before the code that it lists, so another process
        # could load the old code. A name for each version rules that out.
        files = map(Path, (function.__code__.co_filename, *sources))
        version = fingerprint([checksum(f.read_bytes()) for f in files], variant, numba.__version__)
        function.__qualname__ = f"{function.__name__}_{version}"
        compiled = numba.njit(**options)(function)
        try:
            compiled._cache = _OptionalCache(function)  # as `cache=True` does with Numba's own
        except RuntimeError:
            # The temporary folder is no substitute: others can write there, and this is code.
            _say_uncached()
        return compiled

    return compile_function


class _OptionalCache(FunctionCache):
    """A full disk, or a file of another user's, costs a compilation and not the run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load all that it can compile, SciPy included, for a quarter of a second.
        # Code that is compiled already needs only the runtime, which allocates its arrays.
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


@cache
def _say_uncached() -> None:
    log.info("Compiling afresh: to keep the code, set NUMBA_CACHE_DIR to a writable folder.")

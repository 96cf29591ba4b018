"""Numba's cache on disk, for functions that inline code from other files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from w2v_core.store.files import checksum, fingerprint


def cached(*sources: str | Path, variant: Any = None, **options: Any) -> Callable[[Any], Any]:
    """Like `njit(cache=True)`, which notices changes to the function's own file alone.

    Numba also finds code by the function's name, so closures of one function each need a `variant`.
    """
    version = fingerprint([checksum(Path(source).read_bytes()) for source in sources], variant)

    def compile_function(function: Any) -> Any:
        function.__qualname__ = f"{function.__name__}_{version}"
        return njit(cache=True, **options)(function)

    return compile_function

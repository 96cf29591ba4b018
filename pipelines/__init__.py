"""From raw text to vectors. Names load on first use, so the command line starts fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipelines.api.functions import prepare, run, update

__all__ = ["prepare", "run", "update"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("pipelines.api.functions"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]

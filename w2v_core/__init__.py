"""Word2Vec with gensim's interface. Names load on first use, so the command line starts fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from w2v_core.vectors.keyed_vectors import KeyedVectors
    from w2v_core.word2vec import Word2Vec

__all__ = ["KeyedVectors", "Word2Vec"]

_MODULES = {"KeyedVectors": "w2v_core.vectors.keyed_vectors", "Word2Vec": "w2v_core.word2vec"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)

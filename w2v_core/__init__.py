"""Word2Vec with gensim's interface. Names load on first use, so the command line starts fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from w2v_core.system.memory import collector_paused

if TYPE_CHECKING:
    from w2v_core.vectors.keyed_vectors import KeyedVectors
    from w2v_core.word2vec import (
        ENGLISH_CONNECTOR_WORDS,
        FastText,
        FrozenPhrases,
        Phraser,
        Phrases,
        Word2Vec,
    )

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "FastText",
    "FrozenPhrases",
    "KeyedVectors",
    "Phraser",
    "Phrases",
    "Word2Vec",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "vectors.keyed_vectors" if name == "KeyedVectors" else "word2vec"
    with collector_paused():
        return getattr(import_module(f"{__name__}.{module}"), name)

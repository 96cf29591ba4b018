"""gensim's arguments, as our settings."""

import math
from collections.abc import Mapping
from typing import Any

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.run.wording import errors_with_keywords

# Each is accepted with gensim's default, which is what we do, and refused with any other value.
_FIXED: dict[str, tuple[Any, str]] = {
    "max_vocab_size": (None, "counts are exact here; use max_final_vocab"),
    "cbow_mean": (1, "CBOW always takes the mean of the context"),
    "hashfxn": (hash, "vectors start from `seed` alone"),
    "null_word": (0, "add a padding row with `wv.add_vector`"),
    "sorted_vocab": (1, "words are always ranked by count"),
    "batch_words": (10_000, "batches are sized to the corpus, and no sentence is cut short"),
    "keep_raw_vocab": (False, "only the vocabulary's counts are kept"),
    "word_count": (0, "use start_alpha to begin at a lower learning rate"),
    "queue_factor": (2, "threads take their own batches, with no queue"),
}
_SAME_NAME = (
    "vector_size", "window", "min_count", "negative", "epochs", "seed", "workers", "device",
    "engine", "alpha", "min_alpha",
)  # fmt: skip

# Decorates a method, whose errors then name gensim's arguments and not the command line's flags.
naming_arguments = errors_with_keywords(renamed={"max_vocab": "max_final_vocab"})


def refuse_unsupported(**arguments: Any) -> None:
    for name, value in arguments.items():
        if name not in _FIXED:
            raise TypeError(f"Word2Vec has no argument {name!r}. It takes those of gensim 4.")
        if value != _FIXED[name][0]:
            raise UserError(f"{name}={value!r} is not supported: {_FIXED[name][1]}.")


def settings_of(attributes: Mapping[str, Any], tokens: int) -> Settings:
    """The settings that a model's `attributes` stand for, on a corpus of `tokens` tokens.

    They are read again before each use, since programs assign to attributes such as `alpha`.
    """
    table, sample = attributes["table"], attributes["sample"]
    if table not in ("blend", "input"):
        raise UserError(f"vectors must be 'blend' or 'input', not {table!r}.")
    if sample is not None and sample >= 1:  # gensim takes it for the count where subsampling starts
        sample = min(sample * (3 + math.sqrt(5)) / 2 / max(tokens, 1), 1.0)
    chosen = {name: attributes[name] for name in _SAME_NAME} | {
        "model": "skipgram" if attributes["sg"] else "cbow",
        "hs": bool(attributes["hs"]),
        "fixed_window": not attributes["shrink_windows"],
        "max_vocab": attributes["max_final_vocab"],
        "ns_exponent": attributes["ns_exponent"] if attributes["negative"] != 0 else None,
        "sample": sample,
        "vectors": table,
        "deterministic": bool(attributes["deterministic"]),
    }
    return Settings.of({name: value for name, value in chosen.items() if value is not None})

"""Steps on many words at once, in Arrow."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_core.text.shards import Sentences


def split_at_tabs(text: str) -> pa.Array:
    return pc.split_pattern(pa.array([text]), "\t").flatten()


def respell(
    words: pa.Array, ids: np.ndarray, is_cut: np.ndarray, cut: Callable[[str], list[str]]
) -> tuple[pa.Array, np.ndarray]:
    """Replaces some of a text's distinct words with their parts. Returns the new words and ids.

    `cut` takes words that each end in a newline, and gives every newline as a part of its own.
    """
    found = cut("\n".join([*words.filter(is_cut).to_pylist(), ""]))
    parts = split_at_tabs("\t".join(found))[: len(found)]  # `pa.array` takes three times as long
    ends_word = equal(parts, "\n")

    # Spell each word as a list of tokens: one that is cut as its parts, any other as itself.
    tokens = pa.concat_arrays([parts.filter(~ends_word), words.filter(~is_cut)]).dictionary_encode()
    cut_lengths = np.diff(np.flatnonzero(ends_word), prepend=-1) - 1
    lengths = np.concatenate([cut_lengths, np.ones((~is_cut).sum(), np.int64)])
    spellings = Sentences.of_lengths(tokens.indices.to_numpy(), lengths).to_arrow()
    spelling_of = np.where(is_cut, is_cut.cumsum(), len(cut_lengths) + (~is_cut).cumsum()) - 1
    return tokens.dictionary, spellings.take(spelling_of[ids]).flatten().to_numpy()


def matches(words: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(words, pattern))


def is_in(words: pa.Array, wanted: pa.Array) -> np.ndarray:
    return np.asarray(pc.is_in(words, wanted))


def places_in(values: pa.Array, among: pa.Array) -> np.ndarray:
    """Each value's index in `among`, or -1."""
    return np.asarray(pc.index_in(values, among).fill_null(-1))


def equal(words: pa.Array, word: str) -> np.ndarray:
    return np.asarray(pc.equal(words, word))


def with_words(words: pa.Array, more: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct words of both, in which `words` keep their ids, and the ids of `more`."""
    encoded = pa.concat_arrays([words, more]).dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()[len(words) :]

"""Steps on many words at once, in Arrow."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_core.text.shards import Sentences
from w2v_core.text.utf8 import end_to_end

WORDS_AT_ONCE = 512


def respell(
    words: pa.Array, is_cut: np.ndarray, cut: Callable[[str], list[str]]
) -> tuple[pa.Array, Sentences]:
    """Cuts some words into parts. Returns tokens, and each word as a list of their ids.

    `cut` takes words that each end in a newline, and gives every newline as a part of its own.
    """
    parts = _parts(words.filter(is_cut), cut).dictionary_encode()
    ends_word, whole = equal(parts.dictionary, "\n").take(parts.indices), words.filter(~is_cut)
    cut_lengths = np.diff(np.flatnonzero(ends_word), prepend=-1) - 1
    ids = np.arange(len(whole), dtype=np.int32) + len(parts.dictionary)
    ids = np.append(parts.indices.to_numpy()[~ends_word], ids)
    lengths = np.concatenate([cut_lengths, np.ones(len(whole), np.int64)])
    spellings = Sentences.of_lengths(ids, lengths)
    places = np.where(is_cut, is_cut.cumsum(), len(cut_lengths) + (~is_cut).cumsum()) - 1
    return pa.concat_arrays([parts.dictionary, whole]), spellings.take(places)


def _parts(words: pa.Array, cut: Callable[[str], list[str]]) -> pa.Array:
    """A few words at a time, so that the Python strings of their parts never leave the cache."""
    data, offsets = end_to_end(words, "\n")
    edges = np.append(offsets[:-1:WORDS_AT_ONCE], len(data)).tolist()
    found = (cut(str(data[start:stop].data, "utf-8")) for start, stop in pairwise(edges))
    # Joining and splitting takes a third of the time of `pa.array`.
    return pc.split_pattern(pa.array(map("\t".join, found), pa.string()), "\t").flatten()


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


def with_rows(strings: pa.Array, new: Mapping[int, str]) -> pa.Array:
    """`strings`, with those at some indices replaced."""
    if not new:
        return strings
    places = np.arange(len(strings))
    places[list(new)] = len(strings) + np.arange(len(new))
    return pa.concat_arrays([strings, pa.array(new.values(), pa.string())]).take(places)

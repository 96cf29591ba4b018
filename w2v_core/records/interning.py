"""Turns a program's lists of tokens into arrays, touching each token once.

A dict would hash every token, with the GIL held. Instead each sentence of strings is joined into
one, and Arrow finds the distinct tokens, on other threads, while this one reads on.
"""

import logging
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_core.errors import UserError
from w2v_core.system.threads import map_ahead
from w2v_core.text.shards import Sentences

log = logging.getLogger(__name__)

SHARD_TOKENS = 700_000  # about what the pipeline makes of a work unit
SHARDS_AT_ONCE = 32
THREADS = 2  # more would wait for the one that reads
SEPARATOR = "\0"


class Interned(NamedTuple):
    """Shards whose ids point into `keys`, which are in the order of their first use."""

    keys: Any  # a list, or an Arrow array of UTF-8
    shards: list[Sentences]


def interned(sentences: Iterable[Iterable[Hashable]]) -> Iterator[Interned]:
    """The keys of each are a list. Only those that are all strings are sure to be distinct."""
    for is_text, alike in groupby(_in_threads(sentences), lambda i: isinstance(i.keys, pa.Array)):
        while group := list(islice(alike, SHARDS_AT_ONCE if is_text else 1)):
            yield _unified(group) if is_text else group[0]


def _in_threads(sentences: Iterable[Iterable[Hashable]]) -> Iterator[Interned]:
    with ThreadPoolExecutor(THREADS) as pool:
        yield from map_ahead(pool, lambda shard: _intern(*shard), _shards(sentences), THREADS)


def _intern(lines: list[str], others: list[Hashable], ends: list[int]) -> Interned:
    text, offsets = SEPARATOR.join(lines), np.array(ends, np.int64)
    if others or not lines:
        tokens = [*(text.split(SEPARATOR) if lines else ()), *others]
        return Interned(tokens, [Sentences(np.arange(len(tokens), dtype=np.int32), offsets)])
    data = pa.array([text.encode(errors="surrogatepass")], pa.large_binary())
    encoded = pc.split_pattern(data, SEPARATOR).values.dictionary_encode()
    return Interned(encoded.dictionary, [Sentences(encoded.indices.to_numpy(), offsets)])


def _unified(group: list[Interned]) -> Interned:
    """With one list of keys, so that Python makes a string of each only once."""
    encoded = pa.concat_arrays([each.keys for each in group]).dictionary_encode()
    new_ids = np.split(encoded.indices.to_numpy(), np.cumsum([len(each.keys) for each in group]))
    shards = [each.shards[0].with_ids(ids) for each, ids in zip(group, new_ids, strict=False)]
    keys = SEPARATOR.encode().join(encoded.dictionary.to_pylist())
    return Interned(keys.decode(errors="surrogatepass").split(SEPARATOR), shards)


def _shards(
    sentences: Iterable[Iterable[Hashable]],
) -> Iterator[tuple[list[str], list[Hashable], list[int]]]:
    """A shard's first sentences joined, the tokens from one that cannot be on, and all their ends.

    These are copies, as an iterator may refill one list.
    """
    lines, others, ends, warned = list[str](), list[Hashable](), [0], False
    for number, sentence in enumerate(sentences, 1):
        if type(sentence) is not list:
            if isinstance(sentence, (str, bytes)) and not warned:
                log.warning("A sentence is a string, so each character is a token. Split it first?")
                warned = True
            sentence = list(_tokens_of(sentence, number))
        if others or (line := _joined(sentence)) is None:
            others += sentence
        else:
            lines.append(line)
        ends.append(ends[-1] + len(sentence))
        if ends[-1] >= SHARD_TOKENS:
            yield lines, others, ends
            lines, others, ends = [], [], [0]
    if len(ends) > 1:
        yield lines, others, ends


def _joined(tokens: list[Any]) -> str | None:
    """None unless splitting it would give these tokens again."""
    try:
        line = SEPARATOR.join(tokens)
    except TypeError:
        return None
    return line if line.count(SEPARATOR) == len(tokens) - 1 else None


def _tokens_of(sentence: Any, number: int) -> Iterator[Hashable]:
    """An array gives Python's own values, since a tensor's or Arrow's equal no plain key."""
    is_time = getattr(getattr(sentence, "dtype", None), "kind", "") in ("M", "m")
    try:
        return iter(sentence.tolist() if hasattr(sentence, "tolist") and not is_time else sentence)
    except TypeError:
        raise UserError(
            f"Sentence {number:,} is {sentence!r}, not a list of tokens. Give a list of such "
            "lists, without missing values."
        ) from None

"""Vector files, in the format that their suffix names. A further `.gz` or the like compresses."""

from functools import partial

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.formats import arrays, word2vec
from w2v_core.vectors.formats.streams import Url, one_version, split_suffix
from w2v_core.vectors.table import Contents, VectorTable

SUFFIXES = (".bin", ".txt", ".vec", ".npy", ".parquet")


def write_vectors(vectors: VectorTable, url: Url) -> None:
    """Writes a file that appears whole or not at all."""
    suffix = split_suffix(url)[1]
    if suffix not in SUFFIXES:
        raise UserError(f"{url} names no vector format. End it with one of {', '.join(SUFFIXES)}.")
    if suffix == ".parquet":
        from w2v_core.vectors.formats import parquet  # Arrow is slow to import

        parquet.write(url, vectors)
    elif suffix == ".npy":
        arrays.write(url, vectors)
    else:
        word2vec.write(url, vectors.index_to_key, vectors.vectors, binary=suffix == ".bin")


def files_of(url: Url) -> list[Url]:
    """All the files that hold the vectors named `url`."""
    return [url, arrays.vocabulary_url(url)] if split_suffix(url)[1] == ".npy" else [url]


def read_vectors(url: Url) -> Contents:
    """Reads any of the formats. Other tools name text files freely, so text is the default."""
    suffix = split_suffix(url)[1]
    if suffix == ".parquet":
        from w2v_core.vectors.formats import parquet

        return finite(one_version(url, parquet.read), url)
    if suffix == ".npy":
        return finite(arrays.read(url), url)
    return finite(one_version(url, partial(word2vec.read, binary=suffix == ".bin")), url)


def finite(contents: Contents, url: Url) -> Contents:
    """Refuses NaN and infinity, since one such row spoils every ranking."""
    with np.errstate(all="ignore"):
        sound = np.isfinite(contents.vectors.sum(axis=1, dtype=np.float64))
    if not sound.all():
        key = contents.keys[sound.argmin()]
        raise UserError(f"{url}: the vector of {key!r} holds NaN or infinity. Remove that row.")
    return contents

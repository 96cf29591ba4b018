"""Vector files, in the format that their suffix names. A further `.gz` or the like compresses."""

from functools import partial

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.formats import arrays, word2vec
from w2v_core.vectors.formats.streams import Url, one_version, split_suffix
from w2v_core.vectors.table import Contents, VectorTable

SUFFIXES = (".bin", ".txt", ".vec", ".npy", ".parquet")


def write_vectors(vectors: VectorTable, url: Url) -> None:
    """Writes a vector file, which appears whole or not at all.

    Args:
        vectors: The vectors to write.
        url: A path or URL that ends in .bin, .txt, .vec, .npy or .parquet, and then perhaps in a
            compression's suffix.
    """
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
    """All the files that a vector file consists of: a .npy matrix has its keys beside it.

    Args:
        url: The vector file.
    """
    return [url, arrays.vocabulary_url(url)] if split_suffix(url)[1] == ".npy" else [url]


def read_vectors(url: Url) -> Contents:
    """Reads a vector file in any of the formats.

    Args:
        url: A path or URL. Other tools name text files freely, so an unknown suffix means text.
    """
    suffix = split_suffix(url)[1]
    if suffix == ".parquet":
        from w2v_core.vectors.formats import parquet

        return finite(one_version(url, parquet.read), url)
    if suffix == ".npy":
        return finite(arrays.read(url), url)
    return finite(one_version(url, partial(word2vec.read, binary=suffix == ".bin")), url)


def finite(contents: Contents, url: Url) -> Contents:
    """Returns `contents`, unless it has NaN or infinity: one such row spoils every ranking.

    Args:
        contents: What was read.
        url: The file to name in the error.
    """
    with np.errstate(all="ignore"):
        sound = np.isfinite(contents.vectors.sum(axis=1, dtype=np.float64))
    if not sound.all():
        key = contents.keys[sound.argmin()]
        raise UserError(f"{url}: the vector of {key!r} holds NaN or infinity. Remove that row.")
    return contents

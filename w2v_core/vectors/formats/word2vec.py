"""word2vec's text and binary formats, with their relatives: fastText's `.vec` and GloVe's text.

Files are read a block at a time, and memory grows with the data, whatever the header claims.
"""

import codecs
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import BinaryIO

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.formats import text_rows
from w2v_core.vectors.formats.streams import Url, reading, replacing
from w2v_core.vectors.table import Contents, Key

logger = logging.getLogger(__name__)

BLOCK_BYTES = 2**23
LARGEST_SIZE = 2**16
LONGEST_LINE = 32 * LARGEST_SIZE
FLOAT = np.dtype("<f4")
_SPACE = re.compile(rb"\s")
Blocks = Iterator[tuple[list[bytes], np.ndarray]]


def read(
    url: Url,
    *,
    binary: bool,
    no_header: bool = False,
    limit: int | None = None,
    encoding: str = "utf8",
    unicode_errors: str = "strict",
) -> Contents:
    raw_keys: list[bytes] = []
    numbers = bytearray()  # grows in place, where joining blocks would double the peak
    with reading(url) as file:
        first_line = _first_line(file, url)
        header = None if no_header else _header(first_line, url)
        if header is None and binary:
            raise UserError(
                f"{url} does not start with a row count and a size, as word2vec's binary format "
                "does. If it is text, name it .txt; if it is a fastText model, use its .vec file."
            )
        promised, size = header or (None, text_rows.count_numbers(first_line, url))
        unread = b"" if header else first_line
        blocks = _binary_blocks(file, size) if binary else _text_blocks(file, size, unread, url)
        try:
            for block_keys, block in blocks:
                raw_keys += block_keys
                numbers += block.tobytes()
                if limit and len(raw_keys) >= limit:
                    break
            else:
                _check_count(url, promised, len(raw_keys))
        except _CutShort:
            raise UserError(
                f"{url} ends inside a vector: expected {promised} of size {size}, found "
                f"{len(raw_keys)} whole. Copy it again, or name it .txt if it is text."
            ) from None
    keys = _decoded(raw_keys[: limit or None], url, encoding, unicode_errors)
    vectors = np.frombuffer(numbers, FLOAT).reshape(-1, size)[: len(keys)]
    return _without_repeats(keys, vectors, url)


def write(
    url: Url, keys: Sequence[Key], vectors: np.ndarray, *, binary: bool, header: bool = True
) -> None:
    if binary and not header:
        raise UserError("A binary file cannot be read back without its header. Write one.")
    raw_keys, size = _encoded(keys, url), vectors.shape[1]
    step = max(1, BLOCK_BYTES // (FLOAT.itemsize * size))
    with replacing(url) as file:
        if header:
            file.write(b"%d %d\n" % vectors.shape)
        for start in range(0, len(keys), step):
            block = np.ascontiguousarray(vectors[start : start + step], FLOAT)
            rows = map(np.ndarray.tobytes, block) if binary else text_rows.format_numbers(block)
            lines = zip(raw_keys[start : start + step], rows, strict=True)
            file.write(b"".join(b"%b %b\n" % line for line in lines))


def read_counts(url: Url, keys: list[Key], encoding: str, unicode_errors: str) -> list[int]:
    """The count of each key from a file of `key count` lines; 0 for one that it lacks."""
    counts: dict[Key, int] = {}
    with reading(url) as file:
        for number, line in enumerate(file, 1):
            try:
                key, times = line.rsplit(None, 1)
                counts[key.decode(encoding, unicode_errors)] = int(times)
            except ValueError:
                raise UserError(f"{url}, line {number}: write a key and its count.") from None
    return [counts.get(key, 0) for key in keys]


def write_counts(url: Url, keys: Sequence[Key], counts: np.ndarray) -> None:
    with replacing(url) as file:
        file.write(
            b"".join(b"%b %d\n" % line for line in zip(_encoded(keys, url), counts, strict=True))
        )


class _CutShort(Exception):
    """A binary file ended in the middle of a row."""


def _first_line(file: BinaryIO, url: Url) -> bytes:
    line = file.readline(LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UserError(f"{url} is in UTF-16. Save it as UTF-8.")
    if line.startswith(b"\x80"):
        raise UserError(
            f"{url} is a pickle, as gensim's `save` writes, and opening one can run any code. "
            "Load it in gensim and write it out with `save_word2vec_format`."
        )
    return line


def _header(line: bytes, url: Url) -> tuple[int, int] | None:
    fields = line.split()
    if len(fields) != 2 or not all(field.isdigit() and len(field) < 100 for field in fields):
        return None
    rows, size = map(int, fields)
    if not 1 <= size <= LARGEST_SIZE:
        raise UserError(f"{url}, line 1: the size {size} is not in 1..{LARGEST_SIZE}. Correct it.")
    return rows, size


def _check_count(url: Url, promised: int | None, found: int) -> None:
    if promised not in (None, found):
        raise UserError(
            f"{url}: expected {promised} vectors, as its header says, but found {found}. "
            "Copy the file again, or correct its first line."
        )


def _text_blocks(file: BinaryIO, size: int, unread: bytes, url: Url) -> Blocks:
    line_number = 1 if unread else 2
    while block := unread + file.read(BLOCK_BYTES) + file.readline(LONGEST_LINE):
        yield text_rows.parse(block, size, url, line_number)
        unread, line_number = b"", line_number + block.count(b"\n")


def _binary_blocks(file: BinaryIO, size: int) -> Blocks:
    width, rest = size * FLOAT.itemsize, b""
    while len(rest) < LONGEST_LINE and (block := file.read(BLOCK_BYTES)):
        block, start, keys, rows = rest + block, 0, [], []
        while 0 <= (space := block.find(b" ", start)) < len(block) - width:
            keys.append(block[start:space].lstrip(b"\r\n"))  # some writers end rows, some do not
            start = space + 1 + width
            rows.append(block[space + 1 : start])
        rest = block[start:]
        yield keys, np.frombuffer(b"".join(rows), FLOAT)
    if rest.strip():
        raise _CutShort


def _decoded(raw_keys: list[bytes], url: Url, encoding: str, errors: str) -> list[Key]:
    try:
        return [key.decode(encoding, errors) for key in raw_keys]
    except UnicodeDecodeError as error:
        raise UserError(
            f"{url}: the key of vector {raw_keys.index(error.object) + 1} is not {encoding}. Save "
            "the file as UTF-8, or give `load_word2vec_format` an encoding or unicode_errors."
        ) from None


def _encoded(keys: Sequence[Key], url: Url) -> list[bytes]:
    """White space ends a key in these formats, so `new york` is written as `new_york`.

    If that is a key already, it gets as many more underscores as tell it apart.
    """
    try:
        raw_keys = [str(key).encode() for key in keys]
    except UnicodeEncodeError as error:
        raise UserError(f"{url}: the key {error.object!r} is not valid Unicode. Drop it.") from None
    taken = set(raw_keys)
    if b"" in taken:
        raise UserError(f"{url} cannot hold an empty key. Write .parquet or .npy instead.")
    if len(taken) < len(raw_keys):
        raise UserError(f"{url} cannot tell an integer key from the same digits. Write .npy.")
    for row in [row for row, key in enumerate(raw_keys) if _SPACE.search(key)]:
        spellings = (_SPACE.sub(b"_" * width, raw_keys[row]) for width in count(1))
        raw_keys[row] = next(key for key in spellings if key not in taken)
        taken.add(raw_keys[row])
    return raw_keys


def _without_repeats(keys: list[Key], vectors: np.ndarray, url: Url) -> Contents:
    if len(set(keys)) < len(keys):
        first_rows = sorted({key: row for row, key in reversed(list(enumerate(keys)))}.values())
        logger.warning("%s repeats %d keys; the first counts.", url, len(keys) - len(first_rows))
        keys, vectors = [keys[row] for row in first_rows], vectors[first_rows]
    return Contents(keys, vectors, {})

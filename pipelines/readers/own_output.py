"""Knows what w2v writes by its content, so that it is not trained on under any name or packing.

Real text must never be taken for it. So every line that is looked at has to fit, not most.
"""

import os
import posixpath
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from pipelines.readers import limits
from pipelines.readers.containers import Document
from pipelines.readers.fields import named_fields
from pipelines.readers.sniffing import PARQUET_START
from w2v_core.config import Settings
from w2v_core.errors import UserError

VECTORS, NEIGHBOURS = "word vectors", "a table of neighbours"
MODEL, PROJECTOR = "a file of a model or a run", "a file for TensorBoard's projector"
FEWEST_NUMBERS = 8  # in a row that has no header to vouch for it

_NUMBER = rb"-?\d++(?:\.\d++)?+(?:e[-+]?\d++)?+"
_HEADER = re.compile(rb"(\d{1,12}) ([1-9]\d{0,4})\r?\n")
_NEIGHBOURS = re.compile(rb"key([,\t])rank\1neighbour\1cosine\r?\n")
_SEALED = re.compile(rb'(?s)\{\n ".*,\n "format": \d+,\n "checksum": "[0-9a-f]{24}"\n\}\Z')
_VOCABULARY = re.compile(  # the keys, with no other member before the attributes
    rb'\{"keys": \[(?:"(?:[^"\\]|\\.)*+"(?!:)|[^"]++)*+"attributes": \{(?:\}\}\Z|"count": \[\d)'
)
_STARTS = {
    re.compile(start): what
    for start, what in {
        rb"\x93NUMPY[\1-\3]\0": "a NumPy array",
        rb'\{\n "files": \[\n  \{\n   "name": "vectors\.npy",\n   "size": ': MODEL,
        rb'\{\n "previous": "\d{6}",\n "words": \d+,\n "scores": ': MODEL,
        rb'\{\n "about": \{\n  "settings": \{\n   "encoding": ': MODEL,
        rb'\{"strip_html": \w+, "strip_urls": \w+, "strip_emails": ': MODEL,
        rb"<!doctype html>\n(?:<[^\n]*\n){1,8}?<title>w2v report: ": "a report",
        rb'embeddings \{\n  tensor_name: "words"\n[^}]*\}\n\Z': PROJECTOR,
    }.items()
}
_PARQUET_COLUMNS = {
    "key string, vector fixed_size_list": VECTORS,
    "key int64, vector fixed_size_list": VECTORS,
    "key string, vector fixed_size_list, count int64": VECTORS,
    "key int64, vector fixed_size_list, count int64": VECTORS,
    "key string, rank int32, neighbour string, cosine float": NEIGHBOURS,
    "key int64, rank int32, neighbour int64, cosine float": NEIGHBOURS,
    "token string, count int64": MODEL,
    "context list, target int32, negatives list": MODEL,
}


def own_output(document: Document, settings: Settings) -> str | None:
    """What `document` is, if w2v wrote it. Otherwise it is left ready to be read.

    A Parquet document must be a file of its own, and not in a container.
    """
    head = document.head
    if head.startswith(PARQUET_START):
        return _parquet(document, settings)
    if _NEIGHBOURS.match(head):
        is_ours = not _asks_for(settings, "key", "neighbour") and _is_neighbour_table(document)
        return NEIGHBOURS if is_ours else None
    if _SEALED.match(head) or _is_vocabulary(document):
        return MODEL
    if _is_projector_table(document):
        return PROJECTOR
    if _is_text_vectors(document) or _is_binary_vectors(document):
        return VECTORS
    return next((what for start, what in _STARTS.items() if start.match(head)), None)


def _asks_for(settings: Settings, *columns: str) -> bool:
    """Whether the user named these very columns, as to walk a table of neighbours as a graph."""
    named = named_fields(settings)
    return bool(named) and named.keys() <= set(columns)


def _parquet(document: Document, settings: Settings) -> str | None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with suppress(pa.ArrowException, OSError, UnicodeDecodeError):  # the reader will say why
        schema = pq.read_schema(document.stream)
        columns = ", ".join(f"{one.name} {str(one.type).partition('<')[0]}" for one in schema)
        return None if _asks_for(settings, *schema.names) else _PARQUET_COLUMNS.get(columns)
    return None


def _is_neighbour_table(document: Document) -> bool:
    cell = rb'(?:"(?:[^"]|"")*+"|[^\n]*?)'  # only a quoted key has a line feed in it
    row = re.compile(rb"%b[,\t]\d+[,\t]%b[,\t]-?\d\.\d{6}\r?\n" % (cell, cell))
    at = document.head.index(b"\n") + 1
    while found := row.match(document.head, at):
        at = found.end()
    if _is_whole(document):
        return at == len(document.head)
    ending = re.compile(rb".*[,\t]-?\d\.\d{6}\r?")
    return document.head.count(b"\n", at) < 3 and _ends_with(document, ending.fullmatch)


def _is_vocabulary(document: Document) -> bool:
    if document.name.endswith((".vocab.json", "vocabulary.json")) and not _is_whole(document):
        return document.head.startswith(b'{"keys": [')
    return bool(_VOCABULARY.match(document.head))


def _is_projector_table(document: Document) -> bool:
    name = posixpath.basename(document.name)
    if name == "metadata.tsv" and document.head.startswith(b"word\tcount\n"):
        return _all_rows(document, rb"[^\t]*\t\d+", after=1)
    fewest = 1 if name == "vectors.tsv" else FEWEST_NUMBERS
    row = rb"%b(?:\t%b){%d,}" % (_NUMBER, _NUMBER, fewest - 1)
    return _all_rows(document, row, also=_are_learnt)


def _is_text_vectors(document: Document) -> bool:
    if header := _HEADER.match(document.head):
        rows, row = int(header[1]), rb"\S++(?: %b){%b} ?" % (_NUMBER, header[2])
        return _all_rows(document, row, 1, lambda lines: len(lines) <= rows and _are_learnt(lines))
    row = rb"\S++(?: %b){%d,} ?" % (_NUMBER, FEWEST_NUMBERS)
    return _all_rows(document, row, also=_are_learnt)


def _are_learnt(lines: list[bytes]) -> bool:
    """Tells vectors from ids, prices and weighted edges: fractions of both signs, one row a key."""
    rows = [line.split() for line in lines]
    numbers = [number for row in rows for number in row[1:] or row]
    return (
        len({len(row) for row in rows}) == 1
        and sum(b"." in n or b"e" in n or n == b"0" for n in numbers) > 0.9 * len(numbers)
        and any(number.startswith(b"-") for number in numbers)
        and len({row[0] for row in rows}) > len(rows) / 2
    )


def _is_binary_vectors(document: Document) -> bool:
    if not (header := _HEADER.match(document.head)):
        return False
    row = re.compile(rb"(?s)\S++ (.{%d})\n" % (4 * int(header[2])))
    at, rows = header.end(), []
    while found := row.match(document.head, at):
        at = found.end()
        rows.append(found[1])
    if not rows or (
        _is_whole(document) and (at, len(rows)) != (len(document.head), int(header[1]))
    ):
        return False
    numbers = np.frombuffer(b"".join(rows), "<f4")  # letters, read as floats, are huge
    return at > len(document.head) / 2 and -1e4 < numbers.min() < 0 < numbers.max() < 1e4


def _all_rows(
    document: Document, row: bytes, after: int = 0, also: Callable[[list[bytes]], bool] = bool
) -> bool:
    """Whether the first block's lines, `after` its header, and the last line all fit `row`."""
    fits = re.compile(row + rb"\r?").fullmatch
    *first, _ = document.head.split(b"\n", after + 1)
    if len(first) <= after or not fits(first[after]):  # where any text leaves, at little cost
        return False
    *lines, rest = document.head.split(b"\n")[after:]
    if not (all(map(fits, lines)) and also(lines)):
        return False
    if _is_whole(document):
        return not rest or bool(fits(rest))
    return _ends_with(document, fits)


def _is_whole(document: Document) -> bool:
    return len(document.head) < limits.BLOCK_BYTES


def _ends_with(document: Document, fits: Callable[[bytes], object]) -> bool:
    """Finds text that was joined to the end of an export."""
    is_packed, stream = document.file is not document, document.stream
    if is_packed:
        tail = b"".join(deque(document.blocks(), maxlen=2))
    else:
        resume_at = stream.tell()
        stream.seek(max(stream.seek(0, os.SEEK_END) - limits.BLOCK_BYTES, 0))
        tail = stream.read()
        stream.seek(resume_at)
    if fits(tail.rstrip().rpartition(b"\n")[2]):
        return True
    if is_packed:  # and now used up
        raise UserError(f"{document.label} begins as an export, and ends as text. Split it.")
    return False

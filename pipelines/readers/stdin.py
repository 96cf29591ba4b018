"""Standard input as plain text, read as it arrives."""

import codecs
import io
import sys
from collections.abc import Iterator
from typing import cast

from pipelines.readers import limits
from pipelines.readers.containers import Document
from pipelines.readers.formats import plain
from pipelines.readers.pieces import Piece
from pipelines.readers.text import Text
from pipelines.readers.units import check_encoding
from w2v_core.config import Settings
from w2v_core.errors import UserError


class _Stdin(Document):
    """A file's format and encoding are judged from its first block. Waiting for a whole block
    would stall a pipe, so this document has an empty head, and its blocks are what has arrived."""

    def __init__(self) -> None:
        super().__init__("standard input", "", io.BytesIO())

    def blocks(self) -> Iterator[bytes]:
        stream = cast(io.BufferedReader, sys.stdin.buffer)
        return iter(lambda: stream.read1(limits.BLOCK_BYTES), b"")


def read_stdin(settings: Settings) -> Iterator[Piece]:
    """A paragraph a line, in UTF-8 unless `settings` name another encoding."""
    if settings.text_field or settings.lists != "auto":
        raise UserError("Standard input is read as plain text. To read a table, name its file.")
    check_encoding(settings)
    text = Text(_Stdin(), codecs.lookup(settings.encoding or "utf-8").name)
    yield from plain.read(text, settings)
    yield from text.notes()

"""Byte ranges of one file, which workers read independently.

A planned edge may fall inside a line. The workers on both sides move it forward by the same rule,
to the next line end or word break, so that they read each byte once without talking to each other.
"""

from collections.abc import Iterator, Sequence
from typing import IO

from pipelines.readers import limits
from pipelines.readers.lines import SENTENCE_ENDS, SPACES

LINE_ENDS = ("\n", "\r")
# Encodings in which the bytes of a mark, found at a multiple of the code unit, are that mark.
SELF_SYNCHRONISING = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# In these only the lowest ASCII bytes are safe: any other may be half of a character.
SAFE_AT_ASCII = ("ascii", "gb18030", "gbk", "gb2312", "big5", "big5hkscs", "cp950", "cp1252")


def can_cut(encoding: str) -> bool:
    return encoding in SELF_SYNCHRONISING + SAFE_AT_ASCII


def cut_marks(encoding: str, whole_lines: bool, whitespace_only: bool) -> list[bytes]:
    """What a range may end with, best first."""
    marks: tuple[str, ...] = LINE_ENDS
    if not whole_lines:
        marks += SPACES if whitespace_only else SENTENCE_ENDS + SPACES
    return [m.encode(encoding) for m in marks if m.isascii() or encoding in SELF_SYNCHRONISING]


def aligned(stream: IO[bytes], span: range, size: int, marks: Sequence[bytes]) -> tuple[int, int]:
    """Moves both edges of a span of whole blocks forward to a cut."""
    start = _next_cut(stream, span.start, span.stop, marks) if span.start else 0
    if start is None:  # an earlier range runs through all of this one
        return span.stop, span.stop
    return start, _next_cut(stream, span.stop, size, marks) or size


def read_range(stream: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    stream.seek(start)
    for at in range(start, end, limits.BLOCK_BYTES):
        yield stream.read(min(limits.BLOCK_BYTES, end - at))


def _next_cut(stream: IO[bytes], start: int, stop: int, marks: Sequence[bytes]) -> int | None:
    code_unit = len(marks[0])
    for index, block in enumerate(read_range(stream, start, stop)):
        for mark in marks:
            at = block.find(mark)
            while at > 0 and at % code_unit:
                at = block.find(mark, at + 1)
            if at >= 0:
                return start + index * limits.BLOCK_BYTES + at + len(mark)
    return None

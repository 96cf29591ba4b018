"""Plain text: a paragraph a line."""

from collections.abc import Iterator

from pipelines.readers.lines import numbered_lines, passages
from pipelines.readers.pieces import Piece, Texts
from pipelines.readers.text import Text
from w2v_core.config import Settings


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    for numbers, lines in numbered_lines(passages(text.blocks(), settings.pretokenized)):
        yield Texts(text.source("line"), numbers, lines)

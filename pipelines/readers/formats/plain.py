"""Plain text: a paragraph a line."""

from collections.abc import Iterator

from pipelines.readers.lines import numbered_lines, passages
from pipelines.readers.pieces import Piece, Texts
from pipelines.readers.scripts import Scripts
from pipelines.readers.text import Text
from w2v_core.config import Settings


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    scripts = Scripts(settings)
    stretches = scripts.out_of_lines(passages(text.blocks(), settings.pretokenized))
    for numbers, lines in numbered_lines(stretches):
        yield Texts(text.source("line"), numbers, lines)
        yield from scripts.set_aside(text.label)

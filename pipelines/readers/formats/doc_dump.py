"""`<doc>` dumps, such as Sogou's, TREC's and WikiExtractor's.

They look like XML, but leave `&` and `<` unescaped, so an XML parser would lose text.
"""

import re
from collections.abc import Iterator

from pipelines.readers.lines import numbered_lines, passages, texts_of
from pipelines.readers.markup import INLINE, METADATA
from pipelines.readers.pieces import Piece
from pipelines.readers.scripts import Scripts
from pipelines.readers.text import Text
from w2v_core.config import Settings

METADATA_FIELD = re.compile(rf"(?i)<({'|'.join(sorted(METADATA))})(?:\s[^<>]*)?>[^<]*</\1>")
ATTRIBUTE = r"""\s+[\w:.-]+=(?:"[^"]*"|'[^']*'|[^\s<>]+)"""
TAG = re.compile(rf"(?i)</?([a-z][\w:.-]*)(?:{ATTRIBUTE})*+\s*/?>|<\?[^<\n]*?\?>|<!\[CDATA\[|\]\]>")
WIKI_HEADER = re.compile(r'^<doc id="[^<]*">$')  # its title attribute may hold bare quotes


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    scripts = Scripts(settings)
    stretches = scripts.out_of_lines(METADATA_FIELD.sub(_blank, p) for p in passages(text.blocks()))
    records = (
        (number, "" if WIKI_HEADER.match(line) else TAG.sub(_separator, line).strip("\n"))
        for numbers, lines in numbered_lines(stretches)
        for number, line in zip(numbers, lines, strict=True)
    )
    for texts in texts_of(text.source("line"), records):
        yield texts
        yield from scripts.set_aside(text.label)


def _blank(field: re.Match[str]) -> str:
    return " " + "\n" * field[0].count("\n")  # so that lines keep their numbers


def _separator(tag: re.Match[str]) -> str:
    return "" if (tag[1] or "").lower() in INLINE else "\n"

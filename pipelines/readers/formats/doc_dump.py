"""`<doc>` dumps, such as Sogou's, TREC's and WikiExtractor's.

They look like XML, but leave `&` and `<` unescaped, so an XML parser would lose text.
"""

import re
from collections.abc import Iterator

from pipelines.readers.lines import numbered_lines, passages, texts_of
from pipelines.readers.markup import INLINE, METADATA
from pipelines.readers.pieces import Piece
from pipelines.readers.text import Text
from w2v_core.config import Settings

METADATA_FIELD = re.compile(rf"(?i)<({'|'.join(sorted(METADATA))})(?:\s[^<>]*)?>[^<]*</\1>")
ATTRIBUTE = r"""\s+[\w:.-]+=(?:"[^"]*"|'[^']*'|[^\s<>]+)"""
TAG = re.compile(rf"(?i)</?([a-z][\w:.-]*)(?:{ATTRIBUTE})*+\s*/?>|<\?.*?\?>|<!\[CDATA\[|\]\]>")
WIKI_HEADER = re.compile(r'^<doc id="[^<]*">$')  # its title attribute may hold bare quotes


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    records = (
        (number, _prose(line) if ">" in line or "<" in line else line)
        for numbers, lines in numbered_lines(passages(text.blocks()))
        for number, line in zip(numbers, lines, strict=True)
    )
    return texts_of(text.source("line"), records)


def _prose(line: str) -> str:
    if WIKI_HEADER.match(line):
        return ""
    return TAG.sub(_separator, METADATA_FIELD.sub("\n", line)).strip("\n")


def _separator(tag: re.Match[str]) -> str:
    return "" if (tag[1] or "").lower() in INLINE else "\n"

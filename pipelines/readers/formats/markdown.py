"""Markdown: the words of headings, paragraphs, lists, tables and links, but no code blocks."""

import re
from collections.abc import Iterable, Iterator

import cmarkgfm

from pipelines.readers import limits
from pipelines.readers.lines import passages, texts_of
from pipelines.readers.markup import parse_html
from pipelines.readers.pieces import CODE_BLOCK, Piece, SetAside
from pipelines.readers.text import Text
from w2v_core.config import Settings

FRONT_MATTER = re.compile(r"(?s)\A\s*(---|\+\+\+) *\n[\w-]+ *[:=].*?\n\1 *\n")
FENCE = re.compile(r"(?m)^[ \t]*(`{3,}(?!.*`)|~{3,}).*\n?")
# Lines stay lines, as in plain text, and raw HTML is passed on so that its words are kept.
OPTIONS = cmarkgfm.Options.CMARK_OPT_HARDBREAKS | cmarkgfm.Options.CMARK_OPT_UNSAFE
EXTENSIONS = ["table", "strikethrough", "tasklist"]


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    count = 0
    for markdown, code_blocks in _sections(passages(text.blocks())):
        for code in code_blocks:
            yield SetAside(text.label, CODE_BLOCK, code)
        html = cmarkgfm.markdown_to_html_with_extensions(markdown, OPTIONS, EXTENSIONS)
        paragraphs = [paragraph.text for paragraph in parse_html(html, text.label)]
        yield from texts_of(text.source("paragraph"), enumerate(paragraphs, count + 1))
        count += len(paragraphs)


def _sections(stretches: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Yields Markdown of bounded size, and the fenced code that was taken out of it.

    Indented blocks stay: more often than code, they are paragraphs that someone indented.
    """
    prose: list[str] = []
    code: list[str] = []
    fence = ""
    for index, passage in enumerate(stretches):
        start = 0
        if index == 0 and (front_matter := FRONT_MATTER.match(passage)):
            start = front_matter.end()
        for line in FENCE.finditer(passage, start):
            if not fence or line[1].startswith(fence):
                (code if fence else prose).append(passage[start : line.start()] + "\n")
                fence, start = "" if fence else line[1], line.end()
        (code if fence else prose).append(passage[start:])
        if sum(map(len, prose + code)) >= limits.PIECE_CHARS:
            yield "".join(prose), code
            prose, code = [], []
    yield "".join(prose), code

"""Turns the events of an HTML or XML parser into paragraphs, without building a tree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pipelines.readers import limits

INLINE = {
    "a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "del", "dfn", "em", "font", "i", "img",
    "ins", "kbd", "mark", "nobr", "q", "ruby", "s", "samp", "small", "span", "strike", "strong",
    "sub", "sup", "time", "tt", "u", "var", "wbr",
}  # fmt: skip
NEVER_PROSE = {
    "script", "style", "noscript", "template", "svg", "math", "iframe", "object", "canvas",
    "audio", "video", "map", "select", "button", "textarea", "datalist", "rt", "rp",
}  # fmt: skip
WITHIN_PARAGRAPH = INLINE | NEVER_PROSE
METADATA = {
    "id", "docid", "docno", "guid", "uuid", "url", "uri", "link", "href", "author",
    "creator", "email", "category", "date", "pubdate", "published", "updated", "modified",
    "created", "issued", "timestamp", "date_time", "language", "lang", "generator", "copyright",
    "rights", "dochdr",
}  # fmt: skip

Attributes = Mapping[str, str]


@dataclass(eq=False, slots=True)
class Element:
    tag: str
    attributes: Attributes
    parent: "Element | None"
    is_skipped: bool = False
    is_link: bool = False
    is_inline: bool = False
    is_html: bool = False  # in XML, only inside a <p> or <div> does <a> or <video> mean HTML's
    keeps_lines: bool = False


class Paragraph(NamedTuple):
    text: str
    link_chars: int
    element: Element  # the innermost block around it


class Paragraphs:
    """An lxml parser target that collects in `found` the text outside skipped elements."""

    def __init__(self, label: str, skips: Callable[[Element], bool], is_html: bool) -> None:
        self.label, self.skips = label, skips
        self.found: list[Paragraph] = []
        self.open = [Element("", {}, None, is_html=is_html)]
        self._parts: list[str] = []
        self._chars = self._link_chars = 0

    def start(self, tag: str, attributes: Attributes) -> None:
        tag = tag[max(tag.rfind("}"), tag.rfind(":")) + 1 :].lower()  # without its namespace
        parent = self.open[-1]
        element = Element(tag, attributes, parent, is_html=parent.is_html or tag in ("p", "div"))
        amid_text = parent.is_html or bool(self._parts)
        element.is_inline = amid_text and tag in WITHIN_PARAGRAPH
        element.is_link = parent.is_link or (tag == "a" and "href" in attributes)
        element.is_skipped = (
            parent.is_skipped or (amid_text and tag in NEVER_PROSE) or self.skips(element)
        )
        element.keeps_lines = tag == "pre" or not element.is_html
        if not element.is_inline:
            self._end_paragraph()
        self.open.append(element)
        if len(self.open) > limits.MAX_MARKUP_DEPTH:
            raise limits.too_deep(self.label, limits.MAX_MARKUP_DEPTH)

    def end(self, _: str) -> None:
        if not self.open[-1].is_inline:
            self._end_paragraph()
        self.open.pop()

    def data(self, text: str) -> None:
        element = self.open[-1]
        if element.is_skipped or not (self._parts or text.strip()):
            return
        self._parts.append(text)
        self._chars += len(text)
        if element.is_link:
            self._link_chars += len(text.strip())
        if self._chars > limits.MAX_RECORD_CHARS:
            raise limits.too_large(f"A paragraph of {self.label}", "Save it as plain text.")

    def close(self) -> None:
        self._end_paragraph()

    def _end_paragraph(self) -> None:
        if not self._parts:
            return
        block = next(element for element in reversed(self.open) if not element.is_inline)
        if text := "".join(self._parts).strip():
            text = text if block.keeps_lines else text.replace("\n", " ")
            self.found.append(Paragraph(text, self._link_chars, block))
        self._parts, self._chars, self._link_chars = [], 0, 0


def parse_html(
    html: str, label: str, skips: Callable[[Element], bool] = lambda _: False
) -> list[Paragraph]:
    from lxml import etree

    target = Paragraphs(label, skips, is_html=True)
    parser = etree.HTMLParser(target=target, huge_tree=True)
    parser.feed(html or " ")
    parser.close()
    return target.found

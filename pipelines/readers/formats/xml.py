"""XML: the titles and articles of RSS and Atom feeds, and the prose of any other document."""

import re
from collections.abc import Iterator

from lxml import etree

from pipelines.readers.fields import count_words, named_fields
from pipelines.readers.lines import passages, texts_of
from pipelines.readers.markup import METADATA, Element, Paragraph, Paragraphs, parse_html
from pipelines.readers.pieces import DAMAGED, Piece, SetAside
from pipelines.readers.text import Text
from w2v_core.config import Settings
from w2v_core.errors import UserError

FEEDS = {"rss", "rdf", "feed", "channel", "item", "entry"}
FEED_PROSE = {"title", "subtitle", "tagline", "description", "summary", "content", "encoded"}
FEED_START = re.compile(r"<(?:rss|feed|rdf:RDF)[\s>]")
# The document goes inside one wrapper, so that a file of many roots is read to its end.
PROLOGUE = re.compile(r"(?s)<\?xml\s[^<]*?\?>|<!DOCTYPE\s[^\[<>]*(?:\[.*?\]\s*)?>")
# Escaping these forgives the usual faults of feeds, and leaves no entity to expand or fetch.
BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d{2,7}|#x[0-9a-fA-F]{2,6});)")
BARE_LESS_THAN = re.compile(r"<(?![^\W\d]|[/!?])")
CONTROLS = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f]")
ESCAPED_HTML = re.compile(r"</[a-zA-Z]\w*>|<(?:br|p|img)\b")


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    if "<mediawiki " in text.head[:1000]:
        raise UserError(f"{text.label} holds wiki markup. Run WikiExtractor, and give its output.")
    wanted = [name.lower() for name in named_fields(settings)]
    is_feed = bool(FEED_START.search(text.head[:4000]))

    def skips(element: Element) -> bool:
        if wanted or not element.parent:
            return False
        if is_feed and element.parent.tag in FEEDS:
            return element.tag not in FEEDS and element.tag not in FEED_PROSE
        return element.tag in METADATA

    target = Paragraphs(text.label, skips, is_html=False)
    parser = etree.XMLParser(target=target, recover=True, huge_tree=True, resolve_entities=False)

    def prose() -> Iterator[str]:
        parser.feed("<w2v>")
        for passage in passages(text.blocks()):
            parser.feed(_repaired(passage))
            found, target.found = target.found, []
            for paragraph in found:
                if _is_under(paragraph.element, wanted) if wanted else _is_prose(paragraph):
                    yield _without_html(paragraph.text, text.label)

    is_empty = True
    for piece in texts_of(text.source("paragraph"), enumerate(prose(), 1)):
        is_empty = False
        yield piece
    errors = [error for error in parser.feed_error_log if error.level_name == "FATAL"]
    if unclosed := target.open[2:]:
        place = f"line {errors[0].line}: {errors[0].message}" if errors else "it ends too soon"
        raise UserError(
            f"{text.label} is truncated or damaged: <{unclosed[-1].tag}> is never closed "
            f"({place}). Repair it, or download it again."
        )
    parser.feed("</w2v>")
    if len(target.open) > 1:  # the parser is still waiting, and has read nothing since that tag
        raise UserError(
            f"{text.label} is truncated or damaged: a tag, or a quote in one, is never closed. "
            "Repair it, or download it again."
        )
    for error in errors:
        yield SetAside(f"{text.label} line {error.line}", DAMAGED, error.message)
    if is_empty and wanted:
        raise UserError(f"{text.label} has no element {settings.text_field}. Check --text-field.")


def _repaired(passage: str) -> str:
    passage = CONTROLS.sub(" ", PROLOGUE.sub("", passage))
    return BARE_LESS_THAN.sub("&lt;", BARE_AMPERSAND.sub("&amp;", passage))


def _is_under(element: Element | None, paths: list[str]) -> bool:
    tags: list[str] = []
    while element:
        tags.append(element.tag)
        element = element.parent
    lineage = ".".join(reversed(tags)) + "."
    return any(f".{path}." in lineage for path in paths)


def _is_prose(paragraph: Paragraph) -> bool:
    """Ids, dates, addresses and flags are not, whatever their element is called."""
    text = paragraph.text
    return len(text) > 200 or (text not in ("true", "false") and count_words(text) > 0)


def _without_html(text: str, label: str) -> str:
    if not ESCAPED_HTML.search(text):
        return text
    return "\n".join(paragraph.text for paragraph in parse_html(text, label))

"""Decides a document's format: by its suffix where that is telling, else by how it starts."""

import re
from enum import Enum

import xxhash

from pipelines.readers import limits
from pipelines.readers.containers import Document
from pipelines.readers.fields import has_id_columns, named_fields
from pipelines.readers.ranges import can_cut
from pipelines.readers.text import Text, encoding_of
from w2v_core.config import Settings


class Format(Enum):
    """The value names the module, under `formats`, whose `read` reads it."""

    PLAIN = "plain"
    MARKDOWN = "markdown"
    JSON_LINES = "json_lines"
    JSON = "json"
    CSV = "csv"
    PARQUET = "parquet"
    HTML = "html"
    XML = "xml"
    DOC_DUMP = "doc_dump"


TABLES = {Format.JSON_LINES, Format.JSON, Format.CSV, Format.PARQUET}
LINE_FORMATS = {Format.PLAIN, Format.JSON_LINES, Format.DOC_DUMP}
BY_SUFFIX = {
    f".{suffix}": kind
    for kind, suffixes in {
        Format.MARKDOWN: "md markdown mdown mkd",
        Format.JSON_LINES: "jsonl ndjson jl",
        Format.JSON: "json",
        Format.CSV: "csv tsv tab psv",
        Format.PARQUET: "parquet pq",
        Format.HTML: "html htm xhtml shtml",
        Format.XML: "xml rss atom rdf",
    }.items()
    for suffix in suffixes.split()
}
PAGE_ASSETS = {".css", ".js", ".mjs", ".svg", ".ps", ".eps", ".rtf"}  # characters, but no prose

PARQUET_START = b"PAR1\x15"
PROLOGUE = r"(?is)\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*)*+"
HTML_START = re.compile(PROLOGUE + r"<(?:!doctype\s+html|html[\s>]|head[\s>])")
DUMP_START = re.compile(PROLOGUE + r"(?:<doc(?:s|list)>\s*)?<doc[\s>].*?</doc>")
LONG_DUMP_START = re.compile(r'\s*<doc id="')
XML_START = re.compile(r"\s*<\?xml\s|" + PROLOGUE.removeprefix("(?is)") + r"<(?:rss|feed)\s", re.S)
ONE_RECORD = re.compile(r'\s*\{ *"')  # not laid out over several lines, nor in an array
JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{"])')


def open_text(document: Document, settings: Settings) -> tuple[Format | None, Text]:
    """The format, or None for a document that holds no text, and the text to read it from."""
    by_suffix = BY_SUFFIX.get(document.suffix)
    if document.head.startswith(PARQUET_START) or (by_suffix is Format.PARQUET and document.head):
        return Format.PARQUET, Text(document, "ascii")
    encoding = None if document.suffix in PAGE_ASSETS else encoding_of(document, settings)
    text = Text(document, encoding or "ascii", is_guess=not settings.encoding)
    if encoding is None:
        return None, text
    if not text.head.strip() and len(document.head) < limits.BLOCK_BYTES:
        return Format.PLAIN, text  # an empty file, whatever its name
    return _sniff(text, by_suffix, settings), text


def can_split(kind: Format | None, text: Text) -> bool:
    """Whether a reader can start at any line of what `open_text` found."""
    return kind in LINE_FORMATS and can_cut(text.encoding)


def sniffing_key(settings: Settings) -> str:
    """A short hash of the settings that a file's format and encoding are found or checked with."""
    used = (settings.encoding, settings.pretokenized, settings.lists, named_fields(settings))
    return xxhash.xxh32_hexdigest(ascii(used).encode())


def _sniff(text: Text, by_suffix: Format | None, settings: Settings) -> Format:
    head = text.head
    if by_suffix is None and settings.pretokenized and not settings.text_field:
        return Format.PLAIN
    if by_suffix in (None, Format.XML):
        is_dump = DUMP_START.match(head) or LONG_DUMP_START.match(head)
        if is_dump and not (settings.text_field and by_suffix):
            return Format.DOC_DUMP
        if HTML_START.match(head):
            return Format.HTML
        if XML_START.match(head):
            return Format.XML
    if by_suffix in (Format.JSON, Format.JSON_LINES) or (not by_suffix and JSON_START.match(head)):
        from pipelines.readers.formats import json, json_lines

        if json_lines.matches(head) or (by_suffix is Format.JSON_LINES and ONE_RECORD.match(head)):
            return Format.JSON_LINES
        if json.matches(head):
            return Format.JSON
    if by_suffix:
        return by_suffix
    from pipelines.readers.formats import csv

    is_table = has_id_columns(settings) or csv.matches(head, named_fields(settings))
    return Format.CSV if is_table else Format.PLAIN

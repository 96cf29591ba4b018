"""Reads a work unit: unpacks each file, finds its format, and hands it to that format's module."""

from collections.abc import Iterator
from importlib import import_module

from pipelines.readers import ranges
from pipelines.readers.containers import Document, unpack
from pipelines.readers.fields import has_id_columns
from pipelines.readers.limits import within_damage_limit
from pipelines.readers.own_output import own_output
from pipelines.readers.pieces import NOT_TEXT, OWN_OUTPUT, Note, Piece, SetAside
from pipelines.readers.sniffing import (
    BY_SUFFIX,
    PARQUET_START,
    TABLES,
    Format,
    can_split,
    open_text,
)
from pipelines.readers.units import Part, Unit
from w2v_core.config import Settings
from w2v_core.store.drafts import DRAFT_SUFFIX


def read_unit(unit: Unit, settings: Settings) -> Iterator[Piece]:
    """Streams the unit's content in order, in bounded memory."""
    for part in unit.parts:
        url = part.file.url
        if part.file.skip:
            yield SetAside(url, part.file.skip, "")
            continue
        if DRAFT_SUFFIX.search(part.file.name):
            yield SetAside(url, OWN_OUTPUT, "an unfinished file")
            continue
        with part.file.open() as stream:
            for found in unpack(Document(url, part.file.name, stream)):
                yield from _read(found, part, settings) if isinstance(found, Document) else [found]


def _read(document: Document, part: Part, settings: Settings) -> Iterator[Piece]:
    if document.file is not document and document.head.startswith(PARQUET_START):
        with document.seekable() as copy:  # so that its schema and its rows can both be read
            copy.seek(0)
            yield from _read(Document(document.label, document.name, copy), part, settings)
        return
    if what := own_output(document, settings):
        if not part.span or part.span.start == 0:  # once, however many ranges the file has
            yield SetAside(document.label, OWN_OUTPUT, what)
        return
    kind, text = open_text(document, settings)
    if part.span and kind is not Format.PARQUET and not can_split(kind, text):
        # An earlier run planned these ranges, and took the file for another format or encoding.
        if part.span.start:
            return
        part = Part(part.file)  # so the first range reads it all
    if kind is None:
        yield SetAside(document.label, NOT_TEXT, "")
        if document.suffix in (".txt", *BY_SUFFIX):  # no name, so that a folder makes one note
            yield Note(
                f"Some {document.suffix} input does not look like text, and was left out. If it "
                "is UTF-16 without a byte order mark, give --encoding utf-16-le or utf-16-be."
            )
        return
    if kind not in TABLES and has_id_columns(settings):
        if text.head.strip():
            yield SetAside(document.label, "not a table", "")
        return
    module = import_module(f"pipelines.readers.formats.{kind.value}")
    if kind is Format.PARQUET:
        yield from within_damage_limit(document.label, module.read(document, settings, part.span))
        return
    if part.span:
        marks = ranges.cut_marks(text.encoding, kind is not Format.PLAIN, settings.pretokenized)
        resume_at = document.stream.tell()
        text.narrow(*ranges.aligned(document.stream, part.span, part.file.size, marks))
        document.stream.seek(resume_at)  # where a longer preview carries on
    if settings.text_field and kind not in {*TABLES, Format.XML} and text.head.strip():
        yield Note(f"{text.label} has no field {settings.text_field}, so all its text is used.")
    yield from within_damage_limit(text.label, module.read(text, settings))
    yield from text.notes()

"""Tells from a file's start whether settings that were given for other files would misread it."""

import codecs
import re
from contextlib import closing
from dataclasses import replace
from itertools import islice

from pipelines.readers.containers import Document, documents
from pipelines.readers.fields import HAN
from pipelines.readers.listing import SourceFile
from pipelines.readers.pieces import Texts
from pipelines.readers.reading import read_unit
from pipelines.readers.units import Part, Unit
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.text.decoding import contradicts

MEMBERS_TRIED = 16  # of an archive
LINES_TRIED = 500
# No word has a sentence's punctuation inside it, and few names are this long.
CLAUSES = re.compile(rf"{HAN.pattern}(?:[，。！？；、：,!?;:]{HAN.pattern}|{HAN.pattern}{{9}})")
LONE_CHARACTERS = 3  # a token this long that is alone on its line is a sentence


def misfits(file: SourceFile, settings: Settings) -> list[str]:
    """Those of the settings that each file has of its own which are not for this one."""
    found = []
    if settings.encoding and _has_other_encoding(file, settings.encoding):
        found.append("encoding")
        settings = replace(settings, encoding="")
    if settings.lists == "tokens" and _has_sentences(file, settings):
        found.append("lists")
    if not (settings.text_field or settings.pretokenized):
        return found
    lines = _first_lines(file, settings)
    if lines is None and settings.text_field:
        lines = _first_lines(file, replace(settings, text_field=""))
        found += ["text_field"] if lines is not None else []
    if settings.pretokenized and _is_unsegmented(lines or []):
        found.append("pretokenized")
    return found


def _has_other_encoding(file: SourceFile, encoding: str) -> bool:
    def first_evidence(document: Document) -> bytes:
        if codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
            return document.head
        return next((block for block in document.blocks() if not block.isascii()), b"")

    with closing(documents(file)) as members:
        blocks = filter(None, map(first_evidence, islice(members, MEMBERS_TRIED)))
        return any(contradicts(block, encoding) for block in blocks)


def _has_sentences(file: SourceFile, settings: Settings) -> bool:
    """Only their closing marks count, since --lists was given where other signs mislead."""
    items = _first_lines(file, replace(settings, lists="text")) or []
    return (
        sum(len(item) > 1 and item.endswith(tuple("。！？.!?")) for item in items) > len(items) / 2
    )


def _first_lines(file: SourceFile, settings: Settings) -> list[str] | None:
    """None if the file cannot be read with these settings."""
    pieces = read_unit(Unit((Part(file),)), settings)
    texts = (piece.texts if isinstance(piece, Texts) else [""] for piece in pieces)
    try:
        return list(islice((line for lines in texts for line in lines), LINES_TRIED))
    except UserError:
        return None


def _is_unsegmented(lines: list[str]) -> bool:
    """Whether most of the Chinese is in tokens that cannot be words."""
    in_words = in_sentences = 0
    for tokens in map(str.split, lines):
        for token in tokens:
            characters = len(HAN.findall(token))
            if CLAUSES.search(token) or (len(tokens) == 1 and characters >= LONE_CHARACTERS):
                in_sentences += characters
            else:
                in_words += characters or len(token)
    return in_sentences > in_words

"""Tells from a file's start whether settings that were given for other files would misread it."""

import codecs
import re
from contextlib import closing
from dataclasses import replace
from itertools import islice

from pipelines.readers.containers import Document
from pipelines.readers.fields import HAN
from pipelines.readers.listing import SourceFile
from pipelines.readers.pieces import Texts
from pipelines.readers.reading import read_unit
from pipelines.readers.units import Part, Unit, documents
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.text.decoding import contradicts

MEMBERS_TRIED = 16  # of an archive
LINES_TRIED = 500
# No word has a sentence's punctuation inside it, or is this long.
CLAUSES = re.compile(rf"{HAN.pattern}(?:[，。！？；、,!?;]{HAN.pattern}|{HAN.pattern}{{15}})")
LONE_CHARACTERS = 5  # a token this long that is alone on its line is a sentence


def misfits(file: SourceFile, settings: Settings) -> list[str]:
    """Those of the encoding, the text field and `pretokenized` that are not for this file."""
    found = []
    if settings.encoding and _has_other_encoding(file, settings.encoding):
        found.append("encoding")
        settings = replace(settings, encoding="")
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
    def is_telling(document: Document) -> bool:
        return not document.head.isascii() or codecs.lookup(encoding).name.startswith("utf")

    with closing(documents(file)) as members:
        heads = (one.head for one in islice(members, MEMBERS_TRIED) if is_telling(one))
        return any(contradicts(head, encoding) for head in heads)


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

"""Reads files through the readers' public interface."""

from pipelines.readers import Note, SetAside, Texts, list_files, plan_units, read_unit
from w2v_core.config import Settings

PROSE = [
    "The quick brown fox jumps over the lazy dog, twice.",
    "今天天气很好，我们一起去公园散步。",
    'She said "less is more" & left; 3 < 4, after all.',
    "机器学习改变了很多行业的工作方式。",
    "Word vectors place similar words near each other.",
]
TEXT = "".join(line + "\n" for line in PROSE)


def save(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def units_of(source, **chosen):
    return plan_units(list_files([str(source)], "/no/output"), Settings.of(chosen))


def pieces(source, kind=object, **chosen):
    settings = Settings.of(chosen)
    every = (piece for unit in units_of(source, **chosen) for piece in read_unit(unit, settings))
    return [piece for piece in every if isinstance(piece, kind)]


def paragraphs(source, **chosen):
    found = pieces(source, Texts, **chosen)
    return [text.strip() for piece in found for text in piece.texts if text.strip()]


def set_aside(source, **chosen):
    return [(piece.place, piece.reason) for piece in pieces(source, SetAside, **chosen)]


def notes(source, **chosen):
    return " ".join(note.message for note in pieces(source, Note, **chosen))

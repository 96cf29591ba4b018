"""Raw files to paragraphs and sequences: list the files, plan work units, read each unit.

Nothing here imports Beam or torch, and a format's library loads only when that format is met.
"""

from pipelines.readers.listing import SourceFile, list_files
from pipelines.readers.pieces import Note, Rows, Sequences, SetAside, Texts
from pipelines.readers.reading import read_unit
from pipelines.readers.units import Unit, plan_units

__all__ = [
    "Note",
    "Rows",
    "Sequences",
    "SetAside",
    "SourceFile",
    "Texts",
    "Unit",
    "list_files",
    "plan_units",
    "read_unit",
]

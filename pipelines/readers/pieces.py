"""What readers yield."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

# Why something was set aside.
DAMAGED = "damaged record"
NOT_TEXT = "not text"
HIDDEN = "hidden file"
OWN_OUTPUT = "w2v output"
TITLE_ROW = "above the table"
TOTAL_ROW = "total row"
MISSING_VALUE = "missing value"
OUTSIDE_MAIN_TEXT = "outside the main text"
CODE_BLOCK = "code block"

_PLACE_IN_FILE = re.compile(r"(?: from byte \d+,)? (?:line|row|record|paragraph)(?: \d+)?$")


def file_of(place: str) -> str:
    """The file or archive member of a `Texts.source` or a `SetAside.place`."""
    return _PLACE_IN_FILE.sub("", place)


@dataclass(frozen=True)
class Texts:
    """Paragraphs without line breaks. `f"{source} {number}"` says where each one is."""

    source: str
    numbers: Sequence[int]
    texts: list[str]


@dataclass(frozen=True)
class Sequences:
    """Sequences of opaque tokens, which are never cleaned or segmented."""

    source: str
    tokens: "pa.ListArray"


@dataclass(frozen=True)
class Rows:
    """Rows of an event log or an edge list, without nulls.

    The columns are `user`, `item` and `time` (int64 nanoseconds), or `source` and `target`.
    """

    source: str
    table: "pa.Table"


@dataclass(frozen=True)
class SetAside:
    """A record or a file that could not be read."""

    place: str
    reason: str
    text: str


@dataclass(frozen=True)
class Note:
    """Something to tell the user, such as which column was taken for the text."""

    message: str


Piece = Texts | Sequences | Rows | SetAside | Note

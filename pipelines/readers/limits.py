"""Sizes of work, and the limits past which input is refused. docs/inputs.md states the limits."""

from collections.abc import Iterable, Iterator

from pipelines.readers.pieces import DAMAGED, Piece, Rows, Sequences, SetAside, Texts
from w2v_core.errors import UserError

MB = 2**20

UNIT_BYTES = 4 * MB  # about a second of work: enough to hide a task's overhead
UNITS_GROW_PAST = 16 * 1024 * MB  # of text; `units.unit_bytes` has the rule
BLOCK_BYTES = MB // 4  # read and decoded at a time; the first block decides format and encoding
PIECE_CHARS = MB  # at most 4 MB of UTF-8

MAX_RECORD_CHARS = 64 * MB  # War and Peace has 3M
MAX_JSON_DEPTH = 200
MAX_MARKUP_DEPTH = 10_000  # old pages leave a tag open on every line
MAX_CONTAINER_DEPTH = 6  # a .gz in a .tar.gz in a .zip is 4
MAX_RATIO = 500  # prose shrinks 3 to 5 times, and logs up to 100
RATIO_FREE_BYTES = 64 * MB  # so much may be unpacked whatever the ratio

MAX_DAMAGED_SHARE = 0.05
ALWAYS_TOLERATED = 3  # so that one bad line does not fail a file of ten
CHECK_DAMAGE_EVERY = 10_000  # damaged records, so that a hopeless file fails before its end


def too_large(place: str, remedy: str) -> UserError:
    return UserError(f"{place} is over the limit of {MAX_RECORD_CHARS:,} characters. {remedy}")


def too_deep(place: str, limit: int) -> UserError:
    return UserError(f"{place} is nested more than {limit:,} levels deep. Flatten or remove it.")


def within_damage_limit(label: str, pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Passes pieces on, and fails if more than a small share of their records are damaged."""
    intact = damaged = 0
    first: SetAside | None = None

    def check() -> None:
        tolerated = max(ALWAYS_TOLERATED, MAX_DAMAGED_SHARE * (intact + damaged)) if intact else 0
        if first and damaged > tolerated:
            raise UserError(
                f"{label} has {damaged:,} damaged records in {intact + damaged:,}, over the limit "
                f"of {MAX_DAMAGED_SHARE:.0%}. The first is {first.place}: {first.text[:120]!r}. "
                "Repair the file, or leave it out."
            )

    for piece in pieces:
        if isinstance(piece, SetAside) and piece.reason == DAMAGED:
            damaged, first = damaged + 1, first or piece
            if damaged % CHECK_DAMAGE_EVERY == 0:
                check()
        elif isinstance(piece, Texts):
            intact += len(set(piece.numbers))  # the paragraphs of a record share its number
        elif isinstance(piece, Sequences):
            intact += len(piece.tokens)
        elif isinstance(piece, Rows):
            intact += len(piece.table)
        yield piece
    check()

"""Delimited text, such as CSV: finding its delimiter, and cutting its lines into cells.

`csv.Sniffer` is no help here: commas in prose mislead it, and so do title rows.
"""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

DELIMITERS = "\t;|,"  # from the rarest in prose to the commonest

Row = tuple[int, list[str]]  # its first line's number, and its cells


class Dialect(NamedTuple):
    delimiter: str
    escape: str | None = None  # MySQL and Spark write \" for a quote


def sniff_dialect(
    lines: Sequence[str], rate: Callable[[Dialect], Any], delimiters: str = DELIMITERS
) -> Dialect | None:
    """The dialect that `lines` are most likely in, or None if none suits them.

    Args:
        lines: The first lines of a file.
        rate: How well the lines read in a dialect: higher is better, and a false value is unfit.
        delimiters: Those to try. Of two that are rated alike, the earlier wins.
    """
    escapes = [None, "\\"] if any('\\"' in line for line in lines) else [None]
    present = [mark for mark in delimiters if any(mark in line for line in lines)]
    dialects = [Dialect(delimiter, escape) for delimiter in present for escape in escapes]
    ratings = {dialect: rating for dialect in dialects if (rating := rate(dialect))}
    return max(ratings, key=ratings.__getitem__, default=None)


def parse_rows(
    lines: Iterable[str], dialect: Dialect, too_long: Callable[[int], Exception] | None = None
) -> Iterator[Row]:
    """Yields the rows that are not empty. A stray quote does not swallow the rows after it.

    Args:
        lines: Without their line endings.
        dialect: How they are delimited.
        too_long: Makes the error for a cell over `csv.field_size_limit()`, from its line's number.
            Without it, that line is cut at every delimiter, like one with a stray quote.
    """
    numbered = enumerate(lines, 1)
    to_reread: deque[tuple[int, str]] = deque()
    in_row: list[tuple[int, str]] = []

    def next_lines() -> Iterator[str]:
        while line := to_reread.popleft() if to_reread else next(numbered, None):
            in_row.append(line)
            yield line[1] + "\n"

    while True:
        reader = csv.reader(
            next_lines(), delimiter=dialect.delimiter, escapechar=dialect.escape,
            skipinitialspace=True, strict=True,
        )  # fmt: skip
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield in_row[0][0], cells
                in_row.clear()
            return
        except csv.Error as error:
            number, line = in_row[0]
            if too_long and "field limit" in str(error):
                raise too_long(number) from None
            yield number, line.split(dialect.delimiter)  # so the quote was just a character
            to_reread.extendleft(reversed(in_row[1:]))
            in_row.clear()

"""Finds a table's layout in a delimited file: its dialect, its header and where its rows start."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from pipelines.readers import limits
from pipelines.readers.fields import NULLS, TEXT_NAMES, count_words, plain_name
from pipelines.readers.records import SAMPLE_RECORDS
from w2v_core.text.delimited import DELIMITERS, Dialect, Row, parse_rows, sniff_dialect

NO_DELIMITER = "\0"  # decoding leaves none, so commas in a lone column need no quotes
HEADER_NAMES = TEXT_NAMES | {
    "id", "label", "title", "url", "date", "source", "target", "src", "dst", "from", "to",
}  # fmt: skip
NUMBER_OR_DATE = re.compile(r"[-+$¥€]?\d[\d\s.,:/TZ+%-]*")
TOTAL = re.compile(r"(?i)(?:(?:grand |sub)?totals?|sum|[合总總小][计計]|汇总)\s*[:：]?")
AMOUNT = re.compile(r"[-+]?[$¥€£]?\d[\d\s.,]*%?")
MAX_TITLE_ROWS = 12
LEAST_REGULARITY = 0.6

csv.field_size_limit(limits.MAX_RECORD_CHARS)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header: list[str] | None
    names: list[str]  # from the header, or else positions
    rows: list[Row]  # the first few below the header
    regularity: float  # the share of those that have a cell for each name
    is_named: bool  # the header holds a name that we know or were given

    @property
    def first_line(self) -> int:
        return self.rows[0][0]

    def sample(self) -> dict[str, list[str]]:
        rows = [row for _, row in self.rows[:SAMPLE_RECORDS]]
        return {name: _column(rows, index) for index, name in enumerate(self.names)}


def find_layout(lines: list[str], named: Collection[str], may_use_spaces: bool = False) -> Layout:
    """Reads the first lines in each dialect, and takes the one that gives the best table."""
    wanted = {plain_name(name) for name in named if not name.isdecimal()}
    layout_in = cache(lambda dialect: _layout(lines, dialect, wanted))

    def rate(dialect: Dialect) -> tuple[bool, float] | None:
        layout = layout_in(dialect)
        return (layout.is_named, layout.regularity) if len(layout.names) > 1 else None

    dialect = sniff_dialect(lines, rate, DELIMITERS + " " * may_use_spaces)
    best = layout_in(dialect) if dialect else None
    if best and best.is_named:
        return best
    single = layout_in(Dialect(NO_DELIMITER))
    if best and best.regularity >= LEAST_REGULARITY and not single.is_named:
        return best
    return single


def read_rows(lines: Iterable[str], dialect: Dialect, source: str = "line") -> Iterator[Row]:
    """Like `parse_rows`, but a cell over the size limit is refused."""
    return parse_rows(
        lines, dialect, lambda number: limits.too_large(f"{source} {number}", "Check its quotes.")
    )


def is_total(cells: list[str]) -> bool:
    """Whether a row is a spreadsheet's sum: a label such as `Total`, and otherwise only numbers."""
    filled = [cell for cell in map(str.strip, cells) if cell not in NULLS]
    return (
        len(filled) > 1
        and bool(TOTAL.fullmatch(filled[0]))
        and all(map(AMOUNT.fullmatch, filled[1:]))
    )


def _layout(lines: list[str], dialect: Dialect, wanted: set[str]) -> Layout:
    rows = list(read_rows(lines, dialect))
    widths = Counter(len(cells) for _, cells in reversed(rows) if not cells[0].startswith("#"))
    width = max(widths, key=widths.__getitem__, default=1)
    at, is_named = _find_header(rows, width, wanted)
    if at is None:
        header, names = None, [str(position + 1) for position in range(width)]
        is_title = [len(cells) < width or _is_comment(cells) for _, cells in rows]
        body = rows[is_title.index(False) :] if False in is_title else rows
    else:
        header, body = rows[at][1], rows[at + 1 :]
        cells = [cell.strip("# \t") for cell in header]
        if dialect.delimiter == " " and not cells[0]:  # as in `# source target`
            del cells[0]
        cells += [""] * (width - len(cells) if not is_named else 0)
        names = [c if c and c not in cells[:i] else str(i + 1) for i, c in enumerate(cells)]
    fitting = sum(len(names) in (len(cells), _filled(cells)) for _, cells in body)
    return Layout(dialect, header, names, body, fitting / max(len(body), 1), is_named)


def _find_header(rows: list[Row], width: int, wanted: set[str]) -> tuple[int | None, bool]:
    """The header's index, and whether it was known by its names and not just by its looks."""
    top = [cells for _, cells in rows[:MAX_TITLE_ROWS]]
    for at, cells in enumerate(top):
        names = {plain_name(cell) for cell in cells}
        if wanted and wanted <= names and (width > 1 or at < 3):
            return at, True
    found = None
    for at, cells in enumerate(top[: 3 if width == 1 else None]):
        below = [row for _, row in rows[at + 1 :]]
        filled = sum(cell.strip() not in NULLS for cell in cells)
        if len(cells) >= width and _could_be_names(cells, below):
            if filled >= min(width - 1, 2) and HEADER_NAMES.intersection(map(plain_name, cells)):
                return at, True
            if found is not None:  # the row above only groups the columns, if this names them all
                return (
                    at if filled == width and _differs_from_data(cells, below) else found
                ), False
            # One cell alone is a title, unless it is the only column, or pandas' index is unnamed.
            names_all = filled > 1 or (at == 0 and width <= 2 and _is_identifier(cells[-1]))
            if names_all and _differs_from_data(cells, below):
                found = at
                continue
        is_title = filled == 1 or len(cells) < width or _filled(cells) < width - 1
        if found is not None or not (is_title or _is_comment(cells)):
            break
    return found, False


def _could_be_names(cells: list[str], below: list[list[str]]) -> bool:
    return not any(
        count_words(cell) > 6
        or NUMBER_OR_DATE.fullmatch(cell)
        or re.search(r"[。，！.!]$|://", cell)
        or (cell and cell in _column([row for row in below if row != cells], index))
        for index, cell in enumerate(cell.strip() for cell in cells)
    )


def _differs_from_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a column is all numbers, or all far longer, below this row."""
    below = [row for row in below[1:] or below if row != cells]  # a header may have two rows
    for index, cell in enumerate(cells):
        values = [value for value in _column(below, index) if value not in NULLS]
        numbers = sum(bool(NUMBER_OR_DATE.fullmatch(value)) for value in values)
        longer = sum(len(value) > 2 * len(cell) for value in values)
        if cell.strip() not in NULLS and max(numbers, longer) > 0.9 * len(values):
            return True
    return False


def _is_identifier(cell: str) -> bool:
    return cell.isascii() and cell.strip().isidentifier()


def _is_comment(cells: list[str]) -> bool:
    return cells[0] == "#" or cells[0].startswith(("# ", "sep="))


def _filled(cells: list[str]) -> int:
    """The number of cells, not counting the empty ones that a spreadsheet pads a row with."""
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def _column(rows: list[list[str]], index: int) -> list[str]:
    return [row[index].strip() for row in rows if index < len(row)]

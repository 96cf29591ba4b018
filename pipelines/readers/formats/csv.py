"""CSV and its relatives, however they were saved."""

from collections.abc import Collection, Iterator
from itertools import chain, islice

from pipelines.readers import limits
from pipelines.readers.fields import TEXT_NAMES, named_fields, plain_name
from pipelines.readers.formats.csv_layout import Layout, find_layout, is_total, read_rows
from pipelines.readers.lines import whole_lines
from pipelines.readers.pieces import DAMAGED, TITLE_ROW, TOTAL_ROW, Piece, SetAside
from pipelines.readers.records import Selection
from pipelines.readers.text import Text
from w2v_core.config import Settings
from w2v_core.text.delimited import DELIMITERS

SAMPLE_LINES = 1000
BATCH_ROWS = 65_536


def matches(head: str, named: Collection[str]) -> bool:
    """Whether a file without a table's suffix is one: its header must name the text column."""
    names = {*map(plain_name, named)} or TEXT_NAMES
    first = head[:2000].lstrip().partition("\n")[0]
    splits = (first.split(delimiter) for delimiter in DELIMITERS if delimiter in first)
    cells = [plain_name(cell.strip(' "')) for split in splits for cell in split]
    by_position = any(name.isdecimal() for name in named)
    if names.isdisjoint(cells) and not by_position:
        return False
    layout = find_layout(head.split("\n", SAMPLE_LINES)[:SAMPLE_LINES], named)
    is_regular = len(layout.names) > 1 and layout.regularity >= 0.9 and layout.rows
    return bool(is_regular and (by_position or layout.header))


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    source = text.source("line")
    first_blocks = islice(whole_lines(text.preview(), source), 4)
    first_lines = list(islice(chain.from_iterable(first_blocks), SAMPLE_LINES))
    layout = find_layout(first_lines, named_fields(settings), bool(settings.source_field))
    if not layout.rows:
        return
    selection = Selection(layout.sample(), text.label, settings)
    yield from selection.notes
    indexes = [layout.names.index(field) for field in selection.fields]
    lines = chain.from_iterable(whole_lines(text.blocks(), source))
    rows = read_rows(lines, layout.dialect, source)
    for numbers, kept, set_aside in _batches(rows, layout, max(indexes) + 1, source):
        columns = [[row[index] for row in kept] for index in indexes]
        yield from selection.pieces(source, numbers, columns)
        yield from set_aside


def _batches(
    rows: Iterator[tuple[int, list[str]]], layout: Layout, needed: int, source: str
) -> Iterator[tuple[list[int], list[list[str]], list[SetAside]]]:
    """Sorts rows into those that fit the table and those that do not."""
    numbers: list[int] = []
    kept: list[list[str]] = []
    set_aside: list[SetAside] = []
    width, join, size = len(layout.names), layout.dialect.delimiter.join, 0
    for number, row in rows:
        if row == layout.header:  # it recurs where files were joined
            continue
        if size >= limits.PIECE_CHARS or len(kept) + len(set_aside) >= BATCH_ROWS:
            yield numbers, kept, set_aside
            numbers, kept, set_aside, size = [], [], [], 0
        if number < layout.first_line:
            set_aside.append(SetAside(f"{source} {number}", TITLE_ROW, join(row)))
        elif len(row) >= needed and not "".join(row[width:]).strip():
            numbers.append(number)
            kept.append(row)
        else:
            set_aside.append(SetAside(f"{source} {number}", DAMAGED, join(row)[:1000]))
        size += sum(map(len, row))
    if kept and is_total(kept[-1]):  # anywhere else, Total is as good an id as any
        set_aside.append(SetAside(f"{source} {numbers.pop()}", TOTAL_ROW, join(kept.pop())))
    yield numbers, kept, set_aside

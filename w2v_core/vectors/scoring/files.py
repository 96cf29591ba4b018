"""Reads benchmark files, as editors and spreadsheets save them.

Fields may be separated by tabs, semicolons, commas or spaces, and may be quoted. A line that does
not fit is an error, since skipping it would quietly change the score.
"""

import io
import logging
import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Container
from itertools import groupby
from typing import NamedTuple

from w2v_core.errors import UserError
from w2v_core.text.decoding import read_text
from w2v_core.text.delimited import Dialect, parse_rows, sniff_dialect
from w2v_core.vectors.formats.streams import reading

logger = logging.getLogger(__name__)

Question = tuple[str, ...]  # a is to b as c is to d
DELIMITERS = "\t;,"  # not the bar: labelled texts are often headlines such as `Title | Site`
SAMPLE_LINES = 200
SEQUENCE_FORMAT = (
    "Separate items with spaces, a sequence a line. For an event log, run w2v prepare on "
    "it, and save what w2v inspect DIR sentences prints."
)


class Line(NamedTuple):
    url: str
    number: int
    text: str

    def mistake(self, expected: str) -> UserError:
        found = self.text.strip()[:60]
        return UserError(f"{self.url}, line {self.number}: {found!r} should be {expected}.")


class Pair(NamedTuple):
    first: str
    second: str
    rating: float


def read_analogies(url: str) -> list[tuple[str, list[Question]]]:
    """Sections, each opened by `: name`, of four words a line. A file may have no headings."""
    lines = _lines(url, comments=True)
    dialect = _dialect(lines, lambda fields: len(fields) == 4)
    sections: list[tuple[str, list[Question]]] = []
    for line in lines:
        fields = _fields(line, dialect)
        if fields[0].startswith(":") and (fields[0] == ":" or len(fields) != 4):
            if sections and not sections[0][0]:
                raise lines[0].mistake("a heading, `: name`, since the file has sections")
            sections.append((" ".join(fields).lstrip(": ") or "unnamed", []))
        elif len(fields) == 4 and all(fields):
            sections = sections or [("", [])]
            sections[-1][1].append(tuple(fields))
        else:
            raise line.mistake("four words, or a heading such as `: capitals`")
    return [(name or "all", questions) for name, questions in sections]


def read_pairs(url: str, delimiter: str | None = None, encoding: str | None = None) -> list[Pair]:
    """Two words and a rating a line."""
    lines = _lines(url, comments=True, encoding=encoding)
    dialect = Dialect(delimiter) if delimiter else _dialect(lines, lambda fields: len(fields) == 3)
    pairs = []
    for line in lines:
        *words, last = _fields(line, dialect)
        if len(words) == 2 and all(words) and math.isfinite(rating := _number(last)):
            pairs.append(Pair(words[0], words[1], rating))
        elif line is lines[0] and math.isnan(_number(last)) and len(lines) > 1:
            logger.warning("%s: line %d is taken as a header.", url, line.number)
        else:
            raise line.mistake("two words and a number")
    return pairs


def read_groups(url: str) -> list[list[str]]:
    """Related words, a group a line. Between tabs, semicolons or commas, a word may hold spaces."""
    lines = _lines(url, comments=True)
    dialect = _dialect(lines, lambda fields: len(fields) >= 2)
    groups = [list(filter(None, _fields(line, dialect))) for line in lines]
    groups = [group[0].split() if len(group) == 1 else group for group in groups]
    if not any(len(group) > 1 for group in groups):
        raise lines[0].mistake("two or more related words, as should the other lines")
    return groups


def read_labelled(url: str) -> tuple[list[str], list[str]]:
    """A text and then its class a line. Returns the texts and the classes."""
    lines = _lines(url)
    dialect = _dialect(lines, lambda fields: len(fields) >= 2)
    rows = [_fields(line, dialect) for line in lines]
    sizes = Counter(fields[-1] for fields in rows)
    if sizes[rows[0][-1]] == 1:
        logger.warning("%s: line %d is taken as a header.", url, lines[0].number)
        lines, rows = lines[1:], rows[1:]
    for line, fields in zip(lines, rows, strict=True):
        if len(fields) < 2 or sizes[fields[-1]] < 2:
            raise line.mistake("a text, a tab, and a class that other lines have too")
    classes = [fields[-1] for fields in rows]
    if len(set(classes)) < 2:
        raise UserError(f"{url} has fewer than two classes. Write `text TAB class` on each line.")
    return [" ".join(fields[:-1]) for fields in rows], classes


def read_sequences(url: str, known: Container[object] = ()) -> list[list[str]]:
    """The lines that have at least two items, with immediate repeats counted once.

    Between tabs, a `known` item may hold spaces.
    """
    sequences = []
    for line in _lines(url):
        cells = map(str.strip, line.text.split("\t"))
        items = (item for cell in cells for item in ([cell] if cell in known else cell.split()))
        sequences.append([item for item, _ in groupby(items)])
    if not any(len(sequence) > 1 for sequence in sequences):
        raise UserError(f"No line of {url} has two items. {SEQUENCE_FORMAT}")
    return [sequence for sequence in sequences if len(sequence) > 1]


def _lines(url: str, *, comments: bool = False, encoding: str | None = None) -> list[Line]:
    if encoding:
        with reading(url) as file:
            text = file.read().decode(encoding).removeprefix("\ufeff")
    else:
        text = read_text(url)
    lines = [
        Line(url, number, line)
        for number, line in enumerate(io.StringIO(text, newline=None), 1)
        if line.strip().strip(',;"\t ') and not (comments and line.startswith(("#", '"#')))
    ]
    if not lines:
        raise UserError(f"{url} holds no data. Check that it is the right file.")
    return lines


def _dialect(lines: list[Line], fits: Callable[[list[str]], bool]) -> Dialect | None:
    """The first that suits half of the lines, or None for white space."""
    sample = lines[:SAMPLE_LINES]

    def suits_half(dialect: Dialect) -> bool:
        return 2 * sum(fits(_fields(line, dialect)) for line in sample) >= len(sample)

    return sniff_dialect([line.text for line in sample], suits_half, DELIMITERS)


def _fields(line: Line, dialect: Dialect | None) -> list[str]:
    if dialect is None:
        return line.text.split()
    fields = line.text.split(dialect.delimiter)
    if '"' in line.text and len(dialect.delimiter) == 1:
        _, fields = next(parse_rows([line.text.rstrip("\n")], dialect), (0, fields))
    fields = [field.strip() for field in fields]
    while len(fields) > 1 and not fields[-1]:  # a spreadsheet's empty columns
        fields.pop()
    return fields


def _number(field: str) -> float:
    try:
        return float(unicodedata.normalize("NFKC", field).replace(",", "."))
    except ValueError:
        return math.nan

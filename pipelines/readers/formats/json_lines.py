"""JSON Lines: a record a line."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

from pipelines.readers import limits
from pipelines.readers.lines import whole_lines
from pipelines.readers.nested import NestedSample, value_at
from pipelines.readers.pieces import DAMAGED, MISSING_VALUE, Piece, SetAside
from pipelines.readers.records import SAMPLE_RECORDS, Selection
from pipelines.readers.text import Text
from w2v_core.config import Settings

MISSING = object()
SURROGATE = re.compile("[\ud800-\udfff]")  # half an emoji, left by cutting a message short


def matches(head: str) -> bool:
    """Whether most lines are records. One line alone may as well be a whole JSON document."""
    lines = [line for line in head.split("\n", 50)[:50] if line.strip()]
    if len(lines) < 2 or lines[0].strip() in ("[", "{"):
        return False
    parsed = sum(isinstance(_parse(line, "JSON"), dict | list) for line in lines)
    return parsed > 0.6 * len(lines) or (parsed == len(lines) - 1 and lines[-1].startswith("{"))


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    source = text.source("line")
    sample = NestedSample(_first_records(text), text.label)
    selection = Selection(sample.values, text.label, settings) if sample.values else None
    yield from selection.notes if selection else []
    paths = [sample.paths[field] for field in selection.fields] if selection else []

    count = 0
    for lines in whole_lines(text.blocks(), source):
        numbers, rows, damaged = [], [], []
        for number, line in enumerate(lines, count + 1):
            if not line or line.isspace():
                continue
            record = _parse(line, text.label)
            row = [value_at(record, path, MISSING) for path in paths]
            if record is MISSING or row.count(MISSING) == len(row):
                damaged.append(SetAside(f"{source} {number}", _reason(record), line[:1000]))
            else:
                numbers.append(number)
                rows.append(row)
        count += len(lines)
        if selection:
            columns = [[None if v is MISSING else v for v in c] for c in zip(*rows, strict=True)]
            yield from selection.pieces(source, numbers, columns)
        yield from damaged


def _reason(record: Any) -> str:
    """Exports leave out a field that is null, so its absence is listed but is no damage."""
    return MISSING_VALUE if isinstance(record, dict) else DAMAGED


def _first_records(text: Text) -> Iterator[Any]:
    count = 0
    for lines in islice(whole_lines(text.preview(), f"{text.label} line"), 16):
        parsed = (_parse(line, text.label) for line in lines if line.strip())
        for record in islice((r for r in parsed if r is not MISSING), SAMPLE_RECORDS):
            count += 1
            yield record
        if count >= 20:  # long records need several blocks to make a sample
            return


def _parse(line: str, label: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        pass
    try:  # Python writes, and so reads, NaN and lone surrogates, which are not JSON
        record = json.loads(line.rstrip(", "), strict=False)
        return json.loads(SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)))
    except RecursionError:
        raise limits.too_deep(f"A line of {label}", limits.MAX_JSON_DEPTH) from None
    except ValueError:
        return MISSING

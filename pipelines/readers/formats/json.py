"""JSON documents of any size, streamed.

Their records are the items of the outermost arrays, and the values outside any array. Keys that
hold a digit are taken there for ids, as in `{"17": {"text": ...}}`, and left out of paths.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import ijson

from pipelines.readers import limits
from pipelines.readers.lines import passages
from pipelines.readers.nested import NestedSample, value_at
from pipelines.readers.pieces import Piece
from pipelines.readers.records import Selection
from pipelines.readers.text import Text
from w2v_core.config import Settings
from w2v_core.errors import UserError

DIGIT = re.compile(r"\d")
# Python writes NaN for a missing number, which is not JSON.
NOT_A_NUMBER = re.compile(r'(?<=":) ?(?:NaN|-?Infinity)(?=\s*(?:[,}]|$))')
OPENS, CLOSES = ("start_map", "start_array"), ("end_map", "end_array")

Event = tuple[str, Any]


def matches(head: str) -> bool:
    """Whether this is JSON, or the start of it."""
    try:
        for _ in _events([head], "JSON", is_whole=len(head.encode()) < limits.BLOCK_BYTES // 4):
            pass
    except ijson.JSONError:
        return False
    return True


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    count = 0
    try:
        batches = _batches(_records(_events(text.blocks(), text.label), text.label))
        first = next(batches, [])
        sample = NestedSample(first, text.label)
        if not sample.values:
            return
        selection = Selection(sample.values, text.label, settings)
        yield from selection.notes
        for records in chain([first], batches):
            columns = [[value_at(r, sample.paths[f]) for r in records] for f in selection.fields]
            numbers = range(count + 1, count + len(records) + 1)
            yield from selection.pieces(text.source("record"), numbers, columns)
            count += len(records)
    except ijson.JSONError as error:
        cause = error.args[0].decode(errors="replace") if type(error.args[0]) is bytes else error
        raise UserError(
            f"{text.label} is truncated or is not JSON ({' '.join(str(cause).split()[:20])}). "
            "Repair it, or save it as JSON Lines, where a damaged record costs only its line."
        ) from None


def _events(blocks: Iterable[str], label: str, is_whole: bool = True) -> Iterator[Event]:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True, allow_comments=True)
    since_event = 0
    for passage in passages(blocks):
        parser.send(NOT_A_NUMBER.sub("null", passage).encode())
        since_event = 0 if events else since_event + len(passage)
        if since_event > limits.MAX_RECORD_CHARS:
            raise limits.too_large(f"A string in {label}", "Save it as plain text.")
        yield from events
        events.clear()
    if is_whole:
        parser.close()
        yield from events


def _records(events: Iterator[Event], label: str) -> Iterator[tuple[Any, int]]:
    """Yields each record, wrapped in the keys that lead to it, with its rough size."""
    keys: list[str | None] = []  # the current key of each open object; None for an open array
    for event, value in events:
        in_array = bool(keys) and keys[-1] is None
        if event in CLOSES:
            keys.pop()
        elif event == "map_key":
            keys[-1] = "" if DIGIT.search(value) else value
        elif event in OPENS and not in_array:
            keys.append("" if event == "start_map" else None)
            if len(keys) > limits.MAX_JSON_DEPTH:
                raise limits.too_deep(label, limits.MAX_JSON_DEPTH)
        else:
            record, size = _value(chain([(event, value)], events), label)
            for key in filter(None, reversed(keys)):
                record = {key: record}
            yield record, size


def _value(events: Iterator[Event], label: str) -> tuple[Any, int]:
    builder = ijson.ObjectBuilder()
    depth = size = 0
    for event, value in events:
        builder.event(event, value)
        depth += (event in OPENS) - (event in CLOSES)
        size += len(value) if event == "string" else 8
        if depth > limits.MAX_JSON_DEPTH:
            raise limits.too_deep(label, limits.MAX_JSON_DEPTH)
        if size > limits.MAX_RECORD_CHARS:
            raise limits.too_large(f"A record of {label}", "Save it as JSON Lines.")
        if depth == 0:
            break
    return builder.value, size


def _batches(records: Iterable[tuple[Any, int]]) -> Iterator[list[Any]]:
    batch, total = [], 0
    for record, size in records:
        batch.append(record)
        total += size
        if total >= limits.PIECE_CHARS:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch

"""What every kind of table shares: its chosen fields become texts, sequences or rows."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pipelines.readers.fields import (
    NO_TEXT,
    Sample,
    choose_text_field,
    find_field,
    has_id_columns,
    named_fields,
)
from pipelines.readers.lines import texts_of
from pipelines.readers.lists import are_tokens
from pipelines.readers.pieces import DAMAGED, Note, Piece, Sequences, SetAside
from pipelines.readers.scripts import Scripts
from w2v_core.config import Settings

SAMPLE_RECORDS = 500
TOKEN = r"""\s*(?:-?\d+|"[^"]*"|'[^']*')\s*"""
WRITTEN_LIST = re.compile(rf"\[(?:{TOKEN}(?:,{TOKEN})*)?\]")  # as pandas saves a list in a CSV
WRITTEN_SURROGATE = re.compile(r"(?<!\\)\\u[dD][89a-fA-F]\w\w")  # half an emoji has no UTF-8


class Selection:
    """The fields to read from a table, and what to make of their values."""

    def __init__(self, sample: Sample, label: str, settings: Settings) -> None:
        self.settings = settings
        self.notes: list[Note] = []
        self._scripts = Scripts(settings)
        self.written_lists = {name for name, values in sample.items() if _are_written(values)}
        sample = {
            name: list(map(_parse_list, values)) if name in self.written_lists else values
            for name, values in sample.items()
        }
        if named := named_fields(settings):
            self.fields = [find_field(name, by, sample, label) for name, by in named.items()]
        else:
            field, others = choose_text_field(sample, label, settings.pretokenized)
            self.fields = [field]
            hint = f" To add {others[0]}, give --text-field {others[0]},{field}." if others else ""
            self.notes.append(Note(f"Reading column {field} of {label}.{hint}"))
        self.token_fields = {
            name for name in self.fields if are_tokens(sample[name], f"{name} of {label}", settings)
        }
        self.notes += [
            Note(f"Each item in {name} of {label} is one token. For texts, give --lists text.")
            for name in sorted(self.token_fields)
            if settings.lists == "auto"
        ]
        self.row_maker = None
        if has_id_columns(settings):
            from pipelines.readers.rows import RowMaker

            self.row_maker = RowMaker(self.fields, label, settings)

    def pieces(self, source: str, numbers: Sequence[int], columns: list[Any]) -> Iterator[Piece]:
        """Converts a batch, given as a list or an Arrow array for each of `fields`."""
        if not numbers:
            return
        if self.row_maker:
            yield from self.row_maker.pieces(source, numbers, columns)
            return
        prose = []
        for name, column in zip(self.fields, columns, strict=True):
            values = column if isinstance(column, list) else column.to_pylist()
            if name in self.written_lists:
                values = list(map(_parse_list, values))
            if name in self.token_fields:
                yield from _sequences(source, numbers, values)
            else:
                prose.append(values)
        rows = zip(numbers, *prose, strict=True)
        records = []
        for number, *cells in rows:
            records += [(number, self._scripts.out_of_record(text)) for text in _strings(cells)]
            if self._scripts.found:
                yield from self._scripts.set_aside(f"{source} {number}")
        yield from texts_of(source, records, self.settings.pretokenized)


def _strings(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield "" if value in NO_TEXT else value
        elif isinstance(value, list):
            yield from _strings(value)
        else:  # an empty paragraph, so that the record still counts as intact
            yield "" if value is None or value != value else str(value)


def _sequences(source: str, numbers: Sequence[int], values: list[Any]) -> Iterator[Piece]:
    import pyarrow as pa

    sequences: list[list[str]] = []
    for number, value in zip(numbers, values, strict=True):
        if isinstance(value, list):
            for tokens in _token_lists(value):
                sequences.append([str(token) for token in tokens if token not in (None, "")])
        elif value is not None and str(value) not in NO_TEXT:
            yield SetAside(f"{source} {number}", DAMAGED, f"not a list of tokens: {value}")
    yield Sequences(source, pa.array(sequences, pa.list_(pa.string())))


def _token_lists(value: list[Any]) -> Iterator[list[Any]]:
    """The innermost lists: a document may be a list of sentences, each a list of tokens."""
    if value and isinstance(value[0], list):
        for inner in value:
            yield from _token_lists(inner if isinstance(inner, list) else [inner])
    else:
        yield value


def _are_written(values: list[Any]) -> bool:
    texts = [value for value in values if isinstance(value, str) and value not in NO_TEXT]
    return sum(bool(WRITTEN_LIST.fullmatch(text)) for text in texts) > 0.8 * len(texts)


def _parse_list(value: Any) -> Any:
    if not (isinstance(value, str) and WRITTEN_LIST.fullmatch(value)):
        return value
    try:
        return ast.literal_eval(WRITTEN_SURROGATE.sub("\ufffd", value))
    except SyntaxError:  # such as [007, 7], whose ids are still plain to see
        return [token.strip(" '\"") for token in value[1:-1].split(",")]

"""Plans work units of about equal size, from the input and the settings alone."""

import codecs
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import xxhash

from pipelines.readers import limits
from pipelines.readers.containers import COMPRESSED_SUFFIXES, Document, unpack
from pipelines.readers.listing import SourceFile
from pipelines.readers.ranges import can_cut
from pipelines.readers.sniffing import TABLES, Format, open_text
from w2v_core.config import Settings
from w2v_core.errors import UserError

OPENING_COST = 4096  # opening and sniffing a file takes as long as this many bytes of text
PACKED_SUFFIXES = (*COMPRESSED_SUFFIXES, ".zip", ".tgz", ".parquet")
PACKING_RATIO = 3
LINE_FORMATS = {Format.PLAIN, Format.JSON_LINES, Format.DOC_DUMP}


@dataclass(frozen=True)
class Part:
    file: SourceFile
    span: range | None = None  # bytes, or row groups of a Parquet file; None for the whole file


@dataclass(frozen=True)
class Unit:
    """One range of a large file, or a run of small files that are read with the same settings."""

    parts: tuple[Part, ...]

    @property
    def reading(self) -> dict[str, Any]:
        """Its own settings, which go over those of the corpus."""
        return dict(self.parts[0].file.reading)

    @property
    def cost(self) -> int:
        """About how many bytes of text it holds."""
        is_range = len(self.parts) == 1 and self.parts[0].span
        return limits.UNIT_BYTES if is_range else sum(_cost(part.file) for part in self.parts)

    def identity(self) -> list[Any]:
        """JSON values that change whenever the unit's content may have."""
        return [
            [p.file.url, p.file.size, p.file.version, p.span and [p.span.start, p.span.stop]]
            for p in self.parts
        ]


def plan_units(files: Sequence[SourceFile], settings: Settings) -> list[Unit]:
    """Cuts the corpus into units, in order. Of the small files, none is opened as a rule."""
    _check_settings(files, settings)
    units: list[Unit] = []
    run: list[Part] = []
    run_cost = 0
    for index, file in enumerate(files):
        cost = _cost(file)
        if cost >= limits.UNIT_BYTES:
            units += [Unit((Part(file, span),)) for span in _spans(file, settings)]
            continue
        run.append(Part(file))
        run_cost += cost
        after = files[index + 1] if index + 1 < len(files) else None
        is_last = not after or _cost(after) >= limits.UNIT_BYTES or after.reading != file.reading
        if is_last or _ends_a_run(file, cost) or run_cost >= 2 * limits.UNIT_BYTES:
            units.append(Unit(tuple(run)))
            run, run_cost = [], 0
    return units


def _cost(file: SourceFile) -> int:
    ratio = PACKING_RATIO if file.name.lower().endswith(PACKED_SUFFIXES) else 1
    return OPENING_COST + (0 if file.skip else file.size * ratio)


def _ends_a_run(file: SourceFile, cost: int) -> bool:
    """Each file decides for itself, so a new file moves no boundary but those near it.

    The folder is left out of the hash so that a corpus is cut the same wherever it lies.
    """
    draw = xxhash.xxh3_64_intdigest(ascii((file.name, file.size)).encode())
    return draw % limits.UNIT_BYTES < cost


def _spans(file: SourceFile, settings: Settings) -> Sequence[range | None]:
    if file.held:
        return file.held
    with file.open() as stream:
        document = Document(file.url, file.name, stream)
        if document.is_container:
            return [None]
        kind, text = open_text(document, replace(settings, **dict(file.reading)))
        if kind is Format.PARQUET:
            from pipelines.readers.formats import parquet

            return parquet.row_group_spans(document) or [None]
    if kind not in LINE_FORMATS or not can_cut(text.encoding):
        return [None]
    # Equal ranges, of whole blocks, leave no core idle while another finishes a long one.
    blocks, count = -(-file.size // limits.BLOCK_BYTES), -(-file.size // limits.UNIT_BYTES)
    edges = [min(blocks * i // count * limits.BLOCK_BYTES, file.size) for i in range(count + 1)]
    return list(map(range, edges, edges[1:]))


def _check_settings(files: Sequence[SourceFile], settings: Settings) -> None:
    if settings.encoding:
        try:
            "".encode(codecs.lookup(settings.encoding).name)
        except LookupError:
            raise UserError(
                f"--encoding {settings.encoding} is not known. Try utf-8, gb18030, big5 or utf-16."
            ) from None
    if settings.text_field and {*TABLES, Format.XML}.isdisjoint(_formats(files, settings)):
        raise UserError(
            f"--text-field {settings.text_field} names a column, but no input is a table, JSON or "
            "XML. Leave it out, or give tables the suffix .csv."
        )
    if settings.lists != "auto" and TABLES.isdisjoint(_formats(files, settings)):
        raise UserError("--lists applies only to tables and JSON, and no input is. Leave it out.")


def _formats(files: Sequence[SourceFile], settings: Settings) -> Iterator[Format | None]:
    for file in files:
        if file.held:  # it cannot be looked at, so it gets the benefit of the doubt
            yield Format.CSV
        elif not file.skip:
            own = replace(settings, **dict(file.reading))
            yield from (open_text(document, own)[0] for document in documents(file))


def documents(file: SourceFile) -> Generator[Document, None, None]:
    with file.open() as stream:
        found = unpack(Document(file.url, file.name, stream))
        yield from (document for document in found if isinstance(document, Document))

"""Plans work units of about equal size, from the input and the settings alone."""

import codecs
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate, groupby
from typing import Any, NamedTuple, Self

import xxhash

from pipelines.readers import limits
from pipelines.readers.containers import COMPRESSED_SUFFIXES, Document, documents
from pipelines.readers.listing import SourceFile, file_systems
from pipelines.readers.overlap import overlapped
from pipelines.readers.sniffing import BY_SUFFIX, TABLES, Format, can_split, open_text, sniffing_key
from w2v_core.config import Settings
from w2v_core.errors import UserError

OPENING_COST = 4096  # opening and sniffing a file takes as long as this many bytes of text
PACKED_SUFFIXES = (*COMPRESSED_SUFFIXES, ".zip", ".tgz", ".parquet")
PACKING_RATIO = 3  # such files hold about this many times their size in text
SNIFFING_READ_AHEAD = 2**16  # a planner needs only a file's first block, or its Parquet footer

Spans = Sequence[range | None]
WHOLE: Spans = (None,)


@dataclass(frozen=True)
class Part:
    file: SourceFile
    span: range | None = None  # bytes, or row groups of a Parquet file; None for the whole file
    fraction: float = field(default=1, compare=False)  # of the file that the span covers
    planned_with: str = field(default="", compare=False)  # the `sniffing_key` of its settings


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
        return round(sum(part.fraction * _cost(part.file) for part in self.parts))

    def identity(self) -> list[Any]:
        """JSON values that change whenever the unit's content may have."""
        return [
            [p.file.url, p.file.size, p.file.version, p.span and [p.span.start, p.span.stop]]
            for p in self.parts
        ]

    def to_json(self) -> list[Any]:
        """What a later run needs to know of it, to give to `plan_units` as `known`."""
        identities = zip(self.identity(), self.parts, strict=True)
        return [[*identity, part.planned_with] for identity, part in identities]

    @classmethod
    def from_json(cls, parts: Sequence[Any]) -> Self:
        """Also takes an `identity`. The unit can be compared with others, but not read."""

        def part(url: str, size: int, version: str, span: list[int] | None, key: str = "") -> Part:
            file = SourceFile(url, size, version, modified=0)
            return Part(file, range(*span) if span else None, planned_with=key)

        return cls(tuple(part(*fields) for fields in parts))


class _State(NamedTuple):
    """All that a look into a file depends on."""

    url: str
    size: int
    version: str
    planned_with: str

    @classmethod
    def of(cls, part: Part) -> Self:
        return cls(part.file.url, part.file.size, part.file.version, part.planned_with)


def plan_units(
    files: Sequence[SourceFile], settings: Settings, known: Sequence[Unit] = ()
) -> list[Unit]:
    """Cuts the corpus into units, in order. Only large files are opened, to see where they split.

    Args:
        files: As `list_files` gives them.
        settings: Those of the corpus. A file's own go over them.
        known: The units of the last run. A file among them keeps its ranges, and is not opened
            unless it or its settings have changed.

    Raises:
        UserError: A setting suits none of the files, or a large file cannot be read.
    """
    check_encoding(settings)
    key_of = cache(lambda reading: sniffing_key(replace(settings, **dict(reading))))
    whole = [Part(file, planned_with=key_of(file.reading)) for file in files]
    last: dict[_State, list[range | None]] = defaultdict(list)
    for part in (part for unit in known for part in unit.parts):
        last[_State.of(part)].append(part.span)
    if last.keys() != set(map(_State.of, whole)):
        _check_fields(files, settings)

    sizes = [*map(unit_bytes, accumulate(map(_cost, files)))]
    spans = _find_spans(whole, sizes, last, settings)
    units: list[Unit] = []
    for is_large, group in groupby(range(len(files)), spans.__contains__):
        if is_large:
            units += [unit for index in group for unit in _split(whole[index], spans[index])]
        else:
            units += _join([(whole[index], sizes[index]) for index in group])
    return units


def unit_bytes(position: int) -> int:
    """The size of a unit for a file that ends `position` bytes of text into the corpus.

    It doubles each time the position quadruples, so 1 TB makes about 50,000 units. It goes by the
    position, not by the corpus's size, so that adding files does not change the earlier units.
    """
    size, reach = limits.UNIT_BYTES, limits.UNITS_GROW_PAST
    while position > reach:
        size, reach = 2 * size, 4 * reach
    return size


def _cost(file: SourceFile) -> int:
    ratio = PACKING_RATIO if file.name.lower().endswith(PACKED_SUFFIXES) else 1
    return OPENING_COST + (0 if file.skip else file.size * ratio)


def _join(small: Sequence[tuple[Part, int]]) -> Iterator[Unit]:
    """Groups neighbouring small files, each given with the size of a unit where it lies."""
    for _, alike in groupby(small, lambda pair: pair[0].file.reading):
        run: list[Part] = []
        run_cost = 0
        for part, size in alike:
            run.append(part)
            run_cost += _cost(part.file)
            if _ends_a_run(part.file, size) or run_cost >= 2 * size:
                yield Unit(tuple(run))
                run, run_cost = [], 0
        if run:
            yield Unit(tuple(run))


def _ends_a_run(file: SourceFile, size: int) -> bool:
    """Each file decides for itself, by a hash, so a new file moves no boundary but those near it.

    The folder is left out of the hash so that a corpus is cut the same wherever it lies.
    """
    draw = xxhash.xxh3_64_intdigest(ascii((file.name, file.size)).encode())
    return draw % size < _cost(file)


def _split(whole: Part, spans: Spans) -> Iterator[Unit]:
    extent = _extent(spans)
    for span in spans:
        yield Unit((replace(whole, span=span, fraction=len(span) / extent if span else 1),))


def _find_spans(
    whole: Sequence[Part], sizes: Sequence[int], last: Mapping[_State, Spans], settings: Settings
) -> dict[int, Spans]:
    """By index, the spans of each file that is large, or that was split last time."""
    # Not by version: a file that was only touched or copied has its old text, and keeps its cuts.
    cuts = {(state.url, state.size): spans for state, spans in last.items() if any(spans)}
    found: dict[int, Spans] = {}
    to_sniff: list[int] = []
    for index, part in enumerate(whole):
        file = part.file
        if _cost(file) >= sizes[index] or any(file.held) or (file.url, file.size) in cuts:
            if spans := file.held or last.get(_State.of(part)):
                found[index] = spans
            else:
                to_sniff.append(index)

    def sniff(index: int) -> Spans:
        file = whole[index].file
        new = _sniff_spans(file, sizes[index], replace(settings, **dict(file.reading)))
        old = cuts.get((file.url, file.size), new)
        return old if _extent(old) == _extent(new) else new

    return found | overlapped(sniff, to_sniff, file_systems(whole[i].file for i in to_sniff))


def _extent(spans: Spans) -> int:
    """How many bytes or row groups they cover, or 0 for a file that is not split."""
    return sum(len(span) for span in spans if span)


def _sniff_spans(file: SourceFile, size: int, settings: Settings) -> Spans:
    with file.open(SNIFFING_READ_AHEAD) as stream:
        document = Document(file.url, file.name, stream)
        if document.is_container:
            return WHOLE
        kind, text = open_text(document, settings)
        if kind is Format.PARQUET:
            from pipelines.readers.formats import parquet

            return parquet.row_group_spans(document, size) or WHOLE
    if not can_split(kind, text):
        return WHOLE
    # Equal ranges, of whole blocks, leave no core idle while another finishes a long one.
    blocks = -(-file.size // limits.BLOCK_BYTES)
    count = min(-(-file.size // size), blocks)
    edges = [min(blocks * i // count * limits.BLOCK_BYTES, file.size) for i in range(count + 1)]
    return list(map(range, edges, edges[1:]))


def check_encoding(settings: Settings) -> None:
    try:
        "".encode(codecs.lookup(settings.encoding or "utf-8").name)
    except LookupError:
        raise UserError(
            f"--encoding {settings.encoding} is not known. Try utf-8, gb18030, big5 or utf-16."
        ) from None


def _check_fields(files: Sequence[SourceFile], settings: Settings) -> None:
    if settings.text_field and {*TABLES, Format.XML}.isdisjoint(_formats(files, settings)):
        raise UserError(
            f"--text-field {settings.text_field} names a column, but no input is a table, JSON or "
            "XML. Leave it out, or give tables the suffix .csv."
        )
    if settings.lists != "auto" and TABLES.isdisjoint(_formats(files, settings)):
        raise UserError("--lists applies only to tables and JSON, and no input is. Leave it out.")


def _formats(files: Sequence[SourceFile], settings: Settings) -> Iterator[Format | None]:
    """Opens files only as far as it is iterated, and first those that are named as tables."""
    suffixes = [suffix for suffix, kind in BY_SUFFIX.items() if kind in TABLES]
    for file in sorted(files, key=lambda file: not any(s in file.name.lower() for s in suffixes)):
        if file.held:  # it cannot be looked at, so it gets the benefit of the doubt
            yield Format.CSV
        elif not file.skip:
            own = replace(settings, **dict(file.reading))
            yield from (open_text(document, own)[0] for document in documents(file))

"""Reads a work unit."""

from collections.abc import Iterator

from pipelines.readers.pieces import Piece, Texts
from pipelines.readers.units import Unit
from w2v_core.config import Settings


def read_unit(unit: Unit, settings: Settings) -> Iterator[Piece]:
    for part in unit.parts:
        with part.file.open() as stream:
            if part.start:
                stream.seek(part.start)
                stream.readline()
            start = stream.tell()
            if start > part.end:
                continue
            data = stream.read(part.end - start) + stream.readline()
        lines = data.decode("utf-8-sig", "replace").splitlines()
        source = f"{part.file.url} from byte {start}, line" if start else f"{part.file.url} line"
        yield Texts(source, range(1, len(lines) + 1), lines)

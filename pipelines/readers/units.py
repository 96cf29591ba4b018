"""Plans the work units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipelines.readers.listing import SourceFile
from w2v_core.config import Settings

UNIT_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Part:
    file: SourceFile
    start: int
    end: int


@dataclass(frozen=True)
class Unit:
    parts: tuple[Part, ...]

    def identity(self) -> list[Any]:
        return [[p.file.url, p.file.size, p.file.version, p.start, p.end] for p in self.parts]


def plan_units(files: Sequence[SourceFile], settings: Settings) -> list[Unit]:
    return [
        Unit((Part(file, start, min(start + UNIT_BYTES, file.size)),))
        for file in files
        for start in range(0, max(file.size, 1), UNIT_BYTES)
    ]

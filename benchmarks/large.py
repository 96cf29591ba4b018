"""Ten times the Chinese corpus as one file, and the corpus as 50,000 files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.harness import W2V, Data, print_table, timed

TIMES, TINY_FILES = 10, 50_000


def run(data: Data) -> None:
    header = [
        "`w2v prepare --no-phrases` on",
        "Time, s",
        "Beside the corpus",
        "Peak memory, GB",
        "Cores busy",
    ]
    print_table(header, _rows(data))


def _rows(data: Data) -> Iterator[list[Any]]:
    lines = [line for file in sorted(data.raw("zh").iterdir()) for line in file.open("rb")]
    inputs = {
        "the Chinese corpus": data.raw("zh"),
        f"{TIMES} times as much, distinct, in one file": _distinct(data, lines),
        f"the corpus in {TINY_FILES:,} files": _tiny(data, lines),
    }
    first = 0.0
    for name, path in inputs.items():
        psutil.cpu_percent()
        timing = timed(W2V, "prepare", path, "-o", data.fresh("run"), "--no-phrases", memory=True)
        busy, first = psutil.cpu_percent(), first or timing.seconds
        yield [
            name,
            timing.seconds,
            f"{timing.seconds / first:.1f}×",
            f"{timing.gigabytes:.2f}",
            f"{busy:.0f}%",
        ]


def _distinct(data: Data, lines: list[bytes]) -> Path:
    """Shuffles the corpus's clauses into new paragraphs, which are real words but no copies."""
    comma, path = "，".encode(), data.work / "large.txt"
    clauses = np.array([clause for line in lines for clause in line.strip().split(comma)], object)
    ends = np.cumsum([line.count(comma) + 1 for line in lines]).tolist()
    with path.open("wb") as file:
        for seed in range(TIMES):
            shuffled = np.random.default_rng(seed).permutation(clauses).tolist()
            file.writelines(
                comma.join(shuffled[a:b]) + b"\n" for a, b in zip([0, *ends], ends, strict=False)
            )
    return path


def _tiny(data: Data, lines: list[bytes]) -> Path:
    folder = data.fresh("tiny")
    folder.mkdir()
    for number in range(TINY_FILES):
        start, stop = (len(lines) * n // TINY_FILES for n in (number, number + 1))
        (folder / f"{number:05}.txt").write_bytes(b"".join(lines[start:stop]))
    return folder

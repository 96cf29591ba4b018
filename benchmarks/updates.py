"""Ten updates in a row, each with a tenth more text, beside full runs on the same files."""

from collections.abc import Iterator
from typing import Any

from benchmarks.harness import W2V, Data, print_table, timed
from w2v_core.store.files import Store
from w2v_core.store.releases import current_output

DAYS, GROWTH = 10, 1.1
COMPARED = (1, 5, 10)


def run(data: Data) -> None:
    header = ["Update", "Time, s", "Full run, s", "Share", "Cosine", "Quality", "Full run's"]
    print_table(header, _rows(data))


def _rows(data: Data) -> Iterator[list[Any]]:
    lines = [line for file in sorted(data.raw("en").iterdir()) for line in file.open("rb")]
    arrived, folder = data.fresh("arrived"), data.fresh("updated")
    arrived.mkdir()
    taken = 0
    for day in range(DAYS + 1):
        total = round(len(lines) * GROWTH ** (day - DAYS))
        (arrived / f"day{day:02}.txt").write_bytes(b"".join(lines[taken:total]))
        taken = total
        seconds = timed(W2V, "update", arrived, "-o", folder, "--settle", 0).seconds
        if day in COMPARED:
            full = timed(W2V, "run", arrived, "-o", data.fresh("run")).seconds
            notes = current_output(Store(folder)).read_json("release.json") or {}
            qualities = data.quality("en", folder), data.quality("en", data.work / "run")
            yield [
                day,
                seconds,
                full,
                f"{seconds / full:.0%}",
                f"{1 - notes['drift']:.3f}",
                *qualities,
            ]

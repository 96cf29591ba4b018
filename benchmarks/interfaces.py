"""The same text rules through each interface, and unknown words, on small and large inputs."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import W2V, Data, print_table, timed
from w2v_core import KeyedVectors

PIPELINE = Path(__file__).parents[1] / "examples/beam_pipeline.py"
CALLS = 200


def run(data: Data) -> None:
    columns = [dict(_measured(data, language)) for language in ("en", "zh")]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print_table(["Work", "English", "Chinese"], rows)


def _seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _lines(folder: Path) -> list[str]:
    return [line for f in sorted(folder.iterdir()) for line in f.read_text("utf-8").split("\n")]


def _measured(data: Data, language: str) -> Iterator[tuple[str, str]]:
    model, lines = data.fresh("run"), _lines(data.raw(language, 10))
    timed(W2V, "run", data.raw(language, 10), "-o", model, "--records", "live", "--epochs", 1)
    wv, short = KeyedVectors.load(model), [line[:60] for line in lines if len(line) > 60][:CALLS]
    unknown = [
        f"{a}{b}" for a, b in zip(wv.index_to_key[1000:], wv.index_to_key[-CALLS:], strict=False)
    ]

    def each(function: Callable[[str], Any], inputs: list[str]) -> str:
        first = _seconds(partial(function, inputs[0]))
        later = _seconds(lambda: list(map(function, inputs[1:]))) / (len(inputs) - 1)
        return f"{first * 1000:.0f} ms, {later * 1000:.1f} ms"

    yield "`wv.tokenize` of 60 characters: the first call, each later one", each(wv.tokenize, short)
    yield "`wv.tokenize` of a list, 10 MB", f"{_seconds(partial(wv.tokenize, lines)):.1f} s"
    for size, fraction in (("1 MB", 100), ("100 MB", 1)):
        took = timed(W2V, "tokenize", model, data.raw(language, fraction)).seconds
        yield f"`w2v tokenize`, {size}", f"{took:.1f} s"
    yield "Composing an unknown word: the first, each later one", each(wv.get_or_compose, unknown)
    yield "`w2v similar` of one", f"{timed(W2V, 'similar', model, unknown[0]).seconds:.2f} s"
    for size, fraction in (("1 MB", 100), ("10 MB", 10)):
        records = data.work / "texts.jsonl"
        texts = _lines(data.raw(language, fraction))
        records.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = sys.executable, PIPELINE, records, data.fresh("beam"), "--runner=FnApiRunner"
        took = timed(*command).seconds
        yield f"All the transforms in one process, to records, {size}", f"{took:.1f} s"

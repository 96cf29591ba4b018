"""What the benchmarks share: the data folder, timing whole commands, scoring, and tables."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import fsspec
import psutil

from w2v_core import KeyedVectors
from w2v_core.config import flag
from w2v_core.evaluate.benchmarks import Benchmark, evaluate
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest

W2V = str(Path(sys.executable).with_name("w2v"))
THREADS = len(os.sched_getaffinity(0))
# gensim's defaults, which are also word2vec.c's.
BASELINE = {
    "vector_size": 100, "window": 5, "negative": 5, "ns_exponent": 0.75, "sample": 1e-3,
    "alpha": 0.025, "epochs": 5, "vectors": "input",
}  # fmt: skip
PLAIN = ("--vectors", "blend", "--no-phrases")  # our other defaults, without what text adds
ANALOGY_WORDS = 30_000


class Timing(NamedTuple):
    seconds: float
    gigabytes: float  # peak, over all its processes, with shared pages counted once
    stdout: str


def flags(settings: Mapping[str, Any]) -> list[str]:
    return [
        flag(k) if v is True else f"{flag(k)}={v}" for k, v in settings.items() if v is not None
    ]


def timed(*command: Any, memory: bool = False, env: Mapping[str, str] = {}) -> Timing:
    """Reading another process's memory slows it a little, so that is done only on request."""
    start, peak, ended = time.perf_counter(), [0], threading.Event()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
        env={**os.environ, **env},
    )  # fmt: skip

    def watch_memory() -> None:
        root = psutil.Process(process.pid)
        while not ended.wait(0.5):
            with suppress(psutil.Error):
                family = [root, *root.children(recursive=True)]
                peak[0] = max(peak[0], sum(member.memory_full_info().pss for member in family))

    if memory:
        threading.Thread(target=watch_memory).start()
    stdout, stderr = process.communicate()
    ended.set()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{stderr}")
    return Timing(time.perf_counter() - start, peak[0] / 1e9, stdout)


class Quality(NamedTuple):
    analogy: float  # percent, over all analogy files
    others: list[float]  # word-pair correlations, and classification F1, by file name

    def __str__(self) -> str:
        return f"{self.analogy:.1f} / " + " / ".join(f"{value:.3f}" for value in self.others)


class Text(NamedTuple):
    """The very same sentences, for a peer and for us."""

    sentences: Path
    prepared: Path


@dataclass(frozen=True)
class Data:
    """`root` has corpus/en, corpus/zh, eval/en and eval/zh. `work` is scratch space."""

    root: Path
    work: Path
    psgnscc: str = ""  # that peer's program, where it has been built
    fasttext: str = ""
    turns: int = 3  # where a figure is the median of paired runs

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    @cache  # noqa: B019
    def raw(self, language: str, fraction: int = 1) -> Path:
        """The corpus unpacked, or one block of 200 lines in every `fraction`."""
        folder = self.fresh(f"{language}-{fraction}-raw")
        folder.mkdir()
        for source in sorted((self.root / "corpus" / language).iterdir()):
            with fsspec.open(source, compression="infer") as lines:
                kept = b"".join(line for n, line in enumerate(lines) if n // 200 % fraction == 0)
            (folder / f"{source.name.partition('.')[0]}.txt").write_bytes(kept)
        return folder

    @cache  # noqa: B019
    def prepared(self, language: str, fraction: int = 1) -> Path:
        folder = self.fresh(f"{language}-{fraction}-prepared")
        timed(
            W2V,
            "prepare",
            self.raw(language, fraction),
            "-o",
            folder,
            "--records",
            "live",
            "--no-phrases",
        )
        return folder

    @cache  # noqa: B019
    def text(self, language: str, fraction: int = 1) -> Text:
        prepared = self.prepared(language, fraction)
        path = self.work / f"{language}-{fraction}-sentences.txt"
        path.write_text(timed(W2V, "inspect", prepared, "sentences").stdout, encoding="utf-8")
        return Text(path, prepared)

    def train(self, prepared: Path, *options: Any, **more: Any) -> tuple[Timing, Path]:
        """Times `w2v train` on a copy of a prepared folder."""
        folder = shutil.copytree(prepared, self.fresh("trained"), copy_function=os.link)
        return timed(W2V, "train", folder, *options, **more), folder

    def quality(self, language: str, model: Path | KeyedVectors) -> Quality:
        vectors = model if isinstance(model, KeyedVectors) else KeyedVectors.load(model)
        files = sorted((self.root / "eval" / language).iterdir())
        scores = evaluate(vectors, [Benchmark(kind_of(f), str(f)) for f in files], ANALOGY_WORDS)
        analogies = [s for s in scores["benchmarks"].values() if s["kind"] == "analogy"]
        correct, covered = (sum(s[count] for s in analogies) for count in ("correct", "covered"))
        others = [s["score"] or 0 for s in scores["benchmarks"].values() if s["kind"] != "analogy"]
        return Quality(100 * correct / max(covered, 1), others)


def training_history(folder: Path) -> dict[str, Any]:
    manifest = Manifest.load(Store(folder), "train")
    assert manifest
    return dict(manifest.about["history"])


def kind_of(file: Path) -> str:
    if file.stem == "synonyms":
        return "synonyms"
    lines = file.read_text(encoding="utf-8").splitlines()
    if lines[0].startswith(":"):
        return "analogy"
    return "classify" if lines[-1].count("\t") == 1 else "pairs"


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.1f}×"


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Markdown, printed row by row, as each is measured."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)

"""Times the fused GPU engine on a prepared run folder, and scores the vectors. Needs no Beam.

python -m benchmarks.gpu DIR --analogy FILE [--full-w2v BINARY]
"""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from w2v_core.errors import DivergedError, UserError
from w2v_core.evaluate.benchmarks import Benchmark, evaluate
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.stored import StoredRecords, record_keys, to_parquet
from w2v_core.run.trained import word_vectors
from w2v_core.store.files import Store
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.devices import chosen_device
from w2v_core.train.engines import make_engine
from w2v_core.train.engines.base import Engine
from w2v_core.train.engines.gpu.engine import GpuEngine
from w2v_core.train.loop import Observer, train
from w2v_core.train.state import State
from w2v_core.train.tables import Tables
from w2v_core.vectors.keyed_vectors import KeyedVectors

MODELS, SIZES = ("skipgram", "cbow"), (128, 300)
PROGRAMS = (128, 256, 512, 1024, 2048, 4096)


class Result(NamedTuple):
    engine: str
    model: str
    size: int
    records: str
    programs: int | str
    million_words_a_second: str
    analogy: str


class ProgramCount(Observer):
    """Sets the engine's number of programs or, given 0, notes the engine's own choice."""

    def __init__(self, programs: int) -> None:
        self.programs = programs

    def restore(self, engine: Engine) -> State:
        assert isinstance(engine, GpuEngine)
        self.programs = engine.programs = self.programs or engine.programs
        return State()


class Bench:
    def __init__(self, folder: str, analogies: str, scratch: Path) -> None:
        self._folder, self._analogies, self._scratch = folder, analogies, scratch
        self._prepared = PreparedCorpus(Store(folder))
        self._words = self._prepared.vocabulary.words
        with chosen_device(self._dataset(device="cuda").settings, len(self._words)) as device:
            self.device = device

    def ours(self, model: str, size: int, records: str, programs: int = 0) -> Result:
        dataset = self._dataset(model=model, vector_size=size)
        dataset.stored = self._stored if records == "stored" else None
        settings, count = dataset.settings, ProgramCount(programs)
        tables = Tables.initial(dataset.corpus.counts, settings, self.device)
        scratch = Tables.blank(dataset.corpus.counts, settings, self.device)
        warm = make_engine(scratch, dataset, 1)  # keeps compiling out of the timing
        float(
            warm.learn(
                warm.open(0, int(dataset.batch_counts.argmax())), range(1), settings.alpha
            ).total
        )
        try:
            state = train(tables, dataset, settings.worker_count, count)
        except DivergedError:
            return Result("w2v", model, size, records, count.programs, "", "diverged")
        inputs, outputs = tables.to_numpy().values()
        vectors = word_vectors(inputs, outputs, settings.vectors, settings.model)
        figures = self._figures(
            state.tokens / state.seconds, KeyedVectors.from_arrays(self._words, vectors)
        )
        return Result("w2v", model, size, records, count.programs, *figures)

    def full_w2v(self, binary: str) -> Result:
        """The same sentences and settings, at the speed that it reports for training alone."""
        settings, size = self._dataset(model="skipgram").settings, SIZES[0]
        vectors = self._scratch / "vectors.bin"
        flags = {
            "-train": self._write_text(),
            "-output": vectors,
            "-binary": 1,
            "-size": size,
            # Its window is fixed, so it gets the mean of our drawn one.
            "-window": settings.window if settings.fixed_window else (settings.window + 1) // 2,
            "-negative": settings.negative,
            "-sample": settings.sample,
            "-alpha": settings.alpha,
            "-iter": settings.epochs,
            "-min-count": 1,
            "-threads": settings.worker_count,
        }
        command = [binary, *(str(part) for flag in flags.items() for part in flag)]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        (speed,) = re.findall(r"Overall Words Per Second: ([\d.]+)", printed)
        figures = self._figures(float(speed), KeyedVectors.load(str(vectors)))
        return Result("FULL-W2V", "skipgram", size, "", "", *figures)

    def _dataset(self, **chosen: Any) -> RecordDataset:
        return RecordDataset.from_folder(self._folder, engine="fused", records="live", **chosen)

    @cached_property
    def _stored(self) -> StoredRecords:
        """The files that `w2v emit` would write, in the scratch folder."""
        live, elsewhere, files = self._dataset(), copy(self._prepared), {}
        elsewhere.store = Store(self._scratch)
        for (epoch, shard), key in record_keys(self._prepared, live.settings).items():
            draw = live.open(epoch, shard)
            batches = (draw.records(range(b, b + 1)) for b in range(draw.batch_count))
            files[epoch, shard] = elsewhere.store.write(f"{key}.parquet", to_parquet(batches))
        return StoredRecords(elsewhere, lambda *draw: files[draw], live.settings.negative)

    def _write_text(self) -> Path:
        path, words = self._scratch / "corpus.txt", np.array(self._words, object)
        with path.open("w", encoding="utf-8") as file:
            for shard in map(self._prepared.load_shard, range(len(self._prepared.shards))):
                tokens = words[shard.ids]
                file.writelines(" ".join(tokens[a:b]) + "\n" for a, b in pairwise(shard.offsets))
        return path

    def _figures(self, words_a_second: float, vectors: KeyedVectors) -> tuple[str, str]:
        (accuracy,) = evaluate(vectors, [Benchmark("analogy", self._analogies)])[
            "headline"
        ].values()
        return f"{words_a_second / 1e6:.1f}", "" if accuracy is None else f"{100 * accuracy:.1f}"


def results(bench: Bench, peer: str | None) -> Iterator[Result]:
    for model, size, records in product(MODELS, SIZES, ("live", "stored")):
        yield bench.ours(model, size, records)
    for model, programs in product(MODELS, PROGRAMS):
        yield bench.ours(model, SIZES[0], "live", programs)
    if peer:
        yield bench.full_w2v(peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="made by `w2v prepare`, and left unchanged")
    parser.add_argument("--analogy", required=True, help="file of analogy questions")
    parser.add_argument("--full-w2v", help="path of a FULL-W2V binary to run beside it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            bench = Bench(options.folder, options.analogy, Path(scratch))
            print(torch.cuda.get_device_name(bench.device), end="\n\n")
            print("", *(name.replace("_", " ") for name in Result._fields), "", sep="|")
            print("|---" * len(Result._fields) + "|")
            for result in results(bench, options.full_w2v):
                print("", *result, "", sep="|", flush=True)
        except UserError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()

"""What a corpus of very many shards costs each rank, apart from the training itself.

python -m benchmarks.scale_trainer [SHARDS]

The folder has real manifests, of a million tokens a shard, and empty files. 250,000 shards stand
for a terabyte of text; making them takes some minutes, 6 GB of memory and 1.25 million inodes.
"""

import argparse
import json
import re
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from w2v_core.config import Settings
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.defaults import fit_defaults
from w2v_core.records.index import write_index
from w2v_core.records.sampler import start_numba
from w2v_core.records.stored import record_keys
from w2v_core.records.vocabulary import COUNTS, Vocabulary
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import About, Manifest, Part
from w2v_core.store.run_folder import remember
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.order import Schedule

SHARD_TOKENS, WORDS, RANKS, STEPS = 1_000_000, 1000, 8, 2000


def trainer_scale(shards: int) -> dict[str, float]:
    """Measures one of eight ranks, in a new process, on five epochs of stored records.

    Args:
        shards: How many id shards the synthetic folder has.

    Returns:
        Each figure by its name. Times are CPU times.
    """
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        pool.submit(_make_folder, folder, shards).result()
        return pool.submit(_measure, folder).result()


def _make_folder(folder: str, shards: int) -> None:
    store, settings = Store(folder), Settings()

    def commit(stage: str, suffix: str, keys: list[str], counters: Counter, about: About) -> None:
        files = (StoredFile(f"{stage}/{key}.{suffix}", 0, fingerprint(key)[:16]) for key in keys)
        parts = [Part(key, {suffix: f}, counters) for key, f in zip(keys, files, strict=True)]
        manifest = Manifest(stage, parts, about)
        manifest.commit(store)
        write_index(store, manifest)

    remember(store, settings)
    counts = [[f"w{i}" for i in range(WORDS)], [shards * SHARD_TOKENS // WORDS] * WORDS]
    vocabulary = Vocabulary(pa.table(counts, schema=COUNTS))
    keys = [fingerprint(shard) for shard in range(shards)]
    about: About = {
        "settings": settings.of_stages("count"),
        "vocabulary": store.write("vocab/words.parquet", vocabulary.to_bytes()).to_json(),
        "sources": [key[:16] for key in keys],
        "rules": None,
    }
    counters = Counter({"tokens read": SHARD_TOKENS, "tokens kept": SHARD_TOKENS})
    commit("ids", "arrow", keys, counters, about)

    draws = record_keys(PreparedCorpus(store), fit_defaults(settings, vocabulary.counts))
    commit("records", "parquet", list(draws.values()), Counter({"records kept": SHARD_TOKENS}), {})
    Path(folder, "records").mkdir()
    for key in draws.values():
        Path(folder, "records", f"{key}.parquet").touch()


def _measure(folder: str) -> dict[str, float]:
    start_numba()
    memory, started = _peak_megabytes(), time.process_time()
    dataset = RecordDataset.from_folder(folder, records="stored")
    schedule = Schedule(dataset.order(0), RANKS)
    opened, peak = time.process_time(), _peak_megabytes()
    steps = min(STEPS, schedule.steps)
    for _ in range(steps):
        for cursor in schedule.cursors:
            cursor.take(1)
    stepped = time.process_time()
    return {
        "start-up, s": opened - started,
        "start-up, peak MB": peak - memory,
        "ordering a step of all ranks, µs": (stepped - opened) / steps * 1e6,
        "position in a checkpoint, kB": len(json.dumps(schedule.remaining())) / 1e3,
    }


def _peak_megabytes() -> float:
    """Linux's figure for this program alone. `getrusage` would include its parent's."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shards", type=int, nargs="?", default=250_000)
    for name, value in trainer_scale(parser.parse_args().shards).items():
        print(f"{name}: {value:,.2f}")

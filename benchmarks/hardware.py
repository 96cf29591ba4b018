"""The CPU kernel's share of what one core can do: multiply-adds, and rows fetched at random."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import njit

from benchmarks.harness import BASELINE, THREADS, Data, print_table
from w2v_core.jit import simd
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines.cpu.engine import CpuEngine
from w2v_core.train.tables import Tables

_CHAINS = tuple(range(12))  # enough independent sums to hide an FMA's latency
_ROUNDS, _AHEAD = 30_000_000, 16


@njit(**simd.KERNEL_OPTIONS)
def _multiply_add(data: np.ndarray, rounds: int) -> None:
    factor, sums = simd.load(data, 0), simd.splat_each(data, 0, _CHAINS)
    for _ in range(rounds):
        sums = simd.outer(sums, (factor,), sums)
    simd.store(data, 0, simd.combine(sums, sums, (factor,))[0])


@njit(**simd.KERNEL_OPTIONS)
def _touch_rows(table: np.ndarray, rows: np.ndarray) -> None:
    """Reads and writes back each row, with no arithmetic to speak of."""
    stride = table.shape[1]
    for at in range(len(rows) - _AHEAD):
        for column in range(0, stride, simd.LANES):
            simd.prefetch(table, rows[at + _AHEAD] * stride + column)
            place = rows[at] * stride + column
            simd.store(table, place, simd.load(table, place) + simd.splat(1e-9))


def _best_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(4))


def _peak(threads: int) -> float:
    """Multiply-adds a second."""

    def work(_: int) -> None:
        _multiply_add(np.zeros(16, np.float32), _ROUNDS)

    with ThreadPoolExecutor(threads) as pool:
        seconds = _best_seconds(lambda: list(pool.map(work, range(threads))))
    return threads * _ROUNDS * len(_CHAINS) * simd.LANES / seconds


def whole_cores() -> float:
    """How many cores' worth of arithmetic all threads get now. Two may be halves of one core."""
    return _peak(THREADS) / _peak(1)


def run(data: Data) -> None:
    peak = _peak(1)
    print(f"\nOne core's peak is {2 * peak / 1e9:.0f} GFLOP/s.")
    header = [
        "Model",
        "ns a record, with sampling",
        "Share of the FMA limit",
        "Share of the memory limit",
    ]
    print_table(header, (_row(data, model, peak) for model in ("skipgram", "cbow")))


def _row(data: Data, model: str, peak: float) -> list[object]:
    dataset = RecordDataset.from_folder(data.prepared("en"), **BASELINE, model=model)
    settings, draw = dataset.settings, dataset.open(0, 0)
    tables = Tables.initial(dataset.corpus.counts, settings, "cpu")
    engine, batches = CpuEngine(tables, dataset, 1), range(draw.batch_count)
    seconds = _best_seconds(lambda: [engine.learn(draw, range(b, b + 1), 0.025) for b in batches])
    context, _, targets, negatives = draw.records(batches)
    # Each score takes three vector operations: itself, and a step for either side.
    scores = (1 + settings.negative) * len(targets if model == "cbow" else context)
    operations = (3 * scores + (2 * len(context) if model == "cbow" else 0)) * settings.vector_size
    outputs = np.column_stack([targets, negatives]).ravel()

    def touch_all() -> None:
        _touch_rows(tables.outputs, outputs)
        _touch_rows(tables.inputs, targets)

    shares = operations / peak / seconds, _best_seconds(touch_all) / seconds
    return [model, round(seconds / len(targets) * 1e9), *(f"{share:.0%}" for share in shares)]

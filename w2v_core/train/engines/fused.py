"""What the fused engines have in common: threads that train, and threads that open shards ahead."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

from w2v_core.train.engines.base import Engine, Loss, learning_rates
from w2v_core.train.order import OPEN_SHARDS, Schedule, Span
from w2v_core.train.replicas.merging import Replicas

Learner = Callable[[Any, range, float], Loss]  # `Engine.learn`, for one thread


class _Task(NamedTuple):
    draw: Future[Any]
    batches: range
    alpha: float


class FusedEngine(Engine):
    """Takes the dataset's batches in the dataset's order, but not as tensors from a loader.

    A loader would copy each batch from thread to thread. Here the records are drawn where they are
    used: on the CPU by the thread that trains on them, and on a GPU by the device.
    """

    def replicate(self) -> tuple[list[Learner], Replicas]:
        """A learner for each thread, and the copies of the tables that they train."""
        return [self.learn], Replicas([self.tables.blocks()])

    @contextmanager
    def running(self, pool: Executor) -> Iterator[Replicas]:
        self._learners, replicas = self.replicate()
        # Opening a shard takes about a tenth of the time of training on it.
        openers = 1 + replicas.threads // 4
        self._pool, self._openers = pool, ThreadPoolExecutor(openers)
        self._most_open = OPEN_SHARDS + openers
        try:
            yield replicas
        finally:
            self._openers.shutdown(cancel_futures=True)
            self._learners.clear()  # they refer back to the engine, and would keep its tables alive

    def start_epoch(self, schedule: Schedule, rank: int) -> None:
        self._epoch, self._cursor = schedule.epoch, schedule.cursors[rank]
        self._draws: dict[int, Future[Any]] = {}  # by shard

    def train_round(self, spans: Sequence[Span], alphas: tuple[float, float]) -> list[Loss]:
        def learn_all(learn: Learner, tasks: Iterable[_Task]) -> list[Loss]:
            return [learn(draw.result(), batches, alpha) for draw, batches, alpha in tasks]

        mine, *others = self._assign(self._tasks(spans, alphas))
        in_pool = self._pool.map(learn_all, self._learners[1:], others)
        return [*learn_all(self._learners[0], mine), *chain.from_iterable(in_pool)]

    def _assign(self, tasks: Iterator[_Task]) -> list[Iterable[_Task]]:
        """Each task goes to the first thread that is free, unless that has to be predictable."""
        threads, lock = len(self._learners), threading.Lock()
        if self.settings.deterministic:
            listed = list(tasks)
            return [listed[thread::threads] for thread in range(threads)]

        def take() -> _Task | None:
            with lock:
                return next(tasks, None)

        return [iter(take, None) for _ in range(threads)]

    def _tasks(self, spans: Sequence[Span], alphas: tuple[float, float]) -> Iterator[_Task]:
        """Before each task, starts opening the shards that come soon, and drops finished ones."""
        upcoming = islice(self._cursor.upcoming_shards(), self._most_open)
        uses = [*(span.shard for span in spans), *upcoming]
        last_uses = {shard: at for at, shard in enumerate(uses)}
        rates = learning_rates([len(span.batches) for span in spans], alphas)
        for index, (span, alpha) in enumerate(zip(spans, rates, strict=True)):
            soon = islice((s for s, at in last_uses.items() if at >= index), self._most_open)
            self._draws = {
                shard: self._draws.get(shard) or self._openers.submit(self.open, self._epoch, shard)
                for shard in dict.fromkeys((span.shard, *soon))
            }
            yield _Task(self._draws[span.shard], span.batches, alpha)

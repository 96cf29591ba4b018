"""Runs an engine's threads over spans of batches, opening the shards ahead of them."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any

from w2v_core.train.engines.base import Engine, Learner, Loss
from w2v_core.train.spans import MIXED, Span, length

Lesson = tuple[Future[Any], range, float]  # a draw, some of its batches, their learning rate


class Feed:
    def __init__(
        self, engine: Engine, learners: Sequence[Learner], pool: ThreadPoolExecutor
    ) -> None:
        self._engine, self._learners, self._pool = engine, learners, pool
        # Opening a shard takes about a tenth of the time of training on it.
        self._lookahead = 1 + len(learners) // 4
        self._openers = ThreadPoolExecutor(self._lookahead)
        self._draws: dict[tuple[int, int], Future[Any]] = {}

    def close(self) -> None:
        self._openers.shutdown(cancel_futures=True)

    def teach(
        self, epoch: int, spans: list[Span], upcoming: list[Span], alphas: tuple[float, float]
    ) -> list[Loss]:
        """Trains on `spans`, with the learning rate going from one of `alphas` to the other."""
        if not spans:
            self._engine.idle(sum(alphas) / 2)
            return []

        def learn_all(learn: Learner, lessons: Iterable[Lesson]) -> list[Loss]:
            return [learn(draw.result(), batches, alpha) for draw, batches, alpha in lessons]

        mine, *others = self._deal(self._lessons(epoch, spans, upcoming, alphas))
        helped = self._pool.map(learn_all, self._learners[1:], others)
        return [*learn_all(self._learners[0], mine), *chain.from_iterable(helped)]

    def _deal(self, lessons: Iterator[Lesson]) -> list[Iterable[Lesson]]:
        """Each lesson goes to the first thread that is free, unless that has to be predictable."""
        threads, turn = len(self._learners), threading.Lock()
        if self._engine.settings.deterministic:
            listed = list(lessons)
            return [listed[thread::threads] for thread in range(threads)]

        def take() -> Lesson | None:
            with turn:
                return next(lessons, None)

        return [iter(take, None) for _ in range(threads)]

    def _lessons(
        self, epoch: int, spans: list[Span], upcoming: list[Span], alphas: tuple[float, float]
    ) -> Iterator[Lesson]:
        done, total, (first, last) = 0, length(spans), alphas
        ahead = MIXED + self._lookahead
        last_uses = {span.shard: at for at, span in enumerate([*spans, *upcoming[:ahead]])}
        for index, span in enumerate(spans):
            near = islice((shard for shard, at in last_uses.items() if at >= index), ahead)
            self._draws = {
                key: self._draws.get(key) or self._openers.submit(self._engine.open, *key)
                for key in dict.fromkeys((epoch, shard) for shard in (span.shard, *near))
            }
            alpha = first + (last - first) * (done + len(span.batches) / 2) / total
            done += len(span.batches)
            yield self._draws[epoch, span.shard], span.batches, alpha

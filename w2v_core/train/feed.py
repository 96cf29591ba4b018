"""Runs an engine over spans of batches, opening the shards ahead of it."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any

import numpy as np

from w2v_core.train.engines.base import Engine, Loss
from w2v_core.train.spans import MIXED, Span, length

Lesson = tuple[Future[Any], range, float]  # a draw, some of its batches, their learning rate


class Feed:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        # Opening a shard takes about a tenth of the time of training on it.
        self._lookahead = 1 + engine.threads // 4
        self._openers = ThreadPoolExecutor(self._lookahead)
        self._learners = ThreadPoolExecutor(engine.threads)
        self._draws: dict[tuple[int, int], Future[Any]] = {}

    def close(self) -> None:
        for pool in (self._openers, self._learners):
            pool.shutdown(cancel_futures=True)

    def teach(
        self, epoch: int, spans: list[Span], upcoming: list[Span], alphas: tuple[float, float]
    ) -> list[Loss]:
        """Trains on `spans`, with the learning rate going from one of `alphas` to the other."""
        if not spans:
            self.engine.idle(sum(alphas) / 2)
            return []
        lessons, turn = self._lessons(epoch, spans, upcoming, alphas), threading.Lock()

        def learn_until_done() -> list[Loss]:
            losses: list[Loss] = []
            while True:
                with turn:
                    lesson = next(lessons, None)
                if lesson is None:
                    return losses
                draw, batches, alpha = lesson
                losses.append(self.engine.learn(draw.result(), batches, alpha))

        helpers = [self._learners.submit(learn_until_done) for _ in range(self.engine.threads - 1)]
        return learn_until_done() + [loss for helper in helpers for loss in helper.result()]

    def _lessons(
        self, epoch: int, spans: list[Span], upcoming: list[Span], alphas: tuple[float, float]
    ) -> Iterator[Lesson]:
        done, total = 0, length(spans)
        for index, span in enumerate(spans):
            near = islice(chain(spans[index:], upcoming), MIXED + self._lookahead)
            self._draws = {
                key: self._draws.get(key) or self._openers.submit(self.engine.open, *key)
                for key in dict.fromkeys((epoch, other.shard) for other in near)
            }
            alpha = float(np.interp(done + len(span.batches) / 2, (0, total), alphas))
            done += len(span.batches)
            yield self._draws[epoch, span.shard], span.batches, alpha

"""The training loop. Every replica runs it, in step with the others.

An epoch is dealt out in equal shares, and trained in rounds. After a round, replicas merge the
rows that are due. When all rows have been merged, or there is one replica, the state is
*settled*: the same everywhere. Only then is loss reported, a checkpoint written or a stop agreed.
"""

import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy
from threading import BrokenBarrierError

import torch

from w2v_core.errors import DivergedError, StoppedError, UserError
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines import make_engine
from w2v_core.train.engines.base import Engine, Loss
from w2v_core.train.feed import Feed
from w2v_core.train.groups import Group
from w2v_core.train.replicas import Merger
from w2v_core.train.spans import cut, deal, length
from w2v_core.train.state import State
from w2v_core.train.tables import Tables
from w2v_core.train.traffic import row_traffic

# Threads wait for each other at the end of a round, for half a batch on average.
LONGEST_ROUND = 64  # calls for each thread
ROUNDS_PER_EPOCH = 8  # at least, for a loss curve
# Untrained tables score log 2 on each row. Healthy training only falls from there.
DIVERGED = 3 * math.log(2)


class Observer:
    """Watches training from the first replica of a process."""

    stop_signal = 0  # set it to stop at the next settled state

    def restore(self, engine: Engine) -> State:
        """Where to start. May load tensors into `engine.state()`."""
        return State()

    def epoch_began(self, state: State) -> None: ...

    def settled(self, state: State, engine: Engine, stopping: bool) -> None: ...

    def epoch_ended(self, state: State, engine: Engine) -> None: ...


def train(tables: Tables, dataset: RecordDataset, threads: int, observer: Observer) -> State:
    """Trains `tables` in place."""
    settings = dataset.settings
    if not dataset.plan(0):
        raise UserError("There is nothing to train on: the text has no word of the vocabulary.")
    # Hogwild threads race, so to be deterministic each is a replica with tables of its own.
    replicas = threads if settings.deterministic and settings.engine == "fused" else 1
    torch.set_num_threads(threads // replicas)
    first = make_engine(tables, dataset, threads // replicas)
    state = observer.restore(first)
    engines = [first, *(make_engine(tables.copy(), dataset, 1) for _ in range(replicas - 1))]
    leader, *followers = (
        _Replica(engine, group, deepcopy(state), observer if engine is first else Observer())
        for engine, group in zip(engines, Group.of_threads(replicas), strict=True)
    )
    with ThreadPoolExecutor(replicas) as pool:
        running = [pool.submit(follower.run) for follower in followers]
        try:
            leader.run()
        except BrokenBarrierError:  # a follower failed, and its error is the one to show
            errors = (future.exception() for future in running)
            raise next(e for e in errors if e and not isinstance(e, BrokenBarrierError)) from None
    if not any(predictions for _, predictions in leader.state.epoch_losses):
        raise UserError(
            "There is nothing to train on: no sentence has two words left after --min-count and "
            "--sample. Put a whole sentence or session on each line, or lower those settings."
        )
    return leader.state


class _Replica:
    def __init__(self, engine: Engine, group: Group, state: State, observer: Observer) -> None:
        self.state, self._engine, self._group, self._observer = state, engine, group, observer
        self._dataset, self._settings = engine.dataset, engine.settings
        self._traffic = row_traffic(
            self._dataset.corpus.counts, self._settings, engine.tables.paths
        )
        plan = self._dataset.plan(0)
        self._epoch_batches = length(plan)
        self._batch_tokens = sum(map(self._dataset.tokens_in, plan)) / self._epoch_batches
        self._merger = None
        calls = self._epoch_batches // (ROUNDS_PER_EPOCH * engine.threads * engine.stride)
        self._round = engine.threads * engine.stride * min(max(calls, 1), LONGEST_ROUND)
        if group.size > 1:
            self._round = (
                1
                if engine.synchronous
                else engine.threads * engine.stride * int(os.environ.get("ROUND", 1))
            )
        if group.size > 1 and not engine.synchronous:
            self._merger = Merger(
                engine.tables,
                self._traffic,
                group,
                self._round * self._batch_tokens,
                self._settings.model == "cbow",
            )
        self._losses: list[Loss] = []
        self._clock = time.perf_counter()

    def run(self) -> None:
        try:
            with closing(Feed(self._engine)) as feed:
                while self.state.epoch < self._settings.epochs:
                    self._run_epoch(feed)
        except BaseException:
            self._group.barrier.abort()
            raise

    def _run_epoch(self, feed: Feed) -> None:
        state, group = self.state, self._group
        if not state.shares:
            state.round, state.shares = 0, [self._dataset.plan(state.epoch)]
            state.epoch_losses.append([0.0, 0.0])
        if len(state.shares) != group.size:
            state.shares = deal([span for share in state.shares for span in share], group.size)
        left = sum(map(length, state.shares))
        self._observer.epoch_began(state)
        while left:
            taken, rest = zip(*(cut(share, self._round) for share in state.shares), strict=True)
            batches = sum(map(length, taken))
            alphas = self._alpha(left), self._alpha(left - batches)
            self._losses += feed.teach(state.epoch, taken[group.rank], rest[group.rank], alphas)
            left -= batches
            state.shares, state.round, state.alpha = list(rest), state.round + 1, alphas[1]
            state.tokens += batches * self._batch_tokens
            effort = sum(alphas) / 2 * batches * self._batch_tokens / group.size
            if not self._merger or self._merger.merge(
                state.round, effort, not left, self._epochs_done(left)
            ):
                self._settle(left)
        state.epoch, state.shares = state.epoch + 1, []
        self._observer.epoch_ended(state, self._engine)

    def _epochs_done(self, batches_left: int) -> float:
        return self.state.epoch + 1 - batches_left / self._epoch_batches

    def _alpha(self, batches_left: int) -> float:
        progress = self._epochs_done(batches_left) / self._settings.epochs
        return self._settings.alpha + (self._settings.min_alpha - self._settings.alpha) * progress

    def _settle(self, batches_left: int) -> None:
        state, signal = self.state, self._observer.stop_signal
        mine = [float(sum(loss[field] for loss in self._losses)) for field in (0, 1)]
        mine += [signal, bool(signal)]
        shared = torch.tensor(mine, dtype=torch.float64, device=self._engine.tables.device)
        total, predictions, signals, stopping = self._group.sum(shared).tolist()
        self._losses.clear()
        if not total <= DIVERGED * self._traffic.rows_scored * predictions:  # or is NaN
            raise DivergedError(
                f"Training diverged in epoch {state.epoch + 1}: the mean loss reached "
                f"{total / predictions:.3g}, and nothing was exported. Lower --alpha, "
                f"from {self._settings.alpha:g} to {min(self._settings.alpha / 2, 0.025):g}."
            )
        state.epoch_losses[-1][0] += total
        state.epoch_losses[-1][1] += predictions
        if predictions:
            state.record(self._epochs_done(batches_left), total / predictions)
        now = time.perf_counter()
        state.seconds, self._clock = state.seconds + now - self._clock, now
        state.bytes_reduced += self._group.bytes_reduced
        self._group.bytes_reduced = 0
        self._observer.settled(state, self._engine, bool(stopping))
        if stopping:
            raise StoppedError(round(signals / stopping))

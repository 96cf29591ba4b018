"""The training loop. Every process runs it, in step with the others.

An epoch is divided evenly among the processes (see `order`), and trained in rounds. After a round,
the replicas of the tables merge the rows that are due. A checkpoint waits until all rows have been
merged, so that one copy of the tables describes every replica.
"""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import numpy as np

from w2v_core.errors import DivergedError, StoppedError, UserError
from w2v_core.train.engines import make_engine
from w2v_core.train.engines.base import Engine, Loss
from w2v_core.train.epochs import EpochSource
from w2v_core.train.order import Schedule
from w2v_core.train.replicas.groups import all_reduce_min, all_reduce_sum, process_rank
from w2v_core.train.replicas.merging import Merger, Replicas
from w2v_core.train.state import State
from w2v_core.train.tables import Tables

# Threads wait for each other at the end of a round, for half a batch on average, so rounds are as
# long as these allow.
LONGEST_ROUND = 64  # turns for each thread
REPORTS_PER_EPOCH = 8
MERGES_PER_EPOCH = 16  # times the number of copies of the whole tables, counted as two at least
# The mean loss for one output row that counts as divergence. Untrained tables give log 2, and
# healthy training only falls from there.
DIVERGED = 3 * math.log(2)


class Observer:
    """Follows training. Each hook does nothing unless it is overridden."""

    stop_signal = 0  # set it to stop after a checkpoint

    def restore(self, engine: Engine) -> State:
        """Where to start. May load arrays into `engine.state()`."""
        return State()

    def progressed(self, state: State) -> None: ...

    def wants_checkpoint(self) -> bool:
        return False

    def checkpoint(self, state: State, engine: Engine) -> None: ...

    def epoch_ended(self, state: State, engine: Engine) -> None: ...


def train(tables: Tables, dataset: EpochSource, threads: int, observer: Observer) -> State:
    """Trains `tables` in place."""
    *_, state = epochs(tables, dataset, threads, observer)
    return state


def epochs(
    tables: Tables, dataset: EpochSource, threads: int, observer: Observer
) -> Iterator[State]:
    """As `train`, but pauses before the first epoch and after each."""
    settings = dataset.settings
    if not dataset.epoch_batches[0]:
        raise UserError("There is nothing to train on: the text has no word of the vocabulary.")
    threads = all_reduce_min(threads)  # rounds depend on it, and all ranks must agree
    engine = make_engine(tables, dataset, threads)
    state = observer.restore(engine)
    with ThreadPoolExecutor(threads) as pool, engine.running(pool) as replicas:
        loop = _Loop(engine, replicas, pool, state, observer)
        yield state
        while state.epoch < settings.epochs:
            loop.run_epoch()
            yield state
    if not any(predictions for _, predictions in state.epoch_losses):
        raise UserError(
            "There is nothing to train on: no sentence has two words left after --min-count and "
            "--sample. Put a whole sentence or session on each line, or lower those settings."
        )


class _Loop:
    def __init__(
        self, engine: Engine, replicas: Replicas, pool: ThreadPoolExecutor, state: State,
        observer: Observer,
    ) -> None:  # fmt: skip
        self._engine, self._state, self._observer = engine, state, observer
        self._dataset, self._settings = engine.dataset, engine.settings
        self._rank, self._ranks = process_rank()
        self._threads, self._replicas = replicas.threads, self._ranks * len(replicas.rows)
        self._batch_tokens = self._dataset.batch_tokens
        self._epoch_ends = list(accumulate(self._dataset.epoch_batches))

        per_rank = self._epoch_ends[-1] // self._settings.epochs // self._ranks
        between_reports = self._batches_within(per_rank // REPORTS_PER_EPOCH, engine.stride)
        self._round, self._merger = between_reports, None
        if self._replicas > 1 and engine.synchronous:
            self._round = 1
        elif self._replicas > 1:
            merges = MERGES_PER_EPOCH * max(self._ranks * replicas.full_copies, 2)
            self._round = self._batches_within(per_rank // merges)
            tokens = self._round * self._batch_tokens
            self._merger = Merger(
                engine.tables, replicas, self._dataset, engine.traffic, tokens, pool.map
            )
        self._rounds_per_report = max(between_reports // self._round, 1)
        self._losses: list[Loss] = []
        self._clock = time.perf_counter()

    def _batches_within(self, limit: int, stride: int = 1) -> int:
        """The size of a round that keeps all threads equally busy."""
        step = self._threads * stride
        return step * min(max(limit // step, 1), LONGEST_ROUND)

    def run_epoch(self) -> None:
        state = self._state
        if not state.remaining:
            state.round = 0
            state.epoch_losses.append([0.0, 0.0])
        schedule = Schedule(self._dataset.order(state.epoch), self._ranks, state.remaining)
        self._engine.start_epoch(schedule, self._rank)
        while schedule.left:
            alpha_tokens = self._train_round(schedule)
            is_last = not schedule.left
            is_merged = self._merge(alpha_tokens, schedule.left, everything=is_last)
            is_due = is_last or state.round % self._rounds_per_report == 0
            if is_due or (is_merged and self._merger):  # a full merge is a chance to checkpoint
                self._report(schedule, is_merged)
        state.epoch, state.remaining = state.epoch + 1, []
        self._observer.epoch_ended(state, self._engine)

    def _train_round(self, schedule: Schedule) -> float:
        """Returns the learning rate times the tokens of one replica."""
        state, left = self._state, schedule.left
        taken = [cursor.take(self._round, self._engine.stride) for cursor in schedule.cursors]
        batches = left - schedule.left
        alphas = self._alpha(left), self._alpha(left - batches)
        boost = self._merger.boost if self._merger else 1
        boosted = alphas[0] * boost, alphas[1] * boost
        self._losses += self._engine.train_round(taken[self._rank], boosted)
        state.round, state.alpha = state.round + 1, alphas[1]
        state.tokens += batches * self._batch_tokens
        return sum(alphas) / 2 * batches * self._batch_tokens / self._replicas

    def _merge(self, alpha_tokens: float, left: int, everything: bool) -> bool:
        """Whether the replicas are now equal."""
        if self._merger is None:
            return True
        is_merged = self._merger.merge(
            self._state.round, alpha_tokens, self._epochs_done(left), everything
        )
        self._state.bytes_reduced += self._merger.bytes_reduced
        self._merger.bytes_reduced = 0
        return is_merged

    def _epochs_done(self, batches_left: int) -> float:
        return self._state.epoch + 1 - batches_left / self._dataset.epoch_batches[self._state.epoch]

    def _alpha(self, batches_left: int) -> float:
        progress = (self._epoch_ends[self._state.epoch] - batches_left) / self._epoch_ends[-1]
        return self._settings.alpha + (self._settings.min_alpha - self._settings.alpha) * progress

    def _report(self, schedule: Schedule, is_merged: bool) -> None:
        """Pools the processes' losses, and their wishes to stop or to write a checkpoint."""
        state, observer, left = self._state, self._observer, schedule.left
        signal = observer.stop_signal
        mine = [float(sum(loss[field] for loss in self._losses)) for field in (0, 1)]
        mine += [signal, bool(signal), observer.wants_checkpoint()]
        # On the CPU, where an all-reduce returns only once every rank has joined it.
        shared = np.array(mine, np.float64)
        total, predictions, signals, stopping, wanted = all_reduce_sum(shared).tolist()
        self._losses.clear()
        self._require_sane(total, predictions)
        now = time.perf_counter()
        state.record(self._epochs_done(left), total, predictions, now - self._clock)
        self._clock = now
        observer.progressed(state)
        # A merge out of turn would change the result, so a deterministic run waits for one.
        if (stopping or wanted) and (is_merged or not self._settings.deterministic):
            if not is_merged:
                self._merge(0, left, everything=True)
            state.remaining = schedule.remaining()
            observer.checkpoint(state, self._engine)
            if stopping:
                # A launcher may end every rank once one exits, so wait for rank 0's checkpoint.
                all_reduce_sum(shared)
                raise StoppedError(round(signals / stopping))

    def _require_sane(self, total: float, predictions: float) -> None:
        if not total <= DIVERGED * self._engine.traffic.rows_scored * predictions:  # or is NaN
            alpha = self._settings.alpha
            raise DivergedError(
                f"Training diverged in epoch {self._state.epoch + 1}: the mean loss reached "
                f"{total / predictions:.3g}, and nothing was exported. Lower --alpha, "
                f"from {alpha:g} to {min(alpha / 2, 0.025):g}."
            )

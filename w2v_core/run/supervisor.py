"""What the `w2v train` program does around the loop: progress, checkpoints and signals."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from tqdm import tqdm

from w2v_core.config import Settings
from w2v_core.run.checkpoints import Checkpoints
from w2v_core.train.arrays import to_numpy
from w2v_core.train.engines.base import Engine
from w2v_core.train.loop import Observer
from w2v_core.train.replicas.groups import process_rank
from w2v_core.train.state import State
from w2v_core.vectors.keyed_vectors import KeyedVectors

log = logging.getLogger(__name__)

CHECKPOINT_OVERHEAD = 0.025  # the most of the time to spend on them, unless an interval is given
LOG_SECONDS = 30  # between progress lines, where there is no terminal for a bar
_BAR = "{desc} {percentage:3.0f}%|{bar}| {remaining} left, {rate_fmt}{postfix}"


class Supervisor(Observer):
    def __init__(
        self,
        settings: Settings,
        checkpoints: Checkpoints,
        total_tokens: float,
        watched: KeyedVectors | None,
    ) -> None:
        self._settings, self._checkpoints, self._watched = settings, checkpoints, watched
        self._is_rank_zero, self._total = process_rank()[0] == 0, total_tokens
        self._checkpoint_due = time.monotonic() + settings.checkpoint_every
        self._logged = time.monotonic()
        self._bar = tqdm(disable=True)

    @contextmanager
    def handling_signals(self) -> Iterator[None]:
        """Turns Ctrl-C and SIGTERM into a request to write a checkpoint and stop."""
        stops = (signal.SIGINT, signal.SIGTERM)
        previous = [signal.signal(number, self._request_stop) for number in stops]
        try:
            yield
        finally:
            self._bar.close()
            for number, handler in zip(stops, previous, strict=True):
                signal.signal(number, handler)

    def _request_stop(self, number: int, _frame: FrameType | None) -> None:
        self.stop_signal = number

    def restore(self, engine: Engine) -> State:
        state = self._checkpoints.restore(engine.state()) or State()
        if state.tokens:
            log.info(
                "train: resuming from a checkpoint, at %.0f%%", 100 * state.tokens / self._total
            )
        self._bar = tqdm(
            total=round(self._total),
            initial=int(state.tokens),
            unit=" words",
            unit_scale=True,
            bar_format=_BAR,
            leave=False,
            disable=None if self._is_rank_zero else True,
        )
        return state

    def progressed(self, state: State) -> None:
        self._bar.set_description_str(f"epoch {state.epoch + 1}/{self._settings.epochs}", False)
        self._bar.set_postfix_str(
            f"alpha {state.alpha:.4f}, loss {state.mean_losses()[-1]:.4f}", False
        )
        self._bar.update(int(state.tokens) - self._bar.n)
        if self._bar.disable and time.monotonic() - self._logged > LOG_SECONDS:
            self._log(state, state.epoch + 1)

    def wants_checkpoint(self) -> bool:
        return self._is_rank_zero and time.monotonic() >= self._checkpoint_due

    def checkpoint(self, state: State, engine: Engine) -> None:
        if not self._is_rank_zero:
            return
        started = time.monotonic()
        self._checkpoints.save(state, engine.state())
        affordable = (time.monotonic() - started) / CHECKPOINT_OVERHEAD
        interval = max(self._settings.checkpoint_every, affordable)
        interval = self._settings.with_defaults(checkpoint_every=interval).checkpoint_every
        self._checkpoint_due = time.monotonic() + interval

    def epoch_ended(self, state: State, engine: Engine) -> None:
        if not self._is_rank_zero:
            return
        with tqdm.external_write_mode():
            self._log(state, state.epoch)
            if keys := self._watched:
                vectors = to_numpy(engine.tables.weights()["inputs"])
                now = KeyedVectors.from_arrays(keys.index_to_key, vectors, rules=keys.rules)
                for word in watched_words(self._settings):
                    nearest = (str(key) for key, _ in now.most_similar(word, topn=8))
                    log.info("  %s: %s", word, ", ".join(nearest))

    def _log(self, state: State, epoch: int) -> None:
        rate, self._logged = state.tokens / state.seconds, time.monotonic()
        log.info(
            "train: epoch %d/%d, %s words/s, %s left, alpha %.4f, loss %.4f",
            *(epoch, self._settings.epochs, tqdm.format_sizeof(rate)),
            tqdm.format_interval(max(self._total - state.tokens, 0) / rate),
            *(state.alpha, state.mean_losses()[-1]),
        )


def watched_words(settings: Settings) -> list[str]:
    return [
        word
        for listed in settings.watch_words.replace("，", ",").split(",")
        if (word := listed.strip())
    ]

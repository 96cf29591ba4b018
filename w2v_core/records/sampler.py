"""The one sampler: records as a pure function of the id shard, settings, seed and epoch.

Beam calls it to store records, and the trainer to draw them live, so both see the same ones.
"""

from typing import NamedTuple

import numpy as np

from w2v_core.config import SESSION_WINDOW, Settings
from w2v_core.errors import UserError
from w2v_core.jit.simd import COPY_WIDTH
from w2v_core.records import draws
from w2v_core.records.batch import Records
from w2v_core.records.sampling import batch_counts, keep_probabilities, noise_probabilities
from w2v_core.store.files import fingerprint
from w2v_core.text.shards import Sentences

LONGEST_REACH = 4096  # a sequence's records grow with the square of its length


class Keys(NamedTuple):
    """One key for each stream of random numbers in a draw."""

    subsample: int
    shuffle: int
    window: int
    negatives: int

    @classmethod
    def of(cls, *identity: int) -> "Keys":
        return cls(*(int(fingerprint(stream, identity)[:15], 16) for stream in cls._fields))


def permutation(key: int, count: int) -> np.ndarray:
    return np.argsort(draws.shuffle_ranks(key, count), kind="stable")


def start_numba() -> None:
    """Gets Numba's start-up over with: its first call takes a third of a second."""
    permutation(0, 0)


class Sampler:
    def __init__(self, counts: np.ndarray, settings: Settings) -> None:
        self.settings, self.corpus_tokens = settings, int(counts.sum())
        keep = keep_probabilities(counts, settings.sample)
        self.keep_thresholds = (keep * (2**32 - 1)).astype(np.uint32)
        scaled = noise_probabilities(counts, settings.ns_exponent) * len(counts)
        self.noise_table = draws.alias_table(scaled, np.argsort(scaled, kind="stable"))

    def keys(self, epoch: int, shard_index: int) -> Keys:
        return Keys.of(self.settings.seed, epoch, shard_index)

    def reaches(self, shard: Sentences) -> tuple[int, int]:
        """The least and the most that a window may reach to each side."""
        window = self.settings.window
        longest = int(np.diff(shard.offsets).max(initial=1))
        if min(window or longest, longest) > LONGEST_REACH:
            raise UserError(
                f"A sequence has {longest:,} tokens, and a window can span {LONGEST_REACH:,}. "
                "Set a smaller --window, or split long sessions with --session-gap."
            )
        if window == SESSION_WINDOW:
            return longest, longest
        return (window if self.settings.fixed_window else 1), window

    def batch_count(self, shard: Sentences) -> int:
        return int(batch_counts(np.array(len(shard.ids)), self.corpus_tokens))


class Draw:
    """One shard's records for one epoch, as shuffled blocks of tokens, grouped into batches."""

    def __init__(self, sampler: Sampler, shard: Sentences, epoch: int, shard_index: int) -> None:
        self._sampler, self._keys = sampler, sampler.keys(epoch, shard_index)
        self._reaches = sampler.reaches(shard)
        self._tokens, self._sentences = draws.subsample(
            read_only(shard.ids), shard.offsets, sampler.keep_thresholds, self._keys.subsample
        )
        self.kept_tokens = int(self._sentences[-1])
        self._blocks = permutation(self._keys.shuffle, -(-self.kept_tokens // draws.BLOCK))
        starts = np.arange(len(self._blocks)) * draws.BLOCK
        self._first_sentences = np.searchsorted(self._sentences, starts, "right") - 1
        self.batch_count = sampler.batch_count(shard)

    def records(self, batches: range) -> Records:
        start, stop = (
            len(self._blocks) * b // self.batch_count for b in (batches.start, batches.stop)
        )
        centres, context, offsets, targets = draws.windows(
            self._tokens, self._sentences, self._blocks[start:stop], self._first_sentences,
            self._reaches, self._keys.window,
        )  # fmt: skip
        return Records(context, offsets, targets, self._negatives(centres, targets))

    def _negatives(self, centres: np.ndarray, targets: np.ndarray) -> np.ndarray:
        each, table = self._sampler.settings.negative, self._sampler.noise_table
        padded = np.empty(len(centres) * each + COPY_WIDTH, np.int32)
        drawn = padded[:-COPY_WIDTH].reshape(len(centres), each)
        noise = np.zeros(draws.NOISE_PERIOD * each + COPY_WIDTH, np.int32)
        draws.fill_negatives(drawn, centres, targets, table, self._keys.negatives, noise)
        return drawn


def read_only(array: np.ndarray) -> np.ndarray:
    """Arrow's arrays are read-only, and Numba would compile again for a writable one."""
    view = array.view()
    view.flags.writeable = False
    return view

"""The sampler of `w2v_core.records.draws` in Triton: the same hashes, and so the same records."""

import numpy as np
import torch
import triton
import triton.language as tl

from w2v_core.records import draws
from w2v_core.records.sampler import permutation
from w2v_core.train.engines.gpu.transfer import DeviceBatches, DeviceRecords, launch, upload
from w2v_core.train.epochs import EpochSource

BLOCK, REDRAWS = tl.constexpr(draws.BLOCK), tl.constexpr(draws.REDRAWS)
NOISE_PERIOD = tl.constexpr(draws.NOISE_PERIOD)
GAMMA, MIX_1, MIX_2 = map(tl.constexpr, (draws.GAMMA, draws.MIX_1, draws.MIX_2))


class DeviceSampler:
    def __init__(self, dataset: EpochSource, device: torch.device) -> None:
        self._dataset, self._sampler, self._device = dataset, dataset.sampler, device
        self._thresholds, self._noise = (
            upload(table.astype(np.int64), device)
            for table in (self._sampler.keep_thresholds, self._sampler.noise_table)
        )

    def draw(self, epoch: int, shard_index: int) -> DeviceBatches:
        """A whole shard: a record or a gap for each position of each shuffled block."""
        shard = self._dataset.corpus.load_shard(shard_index)
        keys, each = self._sampler.keys(epoch, shard_index), self._sampler.settings.negative
        ids, offsets = upload(shard.ids, self._device), upload(shard.offsets, self._device)

        keep = torch.empty_like(ids, dtype=torch.bool)
        programs = triton.cdiv(len(ids), draws.BLOCK)
        launch(subsample, programs, keep, ids, self._thresholds, len(ids), keys.subsample)
        kept = keep.nonzero().squeeze(1)  # waits for this thread's stream, not for training
        tokens, sentences = ids[kept], torch.searchsorted(kept, offsets)

        order = permutation(keys.shuffle, triton.cdiv(len(tokens), draws.BLOCK))
        within = torch.arange(draws.BLOCK, device=self._device)
        centres = upload(order[:, None] * draws.BLOCK, self._device).add(within).flatten()
        ends = torch.searchsorted(sentences, centres, right=True)
        columns = (ids.new_empty(len(centres)) for _ in range(4))
        records = DeviceRecords(tokens, *columns, ids.new_empty(len(centres), each))  # type: ignore[call-arg]
        if len(order):
            launch(
                fill_records, len(order), centres, ends, sentences, self._noise, records,
                len(tokens), len(self._noise), *self._sampler.reaches(shard),
                keys.window, keys.negatives, NEGATIVES=each,
            )  # fmt: skip
        batches = int(self._dataset.batch_counts[shard_index])
        bounds = [len(order) * b // batches * draws.BLOCK for b in range(batches + 1)]
        return DeviceBatches(records, bounds)


@triton.jit
def _random_bits(key: tl.tensor, position: tl.tensor) -> tl.tensor:
    bits = key.to(tl.uint64) + tl.cast(position, tl.uint64) * GAMMA
    bits = (bits ^ bits >> 30) * MIX_1
    bits = (bits ^ bits >> 27) * MIX_2
    return bits ^ bits >> 31


@triton.jit
def _below(bits: tl.tensor, limit: tl.tensor) -> tl.tensor:
    return ((bits >> 32) * limit.to(tl.uint64) >> 32).to(tl.int64)


@triton.jit
def _low_half(bits: tl.tensor) -> tl.tensor:
    return (bits & 0xFFFFFFFF).to(tl.int64)


@triton.jit
def _noise_word(noise: tl.tensor, words: tl.tensor, bits: tl.tensor) -> tl.tensor:
    row = _below(bits, words)
    return tl.where(_low_half(bits) < tl.load(noise + 2 * row), row, tl.load(noise + 2 * row + 1))


@triton.jit
def _other_word(
    noise: tl.tensor, words: tl.tensor, word: tl.tensor, bits: tl.tensor, target: tl.tensor
) -> tl.tensor:
    """`word`, unless it is the target."""
    attempt = 1
    while attempt <= REDRAWS and tl.max((word == target).to(tl.int32)) > 0:
        redrawn = _noise_word(noise, words, _random_bits(bits, attempt))
        word = tl.where(word == target, redrawn, word)
        attempt += 1
    other = _below(_random_bits(bits, 0), words - 1)
    return tl.where(word == target, other + (other >= target).to(tl.int64), word)


# Left to itself, Triton compiles again whenever an integer turns out to be 1 or a multiple of 16.
@triton.jit(do_not_specialize=["count", "key"])
def subsample(
    keep: tl.tensor, ids: tl.tensor, thresholds: tl.tensor, count: tl.int64, key: tl.int64
) -> None:
    position = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    threshold = tl.load(thresholds + tl.load(ids + position, position < count, other=0))
    tl.store(keep + position, _low_half(_random_bits(key, position)) <= threshold, position < count)


@triton.jit(do_not_specialize=["count", "words", "nearest", "farthest", "window_key", "noise_key"])
def fill_records(
    centres: tl.tensor, ends: tl.tensor, sentences: tl.tensor, noise: tl.tensor,
    records: DeviceRecords, count: tl.int64, words: tl.int64, nearest: tl.int64, farthest: tl.int64,
    window_key: tl.int64, noise_key: tl.int64, NEGATIVES: tl.constexpr,
) -> None:  # fmt: skip
    """`ends` has, for each centre, the index in `sentences` of its sentence's end."""
    slot = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    centre, end = tl.load(centres + slot), sentences + tl.load(ends + slot)
    present = centre < count
    reach = nearest + _below(_random_bits(window_key, centre), farthest - nearest + 1)
    left = tl.minimum(reach, centre - tl.load(end - 1, present, other=0))
    right = tl.minimum(reach, tl.load(end, present, other=0) - 1 - centre)
    target = tl.load(records.words + centre, present, other=0)
    tl.store(records.firsts + slot, centre - left)
    tl.store(records.lefts + slot, left)
    tl.store(records.lengths + slot, tl.where(present, left + right, 0))
    tl.store(records.targets + slot, target)
    # As in `draws.fill_negatives`, a block's negatives repeat every NOISE_PERIOD tokens.
    in_first_period = centre - centre % BLOCK + centre % NOISE_PERIOD
    for k in range(NEGATIVES):
        word = _noise_word(noise, words, _random_bits(noise_key, in_first_period * NEGATIVES + k))
        bits = _random_bits(noise_key, centre * NEGATIVES + k)
        word = _other_word(noise, words, word, bits, target)
        tl.store(records.negatives + slot * NEGATIVES + k, word)

"""The GPU kernel: each program walks a run of records, doing SGD on one at a time.

A record names some output rows, each with a sign: the target (+1) and the negatives (-1), then the
nodes on the target's Huffman path. They are taken a tile at a time. The tile and its gradient stay
in registers while the context passes by, so an output row is read and written once for all of it.

Tables change only by atomic addition, so no step is lost, and no thread relies on seeing another's
write. Programs read rows that others are about to change; `staleness` bounds the harm.
"""

from typing import NamedTuple, Self

import triton
import triton.language as tl
from torch import Tensor

from w2v_core.config import Settings
from w2v_core.records.sampling import SESSION_CONTEXT
from w2v_core.train.engines.gpu.transfer import DeviceRecords

USUAL_CONTEXT = tl.constexpr(SESSION_CONTEXT)
WIDEST_TILE, MOST_WARPS = 8, 16
WARP_FLOATS = 32 * 32  # of a tile: 32 registers a thread, and as many for its gradient


class Model(NamedTuple):
    inputs: Tensor
    outputs: Tensor
    trainable: Tensor
    input_budget: Tensor  # as in `StalenessLimits`
    output_budget: Tensor
    path_offsets: Tensor
    path_nodes: Tensor
    path_signs: Tensor


class Record(NamedTuple):
    """One of `DeviceRecords`, with pointers to its first context word and its first negative."""

    context: tl.tensor
    left: tl.tensor
    length: tl.tensor
    target: tl.tensor
    negatives: tl.tensor


class Shape(NamedTuple):
    """The kernel's compile-time constants. None depends on the corpus."""

    width: int  # of a table
    columns: int  # the power of two that covers it
    tile: int
    negatives: int
    hierarchical: bool
    cbow: bool

    @classmethod
    def of(cls, width: int, settings: Settings) -> Self:
        columns = triton.next_power_of_2(width)
        rows = WIDEST_TILE if settings.hs else triton.next_power_of_2(1 + settings.negative)
        tile = min(rows, WIDEST_TILE, MOST_WARPS * WARP_FLOATS // columns)
        return cls(width, columns, tile, settings.negative, settings.hs, settings.model == "cbow")

    @property
    def warps(self) -> int:
        """Up to size 128 this is one warp, whose dot products need no shared memory."""
        return max(self.tile * self.columns // WARP_FLOATS, 1)


@triton.jit
def _cells(table: tl.tensor, rows: tl.tensor, SHAPE: tl.constexpr) -> tuple:
    """Pointers to one row or a tile of them, and a mask of the columns that exist."""
    columns = tl.arange(0, SHAPE.columns)[None, :]
    return table + rows.to(tl.int64) * SHAPE.width + columns, columns < SHAPE.width


@triton.jit
def _read(table: tl.tensor, rows: tl.tensor, wanted: tl.tensor, SHAPE: tl.constexpr) -> tl.tensor:
    cells, exists = _cells(table, rows, SHAPE)
    # Atomic additions happen in the L2 cache, and do not refresh each multiprocessor's L1 cache,
    # which would go on serving its old copy of a busy row. So ".cg" reads past L1.
    return tl.load(cells, exists & wanted, other=0.0, cache_modifier=".cg")


@triton.jit
def _step(
    table: tl.tensor, rows: tl.tensor, rate: tl.tensor, direction: tl.tensor, SHAPE: tl.constexpr
) -> None:
    cells, exists = _cells(table, rows, SHAPE)
    rate = tl.broadcast_to(rate, direction.shape)
    tl.atomic_add(cells, rate * direction, exists & (rate > 0), sem="relaxed")


@triton.jit
def _rate(budget: tl.tensor, rows: tl.tensor, alpha: tl.tensor, programs: tl.tensor) -> tl.tensor:
    return tl.minimum(alpha, tl.load(budget + rows) * (1.0 / programs))


@triton.jit
def _input_rate(model: Model, word: tl.tensor, alpha: tl.tensor, programs: tl.tensor) -> tl.tensor:
    return _rate(model.input_budget, word, alpha * tl.load(model.trainable + word), programs)


@triton.jit
def _record(records: DeviceRecords, index: int, SHAPE: tl.constexpr) -> Record:
    return Record(
        records.words + tl.load(records.firsts + index),
        tl.load(records.lefts + index),
        tl.load(records.lengths + index),
        tl.load(records.targets + index),
        records.negatives + tl.cast(index, tl.int64) * SHAPE.negatives,
    )


@triton.jit
def _context_word(record: Record, at: int) -> tl.tensor:
    return tl.load(record.context + at + (record.left <= at).to(tl.int32))


@triton.jit
def _row_count(model: Model, target: tl.tensor, SHAPE: tl.constexpr) -> tl.tensor:
    count = SHAPE.negatives + (SHAPE.negatives > 0)
    if SHAPE.hierarchical:
        path = model.path_offsets + target
        count += (tl.load(path + 1) - tl.load(path)).to(tl.int32)
    return count


@triton.jit
def _tile(model: Model, record: Record, first_slot: int, SHAPE: tl.constexpr) -> tuple:
    """Some of a record's output rows and their signs, as columns. Padding is row 0, with sign 0."""
    slots = first_slot + tl.arange(0, SHAPE.tile)[:, None]
    rows, signs = tl.zeros(slots.shape, tl.int32), tl.zeros(slots.shape, tl.float32)
    if SHAPE.negatives > 0:
        is_noise = (slots > 0) & (slots <= SHAPE.negatives)
        noise = tl.load(record.negatives + (slots - 1), is_noise, other=0)
        rows = tl.where(slots == 0, record.target, noise)
        signs = tl.where(slots == 0, 1.0, tl.where(is_noise, -1.0, 0.0))
        slots -= 1 + SHAPE.negatives
    if SHAPE.hierarchical:
        path = model.path_offsets + record.target
        steps = tl.load(path) + slots
        on_path = (slots >= 0) & (steps < tl.load(path + 1))
        rows += tl.load(model.path_nodes + steps, on_path, other=0)
        signs += tl.load(model.path_signs + steps, on_path, other=0.0)
    return rows, signs


@triton.jit
def _score(hidden: tl.tensor, tile: tl.tensor, signs: tl.tensor) -> tuple:
    """Each row's error, `sign * sigmoid(-margin)`, and the tile's loss. Neither can overflow."""
    margins = signs * tl.sum(tile * hidden, axis=1, keep_dims=True)
    decay = tl.exp(-tl.abs(margins))
    errors = signs * tl.where(margins > 0, decay, 1.0) / (1 + decay)
    losses = tl.maximum(-margins, 0.0) + tl.log(1 + decay)
    return errors, tl.sum(losses * tl.abs(signs))


@triton.jit
def _skipgram(
    model: Model, record: Record, alpha: tl.tensor, chunk: tl.tensor, SHAPE: tl.constexpr
) -> tl.tensor:
    """An output row is updated once for every `chunk` context words."""
    length, programs, loss = record.length, tl.num_programs(0), 0.0
    for first in range(0, length, chunk):
        for slot in range(0, _row_count(model, record.target, SHAPE), SHAPE.tile):
            rows, signs = _tile(model, record, slot, SHAPE)
            tile = _read(model.outputs, rows, signs != 0, SHAPE)
            rates = _rate(model.output_budget, rows, alpha, programs) * tl.abs(signs)
            gradient = tl.zeros(tile.shape, tl.float32)
            for at in range(first, tl.minimum(first + chunk, length)):
                word = _context_word(record, at)
                hidden = _read(model.inputs, word, True, SHAPE)
                rate = _input_rate(model, word, alpha, programs)
                errors, tile_loss = _score(hidden, tile, signs)
                _step(model.inputs, word, rate, tl.sum(errors * tile, 0, keep_dims=True), SHAPE)
                gradient += errors * hidden
                loss += tile_loss
            _step(model.outputs, rows, rates, gradient, SHAPE)
    return loss


@triton.jit
def _cbow(model: Model, record: Record, alpha: tl.tensor, SHAPE: tl.constexpr) -> tl.tensor:
    length, programs, loss = record.length, tl.num_programs(0), 0.0
    hidden = tl.full((1, SHAPE.columns), 0, tl.float32)  # `zeros` refuses this before Triton 3.8
    for at in range(length):
        hidden += _read(model.inputs, _context_word(record, at), True, SHAPE)
    hidden /= length
    gradient = tl.zeros(hidden.shape, tl.float32)
    for slot in range(0, _row_count(model, record.target, SHAPE), SHAPE.tile):
        rows, signs = _tile(model, record, slot, SHAPE)
        tile = _read(model.outputs, rows, signs != 0, SHAPE)
        rates = _rate(model.output_budget, rows, alpha, programs) * tl.abs(signs)
        errors, tile_loss = _score(hidden, tile, signs)
        _step(model.outputs, rows, rates, errors * hidden, SHAPE)
        gradient += tl.sum(errors * tile, 0, keep_dims=True)
        loss += tile_loss
    # The budgets assume contexts of the usual length. A longer one updates more input rows, each
    # by the whole error, so it counts as that many more programs.
    weighted_programs = programs * tl.maximum(length / USUAL_CONTEXT, 1.0)
    for at in range(length):
        word = _context_word(record, at)
        rate = _input_rate(model, word, alpha, weighted_programs)
        _step(model.inputs, word, rate, gradient, SHAPE)
    return loss


@triton.jit(do_not_specialize=["start", "stop", "chunk"])
def learn_records(
    totals: tl.tensor, model: Model, records: DeviceRecords, start: tl.int32, stop: tl.int32,
    alpha: tl.float32, chunk: tl.int32, SHAPE: tl.constexpr,
) -> None:  # fmt: skip
    """Adds the records' loss, and the number of their predictions, to the two float64 `totals`."""
    # Neighbouring records have most of their context words in common. Giving each program a run of
    # consecutive records makes those updates happen one after another, and not at once.
    run = tl.cdiv(stop - start, tl.num_programs(0))
    first = start + tl.program_id(0) * run
    loss, predictions = tl.zeros((), tl.float64), tl.zeros((), tl.int64)
    for index in range(first, tl.minimum(first + run, stop)):
        record = _record(records, index, SHAPE)
        if record.length > 0:
            if SHAPE.cbow:
                loss += _cbow(model, record, alpha, SHAPE)
                predictions += 1
            else:
                loss += _skipgram(model, record, alpha, chunk, SHAPE)
                predictions += record.length
    tl.atomic_add(totals, loss, sem="relaxed")
    tl.atomic_add(totals + 1, predictions.to(tl.float64), sem="relaxed")

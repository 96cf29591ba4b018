"""The fused engine on GPUs: loader threads bring records to the card, and Triton trains on them."""

from concurrent.futures import Future
from typing import Any

import torch

from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines.base import Engine, Loss
from w2v_core.train.engines.gpu.kernel import Model, Shape, learn_records
from w2v_core.train.engines.gpu.sampler import CardSampler
from w2v_core.train.engines.gpu.staleness import Crowding
from w2v_core.train.engines.gpu.transfer import (
    CardRecords,
    Loader,
    Piece,
    launch,
    upload,
    upload_stored,
)
from w2v_core.train.replicas.groups import process_rank
from w2v_core.train.tables import Tables

LONGEST_STRIDE = 32  # batches: a million tokens, or about a shard
STEPS_PER_EPOCH = 16  # of the learning rate, at least
STORED_PIECE = 4  # batches that a loader thread decodes at a time, so that threads share a shard
MOST_LOADERS = 12  # more would only queue for the GIL
SHORTEST_RUN = 32  # records for a program; most of their neighbours are then its own
MOST_WARPS_PER_SM = 16  # crowding is simulated up to here
# A multiprocessor's registers are in four banks. A warp takes its own from one, 256 at a time.
REGISTER_BANKS, REGISTER_STEP = 4, 256

Pieces = dict[range, Future[Piece]]  # by their batches


class GpuEngine(Engine):
    def __init__(self, tables: Tables, dataset: RecordDataset, threads: int) -> None:
        super().__init__(tables, dataset)
        device = tables.device
        crowding = Crowding.of(self.traffic, self.settings.alpha)
        arrays = (crowding.input_room, crowding.output_room, *tables.paths)
        trainable = self.tables.shares()
        self._model = Model(
            tables.inputs, tables.outputs, trainable, *(upload(a, device) for a in arrays)
        )
        self._chunk = self.traffic.chunk(self.settings.alpha)
        self._shape = Shape.of(tables.inputs.shape[1], self.settings)
        self.programs = crowding.programs
        if device.type == "cuda":
            card = torch.cuda.get_device_properties(device)
            fitting = resident_programs(card, self.compiled().n_regs, self._shape.warps)
            self.programs = min(self.programs, fitting)
        share = int(dataset.batch_counts.sum()) // process_rank()[1]
        self.stride = min(max(share // STEPS_PER_EPOCH, 1), LONGEST_STRIDE)
        self._sampler = None if dataset.stored else CardSampler(dataset, device)
        self._loader = Loader(device, min(threads, MOST_LOADERS))

    def compiled(self) -> Any:
        """The kernel, as loaded by a launch on no records."""
        column = self.tables.inputs.new_zeros(1, dtype=torch.int32)
        nothing = CardRecords._make(column for _ in CardRecords._fields)
        return self._launch(1, self._no_loss(), nothing, 0, 0, 0.0)

    def open(self, epoch: int, shard: int) -> Pieces:
        """Does not wait for the pieces, so that several shards load at once."""
        batches = range(self.dataset.batch_counts[shard])
        if self._sampler:
            return {batches: self._loader.submit(self._sampler.draw, epoch, shard)}
        draw = self.dataset.open(epoch, shard)
        parts = (batches[start : start + STORED_PIECE] for start in batches[::STORED_PIECE])
        return {p: self._loader.submit(upload_stored, draw, p, self.tables.device) for p in parts}

    def learn(self, draw: Pieces, batches: range, alpha: float) -> Loss:
        totals = self._no_loss()
        for held, piece in draw.items():
            first, last = max(batches.start, held.start), min(batches.stop, held.stop)
            if first >= last:
                continue
            records, bounds = piece.result()
            start, stop = bounds[first - held.start], bounds[last - held.start]
            programs = min(max((stop - start) // SHORTEST_RUN, 1), self.programs)
            self._launch(programs, totals, records, start, stop, alpha)
            self._loader.in_use(records)
        return Loss(*totals.unbind())

    def _no_loss(self) -> torch.Tensor:
        return self.tables.inputs.new_zeros(2, dtype=torch.float64)

    def _launch(
        self, programs: int, totals: torch.Tensor, records: CardRecords, start: int, stop: int,
        alpha: float,
    ) -> Any:  # fmt: skip
        return launch(
            learn_records, programs, totals, self._model, records, start, stop, alpha, self._chunk,
            SHAPE=self._shape, num_warps=self._shape.warps,
        )  # fmt: skip


def resident_programs(card: Any, registers: int, warps: int) -> int:
    """How many programs of `warps` warps run at once, with `registers` for each thread.

    Any more would wait for a second wave, in which most of the card is idle.
    """
    for_a_warp = -(-registers * card.warp_size // REGISTER_STEP) * REGISTER_STEP
    held = card.regs_per_multiprocessor // REGISTER_BANKS // for_a_warp * REGISTER_BANKS
    return min(held, MOST_WARPS_PER_SM) // warps * card.multi_processor_count

"""The fused engine on GPUs: threads upload records, and Triton trains on them."""

from concurrent.futures import Future
from typing import Any

import torch

from w2v_core.train.engines.base import Loss
from w2v_core.train.engines.fused import FusedEngine
from w2v_core.train.engines.gpu.kernel import Model, Shape, learn_records
from w2v_core.train.engines.gpu.sampler import DeviceSampler
from w2v_core.train.engines.gpu.staleness import StalenessLimits
from w2v_core.train.engines.gpu.transfer import (
    DeviceBatches,
    DeviceRecords,
    Uploader,
    launch,
    upload,
    upload_stored,
)
from w2v_core.train.epochs import EpochSource
from w2v_core.train.replicas.groups import process_rank
from w2v_core.train.tables import Tables

LONGEST_STRIDE = 32  # batches: a million tokens, or about a shard
STEPS_PER_EPOCH = 16  # the fewest launches in an epoch, since each has one learning rate
BATCHES_PER_UPLOAD = 4  # of stored records; few, so that several threads decode one shard
MOST_UPLOAD_THREADS = 12  # more would only queue for the GIL
SHORTEST_RUN = 32  # records for each program, so that few neighbours are updated at once
MOST_WARPS_PER_SM = 16  # the staleness limits were simulated up to this many
# A multiprocessor's registers are in four banks. A warp takes its own from one, 256 at a time.
REGISTER_BANKS, REGISTER_STEP = 4, 256

Uploads = dict[range, Future[DeviceBatches]]  # by their batches


class GpuEngine(FusedEngine):
    def __init__(self, tables: Tables, dataset: EpochSource, threads: int) -> None:
        super().__init__(tables := tables.as_tensors(), dataset)
        torch.set_num_threads(1)  # its idle threads would spin on the cores that upload
        self._device = device = torch.device(tables.device)
        limits = StalenessLimits.of(self.traffic, self.settings.alpha)
        arrays = (limits.input_budget, limits.output_budget, *tables.paths)
        trainable = self.tables.step_scales()
        self._model = Model(
            tables.inputs, tables.outputs, trainable, *(upload(a, device) for a in arrays)
        )
        self._chunk = self.traffic.chunk(self.settings.alpha)
        self._shape = Shape.of(tables.inputs.shape[1], self.settings)
        self.programs = limits.programs
        if device.type == "cuda":
            gpu = torch.cuda.get_device_properties(device)
            fitting = resident_programs(gpu, self.compiled().n_regs, self._shape.warps)
            self.programs = min(self.programs, fitting)
        per_rank = int(dataset.batch_counts.sum()) // process_rank()[1]
        self.stride = min(max(per_rank // STEPS_PER_EPOCH, 1), LONGEST_STRIDE)
        self._sampler = None if dataset.stored else DeviceSampler(dataset, device)
        self._uploader = Uploader(device, min(threads, MOST_UPLOAD_THREADS))

    def compiled(self) -> Any:
        """The compiled kernel. Triton knows its register count only after a launch."""
        column = self.tables.inputs.new_zeros(1, dtype=torch.int32)
        nothing = DeviceRecords._make(column for _ in DeviceRecords._fields)
        return self._launch(1, self._no_loss(), nothing, 0, 0, 0.0)

    def open(self, epoch: int, shard: int) -> Uploads:
        """Does not wait for the uploads, so that several shards load at once."""
        batches = range(self.dataset.batch_counts[shard])
        if self._sampler:
            return {batches: self._uploader.submit(self._sampler.draw, epoch, shard)}
        draw = self.dataset.open(epoch, shard)
        parts = (batches[at : at + BATCHES_PER_UPLOAD] for at in batches[::BATCHES_PER_UPLOAD])
        return {p: self._uploader.submit(upload_stored, draw, p, self._device) for p in parts}

    def learn(self, draw: Uploads, batches: range, alpha: float) -> Loss:
        totals = self._no_loss()
        for covered, future in draw.items():
            first, last = max(batches.start, covered.start), min(batches.stop, covered.stop)
            if first >= last:
                continue
            records, bounds = future.result()
            start, stop = bounds[first - covered.start], bounds[last - covered.start]
            programs = min(max((stop - start) // SHORTEST_RUN, 1), self.programs)
            self._launch(programs, totals, records, start, stop, alpha)
            self._uploader.in_use(records)
        return Loss(*totals.unbind())

    def _no_loss(self) -> torch.Tensor:
        return self.tables.inputs.new_zeros(2, dtype=torch.float64)

    def _launch(
        self, programs: int, totals: torch.Tensor, records: DeviceRecords, start: int, stop: int,
        alpha: float,
    ) -> Any:  # fmt: skip
        return launch(
            learn_records, programs, totals, self._model, records, start, stop, alpha, self._chunk,
            SHAPE=self._shape, num_warps=self._shape.warps,
        )  # fmt: skip


def resident_programs(gpu: Any, registers: int, warps: int) -> int:
    """How many programs of `warps` warps run at once, with `registers` for each thread.

    Any more would wait for a second wave, in which most of the GPU is idle.
    """
    for_a_warp = -(-registers * gpu.warp_size // REGISTER_STEP) * REGISTER_STEP
    resident = gpu.regs_per_multiprocessor // REGISTER_BANKS // for_a_warp * REGISTER_BANKS
    return min(resident, MOST_WARPS_PER_SM) // warps * gpu.multi_processor_count

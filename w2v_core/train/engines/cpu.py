"""The fused engine on CPUs: Hogwild threads that update the torch tables in place."""

import numpy as np

from w2v_core.records.batch import Records
from w2v_core.records.sampler import LONGEST_REACH, Draw, read_only
from w2v_core.records.stored import StoredDraw
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines.base import Engine, Loss
from w2v_core.train.engines.cpu_kernel import CHUNK, Model, Shape, Workspace, compile_kernel
from w2v_core.train.tables import Tables
from w2v_core.train.traffic import row_traffic

REPEAT_BUDGET = 0.25  # learning rate times scores, for one row in one step


class CpuEngine(Engine):
    def __init__(self, tables: Tables, dataset: RecordDataset, threads: int) -> None:
        super().__init__(tables, dataset)
        self.threads = threads
        self._shape = Shape(
            size=tables.size,
            stride=tables.inputs.shape[1],
            negatives=self.settings.negative,
            hierarchical=self.settings.hs,
            cbow=self.settings.model == "cbow",
            freezing=tables.trainable is not None,
        )
        self._kernel = compile_kernel(self._shape)
        trainable = (
            np.zeros(0, np.float32) if tables.trainable is None else tables.trainable.numpy()
        )
        self._model = Model(
            tables.inputs.numpy(),
            tables.outputs.numpy(),
            trainable,
            tables.paths,
            self._safe_chunk(),
        )
        self._longest_path = int(np.diff(tables.paths.offsets).max(initial=0))

    def learn(self, draw: Draw | StoredDraw, batches: range, alpha: float) -> Loss:
        records = draw.records(batches)
        workspace = Workspace.allocate(self._shape, self._longest_path)
        total = self._kernel(self._model, Records(*map(read_only, records)), workspace, alpha)
        return Loss(total, len(records.targets if self._shape.cbow else records.context))

    def _safe_chunk(self) -> int:
        """Copies of one word in a context add up their steps, so a dominant word needs fewer."""
        if self._shape.cbow:
            return 2 * LONGEST_REACH
        traffic = row_traffic(self.dataset.corpus.counts, self.settings, self.tables.paths)
        busiest = traffic.inputs.max() / traffic.inputs.sum() * traffic.rows_scored
        return int(np.clip(REPEAT_BUDGET / (self.settings.alpha * busiest), 1, CHUNK))

"""The fused engine on CPUs: threads that update the torch tables in place, without locks.

Threads that share tables pass the busiest rows from core to core. Where cores share no cache, that
leaves two threads slower than one. So each thread has a copy of those rows, which `merging` keeps
together. The other rows are seldom in a core's cache anyway.
"""

from functools import partial

import numpy as np

from w2v_core.records.batch import Records
from w2v_core.records.sampler import LONGEST_REACH, Draw, read_only
from w2v_core.records.stored import StoredDraw
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines.base import Engine, Loss, Team
from w2v_core.train.engines.cpu_kernel import compile_kernel
from w2v_core.train.engines.cpu_layout import CHUNK, Model, Shape, Table, Workspace
from w2v_core.train.tables import Rows, Tables, copied
from w2v_core.train.traffic import row_traffic

REPEAT_BUDGET = 0.25  # learning rate times scores, for one row in one step
# Sharing all but 256 rows of each table takes 23% longer than sharing none, and all but 4,096 7%.
# A small corpus has too few tokens to pay for merging more, and stale rows cost it accuracy.
FEWEST_OWNED, MOST_OWNED, TOKENS_PER_OWNED_ROW = 512, 2048, 8000
MOST_REPLICAS = 8  # the merge is measured up to here; more threads than that share a copy


class CpuEngine(Engine):
    def __init__(self, tables: Tables, dataset: RecordDataset, threads: int) -> None:
        super().__init__(tables, dataset)
        self._threads = threads
        self._shape = Shape(
            size=tables.size,
            stride=tables.inputs.shape[1],
            negatives=self.settings.negative,
            hierarchical=self.settings.hs,
            cbow=self.settings.model == "cbow",
            freezing=tables.trainable is not None,
        )
        self._kernel, self._chunk = compile_kernel(self._shape), self._safe_chunk()
        self._longest_path = int(np.diff(tables.paths.offsets).max(initial=0))
        self._shared = self._model(tables.blocks())

    def learn(self, draw: Draw | StoredDraw, batches: range, alpha: float) -> Loss:
        return self._learn(self._shared, draw, batches, alpha)

    def team(self) -> Team:
        if self.settings.deterministic:  # threads that share any row race
            count, owned = self._threads, len(self.tables.inputs)
        else:
            count = min(self._threads, MOST_REPLICAS)
            tokens = int(self.dataset.total_tokens / self.settings.epochs)
            owned = min(max(tokens // TOKENS_PER_OWNED_ROW, FEWEST_OWNED), MOST_OWNED)
        first = {name: block[:owned] for name, block in self.tables.blocks().items()}
        copies = ({name: copied(rows) for name, rows in first.items()} for _ in range(count - 1))
        self._replicas = [first, *copies]  # a model holds their addresses, and not them
        learners = [partial(self._learn, self._model(rows)) for rows in self._replicas]
        learners = [learners[thread % count] for thread in range(self._threads)]
        return Team(learners, self._replicas, count if self.settings.deterministic else 1)

    def _learn(self, model: Model, draw: Draw | StoredDraw, batches: range, alpha: float) -> Loss:
        records = draw.records(batches)
        workspace = Workspace.allocate(self._shape, self._longest_path)
        total = self._kernel(model, Records(*map(read_only, records)), workspace, alpha)
        return Loss(total, len(records.targets if self._shape.cbow else records.context))

    def _model(self, own: Rows) -> Model:
        blocks, trainable = self.tables.blocks(), self.tables.trainable

        def table(name: str, first_row: int = 0) -> Table:
            skipped = first_row * self._shape.stride * blocks[name].itemsize
            shared, private = (rows[name].data_ptr() - skipped for rows in (blocks, own))
            return Table(shared, private, first_row + len(own[name]))

        return Model(
            table("inputs"),
            table("outputs"),
            table("nodes", first_row=len(blocks["outputs"])),
            np.zeros(0, np.float32) if trainable is None else trainable.numpy(),
            self.tables.paths,
            self._chunk,
        )

    def _safe_chunk(self) -> int:
        """Copies of one word in a context add up their steps, so a dominant word needs fewer."""
        if self._shape.cbow:
            return 2 * LONGEST_REACH
        traffic = row_traffic(self.dataset.corpus.counts, self.settings, self.tables.paths)
        busiest = traffic.inputs.max() / traffic.inputs.sum() * traffic.rows_scored
        return int(np.clip(REPEAT_BUDGET / (self.settings.alpha * busiest), 1, CHUNK))

"""The fused engine on CPUs: threads that update the tables in place, without locks.

Threads that share tables pass the busiest rows from core to core. Where cores share no cache, that
leaves two threads slower than one. So each thread has a copy of those rows, which `merging` keeps
together. The other rows are seldom in a core's cache anyway.
"""

import numpy as np

from w2v_core.records.batch import Records
from w2v_core.records.sampler import Draw, read_only
from w2v_core.records.stored import StoredDraw
from w2v_core.train.engines.base import Loss
from w2v_core.train.engines.cpu.kernel import compile_kernel
from w2v_core.train.engines.cpu.layout import Model, Shape, Table, Workspace
from w2v_core.train.engines.fused import FusedEngine, Learner
from w2v_core.train.epochs import EpochSource
from w2v_core.train.replicas.merging import Replicas
from w2v_core.train.tables import Rows, Tables, copied

# How many rows of each table a thread has its own copy of. More rows mean less traffic between
# cores: against a copy of every row, 256 rows take 23% longer and 4,096 rows 7%. They also mean
# more merging and more stale rows, which a small corpus cannot afford, so the number grows with it.
FEWEST_OWNED, MOST_OWNED, TOKENS_PER_OWNED_ROW = 512, 2048, 8000
MOST_REPLICAS = 8  # the merge is measured up to here; more threads than that share a copy


class CpuEngine(FusedEngine):
    def __init__(self, tables: Tables, dataset: EpochSource, threads: int) -> None:
        super().__init__(tables, dataset)
        self._threads = threads
        self._shape = Shape(
            size=tables.size,
            stride=tables.inputs.shape[1],
            negatives=self.settings.negative,
            hierarchical=self.settings.hs,
            cbow=self.settings.model == "cbow",
            scaled=self.tables.trainable is not None,
        )
        self._kernel = compile_kernel(self._shape)
        self._chunk = self.traffic.chunk(self.settings.alpha)
        self._longest_path = int(np.diff(tables.paths.offsets).max(initial=0))

    def learn(self, draw: Draw | StoredDraw, batches: range, alpha: float) -> Loss:
        return self._learner(self.tables.blocks())(draw, batches, alpha)

    def replicate(self) -> tuple[list[Learner], Replicas]:
        if self.settings.deterministic:  # any shared row would be a race, so each copies them all
            count, owned = self._threads, len(self.tables.inputs)
        else:
            count = min(self._threads, MOST_REPLICAS)
            tokens = int(self.dataset.epoch_tokens)
            owned = min(max(tokens // TOKENS_PER_OWNED_ROW, FEWEST_OWNED), MOST_OWNED)
        first = {name: block[:owned] for name, block in self.tables.blocks().items()}
        copies = ({name: copied(rows) for name, rows in first.items()} for _ in range(count - 1))
        replicas = [first, *copies]
        learners = [self._learner(replicas[thread % count]) for thread in range(self._threads)]
        full_copies = count if self.settings.deterministic else 1
        return learners, Replicas(replicas, self._threads, full_copies)

    def _learner(self, own: Rows) -> Learner:
        """For one thread, which trains the rows in `own` there, and the others in the tables."""
        model, workspace = self._model(own), Workspace.allocate(self._shape, self._longest_path)

        def learn(draw: Draw | StoredDraw, batches: range, alpha: float, _: Rows = own) -> Loss:
            """The last argument keeps `own` alive, since `model` has only its addresses."""
            records = draw.records(batches)
            total = self._kernel(model, Records(*map(read_only, records)), workspace, alpha)
            return Loss(total, len(records.targets if self._shape.cbow else records.context))

        return learn

    def _model(self, own: Rows) -> Model:
        blocks, trainable = self.tables.blocks(), self.tables.trainable

        def table(name: str, first_row: int = 0) -> Table:
            skipped = first_row * self._shape.stride * blocks[name].itemsize
            shared, private = (rows[name].ctypes.data - skipped for rows in (blocks, own))
            return Table(shared, private, first_row + len(own[name]))

        return Model(
            table("inputs"),
            table("outputs"),
            table("nodes", first_row=len(blocks["outputs"])),
            np.zeros(0, np.float32) if trainable is None else trainable,
            self.tables.paths,
            self._chunk,
        )

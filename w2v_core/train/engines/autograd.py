"""The model as a plain `nn.Module`: the one to change, and the reference for the fused kernels."""

from itertools import pairwise

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.functional import logsigmoid
from torch.nn.parallel import DistributedDataParallel

from w2v_core.config import Settings
from w2v_core.records.batch import Records
from w2v_core.records.sampler import Draw
from w2v_core.records.stored import StoredDraw
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines.base import Engine, Loss
from w2v_core.train.replicas.groups import group_for, process_rank
from w2v_core.train.tables import Tables, require_memory


class Word2VecModule(nn.Module):
    def __init__(self, tables: Tables, settings: Settings, sparse: bool) -> None:
        super().__init__()
        self.cbow, self.hierarchical = settings.model == "cbow", settings.hs
        self.inputs = nn.Embedding.from_pretrained(tables.inputs, freeze=False, sparse=sparse)
        self.outputs = nn.Embedding.from_pretrained(tables.outputs, freeze=False, sparse=sparse)
        self.trainable = tables.trainable
        self.paths = [torch.from_numpy(array).to(tables.device) for array in tables.paths]

    def forward(
        self, context: Tensor, offsets: Tensor, targets: Tensor, negatives: Tensor
    ) -> Tensor:
        """The loss of each prediction."""
        lengths = offsets.diff()
        record = torch.repeat_interleave(lengths)  # of each context word
        hidden = self.inputs(context)
        if self.trainable is not None:
            hidden = hidden.detach() + self.trainable[context, None] * (hidden - hidden.detach())
        rows, signs = self.labelled_rows(targets, negatives)
        outputs = self.outputs(rows)
        if self.cbow:
            total = hidden.new_zeros(len(targets), hidden.shape[1]).index_add(0, record, hidden)
            # The mean's value with the sum's gradient: word2vec.c gives each word the whole error.
            hidden = total + (total / lengths[:, None] - total).detach()
        else:
            outputs, signs = outputs.index_select(0, record), signs[record]
        scores = (outputs * hidden[:, None]).sum(dim=2)
        return -(logsigmoid(signs * scores) * signs.abs()).sum(dim=1)

    def labelled_rows(self, targets: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
        """Each record's output rows, with +1 or -1 for the side to push them to, or 0 to pad."""
        rows, signs = [], []
        if negatives.shape[1]:
            rows += [targets[:, None], negatives]
            signs += [torch.ones_like(rows[0]), -torch.ones_like(negatives)]
        if self.hierarchical:
            offsets, nodes, branches = self.paths
            first, last = offsets[targets, None], offsets[targets + 1, None] - 1
            depth = int((last - first).max()) + 1 if len(targets) else 1
            steps = first + torch.arange(depth, device=first.device)
            rows.append(nodes[steps.minimum(last)])
            signs.append(branches[steps.minimum(last)] * (steps <= last))
        return torch.cat(rows, dim=1), torch.cat(signs, dim=1)


def extra_copies(settings: Settings, device: torch.device) -> int:
    """Of the tables. Adam keeps two moments, and DDP a dense gradient and its bucket."""
    return 2 * (settings.optimizer == "adam") + 2 * (not _is_sparse(device))


def _is_sparse(device: torch.device) -> bool:
    """Gloo all-reduces sparse gradients. NCCL, in torch's released builds, refuses them."""
    return process_rank()[1] == 1 or device.type == "cpu"


class AutogradEngine(Engine):
    synchronous = True

    def __init__(self, tables: Tables, dataset: RecordDataset, threads: int) -> None:
        super().__init__(tables, dataset)
        torch.set_num_threads(threads)
        _, self._ranks = process_rank()
        sparse, copies = _is_sparse(tables.device), extra_copies(self.settings, tables.device)
        rows = len(tables.inputs) + len(tables.outputs)
        require_memory(copies * rows, tables.inputs.shape[1], tables.device)
        self.module = Word2VecModule(self.tables, self.settings, sparse)
        self._model: nn.Module = self.module
        if self._ranks > 1:
            group = group_for(tables.device)
            self._model = DistributedDataParallel(self.module, process_group=group)
        adam = torch.optim.SparseAdam if sparse else torch.optim.Adam
        optimizer = adam if self.settings.optimizer == "adam" else torch.optim.SGD
        self._optimizer = optimizer(list(self.module.parameters()), lr=self.settings.alpha)
        if self.settings.optimizer == "adam":  # made now, so that resuming has somewhere to copy to
            for table in self.module.parameters():
                moments = {name: torch.zeros_like(table) for name in ("exp_avg", "exp_avg_sq")}
                step = torch.zeros((), dtype=torch.float32)
                self._optimizer.state[table] = {"step": step, **moments}
        self._batch_size = self.settings.with_defaults(batch_size=self._safe_batch()).batch_size

    def learn(self, draw: Draw | StoredDraw, batches: range, alpha: float) -> Loss:
        return self._learn(draw.records(batches), alpha)

    def idle(self, alpha: float) -> None:
        nothing = np.zeros(0, np.int32)
        negatives = np.zeros((0, self.settings.negative), np.int32)
        self._learn(Records(nothing, np.zeros(1, np.int32), nothing, negatives), alpha)

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"{table}.{name}": value
            for table, parameter in self.module.named_parameters()
            for name, value in self._optimizer.state[parameter].items()
        }
        return super().state() | moments

    def _learn(self, records: Records, alpha: float) -> Loss:
        device, count = self.tables.device, len(records.targets)
        steps = torch.tensor(-(-count // self._batch_size))
        if self._ranks > 1:  # DDP needs every rank in every step
            dist.all_reduce(steps, dist.ReduceOp.MAX)
        self._optimizer.param_groups[0]["lr"] = alpha
        total, predictions = torch.zeros((), dtype=torch.float64, device=device), 0
        bounds = np.linspace(0, count, int(steps) + 1).astype(int)
        for start, stop in pairwise(bounds):
            batch = (
                torch.tensor(column, device=device).long() for column in records.slice(start, stop)
            )
            losses = self._model(*batch)
            self._optimizer.zero_grad()
            # A sum, as in word2vec, so that alpha means the same; DDP divides by the ranks.
            (losses.sum() * self._ranks).backward()
            self._optimizer.step()
            total += losses.detach().sum(dtype=torch.float64)
            predictions += len(losses)
        return Loss(total, predictions)

    def _safe_batch(self) -> int:
        """SGD adds up a row's gradients within a batch, so the busiest row limits the batch."""
        if self.settings.optimizer == "adam":
            return 1024
        traffic = self.traffic
        busiest = max(
            traffic.context_fractions.max() * traffic.context,
            traffic.outputs.max() / traffic.records,
        )
        return int(np.clip(2 / (self.settings.alpha * busiest * self._ranks), 1, 1024))
